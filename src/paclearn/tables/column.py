"""One column, read as numbers, dates, categories or text."""

import unicodedata
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from msgspec.structs import replace

from paclearn.arrays import Array, Bools, Floats, Ints
from paclearn.privacy import fewest_rows
from paclearn.tables import numerals
from paclearn.tables.dates import MICROSECONDS_A_DAY, is_shorthand, looks_dated, read_dates
from paclearn.tables.hashing import hash_categories, hash_numbers, hash_texts
from paclearn.tables.numerals import TRUTHS, is_missing, looks_measured, looks_numeric, variety
from paclearn.tables.spellings import category_key, factorized, matched, merged, tidied
from paclearn.tables.style import MARKS, NO_ROWS, Habits, Kind, Parsed, Style, round_limits
from paclearn.tables.units import currency, is_known

_MANY_SLIPS = 10
_REMEMBERED = 6
_LETTERED = r"^(?:[\w./ ]*[A-Za-z][\w./ -]*\d{3}\w*|\d{3,}[A-Za-z]\w*)$"


class Column:
    """One column of a whole file, parsed on demand and once.

    ``cells`` may be a function that fetches them. With ``numbers`` given too, it is called only
    if the cells' text is asked for, so that a large file's text need not be held. With a ``given``
    style nothing is guessed. ``fractions`` marks the percentages of a spreadsheet.
    """

    def __init__(
        self,
        cells: pl.Series | Callable[[], pl.Series],
        habits: Habits | None = None,
        numbers: Floats | None = None,
        *,
        given: Style | None = None,
        fractions: bool = False,
    ) -> None:
        self._cells, self._habits, self.bare = cells, habits or Habits(), numbers
        self.given, self.fractions = given, fractions
        self._source: Column | None = None
        self._known: Sequence[str] | None = None
        self._styles: dict[tuple[float, ...], Style] = {}
        self.remembered: deque[tuple[object, Ints | None, Array]] = deque(maxlen=_REMEMBERED)

    def read_as(self, style: Style, known: Sequence[str] | None = None) -> "Column":
        """The same cells, read by a style and matched to ``known`` categories, as a new column."""
        own = replace(style, column="", header=None, slip=None) in self._styles.values()
        if (style, known) == (self.given, self._known) or (own and self._source is None):
            return self
        column = Column(self._cells, self._habits, self.bare, given=style, fractions=self.fractions)
        column._source, column._known = self._source or self, known
        column.remembered = self.remembered
        return column

    def style(self, codes: tuple[float, ...] = ()) -> Style:
        """How numbers or dates are written here, and the range of all but the special ``codes``."""
        if codes not in self._styles:
            values, style, *_ = self.parsed
            had_blanks = bool(np.isnan(values.min(initial=0)))
            values = values[~np.isin(values, codes)] if codes else values
            ends = (float(end.reduce(values, initial=np.nan)) for end in (np.fmin, np.fmax))
            low, high = round_limits(*ends)
            some = values[:: len(values) // 100_000 + 1]
            whole = not (some > np.floor(some)).any()
            mark = None if whole and self._plain is not None else style.mark
            style = replace(style, column="", mark=mark, low=low, high=high, whole=whole)
            self._styles[codes] = replace(style, had_blanks=had_blanks)
        return self._styles[codes]

    @cached_property
    def cells(self) -> pl.Series:
        if self._source is not None:
            return self._source.cells
        self._cells = (self._cells() if callable(self._cells) else self._cells).rechunk()
        return self._cells

    @cached_property
    def texts(self) -> pl.Series:
        return tidied(self.cells)

    @property
    def parsed(self) -> Parsed:
        """The days of a column of dates, or else the numbers."""
        return self.days if self.kind == "date" else self.numbers

    @cached_property
    def _plain(self) -> Floats | None:
        """The numbers, if no cell needs a closer look."""
        given, mark = self.given, self._habits.mark
        if self.bare is None and self.cells.dtype != pl.String:
            cells = self.cells
            if cells.dtype == pl.Float32 and (given is None or given.unit is not None):
                cells = cells.cast(pl.String)  # It is the decimal that it prints as.
            typed = self.cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)
            return cells.cast(pl.Float64).to_numpy() if typed else None
        numbers = self._plain_text() if self.bare is None else self.bare
        if numbers is None or mark is None or given is None:
            return numbers
        if given.mark not in (None, MARKS[mark]):
            return None
        if given.high is None or given.high < 100 or not (given.whole or (given.low or 0) > 10):
            return numbers
        odd = numbers[~given.fits(numbers)]  # 4.500 may be 4500.
        return None if given.fits(np.rint(odd[np.abs(odd) < 1000] * 1000)).any() else numbers

    def _plain_text(self) -> Floats | None:
        mark = self._habits.mark
        if self._habits.seen(numerals.number_readings, self.cells.name) - {mark}:
            return None
        first = self.cells.item(0) if len(self.cells) else None
        if first and not (looks_numeric(first) or is_missing(first)):
            return None
        numbers = numerals.plain_numbers(self.cells, mark)
        if numbers is None or mark is not None:
            return numbers
        return None if self.cells.str.contains(r"[1-9][0-9]*\.[0-9]{3}$").any() else numbers

    @cached_property
    def numbers(self) -> Parsed:
        values, style, *_ = parsed = self._strict_numbers
        if style.voids:
            return parsed._replace(values=np.where(np.isin(values, style.voids), np.nan, values))
        return Parsed(values, style) if len(self.slips) else parsed

    @cached_property
    def slips(self) -> Ints:
        """The rows that are no amounts and yet are read as blanks.

        Among plain numbers, a few such cells are mistakes to mend. Many are a habit of the file.
        """
        values, style, strays, ambiguous = self._strict_numbers
        if self.given is not None or not len(strays) or len(ambiguous):
            return NO_ROWS
        habit = _MANY_SLIPS <= len(strays) <= len(values) / 10 and not currency(style.unit or "")
        varied = habit and len(np.unique(values)) > 50 and not self._holds_codes()
        return strays if varied or self._is_measured else NO_ROWS

    @cached_property
    def _strict_numbers(self) -> Parsed:
        given = self.given if self.given and self.given.kind == "number" else None
        if self.fractions and (given is None or given.unit is None):
            given = Style("", "number", fractions=True)
        if self._plain is not None:
            style = given or Style("", "number", mark=MARKS[self._habits.mark or 0])
            values = numerals.bare_amounts(self._plain, style)
            if values is self._plain and not np.isinf(values).any():
                return Parsed(values, style)
            unsure = np.isnan(values) & ~np.isnan(self._plain)
            strays = unsure | np.isinf(values)
            values = np.where(strays, np.nan, values)
            return Parsed(values, style, np.flatnonzero(strays), np.flatnonzero(unsure))
        codes, texts = self._distinct
        if 0 < len(texts) < 20 and all(one.lower() in TRUTHS or is_missing(one) for one in texts):
            values = texts.str.to_lowercase().replace_strict(TRUTHS, default=None).to_numpy()
            return Parsed(np.append(values, np.nan)[codes], given or Style("", "number"))
        counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
        return self._parsed(*numerals.read_amounts(texts, counts, self._habits, given))

    @cached_property
    def days(self) -> Parsed:
        given = self.given if self.given and self.given.kind == "date" else None
        if self.cells.dtype in (pl.Date, pl.Datetime):
            stamps = self.cells.dt.epoch("us").cast(pl.Float64).to_numpy()
            return Parsed(stamps / MICROSECONDS_A_DAY, given or Style("", "date"))
        texts = self._distinct[1]
        values, ambiguous, style = read_dates(texts, self._habits, given)
        blank = np.isnan(values)
        unread = texts.filter(blank)
        blank[blank] = numerals.are_missing(unread) | unread.str.starts_with("0000-00-00")
        return self._parsed(values, blank, ambiguous, style)

    @cached_property
    def _distinct(self) -> tuple[Ints, pl.Series]:
        """Each row's index into the texts that need reading, and those."""
        if self._varied:
            return np.arange(len(self.texts), dtype=np.int32), self.texts.fill_null("")
        return factorized(self.texts)

    def _parsed(self, values: Floats, blank: Bools, ambiguous: Bools, style: Style) -> Parsed:
        codes = self._distinct[0]
        strays, unsure = (
            np.flatnonzero(np.append(rows, False)[codes]) if rows.any() else NO_ROWS
            for rows in (np.isnan(values) & ~blank, ambiguous)
        )
        return Parsed(np.append(values, np.nan)[codes], style, strays, unsure)

    @cached_property
    def _sample(self) -> list[str]:
        """Some cells from all over the column, none of them missing."""
        cells = self.cells.drop_nulls() if self.cells.null_count() else self.cells
        texts = (str(cells.item(row)) for row in range(0, len(cells), len(cells) // 40 + 1))
        return [text.strip() for text in texts if not is_missing(text)]

    def _seems(self, test: Callable[[str], bool]) -> bool:
        """Whether a quarter of the sample has more than letters, and passes a test."""
        passed = [text for text in self._sample if not text.isalpha() and test(text)]
        return 4 * len(passed) >= len(self._sample)

    @property
    def _varied(self) -> bool:
        """Whether repeats are too few to be worth finding."""
        return len(set(self._sample)) == len(self._sample)

    @cached_property
    def kind(self) -> Kind:
        if self.given is not None:
            return self.given.kind
        if self.bare is not None or self.cells.dtype.is_numeric():
            return "number"
        if self.cells.dtype in (pl.Date, pl.Datetime):
            return "date"
        if self.cells.dtype == pl.Boolean:
            return "category"
        if self._plain is None:
            dated = self._seems(lambda text: looks_dated(text) or is_shorthand(text))
            if dated and self._mostly(self.days):
                return "date"
            if not self._seems(looks_numeric) and not self._is_measured:
                return "category"
        if self._mostly(self.numbers):
            return "category" if self._holds_codes() else "number"
        return "category" if self.texts.count() else "number"

    @cached_property
    def _is_measured(self) -> bool:
        """Whether the cells are amounts in a less common form, and not names like 2WD and 4WD."""
        if self.bare is not None or self.cells.dtype != pl.String:
            return False
        if self._seems(looks_numeric) or not self._seems(looks_measured):
            return False
        values, style, strays, _ = self._strict_numbers
        values = values[~np.isnan(values)]
        if len(strays) > max(len(values) / 20, min(2, len(values) / 3)):
            return False
        if len(values) < fewest_rows(len(self.cells)):
            return False  # The word after the number may be somebody's street.
        varied = variety(values) > min(numerals.FEW_VALUES, len(values) / 2)
        return varied or (is_known(style.unit or "") and not len(strays))

    @cached_property
    def _is_hashed_as_text(self) -> bool:
        if self._source is not None:
            return self._source._is_hashed_as_text
        if self._plain is not None or self.cells.dtype != pl.String:
            return False
        if self.kind == "date":
            return 2 * sum(map(is_shorthand, self._sample)) > len(self._sample)
        return self._is_measured or (self.kind == "number" and self.numbers.style.limits)

    def _mostly(self, parsed: Parsed) -> bool:
        """Whether the cells that gave no value are slips, not categories such as ``3+``."""
        words = np.setdiff1d(parsed.strays, parsed.ambiguous) if len(parsed.strays) else NO_ROWS
        read = np.count_nonzero(~np.isnan(parsed.values)) + len(parsed.ambiguous)
        if not read or not len(words):
            return bool(read)
        if len(words) <= max(read / 100, min(2, read / 3)):
            return True
        return len(np.unique(parsed.values)) > 10 * self.texts.gather(words).n_unique()

    def _holds_codes(self) -> bool:
        """Whether the digits are a code: too long for a float, kept to a width by a zero, or
        mixed with letters as in ``C536379``.

        Quantities are padded too, as in ``00202``, but then many start with two zeros.
        """
        values, style, strays, _ = self._strict_numbers
        if np.fmax.reduce(values) < 1000:
            return False
        if len(strays) and not style.unit and not (values > np.floor(values)).any():
            lettered = self.texts.gather(strays).unique().str.contains(_LETTERED).sum()
            if lettered > 2 or (lettered and np.fmin.reduce(values) >= 10**6):
                return True
        if not all(len(text) >= 5 and text.isdigit() for text in self._sample):
            return False
        texts = self.texts.filter(~np.isnan(values))
        widths = texts.str.len_bytes().to_numpy()
        if widths.min(initial=16) >= 16:
            return True
        padded = texts.str.starts_with("0").any() and widths.min() == widths.max()
        return bool(padded and 4 * texts.str.starts_with("00").sum() < len(texts))

    @cached_property
    def spellings(self) -> tuple[Ints, tuple[str, ...]]:
        if self._source is not None:
            return self._source.spellings
        cells = self.cells.fill_nan(None) if self.cells.dtype.is_float() else self.cells
        if cells.dtype.is_numeric():
            distinct = cells.drop_nulls().unique()
            codes = cells.replace_strict(distinct, np.arange(len(distinct)), default=-1).to_numpy()
            return merged(codes, distinct.cast(pl.String).to_list())
        codes, distinct = factorized(cells if cells.dtype == pl.String else self.texts)
        tidy = tidied(distinct)
        return (codes, tuple(tidy.to_list())) if tidy is distinct else merged(codes, tidy.to_list())

    @cached_property
    def categories(self) -> tuple[Ints, tuple[str, ...]]:
        codes, levels = self.spellings if self._source is None else self._source.categories
        joined = " ".join(levels).lower()
        if self._known is not None and self.given is not None:
            keys = tuple(matched(levels, self._known, self.given.had_blanks))
        elif joined.isascii() and not any(sign in joined for sign in (".", "true", "false")):
            return codes, levels  # No key can differ from its spelling.
        else:
            keys = tuple(map(category_key, levels))
            if not joined.isascii() and self.kind == "number":  # １２ beside 12 is one identifier.
                plain, folded = set(keys), (unicodedata.normalize("NFKC", key) for key in levels)
                keys = tuple(a if a in plain else b for a, b in zip(folded, keys, strict=True))
        return (codes, levels) if keys == levels else merged(codes, keys)

    def hashes(self, rows: Ints | None) -> Ints:
        """Hash the value of each cell in some rows, or in all.

        Files hold these hashes, so they never change: cells like 2054 CC count as text.
        """
        view = slice(None) if rows is None else rows
        if self.kind == "number" and self.bare is None and self.cells.dtype == pl.Float32:
            return hash_numbers(self.cells.cast(pl.Float64).to_numpy()[view])
        if self.kind != "category" and not self._is_hashed_as_text:
            parsed = self.parsed
            if not len(parsed.strays):
                return hash_numbers(parsed.values[view])
            hashes = hash_numbers(parsed.values)
            hashes[parsed.strays] = hash_texts(self.texts.gather(parsed.strays))
            return hashes[view]
        if self._varied and self.given is None:
            if rows is not None and 5 * len(rows) < len(self.cells):
                return hash_categories(self.texts.gather(rows))
            return self._hashed_texts[view].copy()
        return self._hashed_levels[self.categories[0][view]]

    @cached_property
    def _hashed_texts(self) -> Ints:
        return hash_categories(self.texts)

    @cached_property
    def _hashed_levels(self) -> Ints:
        return hash_categories(pl.Series([*self.categories[1], None], dtype=pl.String))
