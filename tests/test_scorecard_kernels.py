"""Each kernel against a slow, obvious twin."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize

from paclearn.features.encoder import Encoder, Inputs
from paclearn.learners.scorecard import fit_kernels as fitting
from paclearn.learners.scorecard import proposal_kernels as proposing
from paclearn.learners.scorecard.columns import Columns
from paclearn.learners.scorecard.cuts import roundest
from paclearn.tables import read

N = 1500
EMPTY = np.full(6, proposing.UNUSED)


@pytest.fixture(scope="module")
def columns():
    rng = np.random.default_rng(0)
    frame = {
        "a": np.where(rng.random(N) < 0.1, np.nan, rng.normal(size=N)),
        "b": rng.poisson(2, N),
        "c": rng.exponential(size=N) * (rng.random(N) < 0.2),
        "d": rng.choice(list("vwxyz"), N),
    }
    table = read(pl.DataFrame(frame, nan_to_null=True))
    return Columns.of(Inputs(table, Encoder.fit(table)))


def values_of(term, columns):
    out = np.empty(N, np.float32)
    fitting.fill(np.array(term), columns.codes, columns.values, columns.bins.knots, out)
    return out


def fitted(design, y, logistic, ridge=1.0):
    ones = np.ones(N, np.float32)
    goal = fitting.Objective(y.astype(np.float32), ones, 0 * ones, logistic, ridge)
    beta, fit, inverse = np.zeros(5), np.empty((3, N), np.float32), np.empty((5, 5))
    objective = fitting.refit(np.array(design, np.float32), beta, goal, fit, inverse)
    return objective, beta, fit, inverse


def test_bins(columns):
    for column, x in enumerate(columns.raw):
        edges = columns.lows[column, 1 : columns.bins.widths[column]]
        expected = np.where(np.isnan(x), 0, np.searchsorted(edges, x, side="right"))
        assert np.array_equal(columns.codes[column], expected)
        means = [columns.values[column, expected == at].mean() for at in range(1, len(edges) + 1)]
        assert columns.bins.centres[column, 1 : len(edges) + 1] == pytest.approx(means, abs=1e-5)
    assert list(columns.bins.widths[:3]) == [61, len(set(columns.raw[1])) + 1, 61]


def test_fill(columns):
    expected = np.isin(columns.codes[1], [2, 3]) & (columns.codes[3] == 4)
    assert np.array_equal(values_of([1, 0b1100, 3, 0b10000, -1, -1], columns), expected)
    capped = np.clip(columns.raw[1], *columns.lows[1, [2, 5]])
    amount = values_of([1, 2, proposing.AMOUNT, 5, 0, 0], columns)
    assert amount / amount.std() == pytest.approx((capped - capped.mean()) / capped.std(), abs=1e-4)


@pytest.mark.parametrize("logistic", [False, True])
def test_refit(logistic):
    rng = np.random.default_rng(1)
    design = np.vstack([np.ones(N), rng.normal(size=(4, N))])
    y = design[1] - 2 * design[2] + rng.logistic(size=N) > 1

    def objective(beta):
        s = beta @ design
        deviances = 2 * (np.logaddexp(0, s) - y * s) if logistic else (y - s) ** 2
        return deviances.sum() + beta[1:] @ beta[1:]

    found, beta, _, _ = fitted(design, y, logistic)
    assert found == pytest.approx(objective(beta), rel=1e-5)
    assert found == pytest.approx(minimize(objective, np.zeros(5)).fun, rel=1e-3)


def test_sample_and_tally(columns):
    rng = np.random.default_rng(2)
    fit = np.array([np.zeros(N), rng.normal(size=N), np.ones(N)], np.float32)
    rows, packed, sums = np.zeros(N, np.int64), np.zeros(N, np.int64), np.zeros((4, 64, 2))
    count, unit = proposing.sample(fit, fit[2], 0.0, rows, packed)
    parent = np.array([3, 0b1100, -1, -1, -1, -1])
    proposing.tally(parent, columns.bins.codes, rows[:count], packed, unit, sums)
    inside = np.isin(columns.codes[3], [2, 3])
    expected = [
        [np.bincount(codes, row * inside, 64) for row in fit[1:]] for codes in columns.codes
    ]
    assert sums == pytest.approx(np.transpose(expected, (0, 2, 1)), abs=0.01)


@pytest.mark.parametrize(
    "term",
    [
        [0, 1, -1, -1, -1, -1],
        [3, 0b101000, -1, -1, -1, -1],
        [1, 0b1110, 3, 0b100, -1, -1],
        [0, 16, proposing.AMOUNT, 46, 0, 0],
    ],
)
def test_the_best_proposal_is_the_planted_term_and_gains_what_a_refit_gains(columns, term):
    planted = values_of(term, columns)
    y = planted + np.random.default_rng(3).normal(0, 0.05, N)
    design = np.ones((2, N), np.float32)
    before, beta, fit, inverse = fitted(design[:1], y, logistic=False)
    pools = proposing.Pools(np.zeros((5, 6, 6), np.int64), np.zeros((5, 6)), np.zeros((5, 6)))
    proposing.propose(columns.bins, EMPTY[None], design[:1], beta, fit, 1.0, 0.01, 2, 0, pools)
    _, gain = fitting.best_proposal(
        pools.terms.reshape(-1, 6), pools.merits.ravel(), pools.prices.ravel(),
        columns.codes, columns.values, columns.bins.knots,
        design, beta, fit, inverse, np.zeros(5), 1.0, 1.0,
    )  # fmt: skip
    assert abs(np.corrcoef(design[1], planted)[0, 1]) == pytest.approx(1)
    assert gain == pytest.approx(before - fitted(design, y, logistic=False)[0], rel=1e-3)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.31, 0.47, 0.4),
        (1234, 1567, 1500),
        (-3, 8, 0),
        (-0.0272, -0.0261, -0.027),
        (7.3, 7.3, 7.3),
    ],
)
def test_roundest(low, high, expected):
    assert roundest(low, high) == expected
