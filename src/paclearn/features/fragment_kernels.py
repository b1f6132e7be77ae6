"""Folding text, and finding its fragments.

A fragment is known by a 64-bit key: the sum of its letters times `MULTIPLIERS`. An index made
``uint64`` spares Numba the test for a negative one.
"""

import numpy as np
from numba import uint64

from paclearn.arrays import Floats, Ints
from paclearn.compiling import kernel
from paclearn.features.fragments import LONGEST

SPACE = 32
MULTIPLIERS = np.random.SeedSequence(0).generate_state(LONGEST, np.uint64) | 1
_A = 97


@kernel
def fold(data: Ints, lengths: Ints, folding: Ints, letters: Ints, offsets: Ints) -> None:
    """Decode UTF-8 texts through ``folding``, with one space at each end and between words."""
    read = written = uint64(0)
    one = uint64(1)
    for row in range(len(lengths)):
        stop = read + uint64(lengths[row])
        if read < stop:
            letters[written] = last = np.uint32(SPACE)
            written += one
            while read < stop:
                code = np.uint32(data[read])
                read += one
                if code < 0x80:
                    code = folding[code]
                else:
                    more = 1 if code < 0xE0 else 2 if code < 0xF0 else 3
                    code = np.uint32(code & (0x3F >> more))
                    for _ in range(more):
                        code = np.uint32(code << 6 | data[read] & 0x3F)
                        read += one
                    if code < len(folding):
                        code = folding[code]
                letters[written] = code
                written += uint64((code != SPACE) | (last != SPACE))
                last = code
            letters[written] = SPACE
            written += uint64(last != SPACE)
        offsets[row + 1] = written


@kernel
def _candidates(letters: Ints, start: int, stop: int, least: int, keys: Ints, spans: Ints) -> int:
    """List the keys of one text's fragments, and count them. A span is 16 * end + length - 1.

    A run of only spaces and letters from a to z needs at ``least`` so many.
    """
    count = one = two = three = word = uint64(0)
    plain, extra = 0, LONGEST
    for at in range(start, stop):
        letter = uint64(letters[uint64(at)])
        four, three = three + letter * MULTIPLIERS[3], two + letter * MULTIPLIERS[2]
        two, one = one + letter * MULTIPLIERS[1], letter * MULTIPLIERS[0]
        spaced = letter == uint64(SPACE)
        plain = min(plain + 1, least - 1) * ((letter - uint64(_A) < uint64(26)) | spaced)
        if plain < 3:
            for before, key in enumerate((one, two, three)):
                keys[count], spans[count] = key, at * LONGEST + before
                count += uint64((plain <= before) & (start + before <= at))
        keys[count], spans[count] = four, at * LONGEST + 3
        count += uint64(start + 3 <= at)
        word += letter * MULTIPLIERS[uint64(extra & LONGEST - 1)]
        keys[count], spans[count] = word, at * LONGEST + extra
        count += uint64(spaced & (extra < LONGEST))
        word, extra = (one if spaced else word), (1 if spaced else extra + 1)
    return int(count)


@kernel
def search(
    text: tuple[Ints, Ints],
    least: int,
    known: tuple[Ints, Ints, Ints],
    table: Ints,
    spare: tuple[Ints, Ints],
    matches: tuple[Ints, Ints, Ints],
    first: int,
    size: int,
) -> tuple[int, int]:
    """List each text's fragments once, from text ``first`` on; return the next text, and ``size``.

    The fragments so far count from 1, and have their ``keys`` and the last text that held each.
    Unless ``origins`` is empty, new ones are added with their spans, while the hash ``table`` has
    room. Unless ``spans`` is empty, it gets those of the matches.
    """
    (letters, offsets), (keys, holders, origins), (found, ends, spans) = text, known, matches
    (wanted, places), mask, count = spare, uint64(len(table) - 1), uint64(ends[first])
    for number in range(1, size + 1):
        slot = keys[number] >> uint64(32) & mask
        while table[slot]:
            slot = (slot + uint64(1)) & mask
        table[slot] = number
    for row in range(first, len(offsets) - 1):
        candidates = _candidates(letters, offsets[row], offsets[row + 1], least, wanted, places)
        if len(origins) and 2 * (size + candidates) > len(table):
            return row, size
        # Each key gives way to its number. In loops of their own, lookups need not wait in turn.
        for at in range(uint64(candidates)):
            key = wanted[at]
            slot = key >> uint64(32) & mask
            while (table[slot] != 0) & (keys[table[slot]] != key):
                slot = (slot + uint64(1)) & mask
            if len(origins) and not table[slot]:
                origins[size], size = places[at], size + 1
                table[slot], keys[size] = size, key
            wanted[at] = table[slot]
        for at in range(uint64(candidates)):
            number = wanted[at]
            wanted[at], holders[number] = number * uint64(holders[number] != row + 1), row + 1
        for at in range(uint64(candidates)):
            found[count] = wanted[at] - uint64(1)
            if len(spans):
                spans[count] = places[at]
            count += uint64(wanted[at] != 0)
        ends[row + 1] = count
    return len(offsets) - 1, size


@kernel
def tally(found: Ints, ends: Ints, rows: Ints, codes: Ints, counts: Floats) -> None:
    """Count each of these rows' fragments in the line of ``counts`` that its code names."""
    for place, row in enumerate(rows):
        for cell in range(uint64(ends[row]), uint64(ends[row + 1])):
            counts[uint64(codes[place]), uint64(found[cell])] += 1


@kernel
def add_points(found: Ints, ends: Ints, rows: Ints, points: Floats, totals: Floats) -> None:
    """Add to each of these rows' ``totals`` the lines of ``points`` of its fragments."""
    lines = points.shape[1]
    for place, row in enumerate(rows):
        cells = range(uint64(ends[row]), uint64(ends[row + 1]))
        if lines < 8:  # Too few for a vector, so each is added up in registers, in two halves.
            for line in range(lines):
                even = odd = 0.0
                for cell in cells:
                    even, odd = odd, even + points[uint64(found[cell]), line]
                totals[place, line] = even + odd
        else:
            for cell in cells:
                for line in range(lines):
                    totals[place, line] += points[uint64(found[cell]), line]
