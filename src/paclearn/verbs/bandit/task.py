"""Learning which action pays, from a log or from a table of rewards."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.guards.copies import look_copied, multiplicities
from paclearn.guards.doubts import GENUINE, Doubt, Findings
from paclearn.guards.watch import Watch
from paclearn.holdout.backtest import moments_of
from paclearn.holdout.goals import BoundLoss
from paclearn.holdout.task import Task
from paclearn.holdout.tournament import mixed_seed
from paclearn.model.model import Model
from paclearn.model.sketch import content_hashes
from paclearn.model.unit import Unit
from paclearn.options import names, verb
from paclearn.pipeline.batch import assemble
from paclearn.pipeline.roles import read_rows
from paclearn.pipeline.usual_names import refuse_blanks, role_columns, usual_column
from paclearn.progress import track
from paclearn.tables import Labels, Table
from paclearn.verbs.bandit.learner import Outcomes, PolicyRules
from paclearn.verbs.bandit.logged import bet_in_order, in_order
from paclearn.verbs.bandit.options import PolicyOptions
from paclearn.verbs.bandit.player import Bandit
from paclearn.verbs.bandit.reward import WeightedReward
from paclearn.wording import counted, listed, number, quoted

_USUAL = {
    "action": ("action", "arm", "item", "ad", "variant", "treatment"),
    "propensity": ("propensity", "propensityscore", "pscore", "probability", "prob"),
    "reward": ("reward", "click", "clicked", "conversion", "converted", "outcome"),
}
_MAX_WEIGHT = 10_000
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
    _check_log(table, action, propensity, reward)
    hashes = content_hashes(table, table.names)
    order: Ints = np.arange(len(table))
    half = len(table) // 2
    assumptions: tuple[str, ...] = ()
    if time is not None:
        moments = moments_of(table, time)
        order, half = in_order(moments, hashes, mixed_seed(request.seed, hashes))
        if len(np.unique(moments)) < len(table):
            assumptions = (_STEADY.format(quoted(time)),)
    notes += (
        f"The rows are taken in the order of {'the file' if time is None else quoted(time)}.",
    )
    if blanks := int(np.isnan(table.numbers(reward)).sum()):
        notes += (f"{quoted(reward)} is blank in {counted(blanks, 'row')}, which count as 0.",)
    _check_order(table.take(order), reward)
    found = Findings()
    if request.repeats is None:
        found = _check_visits(table.take(order), hashes, reward, (action, propensity))
        _check_unsorted(table, context if time is None else ())
    early, late = map(table.take, np.split(order, [half]))

    loss = WeightedReward(action, propensity, reward, float(request.max_weight or _MAX_WEIGHT))
    task = Task(
        name="policy",
        target=action,
        columns=context,
        targets=lambda rows: Outcomes(
            Labels.of(rows, action),
            np.minimum(1 / rows.numbers(propensity), loss.max_weight),
            np.nan_to_num(rows.numbers(reward)),
        ),
        learner=PolicyRules(request.max_terms),
        goal=BoundLoss(loss),
        unit=Unit("visitor", scope=found.scope),
        source=_SOURCE,
        assumptions=assumptions,
        notes=notes,
    )
    fixed = request.max_weight is not None
    task, entry = bet_in_order(task, early, late, request.share, request.seed, fixed_cap=fixed)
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


def _check_log(table: Table, action: str, propensity: str, reward: str) -> None:
    if len(table) < 2:
        raise InputError(f"{table.name} has one row, so none is left to certify on.")
    refuse_blanks(table, action)
    chances = table.numbers(propensity)
    if (impossible := ~((chances > 0) & (chances <= 1))).any():
        raise InputError(
            f"{table.name}, {table.place(int(impossible.argmax()))}: {quoted(propensity)} must be "
            "above 0 and at most 1. Log the chance with which each action was drawn."
        )
    _check_rewards(table, reward)


def _check_rewards(table: Table, column: str) -> None:
    rewards = table.numbers(column)
    if (outside := (rewards < 0) | (rewards > 1)).any():
        row = int(outside.argmax())
        raise InputError(
            f"{table.name}, {table.place(row)}: {quoted(column)} is {number(rewards[row])}, and a "
            "reward must be from 0 to 1. Divide rewards by the largest that is possible."
        )


def _check_order(table: Table, reward: str) -> None:
    rewards = np.nan_to_num(table.numbers(reward))
    steps = np.diff(rewards)
    minority = min(
        np.count_nonzero(rewards > rewards.min()), np.count_nonzero(rewards < rewards.max())
    )
    if minority >= 10 and (steps.min() >= 0 or steps.max() <= 0):
        raise InputError(
            f"{table.name} is sorted by {quoted(reward)}, which would make the certificate false. "
            "Give the rows in the order in which they happened, or name that column with --time."
        )


def _check_visits(table: Table, hashes: Ints, reward: str, roles: Sequence[str]) -> Findings:
    """Stop at signs that the rows are not independent visits."""
    rewards = np.nan_to_num(table.numbers(reward))
    # A logging policy that learns earns more as it goes, so only a fall in rewards is drift.
    watch = Watch.of(table, None, roles=(*roles, reward), losses=(1 - rewards).take, copies=False)
    found = watch.findings(table.name)
    causes = [one.cause for one in found.doubts]
    if look_copied(multiplicities(hashes)):
        causes.append(f"The rows of {table.name} look copied.")
    mend = f"Give a log of separate visitors from one steady source. {_AS_THEY_CAME}"
    return found._replace(doubts=tuple(Doubt(cause, mend) for cause in causes)).settled()


def _check_unsorted(table: Table, unsorted: Sequence[str]) -> None:
    for name in unsorted:
        codes = table.cell_codes(name)
        counts, runs = multiplicities(codes), np.count_nonzero(np.diff(codes)) + 1
        if runs == len(counts) and len(table) - counts.max() >= 20 * (runs - 1) > 0:
            raise InputError(
                f"{table.name} is sorted by {quoted(name)}, which would make the certificate "
                f"false. Name the column that orders it with --time. {_AS_THEY_CAME}"
            )


def replay(
    player: Bandit,
    table: Table,
    context: Sequence[str] = (),
    step: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> int:
    """Play on a table with a column of rewards for each arm; return the number of rows played.

    The rows come in a random order, since files are often sorted, and none is ever played twice.
    Each is played within a ``step``.
    """
    for arm in player.arms:
        _check_rewards(table, arm)
        if (blank := np.isnan(table.numbers(arm))).any():
            place = table.place(int(blank.argmax()))
            raise InputError(f"{table.name}, {place}: {quoted(arm)} has no reward. Fill it in.")
    rewards = {arm: table.numbers(arm).tolist() for arm in player.arms}
    cells = {
        name: (table.numbers(name).tolist() if table.kind(name) == "number" else table.texts(name))
        for name in map(table.find, context)
    }
    digest, seed = table.digest(), player.settings.seed
    if digest not in player.replayed:  # A state of version 1 goes on in the order that it began.
        digest, seed = f"{digest} mixed", mixed_seed(seed, content_hashes(table, table.names))
    start = player.replayed.setdefault(digest, 0)
    shuffler = np.random.default_rng(seed).spawn(1)[0]
    rows = shuffler.permutation(len(table))[start:].tolist()
    for row in track(rows, "Playing", len(rows)):
        if player.done:
            break
        with step():
            choice = player.choose({name: cells[name][row] for name in cells} if cells else None)
            player.replayed[digest] += 1
            player.reward(choice, rewards[choice.arm][row])
    return player.replayed[digest] - start
