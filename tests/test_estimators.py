"""The scikit-learn adapters."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from paclearn import InputError
from paclearn.estimators import CertifiedClassifier, Perceptron, Pocket, Scorecard

noisy_rows = pytest.mark.filterwarnings("ignore:PLA stopped at its cap")


@noisy_rows
@parametrize_with_checks(
    [Perceptron(20), Pocket(200), Scorecard(), CertifiedClassifier(Pocket(100), repeats="genuine")]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def cancer():
    return load_breast_cancer(return_X_y=True)


@pytest.mark.parametrize("shuffle", [False, True])
def test_the_perceptron_finishes_or_warns(shuffle):
    X, y = [[20], [21], [23], [24]], ["no", "no", "yes", "yes"]
    model = Perceptron(shuffle=shuffle).fit(X, y)
    assert model.converged_
    assert model.predict(X).tolist() == y
    with pytest.warns(ConvergenceWarning, match="paclearn.separable"):
        model = Perceptron(max_epochs=10, shuffle=shuffle).fit(X, y)
    assert (model.converged_, model.n_iter_) == (False, 10)
    with pytest.warns(ConvergenceWarning):
        assert Perceptron(max_updates=7, shuffle=shuffle).fit(X, y).n_updates_ == 7


def test_with_no_cap_given_the_warning_has_the_proof():
    with pytest.warns(ConvergenceWarning, match="not separable: 4 of them"):
        Perceptron(shuffle=False).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


@noisy_rows
def test_batches_sparse_rows_and_float32_all_give_the_same_weights():
    X, y = load_digits(return_X_y=True)
    whole, batched = Perceptron(2, shuffle=False).fit(X, y), Perceptron()
    for rows in np.array_split(np.arange(len(y)), 5) * 2:
        batched.partial_fit(X[rows], y[rows], classes=range(10))
    others = [
        Perceptron(2, shuffle=False).fit(form(X), y) for form in (sparse.coo_array, np.float32)
    ]
    for other in batched, *others:
        assert np.array_equal(other.coef_, whole.coef_)
        assert other.n_updates_ == whole.n_updates_
    assert whole.score(X, y) > 0.85


@noisy_rows
@pytest.mark.parametrize(
    "labels", [[5, -1], [True, False], [2.0, 4.0], [7, 0, 3], [-1, 0, 1], [1, 2**40, 5], ["b", "a"]]
)
def test_labels_come_back(labels):
    predictions = (
        Perceptron().fit(np.eye(len(labels)), np.array(labels)).predict(np.eye(len(labels)))
    )
    assert (predictions.tolist(), predictions.dtype) == (labels, np.array(labels).dtype)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda X, y: Perceptron(max_epochs=0).fit(X, y), "max_epochs must be"),
        (lambda X, y: Pocket(max_updates=None).fit(X, y), "max_updates must be"),
        (lambda X, y: Perceptron().fit(X, y[1:]), "one label a row"),
        (lambda X, y: Perceptron().fit(X, 0 * y), "only one class"),
        (lambda X, y: Perceptron().fit(np.where(X == 3, np.nan, X), y), "NaN"),
        (lambda X, y: Perceptron().partial_fit(X, y), "needs classes"),
        (lambda X, y: Perceptron().partial_fit(X, y, classes=[1, 2]), '"0" is not in classes'),
        (lambda X, y: CertifiedClassifier(Pocket(), confidence=95).fit(X, y), "such as 0.95"),
        (lambda X, y: CertifiedClassifier(Pocket()).fit(X, y, groups=[1]), "groups needs"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(InputError, match=message):
        act(np.arange(4.0)[:, None], np.array([0, 0, 1, 1]))


def test_a_nan_beyond_the_cap_is_still_refused():
    with pytest.raises(ValueError, match="NaN"):
        Perceptron(max_updates=1, shuffle=False).fit(np.array([[1], [2], [np.nan]]), [1, 0, 1])


def test_a_search_over_a_pipeline_can_be_certified_and_pickled(cancer):
    pipeline = make_pipeline(StandardScaler(), Pocket())
    search = GridSearchCV(pipeline, {"pocket__max_updates": [1, 200]}, cv=2)
    model = pickle.loads(pickle.dumps(CertifiedClassifier(search).fit(*cancer)))
    assert model.estimator_.best_params_ == {"pocket__max_updates": 200}
    assert model.certificate_.follows_from_evidence()
    assert 1 - model.score(*cancer) < model.certificate_.bound < 0.09
    assert hasattr(model, "decision_function")
    assert not hasattr(model, "predict_proba")


def test_the_scorecard_takes_a_frame_as_it_comes():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"home": rng.choice(["own", "rent"], 300), "debt": rng.normal(size=300)})
    frame.loc[::5, "debt"] = np.nan
    y = np.where((frame["home"] == "own") | frame["debt"].isna(), "grant", "deny")
    model = CertifiedClassifier(Scorecard(), repeats="genuine").fit(frame, y)
    assert model.predict(frame).tolist() == y.tolist()
    assert "debt is" in model.estimator_.describe("decision")
    assert model.feature_names_in_.tolist() == ["home", "debt"]
    assert len(model.predict(pd.DataFrame({"home": [None, "own"], "debt": np.nan}))) == 2


def test_texts_and_sparse_rows_can_be_certified():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    texts = [
        f"{'good' if label else 'bad'} film {n}"
        for label, n in zip(y, rng.permutation(200), strict=True)
    ]
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    assert CertifiedClassifier(pipeline).fit(texts, y).certificate_.bound < 0.06
    counts = CountVectorizer().fit_transform(texts)
    assert CertifiedClassifier(MultinomialNB()).fit(counts, y).certificate_.bound < 0.06


def test_a_memoriser_earns_no_certificate_from_its_training_rows_or_from_groups():
    rng = np.random.default_rng(0)
    X, y, memoriser = rng.normal(size=(200, 3)), rng.integers(2, size=200), KNeighborsClassifier(1)
    assert CertifiedClassifier(memoriser).fit(X, y).certificate_.bound > 0.5
    groups = np.arange(1000) % 200
    visits = X[groups] + 1e-6 * rng.normal(size=(1000, 3))
    certificate = CertifiedClassifier(memoriser).fit(visits, y[groups], groups).certificate_
    assert (certificate.unit, certificate.units) == ("group", 100)
    assert certificate.bound > 0.5
    assert CertifiedClassifier(memoriser).fit(X[groups], y[groups]).certificate_.bound > 0.5
    with pytest.raises(InputError, match=r"tight clusters.*groups"):
        CertifiedClassifier(memoriser).fit(visits, y[groups])


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_search_inside_gets_the_groups(routing, in_pipeline):
    rng, groups = np.random.default_rng(0), np.arange(600) % 120
    X = rng.normal(size=(120, 3))[groups] + 1e-3 * rng.normal(size=(600, 3))
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=GroupKFold(3))
    inner = make_pipeline(StandardScaler(), search) if in_pipeline else search
    with config_context(enable_metadata_routing=routing):
        model = CertifiedClassifier(inner).fit(X, rng.integers(2, size=120)[groups], groups=groups)
    assert (model.estimator_[-1] if in_pipeline else model.estimator_).best_score_ < 0.75
    assert model.certificate_.bound > 0.45


def test_a_search_outside_routes_the_groups_in_or_stops():
    rng, groups = np.random.default_rng(0), np.arange(900) % 90
    X = rng.normal(size=(90, 4))[groups] + 0.02 * rng.normal(size=(900, 4))
    y, grid = rng.integers(2, size=90)[groups], {"estimator__n_neighbors": [1]}
    inner = CertifiedClassifier(KNeighborsClassifier())
    search = GridSearchCV(inner, grid, cv=GroupKFold(2), error_score="raise")
    with config_context(enable_metadata_routing=True):
        assert search.fit(X, y, groups=groups).best_estimator_.certificate_.bound > 0.4
    with pytest.raises(InputError, match="group"):
        search.fit(X, y, groups=groups)


@pytest.mark.parametrize(
    "wrap",
    [
        FrozenEstimator,
        lambda fitted: make_pipeline(StandardScaler(), FrozenEstimator(fitted)),
        lambda fitted: make_pipeline(FunctionTransformer(fitted.predict_proba), Pocket()),
        lambda fitted: GridSearchCV(make_pipeline(Pocket()), {"pocket": [FrozenEstimator(fitted)]}),
    ],
)
def test_a_part_that_is_fitted_already_is_refused(cancer, wrap):
    fitted = KNeighborsClassifier(1).fit(*cancer)
    with pytest.raises(InputError, match="KNeighborsClassifier inside is fitted already"):
        CertifiedClassifier(wrap(fitted)).fit(*cancer)


def test_a_fitted_estimator_that_is_not_frozen_is_fitted_afresh(cancer):
    assert CertifiedClassifier(GaussianNB().fit(*cancer)).fit(*cancer).certificate_.bound < 0.12


@pytest.mark.parametrize("inner", [LogisticRegression(), GaussianNB()])
@pytest.mark.parametrize("positive", ["ham", "spam"])
def test_a_limit_on_a_rate_sets_the_threshold(inner, positive):
    rng = np.random.default_rng(0)
    y = rng.choice(["ham", "spam"], 22_000)
    X = rng.normal(size=(22_000, 1)) + (y == "spam")[:, None]
    model = CertifiedClassifier(inner, max_fpr=0.05, positive=positive).fit(X[:2000], y[:2000])
    model = pickle.loads(pickle.dumps(model))
    assert not model.certificate_.unmet
    assert f"it answers {positive} on at most 5%" in str(model.certificate_)
    assert 0.01 < np.mean(model.predict(X[y != positive]) == positive) < 0.05
    if hasattr(model, "decision_function"):
        assert np.array_equal(model.decision_function(X) > 0, model.predict(X) == "spam")


def test_a_limit_on_the_error_is_met_or_not(cancer):
    assert CertifiedClassifier(GaussianNB(), max_error=0.02).fit(*cancer).certificate_.unmet
    assert not CertifiedClassifier(GaussianNB(), max_error=0.2).fit(*cancer).certificate_.unmet


def test_weights_reach_the_estimator_and_the_certificate():
    rng = np.random.default_rng(0)
    X, heavy = rng.normal(size=(2000, 1)), rng.random(2000) < 0.3
    y, weights = (X[:, 0] > 0) ^ heavy, np.where(heavy, 20, 1)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    model = CertifiedClassifier(pipeline).fit(X, y, sample_weight=weights)
    assert 1 - model.score(X, y, sample_weight=weights) < model.certificate_.bound < 0.16
    assert "weighted by sample_weight" in model.certificate_.statement
    deaf = CertifiedClassifier(KNeighborsClassifier(25)).fit(X, y, sample_weight=weights)
    assert deaf.certificate_.bound > 0.8
    assert "takes no sample_weight" in deaf.notes_[-1]


def test_a_half_with_one_class_does_not_stop_it():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) == 7
    assert CertifiedClassifier(LogisticRegression()).fit(X, y).certificate_.bound < 0.25


class RandomCut(ClassifierMixin, BaseEstimator):
    """A cut that is equally likely to be anywhere from 0.25 to 0.3, whatever the labels."""

    def fit(self, X, y):
        self.classes_, self.cut_ = np.unique(y), 0.25 + 0.05 * (1e6 * X.sum() % 1)
        return self

    def predict(self, X):
        return X[:, 0] > self.cut_


def test_the_certificate_holds_as_often_as_it_says():
    # For uniform x labelled by x > 0.5, the true error of a cut is its distance from 0.5. Without
    # dividing delta among the splits, the bound would fail in most of these runs.
    failures, slack = 0, []
    for seed in range(100):
        X = np.random.default_rng(seed).random((120, 1))
        model = CertifiedClassifier(RandomCut(), confidence=0.7, random_state=seed)
        model.fit(X, X[:, 0] > 0.5)
        slack.append(model.certificate_.bound - (0.5 - model.estimator_.cut_))
        failures += slack[-1] < 0
    assert failures <= 30
    assert np.mean(slack) < 0.1
