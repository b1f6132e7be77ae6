"""The mistake-driven update, and the scoring of rows and weights, for dense and sparse matrices.

A matrix arrives as ``values, indices, offsets``: the three arrays of compressed sparse rows, or a
dense matrix's flat cells with ``None`` twice. Numba compiles only the branch that applies. An index
made ``uint64`` spares it the test for a negative one.
"""

import numpy as np
from numba import int64, uint64

from paclearn.arrays import Floats, Ints
from paclearn.compiling import inlined, kernel
from paclearn.learners.linear.lanes import choose, load, multiply_add, prefetch, splat, store, total

PANEL = 32
_CELLS_AHEAD = 768
_CELLS_IN_CACHE = 2**17


@inlined
def _span(offsets: Ints | None, row: int, width: int) -> tuple[int, int]:
    """Where a row's cells start, and how many there are."""
    if offsets is None:
        return row * width, width
    return int64(offsets[uint64(row)]), offsets[uint64(row + 1)] - offsets[uint64(row)]


@inlined
def _fetch(
    values: Floats, indices: Ints | None, offsets: Ints | None, codes: Ints, row: int, width: int
) -> None:
    prefetch(codes, row)
    start, size = _span(offsets, row, width)
    for cell in range(start, start + size, 32):
        for part in range(0, 32, 8):
            prefetch(values, cell + part)
        if indices is not None:
            prefetch(indices, cell)
            prefetch(indices, cell + 16)


@inlined
def _score(
    values: Floats, indices: Ints | None, start: int, size: int, weights: Floats, line: int
) -> float:
    if indices is None:
        sums, first, whole = splat(0.0, 8), line * weights.shape[1] + 1, size & -8
        for cell in range(0, whole, 8):
            cells = load(values, start + cell, 8, 8)
            sums = multiply_add(cells, load(weights, first + cell, 8, 8), sums)
        rest = size - whole
        if rest > 0:
            cells = load(values, start + whole, rest, 8)
            sums = multiply_add(cells, load(weights, first + whole, rest, 8), sums)
        return float(total(sums) + weights[uint64(line), 0])
    even = odd = 0.0  # Two sums, so that one addition need not wait for the last.
    for at in range(uint64(start), uint64(start + size)):
        even, odd = odd, even + values[at] * weights[uint64(line), uint64(indices[at] + 1)]
    return float(even + odd + weights[uint64(line), 0])


@inlined
def _update(
    values: Floats,
    indices: Ints | None,
    start: int,
    size: int,
    weights: Floats,
    label: int,
    rival: int,
    rate: float,
) -> None:
    """Move the weights towards a row's label, and away from the class that beat it."""
    many = len(weights) > 1
    line, step = (label, rate) if many else (0, rate * (label - rival))
    for _ in range(1 + many):
        weights[uint64(line), 0] += step
        for cell in range(uint64(size)):
            at = uint64(start) + cell
            column = cell if indices is None else uint64(indices[at])
            weights[uint64(line), column + uint64(1)] += step * values[at]
        line, step = rival, -rate


@kernel
def correct_mistakes(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    codes: Ints,
    weights: Floats,
    many: bool | None,
    slack: float,
    order: Ints,
    place: int,
    clean: int,
    visits: int,
    log: Ints,
) -> tuple[int, int, int, bool]:
    """Go round ``order`` from ``place``, updating the weights on each mistake.

    Each update's row and wrong answer go into ``log``. It stops after ``visits`` rows, at a
    mistake that the log has no room for, or when ``clean``, the run of right answers, is a whole
    round. Returns the rows visited, the updates made, that run, and whether all scores were finite.
    ``many`` is None for two classes, so that the code for more is not compiled.
    """
    width = len(values) // len(codes)  # For sparse rows, the average.
    ahead = min(_CELLS_AHEAD // (width + 1) + 2, 32)
    fetching = len(order) - ahead if len(values) > _CELLS_IN_CACHE else 0
    visited = updates = 0
    poison = 0.0  # It turns to NaN with any score that is not finite.
    while visited < visits and clean < len(order):
        if place < fetching:
            _fetch(values, indices, offsets, codes, int64(order[uint64(place + ahead)]), width)
        row = int64(order[uint64(place)])
        label = int64(codes[uint64(row)])
        start, size = _span(offsets, row, width)
        best, answer = _score(values, indices, start, size, weights, int64(0)), 0
        if many is None:
            # The rival is known before the score is, so the update need not wait for it.
            wrong, answer = (best > slack) != label, 1 - label
        else:
            for line in range(1, len(weights)):
                score = _score(values, indices, start, size, weights, line)
                wins = score > best + slack
                best, answer = (score if wins else best), (line if wins else answer)
            wrong = answer != label
        poison += 0 * best
        if wrong:
            if updates == len(log):
                break
            _update(values, indices, start, size, weights, label, answer, 1.0)
            log[uint64(updates), 0], log[uint64(updates), 1] = row, answer
            updates, clean = updates + 1, -1
        visited, clean, place = visited + 1, clean + 1, place + 1 if place + 1 < len(order) else 0
    return visited, updates, clean, poison == 0


@kernel
def shuffle(order: Ints, draws: Floats) -> None:
    """Shuffle by Fisher and Yates, from uniform draws: three times as fast as NumPy."""
    for last in range(len(order) - 1, 0, -1):
        other = uint64(min(int(draws[uint64(last)] * (last + 1)), last))
        order[uint64(last)], order[other] = order[other], order[uint64(last)]


@kernel
def replay(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    codes: Ints,
    weights: Floats,
    log: Ints,
    path: Floats,
) -> None:
    """Repeat logged updates, copying the weights after each into ``path``."""
    for step in range(len(log)):
        row, rival = int64(log[step, 0]), int64(log[step, 1])
        start, size = _span(offsets, row, path.shape[2] - 1)
        _update(values, indices, start, size, weights, int64(codes[row]), rival, 1.0)
        for line in range(weights.shape[0]):
            for column in range(weights.shape[1]):
                path[step, line, column] = weights[line, column]


@kernel
def measure_leads(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    codes: Ints,
    weights: Floats,
    stride: int,
    leads: Floats,
    rivals: Ints,
    descent: Floats | None,
) -> None:
    """Find how far the label of every ``stride``-th row is ahead of its nearest rival.

    The gradient of half the squared hinge loss is taken from any ``descent``.
    """
    width, ahead = weights.shape[1] - 1, _CELLS_AHEAD // (len(values) // len(codes) + 1) + 2
    for place in range(len(leads)):
        _fetch(values, indices, offsets, codes, min(place + ahead, len(leads) - 1) * stride, width)
        start, size = _span(offsets, place * stride, width)
        label = int64(codes[uint64(place * stride)])
        own = _score(values, indices, start, size, weights, label if len(weights) > 1 else 0)
        if len(weights) == 1:
            lead, rival = own * (2 * label - 1), 1 - label
        else:
            lead, rival = np.inf, 0
            for line in range(len(weights)):
                gap = own - _score(values, indices, start, size, weights, line)
                if line != label and gap < lead:
                    lead, rival = gap, line
        leads[place], rivals[place] = lead, rival
        if descent is not None and lead < 1:
            _update(values, indices, start, size, descent, label, rival, 1 - lead)


@kernel
def judge(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    labelled: tuple[Ints, Floats, Floats],
    rows: Ints,
    candidates: tuple[Floats, Ints, Floats],
    limit: float,
    spare: tuple[Floats, Ints, Ints],
) -> int:
    """Price the mistakes of many weights on ``rows``, and drop each whose total reaches ``limit``.

    They sit in ``panels`` by panel, line, column and seat, so that one cell serves a whole panel
    held in registers. Those that are left move to the first seats, with their ``numbers`` and
    ``totals``, and are counted. Each row's charges are added to any ``hardness``.
    """
    (codes, prices, hardness), (panels, numbers, totals) = labelled, candidates
    (kept, places, ends), (_, lines, columns, _), count = spare, panels.shape, len(numbers)
    ones = splat(1.0, PANEL)
    for first in range(0, len(rows), len(ends)):
        block, found = rows[first : first + len(ends)], uint64(0)
        for number, row in enumerate(block):  # Cells that are zero are left out, and cost nothing.
            start, size = _span(offsets, row, columns - 1)
            for at in range(uint64(start), uint64(start + size)):
                column = int64(at) - start if indices is None else indices[at]
                kept[found], places[found] = values[at], (column + 1) * PANEL
                found += uint64(values[at] != 0)
            ends[number] = found
        for panel in range(-(-count // PANEL)):
            end = uint64(0)
            for number, row in enumerate(block):
                cells, end = range(end, uint64(ends[number])), uint64(ends[number])
                # A single line is class 1's, and competes with a score of 0.
                best = splat(0.0 if lines == 1 else -np.inf, PANEL)
                charges = splat(prices[row] * (codes[row] != 0), PANEL)
                for line in range(lines):
                    own = (panel * lines + line) * columns * PANEL
                    sums = load(panels, own, PANEL, PANEL)
                    for cell in cells:
                        weights = load(panels, own + places[cell], PANEL, PANEL)
                        sums = multiply_add(splat(kept[cell], PANEL), weights, sums)
                    price = splat(prices[row] * (codes[row] != line + (lines == 1)), PANEL)
                    charges = choose(sums, best, price, charges)
                    best = choose(sums, best, sums, best)
                if len(hardness):
                    hardness[row] += total(charges)
                charges = multiply_add(load(totals, panel * PANEL, PANEL, PANEL), ones, charges)
                store(totals, panel * PANEL, PANEL, charges)
        for seat in range(count - 1, -1, -1):
            if totals[seat] >= limit:
                count -= 1
                totals[seat], numbers[seat] = totals[count], numbers[count]
                for line in range(lines):
                    for column in range(columns):
                        weight = panels[count // PANEL, line, column, count % PANEL]
                        panels[seat // PANEL, line, column, seat % PANEL] = weight
        if not count:
            break
    return count
