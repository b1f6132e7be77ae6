"""Minimising a smooth function by L-BFGS.

SciPy's takes no preconditioner, which here saves most of the steps, and its import alone would
double the time of a short command.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from paclearn.arrays import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
"""Gives the value and the gradient at a point."""


def minimise(
    objective: Objective,
    point: Floats,
    precondition: Callable[[Floats], Floats],
    *,
    steps: int,
    tolerance: float,
) -> Floats:
    """Descend until a step promises less than ``tolerance`` times the value, or the value is 0.

    ``precondition`` multiplies a gradient by a guess at the inverse Hessian.
    """
    value, gradient = objective(point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=8)
    stretch = 1.0
    for _ in range(steps):
        direction, shares = -gradient, []
        for moved, turned, curvature in reversed(history):
            shares.append(np.vdot(moved, direction) / curvature)
            direction -= shares[-1] * turned
        direction = stretch * precondition(direction)
        for moved, turned, curvature in history:
            direction += (shares.pop() - np.vdot(turned, direction) / curvature) * moved
        promised = -np.vdot(gradient, direction)
        if not (value > 0 and promised > tolerance * value):
            break
        for _ in range(30):
            new_value, new_gradient = objective(point + direction)
            if new_value <= value - 1e-4 * promised:
                break
            direction, promised = direction / 4, promised / 4
        else:
            break
        turned = new_gradient - gradient
        if (curvature := float(np.vdot(direction, turned))) > 1e-10 * promised:
            history.append((direction, turned, curvature))
            stretch = curvature / float(np.vdot(turned, precondition(turned)))
        point, value, gradient = point + direction, new_value, new_gradient
    return point
