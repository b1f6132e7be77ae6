"""Yes-or-no questions about one cell."""

from typing import Literal

import numpy as np

from paclearn.arrays import Bools
from paclearn.features.base import Category, Feature
from paclearn.stored import Family, Stored
from paclearn.tables import Table
from paclearn.wording import listed, quoted


class Condition(Family):
    """A statement about a row; ``str`` gives it in words."""

    __slots__ = ()

    @property
    def feature(self) -> Feature:
        """What it is about."""
        raise NotImplementedError

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return self.feature.columns

    def holds(self, table: Table) -> Bools:
        """Whether it is true of each row."""
        raise NotImplementedError

    @property
    def words(self) -> str:
        """What it says that the feature is."""
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{self.feature.name} is {self.words}"


class Between(Stored, Condition, frozen=True, tag="between"):
    """``low <= value < high``, with either end left open. False for a blank, unless ``or_blank``.

    ``seen`` changes only the words. It says that the training values were whole numbers, counts
    from 0, or just 0 and 1.
    """

    feature: Feature
    low: float | None = None
    high: float | None = None
    includes_high: bool = False
    seen: Literal["whole", "count", "flag"] | None = None
    or_blank: bool = False

    def holds(self, table: Table) -> Bools:
        values = self.feature.values(table)
        inside = values >= (-np.inf if self.low is None else self.low)
        if self.high is not None:
            inside &= values <= self.high if self.includes_high else values < self.high
        return inside | np.isnan(values) if self.or_blank else inside

    def admits(self, value: float) -> bool:
        """Whether a value below any included high end is in the range."""
        return (self.low is None or self.low <= value) and (self.high is None or value < self.high)

    @property
    def words(self) -> str:
        return f"{self._range_words()} (or blank)" if self.or_blank else self._range_words()

    def _range_words(self) -> str:
        if self.seen == "flag":
            return "yes" if self.admits(1) else "no"
        if self.seen is None or self.high is None:
            return self.feature.range_words(self.low, self.high, self.includes_high)
        low = 0.0 if self.low is None and self.seen == "count" else self.low
        if low is None:
            return self.feature.range_words(low, self.high, False)
        if low == self.high - 1:
            return self.feature.range_words(low, low, True)
        first, last = (self.feature.range_words(end, end, True) for end in (low, self.high - 1))
        return f"{first} {'or' if self.high - low == 2 else 'to'} {last}"


class Among(Stored, Condition, frozen=True, tag="among"):
    """The category is one of ``values``. A blank or a new category is none of them.

    ``other`` changes only the words of a block: it is the one other category seen in training.
    """

    column: str
    values: tuple[str, ...]
    negated: bool = False
    other: str | None = None

    @property
    def feature(self) -> Feature:
        return Category(self.column, self.values)

    def holds(self, table: Table) -> Bools:
        cells, levels = table.categories(self.column)
        wanted = set(self.values)
        matches = np.array([*(level in wanted for level in levels), False])
        return (~matches if self.negated else matches)[cells]

    @property
    def words(self) -> str:
        values = [quoted(value) for value in self.values]
        if not self.negated:
            return listed(values, "or")
        denial = "neither" if len(values) > 1 else "not"
        return f"{denial} {listed(values, 'nor')}"


class Blank(Stored, Condition, frozen=True, tag="blank"):
    """The cell is blank."""

    feature: Feature
    negated: bool = False

    def holds(self, table: Table) -> Bools:
        blank: Bools = np.isnan(self.feature.values(table))
        return ~blank if self.negated else blank

    @property
    def words(self) -> str:
        return "not " * self.negated + self.feature.blank_words
