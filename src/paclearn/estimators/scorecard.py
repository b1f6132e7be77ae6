"""The scorecard, for arrays and for frames with categories and blanks."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from paclearn.arrays import Array, Floats
from paclearn.errors import warn
from paclearn.estimators.checks import Seed, check_count, classes_and_codes, seed_of
from paclearn.features.encoder import Encoder, Inputs
from paclearn.learners.grading import Graded
from paclearn.learners.linear.design import unused_texts
from paclearn.learners.scorecard import ScorecardLearner
from paclearn.learners.scorecard.card import MOST_ROWS
from paclearn.model.hypothesis import Classifier
from paclearn.options import Names, names
from paclearn.tables import Labels, Table, read


class Scorecard(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A short points table. It has no certificate until `CertifiedClassifier` wraps it.

    Parameters
    ----------
    max_terms : int, optional
        The most lines that earn points; by default, the card fits a page.
    max_columns, max_conditions : int, optional
        The most columns in the card, and the most conditions in a line.
    rising, falling : str or list of str, optional
        Columns with which the chance of the second class never falls, or never rises.
    random_state : int, RandomState or None
        Shuffles the rows, of which a large table gives only a sample.

    Attributes
    ----------
    classes_ : array
        The labels.
    hypothesis_ : Classifier
        The points table, which `describe` prints.
    """

    def __init__(
        self,
        max_terms: int | None = None,
        *,
        max_columns: int | None = None,
        max_conditions: int | None = None,
        rising: Names = None,
        falling: Names = None,
        random_state: Seed = 0,
    ) -> None:
        self.max_terms = max_terms
        self.max_columns = max_columns
        self.max_conditions = max_conditions
        self.rising = rising
        self.falling = falling
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from every column; none is left out as an identifier.

        Whole-number weights count as repeats of their rows, while those add up to at most 40,000.
        Of other weights only the proportions count.
        """
        limits = {
            name: getattr(self, name) for name in ("max_terms", "max_columns", "max_conditions")
        }
        for name, most in limits.items():
            check_count(name, most)
        table = self._table(X, reset=True)
        classes, codes = classes_and_codes(y, len(table))
        weights = None
        if sample_weight is not None:
            weights = _check_sample_weight(
                sample_weight, codes, dtype=np.float64, ensure_non_negative=True
            )
            if not (weights % 1).any() and weights.sum() <= MOST_ROWS:
                rows = np.repeat(np.arange(len(table)), weights.astype(np.intp))
                table, codes, weights = table.take(rows), codes[rows], None
            else:
                weights = weights / weights.mean()
        encoder = Encoder.fit(table, use=table.names)
        inputs = Inputs(encoder.read(table), encoder, weights)
        rising, falling = (
            tuple(map(table.find, names(one))) for one in (self.rising, self.falling)
        )
        learner = ScorecardLearner(**limits, rising=rising, falling=falling)
        labels = Labels(codes.astype(np.int32), tuple(classes.tolist()))
        rng = np.random.default_rng(seed_of(self.random_state))
        fit = Graded(learner).fit(inputs, labels, rng)
        assert isinstance(fit.hypothesis, Classifier)
        self.classes_, self.hypothesis_ = classes, fit.hypothesis
        self._encoder = encoder.narrowed(fit.hypothesis.columns)
        warn(*table.notes, *unused_texts(inputs), *self._encoder.notes)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return each row's points less the cut, or with more classes its points for each."""
        points = self.scores(X)
        return points if points.ndim == 2 else (points - self.hypothesis_.border).round(9)

    def scores(self, X: Any) -> Floats:
        """Return each row's points, as `describe` prints them."""
        check_is_fitted(self, "hypothesis_")
        return self.hypothesis_.shown_points(self._table(X, reset=False))

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of each of ``classes_``."""
        check_is_fitted(self, "hypothesis_")
        return self.hypothesis_.chances(self._table(X, reset=False))

    def predict(self, X: Any) -> Array:
        """Return each row's class."""
        check_is_fitted(self, "hypothesis_")
        return self.classes_[self.hypothesis_.decide(self._table(X, reset=False))]

    def describe(self, target: str = "y") -> str:
        """Return the points table as text."""
        check_is_fitted(self, "hypothesis_")
        return self.hypothesis_.describe(target)

    def _table(self, X: Any, *, reset: bool) -> Table:
        """Read the rows, matching columns by position as scikit-learn does."""
        frame = hasattr(X, "columns")
        X = validate_data(
            self, X, reset=reset, skip_check_array=frame, ensure_all_finite="allow-nan"
        )
        table = read(X)
        if reset:
            self._names = table.names
        table = replace(table, columns=dict(zip(self._names, table.columns.values(), strict=True)))
        if reset:
            return table
        doubts = self._encoder.doubts(table := self._encoder.read(table))[0]
        doubts.check(table.name, self._encoder.styles)
        warn(*doubts.notes)
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
