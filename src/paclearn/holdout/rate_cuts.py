"""Setting a classifier's cut within the proof, so that it keeps a promised rate."""

from bisect import bisect
from dataclasses import dataclass
from typing import Any

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.holdout.cuts import (
    Ranking,
    class_cut,
    cut_share,
    discovery_cut,
    discovery_starts,
    flawless_cut,
)
from paclearn.holdout.goals import Finding
from paclearn.holdout.requirements import BoundAll, Requirement, group_remarks, truth_of
from paclearn.holdout.sample import Sample
from paclearn.model.error import ClassError, FalseDiscoveries, Within
from paclearn.model.hypothesis import Classifier, Hypothesis
from paclearn.model.learner import Fit, Learner
from paclearn.model.loss import Loss
from paclearn.proof.binomial import allowed_mistakes, binomial_bound
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, claim
from paclearn.proof.evidence import Passed
from paclearn.proof.planning import clean_rows
from paclearn.tables import Labels
from paclearn.wording import counted, percent, plural, quoted

_SEARCH_PARTS = (("the search for a cut", 0.995), ("a search that fails", 0.005))
_PILOT_STEP, _PILOT_STEPS, _PILOT_POSITIVES = 0.02, 8, 24
# Neither of these bears on the truth of a claim: they only make a steady source pass a backtest.
_POWER, _RISK_OF_A_BOLD_CUT = 0.85, Share(0.3)


@dataclass(frozen=True)
class CutForRates(BoundAll):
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

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        assert isinstance(hypothesis, Classifier)
        search = _CutSearch(self, hypothesis, sample)
        requirements, shares = self.budget(search.sample, share)
        pairs = zip(requirements, shares, strict=True)
        limited = {loss: (limit, part) for (loss, limit), part in pairs if limit is not None}
        (negatives, positives), discoveries = search.rates, search.discoveries
        if negatives in limited:
            search.keep_class_rate(negatives, *limited[negatives], alone=discoveries not in limited)
        elif discoveries not in limited:
            search.keep_class_rate(positives, *limited[positives], alone=True)
        if discoveries in limited:
            search.keep_discoveries(*limited[discoveries])
        claims, remarks = tuple(map(search.claim, requirements, shares)), search.remarks
        if not remarks and (missed := [one.loss for one in claims if not one.met]):
            remarks.append(
                f"The cut is set by the {next(iter(search.kept)).quantity('').loss}, and there the "
                f"{missed[0]} is not within its limit. Loosen one of them, or give more rows."
            )
        made = dict(zip((one.loss for one in requirements), claims, strict=True))
        rates = [made[one].bound or 0 for one in search.rates if one in made]
        if len(rates) == 2 and sum(rates) >= 1:
            remarks.append(
                "At this cut, the two rates are not shown to beat answering at random. "
                "Loosen the limit, or give more rows or a better model."
            )
        return Finding(search.chosen, claims, (*remarks, *group_remarks(requirements, claims)))


class _CutSearch:
    """The scores of one sample, the cut chosen on them so far, and what that choice costs.

    ``kept`` has each rate that set the cut, with its limit, its share, and the rows that test it.
    """

    def __init__(self, goal: CutForRates, hypothesis: Classifier, sample: Sample) -> None:
        self.goal, self.sample, self.given = goal, sample, hypothesis
        self.chosen = hypothesis
        self.cut: float | None = None
        self.kept: dict[Loss[Any], tuple[float, Share, Ints]] = {}
        self.untouched: ClassError | None = None
        self.remarks: list[str] = []
        losses = [one.loss for one in goal.requirements]
        rate = next(one for one in losses if isinstance(one, ClassError | FalseDiscoveries))
        self.rates = [ClassError(rate.target, rate.labels, code) for code in (0, 1)]
        self.discoveries = FalseDiscoveries(rate.target, rate.labels)
        self.truth = truth_of(rate, sample.held_out)
        self.scores = hypothesis.scores(sample.held_out)
        self.pilot = self._ranking(np.zeros_like(sample.counts))
        self.centre, self.spread = 0.5, 1.0
        if sample.training is not None:
            self._study(hypothesis.scores(sample.training), truth_of(rate, sample.training))
        elif self.discoveries in losses:
            self._draw_pilot()

    def _draw_pilot(self) -> None:
        """Set random units aside until they hold enough positives; the rest stay independent."""
        counts = np.zeros_like(self.sample.counts)
        for _ in range(_PILOT_STEPS):
            drawn, self.sample = self.sample.parted(_PILOT_STEP)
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
        values = loss.values(hypothesis, self.sample.held_out)
        return int(counts[values == 1].sum()), int(counts[~np.isnan(values)].sum())

    def keep_class_rate(self, loss: ClassError, limit: float, share: Share, *, alone: bool) -> None:
        """Cut at the order statistic of one class, unless a safer cut loses nothing."""
        delta, other, trained = (
            share.delta,
            self.rates[1 - loss.code],
            self.sample.training is not None,
        )
        sample, counts = self.sample, self.sample.independent(self.truth == loss.code)
        if not (n := int(counts.sum())):
            raise InputError(
                f"No held-out row has {quoted(loss.target)} = {quoted(loss.labels[loss.code])}, "
                f"so none can set the cut. {self._shortage(loss, limit, delta, n)}"
            )
        allowed = bisect(range(n), limit, key=lambda k: sample.mistakes(k, n).bound(delta)) - 1
        if allowed < 0:
            self.remarks.append(self._shortage(loss, limit, delta, n))
            # The weaker limit that these rows can keep would differ from look to look.
            allowed, limit = 0, limit if sample.sequential else sample.mistakes(0, n).bound(delta)
        self.kept[loss], seen = (limit, share, counts), self.pilot.scores if trained else None
        self._move(class_cut(self._ranking(counts), loss.code, allowed, seen))
        self.untouched = other if alone and sample.plain and not self.goal.blurred else None
        cut = None if trained else flawless_cut(self._ranking(sample.counts), other.code)
        rival = self.given if cut is None else self.given.with_cut(cut)
        if (
            alone
            and (trained or cut is not None)
            and self._count(loss, rival, counts)[0] <= allowed
        ):
            theirs, ours = (self._count(other, one, sample.counts) for one in (rival, self.chosen))
            if self.goal.costs is not None or theirs <= ours:
                self.cut, self.chosen = cut, rival
        # Another reading's cut is taken if it lies on the side where this rate can only fall.
        for rival in sample.rivals or ():
            if (rival.border - self.chosen.border) * (-1 if loss.code else 1) > 0:
                self.cut, self.chosen = None if rival == self.given else rival.border, rival

    def keep_discoveries(self, limit: float, share: Share) -> None:
        """Cut as low as the false-discovery rate allows, and no lower than before."""
        share = share.split(_SEARCH_PARTS)[0]
        delta = share.delta
        counts = self.sample.independent(np.ones(len(self.truth), dtype=bool))
        ranking = self._ranking(counts)
        starts = discovery_starts(self.pilot, ranking.rows, limit, delta)
        floor = -np.inf if self.cut is None else self.cut
        floor = max([floor, *(one.border for one in self.sample.rivals or ())])
        costs = self.goal.costs or (1 / (ranking.rows + 1), 1.0)
        cut, level = discovery_cut(ranking, starts, limit, delta, floor, costs)
        if self.sample.rivals and not np.ptp(ranking.above(np.array([floor, cut])), axis=1).any():
            cut = floor  # It parts the rows alike, so it passed the same test.
        self._move(cut)
        if level is not None:
            share = share.weighted(level / delta, "the start of the search")
            self.kept[self.discoveries] = limit, share, counts
        else:
            self.remarks.append(
                f"No cut could be shown to keep false discoveries within {percent(limit)}. That "
                f"takes {counted(clean_rows(limit, delta), 'held-out ' + self.sample.unit.noun)} "
                "above the cut even if none is false. Give more rows, or a higher --max-fdr."
            )

    def _shortage(self, loss: ClassError, limit: float, delta: float, n: int) -> str:
        noun = self.sample.unit.noun
        needed = clean_rows(limit, delta)
        while self.sample.mistakes(0, needed).bound(delta) > limit:
            needed += needed // 100 + 1
        sentence = (
            f"A limit of {percent(limit)} needs {counted(needed, 'held-out ' + noun)} where "
            f"{quoted(loss.target)} is {quoted(loss.labels[loss.code])}, and there are {n:,}."
        )
        if self.sample.training is None or not n:
            return sentence
        return (
            f"{sentence} Give at least {np.ceil(10 * needed / n) / 10:g} times the {plural(noun)}."
        )

    def claim(self, requirement: Requirement, share: Share) -> Claim:
        """Bound one loss at the chosen cut, paying for the choice."""
        loss, limit = requirement
        sample = self.sample
        if loss in self.kept:
            (promised, share, counts), rows = self.kept[loss], sample.rows or sample.unit.rows
            if sample.unit.column is not None and isinstance(loss, FalseDiscoveries):
                rows = f"the rows, one drawn from each new {sample.unit.noun},"
            test = sample.mistakes(*self._count(loss, self.chosen, counts))
            return claim(loss.quantity(rows), Passed(test, promised), share, limit)
        if isinstance(loss, FalseDiscoveries):
            share = share.split(_SEARCH_PARTS)[1]
        free = (loss.loss if isinstance(loss, Within) else loss) == self.untouched
        if not free and self.cut is not None:
            share = share.weighted(cut_share(self.cut, self.centre, self.spread), "the chosen cut")
        return sample.measure(loss, self.chosen, share.one_of(2, "ways to cut"), limit)


def _learnt_and_spared(n: int) -> tuple[Ints, Ints]:
    spared = np.arange(n) % 4 == 3
    return np.flatnonzero(~spared), np.flatnonzero(spared)


@dataclass(frozen=True)
class Sparing:
    """A learner that leaves every fourth row unseen, for `EarlierCut` to set the cut on."""

    learner: Learner[Labels]

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        rows = _learnt_and_spared(len(y))[0]
        return self.learner.fit(inputs.take(rows), y.take(rows), rng)


@dataclass(frozen=True)
class EarlierCut(CutForRates):
    """For a backtest: set the cut on the spared earlier rows, then bound each loss as it stands."""

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        assert sample.training is not None
        learnt, spared = map(sample.training.take, _learnt_and_spared(len(sample.training)))
        aims = tuple(_with_room(one, sample, share.delta / 2) for one in self.requirements)
        earlier = Sample(spared, sample.unit, np.random.default_rng(0), learnt)
        search = CutForRates(aims, costs=self.costs)
        chosen = search.assess(hypothesis, earlier, _RISK_OF_A_BOLD_CUT).hypothesis
        finding = BoundAll.assess(self, chosen, sample, share)
        remark = "The cut was fixed on the earlier rows, so the later ones test it too."
        return finding._replace(remarks=(remark, *finding.remarks))


def _with_room(requirement: Requirement, sample: Sample, delta: float) -> Requirement:
    """Tighten a limit to the rate at which a test of this size would probably pass."""
    loss, limit = requirement
    if limit is None or not isinstance(loss, ClassError | FalseDiscoveries):
        return requirement
    assert sample.training is not None
    code = loss.code if isinstance(loss, ClassError) else 1
    n = int(np.mean(truth_of(loss, sample.training) == code) * len(sample.held_out)) + 1
    allowed = max(allowed_mistakes(n, limit, delta), 0)
    return Requirement(loss, min(binomial_bound(allowed, n, _POWER), limit))
