"""Predicting a row and then learning from it: AROW (Crammer, Kulesza and Dredze, 2009).

It is the perceptron's update with a step size for each weight: a variance, which starts at one and
shrinks as the weight is used. ``shrinkage`` holds one minus it, so a new learner is all zeros.
Two classes share one line of weights, whose positive side is class 1; more have a line each.

Fragments are hashed into the first `FRAGMENT_SLOTS` slots. So that they can be printed, the
``ledger`` names the fragment that has the majority of each slot's updates (Boyer and Moore's vote).
"""

import numpy as np
from numba import int64, uint8, uint32, uint64

from paclearn.arrays import Floats, Ints
from paclearn.compiling import kernel, vector_kernel

FRAGMENT_SLOTS = 2**18
CONSTANT_SLOT = FRAGMENT_SLOTS
CONSTANT = 3.0
"""The value of the constant input; above one, so that the starting points are learnt first."""
CLIP = 4.0
"""A number counts up to this many standard deviations from its mean."""
UNSPACED = 0x0E00
"""From this code point on, fragments are of one and two letters; below it, of four."""

# The ledger's first four columns are a fragment's letters.
OWNER, VOTES, LAST_TEXT, TEXT_BEFORE = 4, 5, 6, 7
COUNT, MEAN, SQUARES, LEAST, GREATEST = range(5)

_SOFTNESS = 10.0
_LEAST_VARIANCE = 0.002  # The learner never quite freezes, so it can follow a slow change.
_VOTING_ENDS = 0.5  # The shrinkage after dozens of updates, when a slot's name is settled.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _add_fragments(
    text: Ints, salt: int, stamp: int, stamps: Ints, slots: Ints, places: Ints
) -> int:
    """List and count the slots of distinct fragments, with their places: 4 * end + length - 1."""
    window = size = uint64(0)
    for place in range(uint64(len(text))):
        letter = uint64(text[place])
        window = (window << uint64(16)) + letter
        if letter >= UNSPACED:
            single = ((letter ^ salt) * _MIXER) >> uint64(46)
            slots[size], places[size] = single, 4 * place
            size += uint64(stamps[single] != stamp)
            stamps[single] = stamp
            key, extra = window & uint64(2**32 - 1), uint64(1)
        elif place >= uint64(3):
            key, extra = window, uint64(3)
        else:
            continue
        slot = ((key ^ salt) * _MIXER) >> uint64(46)
        slots[size], places[size] = slot, uint64(4) * place + extra
        size += uint64(stamps[slot] != stamp)
        stamps[slot] = stamp
    return int64(size)  # type: ignore[no-any-return]


@vector_kernel
def _score(weights: Floats, line: int, slots: Ints, values: Floats) -> float:
    total = 0.0
    for cell in range(len(slots)):
        total += weights[uint64(line), slots[cell]] * values[cell]
    return total


@vector_kernel
def _update(
    weights: Floats, shrinkage: Floats, lines: Ints, slots: Ints, values: Floats, gap: float
) -> None:
    """Move the first line towards closing the ``gap``, and any second one the other way."""
    doubt = _SOFTNESS
    for line in lines:
        for cell in range(len(slots)):
            doubt += (1.0 - shrinkage[line, slots[cell]]) * values[cell] ** 2
    rate = 1 / doubt
    for line in lines:
        for cell in range(len(slots)):
            at = line, slots[cell]
            reach = (1.0 - shrinkage[at]) * values[cell]
            weights[at] += gap * rate * reach
            shrinkage[at] = min(shrinkage[at] + rate * reach * reach, 1 - _LEAST_VARIANCE)
        gap = -gap


@kernel
def _vote(
    ledger: Ints, shrinkage: Floats, text: Ints, owner: int, slots: Ints, places: Ints
) -> None:
    """Count a vote for each fragment of one text, unless that text cast one of its last two.

    It overwrites the text's ``slots`` and ``places``.
    """
    voter, undecided = uint32(1), uint64(0)
    for cell, slot in enumerate(slots):
        voter = uint32(voter * 31 + slot)
        slots[undecided], places[undecided] = slot, places[cell]
        undecided += uint64(shrinkage[slot] < _VOTING_ENDS)
    for cell in range(undecided):
        slot, end, extra = slots[cell], places[cell] >> 2, places[cell] & 3
        if ledger[slot, LAST_TEXT] == voter or ledger[slot, TEXT_BEFORE] == voter:
            continue
        vacant, same = ledger[slot, VOTES] == 0, ledger[slot, OWNER] == owner
        for at in range(4):
            letter = text[uint64(end - extra + at)] if at <= extra else uint32(0)
            same &= ledger[slot, at] == letter
            if vacant:
                ledger[slot, at] = letter
        if vacant or same:
            ledger[slot, OWNER] = owner
            ledger[slot, TEXT_BEFORE], ledger[slot, LAST_TEXT] = ledger[slot, LAST_TEXT], voter
            ledger[slot, VOTES] = min(ledger[slot, VOTES] + 1, 2**31)
        else:
            ledger[slot, VOTES] -= 1


def room_for(cells: int, texts: int) -> tuple[Ints, Ints, Floats, Ints, Ints, Ints]:
    """Room for a row: its slots, their places and values, its texts' borders, and two lines.

    Last comes a byte for each slot, which says whether the row has used it, and fits the cache.
    """
    slots, places, values = np.empty(cells, np.uint32), np.empty(cells, int), np.ones(cells)
    stamps = np.empty(FRAGMENT_SLOTS if texts else 0, np.uint8)
    return slots, places, values, np.empty(texts + 1, int), np.zeros(2, np.uint64), stamps


@kernel
def predict_then_learn(
    texts: tuple[Ints, Ints, Ints, Ints],
    cells: tuple[Floats, Ints],
    labels: Ints,
    classes: int,
    state: tuple[Floats, Floats, Ints, Floats],
    spare: tuple[Ints, Ints, Floats, Ints, Ints, Ints],
    answers: Ints,
) -> int:
    """Answer each row from the rows before it, then learn from its label unless that is negative.

    Text column j of row i is ``letters[offsets[j, i]:offsets[j, i + 1]]``. ``fixed_slots`` has a
    slot for each of the ``numbers`` and then for each category, or -1. A blank number is NaN, and
    uses the next slot. ``spare`` comes from `room_for`. Returns the updates.
    """
    (letters, offsets, owners, salts), (numbers, fixed_slots) = texts, cells
    (weights, shrinkage, ledger, moments), updates = state, 0
    slots, places, values, borders, lines, stamps = spare
    slots[0], values[0] = CONSTANT_SLOT, CONSTANT
    for row, label in enumerate(labels):
        count = 1
        for column in range(numbers.shape[1]):
            number, blank = numbers[row, column], np.isnan(numbers[row, column])
            deviation = np.sqrt(moments[column, SQUARES] / moments[column, COUNT])
            value = (number - moments[column, MEAN]) / deviation
            value = min(max(value, -CLIP), CLIP) if deviation > 0 and np.isfinite(value) else 0.0
            slots[count], values[count] = fixed_slots[row, column] + blank, 1.0 if blank else value
            count += 1
        for column in range(numbers.shape[1], fixed_slots.shape[1]):
            slots[count] = fixed_slots[row, column]
            count += fixed_slots[row, column] >= 0
        borders[0], stamp = count, uint8(row % 255 + 1)
        for slot in range(len(stamps) if stamp == 1 else 0):
            stamps[slot] = 0
        for column, salt in enumerate(salts):
            text = letters[offsets[column, row] : offsets[column, row + 1]]
            count += _add_fragments(text, salt, stamp, stamps, slots[count:], places[count:])
            borders[column + 1] = count

        own, best, strongest, used = 0.0, -np.inf, -np.inf, slots[:count]
        for line in range(len(weights)):
            score = _score(weights, line, used, values)
            if score > best:
                best, answers[row] = score, line
            if line == label:
                own, lines[0] = score, line
            elif score > strongest:
                strongest, lines[1] = score, line
        lead, sign = own - strongest, 1
        if classes <= 2:
            answers[row] = score > 0 if classes == 2 else classes - 1
            lines[0], sign = 0, 2 * label - 1
            lead = sign * score
        if label < 0:
            continue

        if lead < 1:
            updates += 1
            _update(weights, shrinkage, lines[: len(weights)], used, values, sign * (1 - lead))
            for column, owner in enumerate(owners):
                text = letters[offsets[column, row] : offsets[column, row + 1]]
                its = slice(borders[column], borders[column + 1])
                _vote(ledger, shrinkage[lines[0]], text, owner, slots[its], places[its])
        for column in range(numbers.shape[1]):
            number = numbers[row, column]
            if not np.isnan(number):
                if moments[column, COUNT] == 0:
                    moments[column, LEAST] = moments[column, GREATEST] = number
                moments[column, COUNT] += 1
                change = number - moments[column, MEAN]
                moments[column, MEAN] += change / moments[column, COUNT]
                moments[column, SQUARES] += change * (number - moments[column, MEAN])
                moments[column, LEAST] = min(moments[column, LEAST], number)
                moments[column, GREATEST] = max(moments[column, GREATEST], number)
    return updates
