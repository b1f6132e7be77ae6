"""Alarms come soon after a change, and seldom without one."""

import itertools
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn import InputError, monitor
from paclearn.cli import main
from paclearn.model.shares import Shares
from paclearn.proof import alarm_kernels
from paclearn.proof.alarm_kernels import PURSE, bet, raised, settled
from paclearn.proof.budget import Share, spent_once
from paclearn.verbs.monitor.alarms import Alarms
from paclearn.verbs.monitor.claims import Claims
from paclearn.verbs.monitor.inputs import ColumnAlarms
from paclearn.verbs.monitor.options import MonitorOptions

GOLDEN = Path(__file__).parent / "golden"
ANSWERS = {"target": "y", "prediction": "p", "max_error": 0.1}
FLAGS = ["--target", "y", "--prediction", "p", "--max-error", "0.1"]


def answers(*stretches, seed=0):
    """Predictions whose error is given for each stretch of rows."""
    rng = np.random.default_rng(seed)
    wrong = np.concatenate([rng.random(rows) < error for rows, error in stretches])
    y = rng.integers(2, size=len(wrong))
    return pl.DataFrame({"id": np.arange(len(y)), "p": y ^ wrong, "y": y})


def loans(rows, seed, noise=0.0):
    rng = np.random.default_rng(seed)
    income, late = rng.lognormal(10, 0.5, rows).round(), rng.poisson(0.6, rows)
    job = rng.choice(["clerk", "cook", "pilot", "nurse"], rows, p=[0.4, 0.3, 0.1, 0.2])
    odds = 3 * (10 - np.log(income)) + 1.5 * late + 2.5 * (job == "cook") - 2.5
    bad = (rng.logistic(size=rows) < odds) ^ (rng.random(rows) < noise)
    region = rng.choice(["north", "far south"], rows)
    columns = {"income": income, "late": late, "job": job, "region": region, "bad": bad * 1}
    return pl.DataFrame(columns)


@pytest.fixture(scope="module")
def model():
    return paclearn.learn(loans(4000, 0), target="bad")


def played(losses, limit, delta=0.05):
    purses, rows = np.zeros((len(losses), *PURSE)), np.arange(losses.shape[1])
    steps = rows, rows * 1.0, rows * 1.0, np.ones_like(rows)
    bet(purses, np.full(len(losses), limit), [Share(delta)] * len(losses), steps, losses)
    return np.array([settled(one, limit, Share(delta), False) for one in purses])


def test_at_the_limit_the_gamblers_keep_just_the_money_that_they_were_given():
    losses = np.array(list(itertools.product((0, 1), repeat=8)))
    chances = np.where(losses, 0.3, 0.7).prod(axis=1)
    purses = played(losses, 0.3, delta=1e-30)
    assert chances @ purses[:, 0].sum(axis=1) == pytest.approx(purses[0, 5, 0])
    last = np.zeros((1, *PURSE))
    steps = np.array([2**60, 0]), np.zeros(2), np.arange(2.0), np.ones(2, int)
    bet(last, np.ones(1), [Share(0.05)], steps, [[1, 1]])
    assert 0.99 < last[0, 0].sum() <= 1


def test_false_alarms_at_the_limit_are_rarer_than_delta(monkeypatch):
    monkeypatch.setattr(alarm_kernels, "_EARLY_ROWS", 1e-9)  # All the money is staked at once.
    losses = np.random.default_rng(0).random((2000, 1000)) < 0.2
    false = np.mean([raised(one) is not None for one in played(losses, 0.2, delta=0.1)])
    assert 0.05 < false <= 0.1


def test_claims_and_columns_share_one_budget(model):
    alarms = Alarms(Claims(MonitorOptions("", model=model), model), model.shares)
    events = [part for one in alarms.columns for parts in one.budget for part in parts]
    assert len(alarms.shares) > 3
    assert sum(one.delta for one in (*events, *alarms.shares)) == pytest.approx(0.05)
    assert spent_once(one.payments for one in (*events, *alarms.shares))


def test_many_limits_do_not_multiply_false_alarms(monkeypatch):
    monkeypatch.setattr(alarm_kernels, "_EARLY_ROWS", 1e-9)
    rng, require = np.random.default_rng(0), [f"mean(x{n})<=0.2" for n in range(10)]
    runs = ({f"x{n}": (rng.random(400) < 0.2) * 1 for n in range(10)} for _ in range(60))
    options = {"require": require, "confidence": 0.8, "repeats": "genuine"}
    assert np.mean([monitor(rows, **options).alarm for rows in runs]) <= 0.25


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


@pytest.mark.parametrize("limit", ["error<=0.1", "precision(1)>=0.9", "recall(0)>=0.9"])
def test_labels_of_one_class_may_come_sooner(limit):
    rows = answers((6000, 0.1))
    early = rows.filter((pl.col("p") != pl.col("y")) | (pl.col("id") % 4 == 0))
    options = {"target": "y", "prediction": "p", "require": limit, "on": "id"}
    result = monitor(rows.drop("y"), labels=early.drop("p"), **options)
    assert (result.alarm, result.awaited) == (False, len(rows) - len(early))
    assert monitor(early, **options).alarm


def test_the_alarm_comes_although_some_labels_never_do():
    rows = answers((3000, 0.05), (3000, 0.3))
    most, few = (rows.sample(fraction=part, seed=0, shuffle=True) for part in (0.8, 0.2))
    assert 3000 < monitor(rows.drop("y"), labels=most, on="id", **ANSWERS).row < 3500
    unsure = monitor(
        rows.tail(3000).drop("y"), labels=few.filter(pl.col("id") >= 3000), on="id", **ANSWERS
    )
    assert not unsure.alarm
    assert "--sampled" in " ".join(unsure.notes)
    assert 3000 < monitor(rows.drop("y"), labels=few, on="id", sampled=True, **ANSWERS).row < 4000


def found(result):
    return [(one.row, one.since, getattr(one, "units", None)) for one in result.watched]


def test_labels_in_any_order_over_many_runs_give_the_result_of_one(model, tmp_path):
    rows = pl.concat([loans(1500, 1), loans(1500, 2, 0.3)]).with_row_index("id")
    labels = rows.select("id", "bad").sample(fraction=1, shuffle=True, seed=0)
    options = {"model": model, "on": "id", "state": tmp_path / "state"}
    for stop in (10, 777, 2000, 3000):
        come = labels.head(stop).filter(pl.col("id") < stop)
        result = monitor(rows.head(stop).drop("bad"), labels=come, **options)
        assert (result.rows, result.awaited) == (stop, stop - len(come))
    assert result.alarm
    assert found(result) == found(monitor(rows, model=model, on="id"))


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ({"id": [150, 999], "y": [1, 1]}, 'unknown key "999"'),
        ({"id": [150, 150], "y": [1, 1]}, '"150" is given twice'),
        ({"id": [1], "y": [0]}, '"1" is given twice'),
        ({"id": [None], "y": [0]}, "is blank"),
        ({"id": [150], "z": [0]}, 'no column "y"'),
    ],
)
def test_bad_labels_leave_the_state_as_it_was(labels, words, tmp_path):
    rows, state = answers((200, 0.1)).drop("y"), tmp_path / "state"
    monitor(rows.head(100), labels={"id": [1], "y": [1]}, on="id", state=state, **ANSWERS)
    before = state.read_bytes()
    with pytest.raises(InputError, match=words):
        monitor(rows, labels=labels, on="id", state=state, **ANSWERS)
    assert state.read_bytes() == before


def test_a_growing_file_is_resumed_exactly(model, tmp_path):
    rows = pl.concat([loans(900, 1), loans(900, 2, 0.3).with_columns(pl.col("income") / 3)])
    text, log = rows.write_csv(), tmp_path / "log.csv"
    for stop in (100, 5003, 30011, len(text), len(text)):
        log.write_text(text[:stop])
        result = monitor(log, model=model, state=tmp_path / "state")
    assert (result.alarm, result.rows, result.new_rows) == (True, 1800, 0)
    assert found(result) == found(monitor(rows, model=model))
    with pytest.raises(InputError, match="was begun with"):
        monitor(log, model=model, max_error=0.3, state=tmp_path / "state")


def test_files_that_merely_start_alike_are_both_read(tmp_path):
    for day in (1, 2):
        pl.DataFrame({"bad": [0] * 50 + [1] * day}).write_csv(log := tmp_path / f"{day}.csv")
        result = monitor(log, loss="bad", max_mean=0.1, state=tmp_path / "state")
    assert result.rows == 103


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


def test_a_small_reference_is_allowed_its_luck():
    rng, truth, false = np.random.default_rng(0), np.array([0.2] * 5 + [0, 0]), []
    for _ in range(100):
        shares = Shares("x", tuple(rng.multinomial(20, truth).tolist()), edges=(1, 2, 3, 4))
        alarms = ColumnAlarms(shares, Share(0.05))
        false.append((alarms.members @ truth > alarms.limits + 1e-9).any())
    assert np.mean(false) <= 0.025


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


def test_a_pipe_sounds_at_once_is_locked_and_survives_a_kill(tmp_path):
    rows, state = answers((500, 0.02), (500, 0.5)), tmp_path / "state"
    command = [sys.executable, "-m", "paclearn", "monitor", "-", *FLAGS, "--state", state]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        process.stdin.write(rows.head(700).write_csv())
        process.stdin.flush()
        assert process.stderr.readline().startswith("ALARM at row 5")
        with pytest.raises(InputError, match="in use"):
            monitor(rows, state=state, **ANSWERS)
        process.send_signal(signal.SIGTERM)
        process.wait()
    resumed = monitor(rows, state=state, **ANSWERS)
    assert resumed.new_rows < resumed.rows == 1000
    assert found(resumed) == found(monitor(rows, **ANSWERS))


def test_a_stored_state_goes_on(tmp_path):
    state = shutil.copy(GOLDEN / "monitor-v1.json", tmp_path)
    rows = pl.DataFrame({"id": range(300), "p": 1, "y": [1] * 200 + [0] * 100})
    result = monitor(rows.drop("y"), labels=rows, on="id", state=state, **ANSWERS)
    assert (result.new_rows, result.awaited) == (50, 0)
    assert found(result) == found(monitor(rows, **ANSWERS))


def by_day(rows, size, *order):
    return rows.with_columns(day=pl.int_range(len(rows)) // size).sort("day", *order)


def test_at_the_limit_a_sorted_moment_is_a_fair_bet():
    losses = np.array(list(itertools.product((0, 1), repeat=8)))
    chances, rows = np.where(losses, 0.3, 0.7).prod(axis=1), np.arange(8)
    purses, share = np.zeros((len(losses), *PURSE)), Share(1e-30)
    steps = rows, rows * 0.0, rows // 4 * 1.0, np.ones_like(rows)
    worst_last = np.sort(losses.reshape(-1, 2, 4)).reshape(-1, 8)
    bet(purses, np.full(len(losses), 0.3), [share] * len(losses), steps, worst_last)
    purses = np.array([settled(one, 0.3, share, False) for one in purses])
    assert chances @ purses[:, 0].sum(axis=1) == pytest.approx(purses[0, 5, 0])


@pytest.mark.parametrize("order", ["bad", "income", "job"])
def test_the_order_within_a_moment_does_not_matter(model, order, tmp_path):
    rows = pl.concat([loans(4200, 1), loans(1400, 2, 0.3).with_columns(pl.col("income") / 3)])
    options, state = {"model": model, "time": "day", "repeats": "genuine"}, tmp_path / "state"
    mixed, ordered = monitor(by_day(rows, 701), **options), by_day(rows, 701, order)
    assert (mixed.row, mixed.time, mixed.checks[0].alarm) == (4906, "6", True)
    assert found(monitor(ordered, **options)) == found(mixed)
    for stop in (300, 1000, 1001, 3900):
        assert not monitor(ordered.head(stop), state=state, **options).alarm
    assert monitor(ordered, state=state, **options).causes[0] == mixed.cause


@pytest.mark.parametrize("sign", [1, -1])
def test_huge_moments_are_judged_whole(sign):
    rows = answers((60_000, 0.098), (30_000, 0.115))
    rows = by_day(rows, 30_000, (pl.col("p") != pl.col("y")).cast(int) * sign)
    result = monitor(rows, time="day", **ANSWERS)
    assert (result.row, result.since) == (89_999, 60_000)


def test_an_open_moment_sounds_once_its_rest_could_not_make_up_for_it(tmp_path):
    rows = by_day(answers((2000, 0.05), (1000, 0.4)), 1000)
    options = {"time": "day", "state": tmp_path / "state", **ANSWERS}
    early = monitor(rows.head(2200), **options)
    assert not early.alarm
    assert "The rows of 2 so far would raise an alarm" in " ".join(early.notes)
    assert monitor(rows.head(2600), **options).alarm


def test_a_stretch_that_passes_within_sound_days_is_only_noted():
    rows = by_day(answers((5800, 0.05), (400, 0.4), (5800, 0.05)), 3000)
    result = monitor(rows, **ANSWERS)
    assert not result.alarm
    assert "That passed" in " ".join(result.notes)
    assert monitor(rows, use="day", **ANSWERS).alarm
    assert monitor(rows.with_columns(day=1), **ANSWERS).alarm


@pytest.mark.parametrize("after", [[(200, 0.4)], [(9000, 0.4)], [(1500, 0.4), (9000, 0.02)]])
def test_a_date_that_was_not_named_delays_no_alarm(after):
    rows = answers((5800, 0.05), *after)
    assert found(monitor(by_day(rows, 3000), **ANSWERS)) == found(monitor(rows, **ANSWERS))
    assert monitor(rows, **ANSWERS).alarm


def test_a_units_first_row_is_not_chosen_by_the_order_within_a_moment():
    rows = answers((9000, 0.08)).with_columns(pl.col("id") // 3)
    rows = by_day(rows, 900, pl.col("p") == pl.col("y"))
    assert not monitor(rows, group="id", time="day", **ANSWERS).alarm


def test_a_moment_of_fractional_losses_wins_the_product_of_its_rows():
    losses, share = np.random.default_rng(0).random(3000) * 0.62, Share(1e-200)
    rows, purses = np.arange(3000), np.zeros((1, *PURSE))
    bet(purses, np.array([0.3]), [share], (rows, rows * 0.0, rows * 0.0, rows * 0 + 1), [losses])
    purse, odds = settled(purses[0], 0.3, share, False), alarm_kernels._ODDS - 1
    gains = ((1 + np.outer(losses, odds)) / (1 + 0.3 * odds)).prod(axis=0)
    assert purse[0] == pytest.approx(purse[5, 0] * alarm_kernels._WEIGHTS * gains)


def test_rows_that_share_only_a_date_are_not_taken_for_copies():
    day = pl.date(2024, 1, 1) + pl.duration(days=pl.col("id") // 20)
    rows = answers((2000, 0.02), (200, 0.35)).select("p", "y", scored_on=day)
    assert monitor(rows, **ANSWERS).row == monitor(rows, repeats="genuine", **ANSWERS).row > 2000


def test_labels_that_differ_only_in_case_are_asked_about():
    rows = {"y": ["c", "C", "o"] * 100, "p": ["c", "c", "o"] * 100}
    with pytest.raises(InputError, match="holds both"):
        monitor(rows, **ANSWERS)
    assert not monitor(rows, spellings="same", **ANSWERS).alarm
    assert monitor(rows, spellings="distinct", **ANSWERS).checks[0].observed == pytest.approx(1 / 3)


@pytest.mark.parametrize("time", [None, "day"])
def test_late_labels_over_many_runs_keep_the_moments(time, tmp_path):
    rows = by_day(answers((2300, 0.05), (1700, 0.3)), 500)
    options = {"on": "id", "time": time, **ANSWERS}
    for stop in (730, 2450, 3100, 4000):
        come = rows.head(stop if stop == 4000 else stop - 400)
        result = monitor(rows.head(stop).drop("y"), labels=come, state=tmp_path / "s", **options)
    assert result.alarm
    assert found(result) == found(monitor(rows, **options))
