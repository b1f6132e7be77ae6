"""Fitting mixtures of Gaussians, for densities and for anomalies."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from paclearn.arrays import Bools, Floats
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.features.scaling import Scaling
from paclearn.hypotheses.anomalies import Anomalies
from paclearn.hypotheses.density import Density
from paclearn.hypotheses.mixture import Mixture
from paclearn.learners.base import Fit
from paclearn.wording import counted, listed, quoted

MOST_ROWS = 50_000
"""A sample of this size settles a mixture or a set of centres."""
_MOST_AXES = 1000
_DENSITY_SIZES = (1, 2, 3, 4, 6, 8, 16, 32, 64, 128, 256)
_ANOMALY_SIZES = (1, 2, 3, 4)
_ANOMALY_FLOOR = 0.05
"""Added to each variance, so that a small step off a repeated value is not an anomaly."""
_DENSITY_FLOOR = 1e-6
_LEAST_GAIN = 0.02
"""In log density for each row; less is not worth a longer model."""
_TRIM = 0.02
_LIGHTEST_KIND = 0.1


@contextmanager
def repeatable() -> Iterator[None]:
    """Run scikit-learn quietly and on one thread, since its sums depend on the number of them."""
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def left_out(inputs: Inputs, used: tuple[str, ...], why: str) -> tuple[str, ...]:
    """A note on the columns, other than identifiers, that a learner did not use."""
    unused = inputs.table.without((*used, *inputs.encoder.identifiers)).names
    return (f"Left out {listed([quoted(name) for name in unused])}: {why}.",) if unused else ()


@dataclass(frozen=True)
class AnomalyLearner:
    """Describes the usual rows by a few Gaussians, as many as BIC supports.

    Parameters
    ----------
    clean
        Whether the rows are known to be normal. If not, the oddest few do not shape the fit, and
        no component may be so light that it could be the anomalies themselves.
    """

    clean: bool

    def fit(self, inputs: Inputs, y: Bools, rng: np.random.Generator) -> Fit:
        """Learn from the rows where ``y`` is true."""
        rows = inputs.table.take(rng.permutation(np.flatnonzero(y))[:MOST_ROWS])
        if not len(rows):
            raise InputError("None of the training rows is normal. Give more normal rows.")
        scaling = Scaling.fit(inputs.encoder.features, rows, clip=0.0 if self.clean else _TRIM / 2)
        points = usual = scaling.points(rows)
        with repeatable():
            for _ in range(0 if self.clean else 2):
                logs = _mixture(usual, 1, _ANOMALY_FLOOR, rng).log_densities(points)
                usual = points[logs >= np.quantile(logs, _TRIM, method="lower")]
            sizes = _affordable(_ANOMALY_SIZES, usual)
            mixtures = [_mixture(usual, size, _ANOMALY_FLOOR, rng) for size in sizes]
            mixtures = [one for one in mixtures if self.clean or one.weights[-1] >= _LIGHTEST_KIND]
            mixture = min(mixtures, key=lambda one: _bic(one, usual))
            typical = float(np.median(mixture.log_densities(points)))
        notes = left_out(inputs, scaling.columns, "free text, or blank in every training row")
        return Fit(Anomalies(scaling, mixture, typical), notes=notes)


@dataclass(frozen=True)
class DensityLearner:
    """Fits a mixture of Gaussians to the rows that have no blank.

    Parameters
    ----------
    components
        How many; by default, the number that best predicts a fifth of the rows from the rest.
    """

    components: int | None = None

    def fit(self, inputs: Inputs, y: None, rng: np.random.Generator) -> Fit:
        """Learn from these rows, whose features must all be numbers."""
        table = inputs.table.take(rng.permutation(len(inputs))[:MOST_ROWS])
        scaling = Scaling.fit(inputs.encoder.features, table)
        blank = np.isnan([feature.values(table) for feature in scaling.features]).any(axis=0)
        points = scaling.points(table)[~blank]
        if len(points) < (needed := max(self.components or 0, 2)):
            raise InputError(
                f"The density needs {needed:,} training rows with no blank, not {len(points):,}. "
                "Give more rows, lower --components, or --ignore the columns that are often blank."
            )
        # A rounded value stands for its whole cell; else components would shrink onto repeats.
        points += _steps(points) * rng.uniform(-0.5, 0.5, points.shape)
        with repeatable():
            size = self.components or _validated_size(points, rng)
            mixture = _mixture(points, size, _DENSITY_FLOOR, rng)
        notes = left_out(inputs, scaling.columns, "blank in every training row")
        if blank.any():
            notes += (f"Skipped {counted(int(blank.sum()), 'training row')} with a blank.",)
        return Fit(Density(scaling, mixture), notes=notes)


def _mixture(points: Floats, size: int, floor: float, rng: np.random.Generator) -> Mixture:
    if points.shape[1] > _MOST_AXES:
        raise InputError(
            f"The columns give {points.shape[1]:,} numbers and categories, and the limit is "
            f"{_MOST_AXES:,}. Leave some columns out with --ignore."
        )
    # Rounding errors in a covariance grow with its size, and must stay below the floor.
    floor = max(floor, 1e-13 * float(np.square(points).max()))
    fitted = GaussianMixture(size, reg_covar=floor, random_state=rng.integers(2**31))
    fitted.fit(points if len(points) > 1 else points.repeat(2, axis=0))
    order = np.argsort(-fitted.weights_, kind="stable")
    order = order[fitted.weights_[order] * len(points) > 0.5]
    return Mixture(fitted.weights_[order], fitted.means_[order], fitted.precisions_cholesky_[order])


def _affordable(sizes: tuple[int, ...], points: Floats) -> list[int]:
    """The sizes that leave each component a few rows for each axis."""
    return [size for size in sizes if size == 1 or 5 * size * (points.shape[1] + 1) <= len(points)]


def _bic(mixture: Mixture, points: Floats) -> float:
    count, axes = mixture.means.shape
    parameters = count * (axes + 1) * (axes + 2) / 2
    return parameters * math.log(len(points)) - 2 * float(mixture.log_densities(points).sum())


def _validated_size(points: Floats, rng: np.random.Generator) -> int:
    """Grow until two sizes in a row gain too little on the best, or no more than chance would."""
    checked, fitted = np.split(points, [len(points) // 5])
    sizes = _affordable(_DENSITY_SIZES, fitted)
    if len(sizes) == 1:
        return 1
    best, best_logs = 0, _mixture(fitted, 1, _DENSITY_FLOOR, rng).log_densities(checked)
    for place in range(1, len(sizes)):
        logs = _mixture(fitted, sizes[place], _DENSITY_FLOOR, rng).log_densities(checked)
        gains = logs - best_logs
        if gains.mean() > max(gains.std() / math.sqrt(len(gains)), _LEAST_GAIN):
            best, best_logs = place, logs
        elif place - best == 2:
            break
    return sizes[best]


def _steps(points: Floats) -> Floats:
    """The smallest gap between two values on each axis."""
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    smallest = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    return np.where(np.isfinite(smallest), smallest, 0.0)
