"""A linear support vector machine, by dual coordinate descent (Hsieh and others, 2008).

A row is its fragments, ``found[ends[i]:ends[i + 1]]``, and then its ``dense`` values. The weight
of fragment j has the prior variance ``spreads[j]``, which is the same as rescaling its column.
"""

from numba import uint64

from paclearn.arrays import Floats, Ints
from paclearn.compiling import vector_kernel


@vector_kernel
def _score(found: Ints, ends: Ints, dense: Floats, weights: Floats, row: int) -> float:
    total = 0.0
    for cell in range(uint64(ends[row]), uint64(ends[row + 1])):
        total += weights[uint64(found[cell])]
    first = len(weights) - dense.shape[1]
    for column in range(dense.shape[1]):
        total += weights[uint64(first + column)] * dense[row, column]
    return total


@vector_kernel
def score_rows(
    found: Ints, ends: Ints, dense: Floats, weights: Floats, rows: Ints, scores: Floats
) -> None:
    """Write the score of each of ``rows`` at its place in ``scores``."""
    for row in rows:
        scores[row] = _score(found, ends, dense, weights, row)


@vector_kernel
def descend(
    found: Ints,
    ends: Ints,
    dense: Floats,
    spreads: Floats,
    norms: Floats,
    signs: Floats,
    softness: Floats,
    rows: Ints,
    duals: Floats,
    weights: Floats,
) -> float:
    """Make one pass over ``rows``, and return the sum of their squared projected gradients.

    The objective is half the prior's squared norm of the weights, plus each row's squared hinge
    loss divided by twice its ``softness``. A row is multiplied by its entry of ``signs``, and
    ``norms`` are the squared lengths after that.
    """
    first = len(weights) - dense.shape[1]
    unsettled = 0.0
    for row in rows:
        margin = signs[row] * _score(found, ends, dense, weights, row)
        gradient = margin - 1 + softness[row] * duals[row]
        change = max(-gradient / (norms[row] + softness[row]), -duals[row])
        if change != 0:
            unsettled += gradient * gradient
            duals[row] += change
            step = change * signs[row]
            for cell in range(uint64(ends[row]), uint64(ends[row + 1])):
                fragment = uint64(found[cell])
                weights[fragment] += step * spreads[fragment]
            for column in range(dense.shape[1]):
                weights[uint64(first + column)] += step * dense[row, column]
    return unsettled
