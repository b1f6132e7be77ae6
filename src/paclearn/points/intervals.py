"""Predicting a number, with an interval round it."""

from typing import Any

import numpy as np

from paclearn.arrays import Array, Floats
from paclearn.features.base import Number
from paclearn.model.region import Region
from paclearn.points.blocks import plain_blocks
from paclearn.points.printing import card_lines
from paclearn.points.terms import Amount, Sum
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.wording import number, quoted

_ROUNDING_ERROR = 8 * float(np.finfo(float).eps)


class Intervals(Stored, Region, frozen=True, tag="intervals"):
    """Predicts ``centre``, give or take ``cut * max(doubt + growth * centre, least_doubt)``."""

    centre: Sum
    doubt: Sum = Sum(1.0)
    growth: float = 0.0
    least_doubt: float = 1.0
    cut: float = 0.0

    @property
    def kind(self) -> str:
        return "additive"

    @property
    def size(self) -> int:
        return len(self.centre.terms) + len(self.doubt.terms)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.centre.columns, *self.doubt.columns)))

    def details(self) -> dict[str, Any]:
        return {"start": self.centre.start, "blocks": plain_blocks(self.centre)}

    def scores(self, table: Table) -> Floats:
        return self.centre.totals(table)

    def centres_and_doubts(self, table: Table) -> tuple[Floats, Floats]:
        """Each row's prediction, and its margin at a cut of 1."""
        centres = self.scores(table)
        doubts = self.doubt.totals(table) + self.growth * centres
        return centres, np.maximum(doubts, self.least_doubt)

    def cuts_needed(self, table: Table, truth: Floats) -> Floats:
        """For each row, the lowest cut whose interval is sure to hold the truth."""
        centres, doubts = self.centres_and_doubts(table)
        cuts = np.abs(truth - centres) / doubts
        # Whole-number targets often lie just on an end, where rounding must not shut them out.
        short = (truth < centres - cuts * doubts) | (truth > centres + cuts * doubts)
        cuts += short * _ROUNDING_ERROR * (np.abs(truth) + np.abs(centres)) / doubts
        return cuts

    def predict(self, table: Table) -> dict[str, Array]:
        centres, doubts = self.centres_and_doubts(table)
        margins = self.cut * doubts
        return {"prediction": centres, "lower": centres - margins, "upper": centres + margins}

    def explain(self, table: Table) -> list[str]:
        ups, downs = (self.centre.reasons(table, np.full(len(table), way), 2) for way in (1, -1))
        return ["; ".join(dict.fromkeys(pair)) for pair in zip(ups, downs, strict=True)]

    def describe(self, target: str) -> str:
        lines = [f"Predict {quoted(target)} as the total of", "", *card_lines([self.centre]), ""]
        if not (self.doubt.terms or self.growth):
            return "\n".join([*lines, f"give or take {number(self.cut * self.least_doubt)}"])
        margin = (
            f"give or take {number(self.cut)} times this total, "
            f"counted as at least {number(self.least_doubt)}"
        )
        doubt = self.doubt
        if self.growth:
            prediction = Amount(Number("prediction"))
            doubt = Sum(doubt.start, (prediction, *doubt.terms), (self.growth, *doubt.points))
        return "\n".join([*lines, margin, "", *card_lines([doubt])])
