"""Hoeffding's inequality: the textbook bound, looser than the ones that certify."""

import math


def hoeffding_gap(n: int, delta: float, hypotheses: int = 1, *, sides: int = 2) -> float:
    """Return how far a sample's mean loss can be from the true one (Hoeffding, 1963).

    Assumes ``n`` independent losses in [0, 1], and ``hypotheses`` fixed before they were seen.
    With probability at least 1 - ``delta``, none of those is further off than the result: in
    either direction if ``sides`` is 2, in a stated one if it is 1.

    >>> round(hoeffding_gap(738, 0.05), 4)
    0.05
    """
    return math.sqrt(math.log(sides * hypotheses / delta) / (2 * n))


def hoeffding_tail(n: int, gap: float, hypotheses: int = 1) -> float:
    """Bound the chance that some sample mean is off by more than ``gap``; it may exceed 1."""
    return math.exp(math.log(2 * hypotheses) - 2 * n * gap**2)


def hoeffding_rows(gap: float, delta: float, hypotheses: int = 1, *, sides: int = 2) -> int:
    """Return the fewest rows for which `hoeffding_gap` is at most ``gap``; rounded up.

    >>> hoeffding_rows(0.05, 0.05, hypotheses=100)
    1659
    """
    return math.ceil((hoeffding_gap(1, delta, hypotheses, sides=sides) / gap) ** 2)
