"""The search for a card: a teacher, then the few lines that match it best."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.base import Category, Feature
from paclearn.features.encoder import natural_order
from paclearn.learners.logistic import Outcome
from paclearn.learners.scorecard.columns import Variable, fewest_rows
from paclearn.learners.scorecard.draft import Draft, Grid, Piece
from paclearn.learners.scorecard.form import PAGE_LINES, Form
from paclearn.learners.scorecard.rules import conditions_of, sign_of
from paclearn.learners.scorecard.screening import screened
from paclearn.learners.scorecard.search import best_teacher, survivors
from paclearn.learners.scorecard.shapes import Effect, Shape
from paclearn.learners.scorecard.teacher import Teacher
from paclearn.model.training import CurvePoint
from paclearn.points.conditions import Among, Between
from paclearn.points.terms import Amount, Conjunction, Sum
from paclearn.tables import Table

_LABELS_SHARE = 0.25
"""The labels' part in what the points are fitted to; the rest is the teacher's."""
_SETTLED = 0.02
"""With less than this share of the deviance left, the labels have no luck to smooth away."""
_HARMLESS = 0.001
"""The share of the deviance that rounding may add."""


@dataclass(frozen=True, eq=False)
class Card:
    """A draft that matches a teacher, and that teacher's error on new rows."""

    draft: Draft
    teacher: Teacher
    error: float

    @classmethod
    def search(cls, features: list[Feature], table: Table, outcome: Outcome, form: Form) -> "Card":
        """Find a card of this form for shuffled rows."""
        columns = [Variable.of(feature, table) for feature in screened(features, table, outcome)]
        teacher, error = best_teacher(columns, outcome, form)
        settled = teacher.unexplained < _SETTLED
        share = 1.0 if settled else _LABELS_SHARE
        goal = Outcome(
            share * outcome.y + (1 - share) * teacher.means,
            outcome.weights / teacher.noise,
            outcome.link,
        )
        price = max(
            0.4 * min(1.25 * teacher.unexplained, 1) ** (1 * (outcome.link == "logit")),
            3e-4 * teacher.deviance,
            0.02,
        )
        if len(outcome.y) > 1:
            price *= 2
        pieces = _pieces(teacher, form, price, PAGE_LINES, exact=settled)
        draft = Draft(list(pieces), table, goal, teacher.scores)
        draft.prune(price / 2, form.max_terms or math.inf)
        if len(outcome.y) > 1:
            draft.thin(price * 2)
        return cls(draft, teacher, error)

    def sums(self, grids: Iterable[Grid], shift: float = 0.0) -> tuple[tuple[Sum, ...], Grid]:
        """Round on the first grid that does no harm, or else on the last."""
        for grid in grids:
            sums, harm = self.draft.rounded(grid, shift)
            if harm <= _HARMLESS * self.draft.deviance + min(self.draft.deviance / 20, 1):
                break
        return sums, grid

    def curve(self, mistakes: Callable[[Floats], Floats] | None = None) -> tuple[CurvePoint, ...]:
        """The mean error by number of terms, on the rows as fitted and as if each were left out."""
        optimism = self.teacher.optimism()
        rows, size = slice(optimism.shape[1]), len(self.draft.pieces)
        outcome = self.teacher.given.take(rows)
        constant = np.broadcast_to(self.teacher.given.constant()[:, None], optimism.shape)
        shares = outcome.weights / (outcome.weights.sum() + 1e-30)
        return tuple(
            CurvePoint(
                terms,
                *(
                    float((mistakes or outcome.mistakes)(scores - pull * optimism) @ shares)
                    for pull in (0, terms / (size or 1))
                ),
            )
            for terms, scores in enumerate([constant, *list(self.draft.path(rows))[::-1]])
        )


def _pieces(
    teacher: Teacher, form: Form, price: float, lines: float, *, exact: bool
) -> Iterator[Piece]:
    """Pick a shape for each column, raising the price of a line until all fit the page."""
    terms = form.max_terms or math.inf
    combinations = sum(not isinstance(owner, Variable) for owner in teacher.terms())
    if form.max_terms or combinations > 3 or len(teacher.beta) > 1:
        lines = math.inf
    worths, beta = survivors(teacher, form, 3 * price, min(terms, 0.8 * lines))
    places = teacher.terms()
    # Rows that the teacher is sure of still count a little, or a shape could do anything there.
    weights = teacher.curvatures.mean(axis=0)
    weights = weights + 0.05 * weights.mean() * teacher.given.weights
    effects, options = {}, {}
    for column in (owner for owner in worths if isinstance(owner, Variable)):
        steps = [
            atom.value
            for rule in teacher.rules
            if all(atom.column is column for atom in rule)
            for atom in rule
            if atom.test == "from"
        ]
        scores = beta[:, places[column]].astype(np.float32) @ teacher.design[places[column]]
        effects[column] = Effect(column, scores, weights, steps)
        options[column] = effects[column].shapes(form.direction(column.feature), price)
    rules = [owner for owner in worths if not isinstance(owner, Variable)]
    while True:
        shapes = {
            column: min(own, key=lambda one: one.loss + price * one.effort)
            for column, own in options.items()
        }
        chosen = shapes.values()
        if (
            sum(one.lines for one in chosen) + 2 * len(rules) <= lines
            and sum(one.terms for one in chosen) <= 1.5 * terms + 2
        ):
            break
        price *= 1.15
    influence = {
        owner: float(((beta[:, at] @ teacher.design[at, :2000]).std(axis=1) ** 2).sum())
        for owner, at in places.items()
        if owner in worths
    }
    for column in sorted(shapes, key=lambda one: -influence[one]):
        if shapes[column].lines:
            yield from _column_pieces(effects[column], shapes[column], exact=exact)
    for rule in sorted(rules, key=lambda one: -influence[one]):
        yield Piece(rule, Conjunction(tuple(conditions_of(rule))), sign_of(rule, form) or 0)


def _column_pieces(effect: Effect, shape: Shape, *, exact: bool) -> Iterator[Piece]:
    column, feature = effect.column, effect.column.feature
    for edge, sign in zip(shape.cuts, shape.signs, strict=False):
        cut = effect.cut(edge)
        step = Between(feature, cut, or_blank=not column.gaps and cut <= column.typical)
        yield Piece(column, Conjunction((step,)), sign, is_step=True)
    knots = [effect.knot(edge, exact=exact) for edge in shape.knots]
    for (low, high), sign in zip(pairwise(knots), shape.signs, strict=False):
        if low < high:
            blank = None if column.gaps else column.typical
            yield Piece(column, Amount(feature, high - low, low, high, blank), sign)
    for group in shape.groups:
        assert isinstance(feature, Category)
        among = Among(
            feature.column, tuple(sorted((feature.levels[at] for at in group), key=natural_order))
        )
        yield Piece(column, Conjunction((among,)))
    for gap, rows in column.gaps:
        if rows.sum() >= fewest_rows(len(rows)):
            yield Piece(column, Conjunction((gap,)), is_gap=True)
