"""A linear support vector machine, by dual coordinate descent (Hsieh and others, 2008).

A row is its fragments, ``found[spans[i, 0]:spans[i, 1]]``, and then its ``dense`` values. The
weight of fragment j has the prior variance ``spreads[j]``, which is like rescaling its column.
"""

from numba import uint64

from paclearn.arrays import Floats, Ints
from paclearn.compiling import kernel, vector_kernel
from paclearn.learners.linear.lanes import prefetch


@kernel
def tally(found: Ints, spans: Ints, codes: Ints, counts: Floats) -> None:
    """Count, for each class, the rows that hold each fragment."""
    for row in range(len(spans)):
        line = counts[codes[row]]
        for cell in range(uint64(spans[row, 0]), uint64(spans[row, 1])):
            line[uint64(found[cell])] += 1


@vector_kernel
def descend(
    found: Ints,
    spans: Ints,
    dense: Floats,
    spreads: Floats,
    norms: Floats,
    signs: Floats,
    softness: Floats,
    rows: Ints,
    duals: Floats,
    weights: Floats,
) -> None:
    """Make one pass over ``rows``.

    The objective is half the prior's squared norm of the weights, plus each row's squared hinge
    loss divided by twice its ``softness``. A row is multiplied by its entry of ``signs``, and
    ``norms`` are the squared lengths after that.
    """
    first = len(spreads)
    for place, row in enumerate(rows):
        coming = rows[min(place + 2, len(rows) - 1)]
        for ahead in range(spans[coming, 0], spans[coming, 1], 16):
            prefetch(found, ahead)
        start, stop, score = uint64(spans[row, 0]), uint64(spans[row, 1]), 0.0
        for cell in range(start, stop):
            score += weights[uint64(found[cell])]
        for column in range(dense.shape[1]):
            score += weights[uint64(first + column)] * dense[row, column]
        gradient = signs[row] * score - 1 + softness[row] * duals[row]
        change = max(-gradient / (norms[row] + softness[row]), -duals[row])
        if change != 0:
            duals[row] += change
            step = change * signs[row]
            for cell in range(start, stop):
                fragment = uint64(found[cell])
                weights[fragment] += step * spreads[fragment]
            for column in range(dense.shape[1]):
                weights[uint64(first + column)] += step * dense[row, column]
