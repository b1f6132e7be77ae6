"""Weighted sums of terms: the form shared by every model of a table's columns."""

from collections.abc import Callable, Collection

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.base import Feature
from paclearn.features.dates import Date
from paclearn.points.conditions import Condition
from paclearn.stored import Family, Stored
from paclearn.tables import Table
from paclearn.wording import grouped

BLANK_AS = " (read a blank as "


class Term(Family):
    """What one line of a points table counts on a row; ``str`` gives it in words."""

    __slots__ = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return tuple(name for part in self.parts for name in part.feature.columns)

    @property
    def parts(self) -> "tuple[Amount | Condition, ...]":
        """Its slope or its conditions, each of which reads one feature."""
        raise NotImplementedError

    def values(self, table: Table) -> Floats:
        """How many times each row earns the line's points."""
        raise NotImplementedError


class Amount(Stored, Term, frozen=True, tag="amount"):
    """A number, in steps of ``per``, fractions included.

    Like a tax bracket, it counts only the part above ``low`` and up to ``high``, where those are
    given. A blank is read as the number ``blank``, or else counts as nothing.
    """

    feature: Feature
    per: float = 1.0
    low: float | None = None
    high: float | None = None
    blank: float | None = None

    @property
    def parts(self) -> "tuple[Amount]":
        return (self,)

    def values(self, table: Table) -> Floats:
        return self.steps(self.feature.values(table))

    def filled(self, values: Floats) -> Floats:
        """Values of its feature, with blanks as it reads them."""
        return values if self.blank is None else np.where(np.isnan(values), self.blank, values)

    def counted(self, values: Floats) -> Floats:
        """The part of these values of its feature that it counts."""
        inside = np.clip(self.filled(values), self.low, self.high) - (self.low or 0)
        return np.where(np.isnan(inside), 0.0, inside)

    def steps(self, values: Floats) -> Floats:
        """How many times these values of its feature earn the line's points."""
        return self.counted(values) / self.per

    @property
    def words(self) -> str:
        """What it counts, where the column has been named already."""
        return self._said(named=False)

    def __str__(self) -> str:
        return self._said(named=True)

    def _said(self, *, named: bool) -> str:
        feature = self.feature
        write: Callable[[float], str] = feature.value_words
        step, name = write(self.per), feature.amount_name
        if isinstance(feature, Date) and self.low is not None:
            step, name, write = f"{step} days", feature.name, feature.code_words
        words = f"for each {step}" + f" of {name}" * (named or name != feature.name)
        if self.low is not None and self.high is not None:
            words += f" between {write(self.low)} and {write(self.high)}"
        elif self.low is not None:
            words += f" above {write(self.low)}"
        elif self.high is not None:
            words += f" up to {write(self.high)}"
        return words if self.blank is None else f"{words}{BLANK_AS}{write(self.blank)})"


class Conjunction(Stored, Term, frozen=True, tag="conjunction"):
    """One when all its conditions hold, else zero."""

    conditions: tuple[Condition, ...]

    @property
    def parts(self) -> tuple[Condition, ...]:
        return self.conditions

    def values(self, table: Table) -> Floats:
        holds = np.ones(len(table), dtype=bool)
        for condition in self.conditions:
            holds &= condition.holds(table)
        return holds.astype(np.float64)

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))


class Sum(Stored, frozen=True, tag="sum"):
    """``start``, plus each term's value times its points."""

    start: float
    terms: tuple[Term, ...] = ()
    points: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self.terms) != len(self.points):
            raise ValueError("each term needs its points")

    @classmethod
    def of(cls, pairs: Collection[tuple[Term, float]], start: float = 0.0) -> "Sum":
        """Add up these terms, each with its points."""
        return cls(start, tuple(term for term, _ in pairs), tuple(points for _, points in pairs))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, each once."""
        return tuple(dict.fromkeys(name for term in self.terms for name in term.columns))

    @property
    def pairs(self) -> list[tuple[Term, float]]:
        """Each term with its points."""
        return list(zip(self.terms, self.points, strict=True))

    @property
    def parts(self) -> list[Amount | Condition]:
        """The slopes and conditions of all its terms."""
        return [part for term in self.terms for part in term.parts]

    def totals(self, table: Table) -> Floats:
        """Each row's total, added in the printed order so that an export can match it exactly."""
        totals = np.full(len(table), float(self.start))
        for term, points in self.pairs:
            totals += points * term.values(table)
        return totals

    def contributions(self, table: Table) -> Floats:
        """The points that each row (first axis) gets from each term (second axis)."""
        values = np.array([term.values(table) for term in self.terms])
        earned: Floats = values.reshape(len(self.terms), len(table)).T * np.array(self.points)
        return earned

    def lines(self) -> list[str]:
        """A plain list, with one aligned line for each term."""
        points = [signed(points) for points in (self.start, *self.points)]
        width = max(map(len, points))
        words = ["to start", *map(str, self.terms)]
        return [f"   {left:>{width}}   {right}" for left, right in zip(points, words, strict=True)]


def signed(points: float) -> str:
    """Write points exactly, with their sign."""
    return f"{'+' if points > 0 else ''}{grouped(points)}"
