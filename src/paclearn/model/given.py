"""Losses that `certify` is handed: a column of numbers, or the gain over an incumbent."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity, Side
from paclearn.tables import Table
from paclearn.wording import number, quoted


@dataclass(frozen=True)
class ColumnMean(Loss[Any]):
    """The numbers in a column. A blank counts as the worst value."""

    column: str
    range: tuple[float, float]
    side: Side

    @property
    def binary(self) -> bool:
        return False

    def quantity(self, rows: str) -> Quantity:
        most = "most" if self.side == "upper" else "least"
        words = (f"the mean of {quoted(self.column)} is at {most} ", f" over {rows}")
        return Quantity(loss="mean", words=words, side=self.side, range=self.range, form="number")

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        values, (low, high) = table.numbers(self.column), self.range
        for row in np.flatnonzero((values < low) | (values > high))[:1]:
            raise InputError(
                f"{table.name}, {table.place(int(row))}: {number(values[row])} in column "
                f"{quoted(self.column)} is outside --range {number(low)} {number(high)}. "
                "Correct it, or give the range that the values could truly take."
            )
        return np.where(np.isnan(values), high if self.side == "upper" else low, values)


@dataclass(frozen=True)
class Gain(Loss[Any]):
    """How much better a loss is than the incumbent's, row by row."""

    loss: Loss[Any]
    name: str
    incumbent_loss: Loss[Any]
    incumbent: Hypothesis

    @property
    def binary(self) -> bool:
        return False

    def quantity(self, rows: str) -> Quantity:
        own = self.loss.quantity(rows)
        width = own.range[1] - own.range[0]
        return Quantity(
            loss=f"gain in {own.loss}",
            words=(
                f"its lead over {quoted(self.name)} is at least ",
                f" in {own.loss} over {rows}",
            ),
            side="lower",
            range=(-width, width),
            form=own.form,
        )

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        own = self.loss.values(hypothesis, table)
        theirs = self.incumbent_loss.values(self.incumbent, table)
        return theirs - own if self.loss.quantity("").side == "upper" else own - theirs
