"""Bounds that hold at every moment, however often one looks and whenever one stops.

Against the claim "the mean loss is m", a gambler who stakes s multiplies their wealth by
(1 - s * loss) / (1 - s * m) on each unit. If the claim is true the game is fair, so the wealth
ever reaches 1 / delta with probability at most delta (Ville's inequality). The same is true of a
fixed mixture of stakes. The wealth rises with m, and depends on totals alone, not on their order.
"""

import math

import numpy as np

from paclearn.errors import InputError
from paclearn.proof.betting import lowest_refuted

# A stake s is the best one when the true odds of a mistake are 1 - s times those claimed. Most of
# the weight expects about half; the small stakes let the bound close in on any truth in the end.
# Saved certificates are checked against these numbers, so they never change.
_STAKES = np.array([0.9, 0.6, 0.4, *(0.25 / 2**halvings for halvings in range(14))])
_WEIGHTS = np.array([0.1, 0.45, 0.31, *(0.15 / (place * (place + 1)) for place in range(1, 15))])


def sequential_bound(mistakes: int, n: int, delta: float) -> float:
    """Bound an error rate from above, at any number of looks (Ville, 1939; Robbins, 1970).

    Assumes independent draws from one source, added to but never removed, and a hypothesis fixed
    before them. Then the true rate exceeds the result, for any ``n`` at all, with probability at
    most ``delta``. One-sided, rounded up. If the chance of a mistake changes from unit to unit,
    as an online learner's does, the bound covers the average of those chances so far.

    >>> round(sequential_bound(10, 1000, 0.05), 3)
    0.021
    """
    return sequential_mean_bound(mistakes, mistakes, n, delta)


def sequential_mean_bound(total: float, squares: float, n: int, delta: float) -> float:
    """Bound the mean of a loss in [0, 1] as `sequential_bound` does, from two running sums.

    Of all losses with this ``total`` and this sum of ``squares``, the gambler does worst on those
    that are either 1 or one other value, since the third derivative of log(1 - s * loss) is
    negative. So the wealth is worked out for those.
    """
    if n < 1:
        raise InputError("There are no rows to certify on.")
    if not (0 <= squares <= total <= n and 0 < delta < 1):
        raise InputError("A sequential bound needs losses, and a delta, between 0 and 1.")
    if total == n:
        return 1.0
    other = min((total - squares) / (n - total), total / n)
    ones = (total - n * other) / (1 - other)
    paid = np.log(_WEIGHTS) + ones * np.log1p(-_STAKES) + (n - ones) * np.log1p(-_STAKES * other)

    def refuted(mean: float) -> bool:
        return bool(np.logaddexp.reduce(paid - n * np.log1p(-_STAKES * mean)) >= -math.log(delta))

    return lowest_refuted(refuted)
