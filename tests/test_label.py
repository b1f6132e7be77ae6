"""Active learning and active testing: valid whenever the user stops, and never losing an answer."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn import InputError
from paclearn.features.base import Number
from paclearn.points.points import Points
from paclearn.points.terms import Amount, Sum
from paclearn.proof.sampling import best_wager
from paclearn.tables import read
from paclearn.verbs.label.active_test import ActiveTest
from paclearn.verbs.label.asking import Answer

SIGN = Points("linear", ("no", "yes"), (Sum(0, (Amount(Number("x")),), (1,)),))
GRID = np.linspace(-1, 1, 2001)
MISTAKES = {  # The chance that the sign of x is wrong; each averages 10%.
    "doubted": lambda x: 0.5 * (abs(x) < 0.2),
    "confident": lambda x: 0.5 * (abs(x) > 0.8),
    "anywhere": lambda x: np.full(len(x), 0.1),
}


def pool(n, seed, where="anywhere"):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, n)
    y = (x > 0) ^ (rng.random(n) < MISTAKES[where](x))
    return pl.DataFrame({"x": x, "y": np.where(y, "yes", "no")})


def labels_to_prove(limit, seed, where, most):
    rows = pool(3000, seed, where)
    test, truth, answers = ActiveTest(SIGN, read(rows), limit, 0.05, seed), rows["y"].to_list(), []
    while len(answers) < most and (row := test.next_row(answers)) is not None:
        answers.append(Answer(row, truth[row]))
    return len(answers) if test.evidence(answers).bound(0.05) <= limit else None


@pytest.mark.parametrize("where", MISTAKES)
def test_a_false_claim_is_rarely_proved(where):
    proved = [labels_to_prove(0.0999, seed, where, 200) is not None for seed in range(80)]
    assert sum(proved) <= 7


def test_each_wager_is_fair_wherever_the_mistakes_lie():
    wager = best_wager(np.array([0.1, 0.3, 0.6]), np.array([0.45, 0.1, 0.01]), 0.15, 0.001)
    assert 0 < wager.chances.min() < wager.chances.max() <= 1
    for stratum, chance in enumerate(wager.chances):
        for wrong in (False, True):
            asked = 1 - chance + chance * np.exp(wager.outcome(stratum, wrong))
            assert np.exp(wager.tolls[stratum]) * asked == pytest.approx(1 - wager.stake * wrong)


def test_doubt_saves_labels_and_misplaced_confidence_only_costs_them():
    doubted, confident = (
        np.mean([labels_to_prove(0.2, seed, where, 2000) for seed in range(60)])
        for where in ("doubted", "confident")
    )
    assert doubted < paclearn.plan(max_error=0.2, expected_error=0.1).labels / 1.7
    assert doubted < confident / 1.2


def test_a_saved_model_is_certified_and_skips_count_against_it(tmp_path):
    model = paclearn.learn(pool(400, 0, "doubted"), learner="threshold")
    rows = pool(2000, 1, "doubted")
    proved = paclearn.label(rows, answers="y", model=model, max_error=0.2)
    assert proved.certificate.bound <= 0.2
    assert proved.hypothesis == model.hypothesis
    proved.save(tmp_path / "model.json")
    assert paclearn.load(tmp_path / "model.json").certificate == proved.certificate
    skipping = paclearn.label(rows, answers=lambda row: None, model=model, max_error=0.2)
    assert skipping.certificate.bound == 1
    with pytest.raises(InputError, match="more than chance"):
        paclearn.label(pool(400, 0, "doubted"), answers="y", model=model, max_error=0.2)


def test_a_learnt_model_keeps_its_bound():
    failures, bounds = 0, []
    for seed in range(20):
        model = paclearn.label(pool(300, seed), answers="y", budget=60, audit=0.6, seed=seed)
        error = 0.1 + 0.8 * np.mean((model.predict({"x": GRID}) == "yes") != (GRID > 0))
        failures += error > model.certificate.bound
        bounds.append(model.certificate.bound)
    assert failures <= 3
    assert np.mean(bounds) < 0.35


def asking(rows, asked, stop_after=None):
    truth = dict(rows.iter_rows())

    def answer(row):
        assert list(row) == ["x"]
        if len(asked) == stop_after:
            raise StopIteration
        asked.append(row["x"])
        return truth[row["x"]]

    return {"data": rows, "target": "y", "answers": answer}


def test_all_the_moments_of_stopping_share_one_delta():
    rows, spent = pool(200, 0), {}
    for stop in range(4, 31, 2):
        model = paclearn.label(**asking(rows, [], stop), budget=30)
        spent[model.certificate.method, model.training.rows] = model.certificate.delta
    assert ("exact binomial", 20) in spent
    assert len(spent) > 6
    assert sum(spent.values()) <= 0.05


def test_audit_labels_never_reach_the_model():
    rows, asked = pool(300, 0), []
    honest = paclearn.label(**asking(rows, asked), budget=45)
    audited = pl.col("x").is_in(asked[2::3])
    spoilt = rows.with_columns(y=pl.when(audited).then(pl.lit("other")).otherwise("y"))
    model = paclearn.label(spoilt, answers="y", budget=45)
    assert model.hypothesis == honest.hypothesis
    assert model.certificate.evidence.mistakes == model.certificate.units == 15


def test_resuming_gives_the_unbroken_result_and_never_asks_twice(tmp_path):
    rows, asked, state = pool(300, 0), [], tmp_path / "labels.json"
    unbroken = paclearn.label(**asking(rows, []), budget=48)
    paclearn.label(**asking(rows, asked, 26), budget=48, state=state)
    resumed = paclearn.label(**asking(rows, asked), state=state)
    assert (resumed.hypothesis, resumed.certificate) == (unbroken.hypothesis, unbroken.certificate)
    assert len(asked) == len(set(asked)) == 48
    with pytest.raises(InputError, match="another pool"):
        paclearn.label(pool(300, 1), answers="y", state=state)


def test_a_rare_class_is_found_at_random_and_then_pinned_down():
    x = np.random.default_rng(0).random(1500)
    model = paclearn.label({"x": x, "y": (x > 0.92).astype(int)}, answers="y", budget=120)
    assert np.mean(model.predict({"x": x}) != (x > 0.92)) < 0.01


def test_na_among_numbered_classes_is_a_skip_and_the_scale_does_not_matter():
    x = np.random.default_rng(0).normal(size=300)
    rows = pl.DataFrame({"x": x, "y": 1 * (x > 0)}).with_columns(
        pl.when(pl.int_range(300) % 5 > 0).then("y")
    )
    marked = rows.with_columns(pl.col("y").cast(str).fill_null("NA"))
    blank, na = (paclearn.label(one, answers="y", budget=45) for one in (rows, marked))
    assert (na.hypothesis, na.notes[-1]) == (blank.hypothesis, blank.notes[-1])
    typed = paclearn.label(**asking(marked, []), budget=45)
    assert typed.hypothesis == blank.hypothesis
    huge = paclearn.label({"x": x * 1e200, "y": x > 0}, answers="y", budget=45)
    assert np.mean(huge.predict({"x": x * 1e200}) == (x > 0)) > 0.9


def test_an_audit_forgets_an_answer_that_is_taken_back():
    fresh, undone = (ActiveTest(SIGN, read(pool(500, 0)), 0.2, 0.05, 0) for _ in range(2))
    answers = []
    for _ in range(12):
        answers.append(Answer(fresh.next_row(answers), "yes"))
        undone.next_row([*answers[:-1], answers[-1]._replace(label=None)])
        assert undone.evidence(answers) == fresh.evidence(answers)


def test_the_golden_answers_resume(tmp_path):
    state = tmp_path / "labels.json"
    state.write_bytes((Path(__file__).parent / "golden" / "labels-v1.json").read_bytes())
    rows, asked = pl.DataFrame({"x": np.arange(60) * 37 % 61 / 61}), []
    rows = rows.with_columns(y=pl.col("x") > 0.5)
    assert paclearn.label(**asking(rows, asked), state=state).certificate.units == 6
    assert len(asked) == 18 - 12


def test_the_loop_in_a_terminal(tmp_path):
    pool(100, 0).drop("y").write_csv(tmp_path / "pool.csv")
    keyboard, terminal = pty.openpty()
    line = [sys.executable, "-m", "paclearn", "label", "pool.csv", "--json"]
    options = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE, "cwd": tmp_path}

    def prompt():
        screen = b""
        while not screen.endswith(b"\n> "):
            screen += os.read(keyboard, 4096)
        return screen.decode()

    def reply(text):
        os.write(keyboard, f"{text}\n".encode())
        return prompt()

    def saved():
        answers = json.loads((tmp_path / "pool.labels.json").read_text())["answers"]
        return [label for _, label in answers]

    with subprocess.Popen(line, **options) as process:
        assert "Question 1 of 300" in prompt()
        second = reply("yes")
        reply("oops")
        assert reply("/u").split("\n", 1)[1] == second.split("\n", 1)[1]
        reply("no")
        assert "new class" in reply("noo")
        reply("")
        reply("/s")
        reply("YES")
        assert saved() == ["yes", "no", None, "yes"]
        process.kill()
    with subprocess.Popen(line, **options) as process:
        assert "Question 5 of 300" in prompt()
        os.write(keyboard, b"/q\n")
        certificate = json.loads(process.communicate()[0])["certificate"]
    assert (process.returncode, certificate["units"], certificate["bound"]) == (0, 1, 1)
    os.close(keyboard)
    os.close(terminal)


def foreign(n, seed, where="doubted"):
    guess = pl.when(pl.col("x") > 0).then(pl.lit("yes")).otherwise(pl.lit("no"))
    return pool(n, seed, where).with_columns(guess=guess, sure=pl.col("x").abs())


def audit(rows, **options):
    return paclearn.label(rows, **{"answers": "y", "prediction": "guess", **options})


def test_another_models_predictions_are_audited_and_its_certainty_saves_labels():
    plain, ranked = (
        [audit(foreign(6000, seed), max_error=0.15, certainty=column) for seed in range(8)]
        for column in (None, "sure")
    )
    assert not any(model.certificate.unmet for model in plain + ranked)
    labels = [sum(model.certificate.units for model in models) for models in (plain, ranked)]
    assert labels[1] < labels[0] / 1.3


def test_an_audit_rarely_proves_a_false_claim_on_a_sorted_pool():
    pools = (foreign(1500, seed, "anywhere").sort("y", "guess") for seed in range(40))
    options = {"max_error": 0.0999, "budget": 150, "confidence": 0.8, "repeats": "genuine"}
    assert sum(not audit(rows, **options).certificate.unmet for rows in pools) <= 12


def test_whoever_answers_sees_no_prediction_and_a_blank_one_is_a_mistake():
    rows, shown = foreign(400, 0).with_columns(guess=pl.Series(["yes", None] * 200)), set()

    def answer(row):
        shown.update(row)
        return "yes"

    model = audit(rows.drop("y"), answers=answer, certainty="sure", max_error=0.3)
    assert shown == {"x"}
    assert model.certificate.unmet


def test_an_audit_does_not_resume_on_other_predictions(tmp_path):
    rows, options = foreign(400, 0), {"max_error": 0.15, "state": tmp_path / "audit.json"}
    audit(rows, budget=5, **options)
    assert audit(rows, budget=9, **options).certificate.units == 9
    with pytest.raises(InputError, match="another"):
        audit(rows.with_columns(guess=pl.col("y")), **options)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"prediction": "sure"}, "column of labels"),
        ({}, {"prediction": "y"}, "name one column"),
        ({"y": pl.Series(["c", "C"] * 50)}, {}, "holds both"),
    ],
)
def test_predictions_that_cannot_be_audited_are_named(change, options, message):
    with pytest.raises(InputError, match=message):
        audit(foreign(100, 0).with_columns(**change), max_error=0.2, **options)
