"""A card as one table, which is printed as text and shown on pages."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import TypeAlias

import msgspec
import numpy as np

from paclearn.arrays import Floats
from paclearn.points.blocks import Line, blocks_of
from paclearn.points.terms import BLANK_AS, Sum, signed
from paclearn.tables import Table
from paclearn.wording import listed

PAGE = 98
"""The longest line, which leaves room for the indent of a printed model."""
LONGEST_NAME = 28
_LEAST_ROOM = 30
_FEW_CLASSES = 5
_Row: TypeAlias = tuple[str, str, list[str]]


class LineRows(msgspec.Struct, frozen=True, array_like=True):
    """The share of the training rows on a line, and the share of those in the positive class."""

    line: str
    share: float
    rate: float


def line_rows(total: Sum, table: Table, positive: Floats, weights: Floats) -> tuple[LineRows, ...]:
    """Tally these rows, of which some are positive, by the lines that they fall on."""
    tallies = []
    for block in blocks_of(total):
        for line, rows in zip(block.lines, block.covers(table), strict=True):
            if held := float(rows @ weights):
                shares = np.round([held / weights.sum(), rows @ (positive * weights) / held], 4)
                tallies.append(LineRows(block.sentence(line), *shares.tolist()))
    return tuple(tallies)


@dataclass(frozen=True)
class CardTable:
    """Sums that have the same lines, with a column of points for each; ``str`` gives the text.

    ``headings`` stand over the columns of points, and then over the two of ``tallies``. A page
    has room for ``titles`` in their place.
    """

    sums: Sequence[Sum]
    headings: Sequence[str] = ()
    titles: Sequence[str] = ("Points",)
    tallies: Sequence[LineRows] = ()
    write: Callable[[float], str] = signed

    def blocks(self) -> Iterator[tuple[str, list[tuple[Line, list[str]]]]]:
        """Each block's name, and its lines with their figures. Any start comes first."""
        seen = {
            one.line: [_share_words(one.share), _share_words(one.rate)]
            for one in self.tallies
            if one.share < 1
        }
        starts = [total.start for total in self.sums]
        if any(starts) or not self.sums[0].terms:
            yield "to start", [(Line("", 0), list(map(self.write, starts)))]
        for block, *others in zip(*map(blocks_of, self.sums), strict=True):
            lines = []
            for alike in zip(block.lines, *(other.lines for other in others), strict=True):
                cells = [self.write(line.points) for line in alike]
                lines.append((alike[0], cells + seen.get(block.sentence(alike[0]), [])))
            yield block.name, lines

    @property
    def scale(self) -> float:
        """What turns a line's `reach` into a share of the largest; 0 if there are several sums."""
        reaches = [abs(line.reach) for block in blocks_of(self.sums[0]) for line in block.lines]
        return (len(self.sums) == 1) / (max(reaches, default=0) or 1)

    def __str__(self) -> str:
        """A table that is too wide comes in parts, and a footnote says how slopes read blanks.

        Among many classes, a combination names those that it is for.
        """
        count, rows = len(self.sums), [("", "", list(self.headings))] if self.headings else []
        combinations: list[_Row] = []
        blanks: list[str] = []
        for name, lines in self.blocks():
            for place, (line, cells) in enumerate(lines):
                if BLANK_AS in (words := line.words) and line.is_slope:
                    words, _, blank = words.partition(BLANK_AS)
                    blanks.append(f"{blank[:-1]} in {name}")
                if count > _FEW_CLASSES and any(len(term.parts) != 1 for term in line.terms):
                    earned = zip(self.headings, cells, strict=True)
                    said = ", ".join(f"{label} {cell}" for label, cell in earned if cell != "0")
                    combinations.append((name, f"{words}: {said}", []))
                else:
                    rows.append(("" if place else name, words, cells))
        for panels in range(1, count + 1):
            size = math.ceil(count / panels) + 2 * bool(self.tallies)
            parts = [
                [(name, words, cells[first : first + size]) for name, words, cells in rows]
                for first in range(0, count, size)
            ]
            if all(_layout(part)[2] >= _LEAST_ROOM for part in parts):
                break
        text = "\n\n".join("\n".join(_aligned(part)) for part in (*parts, combinations) if part)
        footnote = _wrapped(f"A blank reads as {listed(blanks)}.", PAGE) if blanks else []
        return "\n".join([text, *footnote])


Layout: TypeAlias = list[str | CardTable]
"""Lines of text, with whole tables among them."""


def _layout(rows: Sequence[_Row]) -> tuple[int, list[int], int]:
    """The width of the names, of each column of figures with its gap, and of what is left."""
    count = max(len(cells) for *_, cells in rows)
    widths = [max(len(cells[at]) for *_, cells in rows if at < len(cells)) for at in range(count)]
    left = max(len(name) for name, *_ in rows if len(name) <= LONGEST_NAME) + 2
    widths = [width + 1 + (count <= _FEW_CLASSES) for width in widths]
    return left, widths, PAGE - left - sum(widths)


def _aligned(rows: Sequence[_Row]) -> Iterator[str]:
    left, widths, room = _layout(rows)
    room = min(max(room, _LEAST_ROOM), max(len(words) for _, words, _ in rows))
    for name, words, cells in rows:
        first, *more = _wrapped(words, room)
        above = _wrapped(name, PAGE) if len(name) > LONGEST_NAME else []
        figures = "".join(map(str.rjust, cells, widths))
        yield from (*above, f"{'' if above else name:<{left}}{first:<{room}}{figures}".rstrip())
        yield from (" " * left + rest for rest in more)


def _wrapped(words: str, room: int) -> list[str]:
    if len(words) <= room:
        return [words]
    return wrap(words, room, subsequent_indent="  ", break_on_hyphens=False)


def _share_words(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0095 else f"{share:.0%}"
