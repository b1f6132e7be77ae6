"""Settling what one cell leaves open, such as ``1,234`` or ``01/02/24``, from the others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Bools, Floats

POINT, COMMA = 0, 1
"""The two decimal marks, as rival conventions."""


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
    """What a file shows of how it writes numbers and dates. All its batches share one.

    ``sample`` holds the first cells of each column, and ``scan`` goes through a whole column, a
    part at a time. ``mark`` is the decimal mark, if the first rows leave no doubt about it.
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
            signs = self._elsewhere(reader) or ({usual} if usual is not None else set())
        return min(signs) if len(signs) == 1 else None

    def _elsewhere(self, reader: Reader) -> set[int]:
        others: set[int] = set()
        for cells in self.sample.values():
            texts = pl.Series(cells, dtype=pl.String).str.strip_chars()
            readings = reader(texts)
            if 2 * np.isfinite(np.fmax(*readings)).sum() > (texts != "").sum():
                others |= readings.signs
        return others
