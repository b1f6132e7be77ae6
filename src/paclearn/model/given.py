"""Losses that `certify` is handed: a column of numbers, or the gain over an incumbent."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity, Side
from paclearn.tables import Table, label_key
from paclearn.tables.numerals import is_missing
from paclearn.wording import number, quoted

_ORDERS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


@dataclass(frozen=True)
class ColumnMean(Loss[Any]):
    """The numbers in a column. A blank counts as the worst value, or if ``lenient`` the best."""

    column: str
    range: tuple[float, float]
    side: Side
    lenient: bool = False
    binary = False

    def quantity(self, rows: str) -> Quantity:
        most = "most" if self.side == "upper" else "least"
        words = (f"the mean of {quoted(self.column)} is at {most} ", f" over {rows}")
        return Quantity(loss="mean", words=words, side=self.side, range=self.range, form="number")

    def filled(self, table: Table) -> Floats:
        """Each row's value, and NaN for a blank."""
        values, (low, high) = table.numbers(self.column), self.range
        if (whole := _hundred_percent(table, self.column)) and (whole > 1) != (high > 1):
            raise InputError(
                f"{quoted(self.column)} holds percentages, and 12% is read as {0.12 * whole:g} in "
                f"{table.name}. Give the range and the limit on that scale, such as --range 0 "
                f'{whole} or "mean({self.column},0,{whole})", or save it as plain numbers.'
            )
        for row in np.flatnonzero((values < low) | (values > high))[:1]:
            raise InputError(
                f"{table.name}, {table.place(int(row))}: {number(values[row])} in column "
                f"{quoted(self.column)} is outside the range from {number(low)} to {number(high)}. "
                "Correct it, or give the values' true ends, with --range or as "
                f'"mean({self.column},LOW,HIGH)".'
            )
        return values

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        values, blank = self.filled(table), self.range[(self.side == "upper") != self.lenient]
        return np.where(np.isnan(values), blank, values)


@dataclass(frozen=True, kw_only=True)
class ColumnShare(ColumnMean):
    """One where a cell passes a ``test``, which is an operator and a value."""

    test: tuple[str, str]
    binary = True

    def quantity(self, rows: str) -> Quantity:
        most, (sign, value) = "most" if self.side == "upper" else "least", self.test
        words = (f"{quoted(self.column)} {sign} {quoted(value)} on at {most} ", f" of {rows}")
        return Quantity(loss="share", words=words, side=self.side)

    def filled(self, table: Table) -> Floats:
        sign, value = self.test
        if sign in _ORDERS:
            numbers = table.numbers(self.column)
            return np.where(np.isnan(numbers), np.nan, _ORDERS[sign](numbers, self._mark(table)))
        # An NA, or "toxic." for toxic, might stand for the value sought.
        codes, levels = table.spellings(self.column)
        equal = [label_key(level) == label_key(value) for level in levels]
        doubtful = [is_missing(one) or _letters(one) == _letters(value) != "" for one in levels]
        passes = np.where(equal, sign == "==", np.where(doubtful, np.nan, sign != "=="))
        return np.append(passes, np.nan)[codes]

    def _mark(self, table: Table) -> float:
        """The number in the test, on the column's scale."""
        text, whole = self.test[1], _hundred_percent(table, self.column)
        mark, column = float(text.removesuffix("%")), quoted(self.column)
        if text.endswith("%"):
            if not whole:
                raise InputError(f"{column} holds no percent signs. Write {text} as it would.")
            return float(f"{mark * whole / 100:.15g}")
        if whole and mark and (whole > 1) != (abs(mark) > 1):
            raise InputError(
                f"{column} holds percentages, so {text} could mean {text}% or {100 * mark:g}%. "
                "Write it with a percent sign."
            )
        return mark


def _hundred_percent(table: Table, column: str) -> int | None:
    """What 100% is read as, in a column of percentages. Stop if the column has no one scale."""
    style = table.style(column)
    if style.converts:
        raise InputError(
            f"{quoted(column)} mixes units, so a limit could be in any of them. "
            "Convert the column to one unit."
        )
    return 1 if style.fractions else 100 if style.unit == "%" else None


@dataclass(frozen=True)
class Gain(Loss[Any]):
    """How much better a loss is than the incumbent's, row by row."""

    loss: Loss[Any]
    name: str
    incumbent_loss: Loss[Any]
    incumbent: Hypothesis
    binary = False

    def quantity(self, rows: str) -> Quantity:
        own = self.loss.quantity(rows)
        gains = (own.range[0] - own.range[1], own.range[1] - own.range[0])
        words = (f"its lead over {quoted(self.name)} is at least ", f" in {own.loss} over {rows}")
        return Quantity(
            loss=f"gain in {own.loss}", words=words, side="lower", range=gains, form=own.form
        )

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        own = self.loss.values(hypothesis, table)
        theirs = self.incumbent_loss.values(self.incumbent, table)
        return theirs - own if self.loss.quantity("").side == "upper" else own - theirs


def _letters(text: object) -> str:
    """A word without its punctuation and spaces; nothing for a number, where those matter."""
    kept = "".join(filter(str.isalnum, str(text).casefold()))
    return kept if kept.isalpha() and len(kept) > 2 else ""
