"""Checking a column of classes, and stating its baseline."""

import re
from collections.abc import Iterable

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.wording import percent, quoted

MAX_CLASSES = 1000


def class_labels(table: Table, target: str, spellings: str | None = "same") -> Labels:
    """Read a target that has at least two classes, and not one for nearly every row."""
    cells, levels = table.spellings(target)
    written = [levels[code] for code in np.flatnonzero(np.bincount(cells + 1)[1:])]
    if spellings is None:
        check_spellings(target, written)
    labels = Labels.of(table, target, tuple(sorted(written)) if spellings == "distinct" else None)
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


def check_spellings(target: str, written: Iterable[str]) -> None:
    """Spam and spam are one class, as are 1 and 1.0. Stop at c and C, or 3.1 and 3.10."""
    first: dict[str, str] = {}
    for level in written:
        other = first.setdefault(key := label_key(level), level)
        if other != level and re.fullmatch(r"[^\W\d]|\d+\.\d+", key):
            raise two_spellings(target, other, level)


def two_spellings(target: str, one: str, other: str) -> InputError:
    """The question to ask of labels that may be one or two."""
    return InputError(
        f'{quoted(target)} holds both "{one}" and "{other}". If they are one label, add '
        "--spellings same. If they are two, add --spellings distinct."
    )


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
