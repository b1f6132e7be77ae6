"""Every classifier's learner, in every certifying mode, against a known true error.

The source is a finite population, so a model's true error is an exact sum. Confidence is only
70%, so that an invalid certificate fails often enough to be seen in a few runs.
"""

from typing import get_args

import numpy as np
import pytest
from scipy.stats import binom

import paclearn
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


def outcomes(source, n, runs, mode, **options):
    """Each run's true error, bound and training error."""
    cells, chance = source
    everyone = Table.from_columns(cells)

    def draw(rng):
        rows = rng.integers(SIZE, size=n)
        labels = 1 * (rng.random(n) < chance[rows])
        return {**{name: values[rows] for name, values in cells.items()}, "y": labels}

    for run in range(runs):
        rng = np.random.default_rng([run, n])
        model = paclearn.learn(
            draw(rng),
            test=draw(rng) if mode == "test" else None,
            all_rows=mode == "all rows",
            confidence=1 - DELTA,
            repeats="genuine",
            use=list(cells),
            seed=run,
            **options,
        )
        error = np.abs(model.predict(everyone) - chance).mean()
        yield error, model.certificate.bound, model.training.mistakes / model.training.rows


def assert_valid(errors, bounds):
    assert np.count_nonzero(errors > bounds) <= binom.isf(0.01, len(errors), DELTA)


@pytest.mark.parametrize("mode", ["tournament", "test", "all rows"])
@pytest.mark.parametrize("learner", get_args(LearnerName))
def test_bounds_hold_and_say_something(learner, mode):
    options = {"max_updates": 100} if learner in {"pla", "pocket"} else {}
    n = 200 if mode == "all rows" else 80
    runs = outcomes(population(2, 0.45), n, RUNS, mode, learner=learner, **options)
    errors, bounds, _ = np.array([*runs]).T
    assert_valid(errors, bounds)
    assert np.mean(bounds - errors) < (0.5 if mode == "all rows" else 0.12)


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
