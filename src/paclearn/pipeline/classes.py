"""Checking a column of classes, and stating its baseline."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.tables import Label, Labels, Table
from paclearn.wording import percent

MAX_CLASSES = 1000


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


def best_constant(labels: Labels, weights: Floats | None = None) -> tuple[Label, float]:
    """The one answer with the least error or cost on these rows, and that error or cost."""
    # A label that is not among the names comes first, and is wrong whatever the answer.
    counts = np.bincount(np.maximum(labels.codes + 1, 0), weights, len(labels.names) + 1)
    costs = labels.costs and (max(labels.costs), *labels.costs)
    at_stake = counts * np.array(costs or 1) / (counts.sum() or 1)
    best = int(at_stake[1:].argmax())
    return labels.names[best], float(at_stake.sum() - at_stake[best + 1])


def majority_remark(labels: Labels, weights: Floats | None = None, rows: str = "this table") -> str:
    """State the error of always giving the commonest answer, or the cost of the cheapest."""
    answer, loss = best_constant(labels, weights)
    rows += ", by weight" * (weights is not None)
    if labels.costs is not None:
        return f'Always answering "{answer}" costs {loss:.3g} a row on {rows}.'
    return f'Always answering "{answer}" is wrong on {percent(loss)} of {rows}.'
