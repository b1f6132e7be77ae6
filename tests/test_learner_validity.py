"""Every classifier's learner, in every certifying mode, against a known true error.

The source is a finite population, so a model's true error is an exact sum. Confidence is only
70%, so that an invalid certificate fails often enough to show in the pooled runs of all learners.
"""

from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pytest
from scipy.stats import binom

import paclearn
from paclearn.holdout.task import Task
from paclearn.proof import evidence
from paclearn.tables import Table
from paclearn.verbs.learn.options import LearnerName

DELTA = 0.3
RUNS = 6
SIZE = 4000


def population(columns, signal):
    """Rows, and each one's chance of a yes: one telling column beside others to overfit on."""
    rng = np.random.default_rng(0)
    cells = {f"v{place}": rng.normal(size=SIZE).round(2) for place in range(columns)}
    cells["town"] = rng.choice(list("abcdef"), SIZE)
    return cells, 0.5 + signal * np.sign(cells["v0"])


def outcomes(source, n, runs, mode, delta=DELTA, **options):
    """Each run's true error, bound and training error."""
    cells, chance = source
    everyone = Table.from_columns(cells)

    def draw(rng):
        rows = rng.integers(SIZE, size=n)
        labels = 1 * (rng.random(n) < chance[rows])
        return {**{name: values[rows] for name, values in cells.items()}, "y": labels}

    for run in range(runs):
        rng = np.random.default_rng([run, n, get_args(LearnerName).index(options["learner"])])
        model = paclearn.learn(
            draw(rng),
            test=draw(rng) if mode == "test" else None,
            all_rows=mode == "all rows",
            confidence=1 - delta,
            repeats="genuine",
            use=list(cells),
            seed=run,
            **options,
        )
        error = np.abs(model.predict(everyone) - chance).mean()
        yield error, model.certificate.bound, model.training.mistakes / model.training.rows


def assert_valid(errors, bounds):
    assert np.count_nonzero(errors > bounds) <= binom.isf(0.01, len(errors), DELTA)


def settings(learner):
    return {"learner": learner, **({"max_updates": 100} if learner in {"pla", "pocket"} else {})}


@cache
def errors_and_bounds(learner, mode):
    n = 200 if mode == "all rows" else 80
    return np.array([*outcomes(population(2, 0.45), n, RUNS, mode, **settings(learner))]).T[:2]


@pytest.mark.parametrize("mode", ["tournament", "test", "all rows"])
def test_bounds_hold_and_say_something(mode):
    found = {learner: errors_and_bounds(learner, mode) for learner in get_args(LearnerName)}
    assert_valid(*np.hstack([*found.values()]))
    for learner, (errors, bounds) in found.items():
        assert np.mean(bounds - errors) < (0.5 if mode == "all rows" else 0.12), learner


def false_on_noise(learner, mode):
    """Of four runs at 98%, where any model is wrong half the time, those that say otherwise."""
    runs = outcomes(population(20, 0.0), 60, 4, mode, delta=0.02, **settings(learner))
    return sum(bound < 0.5 for _, bound, _ in runs)


@pytest.mark.parametrize("learner", get_args(LearnerName))
def test_no_learner_is_certified_on_noise(learner):
    assert false_on_noise(learner, "test") <= 1


@pytest.mark.parametrize("learner", ["pla", "pocket", "threshold"])
def test_that_test_fails_if_the_training_rows_certify(learner, monkeypatch):
    assess = Task.assess

    def leaking(task, encoder, hypothesis, sample, share):
        return assess(task, encoder, hypothesis, replace(sample, held_out=sample.training), share)

    monkeypatch.setattr(Task, "assess", leaking)
    assert false_on_noise(learner, "test") > 1


def test_the_pooled_runs_fail_if_a_bound_has_no_slack(monkeypatch):
    monkeypatch.setattr(evidence, "binomial_bound", lambda mistakes, n, delta: mistakes / n)
    runs = outcomes(population(2, 0.45), 80, 9 * RUNS, "tournament", learner="threshold")
    with pytest.raises(AssertionError):
        assert_valid(*np.array([*runs]).T[:2])


@pytest.mark.parametrize("transform", [None, "poly2"])
@pytest.mark.parametrize("learner", get_args(LearnerName))
def test_all_rows_survives_a_perfect_fit_to_noise(learner, transform):
    options = {"max_updates": 300} if learner in {"pla", "pocket"} else {}
    source = population(5 if transform else 20, 0.0)
    runs = outcomes(source, 16, 4, "all rows", learner=learner, transform=transform, **options)
    errors, bounds, fitted = np.array([*runs]).T
    assert np.all(bounds > errors)
    assert fitted.mean() < 0.45


def test_the_tournament_pays_for_its_choice_on_noise():
    """Without the division of delta, the best of eight splits fails in most of these runs."""
    runs = outcomes(population(2, 0.0), 60, 40, "tournament", learner="threshold")
    errors, bounds, _ = np.array([*runs]).T
    assert_valid(errors, bounds)
