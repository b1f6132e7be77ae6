"""Noticing that later rows are harder than earlier ones."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np

from paclearn.arrays import Bools, Floats
from paclearn.errors import InputError
from paclearn.guards.cells import Cells, ranks
from paclearn.guards.doubts import Doubt
from paclearn.holdout.backtest import LATE_SHARE
from paclearn.holdout.sample import Sample
from paclearn.holdout.task import Task, hold_out
from paclearn.model.hypothesis import Hypothesis
from paclearn.proof.budget import Share
from paclearn.tables import Table
from paclearn.wording import quoted

_FEWEST_ROWS = 100
_MOST_ROWS = 40_000
# In standard errors: enough alone, and enough beside other evidence.
_CLEAR, _SUGGESTIVE = 3.0, 1.25
# For the clearest of three trends: enough to look closer, and enough to stop.
_FAINT, _ALONE = 1.75, 3.5
_EARLIEST_SHARE = 0.4
_NEGLIGIBLE = 0.05
# New rows do not come with ever later birthdays, of people or of things.
_BIRTH = re.compile(r"birth|born|built|founded|earliest|\bdob\b|出生", re.IGNORECASE)
_DATED = re.compile(r"(^|[\W_])(date|datetime|timestamp)($|[\W_])|_at$|日期", re.IGNORECASE)


def find_rise(cells: Cells, settled: Collection[str]) -> Doubt | None:
    """Whether known losses are clearly higher on later rows, along a date column."""
    for name in cells.table.names:
        if cells.losses is None or name in settled or not _is_time(cells.table, name, True):
            continue
        if _rise(cells.losses - cells.losses.min(initial=np.inf), cells.numbers(name)) > _ALONE:
            return Doubt(
                f'The rows of {cells.table.name} drift along "{name}": the later ones go clearly '
                "worse, so a certificate would not hold for future rows.",
                f"Certify on recent rows alone, or add --use {quoted(name)} if new rows will come "
                "from all of these dates alike.",
            )
    return None


def find_drift(task: Task[Any], cells: Cells, columns: Iterable[str], seed: int) -> Doubt | None:
    """Whether, along a date column, a model of the early rows does clearly worse on late ones.

    Without drift, its loss is the same on all the rows that it has not seen. A model that may read
    the date is given the chance to explain the change, since a date can be a fair feature. The
    task's own learner is called only to confirm what a very cheap one suggests.
    """
    table = cells.table
    for name in columns:
        if not _is_time(table, name, by_name=not task.identifiers):
            continue
        rng = np.random.default_rng([seed, 2])
        dated = np.flatnonzero(~np.isnan(table.values(name)))
        some = cells.take(dated).thinned(min(_MOST_ROWS, max(len(dated) // 4, 10_000)))
        if len(some) < _FEWEST_ROWS or not _may_drift(some.thinned(16_000), name):
            continue
        if _drifts(replace(task, twins=()), some.table, name, rng):
            return Doubt(
                f'The rows of {table.name} drift along "{name}": a model of the earlier ones does '
                "clearly worse on the later ones, so a certificate would not hold for future rows.",
                f"Add --time {quoted(name)} for a backtest, or --use {quoted(name)} if new rows "
                "will come from all of these dates alike.",
                ("--time", name),
            )
    return None


def _may_drift(cells: Cells, name: str) -> bool:
    if cells.labels is None or not cells.inputs:
        return True
    days = cells.table.values(name)
    trained = (days <= np.quantile(days, _EARLIEST_SHARE)) & (np.arange(len(cells)) % 2 == 0)
    losses = ((cells.labels - cells.fitted(cells.labels, trained, name)) ** 2).sum(axis=0)
    return _rise(losses[~trained], days[~trained]) > _FAINT


def _rise(losses: Floats, days: Floats | None) -> float:
    """The `_trend` over the whole time, or into its last 30% or 10%, whichever is clearest."""
    if days is None or not (dated := ~np.isnan(days)).any():
        return 0.0
    lateness = ranks(days[dated])
    steps = ((lateness > 1 - 2 * share).astype(float) for share in (LATE_SHARE, 0.1))
    return max(_trend(losses[dated], one) for one in (lateness, *steps))


def _is_time(table: Table, name: str, by_name: bool) -> bool:
    """Whether a column holds dates, or is named so and holds numbers such as 20240131."""
    if table.kind(name) == "category" or _BIRTH.search(name):
        return False
    return table.kind(name) == "date" or (by_name and _DATED.search(name) is not None)


def _drifts(task: Task[Any], table: Table, name: str, rng: np.random.Generator) -> bool:
    days = table.values(name)
    starts = np.quantile(days, [_EARLIEST_SHARE, 1 - LATE_SHARE, 0.9], method="higher")
    if (aware := _aware_rise(task, table, name, starts[1:], rng)) is None:
        return False
    rise, reads_date = aware
    others = tuple(column for column in task.columns if column != name)
    blind = (
        _early_model(replace(task, columns=others), table, days < starts[0], rng)
        if others
        else None
    )
    if blind is None:
        return rise > _CLEAR
    losses, seen_days = _losses(task, table, name, *blind)
    trend = _trend(losses, np.searchsorted(np.sort(seen_days), seen_days).astype(float))
    if trend > 2 * _CLEAR and rise <= _SUGGESTIVE and reads_date:
        # One model may follow so plain a drift by luck, so another half of the rows has a say.
        again = _aware_rise(task, table, name, starts[1:], rng)
        return again is not None and again[0] > (_CLEAR + _SUGGESTIVE) / 2
    unexplained = rise > _SUGGESTIVE or not reads_date
    return (trend > _CLEAR and unexplained) or (rise > _CLEAR and trend > _SUGGESTIVE)


def _aware_rise(
    task: Task[Any], table: Table, name: str, starts: Floats, rng: np.random.Generator
) -> tuple[float, bool] | None:
    """How much worse a model of early rows does from each start on; and if it reads the date."""
    if (aware := _early_model(task, table, table.values(name) < starts[0], rng)) is None:
        return None
    losses, days = _losses(task, table, name, *aware)
    early = days < starts[0]
    periods = (early | (days >= day) for day in starts)
    rise = max(_trend(losses[rows], (~early[rows]).astype(float)) for rows in periods)
    return rise, name in aware[0].columns


def _early_model(
    task: Task[Any], table: Table, early: Bools, rng: np.random.Generator
) -> tuple[Hypothesis, Bools] | None:
    """Learn from half of the early units; also say which rows it has not seen."""
    units = task.unit.codes(table)
    candidates = np.unique(units[early])
    if len(candidates) < _FEWEST_ROWS // 4:
        return None
    trained = early & np.isin(units, rng.permutation(candidates)[: len(candidates) // 2])
    training, held_out = (table.take(np.flatnonzero(rows)) for rows in (trained, early & ~trained))
    try:
        entry = hold_out(task, Sample(held_out, task.unit, rng, training), Share(0.05), "")
    except InputError:  # Too few early rows for this goal, so nothing to compare with.
        return None
    return entry.finding.hypothesis, ~np.isin(units, units[trained])


def _losses(
    task: Task[Any], table: Table, name: str, hypothesis: Hypothesis, unseen: Bools
) -> tuple[Floats, Floats]:
    """The mean loss and the mean date of each unseen unit."""
    sample = Sample(table.take(np.flatnonzero(unseen)), task.unit, np.random.default_rng(0))
    losses = sample.scaled(task.goal.loss, hypothesis)
    days = np.where(np.isnan(losses), np.nan, sample.held_out.values(name))
    return sample.unit_losses(losses)[0], sample.unit_losses(days)[0]


def _trend(losses: Floats, lateness: Floats) -> float:
    """By how many standard errors the loss rises with lateness; 0 if the rise is negligible."""
    if len(losses) < _FEWEST_ROWS // 4 or not (np.ptp(losses) and np.ptp(lateness)):
        return 0.0
    centred = (lateness - lateness.mean()) / np.ptp(lateness)
    # Half a unit's loss is the continuity correction, which matters when losses are rare.
    total, squares = (losses * centred).sum() - losses.max() / 2, (centred**2).sum()
    if total / squares < _NEGLIGIBLE * losses.mean():
        return 0.0
    return float(total / (losses.std() * sqrt(squares)))
