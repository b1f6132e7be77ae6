"""Flagging the rows that are unlike the usual ones."""

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.features.base import Category
from paclearn.features.scaling import Scaling, spoken
from paclearn.model.region import DECIMALS, profile
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.verbs.regions.mixture import Mixture, MixtureRegion
from paclearn.wording import counted, number, percent, quoted

_MOST_ODD_COLUMNS = 3
_LEAST_BLAME = 1 / 3
"""A column is named if it has this much of the blame of the oddest one."""


class Anomalies(Stored, MixtureRegion, frozen=True, tag="anomalies"):
    """Flags a row whose oddness exceeds ``cut``.

    Oddness is the log of how many times lower the density is than ``exp(typical)``.
    """

    scaling: Scaling
    mixture: Mixture
    typical: float
    cut: float = 0.0

    @property
    def kind(self) -> str:
        return "anomaly detector"

    def scores(self, table: Table) -> Floats:
        logs = self.mixture.log_densities(self.scaling.points(table))
        return (self.typical - logs).round(DECIMALS)

    def predict(self, table: Table) -> dict[str, Array]:
        scores = self.scores(table)
        flags = scores > self.cut
        odd, _ = self._odd_features(table.take(np.flatnonzero(flags)))
        names = pl.Series([*(feature.name for feature in self.scaling.features), None])
        joined = pl.concat_str(map(names.gather, odd.T), separator="; ", ignore_nulls=True)
        columns = np.full(len(table), "", dtype=object)
        columns[flags] = pl.select(joined).to_series().to_numpy()
        return {"prediction": flags, "oddness": scores, "odd_columns": columns}

    def explain(self, table: Table) -> list[str]:
        rows = np.flatnonzero(self.scores(table) > self.cut)
        flagged = table.take(rows)
        odd, expected = self._odd_features(flagged)
        words = np.full(odd.shape, "", dtype=object)
        for index, (feature, block) in enumerate(self.scaling.blocks()):
            cells = flagged.texts(feature.columns[0]).to_list()
            for row, place in np.argwhere(odd == index).tolist():
                cell = cells[row]
                if isinstance(feature, Category):
                    cell, usual = cell and quoted(cell), "unusual for such a row"
                else:
                    value = spoken(
                        feature, expected[row, block.start], self.scaling.scales[block.start]
                    )
                    usual = f"expected about {value}"
                words[row, place] = f"{feature.name} is {cell or 'blank'} ({usual})"
        reasons = np.full(len(table), "", dtype=object)
        reasons[rows] = ["; ".join(filter(None, row)) for row in words]
        return list(reasons)

    def _odd_features(self, table: Table) -> tuple[Ints, Floats]:
        """Each row's oddest features, padded with -1, and each axis's value given the others.

        A feature's blame is the fall in squared distance to the likeliest component once the
        feature is left out. So it is judged beside the row's other values, not just by itself.
        """
        points = self.scaling.points(table)
        likeliest = self.mixture.log_parts(points).argmax(axis=0)
        blame = np.zeros((len(table), len(self.scaling.features)))
        for component in np.unique(likeliest):
            rows, whitener = likeliest == component, self.mixture.whiteners[component]
            precision = whitener @ whitener.T
            pulls = (points[rows] - self.mixture.means[component]) @ precision
            for index, (_, block) in enumerate(self.scaling.blocks()):
                excess = pulls[:, block] @ np.linalg.inv(precision[block, block])
                blame[rows, index] = (excess * pulls[:, block]).sum(axis=1)
                points[rows, block] -= excess
        odd = np.argsort(-blame, axis=1, kind="stable")[:, :_MOST_ODD_COLUMNS]
        worst = np.take_along_axis(blame, odd, axis=1)
        return np.where(worst >= _LEAST_BLAME * worst[:, :1], odd, -1), self.scaling.restored(
            points
        )

    def describe(self, target: str) -> str:
        lines = [
            f"Flag a row when its oddness is above {number(self.cut)}",
            "",
            "A typical row has oddness 0, and each 2.3 more is ten times less likely.",
            f"Usual rows are of {counted(self.size, 'kind')}, each a bell curve in all columns:",
        ]
        mixture = self.mixture
        for weight, mean, spreads in zip(
            mixture.weights, mixture.means, mixture.spreads, strict=True
        ):
            lines += profile(f"{percent(weight)} of usual rows", self.scaling.traits(mean, spreads))
        return "\n".join(lines)
