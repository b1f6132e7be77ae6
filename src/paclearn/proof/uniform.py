"""Bounds that hold for a whole class at once, and so for whatever was fitted to the same rows."""

import math
from bisect import bisect_left

import numpy as np
import scipy

from paclearn.arrays import Array, Floats
from paclearn.proof.binomial import binomial_bound

GHOSTS_PER_ROW = 8
"""The size of the imagined second sample in `growth_bound`, for each real row."""
_SMALLEST_DELTA = 1e-100  # SciPy's inversion is checked down to here.


def occam_bound(mistakes: int, n: int, delta: float, bits: float) -> float:
    """Bound the error rate of a hypothesis that a prefix-free code spells in ``bits`` bits.

    Assumes ``n`` independent draws, and a code fixed before they were seen. Each message gets the
    share 2 ** -bits of ``delta``, and these add up to at most one (Blumer, Ehrenfeucht, Haussler
    and Warmuth, 1987). With equal lengths it is the union bound. One-sided, rounded up.

    >>> round(occam_bound(50, 500, 0.05, math.log2(40)), 4)
    0.1468
    """
    share = delta * 2.0**-bits
    return binomial_bound(mistakes, n, share) if share >= _SMALLEST_DELTA else 1.0


def growth_bound(mistakes: int, n: int, delta: float, bits: float) -> float:
    """Bound the error rate of any member of a class, by symmetrisation.

    Assumes ``n`` independent draws, and a class fixed before they were seen that labels no
    (1 + `GHOSTS_PER_ROW`) * ``n`` rows in more than 2 ** ``bits`` ways. One-sided, rounded up.

    A hypothesis whose error exceeds j / m errs on at least j of m further rows at least half the
    time, since a binomial with a whole mean has that median. Given all n + m rows, each of their
    labellings has a hypergeometric number of its mistakes among the first n. So j is the least
    for which so few are less likely than ``delta`` / 2 ** (``bits`` + 1). This is Vapnik and
    Chervonenkis's argument, with the exact tail in place of an exponential inequality.

    >>> round(growth_bound(0, 400, 0.05, bits=44), 3)
    0.087
    """
    ghosts, seen = GHOSTS_PER_ROW * n, np.arange(mistakes + 1)
    allowed = math.log(delta) - (bits + 1) * math.log(2) - 1e-6

    def unlikely(unseen: int) -> bool:
        total = mistakes + unseen
        few = seen[total - seen <= ghosts]
        ways = _log_choose(n, few) + _log_choose(ghosts, total - few)
        return bool(np.logaddexp.reduce(ways) - _log_choose(n + ghosts, total) <= allowed)

    return bisect_left(range(ghosts), True, key=unlikely) / ghosts


def halfspace_bits(points: int, weights: int) -> float:
    """Return log2 of the most ways that a plane with so many weights splits points (Cover, 1965).

    >>> round(2 ** halfspace_bits(4, 3))
    14
    """
    ways = _log_choose(points - 1, np.arange(min(weights, points)))
    return 1 + float(np.logaddexp.reduce(ways)) / math.log(2)


def _log_choose(n: int, k: Array | int) -> Floats:
    ways: Floats = (
        scipy.special.gammaln(n + 1.0)
        - scipy.special.gammaln(k + 1.0)
        - scipy.special.gammaln(n - k + 1.0)
    )
    return ways
