"""A quick proof that delimited text is regular, on one bit for each byte.

Polars fills out short rows and merges rows at a stray quotation mark, so it gets only such text.
"""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from paclearn.arrays import Bools, Ints

_SLICE = 2**18


def regular_rows(
    data: bytes, separator: str, width: int, header: Sequence[str]
) -> tuple[int, Ints] | None:
    """Return the size of the whole rows in some lines, and the line where each and the next starts.

    Return None unless they all have ``width`` fields, quoted in the standard way, and none can be
    blank or the header again.
    """
    codes = np.frombuffer(data, np.uint8)
    marks, breaks = _bits(codes, separator), _bits(codes, "\n")
    ends = _positions(breaks)
    lines = np.arange(len(ends) + 1)
    if b'"' in data:
        quotes = _bits(codes, '"')
        inside = _running_parity(quotes)
        edges = marks | breaks | quotes
        after_edge = edges << 1 | np.append(np.uint64(1), edges[:-1] >> 63)
        before_edge = edges >> 1 | np.append(edges[1:] << 63, np.uint64(0))
        if (quotes & (inside & ~after_edge | ~inside & ~before_edge)).any():
            return None
        closed = _from(inside, ends) & 1 == 0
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
    for row in _starting_with(codes, starts, ends, filler):
        if not data[starts[row] : ends[row]].strip(filler.encode()):
            return None
    if width > 1 and header:
        lookalikes = _starting_with(codes, starts, ends, f"{filler}\ufeff{''.join(header[:2])}")
        opening = _among(f"{filler}\ufeff{''.join(header[:2])[:1]}")
        if opening[codes[starts[lookalikes]]].any() and _holds_row(data, header):
            return None
    return int(ends[-1]) + 1, lines


def _starting_with(codes: Ints, starts: Ints, ends: Ints, characters: str) -> Ints:
    """The rows whose first few bytes are all among some characters."""
    among = _among(characters)
    rows = np.flatnonzero(among[codes[starts]])
    for step in (1, 2):
        rows = rows[among[codes[np.minimum(starts[rows] + step, ends[rows])]]]
    return rows


@cache
def _among(characters: str) -> Bools:
    return np.isin(np.arange(256), list(characters.encode()))


def _holds_row(data: bytes, cells: Sequence[str]) -> bool:
    """Whether some line may consist of these cells."""
    longest = max(cells, key=len).encode()
    row = re.compile(rb"\W*".join([b"", *(re.escape(cell.encode()) for cell in cells if cell)]))
    found = data.find(longest)
    while found >= 0:
        end = data.find(b"\n", found)
        if row.match(data, data.rfind(b"\n", 0, found) + 1, end):
            return True
        found = data.find(longest, end + 1)
    return False


def _bits(codes: Ints, character: str) -> Ints:
    """Where a character stands, in words of 64 bits. Slices keep the work within the cache."""
    packed = np.zeros(len(codes) // 64 * 8 + 8, np.uint8)
    for start in range(0, len(codes), _SLICE):
        part = np.packbits(codes[start : start + _SLICE] == ord(character), bitorder="little")
        packed[start // 8 : start // 8 + len(part)] = part
    return packed.view("<u8")


def _positions(bits: Ints) -> Ints:
    words = np.flatnonzero(bits != 0)
    found = np.flatnonzero(np.unpackbits(bits[words].view(np.uint8), bitorder="little").view(bool))
    positions: Ints = words[found >> 6] << 6 | found & 63
    return positions


def _running_parity(bits: Ints) -> Ints:
    """Set each bit that has an odd number of set bits up to and including it."""
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits ^ bits << shift
    odd = bits >> 63
    carried: Ints = -(np.bitwise_xor.accumulate(odd) ^ odd)
    return bits ^ carried


def _from(bits: Ints, positions: Ints) -> Ints:
    """The rest of the word from each position on."""
    rest: Ints = bits[positions >> 6] >> (positions & 63).astype(np.uint64)
    return rest


def _counts_between(bits: Ints, ends: Ints) -> Ints:
    """Count the bits before each end and after the one before."""
    totals = np.cumsum(np.bitwise_count(bits), dtype=np.int64)
    before: Ints = totals[ends >> 6] - np.bitwise_count(_from(bits, ends))
    return np.diff(before, prepend=0)
