"""Laying a card out as text."""

import math
from collections.abc import Callable, Iterator, Sequence
from textwrap import wrap
from typing import TypeAlias

import msgspec
import numpy as np

from paclearn.arrays import Floats
from paclearn.points.blocks import Block, blocks_of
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


def card_lines(
    sums: Sequence[Sum],
    headings: Sequence[str] = (),
    tallies: Sequence[LineRows] = (),
    write: Callable[[float], str] = signed,
) -> list[str]:
    """One table, with a column of points for each sum; none if their lines differ.

    ``headings`` stand over the columns of points, and then over the two of ``tallies``. A table
    that is too wide comes in parts. Among many classes, a combination names those that it is for.
    A footnote says how slopes read blanks.
    """
    cards = [blocks_of(total) for total in sums]
    if len({tuple(map(_wording, card)) for card in cards}) > 1:
        return []
    seen = {
        one.line: [share_words(one.share), share_words(one.rate)]
        for one in tallies
        if one.share < 1
    }
    rows = [("", "", list(headings))] if headings else []
    if any(total.start for total in sums) or not cards[0]:
        rows.append(("to start", "", [write(total.start) for total in sums]))
    notes: list[_Row] = []
    blanks: list[str] = []
    for blocks in zip(*cards, strict=True):
        for place, line in enumerate(blocks[0].lines):
            points = [block.lines[place].points for block in blocks]
            if len(sums) > _FEW_CLASSES and blocks[0].is_combination:
                earned = (
                    f"{name} {write(one)}"
                    for name, one in zip(headings, points, strict=True)
                    if one
                )
                notes.append((blocks[0].name, f"{line.words}: {', '.join(earned)}", []))
                continue
            cells = [*map(write, points), *seen.get(blocks[0].sentence(line), [])]
            words, _, blank = (
                line.words.partition(BLANK_AS) if line.is_slope else (line.words, "", "")
            )
            rows.append(("" if place else blocks[0].name, words, cells))
            blanks += [f"{blank[:-1]} in {blocks[0].name}"] * bool(blank)
    for panels in range(1, len(sums) + 1):
        size = math.ceil(len(sums) / panels) + 2 * bool(tallies)
        parts = [
            [(name, words, cells[first : first + size]) for name, words, cells in rows]
            for first in range(0, len(sums), size)
        ]
        if all(_room(part) >= _LEAST_ROOM for part in parts):
            break
    lines = [line for part in (*parts, notes) if part for line in ("", *_aligned(part))][1:]
    return lines + (_wrapped(f"A blank reads as {listed(blanks)}.", PAGE) if blanks else [])


def _layout(rows: Sequence[_Row]) -> tuple[int, list[int]]:
    """The width of the names, and of each column of figures, with the gap before it."""
    count = max(len(cells) for *_, cells in rows)
    widths = [max(len(cells[at]) for *_, cells in rows if at < len(cells)) for at in range(count)]
    left = max(len(name) for name, *_ in rows if len(name) <= LONGEST_NAME) + 2
    return left, [width + 1 + (count <= _FEW_CLASSES) for width in widths]


def _room(rows: Sequence[_Row]) -> int:
    left, widths = _layout(rows)
    return PAGE - left - sum(widths)


def _aligned(rows: Sequence[_Row]) -> Iterator[str]:
    left, widths = _layout(rows)
    room = min(max(_room(rows), _LEAST_ROOM), max(len(words) for _, words, _ in rows))
    for name, words, cells in rows:
        first, *more = _wrapped(words, room)
        above = _wrapped(name, PAGE) if len(name) > LONGEST_NAME else []
        figures = "".join(map(str.rjust, cells, widths))
        yield from (*above, f"{'' if above else name:<{left}}{first:<{room}}{figures}".rstrip())
        yield from (" " * left + rest for rest in more)


def _wording(block: Block) -> tuple[str, ...]:
    return (block.name, *(line.words for line in block.lines))


def _wrapped(words: str, room: int) -> list[str]:
    if len(words) <= room:
        return [words]
    return wrap(words, room, subsequent_indent="  ", break_on_hyphens=False)


def share_words(share: float) -> str:
    """A line's share of the rows, or its rate."""
    return f"{share:.1%}" if 0 < share < 0.0095 else f"{share:.0%}"
