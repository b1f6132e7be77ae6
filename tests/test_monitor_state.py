"""Late labels, and a watch that goes on over many runs."""

import shutil
import signal
import subprocess
import sys

import polars as pl
import pytest
from monitored import ANSWERS, FLAGS, GOLDEN, answers, by_day, card, found, loans

from paclearn import InputError, monitor


@pytest.fixture
def model():
    return card()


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


@pytest.mark.parametrize("time", [None, "day"])
def test_late_labels_over_many_runs_keep_the_moments(time, tmp_path):
    rows = by_day(answers((2300, 0.05), (1700, 0.3)), 500)
    options = {"on": "id", "time": time, **ANSWERS}
    for stop in (730, 2450, 3100, 4000):
        come = rows.head(stop if stop == 4000 else stop - 400)
        result = monitor(rows.head(stop).drop("y"), labels=come, state=tmp_path / "s", **options)
    assert result.alarm
    assert found(result) == found(monitor(rows, **options))
