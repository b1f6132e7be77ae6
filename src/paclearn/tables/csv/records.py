"""Splitting delimited text into rows, carefully."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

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
    spare = blank & np.append(True, (blank | (codes == ord("\n")))[:-1])
    return bytes(codes[~spare].data).replace(b" \n", b"\n")
