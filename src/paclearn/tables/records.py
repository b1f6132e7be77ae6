"""Splitting delimited text into rows: carefully in Python, and a quick proof that it is regular."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Bools, Ints

SPACES = " "
"""The separator of files whose fields are divided by any run of spaces and tabs."""
NO_SEPARATOR = "\x1f"
"""The separator of files of one column."""

_NEWLINE, _QUOTE = ord("\n"), ord('"')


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
        fields = text[start:end].split(separator)
        if text.find('"', start, end) >= 0:
            found = _quoted_fields(text, start, separator)
            if found is None and not last:
                return
            # Tabs seldom stand in cells: lines that each have them are rows, whatever the quotes.
            if found and not (separator == "\t" and looks_merged(text[start : found[1]], "\t")):
                fields, end = found
        yield Record(line, text[start:end], fields)
        line += 1 + text.count("\n", start, end)
        start = end + 1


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
    if "\n" not in text:
        return False
    counts = {line.count(separator) for line in text.split("\n")}
    return len(counts) == 1 and counts != {0}


def squeezed(data: bytes) -> bytes:
    """Leave one space between the fields of whole lines, and none around them."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    blank = codes == ord(" ")
    spare = blank & np.append(True, (blank | (codes == _NEWLINE))[:-1])
    return bytes(codes[~spare].data).replace(b" \n", b"\n")


def regular_rows(
    data: bytes, separator: str, width: int, header: Sequence[str]
) -> tuple[int, Ints] | None:
    """Return the size of the whole rows in some lines, and the line where each and the next starts.

    Return None unless they all have ``width`` fields, quoted in the standard way, and none can be
    blank or the header again. Polars misreads other text without a word.
    """
    codes = np.frombuffer(data, np.uint8)
    marks = codes == ord(separator)
    ends = np.flatnonzero(codes == _NEWLINE)
    lines = np.arange(len(ends) + 1)
    if b'"' in data:
        is_quote = codes == _QUOTE
        quotes = np.flatnonzero(is_quote)
        neighbours = np.append(codes[quotes[::2] - 1], codes[quotes[1::2] + 1])
        if not _among(f'{separator}\n"')[neighbours].all():
            return None
        inside = np.logical_xor.accumulate(is_quote)
        closed = ~inside[ends]
        if width > 1 and not closed.all():
            full = _counts_between(marks, ends) == width - 1
            if (~closed[:-1] & full[:-1] & full[1:]).any():
                return None
        marks &= ~inside
        ends, lines = ends[closed], lines[np.append(True, closed)]
    if not len(ends) or (_counts_between(marks, ends) != width - 1).any():
        return None
    starts = np.append(0, ends[:-1] + 1)
    filler = f'{separator}\n" \t'
    rows = np.arange(len(ends))
    for step in range(4):
        rows = rows[_among(filler)[codes[np.minimum(starts[rows] + step, ends[rows])]]]
    if not all(data[starts[row] : ends[row]].strip(filler.encode()) for row in rows):
        return None
    if width > 1 and header and _holds_row(data, header):
        return None
    return int(ends[-1]) + 1, lines


def _holds_row(data: bytes, cells: Sequence[str]) -> bool:
    """Whether some line may consist of these cells."""
    longest = max(cells, key=len).encode()
    found = data.find(longest)
    while found >= 0:
        end = data.find(b"\n", found)
        line = data[data.rfind(b"\n", 0, found) + 1 : end]
        if all(cell.encode() in line for cell in cells):
            return True
        found = data.find(longest, end + 1)
    return False


@cache
def _among(characters: str) -> Bools:
    """A look-up table from a byte to whether it is one of some characters."""
    return np.isin(np.arange(256), list(characters.encode()))


def _counts_between(flags: Bools, ends: Ints) -> Ints:
    """Count the flags before each end and after the one before, 64 at a time."""
    packed = np.packbits(flags, bitorder="little")
    words = np.append(packed, np.zeros(8 - len(packed) % 8, np.uint8)).view("<u8")
    totals = np.cumsum(np.bitwise_count(words), dtype=np.int64)
    beyond = np.bitwise_count(words[ends >> 6] >> (ends & 63).astype(np.uint64))
    before: Ints = totals[ends >> 6] - beyond
    return np.diff(before, prepend=0)
