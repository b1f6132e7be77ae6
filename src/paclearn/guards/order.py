"""Noticing that order matters: each row follows on from the last, or later ones are harder."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.guards.cells import Cells, ranks
from paclearn.guards.copies import multiplicities
from paclearn.guards.doubts import GENUINE, Doubt, Scope
from paclearn.holdout.backtest import LATE_SHARE
from paclearn.holdout.sample import Sample
from paclearn.holdout.task import Task, hold_out
from paclearn.proof.budget import Share
from paclearn.tables import Table
from paclearn.wording import quoted

_SHORTEST_SERIES, _MOST_COLUMNS, _LAGS = 60, 24, 32
_INFLATION = 2.0

_FEWEST_ROWS, _MOST_ROWS = 100, 40_000
# In standard errors: enough alone, and enough beside other evidence.
_CLEAR, _SUGGESTIVE = 3.0, 1.25
# For the clearest of three trends: enough to look closer, and enough to stop.
_FAINT, _ALONE = 1.75, 3.5
_EARLIEST_SHARE, _NEGLIGIBLE = 0.4, 0.05
# New rows do not come with ever later birthdays, of people or of things.
_BIRTH = re.compile(r"birth|born|built|founded|earliest|\bdob\b|出生", re.IGNORECASE)
_DATED = re.compile(r"(^|[\W_])(date|datetime|timestamp)($|[\W_])|_at$|日期", re.IGNORECASE)


def find_series(cells: Cells) -> Doubt | Scope | None:
    """Look, in rows that are next to each other, for wandering inputs and lasting surprises.

    Sorting independent rows makes neighbours alike too, but hardly more than rows a little further
    apart. In a series, the likeness fades with the distance. With no outcome to confirm that it
    matters, the claim is narrowed.
    """
    n, table, lag = len(cells), cells.table, min(_LAGS, len(cells) // 8)
    if n < _SHORTEST_SERIES:
        return None
    names = [name for name in cells.inputs if table.kind(name) == "number"][:_MOST_COLUMNS]
    numbers = (table.loosely(name).clip(-1e150, 1e150) for name in names)
    columns = [one for one in numbers if len(multiplicities(one[:: n // 200 + 1])) >= 10]
    # What goes closely with a column that the rows are sorted by moves as smoothly as that does.
    for key in [ranks(one) for one in columns if _is_sorted(one)]:
        columns = [one for one in columns if abs(ranks(one) @ key) <= 0.8 * key @ key]
    signs = [sign for one in columns if (sign := _wanders(one, lag)) is not None]
    # Two smooth columns among many are usually a map's, in a file that goes place by place.
    several = signs.count(2) >= max(3, len(signs) / 4)
    if not several and (sum(signs) < 2 or 2 * np.count_nonzero(signs) < len(signs)):
        return None
    if cells.outcome is None:
        note = "Each row is like the one before, so the claim is not about another stretch of them."
        return Scope("from within this series", note)
    left = cells.surprises(np.arange(n) * 8 // n % 2 == 0)
    losses = (left**2).sum(axis=0, keepdims=True)
    if not (_lasts(left, lag) or _lasts(losses - losses.mean(), lag)):
        return None
    dates = [name for name in table.names if table.kind(name) == "date"][:1]
    how = f"Add --time {quoted(dates[0])}" if dates else "Name a column of times with --time"
    return Doubt(
        f"The rows of {table.name} are a series: each is like the one before, and so are a "
        "model's mistakes. A model looks too good on rows that lie between those it learns from.",
        f"{how} for a backtest, or a column of long stretches with --group, or add {GENUINE} if "
        "these are independent rows that were sorted.",
        ("--time", *dates) if dates else (),
    )


def _is_sorted(values: Floats) -> bool:
    """Whether a column mostly moves one way, though it may start again now and then."""
    ups, downs = (np.count_nonzero(way(values[1:], values[:-1])) for way in (np.greater, np.less))
    return bool(abs(ups - downs) > 0.4 * (ups + downs))


def _wanders(values: Floats, lag: int) -> int | None:
    """How clearly, from 0 to 2, a column moves in small steps; None if it mostly stands still."""
    moves = [np.fmax(abs(values[gap:] - values[:-gap]), 0) for gap in (1, 4, lag)]
    if np.mean(moves[0] == 0) > 0.45:  # As in the rows of one town or batch.
        return None
    step, stride, leap = (one.mean() for one in moves)
    return 2 if step < 0.33 * leap else int(step < 0.5 * leap and step < 0.64 * stride)


def _lasts(features: Floats, lags: int) -> bool:
    """Whether these stay alike from row to row, beyond chance and enough to change a bound."""
    scale = max(float((features**2).sum()), 1e-12)
    alike = [(features[:, lag:] * features[:, :-lag]).sum() / scale for lag in range(1, lags)]
    sure = sum(alike[:4]) / 2 > 3.5 / sqrt(features.shape[1])
    return bool(sure and 1 + 2 * np.cumsum(alike).max() > _INFLATION)


def find_rise(cells: Cells, settled: Collection[str]) -> Doubt | None:
    """Whether known losses are clearly higher on later rows, along a date column."""
    table, losses = cells.table, cells.losses
    for name in table.names:
        if losses is None or name in settled or not _is_time(table, name, by_name=True):
            continue
        if _rise(losses - losses.min(initial=np.inf), table.loosely(name)) > _ALONE:
            return Doubt(
                f'The rows of {table.name} drift along "{name}": the later ones go clearly '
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
    table, task = cells.table, replace(task, twins=())
    for name in (one for one in columns if _is_time(table, one, by_name=not task.identifiers)):
        dated = np.flatnonzero(~np.isnan(table.values(name)))
        some = cells.take(dated).thinned(min(_MOST_ROWS, max(len(dated) // 4, 10_000)))
        suspect = len(some) >= _FEWEST_ROWS and _may_drift(some.thinned(16_000), name)
        if suspect and _drifts(task, some.table, name, np.random.default_rng([seed, 2])):
            return Doubt(
                f'The rows of {table.name} drift along "{name}": a model of the earlier ones does '
                "clearly worse on the later ones, so a certificate would not hold for future rows.",
                f"Add --time {quoted(name)} for a backtest, or --use {quoted(name)} if new rows "
                "will come from all of these dates alike.",
                ("--time", name),
            )
    return None


def _is_time(table: Table, name: str, by_name: bool) -> bool:
    """Whether a column holds dates, or is named so and holds numbers such as 20240131."""
    named = by_name and table.kind(name) == "number" and _DATED.search(name) is not None
    return (named or table.kind(name) == "date") and not _BIRTH.search(name)


def _may_drift(cells: Cells, name: str) -> bool:
    if cells.outcome is None or not cells.inputs:
        return True
    days = cells.table.values(name)
    trained = (days <= np.quantile(days, _EARLIEST_SHARE)) & (np.arange(len(cells)) % 2 == 0)
    losses = ((cells.outcome - cells.fitted(cells.outcome, trained, name)) ** 2).sum(axis=0)
    return _rise(losses[~trained], days[~trained]) > _FAINT


class _Unseen(NamedTuple):
    """The mean loss and date of each unit that a model has not seen; and if it reads the date."""

    losses: Floats
    days: Floats
    reads_date: bool

    def rise(self, *starts: float) -> float:
        """How much worse it does from any of these days on than before the first."""
        late = self.days >= starts[0]
        periods = (~late | (self.days >= day) for day in starts)
        return max(_trend(self.losses[rows], late[rows].astype(float)) for rows in periods)


def _drifts(task: Task[Any], table: Table, name: str, rng: np.random.Generator) -> bool:
    shares = [_EARLIEST_SHARE, 1 - LATE_SHARE, 0.9]
    earliest, *late = np.quantile(table.values(name), shares, method="higher")
    if (aware := _trial(task, table, name, late[0], rng)) is None:
        return False
    rise, others = aware.rise(*late), tuple(one for one in task.columns if one != name)
    if (blind := _trial(replace(task, columns=others), table, name, earliest, rng)) is None:
        return rise > _CLEAR
    trend = _trend(blind.losses, np.searchsorted(np.sort(blind.days), blind.days).astype(float))
    unexplained = rise > _SUGGESTIVE or not aware.reads_date
    if trend > 2 * _CLEAR and not unexplained:
        # One model may follow so plain a drift by luck, so another half of the rows has a say.
        again = _trial(task, table, name, late[0], rng)
        return again is not None and again.rise(*late) > (_CLEAR + _SUGGESTIVE) / 2
    return (trend > _CLEAR and unexplained) or (rise > _CLEAR and trend > _SUGGESTIVE)


def _trial(
    task: Task[Any], table: Table, name: str, end: float, rng: np.random.Generator
) -> _Unseen | None:
    """Learn from half of the units before the ``end``, and try the model on all the others."""
    units, early = task.unit.codes(table), table.values(name) < end
    candidates = np.flatnonzero(np.bincount(units[early]))
    if len(candidates) < _FEWEST_ROWS // 4 or not task.columns:
        return None
    seen = np.isin(units, rng.permutation(candidates)[: len(candidates) // 2])
    parts = (early & seen, early & ~seen, ~seen)
    training, held_out, unseen = (table.take(np.flatnonzero(rows)) for rows in parts)
    try:
        entry = hold_out(task, Sample(held_out, task.unit, rng, training), Share(0.05), "")
    except InputError:  # Too few early rows for this goal, so nothing to compare with.
        return None
    sample, hypothesis = Sample(unseen, task.unit, rng), entry.finding.hypothesis
    losses = sample.scaled(task.goal.loss, hypothesis)
    days = sample.unit_losses(np.where(np.isnan(losses), np.nan, unseen.values(name)))[0]
    return _Unseen(sample.unit_losses(losses)[0], days, name in hypothesis.columns)


def _rise(losses: Floats, days: Floats) -> float:
    """The `_trend` over the whole time, or into its last 30% or 10%, whichever is clearest."""
    dated = ~np.isnan(days)
    lateness = ranks(days[dated])
    steps = ((lateness > 1 - 2 * share).astype(float) for share in (LATE_SHARE, 0.1))
    return max(_trend(losses[dated], one) for one in (lateness, *steps))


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
