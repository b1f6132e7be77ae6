"""Alarms come soon after a change, and seldom without one."""

import json

import msgspec
import polars as pl
import pytest
from monitored import ANSWERS, GOLDEN, answers, card, loans

import paclearn
from paclearn import InputError, monitor
from paclearn.cli import main


@pytest.fixture
def model():
    return card()


def test_an_alarm_says_which_claim_broke_and_when():
    rows = answers((5000, 0.03), (500, 0.25))
    rows = rows.with_columns(day=pl.date(2024, 1, 1) + pl.duration(days=pl.col("id") // 100))
    result = monitor(rows, **ANSWERS, require="recall(1)>=0.5", time="day")
    assert 5000 < result.row < 5300
    assert abs(result.since - 5000) < 60
    assert result.time == str(rows["day"][result.row])
    assert [one.alarm for one in result.checks] == [True, False]
    assert "wrong on at most 10%" in str(result)
    assert not monitor(rows.head(5000), **ANSWERS).alarm
    with pytest.raises(InputError, match="backwards"):
        monitor(rows.reverse(), **ANSWERS, time="day")


def test_a_mean_can_be_watched_from_below_and_blanks_count_in_its_favour():
    options = {"loss": "grade", "range": (1, 5), "min_mean": 3.5}
    assert not monitor({"grade": [4, None, 3, None] * 500}, **options).alarm
    assert 1000 < monitor({"grade": [4.0] * 1000 + [3.0] * 500}, **options).row < 1100
    with pytest.raises(InputError, match="row 2: 7"):
        monitor({"grade": [4, 7]}, **options)


def test_copies_and_units_raise_no_false_alarm():
    rows = answers((3000, 0.1), seed=1).with_columns(size=pl.col("id").hash(0) % 10**9 / 7)
    copies = rows.select(pl.all().repeat_by(12).explode())
    assert monitor(copies.drop("id"), repeats="genuine", **ANSWERS).alarm
    assert not monitor(copies.drop("id"), **ANSWERS).alarm
    assert "may be copies" in " ".join(monitor(copies.drop("id"), **ANSWERS).notes)
    assert not monitor(copies, on="id", **ANSWERS).alarm
    assert not monitor(copies, **ANSWERS).alarm
    visits = copies.rename({"id": "patient_id"}).with_columns(size=pl.int_range(len(copies)) % 977)
    assert not monitor(visits, group="patient_id", **ANSWERS).alarm
    with pytest.raises(InputError, match='group="patient_id"'):
        monitor(visits, **ANSWERS)
    worse = answers((1000, 0.3)).select(pl.all().repeat_by(3).explode()).rename({"id": "size"})
    assert monitor(worse, **ANSWERS).alarm


CHANGES = {
    "a unit": ("income", pl.col("income") / 100),
    "a small count's unit": ("late", pl.col("late") / 100),
    "a unit written out": ("income", pl.col("income").cast(str) + " kg"),
    "a blank feed": ("income", pl.lit(None)),
    "one spelling": ("job", pl.col("job").replace("cook", "chef")),
    "all spellings": ("job", "job: " + pl.col("job")),
}


@pytest.mark.parametrize(("column", "change"), CHANGES.values(), ids=CHANGES)
def test_a_broken_column_is_named(model, column, change):
    broken = loans(500, 2).with_columns(change.alias(column))
    rows = pl.concat([loans(3000, 1), broken], how="vertical_relaxed").drop("bad")
    result = monitor(rows, model=model)
    assert [one.column for one in result.shifts if one.alarm] == [column]
    assert 3000 <= result.row < 3500
    assert "proves nothing about the error" in str(result)


def test_a_certain_but_small_shift_raises_no_alarm(model):
    rows = loans(100_000, 1).with_columns(pl.col("income") * 1.08).drop("bad")
    result = monitor(rows.with_columns(pl.col("income").round()), model=model)
    assert not result.alarm
    assert 0.01 < next(one.psi for one in result.shifts if one.column == "income") < 0.1


@pytest.mark.parametrize(
    "options",
    [
        {"by": "region"},
        {"max_fnr": 0.2},
        {"cost_fn": 3},
        {"abstain": True, "max_error": 0.1},
        {"coverage": 0.9},
        {"target": "income"},
    ],
    ids=str,
)
def test_a_models_own_claims_are_watched(options):
    options = {"target": "bad", **options}
    model, target = paclearn.learn(loans(2000, 0), **options), options["target"]
    calm = monitor(loans(3000, 1), model=model)
    trivial = [one for one in model.certificate.all_claims if one.bound in (0, 1, None)]
    means = [
        one for one in model.certificate.all_claims if one.loss not in ("AUC", "share answered")
    ]
    assert not calm.alarm
    assert len(calm.checks) == len(means) - len(trivial)
    rows = loans(3000, 1).with_columns(pl.col(target).shuffle(0) * (3 if target == "income" else 1))
    rows = rows.with_row_index("id")
    assert monitor(rows.drop(target), model=model, labels=rows, on="id").checks[0].alarm


def test_a_saved_claim_without_an_alarm_is_named(model, tmp_path):
    options = {"each": "region", "max_error": 0.3, "save": tmp_path / "model.json"}
    saved = paclearn.certify(loans(1000, 1), model=model, **options).model
    assert (
        "The claim on the error of some rows is not watched."
        in monitor(loans(99, 2), model=saved).notes
    )


def test_a_rate_of_predictions_needs_its_class():
    with pytest.raises(InputError, match=r"fpr\(CLASS\)"):
        monitor(answers((99, 0.1)), **ANSWERS, max_fpr=0.1)


def test_a_model_without_shares_is_compared_with_a_reference(model):
    old, rows = msgspec.structs.replace(model, shares=()), loans(500, 1).drop("bad")
    with pytest.raises(InputError, match="reference"):
        monitor(rows, model=old)
    options = {"model": old, "reference": loans(2000, 2)}
    assert not monitor(rows, **options).alarm
    assert monitor(rows.with_columns(pl.col("income") * 100), **options).bands.alarm


def test_labels_that_the_model_does_not_know_are_named(model):
    rows = loans(200, 1).with_columns(pl.col("bad").replace_strict({0: "no", 1: "yes"}))
    assert "no is not one of the model's labels" in " ".join(monitor(rows, model=model).notes)


@pytest.mark.parametrize("kind", ["anomalies-labelled", "ratings", "text-classes", "regression"])
def test_models_of_version_1_are_watched(kind):
    path = GOLDEN / "models-v1" / f"{kind}.json"
    result = monitor(rows := path.with_suffix(".rows.csv"), model=path, reference=rows)
    assert (result.alarm, result.checks[0].units > 5) == (False, True)


def test_the_page_keeps_names_as_text(tmp_path, capsys):
    pl.DataFrame({"<b>x": [0] * 500 + [1] * 50}).write_csv(log := tmp_path / "log.csv")
    command = ["monitor", str(log), "--loss", "<b>x", "--max-mean", "0.1", "--json"]
    assert main([*command, "--out", str(page := tmp_path / "page.html")]) == 1
    assert json.loads(capsys.readouterr().out)["since"] == 500
    assert "<b>x" not in page.read_text()
    assert page.read_text().count("<img") == 1


def test_labels_that_differ_only_in_case_are_asked_about():
    rows = {"y": ["c", "C", "o"] * 100, "p": ["c", "c", "o"] * 100}
    with pytest.raises(InputError, match="holds both"):
        monitor(rows, **ANSWERS)
    assert not monitor(rows, spellings="same", **ANSWERS).alarm
    assert monitor(rows, spellings="distinct", **ANSWERS).checks[0].observed == pytest.approx(1 / 3)
