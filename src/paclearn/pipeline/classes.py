"""Checking a column of classes, and stating its baseline."""

import numpy as np

from paclearn.errors import InputError
from paclearn.tables import Labels, Table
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


def majority_remark(labels: Labels) -> str:
    """State the error of always giving the commonest answer, or the cost of the cheapest."""
    if labels.costs is not None:
        at_stake = labels.counts * np.array(labels.costs) / len(labels)
        cheapest = labels.names[int(at_stake.argmax())]
        return f'Always answering "{cheapest}" costs {at_stake.min():.3g} a row on this table.'
    commonest = int(np.argmax(labels.counts))
    error = percent(1 - labels.counts[commonest] / len(labels))
    return f'Always answering "{labels.names[commonest]}" is wrong on {error} of this table.'
