"""What each column of a stream holds, judged from the labelled rows so far and never from later.

So the result is the same however the rows are divided into batches.
"""

import re
from typing import Literal, TypeAlias

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Bools, Ints
from paclearn.errors import InputError
from paclearn.tables import Table
from paclearn.tables.dates import looks_dated
from paclearn.tables.numerals import (
    are_missing,
    is_missing,
    looks_measured,
    looks_numeric,
    numerals,
)
from paclearn.tables.spellings import tidied
from paclearn.tables.style import Style, round_limits
from paclearn.tables.units import is_known

Role: TypeAlias = Literal["unknown", "number", "category", "text", "date", "identifier", "ignored"]

MOST_LEVELS = 500
SLOTS_EACH = MOST_LEVELS + 2
"""A column's slots: its number, its blank, and its categories."""

_SETTLED = 3  # After this many numbers, a word among them is a slip.
_WRITING = ("unit", "converts", "fractions", "bracketed")
_SENTENCE = r"(?:\S*\p{L}\S*\s+){3}|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}]{7}"


class StreamColumn(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A column's role, and the categories met in it, each with its number of labelled rows.

    Unless it is ``declared``, a role moves from unknown to number, to category and to text, at the
    first cell that needs it. Numbers keep the ``style`` of the first one.
    """

    name: str
    role: Role = "unknown"
    declared: bool = False
    levels: dict[str, int] = {}
    style: Style | None = None

    def number_style(self, count: float, low: float, high: float) -> Style:
        """How its numbers were first written, with their range once there are enough of them."""
        style = self.style or Style(self.name, "number", unit=None)
        limits = round_limits(float(low), float(high)) if count >= 10 * _SETTLED else (None, None)
        return msgspec.structs.replace(style, low=limits[0], high=limits[1])

    def first_surprise(self, table: Table, labelled: Bools) -> int:
        """The first row that this role cannot read as it should, or else the number of rows."""
        surprises = np.zeros(len(table), dtype=bool)
        if self.role == "unknown":
            texts = self._texts(table)
            if labelled[0] and not is_missing(texts[0] or ""):  # As usual, the first row tells.
                return 0
            surprises = ~are_missing(texts).to_numpy() & labelled
        elif self.role == "number" and table.has(self.name):
            column = table.select([self.name]).columns[table.find(self.name)]
            if len(column.numbers.strays):
                rows = np.arange(len(table)) if table.rows is None else table.rows
                surprises = np.isin(rows, column.numbers.strays)
        elif self.role == "category" and not self.declared:
            codes, levels = table.categories(self.name)
            sentences = pl.Series([*levels, ""]).str.contains(_SENTENCE).to_numpy()
            surprises = sentences[codes] & labelled
        return int(surprises.argmax()) if surprises.any() else len(table)

    def adapt(self, row: Table, labelled: bool, numbers_seen: float) -> None:
        """Take the role that one surprising row calls for."""
        cell = self._texts(row)
        if self.role == "number" and (numbers_seen >= _SETTLED or not labelled):
            try:
                row.numbers(self.name)
            except InputError as error:
                mend = f'If the column holds categories, add --category "{self.name}".'
                raise InputError(f"{error.for_command_line} {mend}") from error
        elif cell.str.contains(_SENTENCE)[0] and not looks_dated(cell[0]):
            self.role, self.levels = "text", {}
        elif self.role == "category":
            self.declared = True
        elif self.role == "unknown" and _is_amount(cell[0]):
            own = row if looks_numeric(cell[0]) else Table.from_columns({self.name: cell})
            found = own.style(self.name)
            kept = {name: getattr(found, name) for name in _WRITING}
            kept["mark"], self.role = "," if found.mark == "," else None, "number"
            self.style = Style(self.name, "number", had_blanks=True, **kept)
        else:
            self.role = "date" if self.role == "unknown" and looks_dated(cell[0]) else "category"

    def _texts(self, table: Table) -> pl.Series:
        """The cells as text; plain numbers are printed, which spares reading the file again."""
        return tidied(table.at_hand(self.name))

    def places(self, table: Table, labelled: Bools) -> Ints:
        """Take in the new categories of labelled rows, and give each row's place in ``levels``.

        It is -1 for a blank, and for a category that came after `MOST_LEVELS` others.
        """
        codes, levels = table.categories(self.name)
        taught = codes[labelled & (codes >= 0)]
        counts = np.bincount(taught, minlength=len(levels))
        for code in pl.Series(taught).unique(maintain_order=True):
            if levels[code] in self.levels or len(self.levels) < MOST_LEVELS:
                self.levels[levels[code]] = self.levels.get(levels[code], 0) + int(counts[code])
        index = {level: place for place, level in enumerate(self.levels)}
        places: Ints = np.array([*(index.get(level, -1) for level in levels), -1])[codes]
        return places


def _is_amount(text: str) -> bool:
    """Whether one cell is enough to show a column of amounts, as 2054 CC is and 4G is not."""
    if looks_numeric(text) or not looks_measured(text):
        return looks_numeric(text) and not looks_dated(text)
    found = numerals(pl.Series([text]))
    spaced = re.search(r"\d[^!-~]", text) and is_known(found.units[found.codes[0]])
    return bool(spaced or re.search(r"\d\.\d", text)) and not np.isnan(found.readings).all()
