"""k-means, on dense or sparse points. Importing scikit-learn takes longer than most fits."""

import math
from typing import Any

import numpy as np

from paclearn.arrays import Bools, Floats, Ints

_MOST_STEPS = 300
# The share by which a step must lower the squared distances: of any start, and of the best one.
_ROUGH, _FINE = 3e-4, 1e-6


def kmeans(points: Any, k: int, starts: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """The best centres from several starts, and each point's nearest. Some may have no point."""
    lengths = (points * points).sum(axis=1)
    runs = (
        _settled(points, lengths, _seeds(points, lengths, k, rng), _ROUGH) for _ in range(starts)
    )
    centres, _ = _settled(points, lengths, min(runs, key=lambda run: run[1])[0], _FINE)
    return centres, _excesses(points, centres).argmin(axis=0)


def silhouette(distances: Floats, members: Bools) -> float:
    """How much nearer points are to their own group than to the next, on average, from -1 to 1."""
    means = distances @ members / np.maximum(members.sum(axis=0) - members, 1)
    own, rival = means[members], np.where(members, np.inf, means).min(axis=1)
    accompanied = members @ members.sum(axis=0) > 1
    return float(np.mean(accompanied * (rival - own) / np.maximum(own, rival).clip(1e-300)))


def dense(points: Any) -> Floats:
    """Points as a NumPy array."""
    return np.asarray(points if isinstance(points, np.ndarray) else points.toarray())


def _excesses(points: Any, centres: Floats) -> Floats:
    """The squared distance from each centre (first axis) to each point, less the point's square."""
    excesses: Floats = (-2 * centres) @ points.T
    excesses += np.square(centres).sum(axis=1, keepdims=True)
    return excesses


def _seeds(points: Any, lengths: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: each seed is the best of a few points, drawn by their squared distance."""
    drawn, nearest, chosen = rng.integers(len(lengths), size=1), np.inf, []
    for _ in range(k):
        squares = np.clip(_excesses(points, dense(points[drawn])) + lengths, 0, nearest)
        best = squares.sum(axis=1).argmin()
        chosen.append(drawn[best])
        nearest, totals = squares[best], squares[best].cumsum()
        drawn = np.searchsorted(totals, rng.random(2 + int(math.log(k))) * totals[-1])
    return dense(points[chosen])


def _settled(
    points: Any, lengths: Floats, centres: Floats, tolerance: float
) -> tuple[Floats, float]:
    """Run Lloyd's algorithm; also return the sum of the squared distances."""
    last = math.inf
    for _ in range(_MOST_STEPS):
        members = _excesses(points, centres)
        least = members.min(axis=0)
        if last - (total := float((least + lengths).sum())) <= tolerance * abs(total):
            break
        # This is far quicker than argmin. A point that is as near to two centres pulls on both.
        counts = np.equal(members, least, out=members).sum(axis=1, keepdims=True)
        last, centres = total, np.divide(members @ points, counts, out=centres, where=counts > 0)
    return centres, total
