"""Choosing the rows that teach most, and learning from rows so chosen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.features.base import Category
from paclearn.features.encoder import Inputs
from paclearn.learners.logistic import Outcome, covariances, solve
from paclearn.learners.scorecard import ScorecardLearner
from paclearn.learners.threads import one_blas_thread
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Fit
from paclearn.tables import Labels

_LANDMARKS = 100
_CURVE_SCALE = 3.0
_FIRMNESS = 0.5
_CONSTANT = 5.0  # A large constant column spares its weight most of the penalty.


@dataclass(frozen=True, eq=False)
class Tutor:
    """A smooth model of a pool, which picks rows to ask about and then teaches a scorecard.

    Rows picked for their doubt are nearly all close calls, on which a scorecard learns poorly. So
    the scorecard learns from the whole pool, labelled by the smooth model. For free text, the text
    learner does both jobs.
    """

    pool: Inputs
    seed: int
    max_terms: int | None = None

    @one_blas_thread()
    def doubts(self, rows: Ints, y: Labels) -> Floats:
        """Each pool row's distance from a border, given these labels of at least two classes."""
        if self.pool.encoder.texts:
            hypothesis = self._text_fit(rows, y, None).hypothesis
            assert isinstance(hypothesis, Classifier)
            return hypothesis.doubts(self.pool.table)
        scores, axes, design = self._smooth_fit(rows, y)
        top = np.sort(scores, axis=1)
        leads = top[:, -1] - top[:, -2]
        # Divide by each lead's standard error, so that rows unlike any labelled one are doubted.
        weighted, eye = design * (0.5 / np.cosh(leads[rows].clip(0, 50) / 2)), np.eye(len(design))
        known = (1 + 1e-9) * eye - np.linalg.inv(_FIRMNESS * weighted @ weighted.T + eye)
        settled = self._view @ (axes @ np.linalg.cholesky(known)).astype(np.float32)
        return np.asarray(leads / np.sqrt((self._lengths - np.vecdot(settled, settled)).clip(1e-6)))

    @one_blas_thread()
    def fit(self, rows: Ints, y: Labels) -> Fit:
        """Learn the final model from the labels of these rows of the pool."""
        if self.pool.encoder.texts:
            return self._text_fit(rows, y, self.max_terms)
        taught = self._smooth_fit(rows, y)[0].argmax(axis=1).astype(np.int32)
        taught[rows] = y.codes
        rng = np.random.default_rng(self.seed)
        card = ScorecardLearner(self.max_terms).fit(self.pool, Labels(taught, y.names), rng)
        # Its curve and its cross-validation are against the smooth model, not the truth.
        return Fit(card.hypothesis)

    def _text_fit(self, rows: Ints, y: Labels, max_terms: int | None) -> Fit:
        from paclearn.learners.text import TextLearner

        return TextLearner(max_terms).fit(self.pool.take(rows), y, np.random.default_rng(self.seed))

    def _smooth_fit(self, rows: Ints, y: Labels) -> tuple[Floats, Floats, Floats]:
        """Each pool row's score for each class, by ridge logistic regression.

        Also return axes that span the labelled rows, which may be far fewer than the terms, and
        those rows on them.
        """
        axes, design = np.linalg.qr(self._view[rows].T.astype(float))
        wanted = (y.codes == np.arange(len(y.names))[:, None]).astype(float)
        outcome = Outcome(wanted, np.ones(len(rows)), "logit")
        variances, start = np.full(len(design), _FIRMNESS / 2), np.zeros((len(wanted), len(design)))
        first = covariances((design @ design.T / 4)[None], variances)
        beta = solve(design, outcome, variances, start, first, steps=200)
        return self._view @ (axes @ beta.T).astype(np.float32), axes, design

    @cached_property
    def _lengths(self) -> Floats:
        return np.asarray(np.vecdot(self._view, self._view))

    @cached_property
    def _view(self) -> Floats:
        """Each number as it is and by its rank, each category, and bumps for curved borders."""
        terms: list[Array] = []
        for feature in self.pool.encoder.features:
            values = feature.values(self.pool.table)
            if isinstance(feature, Category):
                terms += [values == code for code in range(len(feature.levels))]
            else:
                terms.append(np.nan_to_num(values))
            terms += [blank] if (blank := np.isnan(values)).any() else []
        flags = [term for term in terms if np.isin(term, (0, 1)).all()]
        numbers = [term for term in terms if not np.isin(term, (0, 1)).all()]
        ranks = [0.7 * _standard(pl.Series(one).rank().to_numpy()) for one in numbers]
        plain = np.column_stack([np.full(len(self.pool), _CONSTANT), *ranks, *flags])
        sizes = [0.7 * _standard(one).clip(-6, 6) for one in numbers]
        return np.column_stack([plain, *sizes, _CURVE_SCALE * _bumps(plain)]).astype(np.float32)


def _bumps(points: Floats) -> Floats:
    """Features whose products are near the Gaussian kernel, by Nystroem's method."""
    chosen = np.random.default_rng(0).permutation(len(points))[:_LANDMARKS]
    squares = (points**2).sum(axis=1)
    distances = squares[:, None] + squares[chosen] - 2 * points @ points[chosen].T
    kernel = np.exp(-distances / (points.var(axis=0).sum() or 1.0))
    sizes, axes = np.linalg.eigh(kernel[chosen])
    return np.asarray(kernel @ axes[:, sizes > 1e-8] / np.sqrt(sizes[sizes > 1e-8]))


def _standard(values: Floats) -> Floats:
    values = values / (np.abs(values).max() or 1.0)  # This keeps the squares from overflowing.
    return np.asarray((values - values.mean()) / (values.std() or 1.0))
