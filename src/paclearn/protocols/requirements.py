"""Several claims that hold together, and the cut that keeps a promised rate."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincc

from paclearn.arrays import Floats, Ints
from paclearn.bounds.binomial import allowed_mistakes
from paclearn.bounds.planning import clean_rows
from paclearn.certificate import Claim, claim
from paclearn.errors import InputError
from paclearn.evidence.passed import Passed
from paclearn.hypotheses.base import Classifier, Hypothesis
from paclearn.losses.base import Loss
from paclearn.losses.rates import ClassError, FalseDiscoveries, Within
from paclearn.protocols.cuts import (
    Ranking,
    class_cut,
    cut_share,
    discovery_cut,
    discovery_starts,
    flawless_cut,
)
from paclearn.protocols.goals import Finding
from paclearn.protocols.tally import Tally
from paclearn.protocols.trial import Trial
from paclearn.tables import Labels, Table
from paclearn.wording import counted, percent, plural, quoted

MAX_GROUPS = 100

_GROUPS_SHARE = 0.4
_NEARLY_ALL = 0.995
_FAILED_SEARCH_SHARE = 0.005
_PILOT_STEP, _PILOT_STEPS, _PILOT_POSITIVES = 0.02, 8, 24


class Demand(NamedTuple):
    """A loss to bound, what the user requires of it, and its part of delta."""

    loss: Loss[Any]
    limit: float | None = None
    delta: float = 0.0


@dataclass(frozen=True)
class BoundAll:
    """Bound several losses of the hypothesis as it stands, the main one first.

    Each group in the column ``by`` also gets a bound on each of the ``group_losses``. The claims
    share delta, so they hold together; those with a limit, or else the main one, get most of it.
    """

    demands: tuple[Demand, ...]
    by: str | None = None
    group_losses: tuple[Loss[Any], ...] = ()
    most_entries: int = 32
    unlimited_share: float = 0.1

    @property
    def loss(self) -> Loss[Any]:
        return self.demands[0].loss

    def assess(self, hypothesis: Hypothesis, trial: Trial, delta: float) -> Finding:
        claims = [
            trial.measure(loss, hypothesis, share, limit)
            for loss, limit, share in self.budget(trial, delta)
        ]
        return Finding(hypothesis, tuple(claims))

    def budget(self, trial: Trial, delta: float) -> list[Demand]:
        """Every claim to be made, with its part of ``delta``."""
        tally = Tally.of(trial)
        groups = self._groups(tally, delta * _GROUPS_SHARE)
        delta *= 1 - _GROUPS_SHARE * bool(groups)
        first = [one.limit is not None for one in self.demands]
        first[0] |= not any(first)
        major = delta * (1 if all(first) else 1 - self.unlimited_share)
        if self._rates_only and sum(first) == 1 and _plain(tally):
            major = max(major, _needed(self.demands[first.index(True)], tally, delta))
        shares = {True: major, False: delta - major}
        return [
            *(
                one._replace(delta=shares[leads] / first.count(leads))
                for one, leads in zip(self.demands, first, strict=True)
            ),
            *groups,
        ]

    @property
    def _rates_only(self) -> bool:
        """Whether every claim holds given the sizes of the classes, so shares may rest on those."""
        return all(isinstance(one.loss, ClassError) for one in self.demands)

    def _groups(self, trial: Tally, delta: float) -> list[Demand]:
        if self.by is None:
            return []
        tables = [trial.held_out] if trial.training is None else [trial.held_out, trial.training]
        found = dict.fromkeys(name for table in tables for name in groups_in(table, self.by))
        # Groups that turn up between two looks must find some delta left: 1/2 + 1/6 + ... = 1.
        parts = len(found) * (len(found) + 1 if trial.sequential else 1) * len(self.group_losses)
        return [
            Demand(Within(loss, self.by, category), None, delta / parts)
            for category in found
            for loss in self.group_losses
        ]


def groups_in(table: Table, by: str) -> list[str | None]:
    """The categories of the ``--by`` column, which must be few; None stands for a blank."""
    codes, levels = table.categories(by)
    present = np.flatnonzero(np.bincount(codes % (len(levels) + 1)))
    if len(present) > MAX_GROUPS:
        raise InputError(
            f'--by "{by}" has over {MAX_GROUPS} different values, too many to bound one by one. '
            "Give a column of a few categories, such as bands of this one."
        )
    return [levels[code] if code < len(levels) else None for code in present]


def _plain(trial: Tally) -> bool:
    return trial.unit.column is None and not trial.sequential


def _truth(loss: ClassError | FalseDiscoveries, table: Table) -> Ints:
    return Labels.of(table, loss.target, loss.labels).codes


def _needed(demand: Demand, trial: Tally, delta: float) -> float:
    """The level at which a rate's test allows as many mistakes as it would with all of delta."""
    loss, limit, _ = demand
    assert isinstance(loss, ClassError)
    n = int(trial.counts[_truth(loss, trial.held_out) == loss.code].sum())
    if limit is None or (allowed := allowed_mistakes(n, limit, delta * _NEARLY_ALL)) < 0:
        return delta * _NEARLY_ALL
    return float(betaincc(allowed + 1, n - allowed, limit)) * (1 + 1e-6)


class _Promise(NamedTuple):
    """A rate that sets the cut, with the independent rows that test it."""

    loss: ClassError | FalseDiscoveries
    limit: float
    delta: float
    counts: Ints


@dataclass(frozen=True)
class KeepRates(BoundAll):
    """Move a classifier's cut as far as the limits on its rates allow, and bound the rest there.

    Assumes independent units. Why each claim holds, though the same rows chose the cut:

    - A promised rate is tested in a fixed sequence of cuts; see `Passed` and `discovery_cut`.
    - Where one class sets the cut, the other class's rows are independent of it. Its rate pays
      only for a second candidate: the learner's own cut, or else a cut that errs on none of them,
      which is an order statistic.
    - Any other claim spends the cut's weight in a prior fixed beforehand; see `cut_share`.

    ``costs`` are those of a false positive and a false negative. ``blurred`` says that the scores
    may have been rounded in a way that depends on both classes.
    """

    most_entries: int = 1
    unlimited_share: float = 0.04
    costs: tuple[float, float] | None = None
    blurred: bool = False

    def assess(self, hypothesis: Hypothesis, trial: Trial, delta: float) -> Finding:
        assert isinstance(hypothesis, Classifier)
        search = _Search(self, hypothesis, Tally.of(trial))
        demands = self.budget(search.trial, delta)
        limited = {_rate(one.loss): one for one in demands if one.limit is not None}
        if "false positives" in limited or "false discoveries" in limited:
            limited.pop("false negatives", None)
        for name in ("false positives", "false negatives"):
            if name in limited:
                search.keep_class_rate(limited[name], alone="false discoveries" not in limited)
        if "false discoveries" in limited:
            search.keep_discoveries(limited["false discoveries"])
        claims, remarks = tuple(map(search.claim, demands)), search.remarks
        if not remarks and (missed := [one.loss for one in claims if not one.met]):
            remarks.append(
                f"The cut is set by the {next(iter(search.kept)).quantity('').loss}, and there the "
                f"{missed[0]} is not within its limit. Loosen one of them, or give more rows."
            )
        return Finding(search.chosen, claims, tuple(remarks))


def _rate(loss: Loss[Any]) -> str | None:
    if isinstance(loss, ClassError):
        return ("false positives", "false negatives")[loss.code]
    return "false discoveries" if isinstance(loss, FalseDiscoveries) else None


class _Search:
    """The scores of one trial, the cut chosen on them so far, and what that choice costs."""

    def __init__(self, goal: KeepRates, hypothesis: Classifier, trial: Tally) -> None:
        self.goal, self.trial, self.given = goal, trial, hypothesis
        self.chosen = hypothesis
        self.cut: float | None = None
        self.kept: dict[Loss[Any], _Promise] = {}
        self.untouched: ClassError | None = None
        self.remarks: list[str] = []
        rate = next(one.loss for one in goal.demands if _rate(one.loss))
        assert isinstance(rate, ClassError | FalseDiscoveries)
        self.truth = _truth(rate, trial.held_out)
        self.scores = hypothesis.scores(trial.held_out)
        self.pilot: Ranking | None = None
        self.centre, self.spread = 0.5, 1.0
        if trial.training is not None:
            self._study(hypothesis.scores(trial.training), _truth(rate, trial.training))
        elif any(isinstance(one.loss, FalseDiscoveries) for one in goal.demands):
            self._draw_pilot()

    def _draw_pilot(self) -> None:
        """Set random units aside until they hold enough positives; the rest stay independent."""
        counts = np.zeros_like(self.trial.counts)
        for _ in range(_PILOT_STEPS):
            drawn, self.trial = self.trial.parted(_PILOT_STEP)
            counts += drawn.independent(self.truth >= 0)
            if counts[self.truth == 1].sum() >= _PILOT_POSITIVES:
                break
        self.pilot = self._ranking(counts)

    def _study(self, scores: Floats, truth: Ints) -> None:
        """Take the scale of the scores from the training rows."""
        low, self.centre, high = map(float, np.quantile(scores, [0.1, 0.5, 0.9]))
        self.spread = (high - low) / 2 or float(np.ptp(scores)) or 1.0
        # Sums that are equal on paper differ in their last bits.
        decimals = 8 - int(np.floor(np.log10(self.spread)))
        self.scores = self.scores.round(decimals)
        self.pilot = Ranking.of(scores.round(decimals), truth, np.ones_like(truth))

    def _ranking(self, counts: Ints) -> Ranking:
        return Ranking.of(self.scores, self.truth, counts)

    def _move(self, cut: float) -> None:
        self.cut, self.chosen = cut, self.given.with_cut(cut)

    def _count(self, loss: Loss[Any], hypothesis: Classifier, counts: Ints) -> tuple[int, int]:
        values = loss.values(hypothesis, self.trial.held_out)
        return int(counts[values == 1].sum()), int(counts[~np.isnan(values)].sum())

    def keep_class_rate(self, demand: Demand, *, alone: bool) -> None:
        """Cut at the order statistic of one class, unless a safer cut loses nothing."""
        loss, limit, delta = demand
        assert isinstance(loss, ClassError)
        assert limit is not None
        trial, counts = self.trial, self.trial.independent(self.truth == loss.code)
        if not (n := int(counts.sum())):
            raise InputError(
                f"No held-out row has {quoted(loss.target)} = {quoted(loss.labels[loss.code])}, "
                f"so none can set the cut. {self._shortage(loss, limit, delta, n)}"
            )
        allowed = bisect_right(range(n), limit, key=lambda k: trial.mistakes(k, n).bound(delta)) - 1
        if allowed < 0:
            self.remarks.append(self._shortage(loss, limit, delta, n))
            # The weaker limit that these rows can keep would differ from look to look.
            allowed, limit = 0, limit if trial.sequential else trial.mistakes(0, n).bound(delta)
        self.kept[loss] = _Promise(loss, limit, delta, counts)
        trained = self.pilot is not None and trial.training is not None
        seen = self.pilot.scores if self.pilot is not None and trained else None
        self._move(class_cut(self._ranking(counts), loss.code, allowed, seen))
        if not alone:
            return
        other = ClassError(loss.target, loss.labels, 1 - loss.code)
        self.untouched = other if _plain(trial) and not self.goal.blurred else None
        cut = None if trained else flawless_cut(self._ranking(trial.counts), other.code)
        if not trained and cut is None:
            return
        rival = self.given if cut is None else self.given.with_cut(cut)
        if self._count(loss, rival, counts)[0] <= allowed and (
            self.goal.costs is not None
            or self._count(other, rival, trial.counts)
            <= self._count(other, self.chosen, trial.counts)
        ):
            self.cut, self.chosen = cut, rival

    def keep_discoveries(self, demand: Demand) -> None:
        """Cut as low as the false-discovery rate allows, and no lower than before."""
        loss, limit, delta = demand
        assert isinstance(loss, FalseDiscoveries)
        assert limit is not None
        assert self.pilot is not None
        delta *= 1 - _FAILED_SEARCH_SHARE
        counts = self.trial.independent(np.ones(len(self.truth), dtype=bool))
        ranking = self._ranking(counts)
        starts = discovery_starts(self.pilot, ranking.rows, limit, delta)
        floor = -np.inf if self.cut is None else self.cut
        costs = self.goal.costs or (1 / (ranking.rows + 1), 1.0)
        cut, level = discovery_cut(ranking, starts, limit, delta, floor, costs)
        self._move(cut)
        if level is not None:
            self.kept[loss] = _Promise(loss, limit, level, counts)
        else:
            self.remarks.append(
                f"No cut could be shown to keep false discoveries within {percent(limit)}. That "
                f"takes {counted(clean_rows(limit, delta), 'held-out ' + self.trial.unit.noun)} "
                "above the cut even if none is false. Give more rows, or a higher --max-fdr."
            )

    def _shortage(self, loss: ClassError, limit: float, delta: float, n: int) -> str:
        noun = self.trial.unit.noun
        needed = clean_rows(limit, delta)
        while self.trial.mistakes(0, needed).bound(delta) > limit:
            needed += needed // 100 + 1
        sentence = (
            f"A limit of {percent(limit)} needs {counted(needed, 'held-out ' + noun)} where "
            f"{quoted(loss.target)} is {quoted(loss.labels[loss.code])}, and there are {n:,}."
        )
        if self.trial.training is None or not n:
            return sentence
        return (
            f"{sentence} Give at least {np.ceil(10 * needed / n) / 10:g} times the {plural(noun)}."
        )

    def claim(self, demand: Demand) -> Claim:
        """Bound one loss at the chosen cut, paying for the choice."""
        loss, limit, delta = demand
        trial = self.trial
        if promise := self.kept.get(loss):
            rows = trial.rows or trial.unit.rows
            if trial.unit.column is not None and isinstance(loss, FalseDiscoveries):
                rows = f"the rows, one drawn from each new {trial.unit.noun},"
            test = trial.mistakes(*self._count(loss, self.chosen, promise.counts))
            return claim(loss.quantity(rows), Passed(test, promise.limit), promise.delta, limit)
        if isinstance(loss, FalseDiscoveries):
            delta *= _FAILED_SEARCH_SHARE
        free = (loss.loss if isinstance(loss, Within) else loss) == self.untouched
        if not free and self.cut is not None:
            delta *= cut_share(self.cut, self.centre, self.spread)
        return trial.measure(loss, self.chosen, delta / 2, limit)
