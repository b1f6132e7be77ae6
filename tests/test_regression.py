"""Predicting a number, with an interval."""

import numpy as np
import polars as pl
import pytest
from cases.shapes import claims, grades, houses
from hypothesis import given
from hypothesis import strategies as st

import paclearn
from paclearn.features.encoder import Encoder, Inputs
from paclearn.learners.regression import RegressionLearner
from paclearn.pipeline.region_losses import Coverage
from paclearn.points.intervals import Intervals
from paclearn.points.terms import Sum
from paclearn.tables import read


def test_intervals_are_narrow_and_widen_with_the_noise():
    model, new = paclearn.learn(houses(3000, 0), "price"), houses(3000, 1)
    outputs = model.outputs(new, explain=True)
    assert list(outputs) == ["prediction", "lower", "upper", "reasons", "doubts"]
    widths, rural = outputs["upper"] - outputs["lower"], (new["district"] == "country").to_numpy()
    # The true 90% interval is 2 * 1.645 * 0.1 * 3 * area wide.
    assert widths[rural].mean() == pytest.approx(197, rel=0.2)
    assert widths[~rural].mean() == pytest.approx(69, rel=0.2)
    assert 0.89 < model.loss.values(model.hypothesis, read(new)).mean() < 0.95
    assert (model.certificate.side, model.certificate.loss) == ("lower", "coverage")
    assert "with no model" in model.remarks[0]
    assert "% of the prediction" in model.text


def test_even_noise_gets_one_margin_and_max_terms_counts_every_line():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    model = paclearn.learn({"x": x, "y": 5 * x + rng.normal(size=1000)})
    assert model.text.splitlines()[-1] == f"give or take {model.hypothesis.cut}"
    assert 1.6 < model.hypothesis.cut < 2.1
    assert paclearn.learn(houses(1000, 0), max_terms=1).hypothesis.size == 1


def test_too_few_rows_miss_only_a_stated_coverage():
    default, stated = (paclearn.learn(houses(30, 0), coverage=level) for level in (None, 0.9))
    assert default.certificate.bound == stated.certificate.bound == pytest.approx(0.05 ** (1 / 15))
    assert not default.certificate.unmet
    assert stated.certificate.unmet
    assert "Reaching 90% takes 29 rows to set the cut on, and there were 15." in default.remarks


@given(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6), st.floats(1e-3, 1e3))
def test_the_cut_that_a_row_needs_does_cover_it(centre, truth, doubt):
    intervals, row = Intervals(Sum(centre), Sum(doubt), least_doubt=doubt), read({"y": [truth]})
    (cut,) = Coverage("y").scores(intervals, row)
    assert Coverage("y").values(intervals.with_cut(cut), row) == [1]


def test_a_constant_target_and_blank_labels():
    rows = houses(200, 0).with_columns(price=pl.when(pl.col("garden") > 120).then(7.5))
    model = paclearn.learn(rows, task="regression")
    outputs = model.outputs(rows)
    assert set(outputs["lower"]) == set(outputs["upper"]) == {7.5}
    assert any(note.startswith("No label") for note in model.notes)


def test_a_target_of_words_is_refused():
    with pytest.raises(paclearn.InputError, match="not a column of numbers"):
        paclearn.learn(houses(50, 0), "district", task="regression")


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_an_exact_law_is_recovered(unit):
    rng = np.random.default_rng(0)
    x, kind = rng.integers(0, 51, 500), rng.choice(["flat", "house"], 500)
    y = unit * (3 * x + 40 * (kind == "house") - 100)
    model = paclearn.learn({"x": x, "kind": kind, "y": y}, task="regression", repeats="genuine")
    assert model.hypothesis.size == 2
    assert model.predict({"x": x, "kind": kind}) == pytest.approx(y, abs=1e-9 * unit)


def test_effects_that_multiply_get_factors_and_no_price_is_negative():
    rng = np.random.default_rng(0)
    area, central = rng.integers(20, 300, 1500), rng.random(1500) < 0.3
    price = 9000 * np.exp(area / 100 + rng.normal(0, 0.5, 1500)) * np.where(central, 3, 1)
    rows = pl.DataFrame({"area": area, "zone": np.where(central, "centre", "edge"), "price": price})
    model = paclearn.learn(rows)
    (zone,) = (one for one in model.summary()["hypothesis"]["blocks"] if one["columns"] == ["zone"])
    assert [line["points"] for line in zone["lines"]] == pytest.approx([3, 1], rel=0.1)
    assert model.outputs(rows)["lower"].min() >= 0
    assert "(times " in model.outputs(rows, explain=True)["reasons"][central][0]


def test_amounts_that_are_mostly_zero_get_their_mean_and_intervals_from_zero():
    model, new = paclearn.learn(claims(3000, 0), "paid"), claims(20_000, 1)
    outputs = model.outputs(new)
    assert outputs["prediction"].mean() == pytest.approx(new["paid"].mean(), rel=0.15)
    assert outputs["prediction"].min() > 0
    assert set(outputs["lower"]) == {0}
    assert np.mean(outputs["upper"] >= new["paid"].to_numpy()) >= model.certificate.bound
    assert len(model.remarks) == 1


def test_grades_get_whole_ends_within_their_scale():
    model = paclearn.learn(grades(1000, 0), task="regression")
    outputs = model.outputs(grades(500, 1))
    assert (outputs["lower"].min(), outputs["upper"].max()) == (1, 9)
    assert not (outputs["lower"] % 1).any()


@given(
    st.floats(-5, 15),
    st.integers(-20, 30).map(lambda half: half / 2),
    st.floats(0, 30),
    st.booleans(),
    st.booleans(),
)
def test_every_cut_from_the_needed_one_covers_a_row_even_beyond_the_limits(
    centre, truth, more, from_floor, whole
):
    limits = {"floor": 0, "ceiling": 10, "from_floor": from_floor, "whole": whole}
    intervals, row = Intervals(Sum(centre), limits_until=4, **limits), read({"y": [truth]})
    (cut,) = Coverage("y").scores(intervals, row)
    assert Coverage("y").values(intervals.with_cut(cut + more), row) == [1]


def test_noise_is_called_no_better_than_a_constant():
    x, y = np.random.default_rng(0).normal(size=(2, 600))
    assert "no better than a constant" in paclearn.learn({"x": x, "y": y}).remarks[1]


def test_a_wild_amount_does_not_hide_the_rest():
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    y, table = np.append(3000, (x + noise / 4)[1:]), read({"x": x})
    inputs = Inputs(table, Encoder.fit(table))
    fit = RegressionLearner(coverage=0.9).fit(inputs, y, np.random.default_rng(0))
    assert np.abs(fit.hypothesis.predict(table)["prediction"] - x).mean() < 0.15


def test_a_slope_does_not_end_on_the_value_of_one_row():
    salaries = np.append(np.random.default_rng(0).integers(20_000, 80_000, 600), 9_876_543)
    learner, table = RegressionLearner(coverage=0.9), read({"salary": salaries})
    for noise in (0, 20_000):
        y = salaries + noise * np.random.default_rng(1).normal(size=len(salaries))
        fit = learner.fit(Inputs(table, Encoder.fit(table)), y, np.random.default_rng(0))
        assert "salary" in fit.hypothesis.columns
        assert "9876" not in fit.hypothesis.describe("y")
