"""Fitting mixtures of Gaussians, for densities and for anomalies."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from paclearn.arrays import Bools, Floats
from paclearn.errors import InputError
from paclearn.features.base import Number
from paclearn.features.encoder import Inputs
from paclearn.features.scaling import Scaling
from paclearn.model.learner import Fit
from paclearn.privacy import FEWEST_ROWS
from paclearn.verbs.regions.dense_region import Density
from paclearn.verbs.regions.detector import Anomalies
from paclearn.verbs.regions.mixture import Mixture
from paclearn.wording import counted, listed, quoted

MOST_ROWS = 50_000
"""A sample of this size settles a mixture or a set of centres."""
_MOST_AXES = 1000
_MOST_STEPS = 100
_TOLERANCE = 5e-4
"""The least rise in log density, for each row and axis, that is worth another step."""
_NEGLIGIBLE_SHARE = 1e-9
_DENSITY_SIZES = (1, 2, 3, 4, 6, 8, 16, 32, 64, 128, 256)
_ANOMALY_SIZES = (1, 2, 3, 4)
_ANOMALY_ROWS = 15_000
_ANOMALY_FLOOR = 0.05
"""Added to each variance, so that a small step off a repeated value is not an anomaly."""
_DENSITY_FLOOR = 1e-6
_LEAST_GAIN = 0.02
"""In log density for each row; less is not worth a longer model."""
_TRIM = 0.02
_LIGHTEST_KIND = 0.1
_THREADS = ThreadpoolController()


@contextmanager
def repeatable() -> Iterator[None]:
    """Run scikit-learn quietly and on one thread, since its sums depend on the number of them."""
    with _THREADS.limit(limits=1), warnings.catch_warnings():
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
        points = usual = scaling.points(rows)[:_ANOMALY_ROWS]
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
        """Learn from the numbers in these rows."""
        table = inputs.table.take(rng.permutation(len(inputs))[:MOST_ROWS])
        numbers = [one for one in inputs.encoder.features if isinstance(one, Number)]
        # A column with one value has no density, and would inflate that of the others.
        varied = [one for one in numbers if _varies(one.values(table))]
        scaling = Scaling.fit(varied or numbers, table)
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
        notes = left_out(
            inputs, scaling.columns, "blank, constant, or codes (unless named by --use)"
        )
        if blank.any():
            notes += (f"Skipped {counted(int(blank.sum()), 'training row')} with a blank.",)
        return Fit(Density(scaling, mixture), notes=notes)


def _varies(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _mixture(points: Floats, size: int, floor: float, rng: np.random.Generator) -> Mixture:
    """Run expectation-maximisation from k-means; ``floor`` is added to every variance."""
    if points.shape[1] > _MOST_AXES:
        raise InputError(
            f"The columns give {points.shape[1]:,} numbers and categories, and the limit is "
            f"{_MOST_AXES:,}. Leave some columns out with --ignore."
        )
    labels = KMeans(size, random_state=rng.integers(2**31)).fit_predict(points)
    shares: Floats = np.asarray(labels == np.arange(size)[:, None], dtype=np.float64)
    last = -np.inf
    for _ in range(_MOST_STEPS):
        mixture = _maximised(points, shares, floor)
        shares = mixture.log_parts(points)
        top = shares.max(axis=0)
        shares -= top
        # Shares below exp(-40) change nothing, and subnormal ones are slow.
        totals = np.exp(np.maximum(shares, -40, out=shares), out=shares).sum(axis=0)
        shares /= totals
        likelihood = np.mean(top + np.log(totals))
        if likelihood - last < _TOLERANCE * points.shape[1]:
            break
        last = likelihood
    return mixture


def _maximised(points: Floats, shares: Floats, floor: float) -> Mixture:
    """Fit each component (first axis) to its shares of the rows, so as to predict new rows.

    Maximum likelihood, which is all that scikit-learn offers, fits light components too tightly.
    So each is widened for the error in its estimates, and given one more row of typical spread.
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


def _affordable(sizes: tuple[int, ...], points: Floats) -> list[int]:
    """The sizes that leave each component a few rows for each axis."""
    return [size for size in sizes if size == 1 or 5 * size * (points.shape[1] + 1) <= len(points)]


def _bic(mixture: Mixture, points: Floats) -> float:
    count, axes = mixture.means.shape
    parameters = count * (axes + 1) * (axes + 2) / 2
    return float(parameters * math.log(len(points)) - 2 * mixture.log_densities(points).sum())


def _validated_size(points: Floats, rng: np.random.Generator) -> int:
    """Grow until two sizes in a row neither predict other rows clearly better nor lower BIC.

    BIC stops too early on many rows; on few, a fifth of them cannot show a clear gain.
    """
    checked, fitted = np.split(points, [len(points) // 5])
    sizes = _affordable(_DENSITY_SIZES, fitted)
    best, leader = 0, _mixture(fitted, 1, _DENSITY_FLOOR, rng)
    for place in range(1, len(sizes)):
        rival = _mixture(fitted, sizes[place], _DENSITY_FLOOR, rng)
        gains = rival.log_densities(checked) - leader.log_densities(checked)
        clear = gains.mean() > max(gains.std() / math.sqrt(len(gains)), _LEAST_GAIN)
        if clear or _bic(rival, fitted) < _bic(leader, fitted):
            best, leader = place, rival
        elif place - best == 2:
            break
    return sizes[best]


def _steps(points: Floats) -> Floats:
    """The smallest gap between two values on each axis."""
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    smallest = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    return np.where(np.isfinite(smallest), smallest, 0.0)
