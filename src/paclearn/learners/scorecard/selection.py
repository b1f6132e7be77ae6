"""Choosing the style of search and the number of terms, by cross-validation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.learners.scorecard.columns import Columns
from paclearn.learners.scorecard.fit_kernels import Objective
from paclearn.learners.scorecard.path import Step, Style, grow
from paclearn.model.training import CurvePoint

STEADY = Style(ridge=2.5)
"""For noisy labels."""
PLAIN = Style(ridge=4.0, caution=4.0, beam=0, revisions=0, least_gain=0.5)
"""For tables too small to tell a true conjunction from a lucky one."""
SHARP = Style(ridge=0.1, least_gain=0.4)
"""For labels that the columns all but settle."""
COVERS = tuple(
    Style(0.5, caution=0.2, class_weights=weights, beam=4, revisions=3, least_gain=0.4)
    for weights in ((100, 1), (1, 100))
)
"""For labels made by exact rules: with one class this heavy, only pure terms gain."""
ONE_CONDITION = Style(ridge=0.1, caution=0.2, beam=0, revisions=0, amounts=False)

FOLDS = 4
ENOUGH_HELD_OUT = 1000
SHARP_LEAD = 0.8
"""A sharp style wins if its held-out loss is below this multiple of the steady one's."""
BIN_ERROR = 0.02
"""The share of rows that cuts at the edges of bins may get wrong, and exact cuts get right."""
ROWS_PER_EXACT_TERM = 200
"""With fewer rows than this for each term, a sum may be exact by luck."""

Judge = Callable[[Floats], tuple[Floats, Floats]]
"""From scores by size, sum and leading row to each row's error and smooth loss, by size."""


@dataclass(frozen=True, eq=False)
class Selection:
    """One fitted sum for each goal, the style that found them, and the cross-validated error.

    With two classes, ``nearly_exact`` holds short sums that might make no mistakes once their
    cuts are placed.
    """

    steps: list[Step]
    style: Style
    cv_error: float
    curve: tuple[CurvePoint, ...]
    nearly_exact: list[Step]


@dataclass(frozen=True, eq=False)
class _Result:
    """A style's held-out errors and losses, by size and row."""

    style: Style
    errors: Floats
    losses: Floats

    def loss(self, rows: int | None = None) -> float:
        """The total over the leading rows, at the best size."""
        return float(self.losses[:, :rows].sum(axis=1).min())


class _Contest:
    """Cross-validation of styles. The rows are in random order, so a fold is a run of them."""

    def __init__(
        self, columns: Columns, goals: list[Objective], judge: Judge, each: int, total: int
    ) -> None:
        self.columns, self.goals, self.judge, self.each = columns, goals, judge, each
        n = len(goals[0].y)
        tried = min(FOLDS, math.ceil(ENOUGH_HELD_OUT * FOLDS / (n * len(goals))))
        edges = sorted({math.ceil(n * fold / FOLDS) for fold in range(tried + 1)})
        self.folds = [slice(*ends) for ends in pairwise(edges)]
        paths = [self.paths(STEADY, fold) for fold in self.folds]
        self.sizes = _allot(paths[0], each, total)
        held = np.concatenate(list(map(self.scores, paths, self.folds)), axis=2)
        self.leader = _Result(STEADY, *judge(held))

    def paths(self, style: Style, left_out: slice) -> list[list[Step]]:
        weights = self.goals[0].weights.copy()
        weights[left_out] = 0
        goals = (goal._replace(weights=weights) for goal in self.goals)
        # Among many classes each has few rows, so a useful term gains less.
        style = replace(style, least_gain=style.least_gain * min(3 / len(self.goals), 1))
        return [grow(self.columns, goal, style, self.each) for goal in goals]

    def scores(self, paths: list[list[Step]], rows: slice) -> Floats:
        return np.array([[step.scores[rows] for step in _steps(paths, row)] for row in self.sizes])

    def challenge(self, style: Style, lead: float) -> None:
        """Let a style take the lead, giving up on it as soon as it is well behind."""
        held = []
        for fold in self.folds:
            held.append(self.scores(self.paths(style, fold), fold))
            result = _Result(style, *self.judge(np.concatenate(held, axis=2)))
            if result.loss() > 1.25 * lead * self.leader.loss(fold.stop):
                return
        if result.loss() < lead * self.leader.loss():
            self.leader = result


def choose(
    columns: Columns, goals: list[Objective], judge: Judge, each: int, total: int
) -> Selection:
    """Find a sum for each goal, with at most ``each`` terms in one and ``total`` in all."""
    contest, n = _Contest(columns, goals, judge, each, total), len(goals[0].y)
    is_binary = len(goals) == 1 and goals[0].logistic
    if len(contest.folds) > 1:
        contest.challenge(PLAIN, 1 + 0.5 / math.sqrt(n))  # Being simpler, it wins a near tie.
    # The steady ridge costs about 1 / sqrt(n) in error, which matters only when errors are as few.
    if len(goals) == 1 and contest.leader.errors.mean(axis=1).min() < 2.5 / math.sqrt(n):
        for rival in (SHARP, *COVERS) if is_binary else (SHARP,):
            contest.challenge(rival, SHARP_LEAD if contest.leader.style in (STEADY, PLAIN) else 1)

    style, cv_errors = contest.leader.style, contest.leader.errors.mean(axis=1)
    paths = contest.paths(style, slice(0))
    training_errors = judge(contest.scores(paths, slice(n)))[0].mean(axis=1)
    best = judged = _shortest_as_good(contest.leader.losses)
    if style in (SHARP, *COVERS) and not training_errors.min():
        exact = int(training_errors.argmin())
        best = max(best, exact) if style == SHARP else exact

    curve: dict[int, CurvePoint] = {}
    for row, seen, unseen in zip(contest.sizes, training_errors, cv_errors, strict=True):
        terms = sum(len(step.terms) for step in _steps(paths, row))
        curve.setdefault(terms, CurvePoint(terms, float(seen), float(unseen)))
    nearly_exact = []
    if is_binary:
        most = min(best, max(n // ROWS_PER_EXACT_TERM, 1))
        sizes = [size for size in curve if 0 < size <= most and training_errors[size] <= BIN_ERROR]
        nearly_exact = [paths[0][size] for size in sizes[:2]]
        if 1 in sizes:
            nearly_exact.insert(0, grow(columns, goals[0], ONE_CONDITION, 1)[-1])
    steps = _steps(paths, contest.sizes[best])
    return Selection(steps, style, float(cv_errors[judged]), tuple(curve.values()), nearly_exact)


def _steps(paths: list[list[Step]], sizes: Ints) -> list[Step]:
    return [path[min(size, len(path) - 1)] for path, size in zip(paths, sizes, strict=True)]


def _allot(paths: list[list[Step]], each: int, total: int) -> Ints:
    """The number of terms in each sum, for rising totals: terms go where they gain most."""
    gains = np.zeros((len(paths), each))
    for row, path in zip(gains, paths, strict=True):
        row[: len(path) - 1] = -np.diff([step.objective for step in path])
    gains = np.maximum.accumulate(gains[:, ::-1], axis=1)[:, ::-1]
    owners = np.argsort(-gains, axis=None, kind="stable")[:total] // each
    totals = np.linspace(0, len(owners), each + 1).astype(int)
    return np.array([np.bincount(owners[:count], minlength=len(paths)) for count in totals])


def _shortest_as_good(losses: Floats) -> int:
    """The first size whose loss is about as low as any, once jitter is smoothed away."""
    totals = smooth = losses.sum(axis=1)
    for _ in range(3):
        smooth = np.convolve(np.r_[smooth[0], smooth, smooth[-1]], [0.25, 0.5, 0.25], "valid")
    smooth = np.minimum(smooth, 1.05 * totals)  # A sudden fall is no jitter.
    return int(np.argmax(smooth <= 1.002 * smooth.min()))
