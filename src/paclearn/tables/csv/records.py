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
) -> tuple[int, Ints] | None:
    """Return the size of the whole rows in some lines, and the line where each and the next starts.

    Return None unless they all have ``width`` fields, quoted in the standard way, and none can be
    blank or the header again. Polars fills out short rows and merges rows at a stray quotation
    mark, so it gets only such text.
    """
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    marks, lines = codes == ord(separator), np.arange(len(ends) + 1)

    def have_width(ends: Ints) -> Bools:
        """Sums of bytes are quick but wrap round, which the total below would show."""
        starts, ones = np.append(0, ends[:-1] + 1), marks[: ends[-1] + 1].view(np.uint8)
        full: Bools = np.add.reduceat(ones, starts, dtype=np.min_scalar_type(width)) == width - 1
        return full

    if b'"' in data:
        quotes = codes == ord('"')
        inside, edges = _running_parity(quotes), marks | quotes
        edges[ends] = True
        opening, closing = quotes & inside, quotes & ~inside
        if (opening[1:] > edges[:-1]).any() or (closing[:-1] > edges[1:]).any():
            return None
        unclosed = inside[ends]
        if width > 1 and unclosed.any():
            full = have_width(ends)
            if (unclosed[:-1] & full[:-1] & full[1:]).any():
                return None  # They may be separate rows.
        marks &= ~inside
        ends, lines = ends[~unclosed], lines[np.append(True, ~unclosed)]
    if not len(ends) or not have_width(ends).all():
        return None
    if np.count_nonzero(marks[: ends[-1]]) != len(ends) * (width - 1):
        return None
    if _has_odd_row(data, np.append(0, ends[:-1] + 1), separator, header if width > 1 else ()):
        return None
    return int(ends[-1]) + 1, lines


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
