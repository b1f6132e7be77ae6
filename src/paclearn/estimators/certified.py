"""The tournament of halves, round any scikit-learn classifier."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import InitVar, dataclass, replace
from typing import Any, ClassVar, Literal, Self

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
from paclearn.estimators.parts import check_unfitted, keywords_for
from paclearn.features.encoder import Encoder, Inputs
from paclearn.holdout.task import Task, no_targets
from paclearn.holdout.weights import weights_of
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Fit
from paclearn.model.unit import Unit
from paclearn.options import BatchOptions, RequirementOptions
from paclearn.pipeline.batch import certified_model
from paclearn.pipeline.classes import limits_goal, oriented
from paclearn.pipeline.roles import with_target
from paclearn.pipeline.workers import in_turn
from paclearn.tables import Label, Labels, Table, read


@dataclass(frozen=True, kw_only=True)
class _FitOptions(RequirementOptions, BatchOptions):
    """The options of one fit."""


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
    max_error : float, optional
        Require at most this share of mistakes; ``certificate_.unmet`` says if that is not shown.
    max_fpr, max_fnr, max_fdr : float, optional
        Limits on rates, for two classes. The held-out rows then set ``threshold_``.
    positive : label, optional
        The class that those rates call positive; 1 if the classes are 0 and 1.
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
    threshold_ : float or None
        With a limit on a rate, `predict` gives the positive class where its score exceeds this.
        The score is the clone's decision function, turned to that class, or else its probability.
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

    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True}

    def __init__(
        self,
        estimator: Any,
        *,
        max_error: float | None = None,
        max_fpr: float | None = None,
        max_fnr: float | None = None,
        max_fdr: float | None = None,
        positive: Label | None = None,
        confidence: float = 0.95,
        tried: int = 1,
        repeats: Literal["copies", "genuine"] | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.max_error = max_error
        self.max_fpr = max_fpr
        self.max_fnr = max_fnr
        self.max_fdr = max_fdr
        self.positive = positive
        self.confidence = confidence
        self.tried = tried
        self.repeats = repeats
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, **metadata: Any) -> Self:
        """Train and certify. Rows that agree in ``groups``, such as a customer's, stay together.

        With ``sample_weight=``, the claims are about rows that count by their weight. As in a
        search, it is no named parameter, since a weight of 2 does not act as a repeated row does.
        """
        weights = metadata.pop("sample_weight", None)
        for name in metadata:
            raise TypeError(f"fit() got an unexpected keyword argument {name!r}")
        check_unfitted(self.estimator)
        (X,) = indexable(X)
        rows = _as_table(X)
        classes, codes = classes_and_codes(y, len(rows))
        table, group = _with_column(rows, "groups", groups)
        table, weight = _with_column(table, "sample_weight", weights)
        settings = self.get_params(deep=False)
        del settings["estimator"], settings["random_state"]
        request = _FitOptions(table, seed=seed_of(self.random_state), group=group, **settings)
        # Only claims on one class name it, so elsewhere any label will do.
        names = tuple(map(str, classes if request.two_class_options else range(len(classes))))
        table, target = with_target(table, pl.Series("y", names).gather(codes))
        labels = oriented(request, target, Labels(codes, names))
        if weight and len(np.unique(codes[weights_of(table, weight) > 0])) < 2:
            raise InputError("Only one class has a sample_weight above zero. Weigh another too.")
        given = {"groups": groups, "sample_weight": weight and weights_of(table, weight)}
        passed = {
            keyword: np.asarray(values)
            for name, values in given.items()
            if values is not None
            for keyword in keywords_for(self.estimator, name)
        }
        order = classes if labels.names == names else classes[::-1]
        task = Task(
            name="classification",
            target=target,
            columns=rows.names,
            targets=no_targets,
            learner=_Cloner(self.estimator, X, order, labels, passed, request.limits_a_rate),
            goal=limits_goal(request, table, target, labels),
            weight=weight,
            encode=lambda _: Encoder(),
            unit=Unit("group", group) if group else Unit(),
            checks_leaks=True,
        )
        # Some of scikit-learn's solvers share one random generator, so threads would matter.
        model = certified_model("fit", task, table, request, mapper=in_turn)
        assert isinstance(model.hypothesis, _Fitted)
        self.estimator_, self.threshold_ = model.hypothesis.estimator, model.hypothesis.cut
        self.certificate_, self.notes_ = model.certificate, (*model.remarks, *model.notes)
        if weight and not any(keyword.endswith("sample_weight") for keyword in passed):
            self.notes_ += ("The estimator takes no sample_weight, so only the claims use it.",)
        self._order = order
        return self

    def predict(self, X: Any) -> Array:
        """Return the predictions that the certificate is about."""
        fitted = self._fitted
        if self.threshold_ is None:
            predictions: Array = fitted.predict(X)
            return predictions
        positive = _scores(fitted, X, self._order[1]) > self.threshold_
        return np.asarray(self._order[positive.astype(int)])

    @available_if(_offers("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return its probabilities, of which the certificate says nothing."""
        probabilities: Floats = self._fitted.predict_proba(X)
        return probabilities

    @available_if(_offers("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """Return its scores, less any threshold, so that their sign follows `predict`."""
        scores: Floats = self._fitted.decision_function(X)
        if self.threshold_ is None:
            return scores
        return scores - self.threshold_ * (1 if self._order[1] == self.classes_[1] else -1)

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


def _with_column(table: Table, name: str, values: Any) -> tuple[Table, str | None]:
    if values is None:
        return table, None
    if np.shape(values) != (len(table),):
        raise InputError(f"{name} needs one value for each of the {len(table):,} rows.")
    return with_target(table, pl.Series(name, np.asarray(values).tolist(), strict=False))


def _scores(estimator: Any, X: Any, positive: object) -> Floats:
    """Each row's score for one of two classes, without the last bits that rounding disturbs."""
    known = np.asarray(estimator.classes_) == positive
    if hasattr(estimator, "decision_function"):
        scores = np.ravel(estimator.decision_function(X)) * (1 if known[1] else -1)
    elif hasattr(estimator, "predict_proba"):
        scores = estimator.predict_proba(X) @ known
    else:
        raise InputError("A limit on a rate needs a decision_function or a predict_proba to cut.")
    return np.asarray(scores, dtype=float).round(14)


@dataclass(frozen=True, eq=False)
class _Cloner:
    """A learner whose tables only say which of the caller's rows to use.

    ``classes`` are the caller's labels, in the order of ``labels``; ``passed`` goes to each fit.
    """

    estimator: Any
    X: Any
    classes: Array
    labels: Labels
    passed: dict[str, Array]
    cuts_scores: bool

    def fit(self, inputs: Inputs, y: None, rng: np.random.Generator) -> Fit:
        labels = self.classes[self.labels.codes[inputs.table.rows]]
        estimator = clone(self.estimator)
        passed = {name: values[inputs.table.rows] for name, values in self.passed.items()}
        if (labels == labels[0]).all():  # Most classifiers refuse a half with one class.
            estimator, passed = DummyClassifier(), {}
        estimator.fit(self.rows_of(inputs.table), labels, **passed)
        cut = 0.0 if hasattr(estimator, "decision_function") else 0.5
        name = type(estimator).__name__
        return Fit(_Fitted(name, cut if self.cuts_scores else None, estimator, self))

    def rows_of(self, table: Table) -> Any:
        return _safe_indexing(self.X, table.rows)


@dataclass
class _Fitted(Classifier):
    """A fitted clone as a hypothesis. Only its name and cut go into the certificate's digest."""

    name: str
    cut: float | None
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
    def classes(self) -> tuple[Label, ...]:
        return self._cloner.labels.names

    @property
    def border(self) -> float:
        return self.cut or 0.0

    def scores(self, table: Table) -> Floats:
        return _scores(self.estimator, self._cloner.rows_of(table), self._cloner.classes[1])

    def with_cut(self, cut: float) -> Self:
        return replace(self, cut=float(cut), fitted=self.estimator, cloner=self._cloner)

    def decide(self, table: Table) -> Ints:
        if self.cut is not None:
            return (self.scores(table) > self.cut).astype(int)
        codes = {label: code for code, label in enumerate(self._cloner.classes.tolist())}
        predictions = np.ravel(self.estimator.predict(self._cloner.rows_of(table))).tolist()
        return np.array([codes.get(label, -1) for label in predictions])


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
