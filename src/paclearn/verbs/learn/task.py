"""Learning to predict one column from the others."""

from dataclasses import replace
from functools import partial

import numpy as np

from paclearn.errors import InputError
from paclearn.features.scaling import about
from paclearn.holdout.sample import Sample
from paclearn.learners.regression import RegressionLearner, shortest_range
from paclearn.model.model import Model
from paclearn.options import flag, verb
from paclearn.pipeline.batch import certified_model
from paclearn.pipeline.calibration import CalibrateAndRemark, calibrated_task
from paclearn.pipeline.region_losses import Coverage
from paclearn.pipeline.roles import input_columns, read_rows, with_target
from paclearn.points.intervals import Intervals
from paclearn.tables import Table
from paclearn.verbs.learn.choosing import settings_of
from paclearn.verbs.learn.classification import classifier_model
from paclearn.verbs.learn.options import LearnOptions
from paclearn.verbs.learn.targets import recoding, settle_target
from paclearn.wording import number

_DEFAULT_COVERAGE = 0.9
_CLASSIFICATION_OPTIONS = (
    *("positive", "max_error", "max_fpr", "max_fnr", "max_fdr", "cost_fp", "cost_fn", "by"),
    *("all_rows", "order", "max_updates", "transform", "scale", "abstain"),
)


@verb(LearnOptions)
def learn(request: LearnOptions) -> Model:
    """Learn a readable model of a class or a number, and certify it.

    Examples
    --------
    >>> import paclearn
    >>> model = paclearn.learn("example:loans", target="repaid", max_terms=8)
    >>> model.certificate.bound < 0.25
    True
    """
    table, target = with_target(read_rows(request), request.target)
    given = [flag(name) for name in _CLASSIFICATION_OPTIONS if getattr(request, name)]
    if request.learner not in {"auto", "scorecard"}:
        given.append(f"--learner {request.learner}")
    table, request, task, notes = settle_target(table, target, request, for_classes=bool(given))
    if task == "classification":
        return classifier_model(request, table, target, notes)
    if given:
        raise InputError(
            f'{given[0]} is for classes, and "{target}" is taken as a number. '
            "Drop it, or add --task classification."
        )
    return _regression_model(request, table, target, notes)


def _regression_model(
    request: LearnOptions, table: Table, target: str, notes: tuple[str, ...]
) -> Model:
    """Give each row an interval that holds its ``target``."""
    if table.kind(target) != "number":
        raise InputError(
            f'"{target}" is not a column of numbers. Drop --task regression, or name the right '
            "column with --target."
        )
    remarks = partial(_widths, target)
    aim = CalibrateAndRemark.at(Coverage(target), request.coverage, _DEFAULT_COVERAGE, remarks)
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
    task = replace(task, weight=weight, checks_leaks=True, recode=recoding(table, request, target))
    return certified_model("learn", task, table, request)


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
        advice = "look for more telling columns, or more rows"
        return remark, f"It is no better than a constant: {advice}."
    if high == low:
        return remark, f"Nearly every row is {number(low)}; to bound the rest, raise --coverage."
    if width > high - low:
        return remark, "Its predictions beat a constant, but its intervals do not beat that range."
    return (remark,)
