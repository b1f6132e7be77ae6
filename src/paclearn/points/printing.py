"""Laying a card out as text."""

from collections.abc import Callable, Sequence
from textwrap import wrap

import msgspec

from paclearn.points.blocks import Block, blocks_of
from paclearn.points.terms import Sum, signed

PAGE = 98
"""The longest line, which leaves room for the indent of a printed model."""
_LONGEST_NAME = 28
_LEAST_ROOM = 24


class Tally(msgspec.Struct, frozen=True, array_like=True):
    """The share of the training rows on a line, and the share of those in the positive class."""

    line: str
    share: float
    rate: float


def card_lines(
    sums: Sequence[Sum],
    headings: Sequence[str] = (),
    tallies: Sequence[Tally] = (),
    write: Callable[[float], str] = signed,
) -> list[str]:
    """One table, with a column of points for each sum; none if they differ or do not fit.

    ``headings`` stand over the columns of points, and then over the two of ``tallies``.
    """
    cards = [blocks_of(total) for total in sums]
    if len({tuple(map(_wording, card)) for card in cards}) > 1:
        return []
    seen = {one.line: [share_words(one.share), share_words(one.rate)] for one in tallies}
    rows = [("", "", list(headings))] if headings else []
    rows.append(("to start", "", [write(total.start) for total in sums]))
    for blocks in zip(*cards, strict=True):
        for place, line in enumerate(blocks[0].lines):
            cells = [write(block.lines[place].points) for block in blocks]
            cells += seen.get(blocks[0].sentence(line), [])
            rows.append(("" if place else blocks[0].name, line.words, cells))
    count = max(len(cells) for *_, cells in rows)
    widths = [max(len(cells[at]) for *_, cells in rows if at < len(cells)) for at in range(count)]
    gap = "  " if len(sums) < 5 else " "
    left = max(len(name) for name, *_ in rows if len(name) <= _LONGEST_NAME) + 2
    room = PAGE - left - sum(widths) - len(gap) * count
    if room < _LEAST_ROOM and len(sums) > 1:
        return []
    room = min(max(room, _LEAST_ROOM), max(len(words) for _, words, _ in rows))
    lines = []
    for name, words, cells in rows:
        first, *more = _wrapped(words, room)
        above = _wrapped(name, PAGE) if len(name) > _LONGEST_NAME else []
        figures = "".join(gap + cell.rjust(size) for cell, size in zip(cells, widths, strict=False))
        lines += [*above, f"{'' if above else name:<{left}}{first:<{room}}{figures}"]
        lines += [" " * left + rest for rest in more]
    return lines


def _wording(block: Block) -> tuple[str, ...]:
    return (block.name, *(line.words for line in block.lines))


def _wrapped(words: str, room: int) -> list[str]:
    if len(words) <= room:
        return [words]
    return wrap(words, room, subsequent_indent="  ", break_on_hyphens=False)


def share_words(share: float) -> str:
    """A line's share of the rows, or its rate."""
    return f"{share:.1%}" if 0 < share < 0.0095 else f"{share:.0%}"
