"""Choosing the terms of one or more sums, and their number by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.learners.scorecard.kernels import UNUSED, Goal, Grid, Path, grow
from paclearn.model.training import CurvePoint

K = np.array([1.5, 1.5, 2, 1.0, 1.0, 1.0, 1.0, 8, 4000, 0.2, 2, 1, 6, 2, 0.5, 2, 0])
P = {"ridge": 1.0, "folds": 4, "se": 0.25, "extra": 4, "err": 0.3}

Judge = Callable[[Floats], tuple[Floats, Floats]]
"""From scores by size, sum and row to each row's error, and its smoother loss, by size."""


@dataclass(frozen=True, eq=False)
class Choice:
    """The terms of each sum, and how cross-validation judged them."""

    terms: list[Ints]
    cv_errors: Floats
    curve: tuple[CurvePoint, ...]


def goal_of(y: Floats, weights: Floats, *, logistic: bool) -> Goal:
    """Put targets in the form that the kernels take."""
    y, weights = y.astype(np.float32), weights.astype(np.float32)
    return Goal(y, weights, np.zeros_like(y), logistic, P["ridge"])


def choose(grid: Grid, goals: list[Goal], judge: Judge, each: int, total: int) -> Choice:
    """Find a sum for each goal: at most ``each`` terms in one, and ``total`` in all.

    The rows must be in random order.
    """
    n = len(goals[0].y)
    folds = P["folds"]
    tried = folds if n * len(goals) < 4000 else 1
    parts = [slice(n * fold // folds, n * (fold + 1) // folds) for fold in range(tried)]
    held = parts[-1].stop
    searches = [_Search(grid, goal, part, each) for part in parts for goal in goals]
    reach = 0
    while True:
        reach = min(each + P["extra"], reach + max(6, reach // 2))
        for search in searches:
            search.extend(reach)
        sizes = _allot([search.path for search in searches[: len(goals)]], min(reach, each), total)
        scores = np.empty((len(sizes), len(goals), held), np.float32)
        for index, search in enumerate(searches):
            fold, which = divmod(index, len(goals))
            scores[:, which, parts[fold]] = search.scores(sizes[:, which])[:, parts[fold]]
        errors, losses = judge(scores)
        best = _shortest_as_good(losses)
        if reach == each + P["extra"] or sizes[best].max() + P["extra"] + 1 <= reach:
            break
    finals = [_Search(grid, goal, slice(0), each) for goal in goals]
    for search in finals:
        search.extend(reach)
    fitted = np.stack([search.scores(sizes[:, which]) for which, search in enumerate(finals)], 1)
    points = zip(sizes.sum(1), judge(fitted)[0].mean(1), errors.mean(1), strict=True)
    return Choice(
        [search.terms(size) for search, size in zip(finals, sizes[best], strict=True)],
        errors[best],
        tuple(CurvePoint(int(size), float(seen), float(unseen)) for size, seen, unseen in points),
    )


class _Search:
    """The best sum of each size for one goal, without the rows of one fold."""

    def __init__(self, grid: Grid, goal: Goal, fold: slice, most: int) -> None:
        weights, room = goal.weights.copy(), most + P["extra"] + 1
        weights[fold] = 0
        self.grid, self.goal, self.found = grid, goal._replace(weights=weights), 0
        self.path = Path(
            np.full((room, room, 6), UNUSED),
            np.zeros((room, room)),
            np.full(room, np.inf),
            np.zeros(room),
            np.empty((room, len(weights)), np.float32),
        )

    def extend(self, size: int) -> None:
        grow(self.grid, self.goal, self.path, self.found, size, max(self.found - 2, 1), K)
        self.found = int(np.isfinite(self.path.objectives).sum()) - 1

    def scores(self, sizes: Ints) -> Floats:
        return self.path.scores[np.minimum(sizes, self.found)]

    def terms(self, size: int) -> Ints:
        size = min(size, self.found)
        return self.path.terms[size, 1 : size + 1]


def _allot(paths: list[Path], each: int, total: int) -> Ints:
    """The number of terms in each sum, for rising totals: terms go where they gain most."""
    objectives = np.minimum.accumulate([path.objectives[: each + 1] for path in paths], axis=1)
    gains = np.maximum.accumulate(-np.diff(objectives)[:, ::-1], axis=1)[:, ::-1]
    owners = np.argsort(-gains, axis=None, kind="stable")[:total] // max(each, 1)
    sizes = np.cumsum(np.append(-1, owners)[:, None] == np.arange(len(paths)), axis=0)
    return sizes[np.unique(np.linspace(0, len(owners), each + 1).astype(int))]


def _shortest_as_good(losses: Floats) -> int:
    """The first row of losses that cross-validation cannot tell from the best."""
    excess = losses - losses[losses.sum(axis=1).argmin()]
    return int(np.argmax(excess.sum(axis=1) <= P["se"] * np.sqrt((excess**2).sum(axis=1))))
