"""Rows that share a moment or a date are judged together."""

import polars as pl
import pytest
from monitored import ANSWERS, answers, by_day, card, found, loans

from paclearn import monitor


@pytest.fixture
def model():
    return card()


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


def test_rows_that_share_only_a_date_are_not_taken_for_copies():
    day = pl.date(2024, 1, 1) + pl.duration(days=pl.col("id") // 20)
    rows = answers((2000, 0.02), (200, 0.35)).select("p", "y", scored_on=day)
    assert monitor(rows, **ANSWERS).row == monitor(rows, repeats="genuine", **ANSWERS).row > 2000
