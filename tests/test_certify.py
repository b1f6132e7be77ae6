"""`certify` as a user meets it."""

import json

import numpy as np
import polars as pl
import pytest
from cases.spine import applicants

import paclearn
from paclearn.cli import main
from paclearn.proof.binomial import binomial_bound
from paclearn.tables import parquet
from paclearn.verbs.certify import counting, scores


def graded(mistakes, n):
    truth = np.arange(n) % 2
    return {"y": truth, "guess": truth ^ (np.arange(n) < mistakes)}


def certify(rows, **options):
    return paclearn.certify(rows, "y", **{"repeats": "genuine", **options})


def scored(n, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.3).astype(int)
    score = rng.normal(size=n) + 3 * y
    return pl.DataFrame(
        {
            "y": y,
            "score": score,
            "guess": (score > 1.5).astype(int),
            "old": (score > 0.5).astype(int),
            "grade": rng.random(n),
            "region": rng.choice(["north", "south"], n),
            "customer_id": rng.integers(0, n // 4, n),
        }
    )


@pytest.mark.parametrize(
    ("mistakes", "n", "tried", "bound"),
    [
        (0, 59, None, 0.0495076),
        (0, 58, None, 0.0503393),
        (10, 100, None, 0.1637176),
        (50, 500, None, 0.1248658),
        (50, 500, 40, 0.1468002),
        (20, 20, None, 1),
    ],
)
def test_known_bounds(mistakes, n, tried, bound):
    result = certify(graded(mistakes, n), prediction="guess", tried=tried)
    assert result.certificate.bound == pytest.approx(bound, abs=1e-7)
    assert result.verdict is None


@pytest.mark.parametrize(
    ("mistakes", "verdict"), [(16, "pass"), (17, "undecided"), (33, "undecided"), (34, "fail")]
)
def test_verdicts_and_exit_status(mistakes, verdict, tmp_path, capsys):
    pl.DataFrame(graded(mistakes, 500)).write_csv(file := tmp_path / "eval.csv")
    options = ["--target", "y", "--prediction", "guess", "--max-error", "0.05", "--json"]
    assert main(["certify", str(file), *options]) == (verdict != "pass")
    printed = json.loads(capsys.readouterr().out)
    assert (printed["verdict"], printed["rows"], printed["best"]) == (verdict, 500, "guess")


def test_undecided_says_how_many_labels_of_which_class():
    result = certify(graded(0, 10), prediction="guess", max_error=0.05)
    assert (result.verdict, result.needed[0].labels) == ("undecided", 59)
    assert all(words in str(result) for words in ("25.9%", "fresh sample of 59", "--sequential"))
    result = certify(graded(0, 10), prediction="guess", max_fnr=0.05)
    assert "59 labelled rows where y is 1" in str(result)


def test_sequential_advice_is_the_number_to_add():
    options = {"prediction": "guess", "max_error": 0.05, "sequential": True}
    more = certify(graded(0, 10), **options).needed[0].labels
    assert certify(graded(0, 10 + more), **options).verdict == "pass"
    assert certify(graded(0, 9 + more), **options).verdict == "undecided"


def test_the_best_column_is_picked_and_paid_for():
    rows = {**graded(9, 200), "better": graded(4, 200)["guess"]}
    result = certify(rows, prediction=["guess", "better"])
    assert (result.best, result.certificate.bound) == ("better", binomial_bound(4, 200, 0.025))


def test_only_a_failure_of_every_candidate_is_a_fail():
    rows = {**graded(60, 200), "near": graded(9, 200)["guess"]}
    assert certify(rows, prediction=["guess", "near"], max_error=0.05).verdict == "undecided"


def test_spellings_match_and_non_answers_are_reported_mistakes():
    rows = {"y": ["spam", "ham", "spam", "ham", None], "guess": [" Spam", "HAM", "", "eh", "ham"]}
    result = certify(rows, prediction="guess", positive="spam")
    assert [(one.evidence.mistakes, one.units) for one in result.certificate.all_claims] == [
        (2, 4),
        (1, 2),
        (1, 2),
    ]
    notes = " ".join(result.notes)
    assert all(words in notes for words in ("blank in 1 row", "such as eh", "No label in 1 row"))
    numbers = certify({"y": [1, 0, 1], "guess": ["1.0", "0.0", "true"]}, prediction="guess")
    assert (numbers.certificate.evidence.mistakes, numbers.notes) == (0, ())


@pytest.mark.parametrize("option", ["max_fpr", "max_fnr", "max_fdr"])
def test_the_printed_threshold_is_the_one_tested_and_blanks_count_against_it(option):
    rows = scored(1500).with_columns(score=pl.when(pl.col("grade") > 0.004).then("score"))
    result = certify(rows, score="score", **{option: 0.1})
    assert result.verdict == "pass"
    assert float(result.rule.split("more than ")[1].split(",")[0]) == result.threshold
    called = (rows["score"] > result.threshold).cast(int).fill_null(1 - rows["y"])
    wrong = ((called != rows["y"]) & (rows["y"] == (option == "max_fnr"))).sum()
    if option == "max_fdr":  # A few rows only choose where the search starts.
        assert 0.8 * wrong <= result.certificate.evidence.test.mistakes <= wrong
    else:
        assert result.certificate.evidence.test.mistakes == wrong
        assert binomial_bound(wrong + 1, result.certificate.units, 0.05) > 0.1


def test_59_rows_of_a_class_set_a_cut_for_five_percent():
    for negatives, verdict in ((59, "pass"), (58, "undecided")):
        y = np.repeat([0, 1], [negatives, 20])
        result = certify({"y": y, "s": y + np.arange(len(y)) / 200}, score="s", max_fpr=0.05)
        assert result.verdict == verdict
    assert "needs 59" in str(result)


@pytest.mark.parametrize("scale", [1e-300, 1e-6, 1e6, 1e300])
def test_the_scale_of_scores_changes_no_decision(scale):
    rows = scored(400)
    plain, scaled = (
        certify(rows.with_columns(pl.col("score") * factor), score="score", max_fnr=0.1)
        for factor in (1, scale)
    )
    assert scaled.certificate.evidence == plain.certificate.evidence


def test_a_cut_is_not_lowered_for_nothing():
    y = np.repeat([0, 1], 500)
    result = certify({"y": y, "s": y / 2 + np.arange(1000) / 2000}, score="s", max_fpr=0.1)
    assert 0.25 <= result.threshold < 0.75


def test_a_grade_is_bounded_from_either_side_and_a_blank_is_the_worst():
    rows = {"grade": [4, 5] * 200 + [None], "old": [4] * 401}
    options = {"loss": "grade", "range": (1, 5), "repeats": "genuine"}
    assert 4.5 < paclearn.certify(rows, **options).certificate.bound < 4.6
    result = paclearn.certify(rows, **options, min_mean=4.3, against="old")
    assert (result.verdict, result.certificate.side) == ("pass", "lower")
    assert 0.35 < result.certificate.bound < 0.5
    assert "worst value" in result.notes[0]
    assert paclearn.certify(rows, **options, min_mean=4.8).verdict == "fail"


def test_a_saved_model_on_one_class(tmp_path):
    model = paclearn.learn(applicants(300, 0), "repaid", ignore="grade")
    model.save(tmp_path / "model.json")
    rows = applicants(200, 1).filter(repaid="no").head(30).rename({"repaid": "outcome"})
    result = paclearn.certify(rows, "outcome", model=tmp_path / "model.json", positive="yes")
    _, false_positives, misses = result.certificate.all_claims
    assert false_positives.evidence.mistakes == np.sum(model.predict(rows) == "yes")
    assert (false_positives.units, misses.bound) == (30, None)
    assert "no data" in str(result)


def test_a_saved_model_keeps_its_costs_whichever_class_is_positive():
    model = paclearn.learn(applicants(300, 0), "repaid", ignore="grade", positive="no", cost_fn=4)
    one, other = (
        paclearn.certify(applicants(300, 1), model=model, positive=label).certificate
        for label in ("no", "yes")
    )
    assert (one.loss, one.range) == ("cost", (0, 4))
    assert one.bound == pytest.approx(other.bound)


def test_a_saved_interval_is_certified_by_its_own_loss():
    model = paclearn.learn(applicants(400, 0), "income")
    rows = applicants(300, 1)
    ends = model.outputs(rows := rows.drop_nulls("income"))
    outside = ~rows["income"].is_between(pl.Series(ends["lower"]), pl.Series(ends["upper"]))
    result = paclearn.certify(applicants(300, 1), model=model, min_mean=0.5)
    assert result.verdict == "pass"
    assert result.certificate.bound == pytest.approx(
        1 - binomial_bound(outside.sum(), len(rows), 0.05)
    )


@pytest.mark.parametrize(
    "options",
    [
        {"prediction": ["guess", "old"], "by": "region", "cost_fn": 3},
        {"prediction": "guess", "against": "old", "group": "customer_id"},
        {"score": "score", "max_fdr": 0.1},
        {"score": "score", "max_fnr": 0.1, "group": "customer_id"},
        {"loss": "grade", "range": (0, 1), "sequential": True},
    ],
)
def test_batches_and_the_order_of_rows_change_nothing(options, tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "MOST_SCORES", 700)
    rows = scored(2000)
    whole = certify(rows, **options)
    rows.sort("y", "score").write_parquet(tmp_path / "sorted.parquet")
    monkeypatch.setattr(parquet, "BATCH_CELLS", 8 * 300)
    parted = certify(tmp_path / "sorted.parquet", **options)
    assert parted.threshold == whole.threshold
    assert [one.evidence for one in parted.certificate.all_claims] == [
        one.evidence for one in whole.certificate.all_claims
    ]


def test_rounding_many_scores_loses_no_mistake(monkeypatch):
    monkeypatch.setattr(counting, "MOST_SCORES", 200)
    rows = scored(3000)
    for option, code in (("max_fpr", 0), ("max_fnr", 1)):
        result = certify(rows, score="score", **{option: 0.1})
        wrong = ((rows["score"] > result.threshold) != bool(code)) & (rows["y"] == code)
        assert 0 < wrong.sum() <= result.certificate.evidence.test.mistakes


def test_a_rounding_that_unlabelled_rows_bring_about_is_paid_for(monkeypatch):
    monkeypatch.setattr(scores, "MOST_SCORES", 700)
    rows = scored(600)
    more = pl.concat([rows, scored(600, 1).with_columns(y=None)], how="vertical_relaxed")
    exact, rough = (certify(one, score="score", max_fpr=0.1).certificate for one in (rows, more))
    paid = [[step.reason for step in one.claims[0].payments] for one in (exact, rough)]
    assert ["the chosen cut" in reasons for reasons in paid] == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to certify"),
        ({"prediction": "guess", "score": "score"}, "do not go together"),
        ({"prediction": "Y"}, "named twice"),
        ({"prediction": "gues"}, 'Did you mean "guess"'),
        ({"prediction": ["guess", "old"], "tried": 1}, "counts every candidate"),
        ({"prediction": "guess", "range": (0, 1)}, "is for loss"),
        ({"prediction": "guess", "by": "grade"}, "too many"),
        ({"prediction": "guess", "positive": "spam"}, "not one of the labels"),
        ({"score": "score"}, "needs a promise"),
        ({"score": "region", "max_fpr": 0.1}, "not a number"),
        ({"score": "score", "max_fdr": 0.1, "sequential": True}, "cannot search"),
        ({"loss": "grade"}, "needs range"),
        ({"loss": "grade", "range": (0, 0.5)}, "outside the range"),
        ({"loss": "grade", "range": (0, 1), "max_mean": 2}, "must lie between"),
    ],
)
def test_bad_requests_name_the_cause(options, message):
    with pytest.raises(paclearn.InputError, match=message):
        certify(scored(200), **options)


def test_a_file_needs_rows_labels_and_a_named_target():
    with pytest.raises(paclearn.InputError, match="no rows"):
        certify(scored(8).clear(), prediction="guess")
    with pytest.raises(paclearn.InputError, match="no rows with a value"):
        certify({"y": [None, None], "guess": [1, 0]}, prediction="guess")
    with pytest.raises(paclearn.InputError, match="with target"):
        paclearn.certify(scored(8), prediction="guess")
