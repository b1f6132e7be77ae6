"""How numbers and dates are written: a file's habits, and the style that a model remembers."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Bools, Floats, Ints
from paclearn.stored import Stored

Kind = Literal["number", "category", "date"]

NO_ROWS = np.empty(0, dtype=np.int64)
POINT, COMMA = 0, 1
"""The two decimal marks, as rival conventions."""
MARKS: tuple[Literal[".", ","], ...] = (".", ",")
_YEAR = 366


class Style(Stored, frozen=True, tag="style", omit_defaults=True):
    """How the training file wrote a column. Later cells are read by this, each by itself.

    Attributes
    ----------
    header
        The name as the file wrote it, if that differs.
    unit
        What a bare number counts. None in a model that did not record it.
    converts
        Whether the column mixed units, such as hours and minutes, so that they are converted.
    fractions
        Whether a spreadsheet held the numbers as percentages, so that 12% is 0.12.
    limits
        Whether cells such as <1 and 10+ years stood among the amounts.
    bracketed
        Whether brackets, as in (2019), are no sign.
    blanks, voids
        The words and units, and the numbers, that are read as blanks.
    slip
        Where the first cell stood that was no amount, if all such cells are read as blanks.
    mark, order
        The decimal mark and the order of a date's parts, if the cells showed one.
    first_year
        The first of the hundred years that two digits stand for, if years were so written.
    low, high, whole
        Round limits around the values, and whether the cells were all whole numbers.
    unknown
        The share of the cells whose category was too rare to keep.
    """

    column: str
    kind: Kind
    header: str | None = None
    unit: str | None = ""
    converts: bool = False
    fractions: bool = False
    blanks: tuple[str, ...] = ()
    voids: tuple[float, ...] = ()
    slip: str | None = None
    mark: Literal[".", ","] | None = None
    order: Literal["dmy", "mdy", "ymd"] | None = None
    first_year: int | None = None
    low: float | None = None
    high: float | None = None
    whole: bool = False
    had_blanks: bool = False
    unknown: float = 0.0
    limits: bool = False
    bracketed: bool = False

    def fits(self, values: Floats) -> Bools:
        """Which values are believable: not ten times too large or small, nor years astray."""
        if self.low is None or self.high is None:
            return ~np.isnan(values)
        if self.kind == "date":
            return (values >= self.low - _YEAR) & (values <= self.high + 5 * _YEAR)
        fits: Bools = np.abs(values) / 10 <= max(-self.low, self.high)
        if self.low > 0:
            fits &= values >= self.low / 10
        return fits & (values == np.rint(values)) if self.whole else fits


class Parsed(NamedTuple):
    """Cells' values, the rows that gave none though not blank, and the ambiguous of those.

    ``style`` holds the conventions that were followed.
    """

    values: Floats
    style: Style
    strays: Ints = NO_ROWS
    ambiguous: Ints = NO_ROWS


def round_limits(low: float, high: float) -> tuple[float | None, float | None]:
    """Widen a range to round numbers, which leave some room and give no row's value away.

    >>> round_limits(18, 67), round_limits(0.02, 0.97)
    ((10.0, 80.0), (0.0, 1.1))
    """
    span = (high - low) or abs(high) or 1.0
    if not 1e-300 < span < 1e300 or math.isnan(low):
        return None, None
    step = 10.0 ** math.floor(math.log10(span / 2))
    first = math.floor((low - span / 10) / step) * step
    last = math.ceil((high + span / 10) / step) * step
    return float(f"{max(first, 0) if low >= 0 else first:.15g}"), float(f"{last:.15g}")


class Readings(NamedTuple):
    """Cells read under two rival conventions, with NaN where one makes no sense of a cell."""

    first: Floats
    second: Floats

    @property
    def signs(self) -> set[int]:
        """The conventions, 0 or 1, that some cell can only have been written in."""
        first, second = np.isnan(self.first), np.isnan(self.second)
        return {sign for sign, only in enumerate((second > first, first > second)) if only.any()}

    @property
    def open(self) -> Bools:
        """The cells that make sense in both ways, and differ."""
        return (self.first < self.second) | (self.first > self.second)

    def chosen(self, convention: int | None) -> Floats:
        """Each cell's only value; an open cell's is by the convention, or NaN if there is none."""
        either = np.nan if convention is None else self[convention]
        return np.where(self.open, either, np.fmax(self.first, self.second))


Reader = Callable[[pl.Series], Readings]


@dataclass(eq=False)
class Habits:
    """What settles a cell that is open to doubt, such as ``1,234`` or ``01/02/24``.

    All batches of a file share one. ``sample`` holds the first cells of each column, and ``scan``
    goes through a whole column in parts. ``mark`` is the decimal mark, if the sample shows it.
    """

    separator: str | None = None
    mark: int | None = POINT
    sample: Mapping[str, Sequence[str]] = field(default_factory=dict)
    scan: Callable[[str], Iterable[pl.Series]] | None = None
    _signs: dict[tuple[object, str], set[int]] = field(default_factory=dict)
    _scanned: set[tuple[Reader, str]] = field(default_factory=set)

    def seen(self, reader: object, column: str) -> set[int]:
        """The conventions that a column has been found to follow."""
        return self._signs.setdefault((reader, column), set())

    def shown(self, reader: Reader, column: str, readings: Readings) -> set[int]:
        """The conventions that a column shows, in these cells or, if need be, in its others."""
        signs = self.seen(reader, column)
        signs |= readings.signs
        unscanned = (reader, column) not in self._scanned
        if not signs and unscanned and self.scan is not None and readings.open.any():
            self._scanned.add((reader, column))
            parts = (reader(part.str.strip_chars()).signs for part in self.scan(column))
            signs |= next(filter(None, parts), set())
        return signs

    def settle(
        self, reader: Reader, column: str, readings: Readings, usual: int | None = None
    ) -> int | None:
        """The convention of a column's open cells, if there is one.

        The column's other cells decide; failing that the other columns; failing that ``usual``.
        """
        signs = self.shown(reader, column, readings)
        if not signs and readings.open.any():
            signs = set()
            for cells in self.sample.values():
                texts = pl.Series(cells, dtype=pl.String).str.strip_chars()
                others = reader(texts)
                if 2 * np.isfinite(np.fmax(*others)).sum() > (texts != "").sum():
                    signs |= others.signs
            if not signs:
                return usual
        return min(signs) if len(signs) == 1 else None
