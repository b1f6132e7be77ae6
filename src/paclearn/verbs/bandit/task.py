"""Learning which action pays, from the log of a policy that may have been learning as it went."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.guards.copies import look_copied, multiplicities
from paclearn.guards.doubts import GENUINE, Doubt
from paclearn.guards.watch import Watch
from paclearn.holdout.backtest import moments_of
from paclearn.holdout.goals import BoundLoss, Finding
from paclearn.holdout.task import Entry, Task
from paclearn.holdout.tournament import mixed_seed
from paclearn.model.model import Model
from paclearn.model.sketch import content_hashes
from paclearn.model.unit import Unit
from paclearn.options import names, verb
from paclearn.pipeline.batch import assemble
from paclearn.pipeline.roles import read_rows, refuse_blanks, role_columns, usual_column
from paclearn.proof.betting import betting_bound, play
from paclearn.proof.certificate import claim
from paclearn.proof.evidence import Bets
from paclearn.tables import Labels, Table
from paclearn.verbs.bandit.options import PolicyOptions
from paclearn.verbs.bandit.policy import Outcomes, Policy, PolicyRules, WeightedReward, rewards_in
from paclearn.wording import counted, listed, percent, quoted

_USUAL = {
    "action": ("action", "arm", "item", "ad", "variant", "treatment"),
    "propensity": ("propensity", "propensityscore", "pscore", "probability", "prob"),
    "reward": ("reward", "click", "clicked", "conversion", "converted", "outcome"),
}
_MAX_WEIGHT = 10_000
_CAP_QUANTILES = (0.5, 0.9, 0.99, 1.0)
_FEW_REWARDS = 30
_FALSE_ALARMS = 1e-5
_SOURCE = (
    "This holds if visitors come independently from one source that does not change, the "
    "propensities are the true chances of the actions, and the log is whole, in order, and was "
    "not ended on account of its rewards."
)
_STEADY = "It also assumes that no propensity depends on a reward with the same {}."
_AS_THEY_CAME = f"Add {GENUINE} if the rows are independent visits, in their true order."


@verb(PolicyOptions)
def bandit(request: PolicyOptions) -> Model:
    """Learn a policy from logged actions and rewards, and bound its click rate from below.

    The log may come from a learning policy, such as a `Bandit`'s. The first half trains, and the
    second is tested in order. Every other column is context, known before the action was taken.

    Examples
    --------
    >>> import paclearn
    >>> log = {"action": [*"ab"] * 200, "propensity": [0.5] * 400, "click": [0, 1] * 200}
    >>> paclearn.bandit(log).text
    'Always choose action = b'
    """
    table = read_rows(request)
    known = table.without(names(request.ignore))
    given = {role: getattr(request, role) for role in _USUAL}
    (action, propensity, reward), notes = role_columns(known, given, _USUAL)
    time = request.time or _time_column(known)
    context = known.without([action, propensity, reward, *filter(known.has, names(time))]).names
    if len(table) < 2:
        raise InputError(f"{table.name} has one row, so none is left to certify on.")
    refuse_blanks(table, action)
    loss = WeightedReward(action, propensity, reward, float(request.max_weight or _MAX_WEIGHT))
    hashes = content_hashes(table, table.names)
    log, half, assumptions = table, len(table) // 2, tuple[str, ...]()
    if time is not None:
        moments = moments_of(table, time)
        order, half, tied = _in_order(moments, hashes, mixed_seed(request.seed, hashes))
        log, assumptions = table.take(order), (_STEADY.format(quoted(time)),) * tied
    notes += (f"The rows are taken in the order of {quoted(time) if time else 'the file'}.",)
    if blanks := int(np.isnan(table.numbers(reward)).sum()):
        notes += (f"{quoted(reward)} is blank in {counted(blanks, 'row')}, which count as 0.",)
    _check_unsorted(log, reward, () if time or request.repeats else context)
    task = Task(
        name="policy",
        target=action,
        columns=context,
        targets=lambda rows: Outcomes(
            Labels.of(rows, action), loss.weights(rows), rewards_in(rows, reward)
        ),
        learner=PolicyRules(request.max_terms),
        goal=BoundLoss(loss),
        unit=Unit("visitor", scope="" if request.repeats else _scope(log, hashes, loss)),
        source=_SOURCE,
        assumptions=assumptions,
        notes=notes,
    )
    early, late = map(log.take, np.split(np.arange(len(log)), [half]))
    task, entry = bet_in_order(task, early, late, request)
    if used := [quoted(name) for name in entry.finding.hypothesis.columns]:
        before = f"It also assumes that {listed(used)} cannot be changed by the action."
        task = replace(task, assumptions=(*assumptions, before))
    return assemble("bandit", task, table, request, entry)


def _time_column(table: Table) -> str | None:
    """A number called "time" may be the hour of the day, by which the rows must not be sorted."""
    usual = {"number": ("step", "timestamp"), "date": ("timestamp", "datetime", "time", "date")}
    for kind, stems in usual.items():
        if (name := usual_column(table, stems)) is not None and table.kind(name) == kind:
            return name
    return None


def _in_order(moments: Floats, hashes: Ints, seed: int) -> tuple[Ints, int, bool]:
    """Order rows by time; say how many to train on, and whether any share a moment.

    About half train, in whole moments if possible. The file may be sorted by reward, so the rows
    of one moment are shuffled, in a way that depends on their content and not on their places.
    """
    shuffled = np.random.default_rng(seed).permutation(np.argsort(hashes, kind="stable"))
    order = shuffled[np.argsort(moments[shuffled], kind="stable")]
    starts, half = np.unique(moments[order], return_index=True)[1], len(order) // 2
    border = int(starts[np.argmin(abs(starts - half))])
    return order, border if abs(border - half) <= half / 2 else half, len(starts) < len(order)


def _check_unsorted(log: Table, reward: str, context: tuple[str, ...]) -> None:
    rewards = rewards_in(log, reward)
    minority = min((rewards > rewards.min()).sum(), (rewards < rewards.max()).sum())
    steps = np.diff(rewards)
    if minority >= 10 and (steps.min() >= 0 or steps.max() <= 0):
        raise InputError(
            f"{log.name} is sorted by {quoted(reward)}, which would make the certificate false. "
            "Give the rows in the order in which they happened, or name that column with --time."
        )
    for name in context:
        codes = log.cell_codes(name)
        starts = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))
        long = len(log) - np.diff(starts, append=len(log)).max() >= 20 * (len(starts) - 1) > 0
        if long and multiplicities(codes[starts]).max() == 1:
            raise InputError(
                f"{log.name} is sorted by {quoted(name)}, which would make the certificate "
                f"false. Name the column that orders it with --time. {_AS_THEY_CAME}"
            )


def _scope(log: Table, hashes: Ints, loss: WeightedReward) -> str:
    """Stop at signs that the rows are not independent visits, or say how to qualify the claim."""
    # A logging policy that learns earns more as it goes, so only a fall in rewards is drift.
    rest, misses = log.without([loss.action, loss.propensity]), 1 - rewards_in(log, loss.reward)
    watch = Watch.of(rest, None, roles=[loss.reward], losses=misses.take, copies=False)
    found = watch.findings(log.name)
    causes = [one.cause for one in found.doubts]
    if look_copied(multiplicities(hashes)):
        causes.append(f"The rows of {log.name} look copied.")
    mend = f"Give a log of separate visitors from one steady source. {_AS_THEY_CAME}"
    return found._replace(doubts=tuple(Doubt(cause, mend) for cause in causes)).settled().scope


def bet_in_order(
    task: Task[Any], early: Table, late: Table, request: PolicyOptions
) -> tuple[Task[Any], Entry]:
    """Learn from the early rows, and bet on the late ones in the order in which they happened.

    Assumes independent visitors from one source, whose rewards depend only on their own context
    and action; true propensities, which may depend on anything earlier; and a number of rows that
    the rewards did not decide. Given the past, each weighted reward then has a mean of at most
    the policy's value, which is all that the betting bound needs. A random split would not do:
    later propensities depend on earlier rewards. Unless it is fixed, the early rows also lower the
    loss's cap on the weights; the task comes back with the loss that was used.
    """
    encoder, fit = task.train(early, np.random.default_rng(request.seed))
    policy, loss, share = fit.hypothesis, task.goal.loss, request.share
    assert isinstance(policy, Policy)
    assert isinstance(loss, WeightedReward)
    if request.max_weight is None:
        loss = msgspec.structs.replace(loss, max_weight=_best_cap(loss, policy, early, share.delta))
    weights, rewards = loss.agrees(policy, late) * loss.weights(late), rewards_in(late, loss.reward)
    if _lowest_mean(weights, loss.max_weight, _FALSE_ALARMS) > 1:
        raise InputError(
            f"In {late.name}, some actions occur {weights.mean():.2g} times as often as "
            f"{quoted(loss.propensity)} says. The propensities are wrong, or the rows were sorted "
            "or filtered. Give the whole log in the order of time, with each action's true chance."
        )
    evidence = Bets(play(1 - weights * rewards / loss.max_weight, share.delta))
    promise = claim(loss.quantity(task.unit.rows), evidence, share)

    remarks = [f"The logging policy's own rate was {percent(rewards.mean())} on the rows tested."]
    if (promise.bound or 0) <= rewards.mean():
        remarks.append("The bound does not show that this policy does any better than that.")
    if (hits := int(np.count_nonzero(weights * rewards))) < _FEW_REWARDS:
        remarks.append(
            f"The log is too thin for a useful bound: it took this policy's action in "
            f"{counted(int(np.count_nonzero(weights)), 'tested row')}, and {hits} of those earned "
            "a reward. Log more rows."
        )
    procedure = (
        f"trained on the first {counted(len(early), 'row')} of the log, and tested on the other "
        f"{len(late):,} in order, by importance weighting"
    )
    entry = Entry(early, encoder, fit, Finding(policy, (promise,), tuple(remarks)), procedure)
    return replace(task, goal=BoundLoss(loss)), entry


def _best_cap(loss: WeightedReward, policy: Policy, early: Table, delta: float) -> float:
    """Rehearse the bets on the last early rows, whose propensities are most like the next."""
    recent = early.take(np.arange(len(early) // 2, len(early)))
    weights = loss.agrees(policy, recent) * loss.weights(recent)
    usual = np.quantile(weights[weights > 0] if weights.any() else [2], _CAP_QUANTILES)
    caps: list[float] = sorted({*np.ceil(usual - 1e-9).tolist()}, reverse=True)

    def rehearsed(cap: float) -> float:
        earned = np.minimum(weights, cap) * rewards_in(recent, loss.reward)
        return _lowest_mean(np.tile(earned, 2), cap, delta)

    return max(caps, key=rehearsed) if caps[1:] else caps[0]


def _lowest_mean(values: Floats, cap: float, delta: float) -> float:
    return (1 - betting_bound(1 - values / cap, delta)) * cap
