"""Where to cut a score so that a rate is kept. A row is positive if its score exceeds the cut."""

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import scipy

from paclearn.arrays import Floats, Ints
from paclearn.wording import roundest

_MANY_SCORES = 10


class Ranking(NamedTuple):
    """Distinct scores in rising order, and the number of rows of each class at each."""

    scores: Floats
    negatives: Ints
    positives: Ints

    @classmethod
    def of(cls, scores: Floats, positive: Ints, counts: Ints) -> "Ranking":
        """Gather rows, each of which stands for ``counts`` equal ones."""
        kept = counts > 0
        distinct, places = np.unique(scores[kept], return_inverse=True)
        both = np.bincount(2 * places + (positive[kept] == 1), counts[kept], 2 * len(distinct))
        return cls(distinct, both[0::2].astype(np.int64), both[1::2].astype(np.int64))

    @property
    def rows(self) -> int:
        """The number of rows."""
        return int(self.negatives.sum() + self.positives.sum())

    @property
    def finite(self) -> Floats:
        """The scores that a cut can pass."""
        return self.scores[np.isfinite(self.scores)]

    def above(self, cuts: Floats) -> tuple[Ints, Ints]:
        """The negatives and the positives above each cut."""
        places = np.searchsorted(self.scores, cuts, side="right")
        negatives, positives = (
            np.append(np.cumsum(counts[::-1])[::-1], 0)[places]
            for counts in (self.negatives, self.positives)
        )
        return negatives, positives


def class_cut(ranking: Ranking, code: int, allowed: int, seen: Floats | None) -> float:
    """Return the boldest round cut that errs on at most ``allowed`` rows of one class.

    It depends on that class alone, and on any scores ``seen`` in training.
    """
    counts = (ranking.negatives, ranking.positives)[code]
    # From the scores that are first to be wrong to those that are last.
    order = np.flatnonzero(counts)[:: 1 if code else -1]
    scores = ranking.scores[order]
    finite = np.flatnonzero(np.isfinite(scores))
    if not len(finite):
        return 0.0
    place = np.searchsorted(np.cumsum(counts[order]), allowed, side="right")
    score = float(scores[np.clip(place, finite[0], finite[-1])])
    known = scores[finite] if seen is None else np.union1d(scores[finite], seen)
    nearest = np.abs(scores[finite] - score)
    # Rounding may give up a small part of the way to the next score, and no more.
    reach = float(np.ptp(known) or max(abs(score), 1)) / 500
    reach = min(reach, nearest[nearest > 0].min(initial=np.inf) / 2)
    if not code:
        return roundest(score, score + reach)
    # Scores that all have few decimals get a cut with as few, one step below.
    if (seen is not None or len(known) >= _MANY_SCORES) and np.abs(known).max() < 1e12:
        for decimals in range(4):
            if np.array_equal(known, known.round(decimals)):
                return round(score - 10.0**-decimals, decimals)
    return roundest(min(score - reach, np.nextafter(score, -np.inf)), score)


def flawless_cut(ranking: Ranking, code: int) -> float | None:
    """Return a round cut that errs on no row of one class, and on the fewest of the other."""
    order = np.flatnonzero((ranking.negatives, ranking.positives)[code])
    if not len(order):
        return None
    place = order[0] - 1 if code else order[-1]
    gap = ranking.scores[max(place, 0) : place + 2]
    return cut_between(*gap) if len(gap) == 2 and np.isfinite(gap).all() else None


def cut_between(low: float, high: float) -> float:
    """A round cut that parts two neighbouring scores, away from both where a short one is."""
    if np.isinf(low):
        return cut_between(high - (abs(high) or 1) / 100, high) if np.isfinite(high) else 0.0
    if np.isinf(high):
        return roundest(low, low + (abs(low) or 1) / 100)
    middle, least = roundest(low + (high - low) / 4, high - (high - low) / 4), roundest(low, high)
    return middle if low <= middle < high and len(repr(middle)) <= len(repr(least)) else least


def _cuts(ranking: Ranking) -> Floats:
    """One cut for each way to part the rows, in rising order."""
    scores = ranking.finite
    lowest = scores[0] - max(abs(scores[0]), 1) if len(scores) else 0.0
    return np.append(lowest, scores)


def discovery_starts(pilot: Ranking, n: int, limit: float, delta: float) -> Floats:
    """Pick, from other rows, cuts above which a test on ``n`` rows has enough to go on.

    The lowest takes in over half as many rows as there are positives, where a good score is
    still precise. Higher ones serve a score that is precise only at its very top.
    """
    cuts = _cuts(pilot)
    scale = n / max(pilot.rows, 1)
    expected = np.add(*pilot.above(cuts)) * scale
    fewest = math.log(delta) / math.log1p(-limit)
    sizes = [max(0.6 * pilot.positives.sum() * scale, 1.2 * fewest)]
    while sizes[-1] / 2 >= 2.5 * fewest and len(sizes) < 6:
        sizes.append(sizes[-1] / 2)
    sizes += [sizes[0] / 1.4] * bool(sizes[0] / 1.4 >= 2 * fewest and len(sizes) == 1)
    starts = []
    for size in sizes:
        place = max(int(np.count_nonzero(expected >= size)), 1)
        low, high = cuts[place - 1], cuts[place] if place < len(cuts) else cuts[-1]
        starts.append(roundest(high - (high - low) / 20, high))
    return np.unique(starts)


def passed_levels(false: Ints, true: Ints, limit: float, firsts: Ints, shares: Floats) -> Floats:
    """Test the share of ``false`` at each cut in turn, from each of the ``firsts`` until one fails.

    Each run brings its part of delta, and one that reaches the next start passes its level on
    (Wiens's fallback procedure). Returns the level at which each cut passed, or 0.
    """
    # The chance of so few false ones if their rate were the limit, erring high.
    chance = np.where(
        true > 0, scipy.special.betaincc(false + 1, np.maximum(true, 1), limit), 1
    ) * (1 + 1e-8)
    levels, level = np.zeros(len(chance)), 0.0
    for first, end, share in zip(firsts, [*firsts[1:], len(chance)], shares, strict=True):
        level += share
        run = np.logical_and.accumulate(chance[first:end] <= level)
        levels[first:end] = level * run
        level *= run.all()
    return levels


def discovery_cut(
    ranking: Ranking,
    starts: Floats,
    limit: float,
    delta: float,
    floor: float,
    costs: tuple[float, float],
) -> tuple[float, float | None]:
    """Find the cheapest cut from ``floor`` up whose false-discovery rate is within ``limit``.

    Assumes independent rows, and ``starts`` fixed before they were seen. The rate need not fall as
    the cut rises, so every cut is tested; see `passed_levels`. Each start brings twice the share of
    ``delta`` of the one above. With probability at least 1 - ``delta``, no bad cut passes.

    Returns the cut and the level of its test, or the most promising cut and None if none passes.
    """
    cuts = np.union1d(_cuts(ranking), np.append(starts, floor) if floor > -np.inf else starts)[::-1]
    false, true = ranking.above(cuts)
    firsts = np.flatnonzero(np.isin(cuts, starts))
    shares = delta * 2.0 ** np.arange(len(firsts)) / (2 ** len(firsts) - 1)
    levels = passed_levels(false, true, limit, firsts, shares)
    open_ = np.flatnonzero(cuts >= floor)
    if len(passed := open_[levels[open_] > 0]):
        best = passed[np.argmin(costs[0] * false[passed] - costs[1] * true[passed])]
    else:
        open_ = open_[:: len(open_) // 1000 + 1]
        bounds = scipy.special.betainccinv(
            false[open_] + 1, np.maximum(true[open_], 1e-9), delta / 1e4
        )
        best = open_[np.argmin(np.nan_to_num(bounds, nan=1))]
    # The cuts between two neighbours have the same counts, and passed on the way down.
    exact = best in firsts or best == 0
    cut = float(cuts[best]) if exact else cut_between(cuts[best], cuts[best - 1])
    return cut, min(float(levels[best]), delta) or None


def cut_share(cut: float, centre: float, spread: float) -> float:
    """Return a cut's weight in a prior over all decimals, whose weights add up to at most 1.

    A claim that spends this share of its delta holds for whichever cut the rows chose, provided
    that ``centre`` and ``spread`` were fixed without them. Round cuts near the centre cost least.
    """
    coarsest = math.floor(math.log10(spread))
    exponent = int(Decimal(repr(float(cut))).normalize().as_tuple().exponent) if cut else coarsest
    finer = max(coarsest - exponent, 0)
    step = 10.0 ** (coarsest - finer) / spread
    # The Cauchy density at the far edge of the cut's own step.
    far = min(abs(cut - centre) / spread + step / 2, 1e50)
    return max(step / (math.pi * (1 + far**2)) / ((finer + 1) * (finer + 2)), 1e-200)
