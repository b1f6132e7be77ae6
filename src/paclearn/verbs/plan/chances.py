"""The chance that a measured error is further from the true one than a gap."""

import math

import numpy as np
from scipy.special import betainc

from paclearn.arrays import Floats

_NEAR_THE_MIDDLE = 5000


def exact_chance(n: int, gap: float, error: float | None) -> float:
    """The binomial chance for one hypothesis with this true error, or else with the worst one.

    The chance peaks where one more count comes to lie beyond the gap, and most near an error of
    a half, so those errors are tried.

    >>> round(exact_chance(10, 0.25, 0.4), 4)
    0.1011
    """
    if error is None:
        middle = round(n * (0.5 + gap))
        highs = np.arange(middle - _NEAR_THE_MIDDLE, middle + _NEAR_THE_MIDDLE, dtype=float)
        highs = np.unique(highs.clip(math.floor(n * gap) + 1, n))
        errors = np.maximum(highs / n - gap, 0)
    else:
        errors, highs = np.array([error]), np.floor(np.round([n * (error + gap)], 9)) + 1
    lows = np.ceil(np.round(n * (errors - gap), 9)) - 1
    return float(np.max(_at_least(highs, n, errors) + _at_least(n - lows, n, 1 - errors)))


def _at_least(counts: Floats, n: int, chances: Floats) -> Floats:
    return np.where(counts > n, 0, betainc(counts, np.maximum(n - counts + 1, 1), chances))
