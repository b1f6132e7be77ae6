"""Features of a column of dates, in UTC where the cells name a time zone."""

import math
from typing import ClassVar

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.base import Feature
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.tables.dates import MONTHS
from paclearn.tables.units import CLOCK, with_unit
from paclearn.wording import listed, quoted

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_LATEST = 10**8


def _whole_range(low: float | None, high: float | None, includes_high: bool) -> tuple[int, int]:
    """The first and last whole number in a range."""
    first = -_LATEST if low is None else math.ceil(low)
    last = _LATEST if high is None else math.floor(high) if includes_high else math.ceil(high) - 1
    return max(first, -_LATEST), min(last, _LATEST)


class _Dated(Feature):
    """Something read from a date. Its codes are days such as 9999-12-31."""

    __slots__ = ()
    column: str

    def code_words(self, code: float) -> str:
        return str(np.datetime64(int(code), "D"))

    def _days(self, table: Table) -> Floats:
        return self._without_codes(np.floor(table.days(self.column)))


class Date(Stored, _Dated, frozen=True, tag="date", omit_defaults=True):
    """The day, counted from 1970-01-01."""

    column: str
    codes: tuple[float, ...] = ()

    @property
    def amount_name(self) -> str:
        return f"days from 1970-01-01 to {self.name}"

    def values(self, table: Table) -> Floats:
        return self._days(table)

    def range_words(self, low: float | None, high: float | None, includes_high: bool) -> str:
        first, last = (np.datetime64(day, "D") for day in _whole_range(low, high, includes_high))
        if high is None:
            return f"{first} or later"
        if low is None:
            return f"{last} or earlier"
        return str(first) if first == last else f"from {first} to {last}"


class _Cyclic(_Dated):
    """A place in the year or the week, from 1, with a word for each."""

    __slots__ = ()
    words: ClassVar[tuple[str, ...]]

    @property
    def amount_name(self) -> str:
        return f"{self.name} ({self.words[0]} is 1)"

    def range_words(self, low: float | None, high: float | None, includes_high: bool) -> str:
        first, last = _whole_range(low, high, includes_high)
        words = self.words[max(first - 1, 0) : max(last, 0)]
        return f"{words[0]} to {words[-1]}" if len(words) > 2 else listed(words, "or") or "none"


class Month(Stored, _Cyclic, frozen=True, tag="month", omit_defaults=True):
    """The month, from 1 for January."""

    column: str
    codes: tuple[float, ...] = ()
    words: ClassVar[tuple[str, ...]] = MONTHS

    @property
    def name(self) -> str:
        return f"the month of {quoted(self.column)}"

    def values(self, table: Table) -> Floats:
        days = self._days(table)
        months = np.nan_to_num(days).astype("M8[D]").astype("M8[M]").astype(np.int64)
        return np.where(np.isnan(days), np.nan, months % 12 + 1)


class Weekday(Stored, _Cyclic, frozen=True, tag="weekday", omit_defaults=True):
    """The day of the week, from 1 for Monday."""

    column: str
    codes: tuple[float, ...] = ()
    words: ClassVar[tuple[str, ...]] = _WEEKDAYS

    @property
    def name(self) -> str:
        return f"the weekday of {quoted(self.column)}"

    def values(self, table: Table) -> Floats:
        since_monday: Floats = self._days(table) + 3  # 1970 began on a Thursday.
        return since_monday % 7 + 1


class TimeOfDay(Stored, _Dated, frozen=True, tag="time-of-day", omit_defaults=True):
    """Hours from midnight to the last full quarter, of a ``dated`` cell or one like 17:07."""

    column: str
    dated: bool = False
    codes: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        return f"the time of {quoted(self.column)}" if self.dated else quoted(self.column)

    @property
    def amount_name(self) -> str:
        return f"{self.name} after midnight"

    def values(self, table: Table) -> Floats:
        if not self.dated:
            return np.floor(table.numbers(self.column) * 4) / 4 % 24
        seconds = (table.days(self.column) - self._days(table)) * 86_400
        return np.floor((seconds + 1e-4) / 900) / 4 % 24  # Days as floats are a little off.

    def value_words(self, value: float) -> str:
        return with_unit(value, CLOCK)

    def range_words(self, low: float | None, high: float | None, includes_high: bool) -> str:
        first, last = _whole_range(low and low * 4, high and high * 4, includes_high)
        start, end = (self.value_words(min(max(one, 0), 96) / 4) for one in (first, last + 1))
        if high is None or last >= 95:
            return f"{start} or later"
        return f"before {end}" if first <= 0 else f"from {start} until {end}"
