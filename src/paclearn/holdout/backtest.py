"""Training on earlier rows and testing on later ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.sample import Sample
from paclearn.holdout.task import Task
from paclearn.tables import Table
from paclearn.wording import counted, plural, quoted

LATE_SHARE = 0.3


def split_by_time(task: Task[Any], table: Table, time: str) -> tuple[Task[Any], Table, Table]:
    """Part the earlier rows from about the last 30%, leaving out late rows of earlier units."""
    moments = moments_of(table, time)
    # Rows of one moment stay together, so the border is the start of a moment.
    starts, counts = np.unique(moments, return_counts=True)
    if len(starts) < 2:
        raise InputError(f'--time needs earlier and later rows, and "{time}" has one value.')
    before = np.cumsum(counts)[:-1]
    late = moments >= starts[1 + np.argmin(abs(before - (1 - LATE_SHARE) * len(table)))]
    units = task.unit.codes(table)
    tested = np.flatnonzero(late & ~np.isin(units, units[~late]))
    if not len(tested):
        raise InputError(
            f"Every {task.unit.noun} of the last period also has earlier rows, so none is new. "
            "Drop --time, and accept the dates with --use."
        )
    if known := int(late.sum()) - len(tested):
        note = f"Not tested: {counted(known, 'late row')} of {plural(task.unit.noun)} trained on."
        task = replace(task, notes=(*task.notes, note))
    return task, table.take(np.flatnonzero(~late)), table.take(tested)


def as_backtest(task: Task[Any], sample: Sample, time: str) -> tuple[Task[Any], Sample]:
    """Word a sample on a later period as what it is.

    Assumes that the units of that period are independent draws from one source, and independent
    of the earlier ones. The bound is about that source alone: it is no promise about the future.
    """
    moments = moments_of(sample.held_out, time)
    if sample.training is not None and moments.min() < moments_of(sample.training, time).max():
        raise InputError(
            f"For a backtest, every row of {sample.held_out.name} must be at least as late in "
            f'"{time}" as those of {sample.training.name}. Split the rows by time, or drop --test.'
        )
    first, last = sample.held_out.take(np.array([moments.argmin(), moments.argmax()])).texts(time)
    source = (
        f"This is a backtest on {quoted(time)} from {first} to {last}, taking that period's "
        f"{plural(task.unit.noun)} as independent. "
        "Nothing can be promised about a future that differs."
    )
    unit = task.unit
    rows = f"rows{unit.scope} in the backtest period"
    if unit.column is not None:
        new = f"{unit.noun}{unit.scope} first seen in the backtest period"
        rows = f"the rows of a {new}, on average"
    return replace(task, source=source), replace(sample, rows=rows)


def moments_of(table: Table, time: str) -> Floats:
    """Each row's date or number, none of them blank."""
    if table.kind(time) == "category":
        raise InputError(f'--time needs a column of dates or numbers, and "{time}" holds text.')
    moments = table.values(time)
    if blanks := int(np.isnan(moments).sum()):
        raise InputError(f'"{time}" is blank in {counted(blanks, "row")}. Fill it in for --time.')
    return moments
