"""The task of predicting a number."""

from dataclasses import replace
from functools import partial

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.scaling import about
from paclearn.holdout.sample import Sample
from paclearn.holdout.task import Task
from paclearn.learners.regression import RegressionLearner
from paclearn.pipeline.calibration import CalibrateAndRemark, calibrated_task
from paclearn.pipeline.region_losses import Coverage
from paclearn.pipeline.roles import input_columns
from paclearn.points.intervals import Intervals
from paclearn.tables import Table
from paclearn.verbs.learn.options import LearnOptions
from paclearn.verbs.learn.targets import recoding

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
    task = calibrated_task(
        "regression",
        request,
        table,
        input_columns(table, request, target),
        RegressionLearner(aim.limit, request.max_terms),
        aim,
        targets=partial(Table.numbers, name=target),
        target=target,
        notes=notes,
    )
    weight = request.weight and table.find(request.weight)
    return replace(task, weight=weight, checks_leaks=True, recode=recoding(table, request, target))


def _widths(target: str, intervals: Intervals, sample: Sample) -> tuple[str, ...]:
    """Set the mean width beside that of the shortest fixed range that holds as many rows."""
    ends, truth = intervals.predict(sample.held_out), np.sort(sample.held_out.numbers(target))
    width = float(np.mean(ends["upper"] - ends["lower"]))
    held = max(int(Coverage(target).values(intervals, sample.held_out).sum()), 1)
    plain = float(np.min(truth[held - 1 :] - truth[: len(truth) - held + 1]))
    own, fixed = (about(value, value / 10) for value in (width, plain))
    remark = f"Intervals are {own} wide on average; with no model, one as safe is {fixed} wide."
    if width >= plain:
        return remark, "So the model adds nothing: look for more telling columns, or more rows."
    return (remark,)
