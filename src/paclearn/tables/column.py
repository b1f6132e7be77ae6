"""One column, read as numbers, dates, categories or text."""

import re
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Bools, Floats, Ints
from paclearn.tables.dates import MICROSECONDS_A_DAY, date_readings, looks_dated
from paclearn.tables.formulas import restored
from paclearn.tables.habits import POINT, Habits, Reader
from paclearn.tables.hashing import hash_numbers, hash_texts
from paclearn.tables.numerals import (
    are_missing,
    is_missing,
    looks_numeric,
    number_readings,
    plain_numbers,
)

Kind = Literal["number", "category", "date"]

_NO_ROWS = np.empty(0, dtype=np.int64)
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]*0")
_TRUTHS = {"false": 0.0, "true": 1.0}


class Parsed(NamedTuple):
    """A column's values, the rows that gave none though not blank, and the ambiguous of those."""

    values: Floats
    strays: Ints = _NO_ROWS
    ambiguous: Ints = _NO_ROWS


def category_key(text: str) -> str:
    """Return what stays the same across savings: 1.0 is ``1``, TRUE is ``true``, accents join."""
    if not text.isascii():
        return unicodedata.normalize("NFC", text).replace("\xa0", " ")
    if "." in text and _DECIMAL.fullmatch(text):
        return text.rstrip("0").rstrip(".")
    return text.lower() if len(text) < 6 and text.lower() in _TRUTHS else text


class Column:
    """One column of a whole file, parsed on demand and once.

    ``cells`` may be a function that fetches them. With ``numbers`` given too, it is called only
    if the cells' text is asked for, so that a large file's text need not be held.
    """

    def __init__(
        self,
        cells: pl.Series | Callable[[], pl.Series],
        habits: Habits | None = None,
        numbers: Floats | None = None,
    ) -> None:
        self._cells = cells
        self._habits = habits or Habits()
        self._numbers = numbers

    @cached_property
    def cells(self) -> pl.Series:
        return self._cells if isinstance(self._cells, pl.Series) else self._cells()

    @cached_property
    def texts(self) -> pl.Series:
        return _tidied(self.cells).rechunk()

    @cached_property
    def _plain(self) -> Floats | None:
        """The numbers, if no cell needs a closer look."""
        if self._numbers is not None:
            return self._numbers
        if self.cells.dtype.is_numeric() or self.cells.dtype in (pl.Boolean, pl.Null):
            return self.cells.cast(pl.Float64).to_numpy()
        mark = self._habits.mark
        if self.cells.dtype != pl.String or self._habits.seen(number_readings, self.cells.name) - {
            mark
        }:
            return None
        first = self.cells.head(3).to_list()
        if not all(not text or is_missing(text) or looks_numeric(text) for text in first):
            return None
        numbers = plain_numbers(self.cells, mark)
        if numbers is None or mark is not None:
            return numbers
        return None if self.cells.str.contains(r"[1-9][0-9]*\.[0-9]{3}$").any() else numbers

    @cached_property
    def numbers(self) -> Parsed:
        if self._plain is not None:
            infinite = np.isinf(self._plain)
            if not infinite.any():
                return Parsed(self._plain)
            return Parsed(np.where(infinite, np.nan, self._plain), np.flatnonzero(infinite))
        if self._sample and all(text.lower() in _TRUTHS for text in self._sample):
            truths = self.texts.str.to_lowercase().replace_strict(_TRUTHS, default=None)
            return self._parsed(truths.to_numpy())
        # Commas between fields are a sign of decimal points, as is a column without any comma.
        pointed = self._habits.separator == "," or (
            self._habits.mark == POINT and not self.texts.str.contains("[,，]").any()
        )
        return self._settled(number_readings, POINT if pointed else None)

    @cached_property
    def days(self) -> Parsed:
        if self.cells.dtype in (pl.Date, pl.Datetime):
            stamps = self.cells.dt.epoch("us").cast(pl.Float64).to_numpy()
            return Parsed(stamps / MICROSECONDS_A_DAY)
        return self._settled(date_readings)

    def _settled(self, reader: Reader, usual: int | None = None) -> Parsed:
        if self._varied:
            return self._parsed(*self._habits.settle(reader, self.texts, usual))
        distinct = self.texts.drop_nulls().unique(maintain_order=True)
        values, ambiguous = self._habits.settle(reader, distinct, usual)
        codes = _codes(self.texts, distinct)
        return self._parsed(np.append(values, np.nan)[codes], np.append(ambiguous, False)[codes])

    def _parsed(self, values: Floats, ambiguous: Bools | None = None) -> Parsed:
        empty = np.flatnonzero(np.isnan(values))
        strays = empty[~are_missing(self.texts.gather(empty)).to_numpy()]
        return Parsed(values, strays, _NO_ROWS if ambiguous is None else np.flatnonzero(ambiguous))

    @cached_property
    def _sample(self) -> list[str]:
        """Some cells from all over the column, none of them missing."""
        cells = self.cells.drop_nulls() if self.cells.null_count() else self.cells
        texts = (str(cells.item(row)) for row in range(0, len(cells), len(cells) // 40 + 1))
        return [text.strip() for text in texts if not is_missing(text)]

    @property
    def _varied(self) -> bool:
        """Whether repeats are too few to be worth finding."""
        return len(set(self._sample)) == len(self._sample)

    @cached_property
    def kind(self) -> Kind:
        if self._numbers is not None or self.cells.dtype.is_numeric():
            return "number"
        if self.cells.dtype in (pl.Date, pl.Datetime):
            return "date"
        if self.cells.dtype == pl.Boolean:
            return "category"
        if self._plain is None:
            few = len(self._sample) / 4
            digits = [text for text in self._sample if not text.isalpha()]
            if sum(map(looks_dated, digits)) >= few and self._mostly(self.days):
                return "date"
            if sum(map(looks_numeric, digits)) < few:
                return "category"
        if self._mostly(self.numbers):
            return "category" if self._holds_codes() else "number"
        return "category" if self.texts.count() else "number"

    def _mostly(self, parsed: Parsed) -> bool:
        """Whether the cells that gave no value are slips, not categories such as ``3+``."""
        words = np.setdiff1d(parsed.strays, parsed.ambiguous) if len(parsed.strays) else _NO_ROWS
        read = np.count_nonzero(~np.isnan(parsed.values)) + len(parsed.ambiguous)
        if not read or not len(words):
            return bool(read)
        if len(words) <= max(read / 100, min(2, read / 3)):
            return True
        return len(np.unique(parsed.values)) > 10 * self.texts.gather(words).n_unique()

    def _holds_codes(self) -> bool:
        """Whether the digits are a code: too long for a float, or kept to a width by a zero.

        Quantities are padded too, as in ``00202``, but then many start with two zeros.
        """
        if np.fmax.reduce(self.numbers.values) < 1000:
            return False
        if not all(len(text) >= 5 and text.isdigit() for text in self._sample):
            return False
        texts = self.texts.filter(~np.isnan(self.numbers.values))
        widths = texts.str.len_bytes().to_numpy()
        if widths.min(initial=16) >= 16:
            return True
        padded = texts.str.starts_with("0").any() and widths.min() == widths.max()
        return bool(padded and 4 * texts.str.starts_with("00").sum() < len(texts))

    @cached_property
    def spellings(self) -> tuple[Ints, tuple[str, ...]]:
        cells = self.cells.fill_nan(None) if self.cells.dtype.is_float() else self.cells
        if cells.dtype.is_numeric():
            distinct = cells.drop_nulls().unique()
            codes = cells.replace_strict(distinct, np.arange(len(distinct)), default=-1).to_numpy()
            return _merged(codes, distinct.cast(pl.String).to_list())
        distinct = self.texts.drop_nulls().unique().sort()
        return _codes(self.texts, distinct), tuple(distinct.to_list())

    @cached_property
    def categories(self) -> tuple[Ints, tuple[str, ...]]:
        codes, spellings = self.spellings
        keys = list(map(category_key, spellings))
        return (codes, spellings) if tuple(keys) == spellings else _merged(codes, keys)

    def hashes(self, rows: Ints | None) -> Ints:
        """Hash the value of each cell in some rows, or in all."""
        view = slice(None) if rows is None else rows
        if self.kind != "category":
            parsed = self.numbers if self.kind == "number" else self.days
            if not len(parsed.strays):
                return hash_numbers(parsed.values[view])
            hashes = hash_numbers(parsed.values)
            hashes[parsed.strays] = hash_texts(self.texts.gather(parsed.strays))
            return hashes[view]
        if self._varied:
            return _hash_categories(self.texts if rows is None else self.texts.gather(rows))
        codes, levels = self.spellings
        return _hash_categories(pl.Series([*levels, None], dtype=pl.String))[codes[view]]


def _hash_categories(texts: pl.Series) -> Ints:
    """Hash so that cells with the same `category_key` agree."""
    texts = texts.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    truths = texts.str.contains("^(?i-u:true|false)$")
    if truths.any():
        texts = texts.str.to_lowercase().zip_with(truths.fill_null(False), texts)
    # Numbers hash as numbers, since another file's column may hold nothing else.
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    numeric = (np.abs(numbers) < 2**53) | texts.is_null().to_numpy()
    return np.where(numeric, hash_numbers(numbers), hash_texts(texts.fill_null("")))


def _tidied(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase()
    if cells.dtype != pl.String:
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
    if not cells.str.contains(r"^[\s\x00']|[\s\x00]$|^$").any():
        return cells
    return (
        restored(cells.str.strip_chars()).str.strip_chars("\0").str.strip_chars().replace("", None)
    )


def _codes(texts: pl.Series, distinct: pl.Series) -> Ints:
    codes = texts.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
    return (codes.fill_null(-1) if codes.null_count() else codes).to_numpy()


def _merged(codes: Ints, keys: list[str]) -> tuple[Ints, tuple[str, ...]]:
    """Recode so that equal keys share a code, in sorted order."""
    index = {key: code for code, key in enumerate(sorted(set(keys)))}
    return np.array([*map(index.get, keys), -1], dtype=np.int32)[codes], tuple(index)
