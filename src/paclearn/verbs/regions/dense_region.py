"""A density over numeric columns, and the region where it is high."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from paclearn.arrays import Array, Floats
from paclearn.errors import InputError
from paclearn.features.base import Number
from paclearn.features.encoder import Inputs
from paclearn.features.scaling import Scaling, about
from paclearn.learners.threads import one_blas_thread
from paclearn.model.hypothesis import DECIMALS
from paclearn.model.learner import Fit
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.verbs.regions.mixture import (
    MOST_ROWS,
    Mixture,
    MixtureRegion,
    affordable,
    fit_mixture,
    left_out,
)
from paclearn.wording import counted, listed, percent

_MOST_PRINTED = 10
_GRID_POINTS = 20_001
_SIZES = (1, 2, 3, 4, 6, 8, 16, 32, 64, 128, 256)
_FLOOR = 1e-6
_LEAST_GAIN = 0.02
"""In log density for each row; less is not worth a longer model."""


class Density(Stored, MixtureRegion, frozen=True, tag="density"):
    """The region is where minus the log density, in the columns' units, is at most ``cut``.

    A row with a blank has no density, and is not inside.
    """

    scaling: Scaling
    mixture: Mixture
    cut: float = 0.0

    kind = "density"

    def scores(self, table: Table) -> Floats:
        scores = self._scores_at(self.scaling.points(table))
        for feature in self.scaling.features:
            scores[np.isnan(feature.values(table))] = np.nan
        return scores

    def _scores_at(self, points: Floats) -> Floats:
        scores: Floats = np.log(self.scaling.scales).sum() - self.mixture.log_densities(points)
        return scores.round(DECIMALS)

    def predict(self, table: Table) -> dict[str, Array]:
        scores = self.scores(table)
        with np.errstate(over="ignore"):
            densities = np.exp(-scores)
        return {"prediction": densities, "log_density": -scores, "inside": scores <= self.cut}

    def describe(self, target: str) -> str:
        names = listed([feature.name for feature in self.scaling.features])
        level = Decimal(-self.cut).exp()  # With many columns, it is beyond a float's range.
        lines = [f"The region is where the density of {names} is at least {level:.3g}"]
        if len(self.scaling.features) == 1:
            lines.append(f"That is roughly {listed(self._stretches())}.")
        lines += ["", f"The density is a mixture of {counted(self.size, 'bell curve')}:", ""]
        weights, means = self.mixture.weights, self.mixture.means[:_MOST_PRINTED]
        for weight, mean, spreads in zip(weights, means, self.mixture.spreads, strict=False):
            traits = "; ".join(self.scaling.traits(mean, spreads))
            lines.append(f"   {percent(weight):>6}   {traits}")
        if len(rest := weights[_MOST_PRINTED:]):
            lines.append(f"   {percent(rest.sum()):>6}   {counted(len(rest), 'lighter one')}")
        return "\n".join(lines)

    def _stretches(self) -> list[str]:
        """The region of a single column, as ranges of its values."""
        means, spreads = self.mixture.means, self.mixture.spreads
        # Beyond this many spreads from every mean, the density is below the cut.
        height = self.cut - math.log(self.scaling.scales[0]) - math.log(spreads.min())
        reach = math.sqrt(2 * max(height, 1))
        grid = np.sort((means + spreads * np.linspace(-reach, reach, _GRID_POINTS)).ravel())
        inside = self._scores_at(grid[:, None]) <= self.cut
        changes = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
        return [
            f"from {about(low, (high - low) / 10)} to {about(high, (high - low) / 10)}"
            for low, high in self.scaling.restored(grid[changes - np.arange(2)])
        ]


@dataclass(frozen=True)
class DensityLearner:
    """Fits ``components`` Gaussians, or as many as predict best, to the rows that have no blank."""

    components: int | None

    @one_blas_thread()
    def fit(self, inputs: Inputs, y: None, rng: np.random.Generator) -> Fit:
        table = inputs.table.take(rng.permutation(len(inputs))[:MOST_ROWS])
        numbers = [one for one in inputs.encoder.features if isinstance(one, Number)]
        # A column with one value has no density, and would inflate that of the others.
        varied = [one for one in numbers if (np.diff(np.sort(one.values(table))) > 0).any()]
        scaling = Scaling.fit(varied or numbers, table)
        blank = np.isnan([feature.values(table) for feature in scaling.features]).any(axis=0)
        points = scaling.points(table)[~blank]
        if len(points) < (needed := max(self.components or 0, 2)):
            raise InputError(
                f"The density needs {needed:,} training rows with no blank, not {len(points):,}. "
                "Give more rows, lower --components, or --ignore the columns that are often blank."
            )
        # A rounded value stands for its whole cell; else components would shrink onto repeats.
        gaps = np.diff(np.sort(points, axis=0), axis=0)
        steps = np.where(gaps > 0, gaps, gaps.max(axis=0)).min(axis=0)
        points += steps * rng.uniform(-0.5, 0.5, points.shape)
        mixture = fit_mixture(points, self.components or _validated_size(points, rng), _FLOOR, rng)
        why = "blank, constant, or codes (unless named by --use)"
        notes = left_out(inputs, scaling.columns, why)
        if blank.any():
            notes += (f"Skipped {counted(int(blank.sum()), 'training row')} with a blank.",)
        return Fit(Density(scaling, mixture), notes=notes)


def _validated_size(points: Floats, rng: np.random.Generator) -> int:
    """Grow until two sizes in a row neither predict other rows clearly better nor lower BIC.

    BIC stops too early on many rows; on few, a fifth of them cannot show a clear gain.
    """
    checked, fitted = np.split(points, [len(points) // 5])
    sizes = affordable(_SIZES, fitted)
    best, leader = 0, fit_mixture(fitted, 1, _FLOOR, rng)
    for place in range(1, len(sizes)):
        rival = fit_mixture(fitted, sizes[place], _FLOOR, rng)
        gains = rival.log_densities(checked) - leader.log_densities(checked)
        clear = gains.mean() > max(gains.std() / math.sqrt(len(gains)), _LEAST_GAIN)
        if clear or rival.bic(fitted) < leader.bic(fitted):
            best, leader = place, rival
        elif place - best == 2:
            break
    return sizes[best]
