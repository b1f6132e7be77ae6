"""An anytime-valid bound on an error rate when only some rows are labelled.

Rows come in a random order. Before each, a gambler picks a stake s, and a chance c > s of asking
for its label, which may depend on the row. Against the claim "the error is m", their wealth is
divided by 1 - s * m on every row, and multiplied by 1 - s / c on a labelled mistake. If the claim
is true, the mean factor is 1 wherever the mistakes lie. So the wealth ever reaches 1 / delta with
probability at most delta (Ville's inequality).
"""

import math
from collections.abc import Sequence

import numpy as np

from paclearn.arrays import Floats
from paclearn.bounds.betting import lowest_refuted

_RISKS = np.linspace(0.05, 0.95, 37)
_PRICES = -np.log1p(-_RISKS) / _RISKS


def log_wealth(error: float, paid: float, stakes: Sequence[float], rows: Sequence[int]) -> float:
    """Return the log of the wealth; ``paid`` sums log(1 - s / c) over the mistakes."""
    return paid - float((np.array(rows) * np.log1p(-np.array(stakes) * error)).sum())


def sampled_bound(paid: float, stakes: Sequence[float], rows: Sequence[int], delta: float) -> float:
    """Bound an error rate from above, given how many ``rows`` went by at each of the ``stakes``.

    Assumes independent draws from one source, a hypothesis fixed before them, and stakes and
    chances that depend on earlier rows alone (the chance also on the row's own inputs). Then the
    true rate exceeds the result, at any moment, with probability at most ``delta``. One-sided,
    rounded up.
    """
    return lowest_refuted(lambda error: log_wealth(error, paid, stakes, rows) >= -math.log(delta))


def best_risks(shares: Floats, errors: Floats, epsilon: float) -> Floats:
    """Choose each stratum's s / c so that the wealth grows fastest for each label.

    ``errors`` guesses each stratum's error rate. A bad guess costs labels, never validity.
    """
    growth = 0.1 * epsilon
    for _ in range(4):  # Dinkelbach's method for the best ratio of gain to labels.
        best = np.argmin(errors[:, None] * _PRICES + growth / _RISKS, axis=1)
        gain = epsilon - float((shares * errors * _PRICES[best]).sum())
        growth = max(gain / float((shares / _RISKS[best]).sum()), 0.01 * epsilon)
    return _RISKS[best]
