"""Folding text, and finding its fragments.

A set of fragments is a trie in one open-addressed table. The key of a fragment is the slot of its
prefix joined with its last character, so lookups are exact. A key of zero is an empty slot.
"""

import numpy as np
from numba import uint64

from paclearn.arrays import Bools, Floats, Ints
from paclearn.compiling import inlined, kernel

SPACE = 32
_SHORT = 4
_NO_LETTER = 2**21 - 1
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


@inlined
def _slot(keys: Ints, key: int) -> int:
    """Where a key is, or would go."""
    mask = uint64(len(keys) - 1)
    slot = (uint64(key) * _MIXER >> uint64(32)) & mask
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + uint64(1)) & mask
    return slot  # type: ignore[no-any-return]


@kernel
def extend(
    letters: Ints, ends: Ints, last: int, places: Ints, slots: Ints, keys: Ints, tallies: Ints
) -> bool:
    """Add the letter ``last`` beyond each place to the prefix in ``slots``, and leave its slot.

    Text i has ``places[ends[i]:ends[i + 1]]``. For each slot, ``tallies`` gets the number of texts
    that hold it, the last of them (from 1), and a place. Returns whether the table had room.
    """
    room = len(keys) // 3
    for row in range(1, len(ends)):
        for at in range(uint64(ends[row - 1]), uint64(ends[row])):
            key = (slots[at] + 1) << 21 | letters[uint64(places[at] + last)]
            slots[at] = slot = _slot(keys, key)
            if keys[slot] == 0:
                keys[slot], tallies[slot, 2] = key, places[at]
                if not (room := room - 1):
                    return False
            tallies[slot, 0] += tallies[slot, 1] != row
            tallies[slot, 1] = row
    return True


@kernel
def narrow(offsets: Ints, length: int, ends: Ints, places: Ints, slots: Ints, grows: Bools) -> None:
    """Keep, at the front, the places whose slot ``grows`` and whose text has another letter."""
    count = stop = uint64(0)
    for row in range(1, len(ends)):
        start, stop, limit = stop, uint64(ends[row]), offsets[row] - length
        for at in range(start, stop):
            place, slot = places[count], slots[count] = places[at], slots[at]
            count += uint64(grows[uint64(slot)] & (place < limit))
        ends[row] = count


@kernel
def plant(letters: Ints, offsets: Ints, keys: Ints, indices: Ints, grows: Bools) -> None:
    """Put each fragment into the trie, its index at its slot, and mark the slots that lead on."""
    for index in range(len(offsets) - 1):
        slot = -1
        for place in range(offsets[index], offsets[index + 1]):
            grows[slot] |= slot >= 0
            key = (slot + 1) << 21 | letters[place]
            slot = np.int64(_slot(keys, key))  # type: ignore[assignment]
            keys[slot] = key
        indices[slot] = index


@kernel
def match(
    letters: Ints,
    offsets: Ints,
    keys: Ints,
    indices: Ints,
    grows: Bools,
    found: Ints,
    starts: Ints,
    ends: Ints,
) -> int:
    """List each row's fragments in ``found``, and their places in ``starts`` unless that is empty.

    Returns how many there are, or -1 if they may not fit. Short fragments are looked up a length
    at a time, and listed without branches, so that no lookup waits for the one before it.
    """
    last_row, one = np.full(len(keys), -1, np.int32), uint64(1)
    slots, count = np.empty((_SHORT, 0), np.int64), 0
    for row in range(len(offsets) - 1):
        first, size = uint64(offsets[row]), uint64(offsets[row + 1] - offsets[row])
        if size > slots.shape[1]:
            slots = np.empty((_SHORT, 2 * np.int64(size)), np.int64)
        for last in range(_SHORT):
            for at in range(size):
                place = at + uint64(last)
                letter = letters[first + place] if place < size else _NO_LETTER
                prefix = slots[last - 1, at] + 1 if last else 0
                slots[last, at] = _slot(keys, prefix << 21 | letter)
        for at in range(size):
            if count + np.int64(size) + _SHORT > len(found):
                return -1
            before = count
            for last in range(_SHORT):
                found[uint64(count)] = index = indices[uint64(slots[last, at])]
                count += (index >= 0) & (last_row[uint64(index + 1)] != row)
                last_row[uint64(index + 1)] = row
            slot, place = uint64(slots[_SHORT - 1, at]), at + uint64(_SHORT)
            while grows[slot] and place < size:
                slot = _slot(keys, np.int64(slot + one) << 21 | letters[first + place])
                found[uint64(count)] = index = indices[slot]
                count += (index >= 0) & (last_row[uint64(index + 1)] != row)
                last_row[uint64(index + 1)] = row
                place += one
            if len(starts):
                starts[before:count] = first + at
        ends[row + 1] = count
    return count


@kernel
def add_points(found: Ints, ends: Ints, rows: Ints, points: Floats, totals: Floats) -> None:
    """Add to each of these rows' ``totals`` the lines of ``points`` of its fragments."""
    for place, row in enumerate(rows):
        cells, total = found[ends[row] : ends[row + 1]], totals[place]
        if len(total) == 1:  # Two sums in registers do not wait for each other.
            even = odd = 0.0
            for fragment in cells:
                even, odd = odd, even + points[uint64(fragment), 0]
            total[0] = even + odd
        else:
            for fragment in cells:
                for line in range(len(total)):
                    total[line] += points[uint64(fragment), line]
