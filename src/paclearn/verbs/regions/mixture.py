"""Mixtures of Gaussians, and fitting them."""

import math
from collections.abc import Iterator

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.features.scaling import Scaling
from paclearn.model.hypothesis import Region
from paclearn.privacy import FEWEST_ROWS
from paclearn.stored import Stored
from paclearn.verbs.regions.kmeans import kmeans
from paclearn.wording import listed, quoted

MOST_ROWS = 50_000
"""A sample of this size settles a mixture or a set of centres."""
_MOST_AXES = 1000
_MOST_STEPS = 100
_TOLERANCE = 5e-4
"""The least rise in log density, for each row and axis, that is worth another step."""
_NEGLIGIBLE_SHARE = 1e-9
_CELLS_AT_ONCE, _FEWEST_AT_ONCE = 1 << 16, 256


class Mixture(Stored, frozen=True, tag="mixture"):
    """Components, heaviest first. ``(point - mean) @ whitener`` is standard normal in each."""

    weights: Floats
    means: Floats
    whiteners: Floats

    @property
    def covariances(self) -> Floats:
        """Each component's covariance matrix."""
        return np.linalg.inv(self.whiteners @ self.whiteners.transpose(0, 2, 1))

    @property
    def spreads(self) -> Floats:
        """Each component's standard deviation along each axis."""
        return np.asarray(np.sqrt(self.covariances.diagonal(axis1=1, axis2=2)))

    def log_parts(self, points: Floats) -> Floats:
        """The log of each component's (first axis) part of the density at each point."""
        return np.concatenate([*self._batches(points)], axis=1)

    def log_densities(self, points: Floats) -> Floats:
        """The log of the density at each point."""
        return np.concatenate([_into_shares(parts) for parts in self._batches(points)])

    def bic(self, points: Floats) -> float:
        """The Bayesian information criterion, of which less is better."""
        count, axes = self.means.shape
        parameters = count * (axes + 1) * (axes + 2) / 2
        return float(parameters * math.log(len(points)) - 2 * self.log_densities(points).sum())

    def _batches(self, points: Floats) -> Iterator[Floats]:
        """`log_parts` for as many points at a time as fit in the processor's cache."""
        count, axes = self.means.shape
        stacked = self.whiteners.transpose(0, 2, 1).reshape(count * axes, axes)
        shifts = np.einsum("kd,kde->ke", self.means, self.whiteners).reshape(-1, 1)
        # The whiteners are triangular, so their diagonals give the determinants.
        peaks = np.log(self.whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1) + np.log(self.weights)
        peaks -= axes / 2 * math.log(2 * math.pi)
        step = max(_CELLS_AT_ONCE // (count * axes), _FEWEST_AT_ONCE)
        for first in range(0, len(points) or 1, step):
            white = stacked @ points[first : first + step].T
            white -= shifts
            white *= white
            yield peaks[:, None] - white.reshape(count, axes, -1).sum(axis=1) / 2


class MixtureRegion(Region):
    """A region where a mixture's density over scaled columns is high."""

    __slots__ = ()

    scaling: Scaling
    mixture: Mixture

    @property
    def size(self) -> int:
        return len(self.mixture.weights)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.scaling.columns


def fit_mixture(points: Floats, size: int, floor: float, rng: np.random.Generator) -> Mixture:
    """Run expectation-maximisation from k-means; ``floor`` is added to every variance."""
    if points.shape[1] > _MOST_AXES:
        raise InputError(
            f"The columns give {points.shape[1]:,} numbers and categories, and the limit is "
            f"{_MOST_AXES:,}. Leave some columns out with --ignore."
        )
    shares = (kmeans(points, size, 1, rng)[1] == np.arange(size)[:, None]).astype(float)
    last = -math.inf
    for _ in range(_MOST_STEPS):
        mixture = _maximised(points, shares, floor)
        shares = mixture.log_parts(points)
        likelihood = _into_shares(shares).mean()
        if likelihood - last < _TOLERANCE * points.shape[1]:
            break
        last = likelihood
    return mixture


def _into_shares(parts: Floats) -> Floats:
    """Turn `Mixture.log_parts` into each component's share, in place; return the log densities."""
    top = parts.max(axis=0)
    parts -= top
    # Shares below exp(-40) change nothing, and subnormal ones are slow.
    totals = np.exp(np.maximum(parts, -40, out=parts), out=parts).sum(axis=0)
    parts /= totals
    return np.asarray(top + np.log(totals))


def _maximised(points: Floats, shares: Floats, floor: float) -> Mixture:
    """Fit each component (first axis) to its shares of the rows, so as to predict new rows.

    Maximum likelihood fits light components too tightly. So each is widened for the error in its
    estimates, and given one more row of typical spread.
    """
    counts, axes = shares.sum(axis=1), points.shape[1]
    # The mean of a lighter component would give its rows away.
    kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > FEWEST_ROWS - 0.5) or 1]
    means, counts = (shares @ points)[kept] / counts[kept, None], counts[kept]
    covariances = np.empty((len(kept), axes, axes))
    for place, component in enumerate(kept):
        members = shares[component] > _NEGLIGIBLE_SHARE
        offsets = (points[members] - means[place]) * np.sqrt(shares[component, members, None])
        covariances[place] = offsets.T @ offsets / counts[place]
    variances, rows = covariances.diagonal(axis1=1, axis2=2), counts[:, None, None]
    typical = np.diag(np.median(variances, axis=0))
    covariances = (covariances * (rows + axes + 1) + typical) / (rows + 1)
    # The relative part outweighs rounding errors, so that the matrices stay positive definite.
    covariances += (floor + 1e-10 * variances)[:, None, :] * np.eye(axes)
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
    return Mixture(counts / counts.sum(), means, whiteners)


def affordable(sizes: tuple[int, ...], points: Floats) -> list[int]:
    """The sizes that leave each component a few rows for each axis."""
    return [size for size in sizes if size == 1 or 5 * size * (points.shape[1] + 1) <= len(points)]


def left_out(inputs: Inputs, used: tuple[str, ...], why: str) -> tuple[str, ...]:
    """A note on the columns, other than identifiers, that a learner did not use."""
    unused = inputs.table.without((*used, *inputs.encoder.identifiers)).names
    return (f"Left out {listed([quoted(name) for name in unused])}: {why}.",) if unused else ()
