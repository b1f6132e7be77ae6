"""Splitting delimited text into rows: carefully, or at a glance where it is regular."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Bools, Ints

SPACES = " "
"""The separator of files whose fields are divided by any run of spaces and tabs."""
NO_SEPARATOR = "\x1f"
"""The separator of files of one column."""


class Record(NamedTuple):
    """One row: its line, from 0, the text it was read from, and its fields."""

    line: int
    text: str
    fields: list[str]


@cache
def _field(separator: str) -> re.Pattern[str]:
    """Match a quoted field, one whose quote is still open at the end, or a bare one."""
    mark, pad = re.escape(separator), "" if separator == SPACES else " *+"
    inside = '(?:[^"]++|"")*+'
    return re.compile(rf'{pad}"({inside})"{pad}(?=[{mark}\n])|({pad}"{inside}\Z)|([^{mark}\n]*)')


def records(text: str, separator: str, *, last: bool) -> Iterator[Record]:
    """Split whole lines into rows, stopping at a quote that a later piece of text may close.

    A quotation mark counts only where a pair of them encloses a whole field.
    """
    start = line = 0
    while start < len(text):
        end = text.index("\n", start)
        row = text[start:end]
        fields = row.split(separator)
        if '"' in row:
            found = _quoted_fields(text, start, separator)
            if found is None and not last:
                return
            # Tabs seldom stand in cells: lines that each have them are rows, whatever the quotes.
            if found and not (separator == "\t" and looks_merged(text[start : found[1]], "\t")):
                fields, end = found
                row = text[start:end]
        yield Record(line, row, fields)
        line, start = line + 1 + row.count("\n"), end + 1


def _quoted_fields(text: str, position: int, separator: str) -> tuple[list[str], int] | None:
    fields = []
    while (match := _field(separator).match(text, position)) and match[2] is None:
        fields.append(match[3] if match[1] is None else match[1].replace('""', '"'))
        if text[match.end()] == "\n":
            return fields, match.end()
        position = match.end() + 1
    return None


def looks_merged(text: str, separator: str) -> bool:
    """Whether a row of several lines has the same separators on each, as separate rows would."""
    if "\n" not in text or separator not in text:
        return False
    return len({line.count(separator) for line in text.split("\n")}) == 1


def squeezed(data: bytes) -> bytes:
    """Leave one space between the fields of whole lines, and none around them."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    blank = codes == ord(" ")
    spare = blank & np.append(True, (blank | (codes == ord("\n")))[:-1])
    return bytes(codes[~spare].data).replace(b" \n", b"\n")


def regular_rows(
    data: bytes, separator: str, width: int, header: Sequence[str]
) -> tuple[int, range | Ints] | None:
    """Return the size of the whole rows in some lines, and the line where each and the next starts.

    Return None unless they all have ``width`` fields, quoted in the standard way, and none can be
    blank or the header again. Polars fills out short rows and merges rows at a stray quotation
    mark, so it gets only such text.
    """
    codes = np.frombuffer(data, np.uint8)
    flags = np.ones(len(codes) + 1, dtype=bool)  # Used twice, as fresh memory is the main cost.
    np.equal(codes, ord("\n"), out=flags[1:])
    starts = np.flatnonzero(flags)
    marks = np.equal(codes, ord(separator), out=flags[1:])
    lines: range | Ints = range(len(starts))

    def have_width(starts: Ints) -> Bools:
        """Sums of bytes are quick but wrap round, which the total below would show."""
        ones, kind = marks[: starts[-1]].view(np.uint8), np.min_scalar_type(width)
        full: Bools = np.add.reduceat(ones, starts[:-1], dtype=kind) == width - 1
        return full

    if b'"' in data:
        quotes = codes == ord('"')
        inside, edges, ends = _running_parity(quotes), marks | quotes, starts[1:] - 1
        edges[ends] = True
        opening, closing = quotes & inside, quotes & ~inside
        if (opening[1:] > edges[:-1]).any() or (closing[:-1] > edges[1:]).any():
            return None
        unclosed = inside[ends]
        if width > 1 and unclosed.any():
            full = have_width(starts)
            if (unclosed[:-1] & full[:-1] & full[1:]).any():
                return None  # They may be separate rows.
        marks &= ~inside
        lines = np.flatnonzero(np.append(True, ~unclosed))
        starts = starts[lines]
    rows, size = len(starts) - 1, int(starts[-1])
    if not rows or np.count_nonzero(marks[:size]) != rows * (width - 1):
        return None
    odd = _has_odd_row(data, starts[:-1], separator, header if width > 1 else ())
    return None if odd or not have_width(starts).all() else (size, lines)


def _has_odd_row(data: bytes, starts: Ints, separator: str, header: Sequence[str]) -> bool:
    """Whether a row may be blank or the header again. Its first two bytes mostly show it is not."""
    codes, filler = np.frombuffer(data, np.uint8), f'{separator}" \t'
    names = list(filter(None, header))[:5]
    suspect = np.zeros(256, dtype=bool)
    suspect[list(f"{filler}\n\ufeff{''.join(names)[:2]}".encode())] = True
    starts = starts[suspect.take(codes.take(starts))]
    starts = starts[suspect[codes.take(starts + 1, mode="clip")] | (codes[starts] == ord("\n"))]
    blank, again = f"[{re.escape(filler)}]*+\n", r"[^\w\n]*".join(["", *map(re.escape, names)])
    return any(map(re.compile(f"{blank}|{again or blank}".encode()).match, repeat(data), starts))


def _running_parity(flags: Bools) -> Bools:
    """Where an odd number of flags have been met. NumPy's own accumulation is ten times slower."""
    packed = np.packbits(flags, bitorder="little")
    words = np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    odd = words >> 63
    words ^= -(np.bitwise_xor.accumulate(odd) ^ odd)
    return np.unpackbits(words.view(np.uint8), count=len(flags), bitorder="little").view(bool)
