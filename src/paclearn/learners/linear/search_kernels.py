"""Direct search on the count of mistakes."""

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.compiling import vector_kernel

_BUCKETS = 64


@vector_kernel
def search_lines(
    slopes: Floats,
    leads: Floats,
    prices: Floats,
    picks: Ints,
    mixes: Floats,
    draws: Floats,
    temperature: float,
    moved: Floats,
    best: Floats,
) -> float:
    """Move along many directions in turn, each time to a point with few mistakes.

    A row is wrong unless its lead is positive, and moving weight j by 1 adds ``slopes[j]`` to the
    leads. Move t goes a fraction between -1 and 1 of ``mixes[t]`` in the weights ``picks[t]``. Each
    row changes sides at most once on the way, so counting the changes in buckets gives the mistakes
    at every bucket's edge in one pass (after Li and Lin 2007). ``draws[t]`` then picks an edge,
    with a chance that falls by e for each ``temperature`` of extra mistakes.

    ``moved`` sums the moves; ``best`` gets its value at the fewest mistakes, which are returned.
    """
    rows, fewest = len(leads), np.inf
    rates, buckets, changes = np.empty(rows), np.empty(rows, np.uint32), np.empty(rows)
    costs, chances = np.empty(_BUCKETS + 2), np.empty(_BUCKETS + 1)
    for move in range(len(picks)):
        a, b, c = picks[move, 0], picks[move, 1], picks[move, 2]
        u, v, w = mixes[move, 0], mixes[move, 1], mixes[move, 2]
        wrong = 0.0
        for row in range(rows):
            rate = u * slopes[a, row] + v * slopes[b, row] + w * slopes[c, row]
            before, after = leads[row] <= rate, leads[row] <= -rate
            wrong += prices[row] if before else 0.0
            changes[row] = (prices[row] if after else 0.0) - (prices[row] if before else 0.0)
            crossing = (1 - leads[row] / rate) * (_BUCKETS / 2) + 1
            # Rows that never cross are spread out, so that their additions need not queue.
            buckets[row] = np.int32(crossing) if before != after else row % _BUCKETS
            rates[row] = rate
        for edge in range(_BUCKETS + 2):
            costs[edge] = 0.0
        for row in range(rows):
            costs[buckets[row]] += changes[row]
        least = np.inf
        for edge in range(_BUCKETS + 1):
            wrong += costs[edge]
            costs[edge], least = wrong, min(least, wrong)
        whole = 0.0
        for edge in range(_BUCKETS + 1):
            excess = (costs[edge] - least) / temperature
            whole += np.exp(-excess) if excess < 10 else 0.0
            chances[edge] = whole
        edge = 0
        while edge < _BUCKETS and chances[edge] <= draws[move] * whole:
            edge += 1
        step = edge / (_BUCKETS / 2) - 1
        for row in range(rows):
            leads[row] += step * rates[row]
        for part in range(3):
            moved[picks[move, part]] += step * mixes[move, part]
        if costs[edge] < fewest:
            fewest = costs[edge]
            for column in range(len(moved)):
                best[column] = moved[column]
    return fewest
