"""Rows that count by their weight: the bound against a known truth, and the option."""

import numpy as np
import pytest
from test_gaffke import exact_tail_of_gaps

import paclearn
from paclearn.holdout.goals import BoundLoss
from paclearn.holdout.sample import Sample
from paclearn.holdout.weights import Weighted
from paclearn.model.given import ColumnMean, ColumnShare
from paclearn.model.unit import Unit
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.budget import Share
from paclearn.proof.gaffke import weighted_bound
from paclearn.tables import read

RATE = ColumnShare("loss", (0.0, 1.0), "upper", test=(">", "0.5"))
MEAN = ColumnMean("loss", (0.0, 1.0), "upper")


def claim_on(rows, loss, delta, trained=(8.0,), unit=None):
    sample = Sample(read(rows), unit or Unit(), np.random.default_rng(0), read({"w": trained}))
    return Weighted(BoundLoss(loss), "w").assess(None, sample, Share(delta)).claims[0]


@pytest.mark.parametrize("n", [1, 3, 10, 40])
def test_the_weighted_bound_matches_exact_arithmetic(n):
    rng = np.random.default_rng(n)
    for smallest in (1, 60):
        losses, weights = np.arange(n) % 3 == 1, rng.integers(smallest, 65, n) / 64
        bound = weighted_bound(losses.astype(float), weights, np.ones(n), 0.05)
        gaps = [*(weights * (losses - bound)), 1 - bound]
        assert 0.0499 < exact_tail_of_gaps(gaps) <= 0.05


def test_equal_weights_give_the_binomial_bound():
    made = claim_on({"loss": np.arange(300) < 30, "w": np.full(300, 8)}, RATE, 0.05)
    assert made.bound == pytest.approx(binomial_bound(30, 300, made.delta), abs=1e-6)
    assert made.statement.endswith("new rows (weighted by w, up to 8)")


@pytest.mark.parametrize("loss", [RATE, MEAN])
@pytest.mark.parametrize("rows_each", [1, 5])
def test_the_bound_is_about_the_weighted_population(loss, rows_each):
    # A fifth of the rows weigh 8 and lose 40% of the time, and the rest weigh 1 and lose 10%.
    rng, truth, bounds = np.random.default_rng(0), (1.6 * 0.4 + 0.8 * 0.1) / 2.4, []
    unit = Unit("shop", "shop") if rows_each > 1 else None
    for _ in range(100):
        heavy = np.sort(rng.random(1000) < 0.2)
        lost = rng.random(1000) < np.where(heavy, 0.4, 0.1)
        rows = {"loss": lost * 1.0, "w": 1 + 7 * heavy, "shop": np.arange(1000)}
        rows = {name: np.repeat(column, rows_each) for name, column in rows.items()}
        bounds.append(claim_on(rows, loss, 0.1, unit=unit).bound)
    assert np.mean(np.array(bounds) < truth) <= 0.15
    assert np.mean(bounds) < truth + 0.05


def test_a_ceiling_that_held_out_rows_raise_is_paid_for():
    made = claim_on({"loss": np.zeros(100), "w": np.tile([1, 30], 50)}, RATE, 0.05)
    assert "up to 32" in made.statement
    assert made.delta == pytest.approx(0.05 * 0.05 / 6)


def survey(n=3000):
    """Most rows say that y follows x, and most of the weight says the opposite."""
    rng = np.random.default_rng(0)
    x, heavy = rng.normal(size=n), rng.random(n) < 0.3
    return {"x": x, "y": (x > 0) ^ heavy, "w": np.where(heavy, 20, 1)}


def test_learn_certifies_by_weight_and_saves_it(tmp_path):
    rows = survey()
    model = paclearn.learn(rows, "y", weight="w")
    error = np.average(model.predict(rows) != rows["y"], weights=rows["w"])
    assert error < model.certificate.bound < error + 0.05
    assert error < 0.15  # Without the weights, it would be 0.9.
    assert model.columns == ("x",)
    assert all("weighted by w, up to 20" in one.statement for one in model.certificate.all_claims)
    assert any("tested rows, by weight" in remark for remark in model.remarks)
    model.save(tmp_path / "model.json")
    assert paclearn.load(tmp_path / "model.json").certificate.follows_from_evidence()


def test_a_promised_rate_and_an_interval_hold_by_weight():
    rng = np.random.default_rng(1)
    x, heavy = rng.normal(size=6000), rng.random(6000) < 0.2
    amount = x + rng.normal(size=6000) * np.where(heavy, 3, 0.3)
    rows, weights = {"x": x, "w": 1 + 9 * heavy}, 1 + 9 * heavy
    model = paclearn.learn({**rows, "y": amount > 0}, "y", weight="w", max_fpr=0.1)
    assert np.average(model.predict(rows), weights=weights * (amount <= 0)) < 0.1
    ends = paclearn.learn({**rows, "y": amount}, "y", weight="w").outputs(rows)
    assert np.average((ends["lower"] <= amount) & (amount <= ends["upper"]), weights=weights) > 0.9


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ([1, -2], {}, 'the weight in "w" is -2'),
        ([1, None], {}, 'the weight in "w" is blank'),
        ([0, 0], {}, "above zero"),
        (["a", "b"], {}, "column of numbers"),
        ([1, 2], {"all_rows": True}, "counts every row once"),
    ],
)
def test_bad_weights_are_named(weights, options, message):
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.learn({**survey(100), "w": weights * 50}, "y", weight="w", **options)


def test_the_counts_for_a_page_show_the_weighted_population():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.5
    rows = {"x": y + rng.normal(size=4000), "w": np.where(y, 1.0, 4.0), "y": 1 * y}
    negatives, positives = np.sum(paclearn.learn(rows, "y", weight="w").training.tested.rows, 0)
    assert positives / (negatives + positives) == pytest.approx(0.2, abs=0.03)
