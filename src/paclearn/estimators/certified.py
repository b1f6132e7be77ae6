"""The tournament of halves, round any scikit-learn classifier."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import InitVar, dataclass
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.estimators.checks import Seed, classes_and_codes, seed_of
from paclearn.features.encoder import Encoder, Inputs
from paclearn.holdout.goals import BoundLoss
from paclearn.holdout.task import Task, no_targets
from paclearn.model.error import Error
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Fit
from paclearn.model.unit import Unit
from paclearn.options import BatchOptions
from paclearn.pipeline.batch import certified_model
from paclearn.pipeline.roles import with_target
from paclearn.tables import Table, read


def _offers(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class CertifiedClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier with a bound on its error on new rows.

    Clones of ``estimator`` are trained on random halves of the rows and tested on the other
    halves. The best is kept as it is, since refitting it on all rows would void its bound.

    Assumes that rows (or groups) are independent draws from one source, that ``estimator`` predicts
    each row by itself, and that nothing was learnt from these rows beforehand: put scaling, feature
    selection and any search *inside* ``estimator``.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier, pipeline or search.
    confidence : float
        How sure the certificate is.
    tried : int
        How many runs you are choosing among, such as the candidates of a search round this one.
    repeats : {"copies", "genuine"}, optional
        Whether equal rows are copies of one record, or genuine separate ones.
    random_state : int, RandomState or None
        Seeds the splits.

    Attributes
    ----------
    certificate_ : Certificate
        The bound, with its evidence and assumptions.
    estimator_ : classifier
        The fitted clone that it is about.
    notes_ : tuple of str
        What the checks on the rows found.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> CertifiedClassifier(GaussianNB()).fit(X, y).certificate_.bound < 0.12
    True
    """

    def __init__(
        self,
        estimator: Any,
        *,
        confidence: float = 0.95,
        tried: int = 1,
        repeats: Literal["copies", "genuine"] | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.confidence = confidence
        self.tried = tried
        self.repeats = repeats
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train and certify. Rows that agree in ``groups``, such as a customer's, stay together."""
        (X,) = indexable(X)
        rows = _as_table(X)
        classes, codes = classes_and_codes(y, len(rows))
        table, target = with_target(rows, codes)
        group = None
        if groups is not None:
            if len(groups) != len(codes):
                raise InputError(f"groups needs one value for each of the {len(codes):,} rows.")
            table, group = with_target(table, pl.Series("group_id", np.asarray(groups).tolist()))
        request = BatchOptions(
            table,
            confidence=self.confidence,
            seed=seed_of(self.random_state),
            tried=self.tried,
            group=group,
            repeats=self.repeats,
        )
        task = Task(
            name="classification",
            target=target,
            columns=rows.names,
            targets=no_targets,
            learner=_Cloner(self.estimator, X, classes, codes),
            goal=BoundLoss(Error(target)),
            encode=lambda _: Encoder(),
            unit=Unit("group", group) if group else Unit(),
            checks_leaks=True,
        )
        model = certified_model("fit", task, table, request, mapper=_in_turn)
        assert isinstance(model.hypothesis, _Fitted)
        self.estimator_ = model.hypothesis.estimator
        self.certificate_, self.notes_ = model.certificate, (*model.remarks, *model.notes)
        return self

    def predict(self, X: Any) -> Array:
        """Return the certified estimator's predictions."""
        predictions: Array = self._fitted.predict(X)
        return predictions

    @available_if(_offers("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return its probabilities, of which the certificate says nothing."""
        probabilities: Floats = self._fitted.predict_proba(X)
        return probabilities

    @available_if(_offers("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """Return its scores, of which the certificate says nothing."""
        scores: Floats = self._fitted.decision_function(X)
        return scores

    @property
    def classes_(self) -> Array:
        """The classes of the half that it was trained on."""
        return np.asarray(self._fitted.classes_)

    @property
    def n_features_in_(self) -> int:
        """The number of columns that it was trained on."""
        return int(self._fitted.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        """Their names, if they had any."""
        return np.asarray(self._fitted.feature_names_in_)

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags, tags.non_deterministic = inner.input_tags, inner.non_deterministic
        return tags


@dataclass(frozen=True, eq=False)
class _Cloner:
    """A learner whose tables only say which of the caller's rows to use."""

    estimator: Any
    X: Any
    classes: Array
    codes: Ints

    def fit(self, inputs: Inputs, y: None, rng: np.random.Generator) -> Fit:
        labels = self.classes[self.codes[inputs.table.rows]]
        # Most classifiers refuse a half that chance has left with one class.
        estimator = clone(self.estimator) if (labels != labels[0]).any() else DummyClassifier()
        estimator.fit(self.rows_of(inputs.table), labels)
        return Fit(_Fitted(type(estimator).__name__, estimator, self))

    def rows_of(self, table: Table) -> Any:
        return _safe_indexing(self.X, table.rows)


@dataclass(eq=False)
class _Fitted(Classifier):
    """A fitted clone as a hypothesis. Only its name goes into the certificate's digest."""

    name: str
    fitted: InitVar[Any]
    cloner: InitVar[_Cloner]

    def __post_init__(self, fitted: Any, cloner: _Cloner) -> None:
        self.estimator, self._cloner = fitted, cloner

    @property
    def kind(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return 0

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    @property
    def classes(self) -> tuple[int, ...]:
        return tuple(range(len(self._cloner.classes)))

    def decide(self, table: Table) -> Ints:
        codes = {label: code for code, label in enumerate(self._cloner.classes.tolist())}
        predictions = np.ravel(self.estimator.predict(self._cloner.rows_of(table))).tolist()
        return np.array([codes.get(label, -1) for label in predictions])


def _in_turn(function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    """Run one at a time: some of scikit-learn's solvers share one random generator."""
    return list(map(function, jobs))


def _as_table(X: Any) -> Table:
    """Show the rows to the checks for dependence: as columns, or else as one fingerprint each."""
    if issparse(X):
        return read({"row": X @ np.random.default_rng(0).random(X.shape[1])})
    if hasattr(X, "columns"):
        return read(X)
    cells = np.asarray(X, dtype=None if hasattr(X, "shape") else object)
    if cells.ndim == 2 and cells.size and cells.dtype.kind in "biuf":
        return read(cells)
    rows = [row.tolist() if isinstance(row, np.ndarray) else row for row in cells]
    texts = [row if isinstance(row, str) else _fingerprint(row) for row in rows]
    return read({"row": texts})


def _fingerprint(row: object) -> str:
    return hashlib.sha256(pickle.dumps(row)).hexdigest()
