"""Learning to predict one column from the others."""

import numpy as np

from paclearn.errors import InputError
from paclearn.model.model import Model
from paclearn.options import flag, verb
from paclearn.pipeline.batch import certified_model
from paclearn.pipeline.roles import read_rows, with_target
from paclearn.tables import Table
from paclearn.verbs.learn.classification import classifier_model
from paclearn.verbs.learn.options import LearnOptions
from paclearn.wording import quoted

_MOST_WHOLE_NUMBER_CLASSES = 20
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
    task, notes = (request.task, ()) if request.task else _guess_task(table, target, request)
    if task == "classification":
        return classifier_model(request, table, target, notes)

    from paclearn.verbs.learn.regression import regression_task

    given = [flag(name) for name in _CLASSIFICATION_OPTIONS if getattr(request, name)]
    if request.learner not in {"auto", "scorecard"}:
        given.append(f"--learner {request.learner}")
    if given:
        raise InputError(
            f'{given[0]} is for classes, and "{target}" is taken as a number. '
            "Drop it, or add --task classification."
        )
    return certified_model("learn", regression_task(request, table, target, notes), table, request)


def _guess_task(table: Table, target: str, request: LearnOptions) -> tuple[str, tuple[str, ...]]:
    if table.kind(target) != "number":
        return "classification", ()
    values = table.numbers(target)
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    if len(distinct) <= 2:
        return "classification", ()
    few = len(distinct) <= min(_MOST_WHOLE_NUMBER_CLASSES, len(values) / 2)
    if few and np.array_equal(distinct, distinct.round()) and request.coverage is None:
        task, taken, other = "classification", "classes", "regression"
    else:
        task, taken, other = "regression", "amounts", "classification"
    note = (
        f"The {len(distinct):,} different numbers in {quoted(target)} are taken as {taken} "
        f"({task}); --task {other} overrides this."
    )
    return task, (note,)
