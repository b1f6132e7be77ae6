"""The pocket algorithm: PLA that keeps the best weights it has passed through.

The updates do not depend on the pocket. So they are made first, and the weights along the path
are then judged many at a time by matrix products, on the hardest rows first, dropping each
candidate as soon as it has made as many mistakes as the pocket.
"""

from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.learners.linear import kernels
from paclearn.learners.linear.perceptron import Matrix, Walk

POCKET_UPDATES = 2_000
_PRODUCT_CELLS = 2**16  # Scores made at once: few enough to stay in the cache.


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

    With ``rng`` each update is on a mistake chosen uniformly; without, on the next in the rows'
    order. ``prices`` gives the cost of a mistake on each row.
    """
    walk = Walk(X, codes, classes, record=True)
    if rng is None:
        walk.cycle(max_updates=max_updates)
    else:
        _correct_random_mistakes(walk, max_updates, rng)
    if walk.halted:
        return Pocketed(walk.weights, 0.0, walk)
    prices = np.ones(len(codes)) if prices is None else prices
    best, fewest = np.zeros_like(walk.weights), float(prices[walk.codes != 0].sum())
    rows = np.arange(len(codes))
    for number, path in enumerate(walk.path()):
        totals, hardness = _judge(walk, path, rows, prices, fewest)
        if totals.min() < fewest:
            best, fewest = path[totals.argmin()].copy(), float(totals.min())
        if number == 0:
            rows = np.argsort(-hardness.astype(np.int16), kind="stable")
    return Pocketed(best, fewest, walk)


def _correct_random_mistakes(walk: Walk, max_updates: int, rng: np.random.Generator) -> None:
    """The first mistake among independent draws, or in a fresh permutation, is a uniform one."""
    rows = len(walk.codes)
    while walk.updates < max_updates and not walk.halted:
        before = walk.updates
        draws = rng.integers(
            rows, size=min(8 * (max_updates - before) + 256, 2**16), dtype=np.int32
        )
        walk.cycle(draws, max_updates=max_updates, max_visits=walk.visits + len(draws))
        if walk.updates == before:
            walk.cycle(rng.permutation(rows), max_updates=before + 1)


def _judge(
    walk: Walk, path: Floats, rows: Ints, prices: Floats, limit: float
) -> tuple[Floats, Ints]:
    """Price each candidate's mistakes, up to ``limit``; and count the mistakes on each row."""
    totals = np.full(len(path), np.inf)
    hardness = np.zeros(len(rows), np.int64)
    alive, running = np.arange(len(path)), np.zeros(len(path))
    columns = np.ascontiguousarray(path.transpose(2, 1, 0))
    first = 0
    while first < len(rows) and len(alive):
        last = first + max(_PRODUCT_CELLS // columns[0].size, 64)
        block = rows[first:last]
        products = walk.X[block] @ columns[1:].reshape(len(columns) - 1, columns[0].size)
        kernels.add_mistakes(
            products.reshape(len(block), *columns.shape[1:]),
            columns[0],
            walk.codes[block],
            prices[block],
            running,
            hardness[first:last],
        )
        hopeful = running < limit
        if np.count_nonzero(hopeful) < 0.9 * len(alive):
            alive, running = alive[hopeful], running[hopeful]
            columns = columns.compress(hopeful, axis=2)
        first = last
    totals[alive] = running
    return totals, hardness
