"""Noticing that the rows with a label are no random sample of all rows."""

from math import sqrt

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.guards.cells import Cells, ranks
from paclearn.guards.doubts import Doubt, Scope
from paclearn.wording import percent, quoted

_FEWEST_ROWS = 20
_MOST_COLUMNS = 40
_BINS = 10
_SIGMAS = 7
# The share of all rows that may be of a kind that is short of labels.
_NEGLIGIBLE, _LARGE = 0.03, 0.2


def find_selection(cells: Cells, labelled: Bools, settled: bool) -> Doubt | Scope | None:
    """Compare the inputs of the labelled rows with those of the others.

    Where they differ, the claim is narrowed. Where the rows that lack labels are many, and of a
    kind that bears on the label, the run stops unless the user has ``settled`` for that.
    """
    if cells.target is None or min(labelled.sum(), (~labelled).sum()) < _FEWEST_ROWS:
        return None
    known = cells.part(np.flatnonzero(labelled)).labels
    assert known is not None
    labels = np.zeros((len(known), len(cells)))
    labels[:, labelled] = known
    views = {quoted(name): cells.features(name) for name in cells.inputs[:_MOST_COLUMNS]}
    # A model's score shows a choice by several columns. It is judged on rows that it has not seen.
    trained = labelled & (np.arange(len(cells)) % 2 == 0)
    shortfalls = {name: _shortfall(_binned(one), labelled, labels) for name, one in views.items()}
    if trained.any():
        bins = _binned(cells.fitted(labels, trained)[:1])
        shortfalls["several columns"] = _shortfall(bins[1::2], labelled[1::2], labels[:, 1::2])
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
