"""Fitting the coefficients of a sum, and weighing proposed terms against those that it has.

The objective is deviance (logistic or squared) plus a ridge. Row 0 of a design is the constant.
Terms are written as in `proposal_kernels`.
"""

from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.compiling import vector_kernel

BLOCK = 1024
"""Rows summed at once in single precision: few enough to stay accurate and in the cache."""
CONSTANT_RIDGE = 1e-3
"""Keeps the constant finite when only one class is present."""
AMOUNT_SCALE = 2.5
"""How much more than a condition an amount varies in a design; so the ridge shrinks it less."""


class Objective(NamedTuple):
    """What to fit. Rows of weight 0 are scored but teach nothing."""

    y: Floats
    weights: Floats
    offsets: Floats
    logistic: bool
    ridge: float


@vector_kernel
def _dot(left: Floats, right: Floats) -> float:
    total = np.float32(0)
    for row in range(len(left)):
        total += left[row] * right[row]
    return np.float64(total)


@vector_kernel
def _evaluate(design: Floats, beta: Floats, goal: Objective, fit: Floats) -> float:
    """Write each row's score, residual and curvature, and return the objective."""
    objective, zero, one = 0.0, np.float32(0), np.float32(1)
    for row in range(len(goal.y)):
        fit[0, row] = goal.offsets[row]
    for j in range(len(design)):
        objective += (goal.ridge if j else CONSTANT_RIDGE) * beta[j] * beta[j]
        coefficient = np.float32(beta[j])
        for row in range(len(goal.y)):
            fit[0, row] += coefficient * design[j, row]
    for row in range(len(goal.y)):
        score, weight, y = fit[0, row], goal.weights[row], goal.y[row]
        if goal.logistic and weight > 0:
            odds = np.exp(-min(abs(score), np.float32(25)))
            share = one / (one + odds)
            fit[1, row] = weight * (y - (share if score > 0 else odds * share))
            fit[2, row] = weight * odds * share * share
            objective += 2 * weight * (max(score, zero) - y * score - np.log(share))
        else:
            fit[1, row], fit[2, row] = weight * (y - score), weight
            objective += weight * (y - score) * (y - score)
    return objective


@vector_kernel
def _invert_hessian(design: Floats, curvatures: Floats, ridge: float, inverse: Floats) -> None:
    size, weighted = len(design), np.zeros(BLOCK, np.float32)
    for j in range(size):
        for k in range(size):
            inverse[j, k] = 0.0
        inverse[j, j] = ridge if j else CONSTANT_RIDGE
    for first in range(0, len(curvatures), BLOCK):
        curvature = curvatures[first : first + BLOCK]
        for j in range(size):
            column = design[j, first : first + BLOCK]
            for row in range(len(column)):
                weighted[row] = column[row] * curvature[row]
            for k in range(j + 1):
                inverse[j, k] += _dot(design[k, first : first + BLOCK], weighted)
                inverse[k, j] = inverse[j, k]
    line = np.zeros(size, np.float64)
    for j in range(size):  # Gauss-Jordan. Only rounding could take a pivot below its ridge.
        pivot = 1 / max(inverse[j, j], ridge if j else CONSTANT_RIDGE)
        inverse[j, j] = 1.0
        for k in range(size):
            line[k] = inverse[j, k] * pivot
        for i in range(size):
            factor, inverse[i, j] = inverse[i, j], 0.0
            for k in range(size):
                inverse[i, k] -= factor * line[k]
        for k in range(size):
            inverse[j, k] = line[k]


@vector_kernel
def refit(design: Floats, beta: Floats, goal: Objective, fit: Floats, inverse: Floats) -> float:
    """Improve ``beta`` by damped Newton steps, and return the objective.

    ``fit`` gets each row's score, residual and curvature; ``inverse`` the inverse Hessian.
    """
    size = len(design)
    step, slope = np.zeros(size, np.float64), np.zeros(size, np.float64)
    best, promise = np.inf, np.inf
    for _ in range(60):
        objective = _evaluate(design, beta, goal, fit)
        if objective > best * (1 + 1e-6):
            for j in range(size):
                step[j] /= 2
                beta[j] -= step[j]
            continue
        if promise < min(0.01 * objective, 20.0):
            return objective
        best, promise = objective, 0.0
        _invert_hessian(design, fit[2], goal.ridge, inverse)
        for j in range(size):
            slope[j] = _dot(design[j], fit[1]) - (goal.ridge if j else CONSTANT_RIDGE) * beta[j]
        for j in range(size):
            step[j] = 0.0
            for k in range(size):
                step[j] += inverse[j, k] * slope[k]
            promise += step[j] * slope[j]
        if promise < 1e-5 * objective + 1e-9:
            return objective
        for j in range(size):
            beta[j] += step[j]
    return _evaluate(design, beta, goal, fit)


@vector_kernel
def fill(term: Ints, codes: Ints, values: Floats, knots: Floats, out: Floats) -> None:
    """Write a term's value on each row; an amount is centred and scaled."""
    n = len(out)
    if term[2] >= -1:
        for row in range(n):
            out[row] = 1
        for slot in range(0, 6, 2):
            column, mask = term[slot], term[slot + 1]
            if column >= 0:
                for row in range(n):
                    out[row] = out[row] if (mask >> codes[column, row]) & 1 else np.float32(0)
        return
    column = term[0]
    low, high = np.float32(knots[column, term[1]]), np.float32(knots[column, term[3]])
    for row in range(n):
        value = values[column, row]
        value = value if value > low else low
        out[row] = value if value < high else high
    standardise(out)


@vector_kernel
def standardise(column: Floats) -> tuple[float, float]:
    """Centre and scale an amount in place; return its mean and the factor.

    The mean square over the mean distance is 1/2 for any condition, however rare. Scaling by it
    gives a sparse or skewed amount no way round the ridge.
    """
    mean, distance, square = np.float32(0), np.float32(0), np.float32(1e-30)
    for row in range(len(column)):
        mean += column[row]
    mean /= np.float32(len(column))
    for row in range(len(column)):
        column[row] -= mean
        distance += abs(column[row])
        square += column[row] * column[row]
    factor = np.float32(AMOUNT_SCALE / 2) * distance / square
    for row in range(len(column)):
        column[row] *= factor
    return float(mean), float(factor)


@vector_kernel
def best_proposal(
    terms: Ints, merits: Floats, prices: Floats, codes: Ints, values: Floats, knots: Floats,
    design: Floats, beta: Floats, fit: Floats, inverse: Floats, paid: Floats, ridge: float,
    margin: float,
) -> tuple[int, float]:  # fmt: skip
    """Return the place and gain of the term that adds most to the sum, or -1 and 0.

    Gains allow for refitting the other coefficients. A term that could replace a present one, and
    save more than ``margin`` and any rise on the price ``paid`` for that, is favoured. The design's
    spare last row gets the winner.
    """
    size = len(design) - 1
    column, weighted = design[size], np.zeros(design.shape[1], np.float32)
    overlap, shift = np.zeros(size + 1, np.float64), np.zeros(size, np.float64)
    winner, winning_gain, best = -1, 0.0, 0.0
    for place in range(len(terms)):
        if merits[place] == 0:
            continue
        fill(terms[place], codes, values, knots, column)
        for row in range(len(column)):
            weighted[row] = column[row] * fit[2, row]
        for j in range(size + 1):
            overlap[j] = _dot(design[j], weighted)
        fresh, slope, imitated = overlap[size] + ridge, _dot(column, fit[1]), ridge
        for j in range(size):
            shift[j] = 0.0
            for k in range(size):
                shift[j] += inverse[j, k] * overlap[k]
            fresh -= shift[j] * overlap[j]
            if j:  # No credit for merely sharing the ridge with a like term.
                imitated += ridge * shift[j] * shift[j]
                slope -= ridge * shift[j] * beta[j]
        if fresh - imitated <= 1e-3 * overlap[size] + 1e-9:
            continue
        gain = slope * slope / fresh
        merit = gain * gain / (gain + prices[place])
        for j in range(1, size):
            left = beta[j] - shift[j] * slope / fresh
            saving = gain - left * left / (inverse[j, j] + shift[j] * shift[j] / fresh)
            saving -= max(prices[place] - paid[j], 0.0)
            if saving > margin:
                merit = max(merit, 2 * saving)
        if merit > best * (1 + 1e-4):
            winner, winning_gain, best = place, gain, merit
    if winner >= 0:
        fill(terms[winner], codes, values, knots, column)
    return winner, winning_gain
