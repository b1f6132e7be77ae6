"""Noticing that labelled rows are no random sample, or that a column gives the label away."""

from collections.abc import Iterable
from dataclasses import replace
from math import sqrt

import numpy as np

from paclearn.arrays import Array, Bools, Floats, Ints
from paclearn.guards.cells import Cells, ranks
from paclearn.guards.doubts import Doubt, Scope
from paclearn.tables import Labels, Table
from paclearn.wording import listed, percent, quoted

_FEWEST_ROWS, _MOST_COLUMNS, _BINS, _SIGMAS = 20, 40, 10, 7
# The share of all rows that may be of a kind that is short of labels.
_NEGLIGIBLE, _LARGE = 0.03, 0.2
# How much of the target's variety may remain between neighbours along a column that gives it away.
_CLASS_REMAINDER, _NUMBER_REMAINDER = 0.08, 0.01


def find_selection(cells: Cells, settled: bool) -> Doubt | Scope | None:
    """Compare the inputs of the labelled rows with those of the others.

    Where they differ, the claim is narrowed. Where the rows that lack labels are many, and of a
    kind that bears on the label, the run stops unless the user has ``settled`` for that.
    """
    labelled = cells.labelled
    if cells.target is None or min(labelled.sum(), (~labelled).sum()) < _FEWEST_ROWS:
        return None
    known = replace(cells.units(), losses=None).outcome
    assert known is not None
    labels = np.zeros((len(known), len(cells)))
    labels[:, labelled] = known
    bins = {quoted(name): _binned(cells.features(name)) for name in cells.inputs[:_MOST_COLUMNS]}
    shortfalls = {name: _shortfall(one, labelled, labels) for name, one in bins.items()}
    # A model's score shows a choice by several columns. It is judged on rows that it has not seen.
    scored = _binned(cells.fitted(labels, labelled & (np.arange(len(cells)) % 2 == 0))[:1])
    shortfalls["several columns"] = _shortfall(scored[1::2], labelled[1::2], labels[:, 1::2])
    name, (grave, share) = max(shortfalls.items(), key=lambda pair: pair[1])
    if share < _NEGLIGIBLE:
        return None
    cause = f"In {cells.table.name}, the rows with a label differ from the others in {name}"
    if settled or not grave:
        return Scope("like those that have a label", f"{cause}, so the claim leaves those out.")
    return Doubt(
        f"{cause}: about {percent(round(share, 2))} of all rows are of a kind that is seldom "
        "labelled. A certificate would say nothing of those.",
        f"Label a random sample, or add --use {quoted(cells.target)} to certify only for rows "
        "like the labelled ones.",
        ("--use", cells.target),
    )


def _binned(features: Floats) -> Ints:
    if len(features) == 1:
        return np.asarray((ranks(features[0]) + 1) * _BINS / 2, dtype=np.int64)
    return np.asarray((features > 0).T @ np.arange(1, len(features) + 1))


def _shortfall(bins: Ints, labelled: Bools, labels: Floats) -> tuple[bool, float]:
    """Whether some bins are gravely short of labels, and the share of rows that are missed."""
    bins = np.unique(bins, return_inverse=True)[1]
    rows, seen = np.bincount(bins), np.bincount(bins, labelled)
    rate, freedom = max(float(labelled.mean()), 1e-9), len(rows) - 1
    misfit = ((seen - rate * rows) ** 2 / (rows * rate * (1 - rate) + 0.25)).sum()
    if misfit < freedom + _SIGMAS * sqrt(2 * freedom) + 6:
        return False, 0.0
    share = float(np.maximum(rows - seen / rate, 0).sum() / len(bins))
    sums = np.array([np.bincount(bins, one) for one in labels])
    explained = (sums**2 / np.maximum(seen, 1)).sum() / max((labels**2).sum(), 1e-12)
    bears = explained > 0.1 + 2 * freedom / seen.sum()
    return bool(bears and share > _LARGE), share


def leak_remarks(table: Table, columns: Iterable[str], target: str, classes: bool) -> list[str]:
    """Name the columns along which neighbouring rows nearly always have the same target."""
    rows = np.random.default_rng(0).choice(len(table), min(len(table), 2000), replace=False)
    table = table.take(rows)
    y: Array = Labels.of(table, target).codes if classes else table.numbers(target)

    def variety(order: Ints) -> float:
        steps = np.diff(y[order])
        return float(np.count_nonzero(steps) if classes else steps @ steps)

    shuffled, leaks = variety(np.arange(len(y))), []
    if len(y) < 30 or (classes and shuffled < 10):
        return []
    for name in sorted(columns):
        key = table.categories(name)[0] if table.kind(name) == "category" else table.loosely(name)
        if variety(key.argsort()) < shuffled * (_CLASS_REMAINDER if classes else _NUMBER_REMAINDER):
            leaks.append(quoted(name))
    gives = f"{'each give' if leaks[1:] else 'gives'} {quoted(target)} away almost alone"
    advice = "If that is known only after the outcome, leave it out with --ignore."
    return [f"{listed(leaks)} {gives}. {advice}"] if leaks else []
