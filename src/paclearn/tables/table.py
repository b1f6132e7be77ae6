"""The table that every command works on."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError, suggestion
from paclearn.tables.formulas import restored
from paclearn.tables.hashing import hash_numbers, hash_texts

Kind = Literal["number", "category", "date"]


class Column:
    """One column of a whole file, parsed on demand and once."""

    def __init__(self, cells: pl.Series) -> None:
        self.cells = cells

    @cached_property
    def texts(self) -> pl.Series:
        texts = self.cells.fill_nan(None) if self.cells.dtype.is_float() else self.cells
        return restored(texts.cast(pl.String)).str.strip_chars().replace("", None)

    @cached_property
    def numbers(self) -> Floats:
        cells = self.cells if self.cells.dtype.is_numeric() else self.texts
        return cells.cast(pl.Float64, strict=False).to_numpy()

    @cached_property
    def kind(self) -> Kind:
        if self.cells.dtype.is_numeric():
            return "number"
        written = self.texts.replace("?", None).count()
        return "number" if np.isfinite(self.numbers).sum() == written else "category"

    @cached_property
    def categories(self) -> tuple[Ints, tuple[str, ...]]:
        levels = self.texts.drop_nulls().unique().sort()
        codes = self.texts.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
        return codes.to_numpy(), tuple(levels)


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, which can be read as numbers, dates, categories or text.

    Names match whatever their letter case and outer spaces. `take` and `select` make views that
    share the parsed columns, so they are cheap.
    """

    name: str
    columns: Mapping[str, Column]
    height: int
    notes: tuple[str, ...] = ()
    rows: Ints | None = None

    @classmethod
    def from_columns(
        cls, columns: Mapping[str, Any], name: str = "the data", notes: tuple[str, ...] = ()
    ) -> "Table":
        """Make a table from equally long series, arrays or lists."""
        frame = pl.DataFrame(dict(columns))
        return cls(name, {cells.name: Column(cells) for cells in frame}, frame.height, notes)

    def __len__(self) -> int:
        return self.height if self.rows is None else len(self.rows)

    @property
    def names(self) -> tuple[str, ...]:
        """The column names, in the file's order."""
        return tuple(self.columns)

    @cached_property
    def _folded_names(self) -> dict[str, str]:
        return {name.strip().casefold(): name for name in self.columns}

    def has(self, name: str) -> bool:
        """Whether there is such a column."""
        return name.strip().casefold() in self._folded_names

    def find(self, name: str) -> str:
        """Return the table's own spelling of a column name."""
        if name in self.columns:
            return name
        if not self.has(name):
            raise InputError(f'{self.name} has no column "{name}". {suggestion(name, self.names)}')
        return self._folded_names[name.strip().casefold()]

    def kind(self, name: str) -> Kind:
        """What the column's cells look like, in the whole file."""
        return self.columns[self.find(name)].kind

    def numbers(self, name: str) -> Floats:
        """The column as finite float64, with NaN for blanks. Do not write to the result."""
        numbers = self.columns[self.find(name)].numbers
        return numbers if self.rows is None else numbers[self.rows]

    def days(self, name: str) -> Floats:
        """A column of dates as days since 1970-01-01, with fractions, and NaN for blanks."""
        stamps = self.texts(name).str.to_datetime(time_unit="ms").dt.epoch("ms")
        return stamps.cast(pl.Float64).to_numpy() / 86_400_000

    def texts(self, name: str) -> pl.Series:
        """The cells as written, without outer spaces, and null where empty."""
        texts = self.columns[self.find(name)].texts
        return texts if self.rows is None else texts.gather(self.rows)

    def categories(self, name: str) -> tuple[Ints, tuple[str, ...]]:
        """Each cell's index into the sorted values of the whole file, -1 for blanks; and those.

        Some of the values may occur only outside this view: a learner must not use them.
        """
        codes, levels = self.columns[self.find(name)].categories
        return codes if self.rows is None else codes[self.rows], levels

    def cells(self, name: str) -> pl.Series:
        """The cells as they were given, for copying to an output."""
        cells = self.columns[self.find(name)].cells
        return cells if self.rows is None else cells.gather(self.rows)

    def cell_codes(self, name: str) -> Ints:
        """A 64-bit hash of each cell's value, however it was spelled. It never changes."""
        if self.kind(name) != "category":
            return hash_numbers(self.numbers(name))
        codes, levels = self.categories(name)
        hashes = hash_texts(pl.Series(levels, dtype=pl.String))
        return np.append(hashes, hash_numbers(np.array([np.nan])))[codes]

    def digest(self) -> str:
        """A SHA-256 of the names and values, whatever the format and the order of the columns."""
        total = hashlib.sha256()
        for folded, name in sorted(self._folded_names.items()):
            total.update(f"{len(self)} {folded}\n".encode())
            total.update(self.cell_codes(name).data)
        return total.hexdigest()

    def take(self, rows: Ints) -> "Table":
        """A view of some rows."""
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def select(self, names: Iterable[str]) -> "Table":
        """A view of some columns."""
        return replace(self, columns={name: self.columns[name] for name in map(self.find, names)})

    def without(self, names: Iterable[str]) -> "Table":
        """A view of the other columns."""
        dropped = set(map(self.find, names))
        return self.select(name for name in self.names if name not in dropped)

    def joined(self, other: "Table") -> "Table":
        """Two whole tables of equal height, side by side."""
        return replace(self, columns={**self.columns, **other.columns})
