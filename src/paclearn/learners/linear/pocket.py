"""The pocket algorithm: PLA that keeps the best weights it has passed through.

The updates do not depend on the pocket. So they are made first, and the weights along the path
are then judged many at a time, on the hardest rows first, dropping each
candidate as soon as it has made as many mistakes as the pocket.
"""

from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.learners.linear.lanes import aligned_zeros
from paclearn.learners.linear.perceptron import Matrix, Walk
from paclearn.learners.linear.pocket_kernels import PANEL, judge

POCKET_UPDATES = 2_000
_SCORES_AT_ONCE = 2**14  # Few enough to stay in the cache.


@dataclass(frozen=True, eq=False)
class Pocketed:
    """The first of the best weights, the price of their mistakes, and the walk that found them."""

    weights: Floats
    mistakes: float
    walk: Walk


def run_pocket(
    X: Matrix,
    codes: Ints,
    classes: int = 2,
    *,
    max_updates: int,
    rng: np.random.Generator | None = None,
    prices: Floats | None = None,
) -> Pocketed:
    """Make up to ``max_updates`` updates, and return the weights with the fewest mistakes.

    With ``rng`` each update is on a random mistake; without, on the next in the rows' order.
    ``prices`` gives the cost of a mistake on each row, and dear rows are drawn more often.
    """
    walk = Walk(X, codes, classes, record=True)
    if rng is None:
        walk.cycle(max_updates=max_updates)
    else:
        chances = prices / prices.sum() if prices is not None and np.ptp(prices) else None
        # The first mistake among independent draws, or in a fresh permutation, is a random one.
        while (before := walk.updates) < max_updates and not walk.halted:
            draws = rng.choice(len(codes), min(8 * (max_updates - before) + 256, 2**16), p=chances)
            walk.cycle(draws, max_updates=max_updates, max_visits=walk.visits + len(draws))
            if walk.updates == before:
                walk.cycle(rng.permutation(len(codes)), max_updates=before + 1)
    if walk.halted:
        return Pocketed(walk.weights, 0.0, walk)
    prices = np.ones(len(codes)) if prices is None else prices
    best, fewest = np.zeros(walk.weights.shape), float(prices[walk.codes != 0].sum())
    rows, hardness = np.arange(len(codes)), np.zeros(len(codes), np.int64)
    for number, path in enumerate(walk.path()):
        if number == 0:
            seats = -(-len(path) // PANEL) * PANEL
            panels = aligned_zeros(seats * best.size)
            scores = aligned_zeros(max(_SCORES_AT_ONCE, 16 * seats * len(best)))
        totals = judge(
            *walk.cells, walk.codes, prices, rows, path, fewest, panels, scores, hardness
        )
        if totals.min() < fewest:
            best, fewest = path[totals.argmin()].copy(), float(totals.min())
        if number == 0:
            rows = np.argsort(-hardness.astype(np.int16), kind="stable")
    return Pocketed(best, fewest, walk)
