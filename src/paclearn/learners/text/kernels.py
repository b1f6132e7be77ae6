"""A linear support vector machine, by dual coordinate descent (Hsieh and others, 2008)."""

from numba import uint64

from paclearn.arrays import Bools, Floats, Ints
from paclearn.compiling import vector_kernel
from paclearn.learners.linear.lanes import prefetch


@vector_kernel
def descend(
    matrix: tuple[Ints, Ints, Floats],
    terms: tuple[Floats, Floats, Floats],
    softness: Floats,
    tolerance: float,
    order: Ints,
    state: tuple[Floats, Floats, Floats],
    inside: Bools,
    unsettled: Bools,
) -> None:
    """Settle each line whose ``scores`` are near enough the best; for the others, follow ``order``.

    A row is visited for as long as it is ``inside`` the line's margin.

    A row is its fragments, ``found[spans[i, 0]:spans[i, 1]]``, and then its ``dense`` values. The
    weights of fragments have the prior variances ``spreads``, which is like rescaling the columns.
    A line's objective is half the prior's squared norm of its weights, plus each row's squared
    hinge loss divided by twice its ``softness``. A row is multiplied by its entry of ``signs``, and
    ``norms`` are the squared lengths after that.
    """
    (found, spans, dense), (spreads, signs, norms) = matrix, terms
    (scores, duals, weights), first = state, spreads.shape[1]
    for line in range(uint64(len(weights))):
        excess = 0.0
        for row in range(len(inside) if unsettled[line] else 0):
            gradient = signs[line, row] * scores[line, row] - 1 + softness[row] * duals[line, row]
            inside[row] = ((duals[line, row] > 0) | (gradient < 0)) & (signs[line, row] != 0)
            excess += (gradient**2 - tolerance**2) * inside[row]
        unsettled[line] = excess > 0
        for place in range(len(order) if unsettled[line] else 0):
            row, coming = uint64(order[place]), uint64(order[min(place + 4, len(order) - 1)])
            # Rows come in a random order, so the processor cannot foresee what they will need.
            prefetch(spans, 2 * order[min(place + 12, len(order) - 1)])
            for values in (signs, norms, duals):
                prefetch(values, line * len(inside) + coming)
            prefetch(softness, coming)
            prefetch(dense, coming * dense.shape[1])
            for ahead in range(0, 96, 16):
                prefetch(found, spans[coming, 0] + ahead)
            if not inside[row]:
                continue
            cells, score = range(uint64(spans[row, 0]), uint64(spans[row, 1])), 0.0
            for cell in cells:
                score += weights[line, uint64(found[cell])]
            for column in range(dense.shape[1]):
                score += weights[line, first + column] * dense[row, column]
            gradient = signs[line, row] * score - 1 + softness[row] * duals[line, row]
            change = max(-gradient / (norms[line, row] + softness[row]), -duals[line, row])
            duals[line, row] += change
            inside[row], step = duals[line, row] > 0, change * signs[line, row]
            if change != 0:
                for cell in cells:
                    weights[line, uint64(found[cell])] += step * spreads[line, uint64(found[cell])]
                for column in range(dense.shape[1]):
                    weights[line, first + column] += step * dense[row, column]
