"""The course's formulas for the gap between a measured error and the true one, before any data."""

import math

import numpy as np
import scipy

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
    tail = scipy.special.betainc(counts, np.maximum(n - counts + 1, 1), chances)
    return np.where(counts > n, 0, tail)


def _log_growth(n: int, dimension: int) -> float:
    """The logarithm of Sauer's bound on the number of ways to label ``n`` points."""
    if dimension >= n:
        return n * math.log(2)
    if dimension > 10_000:
        return dimension * math.log(math.e * n / dimension)
    sizes = np.arange(1, dimension + 1)
    return float(np.logaddexp.reduce(np.cumsum(np.log((n - sizes + 1) / sizes)), initial=0))


def vc_clean_error(n: int, dimension: int, delta: float) -> float:
    """Bound the error of every hypothesis that makes no training mistake (Blumer and others, 1989).

    Assumes ``n`` independent rows. With probability at least 1 - ``delta``, no such hypothesis
    from a class of this VC dimension has a higher error. One-sided; the growth is taken at 2n.

    >>> round(vc_clean_error(1000, 3, 0.05), 3)
    0.071
    """
    return min(2 * (_log_growth(2 * n, dimension) + math.log(2 / delta)) / (n * math.log(2)), 1.0)


def vc_gap(n: int, dimension: int, delta: float) -> float:
    """Bound the gap between training and true error over a class (Vapnik and Chervonenkis, 1971).

    Assumes ``n`` independent rows. With probability at least 1 - ``delta``, no hypothesis from a
    class of this VC dimension has a wider gap. Two-sided; the growth is taken at 2n.

    >>> round(vc_gap(10_000, 3, 0.05), 3)
    0.161
    """
    return min(math.sqrt(8 * (_log_growth(2 * n, dimension) + math.log(4 / delta)) / n), 1.0)


def vc_chance(n: int, dimension: int, gap: float) -> float:
    """The delta at which `vc_gap` gives this gap. It may exceed 1, and is cut off at 1e100."""
    return math.exp(min(math.log(4) + _log_growth(2 * n, dimension) - n * gap**2 / 8, 230))
