"""Gaffke's bound on the mean of a loss in [0, 1] (Gaffke, 2005; Vlassis and Thomas, 2026).

Add one more loss of 1, and weigh all of them with Dirichlet(1, ..., 1) weights. The bound is the
1 - delta quantile of that weighted mean. With values v that occur c times, the weighted mean
exceeds y just when the sum of (v - y) Gamma(c) is positive. The chance of that is the integral of
the sum's moment-generating function over s, divided by 2 pi i s, on a path through its saddle.
"""

import math
from statistics import NormalDist

import numpy as np

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.proof.binomial import binomial_bound

Numbers = tuple[float, ...]

_LEVELS = 48
# The integrand falls as exp(-depth ** 2 / 2); this grid leaves a relative error below 1e-7.
_STEP = 0.35
_DEPTHS = _STEP * np.arange(1, 19)
_SAFE_SIDE = 1e-6


def gaffke_bound(values: Floats, counts: Floats, delta: float) -> float:
    """Bound the mean of a loss in [0, 1] from above, given its distinct values and their counts.

    Assumes independent losses that have one mean, and that their number was fixed beforehand. Then
    the mean exceeds the result with probability at most ``delta``. One-sided, rounded up. On
    losses of 0 and 1 it is the exact binomial bound.

    >>> round(gaffke_bound(np.array([0, 0.2, 1]), np.array([260, 30, 10]), 0.05), 4)
    0.0762
    """
    if (n := round(float(counts.sum()))) < 1:
        raise InputError("There are no rows to certify on.")
    if not (values.min() >= 0 and values.max() <= 1 and counts.min() >= 0 and 0 < delta < 1):
        raise InputError("A bound on a mean needs losses, and a delta, between 0 and 1.")
    below = (values < 1) & (counts > 0)
    values, counts, worst = values[below], counts[below], float(counts[~below].sum())
    if not len(values):
        return 1.0
    low = float(values.min())
    if len(values) == 1 and worst.is_integer():
        return low + (1 - low) * binomial_bound(int(worst), n, delta)
    values, counts = np.append(values, 1), np.append(counts, worst + 1)
    return _bound(values, np.ones(len(values)), counts, delta)


def weighted_bound(losses: Floats, weights: Floats, counts: Floats, delta: float) -> float:
    """Bound the mean of weight * loss over the mean weight, where both are in [0, 1].

    At the true ratio y, weight * (loss - y) has mean 0 and is at most 1 - y, so Gaffke's test
    applies, with the assumptions of `gaffke_bound`. The added loss of 1 has a weight of 1.
    """
    if not np.any(weights * (1 - losses)):
        return 1.0
    return _bound(np.append(losses, 1), np.append(weights, 1), np.append(counts, 1), delta)


def _bound(values: Floats, weights: Floats, counts: Floats, delta: float) -> float:
    """The quantile, raised if need be to where a `histogram` cannot have lowered the tail.

    Let S be the sum of gap * Gamma(count). Spreading a count about a gap g raises P[S > 0] if the
    density of S + g Gamma(2) falls at 0. That density has one mode (Yamazato, 1978). With f(i) the
    density after adding 1 to count i, x f(x) = sum of count * gap * f(i)(x), and gap * f(i)' =
    f - f(i). At the mode, these make the mean less the mode an average of the gaps. So the mode is
    at most the mean less the least gap, and it is enough that this is not above 0.
    """
    bound = _quantile(values, weights, counts, delta)
    if counts.sum() > 2 * _LEVELS:
        gaps = weights * (values - bound)
        largest = (gaps if counts[-1] > 1 else gaps[:-1]).max()  # The added loss is not shared.
        mode = float(counts @ gaps + 2 * largest - gaps.min())
        bound += max(mode, 0) / float(counts[:-1] @ weights[:-1] + counts[-1] - 1)
    return min(bound, 1.0)


def _quantile(values: Floats, weights: Floats, counts: Floats, delta: float) -> float:
    """Newton's method on the log of the tail, from a normal law's quantile; 1 if it fails."""
    total, low = float(counts @ weights), float(values.min())
    mean = float(counts @ (weights * values)) / total
    variance = float(counts @ (weights * (values - mean)) ** 2) / total / (total + 1)
    bound = min(mean - NormalDist().inv_cdf(delta) * math.sqrt(variance), (mean + 1) / 2)
    shape = 1j * _DEPTHS
    for _ in range(100):
        if not low < bound < 1 - 1e-12:
            break
        log_tail, slope = _log_tail(weights * (values - bound), counts, counts * weights, shape)
        excess = log_tail - math.log(delta) + _SAFE_SIDE
        bound = min(max(bound - excess / slope, (bound + low) / 2), bound + 0.9 * (1 - bound))
        if abs(excess) < max(1e-4, -1e-15 * slope):
            return min(bound + 1e-15, 1.0)
    return 1.0


def _log_tail(gaps: Floats, counts: Floats, rates: Floats, shape: Array) -> tuple[float, float]:
    """The log of P[sum of gap * Gamma(count) > 0], and its slope as gaps shrink by rate / count.

    The path is that of steepest descent, along which the integrand does not oscillate. The log of
    the integrand takes no value twice above the real axis, so any point found there is on it.
    ``shape`` is a guess at the path, in widths from the saddle, and is improved in place.
    """
    saddle, curvature = _saddle(gaps, counts)
    top, width = -float(counts @ np.log1p(-saddle * gaps)) - math.log(saddle), curvature**-0.5
    for _ in range(100):
        path = saddle + width * shape
        x, y = np.outer(-path.real, gaps), np.outer(-path.imag, gaps)
        squares = x * (2 + x) + y * y  # NumPy's log1p is inexact for small complex numbers.
        heights = -(np.log1p(squares) @ counts / 2 + 1j * (np.arctan2(y, 1 + x) @ counts))
        inverses = 1 / (1 - np.outer(path, gaps))
        slopes = inverses @ (counts * gaps) - 1 / path
        misses = heights - np.log(path) - top + _DEPTHS**2 / 2
        if np.abs(misses).max() < 1e-7 + 1e-14 * math.sqrt(counts.sum()):
            weights = -_DEPTHS / slopes * np.exp(-(_DEPTHS**2) / 2)
            tail = width / 2 + weights.sum().imag
            slope = width / 2 * saddle * (rates @ (1 / (1 - saddle * gaps)))
            slope += ((weights * path) @ inverses @ rates).imag
            return top + math.log(tail * _STEP / math.pi), float(-slope / tail)
        # Newton's step on the log of the distance from the saddle, where the path is straighter.
        turns = misses / (slopes * width * shape)
        shape *= np.exp(-turns / np.maximum(np.abs(turns), 1))
        shape.imag = np.abs(shape.imag)
    return math.nan, math.nan


def _saddle(gaps: Floats, counts: Floats) -> tuple[float, float]:
    """Where the integrand is lowest between its poles at 0 and to the right, and its curvature."""
    low, high = 0.0, 1 / float(gaps.max())
    point = min(1 / math.sqrt(float(counts @ gaps**2)), high / 2)
    for _ in range(200):
        ratios = gaps / (1 - point * gaps)
        slope, curvature = float(counts @ ratios) - 1 / point, float(counts @ ratios**2) + point**-2
        if slope**2 < 1e-18 * curvature:
            break
        low, high = (low, point) if slope > 0 else (point, high)
        point -= slope / curvature
        point = point if low < point < high else (low + high) / 2
    return point, curvature


def histogram(losses: Floats, counts: Ints | None = None) -> tuple[Numbers, Numbers]:
    """Summarise losses, each of which may stand for ``counts`` equal ones, so that they store.

    Where there are many values, each is shared between the two levels around it, keeping its
    mean. That can only raise a betting bound, and `_bound` makes sure of the same for Gaffke's.
    """
    if counts is None:
        values, totals = np.unique(losses, return_counts=True)
    else:
        values, places = np.unique(losses, return_inverse=True)
        totals = np.bincount(places, counts)
    if len(values) <= 2 * _LEVELS:
        return tuple(values.tolist()), tuple(totals.astype(float).tolist())
    ranks = np.linspace(0, len(values) - 1, _LEVELS).round().astype(int)
    levels = np.union1d(values[ranks], np.linspace(values[0], values[-1], _LEVELS))
    below = np.minimum(np.searchsorted(levels, values, side="right") - 1, len(levels) - 2)
    upper_share = (values - levels[below]) / (levels[below + 1] - levels[below])
    shared = np.bincount(below, totals * (1 - upper_share), len(levels))
    shared += np.bincount(below + 1, totals * upper_share, len(levels))
    return tuple(levels[shared > 0].tolist()), tuple(shared[shared > 0].tolist())
