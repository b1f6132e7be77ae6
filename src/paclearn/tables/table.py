"""The table that every command works on."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Array, Bools, Floats, Ints
from paclearn.errors import InputError, suggestion
from paclearn.tables.column import Column
from paclearn.tables.dates import NO_DATES
from paclearn.tables.limits import check_not_forked, check_width, excerpt
from paclearn.tables.numerals import numerals
from paclearn.tables.series import series_of
from paclearn.tables.sources import ahead
from paclearn.tables.spellings import tidied
from paclearn.tables.style import Kind, Parsed, Style
from paclearn.tables.units import CLOCK
from paclearn.wording import counted, quoted

_Cells = TypeVar("_Cells", Array, pl.Series)
_WORTH_A_THREAD = 100_000
_CATEGORICAL = ("category", "Categorical", "Enum")  # As pandas and Polars name such types.
_STRAY = {
    "number": "is not a number. Correct it or empty it",
    "date": "is not a date. Write it like 2024-01-31 or empty it",
}
_AMBIGUOUS = {
    "number": "could have a decimal mark or a thousands separator, and the other cells do not "
    "settle which. Save the numbers without thousands separators, with a decimal point",
    "date": "could have the day or the month first, or another year, and the other dates do not "
    "settle which. Save the dates like 2024-01-31",
    "%": "could be a percentage or a fraction, and the model learnt from cells like 12%. "
    "Write the column with the % sign",
}


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, which can be read as numbers, dates, categories or text.

    Names match whatever their letter case and outer spaces. `take` and `select` make views that
    share the parsed columns, so they are cheap.

    ``lines`` holds runs of the rows' line numbers in a text file, and ``start`` counts the rows of
    earlier batches. In a ``sparse`` table, any ``x1``, ``x2``, ... that is absent is all zeros.
    ``headers`` has the names as they were written, where those were tidied.
    """

    name: str
    columns: Mapping[str, Column]
    height: int
    notes: tuple[str, ...] = ()
    rows: Ints | None = None
    lines: tuple[Sequence[int], ...] = ()
    start: int = 0
    sparse: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_columns(
        cls, columns: Mapping[Any, Any], name: str = "the data", notes: tuple[str, ...] = ()
    ) -> "Table":
        """Make a table from equally long series, arrays or lists.

        >>> Table.from_columns({"price": ["£900", "1,234.5"]}).numbers("price").tolist()
        [900.0, 1234.5]
        """
        check_not_forked()
        check_width(name, len(columns))
        made: dict[str, Column] = {}
        for key, values in columns.items():
            cells = series_of(str(key), values)
            first = next(iter(made.values())).cells if made else cells
            if len(cells) != len(first):
                raise InputError(
                    f"In {name}, {quoted(first.name)} has {counted(len(first), 'value')} "
                    f"and {quoted(cells.name)} has {len(cells):,}. Columns must be equally long."
                )
            declared = str(getattr(values, "dtype", "")).startswith(_CATEGORICAL)
            made[cells.name] = Column(cells, given=Style("", "category") if declared else None)
        return cls(name, made, len(cells) if made else 0, notes)

    def __len__(self) -> int:
        return self.height if self.rows is None else len(self.rows)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The column names, in the file's order."""
        return tuple(self.columns)

    @cached_property
    def _folded_names(self) -> dict[str, str]:
        return {_folded(name): name for name in self.columns}

    def has(self, name: str) -> bool:
        """Whether there is such a column."""
        if name in self.columns or _folded(name) in self._folded_names:
            return True
        return self.sparse and re.fullmatch(r"x\d+", name) is not None

    def find(self, name: str) -> str:
        """Return the table's own spelling of a column name."""
        if name in self.columns:
            return name
        if not self.has(name):
            raise InputError(f'{self.name} has no column "{name}". {suggestion(name, self.names)}')
        return self._folded_names.get(_folded(name), name)

    def _column(self, name: str) -> Column:
        column = self.columns.get(name) or self.columns.get(self.find(name))
        return column or Column(pl.Series(name, np.zeros(self.height)))

    def kind(self, name: str) -> Kind:
        """What the column's cells look like, in the whole file."""
        return self._column(name).kind

    def is_declared(self, name: str) -> bool:
        """Whether the column's kind was given, and not guessed."""
        return self._column(name).given is not None

    def style(self, name: str, codes: tuple[float, ...] = ()) -> Style:
        """How the whole file writes a column of numbers or dates, apart from special ``codes``."""
        column, header = self._column(name), self.headers.get(name)
        style = column.style(codes)
        slipped = style.kind == "number" and len(column.slips)
        slip = self._place(int(column.slips[0])) if slipped else style.slip
        return msgspec.structs.replace(style, column=name, header=header, slip=slip)

    def read_as(
        self, styles: Iterable[Style], known: Mapping[str, Sequence[str]] | None = None
    ) -> "Table":
        """A view that reads columns by these styles, and matches cells to ``known`` categories."""
        columns = dict(self.columns)
        for style in styles:
            if self.has(style.column) and (name := self.find(style.column)) in columns:
                columns[name] = columns[name].read_as(style, (known or {}).get(style.column))
        return replace(self, columns=columns)

    def numbers(self, name: str) -> Floats:
        """The column as finite float64, with NaN for blanks. Do not write to the result.

        Raises `InputError` for the first cell of the view that is neither a number nor missing.
        """
        return self._seen(self._checked(name, self._column(name).numbers))

    def days(self, name: str) -> Floats:
        """A column of dates as days since 1970-01-01, with fractions, and NaN for blanks."""
        return self._seen(self._checked(name, self._column(name).days))

    def values(self, name: str) -> Floats:
        """A column's `days` if it holds dates, and else its `numbers`.

        A day that stands for "never" or "unknown", such as 9999-12-31, is blank here.
        """
        if self.kind(name) != "date":
            return self.numbers(name)
        days = self.days(name)
        return np.where(np.isin(days, NO_DATES), np.nan, days)

    def loosely(self, name: str) -> Floats:
        """A column's days or numbers, with NaN for any cell that gives none."""
        return self._seen(self._column(name).parsed.values)

    def check(self, name: str) -> None:
        """Raise `InputError` if a cell of the view does not fit the column's kind."""
        column = self._column(name)
        if column.kind != "category":
            self._checked(name, column.parsed)

    def _checked(self, name: str, parsed: Parsed) -> Floats:
        strays = parsed.strays
        if len(strays) and self.rows is not None:
            strays = np.intersect1d(strays, self.rows)
        if len(strays):
            row, column = int(strays[0]), self._column(name)
            others = f" ({len(parsed.strays):,} such cells in all)" * (len(parsed.strays) > 1)
            raise InputError(
                f"{self.name}, {self._place(row)}: {excerpt(column.texts[row])} in column "
                f"{quoted(name)} {_fault(column, parsed, row)}{others}."
            )
        return parsed.values

    def _seen(self, values: _Cells) -> _Cells:
        """The view's part of a whole column."""
        return values if self.rows is None else values[self.rows]

    def blanks(self, name: str) -> Bools:
        """Which cells of a column are blank."""
        column = self._column(name)
        if column.kind == "category":
            return self._seen(column.categories[0]) < 0
        blank: Bools = np.isnan(column.parsed.values)
        blank[column.parsed.strays] = False
        return self._seen(blank)

    def place(self, row: int) -> str:
        """Where a user finds a row of this view: "line 12" of a text file, or else "row 11"."""
        return self._place(row if self.rows is None else int(self.rows[row]))

    def _place(self, row: int) -> str:
        for run in self.lines:
            if row < len(run):
                return f"line {run[row]:,}"
            row -= len(run)
        return f"row {self.start + row + 1:,}"

    def cells(self, name: str) -> pl.Series:
        """The cells as they were given, for copying to an output."""
        return self._seen(self._column(name).cells)

    def at_hand(self, name: str) -> pl.Series:
        """The `cells`, or their numbers where the text would have to be read again."""
        if (numbers := self._column(name).bare) is None:
            return self.cells(name)
        return pl.Series(name, self._seen(numbers), nan_to_null=True)

    def texts(self, name: str) -> pl.Series:
        """The cells as written, without outer spaces, and null where empty."""
        if self.rows is not None and 50 * len(self.rows) < self.height:
            return tidied(self.cells(name))  # A sample does not need the whole column tidied.
        return self._seen(self._column(name).texts)

    def remembered(self, name: str, key: object, work: Callable[[], Array]) -> Array:
        """Slow work on each cell of a column, done once for each ``key``. Only read the result."""
        known, wanted = self._column(name).remembered, self.rows
        for other, rows, result in list(known):
            if other is key and rows is wanted:
                return result
            if other is key and wanted is not None and len(result):
                places = wanted if rows is None else np.searchsorted(rows[:-1], wanted)
                if rows is None or np.array_equal(rows[places], wanted):
                    return result[places]
        known.append((key, self.rows, result := work()))
        return result

    def categories(self, name: str) -> tuple[Ints, tuple[str, ...]]:
        """Each cell's index into the sorted values of the whole file, -1 for blanks; and those.

        Values are spelled as `category_key` gives them. Some of them may occur only outside this
        view: a learner must not use those.
        """
        codes, levels = self._column(name).categories
        return self._seen(codes), levels

    def spellings(self, name: str) -> tuple[Ints, tuple[str, ...]]:
        """Like `categories`, with each value as the user wrote it."""
        codes, levels = self._column(name).spellings
        return self._seen(codes), levels

    def cell_codes(self, name: str) -> Ints:
        """A 64-bit hash of each cell's value, however it was spelled. It never changes."""
        return self._column(name).hashes(self.rows)

    def digest(self) -> str:
        """A SHA-256 of the names and values, whatever the format and the order of the columns."""
        total, names = hashlib.sha256(), sorted((_folded(name), name) for name in self.names)
        columns: Iterator[tuple[str, Ints]] = ((key, self.cell_codes(name)) for key, name in names)
        for key, codes in ahead(columns) if len(self) >= _WORTH_A_THREAD else columns:
            total.update(f"{len(self)} {key}\n".encode())
            total.update(codes.data)
        return total.hexdigest()

    def take(self, rows: Ints) -> "Table":
        """A view of some rows."""
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def select(self, names: Iterable[str]) -> "Table":
        """A view of some columns."""
        return replace(self, columns={name: self._column(name) for name in map(self.find, names)})

    def without(self, names: Iterable[str]) -> "Table":
        """A view of the other columns."""
        dropped = set(map(self.find, names))
        return self.select(name for name in self.names if name not in dropped)

    def joined(self, other: "Table") -> "Table":
        """Two whole tables of equal height, side by side."""
        return replace(self, columns={**self.columns, **other.columns})


def _fault(column: Column, parsed: Parsed, row: int) -> str:
    """Say why a cell gave no value, and what to do."""
    style = parsed.style
    if row in parsed.ambiguous and style.unit != CLOCK:
        bare = (style.unit == "%" or style.fractions) and "%" not in column.texts[row]
        return _AMBIGUOUS["%" if bare else style.kind]
    found = numerals(column.texts[row : row + 1])
    if style.kind == "date" or column.given is None or np.isnan(found.readings).all():
        return _STRAY[style.kind]
    unit = found.units[found.codes[0]]
    return (
        f"is {f'in {unit}' if unit else 'a bare number'}, and the model learnt from "
        f"{f'amounts in {style.unit}' if style.unit else 'numbers with no unit'}. "
        "Convert the column, or learn again from rows like these"
    )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())
