"""Folding text, and finding its fragments.

A set of fragments is a trie in one open-addressed table. The key of a fragment is the slot of its
prefix joined with its last character, so lookups are exact. A key of zero is an empty slot.
"""

import numpy as np
from numba import uint64

from paclearn.arrays import Floats, Ints
from paclearn.compiling import kernel

SPACE = 32
_MIXER = np.uint64(0x9E3779B97F4A7C15)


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
def _slot(keys: Ints, key: int) -> int:
    """Where a key is, or would go."""
    mask = uint64(len(keys) - 1)
    slot = (uint64(key) * _MIXER >> uint64(32)) & mask
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + uint64(1)) & mask
    return np.int64(slot)  # type: ignore[return-value]


@kernel
def extend(
    letters: Ints, rows: Ints, places: Ints, prefixes: Ints, keys: Ints, tallies: Ints
) -> int:
    """Add the letter at each place to its prefix, and leave the result's slot in ``prefixes``.

    For each slot, ``tallies`` gets the number of rows that hold it, the last of them (from 1),
    and a place where it ends. Returns -1 if the table grows too full, else the slots used.
    """
    used = 0
    for at in range(len(places)):
        key = (prefixes[at] + 1) << 21 | letters[places[at]]
        slot = prefixes[at] = _slot(keys, key)
        if keys[slot] == 0:
            keys[slot], tallies[slot, 2] = key, places[at]
            used += 1
            if 4 * used > 3 * len(keys):
                return -1
        tallies[slot, 0] += tallies[slot, 1] != rows[at] + 1
        tallies[slot, 1] = rows[at] + 1
    return used


@kernel
def plant(letters: Ints, offsets: Ints, keys: Ints, indices: Ints) -> None:
    """Put each fragment into the trie, and its index into ``indices`` at its slot."""
    for index in range(len(offsets) - 1):
        slot = -1
        for place in range(offsets[index], offsets[index + 1]):
            key = (slot + 1) << 21 | letters[place]
            slot = _slot(keys, key)
            keys[slot] = key
        indices[slot] = index


@kernel
def match(
    letters: Ints,
    offsets: Ints,
    keys: Ints,
    indices: Ints,
    found: Ints,
    starts: Ints,
    ends: Ints,
) -> int:
    """List each row's fragments in ``found``, and their places in ``starts``, as far as each fits.

    Returns how many there are.
    """
    last_row = np.full(len(keys), -1, np.int32)
    count = 0
    for row in range(len(offsets) - 1):
        stop = offsets[row + 1]
        for start in range(offsets[row], stop):
            slot = -1
            for place in range(start, stop):
                slot = _slot(keys, (slot + 1) << 21 | letters[place])
                if keys[slot] == 0:
                    break
                if indices[slot] >= 0 and last_row[slot] != row:
                    last_row[slot] = row
                    if count < len(found):
                        found[count] = indices[slot]
                    if count < len(starts):
                        starts[count] = start
                    count += 1
        ends[row + 1] = count
    return count


@kernel
def add_points(found: Ints, ends: Ints, points: Floats, totals: Floats) -> None:
    """Write the sum of the points of each text's fragments."""
    for row in range(len(totals)):
        total = 0.0
        for cell in range(ends[row], ends[row + 1]):
            total += points[found[cell]]
        totals[row] = total
