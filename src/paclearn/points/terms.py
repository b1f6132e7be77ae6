"""Weighted sums of terms: the form shared by every model of a table's columns."""

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.features.base import Feature
from paclearn.features.dates import Date
from paclearn.points.conditions import Condition
from paclearn.stored import Family, Stored
from paclearn.tables import Table
from paclearn.wording import number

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
        inside = self.filled(values).clip(self.low, self.high) - (self.low or 0)
        return np.where(np.isnan(inside), 0.0, inside)

    def steps(self, values: Floats) -> Floats:
        """How many times these values of its feature earn the line's points."""
        return self.counted(values) / self.per

    @property
    def words(self) -> str:
        """What it counts, where the column has been named already."""
        if isinstance(self.feature, Date) and self.low is not None:
            return self._said(f"for each {number(self.per)} days")
        if self.feature.amount_name != self.feature.name:
            return str(self)
        return self._said(f"for each {self.feature.value_words(self.per)}")

    def __str__(self) -> str:
        if isinstance(self.feature, Date) and self.low is not None:
            return self._said(f"for each {number(self.per)} days of {self.feature.name}")
        step = self.feature.value_words(self.per)
        return self._said(f"for each {step} of {self.feature.amount_name}")

    def _said(self, words: str) -> str:
        dated = isinstance(self.feature, Date) and self.low is not None
        write = self.feature.code_words if dated else self.feature.value_words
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

    def reasons(
        self, table: Table, directions: Floats, most: int = 3, *, factors: bool = False
    ) -> list[str]:
        """For each row, the lines that push its total furthest in its direction (+1 or -1).

        A line is given with the points that this row gets from it, or as the factor whose
        log they are.
        """
        earned = self.contributions(table)
        pushes = earned * directions[:, None]
        strongest = np.argsort(-pushes, axis=1, kind="stable")[:, :most]
        words = pl.Series(list(map(str, self.terms)), dtype=pl.String)
        rows, reasons = np.arange(len(table)), []
        for lines in strongest.T:
            worths = pl.Series(earned[rows, lines])
            points = (worths.exp() if factors else worths).round_sig_figs(4).cast(pl.String)
            signs = pl.Series(["times "] * 2 if factors else ["", "+"])
            sign = signs.gather((directions > 0).astype(np.int8))
            reason = words.gather(lines) + " (" + sign + points.str.strip_suffix(".0") + ")"
            reasons.append(pl.when(pl.Series(pushes[rows, lines] > 0)).then(reason))
        start = f"the starting points ({signed(self.start)})"
        if factors:
            start = f"the starting amount ({number(float(f'{np.exp(self.start):.12g}'))})"
        if not reasons:
            return [start] * len(table)
        joined = pl.concat_str(reasons, separator="; ", ignore_nulls=True).replace("", start)
        return pl.select(joined).to_series().to_list()

    def lines(self) -> list[str]:
        """A plain list, with one aligned line for each term."""
        points = [signed(points) for points in (self.start, *self.points)]
        width = max(map(len, points))
        words = ["to start", *map(str, self.terms)]
        return [f"   {left:>{width}}   {right}" for left, right in zip(points, words, strict=True)]


def signed(points: float) -> str:
    """Write points exactly, with their sign."""
    return f"{'+' if points > 0 else ''}{number(points)}"
