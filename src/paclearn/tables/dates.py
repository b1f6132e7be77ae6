"""Dates and times as people write them."""

import re

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.tables.habits import Readings

MICROSECONDS_A_DAY = 86_400_000_000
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
    " ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|GMT|(?P<zone>[-+][0-9]{2}(?::?[0-9]{2})?))?)?$"
)
_LOOKS_DATED = re.compile(_DATE)
_LAST_SHORT_YEAR = 49


def looks_dated(text: str) -> bool:
    """A quick guess at whether `date_readings` would accept a cell."""
    return _LOOKS_DATED.match(text.strip()) is not None


def date_readings(texts: pl.Series) -> Readings:
    """Read cells as days since 1970 in UTC, with the day before the month, and after it.

    The two agree where the year comes first, the month has a name, or points divide the parts.
    A year of two digits comes last, and lies between 1950 and 2049.
    """
    parts = texts.str.extract_groups(_DATE).struct.unnest()
    a, b, c = (_numbers(parts[name]) for name in "abc")
    a_size, b_size, c_size = (_numbers(parts[name].str.len_bytes()) for name in "abc")
    a_month, b_month = (
        _numbers(parts[name].str.to_lowercase().replace_strict(_MONTH_NUMBERS, default=None))
        for name in "ab"
    )
    dotted, spaced = (parts["mark"].eq_missing(mark).to_numpy() for mark in ". ")
    year_first = (a_size == 4) & ~np.isnan(a)
    a_named, b_named = ~np.isnan(a_month), ~np.isnan(b_month)
    year = np.where(c_size == 2, c + np.where(c <= _LAST_SHORT_YEAR, 2000, 1900), c)
    # 1.2.10 is a version, and 10 11 12 is a list.
    other = (dotted & (c_size < 4) & (a_size + b_size < 4)) | (spaced & ~a_named & ~b_named)
    year = np.where(other, np.nan, np.where(year_first, a, year))
    day_first = _days(year, np.fmax(b, b_month), np.where(year_first, c, a))
    month_first = _days(year, np.fmax(a, a_month), b)
    first = np.where(a_named, month_first, day_first)
    second = np.where(year_first | b_named | dotted, first, month_first)
    clock = _microseconds(parts)
    return Readings(
        *((days * MICROSECONDS_A_DAY + clock) / MICROSECONDS_A_DAY for days in (first, second))
    )


def _numbers(cells: pl.Series) -> Floats:
    return cells.cast(pl.Float64, strict=False).to_numpy()


def _days(year: Floats, month: Floats, day: Floats) -> Floats:
    """Days since 1970, and NaN where the calendar has no such date."""
    valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    start, end = (
        (months + later).astype("M8[M]").astype("M8[D]").astype(float) for later in (0, 1)
    )
    return np.where(valid & (day <= end - start), start + day - 1, np.nan)


def _microseconds(parts: pl.DataFrame) -> Floats:
    """The time of day in UTC, which may fall before or after the date."""
    hour, minute, second = (
        pl.col(name).cast(pl.Float64).fill_null(0) for name in ("hour", "minute", "second")
    )
    afternoon = pl.col("half").str.to_lowercase() == "pm"
    hour = pl.when(hour <= 24).then((hour % 12 + 12 * afternoon.cast(pl.Float64)).fill_null(hour))
    zone = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Float64).fill_null(0)
    offset = zone.sign() * (zone.abs() // 100 * 60 + zone.abs() % 100)
    return _numbers(
        parts.select((((hour * 60 + minute - offset) * 60 + second) * 1e6).round()).to_series()
    )
