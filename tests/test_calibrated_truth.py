"""Certificates with a calibrated cut, against true losses worked out from a normal law."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import binom

import paclearn

RUNS, ROWS, RATE = 60, 100, 0.2
GRID = np.linspace(-6, 6, 2401)
MASS = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()


def mass_where(model, output):
    return MASS @ model.outputs({"x": GRID})[output]


def false_alarms(rng, **options):
    odd = rng.random(ROWS) < 0.2
    # Anomalies among the usual rows would lower the cut if they were counted.
    rows = {"x": rng.normal(size=ROWS) * np.where(odd, 0.01, 1), "odd": odd}
    model = paclearn.anomalies(rows, normal=False, max_rate=RATE, **options)
    return mass_where(model, "prediction"), model.certificate.bound


def flagged(rng, **options):
    model = paclearn.anomalies({"x": rng.normal(size=ROWS)}, max_rate=RATE, **options)
    return mass_where(model, "prediction"), model.certificate.bound


def far(rng, **options):
    # So many centres hug the training rows: a cut set on those would be far too low.
    model = paclearn.clusters({"x": rng.normal(size=ROWS)}, k=20, coverage=1 - RATE, **options)
    return 1 - mass_where(model, "near"), 1 - model.certificate.bound


def outside(rng, **options):
    rows = {"x": rng.normal(size=ROWS)}
    model = paclearn.density(rows, components=4, coverage=1 - RATE, **options)
    return 1 - mass_where(model, "inside"), model.certificate.bound


def uncovered(rng, **options):
    x = rng.normal(size=ROWS)
    rows = {"x": x, "y": 3 * x + np.exp(x / 2) * rng.normal(size=ROWS)}
    model = paclearn.learn(rows, "y", coverage=1 - RATE, **options)
    ends = model.outputs({"x": GRID})
    low, high = (ndtr((ends[end] - 3 * GRID) / np.exp(GRID / 2)) for end in ("lower", "upper"))
    return 1 - MASS @ (high - low), 1 - model.certificate.bound


@pytest.mark.parametrize("run", [false_alarms, flagged, far, outside, uncovered])
def test_the_bound_holds_and_is_not_vacuous(run):
    # Chance alone makes a guard stop a few runs, so the column is declared sound.
    runs = [run(np.random.default_rng(seed), use="x", repeats="genuine") for seed in range(RUNS)]
    truths, bounds = np.array(runs).T
    assert bounds.max() <= RATE
    assert np.count_nonzero(truths > bounds) <= binom.isf(0.01, RUNS, 0.05)
    assert truths.mean() > 0.45 * bounds.mean()
