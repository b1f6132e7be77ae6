"""Noticing that later rows are harder than earlier ones."""

import re
from collections.abc import Iterable
from math import sqrt
from typing import Any

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.protocols.backtest import LATE_SHARE
from paclearn.protocols.task import Task, hold_out
from paclearn.protocols.tournament import split_units
from paclearn.protocols.trial import Trial
from paclearn.tables import Table
from paclearn.wording import quoted

_FEWEST_ROWS = 100
_MOST_ROWS = 40_000
_STANDARD_ERRORS = 3.0
_NEGLIGIBLE = 0.05
# New rows do not come with ever later birthdays.
_BIRTH = re.compile(r"birth|born|\bdob\b|出生", re.IGNORECASE)
_DATED = re.compile(r"(^|[\W_])(date|datetime|timestamp)($|[\W_])|_at$|日期", re.IGNORECASE)


def check_drift(task: Task[Any], table: Table, columns: Iterable[str], seed: int) -> None:
    """Stop if, along a date column, a model of the early rows does clearly worse on late ones.

    The model is tested on early rows that it has not seen, and on the last 30% and the last 10%.
    Without drift, all three have the same mean loss.
    """
    for name in columns:
        if not _is_time(table, name, by_name=not task.identifiers):
            continue
        rng = np.random.default_rng([seed, 2])
        days = table.values(name)
        dated = np.sort(rng.permutation(np.flatnonzero(~np.isnan(days)))[:_MOST_ROWS])
        if len(dated) >= _FEWEST_ROWS and _worsens(task, table.take(dated), days[dated], rng):
            raise InputError(
                f'The rows of {table.name} drift along "{name}": a model of the earlier ones does '
                "clearly worse on the later ones, so a certificate would not hold for future rows. "
                f"Add --time {quoted(name)} for a backtest, or --use {quoted(name)} if new rows "
                "will come from all of these dates alike."
            )


def _is_time(table: Table, name: str, by_name: bool) -> bool:
    """Whether a column holds dates, or is named so and holds numbers such as 20240131."""
    if table.kind(name) == "category" or _BIRTH.search(name):
        return False
    return table.kind(name) == "date" or (by_name and _DATED.search(name) is not None)


def _worsens(task: Task[Any], table: Table, days: Floats, rng: np.random.Generator) -> bool:
    starts = np.quantile(days, [1 - LATE_SHARE, 0.9], method="higher")
    early = table.take(np.flatnonzero(days < starts[0]))
    units = task.unit.codes(early)
    if len(early) < _FEWEST_ROWS // 2 or not units.any():
        return False
    training, held_out = split_units(early, units, rng.permutation(int(units.max()) + 1), 0.5)
    try:
        entry = hold_out(task, Trial(held_out, task.unit, rng, training), 0.05, "")
    except InputError:  # Too few early rows for this goal, so nothing to compare with.
        return False

    def losses(rows: Table) -> Floats:
        trial = Trial(rows, task.unit, rng)
        return trial.by_unit(trial.scaled(task.goal.loss, entry.finding.hypothesis))

    before = losses(held_out)
    return any(_higher(losses(table.take(np.flatnonzero(days >= day))), before) for day in starts)


def _higher(after: Floats, before: Floats) -> bool:
    if min(len(after), len(before)) < 10:
        return False
    spread = sqrt(np.concatenate([after, before]).var() * (1 / len(after) + 1 / len(before)))
    # Half a unit's loss is the continuity correction, which matters when losses are rare.
    rise = after.mean() - after.max() / (2 * len(after)) - before.mean()
    return bool(rise > max(_STANDARD_ERRORS * spread, _NEGLIGIBLE * before.mean()))
