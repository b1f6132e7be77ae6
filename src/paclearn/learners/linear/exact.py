"""Proofs about planes and rows that rounding cannot spoil."""

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.learners.linear.perceptron import Matrix, dense_rows

Reading = Callable[[float], tuple[int, int]]
"""The fraction that a stored number stands for."""


def as_stored(value: float) -> tuple[int, int]:
    """Read a number as the binary fraction that the machine holds."""
    return value.as_integer_ratio()


def as_written(value: float) -> tuple[int, int]:
    """Read a number as the shortest decimal that prints it, so that 0.1 + 0.2 is 0.3."""
    return Decimal(repr(value)).as_integer_ratio()


def proven_lead(X: Matrix, codes: Ints, weights: Floats, leads: Floats, radius: float) -> float:
    """Return a positive number below every row's true lead, or 0 if a row is not ahead.

    ``leads`` were worked out in floating point, from rows no longer than ``radius``. A sum of n
    products errs by at most about n·2⁻⁵³ times the sum of their sizes, in any order (Higham,
    Accuracy and Stability of Numerical Algorithms, section 3.1). More than twice that is taken off
    for each of the two scores, and the floor under the weights covers underflow. Rows that this
    leaves in doubt are worked out in fractions.
    """
    if not np.isfinite(weights).all():
        return 0.0
    doubts = np.maximum(np.abs(weights).max(axis=0), 1e-290)
    doubts *= min(len(weights), 2) * (weights.shape[1] + 4) * np.finfo(float).eps
    # No lead errs by more than the radius times this sum, so no other row's can be the least.
    rows = np.flatnonzero(~(leads > leads.min() + 2 * radius * doubts.sum()))
    leads = leads[rows] - (abs(X[rows]) @ doubts[1:] + doubts[0])
    sure = (leads > 0) & (leads < np.inf)
    least = float(leads.min(initial=np.inf, where=sure))
    lines = [] if sure.all() else [list(map(Fraction, line)) for line in weights.tolist()]
    for row in rows[~sure][np.argsort(leads[~sure])]:
        cells = [Fraction(1), *map(Fraction, dense_rows(X, row[None])[0].tolist())]
        scores = [sum(w * x for w, x in zip(line, cells, strict=True)) for line in lines]
        scores = [0, *scores] if len(lines) == 1 else scores
        lead = scores.pop(codes[row]) - max(scores)
        if lead <= 0:
            return 0.0
        least = min(least, float(np.nextafter(float(min(lead, 10**300)), 0)))
    return least


def cancelling(vectors: Floats, read: Reading) -> Bools | None:
    """Find vectors of which a positive combination is exactly zero, in whole-number arithmetic.

    No w can then have z·w > 0 for all of them. ``None`` says only that none was found.
    """
    solutions, found = _whole(vectors[:, vectors.any(axis=0)].T, read).nullspace()
    for solution in range(found):
        shares = [solutions[row, solution] for row in range(len(vectors))]
        if min(shares) >= 0 or max(shares) <= 0:
            return np.array([share != 0 for share in shares])
    return None


def residues(cells: Floats, mixes: Floats) -> Floats:
    """Mix columns so that they nearly cancel, and magnify exactly what is left to within ±1."""
    left = np.array((_whole(cells, as_stored) * _whole(mixes, as_stored)).tolist(), dtype=object)
    left = np.frompyfunc(int, 1, 1)(left - left[0])
    magnified: Floats = (left / np.maximum(np.abs(left).max(axis=0), 1)).astype(np.float64)
    return magnified


def _whole(matrix: Floats, read: Reading) -> Any:
    """Scale a matrix until its cells are whole numbers, of any length."""
    from flint import fmpz_mat

    values, places = np.unique(matrix, return_inverse=True)
    ratios = [read(value) for value in values.tolist()]
    scale = lcm(*{below for _, below in ratios})
    whole = np.array([above * (scale // below) for above, below in ratios], dtype=object)
    return fmpz_mat(whole[places].tolist())
