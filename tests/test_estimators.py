"""The scikit-learn adapters."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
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
