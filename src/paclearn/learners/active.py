"""Choosing the rows that teach most, and learning from rows so chosen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression

from paclearn.arrays import Floats, Ints
from paclearn.features.encoder import Inputs
from paclearn.hypotheses.base import Classifier
from paclearn.learners.base import Fit
from paclearn.learners.linear.design import design_matrix, linear_terms
from paclearn.tables import Labels

_LANDMARKS = 100
_CURVE_SCALE = 3.0
_FIRMNESS = 0.5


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

    def doubts(self, rows: Ints, y: Labels) -> Floats:
        """Each pool row's distance from a border, given these labels of at least two classes."""
        if self.pool.encoder.texts:
            hypothesis = self._text_fit(rows, y, None).hypothesis
            assert isinstance(hypothesis, Classifier)
            return hypothesis.doubts(self.pool.table)
        chances = np.sort(self._smooth(rows, y).predict_proba(self._view), axis=1).clip(1e-12)
        leads = np.log(chances[:, -1] / chances[:, -2])
        # Divide by each lead's standard error, so that rows unlike any labelled one are doubted.
        weighted = self._view[rows] * np.sqrt(chances[rows, -1:] * (1 - chances[rows, -1:]))
        _, sizes, directions = np.linalg.svd(weighted, full_matrices=False)
        settled = (self._view @ directions.T) ** 2 @ (sizes**2 / (sizes**2 + 1 / _FIRMNESS))
        return np.asarray(leads / np.sqrt(((self._view**2).sum(axis=1) - settled).clip(1e-12)))

    def fit(self, rows: Ints, y: Labels) -> Fit:
        """Learn the final model from the labels of these rows of the pool."""
        from paclearn.learners.scorecard import ScorecardLearner

        if self.pool.encoder.texts:
            return self._text_fit(rows, y, self.max_terms)
        taught = np.full(len(self.pool), y.codes[0], dtype=np.int32)
        if np.count_nonzero(y.counts) > 1:
            taught[:] = self._smooth(rows, y).predict(self._view)
        taught[rows] = y.codes
        rng = np.random.default_rng(self.seed)
        # Its curve and its cross-validation are against the smooth model, not the truth.
        return Fit(
            ScorecardLearner(self.max_terms).fit(self.pool, Labels(taught, y.names), rng).hypothesis
        )

    def _text_fit(self, rows: Ints, y: Labels, max_terms: int | None) -> Fit:
        from paclearn.learners.text import TextLearner

        return TextLearner(max_terms).fit(self.pool.take(rows), y, np.random.default_rng(self.seed))

    def _smooth(self, rows: Ints, y: Labels) -> Any:
        return LogisticRegression(C=_FIRMNESS, max_iter=1000).fit(self._view[rows], y.codes)

    @cached_property
    def _view(self) -> Floats:
        """Each number as it is and by its rank, each category, and bumps for curved borders."""
        terms = design_matrix(linear_terms(self.pool), self.pool.table)
        numeric = ((terms != 0) & (terms != 1)).any(axis=0)
        ranks = np.column_stack(
            [0.7 * _standard(rankdata(terms[:, numeric], axis=0)), terms[:, ~numeric]]
        )
        if (spread := ranks.var(axis=0).sum()) == 0:
            return np.zeros((len(terms), 1))
        bumps = Nystroem(gamma=1 / spread, n_components=min(_LANDMARKS, len(terms)), random_state=0)
        sizes = 0.7 * _standard(terms[:, numeric]).clip(-6, 6)
        return np.column_stack([ranks, sizes, _CURVE_SCALE * bumps.fit_transform(ranks)])


def _standard(columns: Floats) -> Floats:
    spread = columns.std(axis=0)
    return np.asarray((columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1.0))
