"""Features of a column of dates, in UTC where the cells name a time zone."""

import math
from typing import ClassVar

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.base import Feature
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.tables.dates import MONTHS
from paclearn.wording import listed, quoted

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_LATEST = 10**8


def _whole_range(low: float | None, high: float | None, includes_high: bool) -> tuple[int, int]:
    """The first and last whole number in a range."""
    first = -_LATEST if low is None else math.ceil(low)
    last = _LATEST if high is None else math.floor(high) if includes_high else math.ceil(high) - 1
    return max(first, -_LATEST), min(last, _LATEST)


class Date(Stored, Feature, frozen=True, tag="date"):
    """The day, counted from 1970-01-01."""

    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def amount_name(self) -> str:
        return f"days from 1970-01-01 to {self.name}"

    def values(self, table: Table) -> Floats:
        return np.floor(table.days(self.column))

    def range_words(self, low: float | None, high: float | None, includes_high: bool) -> str:
        first, last = (np.datetime64(day, "D") for day in _whole_range(low, high, includes_high))
        if high is None:
            return f"{first} or later"
        if low is None:
            return f"{last} or earlier"
        return str(first) if first == last else f"from {first} to {last}"


class _Cyclic(Feature):
    """A place in the year or the week, from 1, with a word for each."""

    __slots__ = ()
    column: str
    words: ClassVar[tuple[str, ...]]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def amount_name(self) -> str:
        return f"{self.name} ({self.words[0]} is 1)"

    def range_words(self, low: float | None, high: float | None, includes_high: bool) -> str:
        first, last = _whole_range(low, high, includes_high)
        words = self.words[max(first - 1, 0) : max(last, 0)]
        return f"{words[0]} to {words[-1]}" if len(words) > 2 else listed(words, "or") or "none"


class Month(Stored, _Cyclic, frozen=True, tag="month"):
    """The month, from 1 for January."""

    column: str
    words: ClassVar[tuple[str, ...]] = MONTHS

    @property
    def name(self) -> str:
        return f"the month of {quoted(self.column)}"

    def values(self, table: Table) -> Floats:
        days = np.floor(table.days(self.column))
        months = np.nan_to_num(days).astype("M8[D]").astype("M8[M]").astype(np.int64)
        return np.where(np.isnan(days), np.nan, months % 12 + 1)


class Weekday(Stored, _Cyclic, frozen=True, tag="weekday"):
    """The day of the week, from 1 for Monday."""

    column: str
    words: ClassVar[tuple[str, ...]] = _WEEKDAYS

    @property
    def name(self) -> str:
        return f"the weekday of {quoted(self.column)}"

    def values(self, table: Table) -> Floats:
        since_monday: Floats = np.floor(table.days(self.column)) + 3  # 1970 began on a Thursday.
        return since_monday % 7 + 1
