"""Cells of later rows that are unlike any in training."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import msgspec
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


class Doubts(msgspec.Struct, frozen=True):
    """How many rows there were, and how many cells of each column were odd in each way."""

    rows: int = 0
    cells: Counter[tuple[str, str]] = msgspec.field(default_factory=Counter)
    blanks: Counter[str] = msgspec.field(default_factory=Counter)
    examples: Mapping[str, str] = {}

    def joined(self, later: "Doubts") -> "Doubts":
        """These rows and the next ones."""
        cells, blanks = self.cells + later.cells, self.blanks + later.blanks
        return Doubts(self.rows + later.rows, cells, blanks, {**later.examples, **self.examples})

    @property
    def unseen(self) -> dict[str, int]:
        """The cells of unknown categories, by column."""
        return {name: count for (name, way), count in self.cells.items() if way == UNKNOWN}

    @property
    def notes(self) -> list[str]:
        """A sentence for each kind of odd cell in each column."""
        empty = [name for name, count in self.blanks.items() if count == self.rows > 0]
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
            unknown, filled = (
                self.cells[style.column, UNKNOWN],
                self.rows - self.blanks[style.column],
            )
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
    cells, blanks, examples = Counter[tuple[str, str]](), Counter[str](), {}
    words = pl.Series("doubts", dtype=pl.String).clear(len(table))
    readers = {one.columns[0]: one for one in reversed(features)}
    needed = {name for one in features for name in one.columns}
    for style in (style for style in styles if style.column in needed):
        name, blank = style.column, table.blanks(style.column)
        blanks[name] = int(np.count_nonzero(blank))
        for way, odd in _ways(table, style, readers.get(name), blank):
            if len(rows := odd.nonzero()[0]):
                cells[name, way] = len(rows)
                if way == UNKNOWN:
                    examples[name] = excerpt(str(table.take(rows[:1]).cells(name)[0]))
                words.scatter(rows, (words.gather(rows) + "; ").fill_null("") + f"{name} {way}")
    return Doubts(len(table), cells, blanks, examples), words


def _ways(
    table: Table, style: Style, feature: Feature | None, blank: Bools
) -> Iterator[tuple[str, Bools]]:
    if not style.had_blanks:
        yield BLANK, blank
    if isinstance(feature, Category):
        yield UNKNOWN, feature.values(table) == -1
    elif style.low is not None and style.high is not None:
        if style.kind == "date":
            far = ~style.fits(values := table.days(style.column)) & ~blank
        else:
            far = ((values := table.numbers(style.column)) < style.low) | (values > style.high)
        yield FAR, far & ~np.isin(values, feature.codes) if feature and feature.codes else far
