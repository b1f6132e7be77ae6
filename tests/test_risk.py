"""Probabilities, bands, reasons, referrals and sets, against known truth."""

import json
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

import paclearn
from paclearn import InputError
from paclearn.estimators import Scorecard
from paclearn.features.base import Number
from paclearn.features.encoder import Encoder, Inputs
from paclearn.holdout.answering import Abstain, CoverClasses
from paclearn.holdout.goals import BoundLoss
from paclearn.holdout.risk import BoundRisk
from paclearn.holdout.task import Task
from paclearn.holdout.tournament import tournament
from paclearn.learners.grading import Graded
from paclearn.model.error import Error
from paclearn.model.learner import Fit
from paclearn.pipeline.predict import predicted_batches
from paclearn.points.conditions import Among, Between, Blank
from paclearn.points.points import Points
from paclearn.points.risk import Risk
from paclearn.points.terms import Amount, Conjunction, Sum
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.budget import Share
from paclearn.tables import Labels, Table, read

DELTA = 0.2
VALUES = np.arange(40.0)
EVERY_VALUE = Table.from_columns({"s": VALUES})


@dataclass(frozen=True)
class Guess:
    """A learner that weighs s and flips a coin for its cut, so that entries differ."""

    def fit(self, inputs, y, rng):
        total = Sum(0.0, (Amount(Number("s")),), (1.0,))
        return Fit(Points("scorecard", (0, 1), (total,), float(rng.integers(26, 32)), 1e-9))


def winner(goal, chances, rng, n=1200):
    values = rng.integers(40, size=n)
    rows = Table.from_columns({"s": values * 1.0, "y": 1 * (rng.random(n) < chances[values])})
    task = Task(
        name="classification",
        target="y",
        columns=("s",),
        targets=partial(Labels.of, column="y", names=(0, 1)),
        learner=Graded(Guess()),
        goal=goal,
    )
    seed = int(rng.integers(2**32))
    return tournament(task, rows, Share(DELTA), seed, lambda run, jobs: [*map(run, jobs)]).finding


def broken(finding, chances):
    """Whether any claim is false, where s is uniform and y is 1 with these chances."""
    model = finding.hypothesis
    outputs, decided = model.predict(EVERY_VALUE), model.decide(EVERY_VALUE)
    answered = ~outputs.get("referred", np.zeros(40, bool))
    truth = {
        "error": np.abs(decided - chances)[answered].sum() / max(answered.sum(), 1),
        "AUC": roc_auc_score(
            np.repeat([0, 1], 40), np.tile(VALUES, 2), sample_weight=[*(1 - chances), *chances]
        ),
        "share answered": answered.mean(),
    }
    if "set" in outputs:
        holds = np.array([[name in given for name in "01"] for given in outputs["set"]])
        truth["coverage"] = np.where(holds.all(axis=1), 1, np.abs(holds[:, 0] - chances)).mean()
    for one in finding.claims:
        inside = outputs["band"] == (one.subset or "")[-1:]
        value = chances[inside].mean() if one.loss == "risk" else truth[one.loss]
        if value > one.bound if one.side == "upper" else value < one.bound:
            return True
    return False


def rarely_broken(goal, chances, runs):
    findings = [winner(goal, chances, np.random.default_rng(run)) for run in range(runs)]
    assert sum(broken(one, chances) for one in findings) <= binom.isf(0.001, runs, DELTA)
    return findings


@pytest.mark.parametrize(("middle", "entries"), [(45, 1), (30, 4)])
def test_bands_and_auc_hold_together_with_the_error(middle, entries):
    goal = BoundRisk(BoundLoss(Error("y"), most_entries=entries), "y", asked=False)
    findings = rarely_broken(goal, expit((VALUES - middle) / 10), 80 // entries)
    for hypothesis, claims, _ in findings:
        assert len(claims) == 2 + 2 * len(hypothesis.bands) >= 6
        assert sum(one.delta for one in claims) == pytest.approx(DELTA / entries)


@pytest.mark.parametrize("goal", [Abstain("y", 0.15), CoverClasses("y", 0.9)], ids=type)
def test_referrals_and_sets_keep_their_promise(goal):
    findings = rarely_broken(goal, expit((VALUES - 28) / 5), 40)
    assert all(one.met for finding in findings for one in finding.claims)


def applicants(n, seed=0, shift=-2.4):
    rng = np.random.default_rng(seed)
    debt, late, age = rng.gamma(4, 6, n).round(1), rng.poisson(0.6, n), rng.integers(20, 70, n)
    job, unknown = rng.choice(["office", "sales", "manual"], n), rng.random(n) < 0.1
    odds = np.where(unknown, 2.5, (debt - 24) / 12) + 0.9 * late - (age - 45) / 25
    bad = rng.random(n) < expit(odds + 0.6 * (job == "sales") + shift)
    columns = {"debt": np.where(unknown, np.nan, debt), "late": late, "age": age, "job": job}
    return pl.DataFrame({**columns, "loan": np.where(bad, "bad", "good")}, nan_to_null=True)


@cache
def learnt(shift=-2.8, **options):
    return paclearn.learn(applicants(4000, shift=shift), positive="bad", **options)


FRESH = applicants(20_000, 1, -2.8)
BAD = (FRESH["loan"] == "bad").to_numpy()


def test_every_row_gets_points_a_probability_and_a_band(tmp_path):
    learnt().save(tmp_path / "model.json")
    model = paclearn.load(tmp_path / "model.json")
    outputs, chances = model.outputs(FRESH), model.predict_proba(FRESH)
    assert list(outputs)[:4] == ["prediction", "points", "probability", "band"]
    assert model.classes == ("bad", "good")
    assert np.allclose(chances, np.column_stack([outputs["probability"], 1 - chances[:, 0]]))
    assert np.allclose(model.scores(FRESH), outputs["points"])
    assert roc_auc_score(BAD, outputs["points"]) > model.certificate.claims[0].bound > 0.75
    bands = json.loads(json.dumps(model.summary()))["bands"]
    assert len(bands) >= 4
    assert np.mean([band["at_most"] - band["at_least"] for band in bands]) <= 0.15
    for band in bands:
        inside = outputs["band"] == band["band"]
        assert band["at_least"] <= BAD[inside].mean() <= band["at_most"]
        assert inside.mean() == pytest.approx(band["share"], abs=0.03)
        assert outputs["probability"][inside].mean() == pytest.approx(BAD[inside].mean(), abs=0.07)


def first_claim(model):
    return str(model).split("hold together:\n")[1].splitlines()[0]


def test_the_error_leads_and_hardly_pays_unless_a_class_is_rare():
    error = learnt().certificate
    spent = sum(one.delta for one in error.all_claims)
    assert "wrong on at most" in first_claim(learnt())
    assert error.bound <= 1.02 * binomial_bound(error.evidence.mistakes, error.units, spent)
    rare = learnt(-5)
    assert "Gini at least" in first_claim(rare)
    assert rare.certificate.loss == "error"
    assert sum(one.delta for one in rare.certificate.claims) == pytest.approx(0.04)


def test_a_promised_rate_leads_in_the_words_of_a_clinician():
    model = learnt(max_fnr=0.2)
    assert first_claim(model).endswith("(sensitivity at least 80%)")
    assert all(words in str(model) for words in ("specificity", "precision", "approval rate"))


def test_costs_move_the_cut_and_not_the_probabilities():
    model = learnt(cost_fn=8)
    assert "cost" in first_claim(model)
    assert np.mean(model.predict(FRESH) == "bad") > 1.5 * BAD.mean()
    assert model.predict_proba(FRESH)[:, 0].mean() == pytest.approx(BAD.mean(), abs=0.02)


@pytest.mark.parametrize("scale", ["600:50:20", "0:1:1"])
def test_a_scale_gives_its_odds(scale):
    model, (points, odds, doubling) = learnt(scale=scale), map(float, scale.split(":"))
    outputs = model.outputs(FRESH)
    against = 1 / outputs["probability"] - 1
    assert np.allclose(outputs["points"], points + doubling * np.log2(against / odds))
    assert np.allclose(model.scores(FRESH), outputs["points"])
    assert np.mean((outputs["probability"] - BAD) ** 2) == pytest.approx(
        np.mean((learnt().predict_proba(FRESH)[:, 0] - BAD) ** 2), rel=0.03
    )
    assert np.mean((outputs["prediction"] == "bad") != BAD) < model.certificate.bound
    assert outputs["points"][outputs["band"] == "A"].min() > outputs["points"].mean()


def test_printed_bands_and_cuts_are_those_that_predict():
    steps = tuple(Conjunction((Between(Number("s"), low),)) for low in VALUES[1:].tolist())
    total, risk = (
        Sum(0.0, steps, (1.0,) * 39),
        Risk(0.1, 0, False, (10, 11, 30), *[(0.25,) * 4] * 2),
    )
    card = Points("scorecard", (0, 1), (total,), 20.0, 1e-9, risk, margin=2)
    outputs = card.predict(EVERY_VALUE)
    assert [band.points for band in card.bands] == ["up to 9", "10", "11 to 29", "30 or more"]
    assert "".join(outputs["band"]) == "A" * 10 + "B" + "C" * 19 + "D" * 10
    assert "add up to 21 or more, else 0.\nRefer the rows from 18 to 22 " in card.describe("y")
    assert list(outputs["prediction"]) == [0] * 18 + [None] * 5 + [1] * 17
    turned = card.with_card(risk=Risk(0.1, 0, True, (-30, -10), *[(1 / 3,) * 3] * 2))
    assert [band.points for band in turned.bands] == ["-10 or more", "-30 to -11", "up to -31"]
    assert "".join(turned.predict(EVERY_VALUE)["band"]) == "A" * 11 + "B" * 20 + "C" * 9
    assert "add up to -21 or less, else 0.\nRefer the rows from -22 to -18" in turned.describe("y")


@pytest.mark.parametrize("scale", [None, (600, 50, 20)])
def test_a_cut_at_any_edge_of_a_band_leaves_the_band_one_answer(scale):
    rng = np.random.default_rng(0)
    s = rng.integers(40, size=2000)
    y = Labels((rng.random(2000) < s / 40).astype(np.int32), (0, 1))
    inputs = Inputs(Table.from_columns({"s": s}), Encoder((Number("s"),)))
    card = Graded(Guess(), scale).fit(inputs, y, rng).hypothesis
    assert len(card.risk.edges) > 2
    for edge in card.risk.edges:
        cut = card.with_cut(card.sign * round(edge, 3))
        totals = cut.cut + np.array([-0.01, 0, 1e-7, 0.01])
        bands = card.risk.bands(totals)
        assert (bands - bands[0]).tolist() == cut.decisions(totals).tolist() == [0, 0, 1, 1]
        assert cut.edge == edge
    assert card.bands[-1].points.startswith("below" if scale else "more than")


def test_reasons_name_the_columns_that_lose_most_against_a_typical_good_row():
    debt, sales = Number("debt"), Among("job", ("sales",))
    terms = (
        Conjunction((Between(debt, 40.0),)),
        Conjunction((Blank(debt),)),
        Amount(Number("age"), 10.0),
        Conjunction((sales,)),
        Conjunction((sales, Between(Number("late"), 2.0))),
    )
    risk = Risk(0.1, typical=(("debt", 2.0), ("age", -8.0), ("job", 1.0)))
    card = Points("scorecard", (0, 1), (Sum(0.0, terms, (9, 30, -2, 3, 4)),), 0.0, 1e-9, risk)
    rows = {
        "debt": [None, 50.0, 10.0, 10.0],
        "age": [20.0, 60.0, 70.0, 30.0],
        "job": ["sales", "office", "office", "=1+1"],
        "late": [3, 0, 0, 0],
    }
    assert card.explain(read(rows)) == [
        "debt is blank (+28); age is 20 (+4); job is sales (+4); late is 3 (+2)",
        "debt is 40 or more (+7)",
        "age is 70 (-6); debt is below 40 (-2); job is office (-1)",
        "debt is below 40 (-2); job is =1+1 (-1)",
    ]


@pytest.mark.parametrize("options", [{}, {"scale": "600:50:20"}])
def test_an_applicant_is_told_that_a_blank_counted_against_them(options):
    outputs = learnt(**options).outputs(FRESH.filter(pl.col("debt").is_null()), explain=True)
    declined = outputs["reasons"][outputs["prediction"] == "bad"]
    assert all("debt is blank" in reasons for reasons in declined)
    assert np.mean([reasons.startswith("debt is blank") for reasons in declined]) > 0.8


def test_a_rare_class_that_sorts_first_is_still_the_one_explained():
    model = paclearn.learn(applicants(3000, shift=-4))
    row = {"debt": None, "late": 0, "age": 45, "job": "office"}
    (reasons,) = model.outputs(row, explain=True)["reasons"]
    assert reasons.startswith("debt is blank (-")
    assert "--positive bad" in str(model)


def test_abstaining_leaves_the_referred_rows_blank(tmp_path):
    learnt(abstain=True, max_error=0.08).save(tmp_path / "model.json")
    model = paclearn.load(tmp_path / "model.json")
    outputs = model.outputs(FRESH)
    answered = ~outputs["referred"]
    assert set(outputs["prediction"][~answered]) == {None}
    assert np.mean((outputs["prediction"] == "bad")[answered] != BAD[answered]) <= 0.08
    assert 0.3 < model.certificate.claims[0].bound < answered.mean() < 0.9


def test_a_limit_out_of_reach_refers_every_row(tmp_path):
    paclearn.learn(applicants(300), abstain=True, max_error=0.001).save(tmp_path / "model.json")
    model = paclearn.load(tmp_path / "model.json")
    assert model.certificate.unmet
    assert model.outputs(FRESH)["referred"].all()


def three_classes(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n).round(2)
    return pl.DataFrame(
        {"x": x, "y": np.array(["c", "a", "b"])[np.digitize(2 * x + rng.normal(size=n), [-1, 1])]}
    )


def test_sets_of_many_classes_cover_the_truth():
    model, fresh = paclearn.learn(three_classes(1500, 0), coverage=0.95), three_classes(9000, 1)
    outputs, chances = model.outputs(fresh, explain=True), model.predict_proba(fresh)
    sets = [given.split("|") for given in outputs["set"]]
    assert np.mean([truth in given for truth, given in zip(fresh["y"], sets, strict=True)]) >= 0.95
    assert np.mean(list(map(len, sets))) < 2.2
    assert np.allclose(chances.max(axis=1), outputs["probability"])
    assert chances.max(axis=1).mean() == pytest.approx(
        np.mean(outputs["prediction"] == fresh["y"].to_numpy()), abs=0.04
    )


@pytest.mark.parametrize(("classes", "options"), [(2, {}), (2, {"cost_fn": 3}), (3, {})])
def test_a_model_of_noise_says_that_it_is_no_better_than_a_constant(classes, options):
    rng = np.random.default_rng(0)
    rows = {"x": rng.normal(size=600), "y": rng.integers(classes, size=600)}
    assert "no better than always answering" in str(paclearn.learn(rows, **options))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scale": "600:50"}, "such as 600:50:20"),
        ({"scale": "600:0:20"}, "such as 600:50:20"),
        ({"scale": "600:50:20"}, "which class is the risk"),
        ({"scale": "600:50:20", "positive": "bad", "learner": "rules"}, "needs a card"),
        ({"abstain": True}, "needs the error"),
        ({"abstain": True, "max_error": 0.1, "by": "job"}, "cannot be used with"),
        ({"coverage": 0.9, "learner": "rules"}, "needs a model with probabilities"),
        ({"coverage": 0.9, "all_rows": True}, "cannot be used with"),
    ],
)
def test_a_request_that_cannot_be_met_names_the_cause(options, words):
    with pytest.raises(InputError, match=words):
        paclearn.learn(applicants(200), **options)


def test_the_estimator_gives_points_and_probabilities():
    rows = applicants(2000, shift=-2.8)
    fitted, fresh = Scorecard().fit(rows.drop("loan"), rows["loan"]), FRESH.drop("loan")
    chances = fitted.predict_proba(fresh)
    assert np.array_equal(fitted.classes_[chances.argmax(axis=1)], fitted.predict(fresh))
    assert np.mean((chances[:, 0] - BAD) ** 2) < 0.8 * BAD.var()
    assert roc_auc_score(~BAD, fitted.scores(fresh)) > 0.8


def test_predict_keeps_the_users_own_columns_and_spellings():
    rows = applicants(3000, shift=-3.5).with_columns(pl.col("loan") == "bad")
    model = paclearn.learn(rows, abstain=True, max_error=0.1)
    (batch,) = predicted_batches(model, rows.with_columns(band=pl.lit("mine")), keep=["band"])
    assert set(batch.frame["band"]) == {"mine"}
    assert batch.frame["model_band"].to_list() == list(model.outputs(rows)["band"])
    assert set(batch.frame["prediction"]) == {"True", "False", None}


@pytest.mark.parametrize("options", [{"abstain": True, "max_error": 0.1}, {"coverage": 0.95}])
def test_referrals_and_sets_hold_whether_or_not_repeats_are_copies(options):
    rows = applicants(4000, shift=-2.8).with_columns(noise=np.random.default_rng(0).random(4000))
    model = paclearn.learn(pl.concat([rows, rows[:2000]]), target="loan", **options)
    assert "whether or not they are copies" in str(model)
    assert not model.certificate.unmet
