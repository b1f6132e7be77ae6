"""Features as the search sees them: which are worth a look, their values, and a basis."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.features.base import Category, Feature, Number
from paclearn.features.dates import Month, TimeOfDay, Weekday
from paclearn.learners.logistic import Outcome, thinned
from paclearn.points.conditions import Between, Blank, Condition
from paclearn.tables import Table
from paclearn.wording import roundest

CONSTANT, TREND, WIGGLE, LEVEL, GAP, RULE = range(6)
"""The kinds of term in a smooth model. The coefficients of one kind share a prior."""
CYCLIC = (Month, TimeOfDay, Weekday)
MOST_COLUMNS = 80
_HUGE = 1e307
_MANY_LEVELS = 20
_ROUNDS = 4
_CELLS = 5_000_000


def fewest_rows(n: int) -> int:
    """How many of so many rows a category, a blank or a combination needs to speak for it."""
    return min(max(n // 20 + (n >= 40), 1), 10)


@dataclass(frozen=True, eq=False)
class Variable:
    """A feature on the training rows.

    ``gaps`` are the blank and the special codes, with their rows, if any has enough rows for a
    line; ``values`` is then NaN there. Otherwise a blank number holds the typical value.
    """

    feature: Feature
    values: Floats
    gaps: tuple[tuple[Condition, Bools], ...]

    @classmethod
    def of(cls, feature: Feature, table: Table) -> "Variable":
        """Read a feature."""
        values = feature.values(table).clip(-_HUGE, _HUGE)
        raw = feature if isinstance(feature, CYCLIC) else feature.raw
        codes = [Between(raw, code, code, True) for code in feature.codes if code not in raw.codes]
        blank = np.isnan(values)
        if codes or blank.sum() >= fewest_rows(len(values)):
            gaps: list[Condition] = [Blank(raw), *codes]
            return cls(feature, values, tuple((gap, gap.holds(table)) for gap in gaps))
        if blank.any() and not isinstance(feature, Category):
            values[blank] = cls(feature, values, ()).typical
        return cls(feature, values, ())

    @property
    def is_ordered(self) -> bool:
        """Whether its values are numbers, and not names."""
        return not isinstance(self.feature, Category)

    @cached_property
    def rare_gaps(self) -> list[Condition]:
        """The gaps with too few rows for points of their own."""
        return [gap for gap, rows in self.gaps if rows.sum() < fewest_rows(len(rows))]

    @property
    def may_slope(self) -> bool:
        """Whether "for each" makes sense of it."""
        return len(self.distinct) > 3 and not isinstance(self.feature, CYCLIC)

    @cached_property
    def order(self) -> Ints:
        """The rows that have a value, from the lowest value up."""
        known = np.flatnonzero(~np.isnan(self.values))
        return known[self.values[known].argsort()]

    @cached_property
    def starts(self) -> Ints:
        """Where each distinct value starts in `order`, and where the last one ends."""
        ranked = self.values[self.order]
        fresh = np.concatenate([[True], ranked[1:] != ranked[:-1], [len(ranked) > 0]])
        return np.flatnonzero(fresh)

    @property
    def counts(self) -> Ints:
        """The rows that hold each distinct value."""
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def distinct(self) -> Floats:
        """Its values, each once, rising."""
        return self.values[self.order[self.starts[:-1]]]

    @cached_property
    def resolution(self) -> float:
        """The least gap between two values."""
        return float(np.diff(self.distinct).min(initial=np.inf))

    @cached_property
    def typical(self) -> float:
        """The median, rounded if that hardly moves it."""
        if not (count := len(self.order)):
            return 0.0
        low, high = self.values[self.order[[count // 2 - count // 100, count // 2 + count // 100]]]
        # Single precision turns 3.2 into 3.2000000477.
        slack = min(abs(high), self.resolution) * 1e-4
        return roundest(low - slack, np.nextafter(high + slack, np.inf), central=True)

    @cached_property
    def is_whole(self) -> bool:
        """Whether all its values are whole numbers, and not so vast that all numbers are."""
        return bool(
            ((self.distinct.round() == self.distinct) & (np.abs(self.distinct) < 1e15)).all()
        )

    @property
    def seen(self) -> Literal["whole", "count", "flag"] | None:
        """What `Between` may take its values for."""
        if not (self.is_whole and isinstance(self.feature, Number)):
            return None
        return "whole" if self.distinct[0] else "flag" if self.distinct[-1] == 1 else "count"

    @cached_property
    def levels(self) -> Ints:
        """The categories that have enough rows."""
        enough = self.counts >= fewest_rows(len(self.values))
        return self.distinct[enough & (self.distinct >= 0)].astype(np.intp)

    def quantiles(self, shares: Floats) -> Ints:
        """Places in `distinct` at these shares of the rows, where no one value counts for much."""
        if len(self.distinct) <= len(shares):
            return np.arange(len(self.distinct))
        return np.array(sorted(set(self._ranks.searchsorted(shares * self._ranks[-1]).tolist())))

    @cached_property
    def _ranks(self) -> Floats:
        rest = len(self.order) - self.counts.max()
        return np.asarray(np.minimum(self.counts, rest / 5 + 1).cumsum())

    @cached_property
    def windows(self) -> tuple[Ints, Ints]:
        """Where in `distinct` a step may be; where in `order` its neighbours start, part, end."""
        starts, known, fewest = self.starts, len(self.order), 2 * fewest_rows(len(self.values))
        places = np.flatnonzero((starts >= fewest) & (starts <= known - fewest))
        at, reach = starts[places], max(known // 16, fewest)
        firsts = starts[starts.searchsorted(np.maximum(at - reach, 0), "right") - 1]
        lasts = starts[starts.searchsorted(np.minimum(at + reach, known))]
        return places, np.array([firsts, at, lasts])

    def round_cut(self, first: int, last: int) -> float:
        """A round cut just above one of the distinct values from ``first`` to ``last``."""
        below, above = float(self.distinct[first]), float(self.distinct[last + 1])
        if self.is_whole:
            return float(math.ceil(roundest(below + 0.75, above + 0.25, central=True)))
        margin = above / 6 - below / 6
        cut = roundest(below + margin, above - margin, central=True)
        return cut if below < cut < above and len(repr(cut)) <= len(repr(above)) else above

    def basis(self, ramps: int) -> tuple[Floats, list[int]]:
        """Terms whose weighted sums can follow any smooth effect, and their kinds."""
        gaps = [rows for _, rows in self.gaps if rows.any()]
        if not self.is_ordered:
            levels = self.levels
            if len(levels) == len(self.distinct) == 2:
                terms, kinds = 2 * (self.values == levels[:1, None]), [TREND]
            else:
                terms, kinds = self.values == levels[:, None], [LEVEL] * len(levels)
        elif len(self.distinct) < 2:
            terms, kinds = np.empty((0, len(self.values))), []
        else:
            terms = self._ramps(ramps)
            kinds = [TREND] + [WIGGLE] * (len(terms) - 1)
        return np.vstack([terms, *gaps], dtype=np.float32), kinds + [GAP] * len(gaps)

    def _ramps(self, count: int) -> Floats:
        """The value itself, then ramps from 0 to 1 between its quantiles."""
        knots = self.distinct[self.quantiles(0.005 + np.arange(count + 1) * (0.99 / count))]
        if len(knots) < 2:
            knots = self.distinct[[0, -1]]
        low, span = knots[0], knots[-1] - knots[0]
        values = np.nan_to_num(self.values, nan=self.typical) if self.gaps else self.values
        with np.errstate(over="ignore"):
            places = ((values - low) / span).clip(-0.25, 1.25).astype(np.float32)
        edges = ((knots - low) / span).astype(np.float32)[:, None]
        terms = np.empty((len(knots), len(places)), dtype=np.float32)
        terms[0] = trend = places - places.sum() / len(places)
        # This is 2 for any flag, however rare, so a skewed column has no way round the prior.
        terms[0] *= np.abs(trend).sum() / (trend @ trend + 1e-30)
        terms[1:] = ((places - edges[:-1]) / (edges[1:] - edges[:-1] + 1e-30)).clip(0, 1)
        terms[1:] *= 2 / math.sqrt(len(knots) - 1)
        return terms[:1] if len(knots) == 2 else terms


def screened(
    features: list[Feature], table: Table, outcome: Outcome, most: int = MOST_COLUMNS
) -> list[Feature]:
    """The features that say more than the luckiest of so many would, in their first order.

    Among ``most`` or fewer, only columns of many categories are tested. Among more, each round
    tests what the earlier picks leave unexplained, so that like columns do not crowd out others.
    """
    wide = len(features) > most
    many = (one for one in features if isinstance(one, Category) and len(one.levels) > _MANY_LEVELS)
    tested = features if wide else list(many)
    if not tested:
        return features
    left = outcome.y - outcome.y.mean(axis=1, keepdims=True)
    rows, counts = thinned(np.abs(left).sum(axis=0) + 1e-9, max(_CELLS // len(tested), 500))
    table = table.take(np.arange(len(table))[rows])
    roots = np.sqrt(outcome.weights[rows] * counts)
    probes = [_probes(feature, table) for feature in tested]
    owners = np.repeat(np.arange(len(tested)), list(map(len, probes)))
    design, left = np.vstack(probes, dtype=np.float32), left[:, rows] * roots
    design -= (design @ roots**2 / (roots @ roots))[:, None]
    design *= roots
    design /= np.linalg.norm(design, axis=1, keepdims=True) + 1e-20
    picked = np.zeros(len(tested), dtype=bool)
    for _ in range(_ROUNDS if wide else 1):
        surprise = np.where(picked, -np.inf, _surprise(design, left, owners, len(tested)))
        best = np.argsort(-surprise, kind="stable")[: max(most // _ROUNDS, 2)]
        luck = np.sqrt(2 * np.log(len(tested) / np.arange(1, len(best) + 1)) + 2) if wide else 1.0
        passed = np.flatnonzero(surprise[best] > luck)
        if not len(passed):
            break
        picked[best[: passed[-1] + 1]] = True
        known = design[picked[owners]]
        gram = known @ known.T + 0.1 * np.eye(len(known))
        left -= np.linalg.solve(gram, known @ left.T).T @ known
    dropped = {id(feature) for feature, kept in zip(tested, picked, strict=True) if not kept}
    return [feature for feature in features if id(feature) not in dropped]


def _probes(feature: Feature, table: Table) -> Floats:
    """A number's rank, its distance from the middle and its blanks; or the common categories."""
    values = feature.values(table)
    if isinstance(feature, Category):
        codes, counts = np.unique(np.nan_to_num(values, nan=-1), return_counts=True)
        return np.asarray(values == codes[counts >= 5, None])
    ranked = np.sort(values)
    ranks = (ranked.searchsorted(values) / len(values)).astype(np.float32)
    blank = [np.isnan(values)] if np.isnan(ranked[-1]) else []
    return np.array([ranks, (ranks - 0.5) ** 2, *blank])


def _surprise(design: Floats, left: Floats, owners: Ints, count: int) -> Floats:
    """Each column's chi-square against the residuals, as a normal deviate (Wilson and Hilferty)."""
    squares = (design @ left.T.astype(np.float32)) ** 2 / ((left**2).mean(axis=1) + 1e-30)
    freedom = np.maximum(np.bincount(owners, minlength=count), 1) * len(left)
    spread = 2 / (9 * freedom)
    totals = np.bincount(owners, squares.sum(axis=1), count)
    return np.asarray((np.cbrt(totals / freedom) - 1 + spread) / np.sqrt(spread))
