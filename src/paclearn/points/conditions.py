"""Yes-or-no questions about one cell."""

import numpy as np

from paclearn.arrays import Bools
from paclearn.features.base import Feature
from paclearn.stored import Family, Stored
from paclearn.tables import Table
from paclearn.wording import listed, quoted


class Condition(Family):
    """A statement about a row; ``str`` gives it in words."""

    __slots__ = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        raise NotImplementedError

    def holds(self, table: Table) -> Bools:
        """Whether it is true of each row."""
        raise NotImplementedError


class Between(Stored, Condition, frozen=True, tag="between"):
    """``low <= value < high``, with either end left open. False for a blank."""

    feature: Feature
    low: float | None = None
    high: float | None = None
    includes_high: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return self.feature.columns

    def holds(self, table: Table) -> Bools:
        values = self.feature.values(table)
        inside = values >= (-np.inf if self.low is None else self.low)
        if self.high is not None:
            inside &= values <= self.high if self.includes_high else values < self.high
        return inside

    def __str__(self) -> str:
        words = self.feature.range_words(self.low, self.high, self.includes_high)
        return f"{self.feature.name} is {words}"


class Among(Stored, Condition, frozen=True, tag="among"):
    """The category is one of ``values``. A blank or a new category is none of them."""

    column: str
    values: tuple[str, ...]
    negated: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def holds(self, table: Table) -> Bools:
        cells, levels = table.categories(self.column)
        wanted = set(self.values)
        matches = np.array([*(level in wanted for level in levels), False])
        return (~matches if self.negated else matches)[cells]

    def __str__(self) -> str:
        values = [quoted(value) for value in self.values]
        if not self.negated:
            return f"{quoted(self.column)} is {listed(values, 'or')}"
        denial = "neither" if len(values) > 1 else "not"
        return f"{quoted(self.column)} is {denial} {listed(values, 'nor')}"


class Blank(Stored, Condition, frozen=True, tag="blank"):
    """The cell is blank."""

    feature: Feature
    negated: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return self.feature.columns

    def holds(self, table: Table) -> Bools:
        blank: Bools = np.isnan(self.feature.values(table))
        return ~blank if self.negated else blank

    def __str__(self) -> str:
        return f"{self.feature.name} is {'not ' if self.negated else ''}blank"
