"""Checking a column of classes, and what the user's limits and costs require of a classifier."""

import re
from collections.abc import Iterable

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.rate_cuts import CutForRates
from paclearn.holdout.requirements import BoundAll, Requirement, groups_in
from paclearn.model.error import ClassError, Cost, Error, FalseDiscoveries
from paclearn.options import RequirementOptions, flag
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.wording import listed, percent, quoted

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


def oriented(request: RequirementOptions, target: str, labels: Labels) -> Labels:
    """Put the positive class second, where an option needs to know it."""
    if needing := request.two_class_options:
        if len(labels.names) != 2:
            raise InputError(
                f'{flag(needing[0])} needs two classes, and "{target}" has {len(labels.names)}, '
                f"such as {listed([quoted(name) for name in labels.names[:4]])}. "
                "Drop it, or merge the classes into two."
            )
        keys = set(map(label_key, labels.names))
        if request.positive is None and keys not in ({"0", "1"}, {"-1", "1"}):
            choices = listed([f"--positive {quoted(name)}" for name in labels.names], "or")
            raise InputError(f"{flag(needing[0])} needs to know the positive class. Add {choices}.")
        return labels.with_positive(1 if request.positive is None else request.positive)
    return labels


def main_requirements(request: RequirementOptions, target: str) -> tuple[Requirement, ...]:
    """The error, or else the cost and then the error if it has a limit."""
    error = Requirement(Error(target), request.max_error)
    if request.costs is None:
        return (error,)
    return (Requirement(Cost(target, request.costs)), *([error] if request.max_error else []))


def rate_requirements(
    request: RequirementOptions, target: str, names: tuple[Label, ...]
) -> tuple[Requirement, ...]:
    """The rates with a limit, and those that show what keeping it costs."""
    labels = (str(names[0]), str(names[-1]))
    negatives = Requirement(ClassError(target, labels, 0), request.max_fpr)
    positives = Requirement(ClassError(target, labels, 1), request.max_fnr)
    if request.max_fdr is not None:
        discoveries = Requirement(FalseDiscoveries(target, labels), request.max_fdr)
        return (discoveries, positives, *([negatives] if request.max_fpr else []))
    return (positives, negatives) if request.max_fnr else (negatives, positives)


def limits_goal(request: RequirementOptions, table: Table, target: str, labels: Labels) -> BoundAll:
    """What to certify of a classifier that is being learnt, given its `oriented` labels."""
    by = None if request.by is None else table.find(request.by)
    if by is not None:
        groups_in(table, by)
    main = main_requirements(request, target)
    rates = rate_requirements(request, target, labels.names)
    if request.limits_a_rate:
        losses = tuple(one.loss for one in rates[:2])
        return CutForRates((*main, *rates), by, losses, costs=request.costs)
    if request.costs is not None:
        return BoundAll((*main, *rates), by, (main[0].loss,), most_entries=8)
    return BoundAll(main, by, (main[0].loss,), most_entries=32 if by is None else 1)
