"""The task of predicting a class."""

from dataclasses import replace
from functools import partial

import numpy as np

from paclearn.errors import InputError
from paclearn.features.encoder import Encoder
from paclearn.learners.base import Learner
from paclearn.learners.choosing import named_learner
from paclearn.model.model import Model
from paclearn.model.unit import Unit
from paclearn.protocols.batch import certified_model, labelled_rows
from paclearn.protocols.task import Task
from paclearn.requests.learn import Learn
from paclearn.tables import Labels, Table
from paclearn.tasks.requirements import classifier_goal
from paclearn.tasks.roles import input_columns, used_columns
from paclearn.wording import percent

MAX_CLASSES = 1000


def classifier_model(request: Learn, table: Table, target: str, notes: tuple[str, ...]) -> Model:
    """Learn and certify a classifier."""
    labelled, _ = labelled_rows(table, target)
    labels, goal = classifier_goal(request, labelled, target, class_labels(labelled, target))
    learner: Learner[Labels] = named_learner(request)
    task = Task(
        name="classification",
        target=target,
        columns=input_columns(table, request, target),
        targets=partial(_labels_like, labels, target),
        learner=learner,
        goal=goal,
        encode=partial(Encoder.fit, use=used_columns(table, request)),
        unit=Unit.of(table, request.group),
        remarks=(majority_remark(labels),),
        notes=notes,
    )
    return certified_model("learn", task, table, request)


def class_labels(table: Table, target: str) -> Labels:
    """Read a target that has at least two classes, and not one for nearly every row."""
    labels = Labels.of(table, target)
    classes = len(labels.names)
    if classes < 2:
        raise InputError(
            f'"{target}" has only one class, "{labels.names[0]}". '
            "Add rows of another class, or name the right column with --target."
        )
    if classes > min(MAX_CLASSES, max(len(labels) / 2, 10)):
        raise InputError(
            f'"{target}" has {classes:,} different values in {len(labels):,} rows, too many to '
            f"learn as classes (the limit is {MAX_CLASSES:,}, and half the rows). "
            "Name the right column with --target."
        )
    return labels


def majority_remark(labels: Labels) -> str:
    """State the error of always giving the commonest answer."""
    commonest = int(np.argmax(labels.counts))
    error = percent(1 - labels.counts[commonest] / len(labels))
    return f'Always answering "{labels.names[commonest]}" is wrong on {error} of this table.'


def _labels_like(labels: Labels, target: str, table: Table) -> Labels:
    return replace(Labels.of(table, target, labels.names), costs=labels.costs)
