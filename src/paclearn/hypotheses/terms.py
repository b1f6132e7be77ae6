"""Weighted sums of terms: the form shared by every model of a table's columns."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.base import Feature
from paclearn.hypotheses.conditions import Condition
from paclearn.stored import Family, Stored
from paclearn.tables import Table
from paclearn.wording import number


class Term(Family):
    """What one line of a points table counts on a row; ``str`` gives it in words."""

    __slots__ = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        raise NotImplementedError

    def values(self, table: Table) -> Floats:
        """How many times each row earns the line's points."""
        raise NotImplementedError


class Amount(Stored, Term, frozen=True, tag="amount"):
    """A number, in steps of ``per``, fractions included. A blank counts as nothing."""

    feature: Feature
    per: float = 1.0

    @property
    def columns(self) -> tuple[str, ...]:
        return self.feature.columns

    def values(self, table: Table) -> Floats:
        values = self.feature.values(table)
        return np.where(np.isnan(values), 0.0, values / self.per)

    def __str__(self) -> str:
        return f"for each {number(self.per)} of {self.feature.name}"


class Conjunction(Stored, Term, frozen=True, tag="conjunction"):
    """One when all its conditions hold, else zero."""

    conditions: tuple[Condition, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for condition in self.conditions for name in condition.columns)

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

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, each once."""
        return tuple(dict.fromkeys(name for term in self.terms for name in term.columns))

    def totals(self, table: Table) -> Floats:
        """Each row's total, added in the printed order so that an export can match it exactly."""
        totals = np.full(len(table), float(self.start))
        for term, points in zip(self.terms, self.points, strict=True):
            totals += points * term.values(table)
        return totals

    def contributions(self, table: Table) -> Floats:
        """The points that each row (first axis) gets from each term (second axis)."""
        values = np.array([term.values(table) for term in self.terms])
        return values.reshape(len(self.terms), len(table)).T * np.array(self.points)

    def lines(self) -> list[str]:
        """The points table, one aligned line for each term."""
        points = [signed(points) for points in (self.start, *self.points)]
        width = max(map(len, points))
        words = ["to start", *map(str, self.terms)]
        return [f"   {left:>{width}}   {right}" for left, right in zip(points, words, strict=True)]


def signed(points: float) -> str:
    """Write points exactly, with their sign."""
    return f"{'+' if points > 0 else ''}{number(points)}"
