"""Counting the mistakes of many weights at once. Matrices arrive as they do in `kernels`.

Candidates sit side by side in panels, so that one cell of a row serves a whole panel held in
registers, and cells that are zero cost nothing.
"""

import numpy as np
from numba import uint64

from paclearn.arrays import Floats, Ints
from paclearn.compiling import kernel
from paclearn.learners.linear.lanes import load, multiply_add, splat, store

PANEL = 32


@kernel
def _seat(path: Floats, alive: Ints, seats: int, panels: Floats) -> None:
    """Lay candidates out by line, panel, column and seat; repeats fill the last panel."""
    _, lines, columns = path.shape
    for line in range(lines):
        for seat in range(seats):
            weights = path[alive[min(seat, len(alive) - 1)], line]
            first = (line * seats + seat - seat % PANEL) * columns + seat % PANEL
            for column in range(columns):
                panels[uint64(first + column * PANEL)] = weights[column]


@kernel
def _score(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    rows: Ints,
    columns: int,
    panels: Floats,
    count: int,
    scores: Floats,
) -> None:
    """Score rows under ``count`` panels, and lay the scores out by row, panel and seat."""
    width, cells = columns - 1, 1
    for row in rows:
        cells += width if offsets is None else offsets[row + 1] - offsets[row]
    kept, places = np.empty(cells), np.empty(cells, np.int64)
    ends, found = np.empty(len(rows), np.int64), 0
    for number in range(len(rows)):
        row = rows[number]
        start = row * width if offsets is None else offsets[row]
        for cell in range(width if offsets is None else offsets[row + 1] - start):
            column = cell if indices is None else indices[uint64(start + cell)]
            kept[uint64(found)] = value = values[uint64(start + cell)]
            places[uint64(found)] = (column + 1) * PANEL
            found += value != 0
        ends[number] = found
    for panel in range(count):
        first, at = panel * columns * PANEL, 0
        for number in range(len(rows)):
            sums = load(panels, first, PANEL, PANEL)
            while at < ends[uint64(number)]:
                weights = load(panels, first + places[uint64(at)], PANEL, PANEL)
                sums = multiply_add(splat(kept[uint64(at)], PANEL), weights, sums)
                at += 1
            store(scores, (number * count + panel) * PANEL, PANEL, sums)


@kernel
def _add_mistakes(
    scores: Floats, lines: int, label: int, price: float, totals: Floats, answers: Ints
) -> int:
    """Charge each seat whose scores, laid out by line and seat, miss one row; and count them."""
    seats, wrong = len(totals), 0
    if lines == 1:
        for seat in range(seats):
            missed = (scores[seat] > 0) != (label == 1)
            totals[seat] += price if missed else 0.0
            wrong += missed
        return wrong
    for seat in range(seats):
        answers[seat] = 0
    for line in range(1, lines):
        for seat in range(seats):
            score = scores[uint64(line * seats + seat)]
            answers[seat] = line if score > scores[seat] else answers[seat]
            scores[seat] = score if score > scores[seat] else scores[seat]
    for seat in range(seats):
        totals[seat] += price if answers[seat] != label else 0.0
        wrong += answers[seat] != label
    return wrong


@kernel
def judge(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    codes: Ints,
    prices: Floats,
    rows: Ints,
    path: Floats,
    limit: float,
    panels: Floats,
    scores: Floats,
    hardness: Ints,
) -> Floats:
    """Price the mistakes of each weights in ``path``, going through ``rows`` in turn.

    A candidate may be dropped, with its total so far, once that reaches ``limit``. Each row's
    mistakes are added to ``hardness``. ``panels`` and ``scores`` are room to work in.
    """
    count, lines, columns = path.shape
    totals, alive, first = np.zeros(count), np.arange(count), 0
    answers = np.empty(count + PANEL, np.int64)
    while first < len(rows) and count:
        seats = (count + PANEL - 1) // PANEL * PANEL
        _seat(path, alive[:count], seats, panels)
        running, hopeful = np.zeros(seats), count
        for seat in range(count):
            running[seat] = totals[alive[seat]]
        while first < len(rows) and hopeful > seats - PANEL:
            block = rows[first : first + len(scores) // (lines * seats)]
            _score(values, indices, offsets, block, columns, panels, lines * seats // PANEL, scores)
            for number in range(len(block)):
                row, own = block[number], scores[number * lines * seats :]
                hardness[row] += _add_mistakes(
                    own, lines, codes[row], prices[row], running, answers
                )
            first, hopeful = first + len(block), 0
            for seat in range(count):
                hopeful += running[seat] < limit
        hopeful = 0
        for seat in range(count):
            totals[alive[seat]], alive[hopeful] = running[seat], alive[seat]
            hopeful += running[seat] < limit
        count = hopeful
    return totals
