"""Features that read one column as it is."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.stored import Family, Stored
from paclearn.tables import Table
from paclearn.wording import number, quoted


class Feature(Family):
    """One number for each row, computed from that row alone."""

    __slots__ = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        raise NotImplementedError

    @property
    def name(self) -> str:
        """What a printed model calls it."""
        return quoted(self.columns[0])

    @property
    def amount_name(self) -> str:
        """What follows "for each 5 of", which must say what is counted."""
        return self.name

    def values(self, table: Table) -> Floats:
        """Its value on each row, NaN where blank."""
        raise NotImplementedError

    def range_words(self, low: float | None, high: float | None, includes_high: bool) -> str:
        """Finish the sentence "NAME is ..." for a range of its values."""
        if high is None:
            return f"{number(low or 0)} or more"
        if low == high:
            return number(high)
        top = f"{number(high)} or less" if includes_high else f"below {number(high)}"
        return top if low is None else f"{number(low)} or more but {top}"


class Number(Stored, Feature, frozen=True, tag="number"):
    """A numeric column."""

    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def values(self, table: Table) -> Floats:
        return table.numbers(self.column)


class Category(Stored, Feature, frozen=True, tag="category"):
    """A column of categories. Its value is an index into ``levels``, or -1 for any other."""

    column: str
    levels: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def values(self, table: Table) -> Floats:
        cells, levels = table.categories(self.column)
        index = {level: code for code, level in enumerate(self.levels)}
        return np.array([*(index.get(level, -1) for level in levels), np.nan])[cells]
