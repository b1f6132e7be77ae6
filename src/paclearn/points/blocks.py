"""A sum as a card: one block for each column, then one for each combination.

Blocks are derived from a sum's terms and never stored, so any sum has them.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from paclearn.arrays import Bools
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.terms import BLANK_AS, Amount, Conjunction, Sum, Term
from paclearn.tables import Table
from paclearn.wording import quoted

REST = "anything else"


class Line(NamedTuple):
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

    @property
    def reach(self) -> float:
        """The most that it can give; nothing for a slope with an open end."""
        match self.terms:
            case (Amount(_, per, low, high),):
                return 0 if low is None or high is None else self.points * (high - low) / per
        return self.points


class Block(NamedTuple):
    """The lines about one column, or one combination. ``part`` holds its terms of the sum."""

    name: str
    lines: tuple[Line, ...]
    part: Sum

    @property
    def is_combination(self) -> bool:
        """Whether it is one line of several conditions."""
        return _subject(self.part.terms[0]) is None

    def covers(self, table: Table) -> Bools:
        """Whether each line (first axis) covers each row.

        The pieces of a slope share out the rows that have a value, as bands would.
        """
        starts = [term.low for term in self.part.terms if isinstance(term, Amount)]
        first, *bends = sorted({-math.inf if low is None else low for low in starts}) or [0]
        covered = np.zeros((len(self.lines), len(table)), dtype=bool)
        for rows, line in zip(covered, self.lines, strict=True):
            for term in line.terms:
                if isinstance(term, Amount):
                    values = term.filled(term.feature.values(table))
                    piece = 0 if term.low in (None, first) else bends.index(term.low) + 1
                    ends = [-math.inf, *bends, math.inf]
                    rows |= (values >= ends[piece]) & (values < ends[piece + 1])
                else:
                    rows |= term.values(table) > 0
        covered[[not line.terms for line in self.lines]] = ~covered.any(axis=0)
        return covered

    def sentence(self, line: Line) -> str:
        """One of its lines, in words that stand alone."""
        if line.is_slope or self.is_combination:
            return str(line.terms[0])
        return f"{self.name} is {line.words}"


@lru_cache(maxsize=64)
def blocks_of(total: Sum) -> tuple[Block, ...]:
    """Gather a sum's terms by column, in the order of their first terms, combinations last."""
    groups: dict[str | int, list[tuple[Term, float]]] = {}
    for place, (term, points) in enumerate(total.pairs):
        groups.setdefault(_subject(term) or place, []).append((term, points))
    singles, combinations = [], []
    for subject, pairs in groups.items():
        part, (term, points) = Sum.of(pairs), pairs[0]
        if isinstance(subject, str):
            singles.append(Block(subject, tuple(_lines(part)), part))
        else:
            name = "both" if len(term.parts) == 2 else "all of"
            combinations.append(Block(name, (Line(str(term), points, (term,)),), part))
    return (*singles, *combinations)


def plain_blocks(total: Sum, show: Callable[[float], float] = float) -> list[dict[str, Any]]:
    """The blocks as ``--json`` prints them."""
    return [
        {
            "columns": list(block.part.columns),
            "lines": [{"words": line.words, "points": show(line.points)} for line in block.lines],
        }
        for block in blocks_of(total)
    ]


def _subject(term: Term) -> str | None:
    """The name of the one thing that a term is about."""
    return term.parts[0].feature.name if len(term.parts) == 1 else None


def _lines(part: Sum) -> list[Line]:
    pairs = list(zip(part.parts, part.points, strict=True))
    slopes = [Line(one.words, points, (one,)) for one, points in pairs if isinstance(one, Amount)]
    earning = [(one, points) for one, points in pairs if isinstance(one, Condition)]
    # The pieces of a slope read a blank alike, so the last says it for all.
    for at, (line, later) in enumerate(pairwise(slopes)):
        if (said := line.words.partition(BLANK_AS)[2]) and later.words.endswith(said):
            slopes[at] = line._replace(words=line.words.partition(BLANK_AS)[0])
    blanks = [(one, points) for one, points in earning if isinstance(one, Blank)]
    ranges = [(one, points) for one, points in earning if _is_band(one)]
    sets = [(one, points) for one, points in earning if isinstance(one, Among)]
    # A denial gives points to the rows that other lines cover too.
    denied = any(one.negated for one, _ in blanks)
    if slopes or denied or not (ranges or sets):
        lines = [*slopes, *(_line(*pair) for pair in earning)]
        return lines if slopes else [*lines, Line(REST, 0.0)]
    others = (pair for pair in earning if not isinstance(pair[0], Blank | Among))
    codes = [_line(one, points) for one, points in others if not _is_band(one)]
    rest = sum(points for one, points in sets if one.negated)
    codes += [_line(one, points + rest) for one, points in blanks]
    if sets:
        other = sets[0][0].other
        words = REST if other is None else f"{quoted(other)}, or {REST}"
        return [*_groups(sets), *codes, Line(words, rest)]
    return [*_bands(ranges, with_blank=not blanks), *codes]


def _is_band(condition: Condition) -> TypeGuard[Between]:
    return isinstance(condition, Between) and not (condition.includes_high or condition.or_blank)


def _line(condition: Condition, points: float) -> Line:
    return Line(condition.words, points, (Conjunction((condition,)),))


def _bands(ranges: Sequence[tuple[Between, float]], *, with_blank: bool) -> Iterator[Line]:
    """Cut the whole range wherever a term does. A blank joins a band that earns nothing."""
    first = ranges[0][0]
    cuts = sorted({cut for one, _ in ranges for cut in (one.low, one.high) if cut is not None})
    blank = _line(Blank(first.feature), 0.0)
    for low, high in pairwise([None, *cuts, None]):
        start = -math.inf if low is None else low
        earned = [points for one, points in ranges if one.admits(start)]
        line = _line(Between(first.feature, low, high, seen=first.seen), sum(earned))
        if with_blank and not earned:
            with_blank = False
            line = Line(f"{line.words}, or blank", line.points, line.terms + blank.terms)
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
        yield _line(Among(sets[0][0].column, tuple(values)), points)
