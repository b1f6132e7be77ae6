"""Features that read one column as it is."""

import msgspec
import numpy as np

from paclearn.arrays import Floats
from paclearn.stored import Family, Stored
from paclearn.tables import Table
from paclearn.tables.units import with_unit
from paclearn.wording import listed, number, quoted

HAIR = 1e-6
"""A range holds its low end and not its high one, so "more than 5" starts this far above 5."""


def just_below(end: float) -> float | None:
    """The short number that is a `HAIR` below the end of a range, if there is one."""
    short = round(end, 3)
    return short if end == round(short + HAIR, 12) != short else None


class Feature(Family):
    """One number for each row, computed from that row alone.

    Attributes
    ----------
    unit
        What the values count, such as kg. It changes only the words.
    codes
        Cells such as -9999, which stand for a reason and are no amounts.
    """

    __slots__ = ()
    unit: str = ""
    codes: tuple[float, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads. Most have one, in a field ``column``."""
        return (self.column,)  # type: ignore[attr-defined]

    @property
    def name(self) -> str:
        """What a printed model calls it."""
        return quoted(self.columns[0])

    @property
    def amount_name(self) -> str:
        """What follows "for each 5 of", which must say what is counted."""
        return self.name

    def values(self, table: Table) -> Floats:
        """Its value on each row, NaN where blank or one of its `codes`."""
        raise NotImplementedError

    @property
    def raw(self) -> "Feature":
        """The same feature with its `codes` left in."""
        return msgspec.structs.replace(self, codes=()) if self.codes else self  # type: ignore[type-var]

    @property
    def blank_words(self) -> str:
        """What a cell is, where the feature has no value."""
        return listed(["blank", *map(self.code_words, self.codes)], "or")

    def code_words(self, code: float) -> str:
        """Write a special code as the file does."""
        return number(code)

    def value_words(self, value: float) -> str:
        """Write one of its values, or a step between two, with the unit."""
        return with_unit(value, self.unit)

    def range_words(self, low: float | None, high: float | None, includes_high: bool) -> str:
        """Finish the sentence "NAME is ..." for a range of its values."""
        write = self.value_words
        if high is not None and (last := just_below(high)) is not None:
            high, includes_high = last, True
        if low is not None and (first := just_below(low)) is not None:
            top = "" if high is None else f" but {self.range_words(None, high, includes_high)}"
            return f"more than {write(first)}{top}"
        if high is None:
            return f"{write(low or 0)} or more"
        if low == high:
            return write(high)
        top = f"{write(high)} or less" if includes_high else f"below {write(high)}"
        return top if low is None else f"{write(low)} or more but {top}"

    def _without_codes(self, values: Floats) -> Floats:
        return np.where(np.isin(values, self.codes), np.nan, values) if self.codes else values


class Number(Stored, Feature, frozen=True, tag="number", omit_defaults=True):
    """A numeric column."""

    column: str
    unit: str = ""
    codes: tuple[float, ...] = ()

    def values(self, table: Table) -> Floats:
        return self._without_codes(table.numbers(self.column))


class Category(Stored, Feature, frozen=True, tag="category"):
    """A column of categories. Its value is an index into ``levels``, or -1 for any other."""

    column: str
    levels: tuple[str, ...]

    def values(self, table: Table) -> Floats:
        cells, levels = table.categories(self.column)
        index = {level: code for code, level in enumerate(self.levels)}
        return np.array([*(index.get(level, -1) for level in levels), np.nan])[cells]
