"""The task of predicting a class."""

import os
from dataclasses import replace
from functools import partial

import msgspec
import polars as pl

from paclearn.errors import InputError
from paclearn.features.roles import is_free_text
from paclearn.features.transforms import with_transform
from paclearn.guards.overlap import pool_for
from paclearn.holdout.goals import Paying
from paclearn.holdout.rate_cuts import Sparing
from paclearn.holdout.risk import is_rare
from paclearn.holdout.task import Task
from paclearn.learners.auto import AutoLearner
from paclearn.learners.grading import Graded
from paclearn.model.model import Model
from paclearn.model.unit import Unit
from paclearn.options import flag
from paclearn.pipeline.batch import certified_model, labelled_rows
from paclearn.pipeline.calibration import ROWS_BEYOND
from paclearn.pipeline.classes import class_labels, majority_remark
from paclearn.pipeline.roles import encoding_for, input_columns, used_columns
from paclearn.pipeline.workers import on_threads
from paclearn.proof.evidence import Mistakes
from paclearn.tables import Labels, Table, read
from paclearn.verbs.learn.all_rows import KNOWN_CLASSES, all_rows
from paclearn.verbs.learn.choosing import named_learner, settings_of
from paclearn.verbs.learn.goal import asks_for_a_claim, classifier_goal, own_baseline
from paclearn.verbs.learn.options import LearnOptions
from paclearn.verbs.learn.targets import recoding
from paclearn.wording import counted, listed, percent, quoted

# Below this, a split still gives a lower bound, but neither is of use, and every row matters.
_TOO_FEW_TO_SPLIT = 20
_TEXTBOOK_ROWS = 40
_READ_TEXT = ("auto", "pla", "pocket", "linear")
_GRADED = ("auto", "scorecard", "linear")
_POOL_IS_CLEAN = 0.9
_NEED_HELD_OUT_ROWS = ("max_error", "max_fdr", "by", "abstain", "coverage")
_FEWEST_TO_SPARE = 200
_MANY_CLASSES, _MANY_COLUMNS = 20, 1000
_ENOUGH_OF_A_CLASS = 350
_UNEVEN = 0.4
_NOT_WITH_ALL_ROWS = {
    "certifies from the training rows, and needs no others": ("test", "time"),
    "counts independent rows, not groups": ("group",),
    "counts every row once": ("weight",),
    "bounds only the plain error": ("max_fpr", "max_fnr", "max_fdr", "cost_fp", "cost_fn", "by"),
    "sets nothing on held-out rows": ("abstain", "coverage"),
    "certifies no bands": ("scale",),
    "has no splits to share out": ("scheduler",),
}


def classifier_model(
    request: LearnOptions, table: Table, target: str, notes: tuple[str, ...]
) -> Model:
    """Learn and certify a classifier."""
    labelled, unlabelled = labelled_rows(table, target)
    labels = class_labels(labelled, target, request.spellings)
    in_file = isinstance(request.data, str | os.PathLike) and isinstance(request.target, str | None)
    if not (in_file or (dtype := labelled.cells(target).dtype).is_numeric() or dtype == pl.Boolean):
        labels = replace(labels, names=tuple(map(str, labels.names)))  # "1" is not 1 in Python.
    labels, goal = classifier_goal(request, labelled, target, labels)
    columns = input_columns(table, request, target)
    texts = [quoted(name) for name in columns if is_free_text(labelled, name)]
    if texts and request.learner not in _READ_TEXT:
        notes += (
            f"Left out as free text, which --learner {request.learner} cannot read: "
            f"{listed(texts)}. The default learner reads it.",
        )
    few = len(labelled) < _TOO_FEW_TO_SPLIT
    on_all_rows = _on_all_rows(request, few, texts if request.learner in _READ_TEXT else [])
    learner = named_learner(request, **settings_of(request, table, columns))
    if isinstance(learner, AutoLearner):
        textbook = len(labelled) < _TEXTBOOK_ROWS or on_all_rows
        kept = any(quoted(name) in texts for name in used_columns(table, request))
        learner = replace(learner, textbook=textbook, keeps_text=kept)
    encode = encoding_for(table, request)
    task = Task(
        name="classification",
        target=target,
        columns=columns,
        targets=partial(_labels_like, labels, target),
        learner=learner,
        goal=goal,
        encode=with_transform(encode, request.transform),
        recode=recoding(table, request, target, labels),
        unit=Unit.of(table, request.group),
        weight=request.weight and table.find(request.weight),
        checks_leaks=True,
        remarks=() if own_baseline(request) else (majority_remark(labels),),
        notes=notes,
    )
    if on_all_rows:
        rivals = learner.rivals(labels) if isinstance(learner, AutoLearner) else ()
        procedure = partial(all_rows, limit=request.max_error, rivals=rivals)
        task = replace(task, assumptions=(KNOWN_CLASSES,))
        if len(unlabelled):
            note = "Unlabelled rows were not used; with --all-rows=false they are tried."
            task = replace(task, notes=(*notes, note))
        model = certified_model("learn", task, table, request, procedure)
        return _with_course_remarks(model, request)
    if len(unlabelled):
        task, request = _with_unlabelled(task, request, labelled, unlabelled)
    if request.learner in _GRADED or request.scale or request.abstain or request.coverage:
        task = replace(task, learner=Graded(task.learner, request.points_to_odds))
    if request.time is not None and request.limits_a_rate:
        task = replace(task, learner=Sparing(task.learner))
    if request.learner in _GRADED:
        task = replace(task, splitting=partial(_splitting, request, labels, target))
    # Text keeps compiled kernels busy even in a small table, so threads always gain.
    mapper = on_threads if texts and request.scheduler is None else None
    model = certified_model("learn", task, table, request, mapper=mapper)
    return _with_course_remarks(model, request)


def _on_all_rows(request: LearnOptions, few: bool, texts: list[str]) -> bool:
    """Whether to certify from the training rows. The default gives way where it cannot."""
    obstacles = [
        f"--all-rows {reason}, so it cannot be used with {flag(name)}. Drop one of them."
        for reason, options in _NOT_WITH_ALL_ROWS.items()
        for name in options
        if getattr(request, name) is not None and getattr(request, name) is not False
    ]
    if texts:
        obstacles.append(
            f"--all-rows has no useful bound for a model of free text, such as {texts[0]}. "
            f"Drop it, or add --ignore {texts[0]}."
        )
    if request.all_rows and obstacles:
        raise InputError(obstacles[0])
    return few and not obstacles if request.all_rows is None else request.all_rows


def _with_unlabelled(
    task: Task[Labels], request: LearnOptions, labelled: Table, unlabelled: Table
) -> tuple[Task[Labels], LearnOptions]:
    """Let the learner try the unlabelled rows. A test file may be a pipe, so it is read once."""
    from paclearn.learners.few_labels import MOST_ROWS, FewLabelsLearner

    tested = labelled
    if request.test is not None:
        tested = read(request.test, request.encoding)
        request = replace(request, test=tested)
    pool = pool_for(task, unlabelled, tested, request)
    # Held-out rows help to find copies. That changes nothing where no pool would be tried.
    tried = len(labelled) <= 5 * min(len(unlabelled), MOST_ROWS)
    if tried and task.unit.column is None and request.repeats is None:
        weight = 1 - _POOL_IS_CLEAN if pool is None else _POOL_IS_CLEAN
        task = replace(task, goal=Paying(task.goal, weight, "the check on unlabelled rows"))
    if pool is None:
        note = (
            "Unlabelled rows were not used: some seem to be copies of rows that certify the model. "
            "--repeats copies leaves those out, and --repeats genuine keeps them."
        )
        return replace(task, notes=(*task.notes, note)), request
    return replace(task, learner=FewLabelsLearner(task.learner, pool.extended)), request


def _labels_like(labels: Labels, target: str, table: Table) -> Labels:
    return replace(Labels.of(table, target, labels.names), costs=labels.costs)


def _splitting(
    request: LearnOptions, labels: Labels, target: str, half: Table
) -> tuple[float, int]:
    """The share of the rows to train on, and the most splits, judging by one half of them."""
    seen = _labels_like(labels, target, half)
    if request.max_conditions == 3 and not request.limits_a_rate:  # All is for the lowest bound.
        return 0.5, 8
    # Where the bands lead, rivals would widen them to lower an error that says little.
    splits = 1 if is_rare(seen) and not asks_for_a_claim(request) else 2
    if len(seen.names) > _MANY_CLASSES or len(half.names) > _MANY_COLUMNS:
        splits = 1  # A second fit would take long, for about a hundredth off the bound.
    if any(getattr(request, name) for name in _NEED_HELD_OUT_ROWS) or len(seen.names) < 2:
        return 0.5, splits
    if len(seen.names) > 2:  # Each class has its own points to learn.
        return 2 / 3 if len(seen.names) > 4 and len(seen) >= _FEWEST_TO_SPARE else 0.5, splits
    limits = zip((request.max_fpr, request.max_fnr), 2 * seen.counts + 1, strict=True)
    if held_out := [ROWS_BEYOND / limit / rows for limit, rows in limits if limit]:
        return 1 - max(*held_out, 0.25), splits
    # A card learns from the rows of its rarer class, and so gains most where those are few.
    if len(seen) < _FEWEST_TO_SPARE or seen.counts.min() >= _UNEVEN * len(seen):
        return 0.5, splits
    return 0.6 if seen.counts.min() >= _ENOUGH_OF_A_CLASS else 2 / 3, splits


def _with_course_remarks(model: Model, request: LearnOptions) -> Model:
    """For a textbook's learner, say how many updates it made, and both of its errors."""
    training, tested = model.training, model.certificate.evidence
    if request.learner in {"auto", "scorecard"} or training.mistakes is None:
        return model
    updates = training.updates
    remarks = [] if updates is None else [f"It made {counted(updates, 'update')}."]
    if isinstance(tested, Mistakes) and model.certificate.loss == "error":
        remarks.append(
            f"Its training error is {_share(training.mistakes, training.rows)}, and its test "
            f"error is {_share(tested.mistakes, tested.units)}."
        )
        if request.test is None and request.time is None:
            remarks.append("A test error that won among splits looks too good; rely on the bound.")
    return msgspec.structs.replace(model, remarks=(*remarks, *model.remarks))


def _share(mistakes: int, rows: int) -> str:
    return f"{percent(mistakes / rows)} ({mistakes:,} of {rows:,})"
