"""The perceptron and the pocket, for dense or sparse rows in float32 or float64."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from paclearn.arrays import Array, Floats
from paclearn.errors import InputError
from paclearn.estimators.checks import Seed, check_count, classes_and_codes, label_vector, seed_of
from paclearn.learners.linear.perceptron import (
    DEFAULT_UPDATES,
    POCKET_UPDATES,
    UNLIMITED,
    Matrix,
    Walk,
    answers_of,
    run_pocket,
    scores_of,
)
from paclearn.learners.linear.separation import explain_cap

_FLOATS = (np.float64, np.float32)


class _Plane(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier by ``coef_`` and ``intercept_``."""

    classes_: Array
    coef_: Floats
    intercept_: Floats

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score, or with more than two classes its score for each."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def predict(self, X: Any) -> Array:
        """Return each row's class; a tie goes to the earlier one."""
        answers = answers_of(self._scores(X))
        return self.classes_[answers]

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        return scores_of(self._checked(X, reset=False), self._weights)

    def _checked(self, X: Any, **options: bool) -> Matrix:
        return validate_data(self, X, accept_sparse="csr", dtype=_FLOATS, order="C", **options)

    def _training_rows(self, X: Any) -> Matrix:
        """Check all but finiteness, which the walk checks for nothing as it scores each row."""
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS:
            # scikit-learn's checks would take several times as long as a small fit.
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return np.ascontiguousarray(X)
        return self._checked(X, ensure_all_finite=False)

    @property
    def _weights(self) -> Floats:
        return np.column_stack([self.intercept_, self.coef_])

    def _keep(self, classes: Array, weights: Floats, updates: int) -> Self:
        self.classes_, self.n_updates_ = classes, updates
        self.intercept_, self.coef_ = weights[:, 0].copy(), weights[:, 1:].copy()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Perceptron(_Plane):
    """The perceptron learning algorithm, which warns if it stops before every row is right.

    Weights start at 0, a score of 0 means the first class, and a mistake adds y·(1, x). More than
    two classes are learnt together, not one against the rest.

    Parameters
    ----------
    max_epochs, max_updates : int, optional
        The caps on passes and on updates. With neither, it stops after 100,000 updates (or on a
        large table 100 or more passes), and the warning says whether it would ever halt.
    shuffle : bool
        Visit the rows in a new random order on each pass.
    random_state : int, RandomState or None
        Seeds the shuffling.

    Attributes
    ----------
    coef_, intercept_, classes_ : array
        As in scikit-learn's linear classifiers.
    n_updates_, n_iter_ : int
        The mistakes corrected, and the passes begun.
    converged_ : bool
        Whether it went through all the rows (of the last batch) without a mistake.

    Examples
    --------
    >>> Perceptron().fit([[20], [21], [23], [24]], [0, 0, 1, 1]).predict([[21], [23]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        max_epochs: int | None = None,
        *,
        max_updates: int | None = None,
        shuffle: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.max_epochs = max_epochs
        self.max_updates = max_updates
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from zero, until no row is wrong or a cap is reached."""
        check_count("max_epochs", self.max_epochs)
        check_count("max_updates", self.max_updates)
        X = self._training_rows(X)
        rows = X.shape[0]
        classes, codes = classes_and_codes(y, rows)
        walk = Walk(X, codes, len(classes))
        updates = self.max_updates or UNLIMITED
        visits = self.max_epochs * rows if self.max_epochs else UNLIMITED
        if uncapped := self.max_epochs is None and self.max_updates is None:
            updates, visits = DEFAULT_UPDATES, walk.default_visits
        if self.shuffle:
            rng = np.random.default_rng(seed_of(self.random_state))
            walk.shuffled(rng, max_updates=updates, max_visits=visits)
        else:
            walk.cycle(max_updates=updates, max_visits=visits)
        if walk.visits < rows:
            assert_all_finite(X, input_name="X")
        self.n_iter_, self.converged_ = -(-walk.visits // rows), walk.halted
        if not walk.halted:
            message = (
                explain_cap(walk, "max_updates", "Pocket")
                if uncapped
                else "PLA stopped at its cap before a pass without mistakes. "
                "paclearn.separable(X, y) tells whether it would ever halt."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self._keep(classes, walk.weights, walk.updates)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Make one pass over these rows, in order; the first call must list all ``classes``."""
        first = not self.__sklearn_is_fitted__()
        if first and (classes is None or len(np.unique(classes)) < 2):
            raise InputError("The first call of partial_fit needs classes: all, and two or more.")
        known = self.classes_ if classes is None else np.unique(classes)
        if not first and not np.array_equal(known, self.classes_):
            raise InputError(f"classes must stay {self.classes_.tolist()}; call fit to start anew.")
        X = self._checked(X, reset=first)
        y = label_vector(y, X.shape[0])
        if len(strangers := y[~np.isin(y, known)]):
            raise InputError(f'The label "{strangers[0]}" is not in classes, {known.tolist()}.')
        walk = Walk(X, np.searchsorted(known, y), len(known))
        if not first:
            walk.weights[:], walk.updates = self._weights, self.n_updates_
        walk.cycle(max_visits=len(y))
        self.n_iter_, self.converged_ = 1, walk.halted
        return self._keep(known, walk.weights, walk.updates)


class Pocket(_Plane):
    """The pocket algorithm: PLA that keeps the weights with the fewest training mistakes.

    Parameters
    ----------
    max_updates : int
        The updates to make, unless no row is wrong sooner.
    shuffle : bool
        Correct a random mistake each time, instead of the next one in the rows' order.
    random_state : int, RandomState or None
        Seeds that choice.

    Attributes
    ----------
    coef_, intercept_, classes_ : array
        As in scikit-learn's linear classifiers.
    n_updates_, n_mistakes_ : int
        The updates made, and the training mistakes of the weights kept.

    Examples
    --------
    >>> Pocket().fit([[0], [1], [2], [3], [4], [5]], [0, 0, 1, 0, 1, 1]).n_mistakes_
    1
    """

    def __init__(
        self, max_updates: int = POCKET_UPDATES, *, shuffle: bool = True, random_state: Seed = 0
    ) -> None:
        self.max_updates = max_updates
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from zero."""
        check_count("max_updates", self.max_updates or 0)
        X = self._training_rows(X)
        assert_all_finite(X, input_name="X")
        classes, codes = classes_and_codes(y, X.shape[0])
        rng = np.random.default_rng(seed_of(self.random_state)) if self.shuffle else None
        pocket = run_pocket(X, codes, len(classes), max_updates=self.max_updates, rng=rng)
        self.n_mistakes_ = int(pocket.mistakes)
        return self._keep(classes, pocket.weights, pocket.walk.updates)
