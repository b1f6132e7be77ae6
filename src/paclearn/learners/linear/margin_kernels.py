"""The shortest w with z·w >= 1 for each of some vectors z, or a sign that there is none.

This is the dual active-set method of Goldfarb and Idnani (1983) with the identity for Hessian. The
active vectors are kept as ``triangle`` times the orthonormal rows of ``basis``: row j of
``triangle`` holds the coordinates of active vector j. It never forms Z·Zᵀ, so margins near 1e-12 of
the radius are still within reach.
"""

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.compiling import kernel, vector_kernel

SOLVED, CONFLICT, STUCK = 0, 1, 2
TOLERANCE = 1e-9
NOISE = 1e-13


@vector_kernel
def _dot(matrix: Floats, row: int, vector: Floats) -> float:
    total = 0.0
    for column in range(len(vector)):
        total += matrix[row, column] * vector[column]
    return total


@vector_kernel
def _express(
    basis: Floats, triangle: Floats, count: int, rest: Floats, along: Floats, mix: Floats
) -> float:
    """Split ``rest`` into ``mix`` times the active vectors, and what is left at right angles.

    ``along`` gets its coordinates in the basis. Returns the squared length of what is left.
    """
    for j in range(count):
        along[j] = 0.0
    for _ in range(2):  # A second pass restores the right angles that rounding bends.
        for j in range(count):
            part = _dot(basis, j, rest)
            along[j] += part
            for column in range(len(rest)):
                rest[column] -= part * basis[j, column]
    for j in range(count):
        mix[j] = along[j]
    for j in range(count - 1, -1, -1):
        share = mix[j] = mix[j] / triangle[j, j]
        for i in range(j):
            mix[i] -= share * triangle[j, i]
    square = 0.0
    for column in range(len(rest)):
        square += rest[column] * rest[column]
    return square


@kernel
def _release(
    basis: Floats, triangle: Floats, active: Ints, forces: Floats, count: int, leaving: int
) -> None:
    """Remove an active vector, and rotate the basis until the triangle is one again."""
    for j in range(leaving, count - 1):
        active[j], forces[j] = active[j + 1], forces[j + 1]
        for i in range(j + 2):
            triangle[j, i] = triangle[j + 1, i]
    for j in range(leaving, count - 1):
        length = np.hypot(triangle[j, j], triangle[j, j + 1])
        cos, sin = triangle[j, j] / length, triangle[j, j + 1] / length
        for i in range(j, count - 1):
            a, b = triangle[i, j], triangle[i, j + 1]
            triangle[i, j], triangle[i, j + 1] = cos * a + sin * b, cos * b - sin * a
        for column in range(basis.shape[1]):
            a, b = basis[j, column], basis[j + 1, column]
            basis[j, column], basis[j + 1, column] = cos * a + sin * b, cos * b - sin * a


@kernel
def satisfy(
    vectors: Floats,
    lengths: Floats,
    w: Floats,
    basis: Floats,
    triangle: Floats,
    active: Ints,
    forces: Floats,
    count: int,
    max_steps: int,
) -> tuple[int, int, int]:
    """Move ``w``, the shortest solution for the first ``count`` of ``active``, to that for all.

    ``w`` stays the sum of ``forces`` times the active vectors. Returns the outcome, the new count
    and the steps taken. After `CONFLICT`, that sum is zero instead, with no force negative.
    """
    rest, along, mix = np.empty(len(w)), np.empty(len(active)), np.empty(len(active))
    coming, force = -1, 0.0
    for steps in range(max_steps):
        if coming < 0:
            worst, force = 0.0, 0.0
            gaps = np.empty(len(vectors))
            for row in range(len(vectors)):
                gaps[row] = 1 - _dot(vectors, row, w)
            for j in range(count):
                gaps[active[j]] = 0.0
            for row in range(len(vectors)):
                if gaps[row] > TOLERANCE and gaps[row] > worst * lengths[row]:
                    coming, worst = row, gaps[row] / lengths[row]
            if coming < 0:
                return SOLVED, count, steps
        for column in range(len(w)):
            rest[column] = vectors[coming, column]
        square = _express(basis, triangle, count, rest, along, mix)
        independent = count < len(basis) and square > (NOISE * lengths[coming]) ** 2
        step = (1 - _dot(vectors, coming, w)) / square if independent else np.inf
        bulk, leaving = lengths[coming], -1
        for j in range(count):
            bulk = max(bulk, abs(mix[j]) * lengths[active[j]])
        for j in range(count):
            if mix[j] * lengths[active[j]] > NOISE * bulk and forces[j] < step * mix[j]:
                step, leaving = forces[j] / mix[j], j
        if not independent and leaving < 0:
            for j in range(count):
                forces[j] = max(-mix[j], 0.0)
            active[count], forces[count] = coming, 1.0
            return CONFLICT, count + 1, steps + 1
        force += step
        for j in range(count):
            forces[j] = max(forces[j] - step * mix[j], 0.0)
        for column in range(len(w) if independent else 0):
            w[column] += step * rest[column]
        if leaving >= 0:
            _release(basis, triangle, active, forces, count, leaving)
            count -= 1
        else:
            along[count] = np.sqrt(square)
            for j in range(count + 1):
                triangle[count, j] = along[j]
            for column in range(len(w)):
                basis[count, column] = rest[column] / along[count]
            active[count], forces[count] = coming, force
            coming, count = -1, count + 1
    return STUCK, count, max_steps
