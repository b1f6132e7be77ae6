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
    _signs: dict[tuple[Reader, str], set[int]] = field(default_factory=dict)
    _scanned: set[tuple[Reader, str]] = field(default_factory=set)

    def seen(self, reader: Reader, column: str) -> set[int]:
        """The conventions that a column has been found to follow."""
        return self._signs.setdefault((reader, column), set())

    def settle(
        self, reader: Reader, texts: pl.Series, usual: int | None = None
    ) -> tuple[Floats, Bools]:
        """Return each cell's value, and which cells stay ambiguous (those are NaN).

        The column's other cells decide; failing that the other columns; failing that ``usual``.
        """
        first, second = readings = reader(texts)
        signs = self.seen(reader, texts.name)
        signs |= readings.signs
        values = np.where(np.isnan(first), second, first)
        open_ = (first < second) | (first > second)
        if open_.any():
            signs = signs or self._search(reader, texts.name)
            if not signs and usual is not None:
                signs = {usual}
            if len(signs) == 1:
                return np.where(open_, readings[min(signs)], values), np.zeros_like(open_)
            values[open_] = np.nan
        return values, open_

    def _search(self, reader: Reader, column: str) -> set[int]:
        signs = self.seen(reader, column)
        if (reader, column) not in self._scanned and self.scan is not None:
            self._scanned.add((reader, column))
            parts = (reader(part.str.strip_chars()).signs for part in self.scan(column))
            signs |= next(filter(None, parts), set())
        if signs:
            return signs
        others: set[int] = set()
        for cells in self.sample.values():
            texts = pl.Series(cells, dtype=pl.String).str.strip_chars()
            readings = reader(texts)
            if 2 * np.isfinite(np.fmax(*readings)).sum() > (texts != "").sum():
                others |= readings.signs
        return others
