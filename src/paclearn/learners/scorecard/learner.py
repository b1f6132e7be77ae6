"""Learning a points table for classes, or for a number."""

import math
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.hypotheses.points import Points
from paclearn.hypotheses.terms import Sum
from paclearn.learners.base import Fit
from paclearn.learners.scorecard.columns import Columns
from paclearn.learners.scorecard.rounding import Draft, whole_points
from paclearn.learners.scorecard.search import P, choose, goal_of
from paclearn.model.training import CurvePoint
from paclearn.tables.labels import Labels

DEFAULT_TERMS = 30
SEARCH_ROWS = 50_000
"""Beyond this many rows, a short table has little more to learn."""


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
        n, count = len(y), len(y.names)
        rows = rng.permutation(n)[:SEARCH_ROWS]
        inputs, y = inputs.take(rows), y.take(rows)
        weights = y.weights / (y.weights.mean() or 1)
        wanted = y.codes == np.arange(count == 2, count)[:, None]
        goals = [goal_of(target, weights, logistic=True) for target in wanted]

        def judge(scores: Floats) -> tuple[Floats, Floats]:
            held = slice(scores.shape[2])
            picks = scores[:, 0] > 0 if count == 2 else scores.argmax(axis=1)
            errors = (picks != y.codes[held]).astype(np.float32)
            brier = ((0.5 + 0.5 * np.tanh(scores / 2) - wanted[:, held]) ** 2).sum(axis=1)
            return errors, (brier + P["err"] * errors) * weights[held]

        columns = Columns.of(inputs)
        each = min(self.max_terms or DEFAULT_TERMS, len(rows))
        choice = choose(columns.grid, goals, judge, each, self.max_terms or each * len(goals))
        drafts = [Draft.of([*map(columns.term, found)], inputs.table) for found in choice.terms]
        scores = np.array([draft.fit(goal) for draft, goal in zip(drafts, goals, strict=True)])
        # Against the other classes' scores as an offset, a logistic fit is a multinomial one.
        for which in [*range(count)] * 3 if count > 2 else []:
            rivals = np.logaddexp.reduce(np.delete(scores, which, axis=0))
            scores[which] = drafts[which].fit(goals[which]._replace(offsets=-rivals))
        sums, _ = whole_points(drafts, [5, 10, 20, 50, 100])
        points = Points("scorecard", y.names, sums, slack=1e-9)
        return Fit(points, round(n * float(choice.cv_errors.mean())), curve=choice.curve)


def fit_sum(
    inputs: Inputs, y: Floats, rng: np.random.Generator, max_terms: int | None = None
) -> tuple[Sum, tuple[CurvePoint, ...]]:
    """Learn a readable sum that predicts a number under squared loss.

    Returns the sum, in the units of ``y``, and root-mean-square errors by number of terms.
    """
    rows = rng.permutation(len(y))[:SEARCH_ROWS]
    inputs, top = inputs.take(rows), float(np.abs(y).max()) or 1.0
    y = y[rows] / top
    mean, spread = float(y.mean()), float(y.std()) or 1.0
    goal = goal_of((y - mean) / spread, np.ones(len(y)), logistic=False)

    def judge(scores: Floats) -> tuple[Floats, Floats]:
        squares = (scores[:, 0] - goal.y[: scores.shape[2]]) ** 2
        return squares, squares

    columns, each = Columns.of(inputs), min(max_terms or DEFAULT_TERMS, len(rows))
    choice = choose(columns.grid, [goal], judge, each, each)
    draft = Draft.of([*map(columns.term, choice.terms[0])], inputs.table)
    draft.fit(goal)
    unit = spread * top
    powers = {unit / 10.0**power: power for power in math.floor(math.log10(unit)) - np.arange(1, 6)}
    (total,), scale = whole_points([draft], [*powers], mean / spread)
    start, *points = (float(f"{whole}e{powers[scale]}") for whole in (total.start, *total.points))
    curve = tuple(
        CurvePoint(at.terms, unit * math.sqrt(at.training_error), unit * math.sqrt(at.cv_error))
        for at in choice.curve
    )
    return Sum(start, total.terms, tuple(points)), curve
