"""A betting bound on the mean of any loss in [0, 1] (Waudby-Smith and Ramdas, 2024).

Against the claim "the mean is m", a gambler multiplies their wealth by 1 + stake * (m - loss) on
each unit. If the claim is true the game is fair, so the wealth reaches 1 / delta with probability
at most delta (Markov's inequality). Wealth rises with m, so the m at which it reaches 1 / delta
is an upper bound.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.proof.gaffke import histogram

_MOST_AT_RISK = 0.95
_ROUNDS = 8


class Round(NamedTuple):
    """A stake, and a histogram of the losses that it was then placed on."""

    stake: float
    losses: tuple[float, ...]
    counts: tuple[float, ...]


def betting_bound(losses: Floats, delta: float) -> float:
    """Bound the mean of a loss in [0, 1] from above.

    Assumes that each loss has the same mean given those before it, as independent draws in a
    random order have: shuffle a file first, since it may be sorted. Their number must be fixed
    beforehand. Then the mean exceeds the result with probability at most ``delta``. One-sided,
    rounded up.

    >>> betting_bound(np.full(1000, 0.1), 0.05) < 0.11
    True
    """
    return settle(play(losses, delta), delta)


def play(losses: Floats, delta: float) -> tuple[Round, ...]:
    """Bet on the losses in rounds of doubling length, each staked on the earlier rounds alone."""
    n = len(losses)
    if n < 1:
        raise InputError("There are no rows to certify on.")
    if not (losses.min() >= 0 and losses.max() <= 1):
        raise InputError("A betting bound needs every loss to lie between 0 and 1.")
    borders = sorted({0, *(n >> halvings for halvings in range(_ROUNDS))})
    return tuple(
        Round(_stake(losses[:start], n, delta), *histogram(losses[start:stop]))
        for start, stop in pairwise(borders)
    )


def settle(rounds: Sequence[Round], delta: float) -> float:
    """Return the lowest mean that the bets refute, or 1."""
    stakes = np.concatenate([np.full(len(bet.losses), bet.stake) for bet in rounds])
    losses = np.concatenate([bet.losses for bet in rounds])
    counts = np.concatenate([bet.counts for bet in rounds])

    def refuted(mean: float) -> bool:
        affordable = np.minimum(stakes, _MOST_AT_RISK / (1 - mean))
        return bool((counts * np.log1p(affordable * (mean - losses))).sum() >= -math.log(delta))

    return lowest_refuted(refuted)


def lowest_refuted(refuted: Callable[[float], bool]) -> float:
    """Bisect (0, 1) for where a monotone test starts to hold, erring high; 1 if it never does."""
    low, high = 0.0, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (low, middle) if refuted(middle) else (middle, high)
    return high


def _stake(past: Floats, n: int, delta: float) -> float:
    """Approximate the Kelly stake against the mean that ``n`` units should just refute."""
    deviations = past - past.mean() if len(past) else past
    # A quarter of a worst-case unit keeps a lucky start from staking everything.
    spread = 0.25 + float((deviations**2).sum())
    skew = max(0.25 + float((deviations**2 * deviations).sum()), 0.0) / spread
    variance = spread / (len(past) + 1)
    rate = -math.log(delta) / n
    gap = math.sqrt(2 * variance * rate) + 2 / 3 * skew * rate
    return gap / (variance + gap * skew)
