"""Flagging the rows that are unlike the usual ones."""

from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Array, Bools, Floats
from paclearn.errors import InputError
from paclearn.features.base import Category
from paclearn.features.encoder import Inputs
from paclearn.features.scaling import Scaling, spoken
from paclearn.learners.threads import one_blas_thread
from paclearn.model.hypothesis import DECIMALS, profile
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
from paclearn.wording import counted, number, percent, quoted

_MOST_ODD_COLUMNS = 3
_LEAST_BLAME = 1 / 3
"""A column is named if it has this much of the blame of the oddest one."""
_SIZES, _FITTED_ROWS = (1, 2, 3, 4), 15_000
_FLOOR = 0.05
"""Added to each variance, so that a small step off a repeated value is not an anomaly."""
_TRIM, _LIGHTEST_KIND = 0.02, 0.1


class Anomalies(Stored, MixtureRegion, frozen=True, tag="anomalies"):
    """Flags a row whose oddness exceeds ``cut``.

    Oddness is the log of how many times lower the density is than ``exp(typical)``.
    """

    scaling: Scaling
    mixture: Mixture
    typical: float
    cut: float = 0.0

    kind = "anomaly detector"

    def scores(self, table: Table) -> Floats:
        logs = self.mixture.log_densities(self.scaling.points(table))
        return (self.typical - logs).round(DECIMALS)

    def predict(self, table: Table) -> dict[str, Array]:
        scores, names = self.scores(table), [feature.name for feature in self.scaling.features]
        flags, columns = scores > self.cut, np.full(len(table), "", dtype=object)
        odd, _ = self._odd_features(table.take(np.flatnonzero(flags)))
        columns[flags] = ["; ".join([names[index] for index in row]) for row in odd]
        return {"prediction": flags, "oddness": scores, "odd_columns": columns}

    def explain(self, table: Table) -> list[str]:
        flags, blocks = self.scores(table) > self.cut, list(self.scaling.blocks())
        flagged = table.take(np.flatnonzero(flags))
        odd, expected = self._odd_features(flagged)
        cells = [flagged.texts(feature.columns[0]).to_list() for feature, _ in blocks]

        def reason(row: int, index: int) -> str:
            (feature, block), cell = blocks[index], cells[index][row]
            if isinstance(feature, Category):
                cell, usual = cell and quoted(cell), "unusual for such a row"
            else:
                value, scale = expected[row, block.start], self.scaling.scales[block.start]
                usual = f"expected about {spoken(feature, value, scale)}"
            return f"{feature.name} is {cell or 'blank'} ({usual})"

        reasons = np.full(len(table), "", dtype=object)
        reasons[flags] = ["; ".join(reason(row, at) for at in one) for row, one in enumerate(odd)]
        return list(reasons)

    def _odd_features(self, table: Table) -> tuple[list[list[int]], Floats]:
        """Each row's oddest features, and each axis's value given the others.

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
        named = np.count_nonzero(worst >= _LEAST_BLAME * worst[:, :1], axis=1).tolist()
        oddest = [row[:count] for row, count in zip(odd.tolist(), named, strict=True)]
        return oddest, self.scaling.restored(points)

    def describe(self, target: str) -> str:
        lines = [
            f"Flag a row when its oddness is above {number(self.cut)}",
            "",
            "A typical row has oddness 0, and each 2.3 more is ten times less likely.",
            f"Usual rows are of {counted(self.size, 'kind')}, each a bell curve in all columns:",
        ]
        weights, means = self.mixture.weights, self.mixture.means
        for weight, mean, spreads in zip(weights, means, self.mixture.spreads, strict=True):
            lines += profile(f"{percent(weight)} of usual rows", self.scaling.traits(mean, spreads))
        return "\n".join(lines)


@dataclass(frozen=True)
class AnomalyLearner:
    """Describes the rows where ``y`` is true by a few Gaussians, as many as BIC supports.

    Unless they are known to be ``clean``, the oddest few do not shape the fit, and no component
    may be so light that it could be the anomalies themselves.
    """

    clean: bool

    @one_blas_thread()
    def fit(self, inputs: Inputs, y: Bools, rng: np.random.Generator) -> Fit:
        rows = inputs.table.take(rng.permutation(np.flatnonzero(y))[:MOST_ROWS])
        if not len(rows):
            raise InputError("None of the training rows is normal. Give more normal rows.")
        scaling = Scaling.fit(inputs.encoder.features, rows, clip=0.0 if self.clean else _TRIM / 2)
        points = usual = scaling.points(rows)[:_FITTED_ROWS]
        for _ in range(0 if self.clean else 2):
            logs = fit_mixture(usual, 1, _FLOOR, rng).log_densities(points)
            usual = points[logs >= np.quantile(logs, _TRIM, method="lower")]
        mixtures = [fit_mixture(usual, size, _FLOOR, rng) for size in affordable(_SIZES, usual)]
        mixtures = [one for one in mixtures if self.clean or one.weights[-1] >= _LIGHTEST_KIND]
        mixture = min(mixtures, key=lambda one: one.bic(usual))
        typical = float(np.median(mixture.log_densities(points)))
        notes = left_out(inputs, scaling.columns, "free text, or blank in every training row")
        return Fit(Anomalies(scaling, mixture, typical), notes=notes)
