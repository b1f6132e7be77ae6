"""The exact binomial bound, for a loss that is 0 or 1."""

import math
from bisect import bisect_right

import scipy  # It loads its parts on first use, which keeps start-up short.

from paclearn.errors import InputError

# Covers the error of SciPy's inversion, so that a bound is never a hair too low.
_SAFE_SIDE = 1 + 1e-11


def binomial_bound(mistakes: int, n: int, delta: float) -> float:
    """Bound an error rate from above, given the mistakes on a test (Clopper and Pearson, 1934).

    Assumes ``n`` independent draws from one source, and a hypothesis and an ``n`` fixed before
    they were seen. Then the true rate exceeds the result with probability at most ``delta``.
    One-sided, rounded up. The result is the p at which P[Binomial(n, p) <= mistakes] = delta.

    >>> round(binomial_bound(0, 59, 0.05), 4)
    0.0495
    """
    if n < 1:
        raise InputError("There are no rows to certify on.")
    if not (0 <= mistakes <= n and mistakes == int(mistakes) and 0 < delta < 1):
        raise InputError(
            f"A bound needs a whole number of mistakes from 0 to {n} and a delta between 0 and 1, "
            f"not {mistakes} and {delta}."
        )
    if mistakes == n:
        return 1.0
    bound = float(scipy.special.betainccinv(mistakes + 1, n - mistakes, delta)) * _SAFE_SIDE
    return 1.0 if math.isnan(bound) else min(bound, 1.0)


def allowed_mistakes(n: int, epsilon: float, delta: float) -> int:
    """Return the most mistakes in ``n`` that still certify ``epsilon``, or -1 if none do.

    >>> allowed_mistakes(299, 0.01, 0.05), allowed_mistakes(298, 0.01, 0.05)
    (0, -1)
    """
    return bisect_right(range(n), epsilon, key=lambda k: binomial_bound(k, n, delta)) - 1
