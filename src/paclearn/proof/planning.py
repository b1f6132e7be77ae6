"""How many rows a test needs."""

import math
from bisect import bisect_left
from collections.abc import Callable

import scipy

from paclearn.errors import InputError

MOST_ROWS = 10**13


def at_most(mistakes: int, n: float, error: float) -> float:
    """Return the chance of at most so many mistakes in ``n`` independent rows."""
    if mistakes < 0 or mistakes >= n:
        return float(mistakes >= 0)
    return float(scipy.special.betaincc(mistakes + 1, n - mistakes, error))


def fewest(enough: Callable[[int], bool], start: int = 1) -> int:
    """Return the first whole number from ``start`` on at which a monotone test holds."""
    end = max(start, 1)
    while not enough(end):
        end *= 2
        if end > MOST_ROWS:
            raise InputError("That goal needs trillions of labels. Set a looser one.")
    return start + bisect_left(range(start, end), True, key=enough)


def clean_rows(epsilon: float, delta: float, mistakes: int = 0) -> int:
    """Return the fewest rows that certify ``epsilon`` with no mistakes, or with so many.

    >>> clean_rows(0.05, 0.05), clean_rows(0.01, 0.05)
    (59, 299)
    """
    return fewest(lambda n: at_most(mistakes, n, epsilon) <= delta)


def powered_rows(epsilon: float, expected: float, delta: float, power: float) -> int:
    """Return the size from which every test certifies ``epsilon`` with probability ``power``.

    Assumes independent rows, and a true error of ``expected``, below ``epsilon``. Power is a
    sawtooth in the size: it sinks until one more mistake is allowed, and then jumps. So some
    smaller sizes have it too, but not all of those after them.

    >>> powered_rows(0.05, 0.02, 0.05, 0.9)
    361
    """
    if not expected:
        return clean_rows(epsilon, delta)

    def smooth_trough(allowed: int) -> bool:
        """Whether the power lasts up to the fractional size that allows one more mistake."""
        n = clean_rows(epsilon, delta, allowed + 1)
        before, after = (at_most(allowed + 1, size, epsilon) for size in (n - 1, n))
        return at_most(allowed, n - (delta - after) / (before - after or 1), expected) >= power

    # Whole sizes make the troughs jitter, so the exact ones are checked down from the smooth one.
    allowed = fewest(smooth_trough, start=0) + 1
    while allowed and (
        at_most(allowed - 1, clean_rows(epsilon, delta, allowed) - 1, expected) >= power
    ):
        allowed -= 1
    return clean_rows(epsilon, delta, allowed)


def mean_rows(limit: float, mean: float, variance: float, delta: float, power: float) -> int:
    """Return about how many losses let Gaffke's bound show ``limit`` with probability ``power``.

    A normal approximation pays for the variance, and the rest for the added worst value. Losses of
    0 and 1 have the most variance that their mean allows, and get the exact figure.
    """
    if variance > mean * (1 - mean) - 1e-9:
        return powered_rows(limit, mean, delta, power)
    sigmas, gap = float(scipy.special.ndtri(power) - scipy.special.ndtri(delta)), limit - mean
    return math.ceil(variance * (sigmas / gap) ** 2 - math.log(delta) * (1 - mean) / gap)


def likely_mistakes(n: int, expected: float, power: float) -> int:
    """Return the count that the mistakes in ``n`` rows stay within with probability ``power``."""
    return bisect_left(range(n), power, key=lambda k: at_most(k, n, expected)) if expected else 0
