"""An anytime-valid bound on an error rate when only some rows are labelled.

Rows come in a random order. Before each, a gambler picks a stake s. For the row's stratum they
also pick a line q and a size r, and ask for the label with chance s / ((1 - s q) r). Their wealth
is multiplied by 1 - s q, and if the row is labelled, also by 1 + r (q - loss). On average that is
1 - s * error, wherever the mistakes lie. Against the claim "the error is m", the wealth is then
divided by 1 - s m. If the claim is true the game is fair, so the wealth ever reaches 1 / delta
with probability at most delta (Ville's inequality).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats
from paclearn.proof.betting import lowest_refuted

_ODDS_RATIOS = np.geomspace(1.05, 25, 40)
_SPARE_ROWS = 5


class Wager(NamedTuple):
    """A stake, and each stratum's line and size."""

    stake: float
    lines: Floats
    sizes: Floats

    @property
    def chances(self) -> Floats:
        """The chance of asking about a row of each stratum."""
        return self.stake / ((1 - self.stake * self.lines) * self.sizes)

    @property
    def tolls(self) -> Floats:
        """The log of the factor for every row of each stratum."""
        return np.asarray(np.log1p(-self.stake * self.lines))

    def outcome(self, stratum: int, wrong: bool) -> float:
        """The log of the further factor for a labelled row."""
        return math.log1p(self.sizes[stratum] * (self.lines[stratum] - wrong))


def log_wealth(error: float, paid: float, stakes: Sequence[float], rows: Sequence[int]) -> float:
    """Return the log of the wealth; ``paid`` sums the tolls and the outcomes."""
    return paid - float((np.array(rows) * np.log1p(-np.array(stakes) * error)).sum())


def sampled_bound(paid: float, stakes: Sequence[float], rows: Sequence[int], delta: float) -> float:
    """Bound an error rate from above, given how many ``rows`` went by at each of the ``stakes``.

    Assumes independent draws from one source, a hypothesis and strata fixed before them, and
    wagers that depend on earlier rows alone. Then the true rate exceeds the result, at any moment,
    with probability at most ``delta``. One-sided, rounded up.
    """
    return lowest_refuted(lambda error: log_wealth(error, paid, stakes, rows) >= -math.log(delta))


def best_wager(shares: Floats, errors: Floats, epsilon: float, growth_per_row: float) -> Wager:
    """Choose the wager under which the wealth grows fastest for each label.

    ``errors`` guesses each stratum's error rate: a bad guess costs labels, never validity. Small
    stakes save labels and use up rows, so they must still promise ``growth_per_row`` many times.
    """
    rates = errors[:, None]
    lines = rates * _ODDS_RATIOS / (1 - rates + rates * _ODDS_RATIOS)
    sizes = (lines - rates) / (lines * (1 - lines))
    learnt = rates * np.log(rates / lines) + (1 - rates) * np.log((1 - rates) / (1 - lines))
    prices, strata = lines - learnt / sizes, np.arange(len(errors))
    growth_per_label = 0.1 * epsilon
    for _ in range(4):  # Dinkelbach's method for the best ratio of gain to labels.
        best = strata, np.argmin(prices + growth_per_label / sizes, axis=1)
        gain = max(epsilon - float((shares * prices[best]).sum()), 0.05 * epsilon)
        growth_per_label = gain / float((shares / sizes[best]).sum())
    most = float((sizes[best] / (1 + lines[best] * sizes[best])).min()) * (1 - 1e-9)
    stake = min(max(_SPARE_ROWS * growth_per_row / gain, most / 20), most)
    return Wager(stake, lines[best], sizes[best])
