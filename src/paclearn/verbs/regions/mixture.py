"""Mixtures of Gaussians."""

import math
from collections.abc import Iterator

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.scaling import Scaling
from paclearn.model.region import Region
from paclearn.stored import Stored

_CELLS_AT_ONCE = 1 << 16
_FEWEST_AT_ONCE = 256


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
        spreads: Floats = np.sqrt(self.covariances.diagonal(axis1=1, axis2=2))
        return spreads

    def log_parts(self, points: Floats) -> Floats:
        """The log of each component's (first axis) part of the density at each point."""
        return np.concatenate([*self._batches(points)], axis=1)

    def log_densities(self, points: Floats) -> Floats:
        """The log of the density at each point."""
        logs = []
        for parts in self._batches(points):
            top = parts.max(axis=0)
            parts -= top
            logs.append(top + np.log(np.exp(parts, out=parts).sum(axis=0)))
        return np.concatenate(logs)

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
