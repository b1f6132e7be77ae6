"""Dates and times as people write them."""

import re
from typing import Literal

import numpy as np
import polars as pl

from paclearn.arrays import Bools, Floats
from paclearn.tables.numerals import clock_seconds
from paclearn.tables.style import Habits, Readings, Style

MICROSECONDS_A_DAY = 86_400_000_000
NO_DATES = tuple(
    float(np.datetime64(day).astype(int))
    for day in (
        *("0001-01-01", "1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01"),
        *("2099-12-31", "2199-12-31", "2999-12-31", "4712-12-31", "9999-01-01", "9999-12-31"),
    )
)
"""The days that databases write for "unknown" or "never"."""
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)

_MONTH_NUMBERS = {
    name[:length].lower(): number
    for number, name in enumerate(MONTHS, 1)
    for length in (3, 4, len(name))
}
_WORD = "[A-Za-z]{3,9}"
_DATE = (
    "^(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    f"(?P<a>[0-9]{{4}}|[0-9]{{1,2}}|{_WORD})(?:st|nd|rd|th)?(?P<mark>[-/. 年]) ?"
    f"(?P<b>[0-9]{{1,2}}|{_WORD})(?:st|nd|rd|th)?[-/., 月] ?"
    "(?P<c>[0-9]{4}|[0-9]{1,2})日?"
    "(?:(?:T|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    "(?::(?P<second>[0-6][0-9](?:[.][0-9]+)?))?"
    " ?(?:(?P<half>[AaPp])[Mm])? ?(?:Z|UTC|GMT|(?P<zone>[-+][0-9]{2}(?::?[0-9]{2})?))?)?$"
)
_LOOKS_DATED = re.compile(_DATE)
_YEAR = "((?:19|20)[0-9]{2})"
_MONTH = "(0[1-9]|1[0-2])"
_SHORTHANDS = {
    f"^{_YEAR}{_MONTH}([0-3][0-9])T([0-9]{{2}})([0-9]{{2}})([0-9]{{2}})": "$1-$2-$3 $4:$5:$6",
    f"^((?i:{'|'.join(_MONTH_NUMBERS)}))[-/, ] ?{_YEAR}$": "$2-$1-01",
    f"^{_YEAR}[-/]{_MONTH}$": "$1-$2-01",
    f"^{_MONTH}/{_YEAR}$": "$2-$1-01",
    f"^{_YEAR}年([0-9]{{1,2}})月$": "$1-$2-01",
}
_IS_SHORTHAND = re.compile("|".join(_SHORTHANDS))
_FIRST_YEAR = 1950
_SPREADSHEET_1970 = 25_569
_CENTURY = 36_524
_ORDERS: tuple[Literal["dmy", "mdy"], ...] = ("dmy", "mdy")


def looks_dated(text: str) -> bool:
    """A quick guess at whether `date_readings` would accept a cell."""
    return _LOOKS_DATED.match(text.strip()) is not None


def is_shorthand(text: str) -> bool:
    """Whether a cell is a month, or a time without separators. A season is neither.

    >>> [is_shorthand(text) for text in ("Dec-2011", "20141013T090000", "2011-03", "2011-12")]
    [True, True, True, False]
    """
    season = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text)
    return bool(_IS_SHORTHAND.match(text)) and not (season and int(season[2]) == int(season[1]) + 1)


def date_readings(texts: pl.Series) -> Readings:
    """Read cells as days since 1970 in UTC, with the day before the month, and after it."""
    return _Parts(texts).readings(_FIRST_YEAR)


def read_dates(
    texts: pl.Series, habits: Habits, style: Style | None
) -> tuple[Floats, Bools, Style]:
    """Give each cell's days, the ambiguous cells, and the style: the one given, or the file's."""
    parts = _Parts(texts)
    if style is not None and style.unit is not None:
        values, ambiguous = _as_in_training(parts, habits, style)
        # A spreadsheet's count of days is a date if it falls among the training dates.
        serials = _numbers(texts.str.extract(r"^([1-9]\d{4}(?:\.\d+)?)$")) - _SPREADSHEET_1970
        return np.where(style.fits(serials), serials, values), ambiguous, style
    turned = style is None and parts.year_comes_first()
    years = (parts.a if turned else parts.c)[parts.short]
    first_year = _FIRST_YEAR if style else _first_year(years)
    readings = parts.readings(first_year)
    if turned:
        readings = Readings(*np.where(parts.turnable, parts.turned(first_year), readings))
    order = habits.settle(date_readings, texts.name, readings)
    written = "ymd" if turned else None if order is None else _ORDERS[order]
    values = readings.chosen(order)
    found = Style(texts.name, "date", order=written, first_year=first_year if len(years) else None)
    return values, readings.open & np.isnan(values), found


def _as_in_training(parts: "_Parts", habits: Habits, style: Style) -> tuple[Floats, Bools]:
    """The other cells may stop the reading of a cell, or settle what the style leaves open."""
    first_year = style.first_year or _FIRST_YEAR
    low, high = (style.low, style.high) if style.first_year is None else (None, None)
    if low is not None and high is not None:  # Two digits are the years around those of training.
        first_year = 1920 + round((low + high) / 2 / 365.25)
    readings, turned = parts.readings(first_year), parts.turned(first_year)
    last = style.fits(readings.first) | style.fits(readings.second)
    # These stand for two conventions of their own: the year last, and the year first.
    places = Readings(*np.where([last, style.fits(turned)], 0.0, np.nan)[:, parts.turnable])
    shown = habits.seen(_Parts.turned, style.column)
    shown |= places.signs
    rivals = parts.turnable & ~np.isnan(turned)
    if style.order == "ymd" or (style.order is None and shown == {1}):
        values = np.where(parts.turnable, turned, readings.chosen(None))
        ambiguous = (parts.turnable & (0 in shown)) | (readings.open & ~parts.turnable)
    else:
        signs = habits.shown(date_readings, style.column, readings)
        signs = signs | ({_ORDERS.index(style.order)} if style.order else set())
        values = readings.chosen(min(signs) if len(signs) == 1 else None)
        ambiguous = readings.open & np.isnan(values)
        if 1 in shown or (style.order is None and not shown):
            ambiguous |= rivals & (turned != values)
    if low is not None and high is not None:
        ambiguous |= parts.short & ((values - _CENTURY > low) | (values + _CENTURY < high))
    return np.where(ambiguous, np.nan, values), ambiguous


def _first_year(years: Floats) -> int:
    """Years that run on through 49 and 50 start after their widest gap, and are in the past."""
    years = np.unique(years)
    if not (np.isin(years, range(45, 50)).any() and np.isin(years, range(50, 55)).any()):
        return _FIRST_YEAR
    gaps = np.diff(years, prepend=years[-1] - 100)
    return 1900 + int(years[gaps.argmax()] - gaps.max() // 2) if gaps.max() > 1 else _FIRST_YEAR


class _Parts:
    """The three parts of each cell's date, in the order written, and its time of day."""

    def __init__(self, texts: pl.Series) -> None:
        parts = texts.str.extract_groups(_DATE).struct.unnest()
        if parts["a"].null_count() > 0 and texts.str.contains(_IS_SHORTHAND.pattern).any():
            for shorthand, in_full in _SHORTHANDS.items():
                texts = texts.str.replace(shorthand, in_full)
            parts = texts.str.extract_groups(_DATE).struct.unnest()
        self.a, self.b, self.c = (_numbers(parts[name]) for name in "abc")
        a_size, b_size, c_size = (_numbers(parts[name].str.len_bytes()) for name in "abc")
        self._a_month, self._b_month = (
            _numbers(parts[name].str.to_lowercase().replace_strict(_MONTH_NUMBERS, default=None))
            for name in "ab"
        )
        self._dotted, spaced = (parts["mark"].eq_missing(mark).to_numpy() for mark in ". ")
        self._year_first = (a_size == 4) & ~np.isnan(self.a)
        numeric = ~np.isnan(self.a + self.b)
        # 1.2.10 is a version, and 10 11 12 is a list.
        self._other = (self._dotted & (c_size < 4) & (a_size + b_size < 4)) | (spaced & numeric)
        self.short = (c_size == 2) & ~self._year_first & ~self._other
        self.turnable = self.short & numeric & (a_size == 2) & (b_size == 2) & ~self._dotted
        self._clock = _microseconds(parts) if parts["hour"].count() else 0.0

    def readings(self, first_year: int) -> Readings:
        """The two agree where a long year is first, the month is named, or points divide them."""
        a, b, c, first = self.a, self.b, self.c, self._year_first
        year = np.where(self.short, first_year + (c - first_year) % 100, np.where(first, a, c))
        year[self._other] = np.nan
        day_first = self._days(year, np.fmax(b, self._b_month), np.where(first, c, a))
        month_first = self._days(year, np.fmax(a, self._a_month), b)
        one = np.where(np.isnan(self._a_month), day_first, month_first)
        other = np.where(first | ~np.isnan(self._b_month) | self._dotted, one, month_first)
        return Readings(one, other)

    def turned(self, first_year: int) -> Floats:
        """The days of cells like 24-01-31, with the year first."""
        years = np.where(self.turnable, first_year + (self.a - first_year) % 100, np.nan)
        return self._days(years, self.b, self.c)

    def year_comes_first(self) -> bool:
        """Whether the first part is no day, or stays put while the last runs through a month."""
        firsts, lasts = (np.unique(part[self.turnable]) for part in (self.a, self.c))
        if not len(firsts) or np.isnan(self.turned(_FIRST_YEAR)[self.turnable]).any():
            return False
        return bool(firsts[-1] > 31 or (len(lasts) >= max(12, 2 * len(firsts)) and firsts[-1] > 12))

    def _days(self, year: Floats, month: Floats, day: Floats) -> Floats:
        """Days since 1970, with the time of day, and NaN where the calendar has no such date."""
        valid = (year >= 1000) | (year * month * day == 1)
        valid &= (month >= 1) & (month <= 12) & (day >= 1)
        months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
        start, end = np.array([months, months + 1], "M8[M]").astype("M8[D]").astype(float)
        timed = ((start + day - 1) * MICROSECONDS_A_DAY + self._clock) / MICROSECONDS_A_DAY
        return np.where(valid & (day <= end - start), timed, np.nan)


def _numbers(cells: pl.Series) -> Floats:
    return cells.cast(pl.Float64, strict=False).to_numpy()


def _microseconds(parts: pl.DataFrame) -> Floats:
    """The time of day in UTC, which may fall before or after the date."""
    zone = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Float64).fill_null(0)
    offset = zone.sign() * (zone.abs() // 100 * 3600 + zone.abs() % 100 * 60)
    valid = pl.col("hour").cast(pl.Int32).fill_null(0) <= 24
    clock = pl.when(valid).then((clock_seconds().fill_null(0) - offset) * 1e6).round()
    return _numbers(parts.select(clock).to_series())
