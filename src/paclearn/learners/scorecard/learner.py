"""Learning a points table for classes, or for a number."""

import math
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.learners.scorecard.columns import Columns
from paclearn.learners.scorecard.cuts import printable
from paclearn.learners.scorecard.fit_kernels import Objective
from paclearn.learners.scorecard.rounding import Draft, whole_points
from paclearn.learners.scorecard.selection import COVERS, SHARP, STEADY, Judge, Selection, choose
from paclearn.model.learner import Fit
from paclearn.model.training import CurvePoint
from paclearn.points.points import Points
from paclearn.points.risk import Risk
from paclearn.points.terms import Sum
from paclearn.tables import Labels, Table

DEFAULT_TERMS = 30
MOST_TERMS = 200
"""In one sum, whatever is allowed: the search takes time as the cube of it."""
MOST_ROWS = 50_000
"""The size of the random sample that is learnt from: a short table gains little from more."""
POINTS_PER_LOG_ODDS = (5, 10, 20, 50, 100)


@dataclass(frozen=True)
class ScorecardLearner:
    """Learns whole-number points for a few terms, as many as cross-validation supports.

    Parameters
    ----------
    max_terms
        The most terms in the whole model. By default, 30; with many classes, 30 for each.
    """

    max_terms: int | None = None

    def __post_init__(self) -> None:
        if self.max_terms is not None and self.max_terms < 1:
            raise InputError(f"--max-terms must be 1 or more, not {self.max_terms}.")

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Learn from these rows; ``rng`` draws the cross-validation folds."""
        n, classes = len(y), len(y.names)
        rows = rng.permutation(n)[: MOST_ROWS // min(max(classes // 3, 1), 5)]
        inputs, y = inputs.take(rows), y.take(rows)
        weights = y.weights / (y.weights.mean() or 1)
        wanted = y.codes == np.arange(classes == 2, classes)[:, None]
        goals = [_goal(target, weights, logistic=True) for target in wanted]

        def judge(scores: Floats) -> tuple[Floats, Floats]:
            held = slice(scores.shape[2])
            picks = scores[:, 0] > 0 if classes == 2 else scores.argmax(axis=1)
            briers = ((0.5 + 0.5 * np.tanh(scores / 2) - wanted[:, held]) ** 2).sum(axis=1)
            return (picks != y.codes[held]).astype(np.float64), briers * weights[held]

        columns, choice = _search(inputs, goals, judge, self.max_terms)
        drafts = _exact_draft(choice, columns, goals[0], inputs.table)
        if not drafts:
            drafts = _drafts(choice, columns, goals, inputs.table)
            style = SHARP if choice.style in COVERS else choice.style
            _fit_classes(drafts, [style.aim(goal) for goal in goals])
        sums, scale = whole_points(drafts, POINTS_PER_LOG_ODDS)
        points = Points("scorecard", y.names, sums, slack=1e-9, risk=Risk(1 / scale))
        return Fit(points, round(n * choice.cv_error), curve=choice.curve)


def fit_sum(
    inputs: Inputs, y: Floats, rng: np.random.Generator, max_terms: int | None = None
) -> tuple[Sum, tuple[CurvePoint, ...]]:
    """Learn a readable sum that predicts a number under squared loss.

    Returns
    -------
    The sum, in the units of ``y``, and its root-mean-square errors by number of terms.
    """
    rows = rng.permutation(len(y))[:MOST_ROWS]
    inputs, top = inputs.take(rows), float(np.abs(y).max()) or 1.0
    y = y[rows] / top
    mean, spread = float(y.mean()), float(y.std()) or 1.0
    goal = _goal((y - mean) / spread, np.ones(len(y)), logistic=False)

    def judge(scores: Floats) -> tuple[Floats, Floats]:
        squares = (scores[:, 0] - goal.y[: scores.shape[2]]) ** 2
        return squares, squares

    columns, choice = _search(inputs, [goal], judge, max_terms)
    (draft,), goal = _drafts(choice, columns, [goal], inputs.table), choice.style.aim(goal)
    for _ in range(2):  # The ridge follows the noise, so that an exact law comes out exact.
        noise = float(((draft.fit(goal) - goal.y) ** 2).mean())
        goal = goal._replace(ridge=max(STEADY.ridge * noise, 1e-6 * len(y)))
    draft.fit(goal, least_gain=goal.ridge)
    unit = spread * top
    highest = math.floor(math.log10(unit)) - 1
    powers = {unit / 10.0**power: power for power in range(highest, highest - 4, -1)}
    (total,), scale = whole_points([draft], powers, mean / spread)
    start, *points = (float(f"{whole}e{powers[scale]}") for whole in (total.start, *total.points))
    curve = tuple(
        CurvePoint(at.terms, unit * math.sqrt(at.training_error), unit * math.sqrt(at.cv_error))
        for at in choice.curve
    )
    return Sum(start, total.terms, tuple(points)), curve


def _goal(y: Floats, weights: Floats, *, logistic: bool) -> Objective:
    y, weights = y.astype(np.float32), weights.astype(np.float32)
    return Objective(y, weights, np.zeros_like(y), logistic, STEADY.ridge)


def _search(
    inputs: Inputs, goals: list[Objective], judge: Judge, max_terms: int | None
) -> tuple[Columns, Selection]:
    columns, each = Columns.of(inputs), min(max_terms or DEFAULT_TERMS, len(inputs), MOST_TERMS)
    return columns, choose(columns, goals, judge, each, max_terms or each * len(goals))


def _drafts(
    choice: Selection, columns: Columns, goals: list[Objective], table: Table
) -> list[Draft]:
    return [
        Draft(printable(step, columns, choice.style.aim(goal)), table)
        for step, goal in zip(choice.steps, goals, strict=True)
    ]


def _exact_draft(choice: Selection, columns: Columns, goal: Objective, table: Table) -> list[Draft]:
    """The shortest sum that makes no mistakes once its cuts are placed, if there is one."""
    for step in choice.nearly_exact:
        draft = Draft(printable(step, columns, goal), table)
        if np.array_equal(draft.fit(SHARP.aim(goal)) > 0, goal.y > 0):
            return [draft]
    return []


def _fit_classes(drafts: list[Draft], goals: list[Objective]) -> None:
    """Fit each class against the rest; then, with the others' scores as offsets, all together."""
    scores = np.array([draft.fit(goal) for draft, goal in zip(drafts, goals, strict=True)])
    for which in [*range(len(goals))] * 3 if len(goals) > 1 else []:
        rivals = np.delete(scores, which, axis=0)
        top = rivals.max(axis=0)
        offsets = -top - np.log(np.exp(rivals - top).sum(axis=0))
        scores[which] = drafts[which].fit(goals[which]._replace(offsets=offsets))
