"""A sum as a card: one block for each column, then one for each combination.

Blocks are derived from a sum's terms and never stored, so any sum has them.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from paclearn.arrays import Bools, Floats
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.terms import BLANK_AS, Amount, Conjunction, Sum, Term
from paclearn.tables import Table
from paclearn.wording import listed, quoted

REST = "anything else"


@dataclass(frozen=True)
class Line:
    """Words and points. It covers the rows where one of ``terms`` counts, or with none, the rest.

    A slope's one term is an `Amount`, and its points are for each step.
    """

    words: str
    points: float
    terms: tuple[Term, ...] = ()

    @property
    def is_slope(self) -> bool:
        """Whether its points are earned once for each step."""
        return any(isinstance(term, Amount) for term in self.terms)


@dataclass(frozen=True)
class Block:
    """The lines about one column, or one combination. ``part`` holds its terms of the sum."""

    name: str
    lines: tuple[Line, ...]
    part: Sum

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return self.part.columns

    @property
    def is_combination(self) -> bool:
        """Whether it is one line of several conditions."""
        return _subject(self.part.terms[0]) is None

    def points(self, table: Table) -> Floats:
        """What each row gets from this block."""
        return self.part.totals(table)

    def covers(self, table: Table) -> Bools:
        """Whether each line (first axis) covers each row.

        The pieces of a slope share out the rows that have a value, as bands would.
        """
        slopes = [term for term in self.part.terms if isinstance(term, Amount)]
        covered = np.zeros((len(self.lines), len(table)), dtype=bool)
        for rows, line in zip(covered, self.lines, strict=True):
            for term in line.terms:
                if isinstance(term, Amount):
                    values = term.filled(term.feature.values(table))
                    start = term.low if any(_starts_below(one, term) for one in slopes) else None
                    later = (one.low for one in slopes if _starts_below(term, one))
                    rows |= (values >= (-math.inf if start is None else start)) & (
                        values < min((low for low in later if low is not None), default=math.inf)
                    )
                else:
                    rows |= term.values(table) > 0
        covered[[not line.terms for line in self.lines]] = ~covered.any(axis=0)
        return covered

    def sentence(self, line: Line) -> str:
        """One of its lines, in words that stand alone."""
        if line.is_slope or self.is_combination:
            return str(line.terms[0])
        return f"{self.name} is {line.words}"


def blocks_of(total: Sum) -> tuple[Block, ...]:
    """Gather a sum's terms by column, in the order of their first terms, combinations last."""
    groups: dict[str | int, list[tuple[Term, float]]] = {}
    for place, pair in enumerate(zip(total.terms, total.points, strict=True)):
        groups.setdefault(_subject(pair[0]) or place, []).append(pair)
    singles, combinations = [], []
    for subject, pairs in groups.items():
        part = Sum(0.0, tuple(term for term, _ in pairs), tuple(points for _, points in pairs))
        if isinstance(subject, str):
            singles.append(Block(subject, tuple(_lines(part)), part))
            continue
        term = part.terms[0]
        name = "both" if isinstance(term, Conjunction) and len(term.conditions) == 2 else "all of"
        combinations.append(Block(name, (Line(str(term), part.points[0], (term,)),), part))
    return (*singles, *combinations)


def plain_blocks(total: Sum, show: Callable[[float], float] = float) -> list[dict[str, Any]]:
    """The blocks as ``--json`` prints them."""
    return [
        {
            "columns": list(block.columns),
            "lines": [{"words": line.words, "points": show(line.points)} for line in block.lines],
        }
        for block in blocks_of(total)
    ]


def _subject(term: Term) -> str | None:
    """The name of the one thing that a term is about."""
    if isinstance(term, Amount):
        return term.feature.name
    if isinstance(term, Conjunction) and len(term.conditions) == 1:
        return term.conditions[0].feature.name
    return None


def _lines(part: Sum) -> list[Line]:
    slopes: list[Line] = []
    earning: list[tuple[Condition, float]] = []
    for term, points in zip(part.terms, part.points, strict=True):
        if isinstance(term, Amount):
            slopes.append(Line(term.words, points, (term,)))
        elif isinstance(term, Conjunction):
            earning.append((term.conditions[0], points))
    # The pieces of a slope read a blank alike, so the last says it for all.
    for at, (line, later) in enumerate(pairwise(slopes)):
        if (said := line.words.partition(BLANK_AS)[2]) and later.words.endswith(said):
            slopes[at] = replace(line, words=line.words.partition(BLANK_AS)[0])
    blanks = [(one, points) for one, points in earning if isinstance(one, Blank)]
    ranges = [(one, points) for one, points in earning if _is_band(one)]
    sets = [(one, points) for one, points in earning if isinstance(one, Among)]
    # A denial gives points to the rows that other lines cover too.
    denied = any(one.negated for one, _ in blanks)
    if slopes or denied or not (ranges or sets):
        lines = [*slopes, *(_line(*pair) for pair in earning)]
        return lines if slopes else [*lines, Line(REST, 0.0)]
    codes = [_line(*pair) for pair in earning if pair not in (*blanks, *ranges, *sets)]
    rest = sum(points for one, points in sets if one.negated)
    codes += [_line(one, points + rest) for one, points in blanks]
    if sets:
        other = sets[0][0].other
        words = REST if other is None else f"{quoted(other)}, or {REST}"
        return [*_groups(sets), *codes, Line(words, rest)]
    return [*_bands(ranges, with_blank=not blanks), *codes]


def _starts_below(one: Amount, other: Amount) -> bool:
    return other.low is not None and (one.low is None or one.low < other.low)


def _is_band(condition: Condition) -> bool:
    return isinstance(condition, Between) and not condition.includes_high


def _line(condition: Condition, points: float) -> Line:
    return Line(condition.words, points, (Conjunction((condition,)),))


def _bands(earning: Sequence[tuple[Condition, float]], *, with_blank: bool) -> Iterator[Line]:
    """Cut the whole range wherever a term does. A blank joins a band that earns nothing."""
    ranges = [(one, points) for one, points in earning if isinstance(one, Between)]
    first = ranges[0][0]
    cuts = sorted({cut for one, _ in ranges for cut in (one.low, one.high) if cut is not None})
    blank = _line(Blank(first.feature), 0.0)
    for low, high in pairwise([None, *cuts, None]):
        start = -math.inf if low is None else low
        earned = [points for one, points in ranges if one.admits(start)]
        line = _line(Between(first.feature, low, high, seen=first.seen), sum(earned))
        if with_blank and not earned:
            with_blank = False
            line = replace(line, words=f"{line.words}, or blank", terms=line.terms + blank.terms)
        yield line
    if with_blank:
        yield blank


def _groups(sets: Sequence[tuple[Among, float]]) -> Iterator[Line]:
    """One line for the categories that the same terms name."""
    groups: dict[tuple[bool, ...], list[str]] = {}
    for value in dict.fromkeys(value for one, _ in sets for value in one.values):
        holds = tuple((value in one.values) != one.negated for one, _ in sets)
        groups.setdefault(holds, []).append(value)
    for holds, values in groups.items():
        points = sum(points for (_, points), held in zip(sets, holds, strict=True) if held)
        among = Conjunction((Among(sets[0][0].column, tuple(values)),))
        yield Line(listed([quoted(value) for value in values], "or"), points, (among,))
