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
    letters: Ints,
    start: int,
    stop: int,
    salt: int,
    stamp: int,
    stamps: Ints,
    slots: Ints,
    places: Ints,
    count: int,
) -> int:
    """Append each distinct fragment's slot, and its place: 4 * its end + its length - 1."""
    window, size = uint64(0), uint64(count)
    for place in range(uint64(start), uint64(stop)):
        letter = uint64(letters[place])
        window = (window << uint64(16)) + letter
        if letter >= UNSPACED:
            single = ((letter ^ salt) * _MIXER) >> uint64(46)
            slots[size], places[size] = single, 4 * place
            size += uint64(stamps[single] != stamp)
            stamps[single] = stamp
            key, extra = window & uint64(2**32 - 1), uint64(1)
        elif place >= uint64(start + 3):
            key, extra = window, uint64(3)
        else:
            continue
        slot = ((key ^ salt) * _MIXER) >> uint64(46)
        slots[size], places[size] = slot, uint64(4) * place + extra
        size += uint64(stamps[slot] != stamp)
        stamps[slot] = stamp
    return int(size)


@vector_kernel
def _score(weights: Floats, line: int, slots: Ints, values: Floats, count: int) -> float:
    total = 0.0
    for cell in range(uint64(count)):
        total += weights[uint64(line), slots[cell]] * values[cell]
    return total


@vector_kernel
def _doubt(shrinkage: Floats, line: int, slots: Ints, values: Floats, count: int) -> float:
    total = 0.0
    for cell in range(uint64(count)):
        total += (1.0 - shrinkage[uint64(line), slots[cell]]) * values[cell] ** 2
    return total


@kernel
def _update(
    weights: Floats,
    shrinkage: Floats,
    line: int,
    slots: Ints,
    values: Floats,
    count: int,
    step: float,
    rate: float,
) -> None:
    for cell in range(uint64(count)):
        at = uint64(line), slots[cell]
        reach = (1.0 - shrinkage[at]) * values[cell]
        weights[at] += step * reach
        shrinkage[at] = min(shrinkage[at] + rate * reach * reach, 1 - _LEAST_VARIANCE)


@kernel
def _vote(
    ledger: Ints,
    shrinkage: Floats,
    letters: Ints,
    owner: int,
    slots: Ints,
    places: Ints,
    first: int,
    stop: int,
) -> None:
    """Count a vote for each fragment of one text, unless that text cast one of its last two.

    It overwrites the text's ``slots`` and ``places``.
    """
    text, undecided = uint32(1), uint64(first)
    for cell in range(uint64(first), uint64(stop)):
        slot = slots[cell]
        text = uint32(text * 31 + slot)
        slots[undecided], places[undecided] = slot, places[cell]
        undecided += uint64(shrinkage[slot] < _VOTING_ENDS)
    for cell in range(uint64(first), undecided):
        slot, end, extra = slots[cell], places[cell] >> 2, places[cell] & 3
        if ledger[slot, LAST_TEXT] == text or ledger[slot, TEXT_BEFORE] == text:
            continue
        vacant, same = ledger[slot, VOTES] == 0, ledger[slot, OWNER] == owner
        for at in range(4):
            letter = letters[uint64(end - extra + at)] if at <= extra else uint32(0)
            same &= ledger[slot, at] == letter
            if vacant:
                ledger[slot, at] = letter
        if vacant or same:
            ledger[slot, OWNER] = owner
            ledger[slot, TEXT_BEFORE], ledger[slot, LAST_TEXT] = ledger[slot, LAST_TEXT], text
            ledger[slot, VOTES] = min(ledger[slot, VOTES] + 1, 2**31)
        else:
            ledger[slot, VOTES] -= 1


@kernel
def predict_then_learn(
    letters: Ints,
    offsets: Ints,
    owners: Ints,
    salts: Ints,
    numbers: Floats,
    fixed_slots: Ints,
    labels: Ints,
    classes: int,
    weights: Floats,
    shrinkage: Floats,
    ledger: Ints,
    moments: Floats,
    longest: int,
    answers: Ints,
) -> int:
    """Answer each row from the rows before it, then learn from its label unless that is negative.

    Text column j of row i is ``letters[offsets[j, i]:offsets[j, i + 1]]``. ``fixed_slots`` has a
    slot for each of the ``numbers`` and then for each category, or -1. A blank number is NaN, and
    uses the next slot. Returns the updates.
    """
    room = longest * 2 + fixed_slots.shape[1] + 2
    slots, places, values = np.empty(room, np.uint32), np.empty(room, np.int64), np.empty(room)
    borders = np.empty(len(owners) + 1, np.int64)
    # One byte for each slot says whether this row has used it, and fits the processor's cache.
    stamps = np.empty(FRAGMENT_SLOTS if len(owners) else 0, np.uint8)
    for cell in range(room):
        values[cell] = 1.0
    slots[0], values[0] = CONSTANT_SLOT, CONSTANT
    updates = 0
    for row in range(len(labels)):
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
        borders[0] = count
        stamp = uint8(row % 255 + 1)
        if stamp == 1:
            for slot in range(len(stamps)):
                stamps[slot] = 0
        for column in range(len(owners)):
            start, stop, salt = offsets[column, row], offsets[column, row + 1], salts[column]
            count = _add_fragments(letters, start, stop, salt, stamp, stamps, slots, places, count)
            borders[column + 1] = count

        label, rival, lead = labels[row], -1, 0.0
        if classes <= 2:
            score = _score(weights, int64(0), slots, values, count)
            answers[row] = score > 0 if classes == 2 else classes - 1
            lead = score if label == 1 else -score
        else:
            best = strongest = -np.inf
            for line in range(classes):
                score = _score(weights, line, slots, values, count)
                if score > best:
                    best, answers[row] = score, line
                if line == label:
                    lead = score
                elif score > strongest:
                    strongest, rival = score, line
            lead -= strongest
        if label < 0:
            continue

        if lead < 1:
            updates += 1
            own = int64(label if classes > 2 else 0)
            doubt = _doubt(shrinkage, own, slots, values, count)
            if rival >= 0:
                doubt += _doubt(shrinkage, rival, slots, values, count)
            rate = 1 / (doubt + _SOFTNESS)
            step = (1 - lead) * rate * (1 if classes > 2 or label == 1 else -1)
            _update(weights, shrinkage, own, slots, values, count, step, rate)
            if rival >= 0:
                _update(weights, shrinkage, rival, slots, values, count, -step, rate)
            for column in range(len(owners)):
                first, stop = borders[column], borders[column + 1]
                _vote(ledger, shrinkage[own], letters, owners[column], slots, places, first, stop)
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
