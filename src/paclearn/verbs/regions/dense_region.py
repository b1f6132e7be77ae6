"""A density over numeric columns, and the region where it is high."""

import math
from decimal import Decimal

import numpy as np

from paclearn.arrays import Array, Floats
from paclearn.features.scaling import Scaling, about
from paclearn.model.region import DECIMALS
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.verbs.regions.mixture import Mixture, MixtureRegion
from paclearn.wording import counted, listed, percent

_MOST_PRINTED = 10
_GRID_POINTS = 20_001


class Density(Stored, MixtureRegion, frozen=True, tag="density"):
    """The region is where minus the log density, in the columns' units, is at most ``cut``.

    A row with a blank has no density, and is not inside.
    """

    scaling: Scaling
    mixture: Mixture
    cut: float = 0.0

    @property
    def kind(self) -> str:
        return "density"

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
        mixture = self.mixture
        for weight, mean, spreads in zip(
            mixture.weights[:_MOST_PRINTED], mixture.means, mixture.spreads, strict=False
        ):
            lines.append(
                f"   {percent(weight):>6}   {'; '.join(self.scaling.traits(mean, spreads))}"
            )
        if len(rest := mixture.weights[_MOST_PRINTED:]):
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
