"""Cells of later rows that are unlike any in training."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Bools
from paclearn.errors import InputError
from paclearn.features.base import Category, Feature
from paclearn.tables import Table
from paclearn.tables.limits import excerpt
from paclearn.tables.style import Style
from paclearn.wording import counted, quoted

_ENOUGH_ROWS = 20
_FEW_UNKNOWN = 0.2

UNKNOWN, BLANK, FAR = "is unknown", "is blank", "is out of range"
_NOTES = {
    UNKNOWN: "held a category that the model does not know. Such a cell equals none of the "
    "categories that the model names.",
    BLANK: "held nothing, and the model does not know of blanks there.",
    FAR: "held a value outside the range that the model learnt from.",
}


class Doubts(NamedTuple):
    """How many rows there were, and how many cells of each column were odd in each way."""

    rows: int = 0
    cells: Mapping[tuple[str, str], int] = {}
    filled: Mapping[str, int] = {}
    examples: Mapping[str, str] = {}

    def joined(self, later: "Doubts") -> "Doubts":
        """These rows and the next ones."""
        cells = {key: self.cells.get(key, 0) + count for key, count in later.cells.items()}
        filled = {key: self.filled.get(key, 0) + count for key, count in later.filled.items()}
        cells, filled = {**self.cells, **cells}, {**self.filled, **filled}
        return Doubts(self.rows + later.rows, cells, filled, {**later.examples, **self.examples})

    @property
    def unseen(self) -> dict[str, int]:
        """The cells of unknown categories, by column."""
        return {name: count for (name, way), count in self.cells.items() if way == UNKNOWN}

    @property
    def notes(self) -> list[str]:
        """A sentence for each kind of odd cell in each column."""
        empty = [name for name, count in self.filled.items() if self.rows and not count]
        return [
            *(f"{quoted(name)} is blank in every row, and the model uses it." for name in empty),
            *(
                f"{counted(count, 'cell')} of {quoted(name)} {_NOTES[way]}"
                for (name, way), count in self.cells.items()
                if name not in empty
            ),
        ]

    def check(self, data: str, styles: Sequence[Style]) -> None:
        """Stop if a column is mostly unknown categories, where the training rows had few."""
        for style in styles:
            unknown, filled = self.unseen.get(style.column, 0), self.filled.get(style.column, 0)
            if filled >= _ENOUGH_ROWS and 2 * unknown > filled and style.unknown < _FEW_UNKNOWN:
                raise InputError(
                    f"In {data}, {unknown:,} of {filled:,} cells of {quoted(style.column)} hold "
                    "categories that the model does not know, such as "
                    f"{self.examples[style.column]}. Write them as in training, empty them, or "
                    "learn again from rows like these."
                )


def odd_cells(
    table: Table, styles: Sequence[Style], features: Sequence[Feature]
) -> tuple[Doubts, pl.Series]:
    """Count the odd cells of rows that were read by the styles, and name each row's."""
    cells, filled, examples = {}, {}, {}
    words = pl.Series("doubts", dtype=pl.String).extend_constant(None, len(table))
    readers = {one.columns[0]: one for one in reversed(features)}
    needed = {name for one in features for name in one.columns}
    for style in (style for style in styles if style.column in needed):
        name, blank = style.column, table.blanks(style.column)
        filled[name] = len(table) - int(np.count_nonzero(blank))
        for way, odd in _ways(table, style, readers.get(name), blank):
            if len(rows := np.flatnonzero(odd)):
                cells[name, way] = len(rows)
                if way == UNKNOWN:
                    examples[name] = excerpt(str(table.take(rows[:1]).cells(name)[0]))
                words.scatter(rows, (words.gather(rows) + "; ").fill_null("") + f"{name} {way}")
    return Doubts(len(table), cells, filled, examples), words


def _ways(
    table: Table, style: Style, feature: Feature | None, blank: Bools
) -> Iterator[tuple[str, Bools]]:
    if not style.had_blanks:
        yield BLANK, blank
    if isinstance(feature, Category):
        yield UNKNOWN, feature.values(table) == -1
    elif style.low is not None and style.high is not None:
        dated = style.kind == "date"
        values = table.days(style.column) if dated else table.numbers(style.column)
        far = (
            ~style.fits(values) & ~blank if dated else (values < style.low) | (values > style.high)
        )
        yield FAR, far & ~np.isin(values, feature.codes) if feature and feature.codes else far
