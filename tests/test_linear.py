"""The `linear` learner: its smooth fit, its direct search, and the choice between them."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import paclearn
from paclearn.learners.descent import minimise
from paclearn.learners.linear.perceptron import answers_of, scores_of
from paclearn.learners.linear.rules import _Rows, best_rule, fewest_mistakes
from paclearn.learners.linear.search_kernels import search_lines


def mistakes(X, codes, weights):
    return np.count_nonzero(answers_of(scores_of(X, weights)) != codes)


def with_far_outliers(rng, rows, classes=2):
    """A clean plane, and a distant clump of wrong labels that drags a smooth fit away."""
    X = rng.normal(size=(rows, 2))
    codes = np.digitize(X[:, 0], [0] if classes == 2 else [-0.5, 0.5])
    X[: rows // 10] += [4, 4]
    codes[: rows // 10] = 0
    return X, codes


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_a_smooth_fit_ends_at_a_minimum_of_its_loss(classes, bounded):
    rng = np.random.default_rng(0)
    X, codes, prices = rng.normal(size=(40, 2)), rng.integers(classes, size=40), 2 * rng.random(40)
    rows = _Rows.of(X, codes, classes, prices)
    found = rows.smooth_fit(0.5, bounded=bounded)

    def slow(flat):
        scores = rows.Z @ flat.reshape(found.shape).T
        scores = np.column_stack([np.zeros(40), scores]) if classes == 2 else scores
        chances = softmax(scores, axis=1)[np.arange(40), codes]
        return prices @ (1 - chances if bounded else -np.log(chances)) + 0.25 * flat @ flat

    assert slow(found.ravel()) == pytest.approx(minimize(slow, found.ravel()).fun, rel=1e-3)


def test_line_search_equals_its_slow_twin():
    rng = np.random.default_rng(0)
    slopes, leads, prices = rng.normal(size=(4, 90)), rng.normal(size=90), rng.random(90)
    picks, mixes, draws = rng.integers(4, size=(30, 3)), rng.normal(size=(30, 3)), rng.random(30)
    position, visited, steps = np.zeros(4), [], np.linspace(-1, 1, 65)
    for pick, mix, draw in zip(picks, mixes, draws, strict=True):
        points = position + np.outer(steps, np.bincount(pick, mix, 4))
        costs = (leads + points @ slopes <= 0) @ prices
        excess = (costs - costs.min()) / 0.5
        chances = np.cumsum(np.exp(-excess) * (excess < 10))
        edge = np.searchsorted(chances, draw * chances[-1], "right")
        position = points[edge]
        visited.append((costs[edge], position))
    moved, best = np.zeros(4), np.zeros(4)
    fewest = search_lines(slopes, leads, prices, picks, mixes, draws, 0.5, moved, best)
    assert np.allclose(moved, position)
    assert fewest == pytest.approx(min(cost for cost, _ in visited))
    assert any(np.allclose(best, point) for cost, point in visited if np.isclose(cost, fewest))


def test_descent_solves_least_squares():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(40, 6)) * np.arange(1, 7), rng.normal(size=40)

    def objective(w):
        return np.square(A @ w - b).sum() / 2, A.T @ (A @ w - b)

    found = minimise(objective, np.zeros(6), np.copy, steps=100, tolerance=1e-14)
    assert np.allclose(found, np.linalg.lstsq(A, b)[0], atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_search_ignores_outliers_that_mislead_logistic_regression(classes):
    X, codes = with_far_outliers(np.random.default_rng(0), 400, classes)
    smooth = np.count_nonzero(LogisticRegression().fit(X, codes).predict(X) != codes)
    weights = fewest_mistakes(X, codes, classes, rounds=30, rng=np.random.default_rng(0))
    assert mistakes(X, codes, weights) <= 42 < 0.7 * smooth


def test_cross_validation_picks_the_search_only_where_it_helps():
    rng = np.random.default_rng(0)
    rule = best_rule(*with_far_outliers(rng, 600), 2, np.ones(600), rng)
    assert rule.searched
    assert mistakes(*with_far_outliers(rng, 5000), rule.weights) < 0.13 * 5000

    X = rng.normal(size=(200, 30))
    codes = X.sum(axis=1) + 3 * rng.logistic(size=200) > 0
    rule = best_rule(X, codes, 2, np.ones(200), rng)
    assert not rule.searched
    assert rule.cv_mistakes > mistakes(X, codes, rule.weights)


def test_more_columns_than_can_be_rotated():
    rng = np.random.default_rng(0)
    codes = np.arange(160) % 2
    X = rng.normal(size=(160, 650)) + 0.4 * codes[:, None]
    rule = best_rule(X[:60], codes[:60], 2, np.ones(60), rng)
    assert mistakes(X[60:], codes[60:], rule.weights) <= 3


def test_rounding_keeps_a_boundary_far_from_zero_and_drops_a_constant_column():
    stamps = 1.7e9 + np.random.default_rng(0).normal(size=300)
    model = paclearn.learn({"stamp": stamps, "same": [7] * 300}, stamps > 1.7e9, learner="linear")
    assert model.certificate.bound < 0.05
    assert model.hypothesis.columns == ("stamp",)
