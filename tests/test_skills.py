"""Skills: the fit, the two forms of input, the certificate, and the next question."""

import json

import numpy as np
import polars as pl
import pytest
from cases.structure import answer_population
from scipy.special import log_softmax, logsumexp, softmax

import paclearn
from paclearn.cli import main
from paclearn.features.identifiers import places
from paclearn.verbs.skills.learner import ItemResponses

ANSWERS, ABILITY, DIFFICULTY = answer_population()


@pytest.mark.parametrize("parameters", [1, 2])
@pytest.mark.parametrize(
    ("students", "questions", "each"), [(3000, 6, 4), (300, 400, 5), (9, 150, 150)]
)
def test_the_estimates_agree_with_bayes_rule(parameters, students, questions, each):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(students), each)
    what = rng.random((students, questions)).argsort()[:, :each].ravel()
    right = rng.normal(size=students)[who] + rng.logistic(size=len(who)) > np.sin(what)
    table = paclearn.tables.read({"who": who, "what": what})
    traits = ItemResponses("who", "what", parameters, {}).traits(table, right)
    grid, asked = np.linspace(-6, 6, 200), places(table, "what", traits.questions)[:, None]
    leads = traits.slopes[asked] * (grid - traits.difficulties[asked])
    logs = -np.logaddexp(0, np.where(right[:, None], -leads, leads))
    joint = logs.reshape(students, each, -1).sum(axis=1) + log_softmax(-(grid**2) / 2)
    assert traits.log_likelihood == pytest.approx(logsumexp(joint, axis=1).sum())
    means, squares = [grid, grid**2] @ softmax(joint, axis=1).T
    rows = places(table, "who", traits.students)[::each]
    np.testing.assert_allclose(traits.abilities[rows, 0], means, atol=1e-5)
    np.testing.assert_allclose(traits.doubts[rows, 0] ** 2, squares - means**2, atol=1e-5)


@pytest.mark.parametrize(
    ("parameters", "column", "values", "log_likelihood"),
    [
        (1, "difficulty", [-2.872, -1.063, -0.258, -1.388, -2.219], -2473.05),
        (2, "slope", [0.826, 0.723, 0.891, 0.688, 0.657], -2466.65),
    ],
)
def test_the_published_lsat_values(public_data, parameters, column, values, log_likelihood):
    model = paclearn.skills(public_data / "responses" / "lsat.csv", parameters=parameters)
    assert model.hypothesis.questions()[column].to_list() == pytest.approx(values, abs=0.0011)
    assert model.hypothesis.estimates.log_likelihood == pytest.approx(log_likelihood, abs=0.01)
    assert "does not show" in str(model)


def test_the_truth_is_recovered_from_long_and_wide_tables():
    long = paclearn.skills(ANSWERS).hypothesis
    assert np.abs(long.questions()["difficulty"] - DIFFICULTY[:20]).mean() < 0.2
    assert np.corrcoef(long.students()["ability"], ABILITY[::20])[0, 1] > 0.88
    wide = paclearn.skills(ANSWERS.pivot("problem", index="pupil")).hypothesis
    assert wide.questions().equals(long.questions())
    assert wide.students().equals(long.students())
    assert wide.labels == ("wrong", "right")


def test_blanks_were_not_asked_and_a_question_may_be_easy_for_all():
    model = paclearn.skills({"a": [1, 1, 1, 1], "b": [0.0, 1.0, None, 0.0], "c": [*"1?00"]})
    assert model.rows == 10
    assert -5 < model.hypothesis.questions()["difficulty"][0] < -1


def test_the_certificate_holds_for_new_answers():
    population, truth = paclearn.tables.read(ANSWERS), ANSWERS["mark"].to_numpy()
    bounds, errors = [], []
    for seed in range(60):
        rows = ANSWERS.sample(2000, with_replacement=True, seed=seed)
        model = paclearn.skills(rows, repeats="genuine")
        bounds.append(model.certificate.bound)
        errors.append(np.mean(model.predict(population) != truth))
    assert np.sum(np.array(bounds) < errors) <= 6
    assert np.mean(bounds) < np.mean(errors) + 0.05 < 0.3


def test_predictions_do_not_use_the_estimates_from_held_out_answers():
    model = paclearn.skills(ANSWERS)
    fitted = model.hypothesis
    alone = type(fitted)(fitted.student, fitted.question, fitted.labels, fitted.tested)
    chances = alone.predict(paclearn.tables.read(ANSWERS))["chance"]
    assert np.array_equal(model.outputs(ANSWERS)["chance"], chances)
    assert (fitted.tested.answers, fitted.estimates.answers) == (3000, 4000)


def test_each_topic_has_its_own_ability():
    other = ANSWERS.with_columns(
        pupil=199 - pl.col("pupil"), problem="g" + pl.col("problem"), topic=pl.lit("g")
    )
    both = pl.concat([ANSWERS.with_columns(topic=pl.lit("a")), other])
    students = paclearn.skills(both).hypothesis.students()
    first, second = (students.filter(topic=topic)["ability"].to_numpy() for topic in "ag")
    np.testing.assert_allclose(first, second[::-1], atol=0.002)
    topics = both.select("problem", "topic").unique()
    assert paclearn.skills(both.drop("topic"), topics=topics).hypothesis.students().equals(students)
    with pytest.raises(paclearn.InputError, match="more than one"):
        paclearn.skills(both.with_columns(topic=pl.col("pupil") % 2))


def test_the_next_question_is_new_and_follows_the_answers(tmp_path, capsys):
    model = paclearn.skills(ANSWERS[1:], parameters=1)
    assert model.hypothesis.next_questions(0, count=5)["question"].to_list() == ["q00"]
    assert model.hypothesis.next_questions(1).is_empty()
    model.save(saved := tmp_path / "skills.json")
    difficulties = []
    for mark in ("--wrong", "--right"):
        assert main(["skills", "next", str(saved), "Zoe", mark, "q09", mark, "q10", "--json"]) == 0
        difficulties.append(json.loads(capsys.readouterr().out)["questions"][0]["difficulty"])
    assert difficulties[0] < -0.3 < 0.3 < difficulties[1]
    with pytest.raises(paclearn.InputError, match="no question"):
        model.hypothesis.next_questions(0, {"q99": True})


def test_a_miskeyed_question_is_named():
    flipped = pl.col("mark").replace({"right": "wrong", "wrong": "right"})
    mark = pl.when(problem="q10").then(flipped).otherwise("mark").alias("mark")
    assert "no better on q10" in str(paclearn.skills(ANSWERS.with_columns(mark)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ANSWERS.with_columns(mark=pl.col("pupil") % 3), "two marks"),
        (ANSWERS.with_columns(mark=pl.col("pupil") % 2 + 1), "positive"),
        ({"a": [0, 1, 1], "b": [1, 0, 1], "c": [1, 0, 0], "total": [2, 1, 2]}, "ignore"),
    ],
)
def test_unclear_marks_are_refused(rows, message):
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.skills(rows)
