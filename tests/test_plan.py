"""Sample sizes against known answers and brute force, and the sequential bound."""

import json
import math

import numpy as np
import pytest
from scipy.stats import binom

import paclearn
from paclearn.cli import main
from paclearn.proof.binomial import allowed_mistakes, binomial_bound
from paclearn.proof.planning import powered_rows
from paclearn.proof.sequential import sequential_bound, sequential_mean_bound


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"max_error": 0.05}, 59),
        ({"max_error": 0.01}, 299),
        ({"max_error": 0.05, "expected_error": 0.02}, 361),
        ({"max_error": 0.15, "expected_error": 0.1}, 408),
        ({"max_error": 0.01, "expected_error": 0.005}, 2784),
        ({"gap": 0.05}, 738),
        ({"gap": 0.05, "hypotheses": 100}, 1659),
        ({"gap": 0.05, "confidence": 0.97}, 840),
        ({"gap": 0.05, "hypotheses": 100, "confidence": 0.97}, 1761),
        ({"max_error": 0.05, "tried": 100}, 149),
        ({"max_error": 0.05, "learner": "interval"}, 93),
    ],
)
def test_known_sizes(options, labels):
    assert paclearn.plan(**options).labels == labels


def test_the_threshold_learner_beside_its_textbook_figure(capsys):
    assert main(["plan", "--max-error", "0.05", "--learner", "threshold", "--json"]) == 0
    plan = json.loads(capsys.readouterr().out)
    assert (plan["labels"], plan["textbook"]) == (59, 60)


def test_every_larger_size_has_the_power_and_the_one_before_does_not():
    rng = np.random.default_rng(0)
    for _ in range(60):
        limit, delta, power = rng.uniform([0.02, 0.001, 0.5], [0.9, 0.2, 0.99])
        expected = limit * rng.uniform(0.02, 0.75)
        labels = powered_rows(limit, expected, delta, power)
        sizes = np.arange(max(labels - 1, 1), 2 * labels + 50)
        enough = binom.cdf(binom.ppf(delta, sizes, limit) - 1, sizes, expected) >= power
        assert enough[sizes >= labels].all()
        assert labels == 1 or not enough[0]


@pytest.mark.parametrize("expected", [None, 0.02])
@pytest.mark.parametrize("kind", [{}, {"hypotheses": 50}, {"vc_dim": 4}, {"learner": "interval"}])
def test_the_two_directions_agree(kind, expected):
    labels = paclearn.plan(max_error=0.1, expected_error=expected, **kind).labels
    enough, fewer = (
        paclearn.plan(rows=rows, expected_error=expected, **kind).max_error
        for rows in (labels, labels - 1)
    )
    assert enough <= 0.1 < fewer


def test_the_vc_size_is_the_first_that_meets_the_textbook_inequality():
    labels = paclearn.plan(gap=0.1, vc_dim=3).labels
    chances = [
        4 * sum(math.comb(2 * n, i) for i in range(4)) * math.exp(-(0.1**2) * n / 8)
        for n in (labels, labels - 1)
    ]
    assert chances[0] <= 0.05 < chances[1]


def test_the_interval_size_holds_for_the_tightest_fit():
    labels = paclearn.plan(max_error=0.05, learner="interval").labels
    missed = 1 - np.ptp(np.random.default_rng(0).random((20_000, labels)), axis=1)
    assert 0.04 < np.mean(missed > 0.05) < 0.055


def test_given_rows_get_their_pass_mark():
    plan = paclearn.plan(max_error=0.05, expected_error=0.02, rows=500)
    assert plan.allowed_mistakes == 16
    assert plan.power == pytest.approx(binom.cdf(16, 500, 0.02))
    assert "cannot pass" in str(paclearn.plan(max_error=0.05, rows=58))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give a goal"),
        ({"max_error": 5}, "such as 0.05"),
        ({"max_error": 0.05, "expected_error": 0.05}, "must be below"),
        ({"max_error": 0.05, "gap": 0.05}, "do not go together"),
        ({"rows": 9, "vc_dim": 3, "hypotheses": 5}, "do not go together"),
        ({"max_error": 1e-15}, "trillions"),
    ],
)
def test_impossible_plans_are_refused(options, message):
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.plan(**options)


def passing(allowed, error, looks):
    """The exact chance of ever passing, and the mean labels used, looking after each."""
    waiting, labels = np.ones(1), 0.0
    for n in range(1, looks + 1):
        labels += waiting.sum()
        waiting = np.convolve(waiting, [1 - error, error])
        waiting[: allowed[n] + 1] = 0
    return 1 - waiting.sum(), labels


def test_the_sequential_bound_survives_every_look_and_saves_labels():
    allowed = [-1]
    for n in range(1, 1001):
        allowed.append(allowed[-1] + (sequential_bound(allowed[-1] + 1, n, 0.05) <= 0.1))
    assert 0.03 < passing(allowed, 0.1, 1000)[0] <= 0.05
    peeking = [-1, *(allowed_mistakes(n, 0.1, 0.05) for n in range(1, 301))]
    assert passing(peeking, 0.1, 300)[0] > 0.15
    power, labels = passing(allowed, 0.05, 1000)
    assert power > 0.99
    assert 239 / labels > 1.15  # 239 is the first fixed size with 90% power.


def test_the_sequential_mean_bound_is_valid_and_follows_the_variance():
    losses = np.random.default_rng(0).beta(0.5, 4.5, (100, 400))
    ever_wrong = [
        any(
            sequential_mean_bound(run[:n].sum(), (run[:n] ** 2).sum(), n, 0.2) < 0.1
            for n in (25, 50, 100, 200, 400)
        )
        for run in losses
    ]
    assert np.mean(ever_wrong) <= 0.2
    assert 0.1 < sequential_mean_bound(100, 10, 1000, 0.05) < binomial_bound(100, 1000, 0.05)


@pytest.mark.parametrize(
    ("require", "expected", "limit", "error"),
    [
        ("recall(spam)>=0.95", 0.98, 0.05, 0.02),
        ("share(latency>2)<=5%", 0.02, 0.05, 0.02),
        ("mean(grade,1,5)>=4", 4.5, 0.25, 0.125),
        ("f1(spam)>=0.75", 8 / 9, 0.4, 0.2),
        ("auc>=0.95", None, 0.05, 0),
    ],
)
def test_a_requirement_on_zeros_and_ones_is_sized_as_an_error(require, expected, limit, error):
    planned = paclearn.plan(require=require, expected=expected)
    assert planned.labels == paclearn.plan(max_error=limit, expected_error=error).labels


def passes(rows, require, **options):
    return paclearn.certify(rows, require=require, repeats="genuine", **options).verdict == "pass"


def test_the_labels_for_a_mean_are_enough_and_half_as_many_are_not():
    rng, require = np.random.default_rng(0), "mean(grade,1,5)>=3.8"
    planned = paclearn.plan(require=require, expected=4, spread=0.8)
    assert planned.labels < paclearn.plan(require=require, expected=4).labels / 3

    def power(n):
        grades = 1 + 4 * rng.beta(2.765, 0.922, (40, n))
        return np.mean([passes({"grade": one}, require) for one in grades])

    assert power(planned.labels // 2) < 0.8 < power(planned.labels)
    at = paclearn.plan(require=require, expected=4, spread=0.8, rows=planned.labels)
    assert at.bound == pytest.approx(3.8, abs=0.002)


def test_the_labels_for_an_auc_are_enough_and_a_third_as_many_are_not():
    rng = np.random.default_rng(0)
    planned = paclearn.plan(require="auc>=0.75", expected=0.8, class_share=0.2)
    assert f"about {5 * planned.labels:,} in all" in str(planned)

    def power(positives):
        y = np.arange(5 * positives) < positives
        rows = [{"y": y, "s": rng.normal(size=len(y)) + 1.19 * y} for _ in range(30)]
        return np.mean([passes(one, "auc>=0.75", target="y", score="s") for one in rows])

    assert power(planned.labels // 3) < 0.8 < power(planned.labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": "auc>=0.8", "expected": 0.7}, "between 1 and 0.8"),
        ({"require": "auc>=0.8", "spread": 0.1}, "is for a mean"),
        ({"require": "mean(grade)>=3.5"}, "needs its range"),
        ({"require": ["auc>=0.8", "error<=0.1"]}, "at a time"),
        ({"require": "auc>=0.8", "max_error": 0.1}, "do not go together"),
        ({"max_error": 0.1, "expected": 0.05}, "describes a requirement"),
    ],
)
def test_a_requirement_that_cannot_be_planned_is_named(options, message):
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.plan(**options)


@pytest.mark.parametrize(("n", "gap"), [(10, 0.3), (100, 0.1), (250, 0.033), (7, 0.9)])
def test_the_chance_of_a_wider_gap(n, gap):
    planned = paclearn.plan(gap=gap, rows=n, hypotheses=3)
    assert planned.chance == pytest.approx(6 * np.exp(-2 * n * gap**2))
    errors, counts = np.linspace(0, 1, 2001)[:, None] * (1 - 1e-9), np.arange(n + 1)
    chances = (binom.pmf(counts, n, errors) * (abs(counts / n - errors) > gap)).sum(axis=1)
    assert planned.exact_chance == pytest.approx(min(3 * chances.max(), 1), rel=0.01)
    known = paclearn.plan(gap=gap, rows=n, expected_error=errors[801, 0])
    assert known.exact_chance == pytest.approx(chances[801])
