"""The shortest w with z·w >= 1 for each of some vectors z, or a sign that there is none.

This is the dual active-set method of Goldfarb and Idnani (1983) with the identity for Hessian. The
active vectors are kept as ``triangle`` times the orthonormal rows of ``basis``: row j of
``triangle`` holds the coordinates of active vector j. It never forms Z·Zᵀ, so margins near 1e-12 of
the radius are still within reach.
"""

import numpy as np
from numba import int64

from paclearn.arrays import Floats, Ints
from paclearn.compiling import inlined, kernel, vector_kernel

SOLVED, CONFLICT, STUCK = 0, 1, 2
TOLERANCE = 1e-9
NOISE = 1e-13


@vector_kernel
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


@inlined
def _blend(target: Floats, keep: float, source: Floats, add: float) -> None:
    for at in range(len(target)):
        target[at] = keep * target[at] + add * source[at]


@inlined
def _rotate(left: Floats, right: Floats, cos: float, sin: float) -> None:
    for at in range(len(left)):
        left[at], right[at] = cos * left[at] + sin * right[at], cos * right[at] - sin * left[at]


@inlined
def _express(basis: Floats, triangle: Floats, rest: Floats, along: Floats, mix: Floats) -> None:
    """Split ``rest`` into ``mix`` times the active vectors, and what is left at right angles.

    ``along`` gets its coordinates in the basis.
    """
    for again in range(2):  # A second pass restores the right angles that rounding bends.
        for j in range(len(mix)):
            part = _dot(basis[j], rest)
            mix[j] = along[j] = part + (along[j] if again else 0.0)
            _blend(rest, 1.0, basis[j], -part)
    for j in range(len(mix) - 1, -1, -1):
        mix[j] /= triangle[j, j]
        _blend(mix[:j], 1.0, triangle[j], -mix[j])


@inlined
def _release(basis: Floats, triangle: Floats, active: Ints, forces: Floats, leaving: int) -> None:
    """Remove an active vector, and rotate the basis until the triangle is one again."""
    count = len(active) - 1
    for j in range(leaving, count):
        active[j], forces[j] = active[j + 1], forces[j + 1]
        _blend(triangle[j], 0.0, triangle[j + 1], 1.0)
    for j in range(leaving, count):
        length = np.hypot(triangle[j, j], triangle[j, j + 1])
        cos, sin = triangle[j, j] / length, triangle[j, j + 1] / length
        _rotate(triangle[j:count, j], triangle[j:count, j + 1], cos, sin)
        _rotate(basis[j], basis[j + 1], cos, sin)


@kernel
def satisfy(
    vectors: Floats,
    lengths: Floats,
    state: tuple[Floats, Floats, Floats, Floats],
    active: Ints,
    count: int,
    spare: Floats,
    max_steps: int,
) -> tuple[int, int, int]:
    """Move ``w``, the shortest solution for the first ``count`` of ``active``, to that for all.

    ``w`` stays the sum of ``forces`` times the active vectors. Returns the outcome, the new count
    and the steps taken. After `CONFLICT`, that sum is zero instead, with no force negative.
    """
    w, basis, triangle, forces = state
    rest, along, mix, resting = spare[0, : len(w)], spare[1], spare[2], spare[3]
    coming, force = -1, 0.0
    for steps in range(max_steps):
        if coming < 0:
            worst, force = 0.0, 0.0
            for j in range(count):
                resting[active[j]] = steps + 1
            for row in range(len(vectors)):
                gap = 1 - _dot(vectors[row], w)
                if gap > max(TOLERANCE, worst * lengths[row]) and resting[row] <= steps:
                    coming, worst = row, gap / lengths[row]
            if coming < 0:
                return SOLVED, count, steps
        _blend(rest, 0.0, vectors[coming], 1.0)
        _express(basis, triangle, rest, along, mix[:count])
        square = _dot(rest, rest)
        independent = count < len(basis) and np.sqrt(square) > NOISE * lengths[coming]
        step = (1 - _dot(vectors[coming], w)) / square if independent else np.inf
        bulk, leaving = lengths[coming], -1
        for j in range(count):
            bulk = max(bulk, abs(mix[j]) * lengths[active[j]])
        for j in range(count):
            if mix[j] * lengths[active[j]] > NOISE * bulk and forces[j] < step * mix[j]:
                step, leaving = forces[j] / mix[j], j
        conflict, force = not independent and leaving < 0, force + step
        for j in range(count):
            forces[j] = max(-mix[j] if conflict else forces[j] - step * mix[j], 0.0)
        if conflict:
            active[count], forces[count] = coming, 1.0
            return CONFLICT, count + 1, steps + 1
        _blend(w, 1.0, rest, step if independent else 0.0)
        if leaving >= 0:
            _release(basis, triangle, active[:count], forces, int64(leaving))
            count -= 1
        else:
            along[count] = np.sqrt(square)
            _blend(triangle[count], 0.0, along, 1.0)
            _blend(basis[count], 0.0, rest, 1 / along[count])
            active[count], forces[count] = coming, force
            coming, count = -1, count + 1
    return STUCK, count, max_steps
