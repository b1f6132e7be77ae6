"""The task of predicting a number."""

from dataclasses import replace
from functools import partial

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.scaling import about
from paclearn.holdout.sample import Sample
from paclearn.holdout.task import Task
from paclearn.learners.regression import RegressionLearner, shortest_range
from paclearn.pipeline.calibration import CalibrateAndRemark, calibrated_task
from paclearn.pipeline.region_losses import Coverage
from paclearn.pipeline.roles import input_columns
from paclearn.points.intervals import Intervals
from paclearn.tables import Table
from paclearn.verbs.learn.choosing import settings_of
from paclearn.verbs.learn.options import LearnOptions
from paclearn.verbs.learn.targets import recoding
from paclearn.wording import number

_DEFAULT_COVERAGE = 0.9


def regression_task(
    request: LearnOptions, table: Table, target: str, notes: tuple[str, ...]
) -> Task[Floats]:
    """Assemble the task of giving each row an interval that holds its ``target``."""
    if table.kind(target) != "number":
        raise InputError(
            f'"{target}" is not a column of numbers. Drop --task regression, or name the right '
            "column with --target."
        )
    aim = CalibrateAndRemark.at(
        Coverage(target), request.coverage, _DEFAULT_COVERAGE, partial(_widths, target)
    )
    columns = input_columns(table, request, target)
    task = calibrated_task(
        "regression",
        request,
        table,
        columns,
        RegressionLearner(coverage=aim.limit, **settings_of(request, table, columns)),
        aim,
        targets=partial(Table.numbers, name=target),
        target=target,
        notes=notes,
    )
    weight = request.weight and table.find(request.weight)
    return replace(task, weight=weight, checks_leaks=True, recode=recoding(table, request, target))


def _widths(target: str, intervals: Intervals, sample: Sample) -> tuple[str, ...]:
    """Compare the widths with the shortest fixed range, and the misses with a constant's."""
    ends, truth = intervals.predict(sample.held_out), sample.held_out.numbers(target)
    width = float(np.mean(ends["upper"] - ends["lower"]))
    held = max(int(Coverage(target).values(intervals, sample.held_out).sum()), 1)
    low, high = shortest_range(truth, held)
    own, fixed = (about(value, value / 10) for value in (width, high - low))
    remark = f"Intervals are {own} wide on average; with no model, one as safe is {fixed} wide."
    top = np.abs(truth).max() or 1
    truth, misses = truth / top, (truth - ends["prediction"]) / top
    gains = (
        np.abs(truth - np.median(truth)) - np.abs(misses),
        (truth - truth.mean()) ** 2 - misses**2,
    )
    if not any(one.mean() > one.std() / np.sqrt(len(one)) for one in gains):
        return (
            remark,
            "It is no better than a constant: look for more telling columns, or more rows.",
        )
    if high == low:
        return remark, f"Nearly every row is {number(low)}; to bound the rest, raise --coverage."
    if width > high - low:
        return remark, "Its predictions beat a constant, but its intervals do not beat that range."
    return (remark,)
