"""Predicting a number, with an interval round it."""

import math
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Array, Floats
from paclearn.features.base import Number
from paclearn.model.hypothesis import Region
from paclearn.points.blocks import plain_blocks
from paclearn.points.printing import CardTable, Layout
from paclearn.points.reasons import line_reasons
from paclearn.points.terms import Amount, Sum
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.wording import grouped, listed, quoted

_ROUNDING_ERROR = 8 * float(np.finfo(float).eps)
_LARGEST_LOG = 700.0


class Intervals(Stored, Region, frozen=True, tag="intervals"):
    """A prediction, give or take ``cut * max(doubt + growth * prediction, least_doubt)``.

    The prediction is the total of ``centre``. If it ``multiplies``, it is e to that total, so the
    points are the logs of factors. It and its interval stay from ``floor`` to ``ceiling``, and
    with ``from_floor`` every interval reaches down to the floor. If the amounts are ``whole``,
    an end moves in to a whole number, or as far as the prediction.

    Those limits come from training rows, and new rows may break them. So they hold only for cuts
    below ``limits_until``: intervals then still grow with the cut, until they cover any row.
    """

    centre: Sum
    doubt: Sum = Sum(1.0)
    growth: float = 0.0
    least_doubt: float = 1.0
    cut: float = 0.0
    multiplies: bool = False
    floor: float | None = None
    ceiling: float | None = None
    from_floor: bool = False
    limits_until: float = 0.0
    whole: bool = False

    @property
    def kind(self) -> str:
        return "multiplying" if self.multiplies else "additive"

    @property
    def size(self) -> int:
        return sum(map(bool, (*self.centre.points, *self.doubt.points)))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.centre.columns, *self.doubt.columns)))

    def shown(self, points: float) -> float:
        """Points of the centre as people see them: as a factor, if it multiplies."""
        return float(f"{math.exp(points):.12g}") if self.multiplies else points

    def details(self) -> dict[str, Any]:
        start, blocks = self.shown(self.centre.start), plain_blocks(self.centre, self.shown)
        return {"start": start, "multiplies": self.multiplies, "blocks": blocks}

    def scores(self, table: Table) -> Floats:
        totals = self.centre.totals(table)
        return self.within_limits(
            np.exp(totals.clip(max=_LARGEST_LOG)) if self.multiplies else totals
        )

    def within_limits(self, values: Floats) -> Floats:
        """Raise values to the floor, and lower them to the ceiling."""
        return np.clip(values, self.floor, self.ceiling)

    def doubts(self, table: Table, centres: Floats) -> Floats:
        """Each row's margin at a cut of 1, given its prediction."""
        return np.maximum(self.doubt.totals(table) + self.growth * centres, self.least_doubt)

    def cuts_needed(self, table: Table, truth: Floats) -> Floats:
        """For each row, the lowest cut whose interval, and every later one, holds the truth."""
        centres = self.scores(table)
        cuts = self.distances(table, centres, truth)
        if self.floor is None and self.ceiling is None and not self.whole:
            return cuts
        free = self.with_cut(self.limits_until).cuts_needed(table, truth)
        beyond = (self.within_limits(truth) != truth) | (
            np.maximum(cuts, free) >= self.limits_until
        )
        beyond |= self.whole & (truth % 1 != 0)
        return np.where(beyond, np.maximum(free, self.limits_until), cuts)

    def distances(self, table: Table, centres: Floats, truth: Floats) -> Floats:
        """How many margins the truth is from these predictions."""
        doubts = self.doubts(table, centres)
        cuts = np.abs(truth - centres) / doubts
        # Whole-number targets often lie just on an end, where rounding must not shut them out.
        short = (truth < centres - cuts * doubts) | (truth > centres + cuts * doubts)
        cuts += short * _ROUNDING_ERROR * (np.abs(truth) + np.abs(centres)) / doubts
        return np.where(truth < centres, 0, cuts) if self.from_floor else cuts

    def with_cut(self, cut: float) -> Self:
        if cut < self.limits_until:
            return replace(self, cut=float(cut))
        return replace(
            self, cut=float(cut), floor=None, ceiling=None, from_floor=False, whole=False
        )

    def ends(self, table: Table, centres: Floats) -> tuple[Floats, Floats]:
        """The lower and upper ends of the intervals round these predictions."""
        margins = self.cut * self.doubts(table, centres)
        lower = np.full(len(table), -np.inf) if self.from_floor else centres - margins
        lower, upper = self.within_limits(lower), self.within_limits(centres + margins)
        if self.whole:
            return np.minimum(np.ceil(lower), centres), np.maximum(np.floor(upper), centres)
        return lower, upper

    def predict(self, table: Table) -> dict[str, Array]:
        lower, upper = self.ends(table, centres := self.scores(table))
        return {"prediction": centres, "lower": lower, "upper": upper}

    def explain(self, table: Table) -> list[str]:
        ups, downs = (
            line_reasons(self.centre, table, np.full(len(table), way), 2, factors=self.multiplies)
            for way in (1, -1)
        )
        return ["; ".join(dict.fromkeys(pair)) for pair in zip(ups, downs, strict=True)]

    def describe(self, target: str) -> str:
        return "\n".join(map(str, self.layout(target)))

    def layout(self, target: str) -> Layout:
        """What is printed."""
        heading = f"Predict {quoted(target)} as the total of"
        card = CardTable([self.centre], titles=["Amount"])
        if self.multiplies:
            heading = f"Predict {quoted(target)} as the product of these factors"
            card = CardTable(
                card.sums, ["times"], ["Times"], write=lambda x: grouped(self.shown(x))
            )
            if any(isinstance(term, Amount) for term in self.centre.terms):
                heading += '\nIn a line "for each 10", 30 multiplies by its factor three times'
        limits = [
            f"{side} {grouped(limit)}"
            for side, limit in (("below", self.floor), ("above", self.ceiling))
            if limit is not None
        ]
        never = [f"but never {listed(limits, 'or')}"] if limits else []
        never += ["with each end moved in to a whole number"] * self.whole
        return [heading, "", card, "", *self._margin(), *never]

    def _margin(self) -> Layout:
        def times(value: float) -> str:
            return grouped(float(f"{self.cut * value:.4g}"))

        lead, start = "give or take", self.doubt.start
        if self.from_floor:
            lead = f"from {grouped(self.floor or 0)} up to the prediction"
            if not self.cut:
                return [lead]
            lead += " plus"
        least = f"at least {times(self.least_doubt)}"
        if not self.doubt.terms:
            if not self.growth:
                return [f"{lead} {times(max(start, self.least_doubt))}"]
            share = f"{times(100 * abs(self.growth))}% of the prediction"
            if start:
                share = f"{times(start)} {'plus' if self.growth > 0 else 'less'} {share}"
            binds = self.floor is None or min(self.floor, self.growth, start - self.least_doubt) < 0
            return [f"{lead} {share}" + f", and {least}" * binds]
        growing = [(Amount(Number("prediction")), self.growth)] if self.growth else []
        card = CardTable([Sum.of([*growing, *self.doubt.pairs], start)], titles=["Amount"])
        return [f"{lead} {grouped(self.cut)} times this total, and {least}", "", card]
