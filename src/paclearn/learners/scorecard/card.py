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
from paclearn.learners.scorecard.columns import Variable
from paclearn.learners.scorecard.draft import Draft, Piece, Rounding
from paclearn.learners.scorecard.form import BAND_LINES, MOST_COMBINATIONS, PAGE_LINES, Form
from paclearn.learners.scorecard.rules import columns_of, conditions_of, sign_of
from paclearn.learners.scorecard.screening import screened
from paclearn.learners.scorecard.search import SETTLED, best_teacher
from paclearn.learners.scorecard.shapes import Effect, Shape
from paclearn.learners.scorecard.teacher import Survivors, Teacher
from paclearn.model.training import CurvePoint
from paclearn.points.conditions import Among, Between
from paclearn.points.printing import LONGEST_NAME
from paclearn.points.terms import Amount, Conjunction, Sum
from paclearn.tables import Table

_LABELS_SHARE = 0.25
"""The labels' part in what the points are fitted to; the rest is the teacher's."""
_COLUMN_PRICE = 3
"""What a column costs, in lines: at least, and for each `_GAIN` of deviance explained."""
_GAIN = 250
_LEAST_SHARE = 3e-4
"""The share of the deviance that a line must save, however many rows there are."""
_ROWS_FOR_FULL_PRICE = 100
_HARMLESS = 0.001
"""The share of the deviance that rounding may add."""


@dataclass(frozen=True, eq=False)
class Card:
    """A draft that matches a teacher, and that teacher's error on new rows."""

    draft: Draft
    teacher: Teacher
    survivors: Survivors
    error: float

    @classmethod
    def search(cls, features: list[Feature], table: Table, outcome: Outcome, form: Form) -> "Card":
        """Find a card of this form for shuffled rows."""
        columns = [Variable.of(feature, table) for feature in screened(features, table, outcome)]
        teacher, error = best_teacher(columns, outcome, form)
        settled = teacher.unexplained < SETTLED and len(outcome.y) == 1
        smoothed = teacher.means + _LABELS_SHARE * (teacher.given.y - teacher.means)
        wanted = outcome.y if settled else smoothed.astype(np.float64)
        goal = Outcome(wanted, outcome.weights / teacher.noise, outcome.link)
        price, terms = _price(teacher), form.max_terms or math.inf
        paged = not form.max_terms and len(outcome.y) == 1 and form.max_conditions != 3
        page = PAGE_LINES + BAND_LINES * (outcome.link != "logit")
        lines = page if paged and teacher.combinations <= MOST_COMBINATIONS else math.inf
        # Beside strong columns, a weak one is more likely luck, and adds little if it is not.
        gain = teacher.deviance * (1 / (teacher.unexplained + 1e-9) - 1)
        dearer = min(max(gain / _GAIN, 1), 3) if len(outcome.y) == 1 else 1
        survivors = Survivors(
            teacher, form, _COLUMN_PRICE * dearer * price, min(terms, 0.8 * lines)
        )
        pieces = _pieces(survivors, form, price, lines, exact=settled)
        draft = Draft(list(pieces), table, goal, teacher.scores)
        if len(outcome.y) == 1:
            draft.straighten(1.5 * price)
        draft.prune(price / 2, terms)
        if len(outcome.y) > 1:
            draft.thin(price)
        return cls(draft, teacher, survivors, error)

    def sums(
        self, roundings: Iterable[Rounding], shift: float = 0.0
    ) -> tuple[tuple[Sum, ...], Rounding]:
        """Use the first rounding that does no harm, or else the last."""
        for rounding in roundings:
            sums, harm = self.draft.rounded(rounding, shift)
            if harm <= _HARMLESS * self.draft.deviance + min(self.draft.deviance / 20, 1):
                break
        return sums, rounding

    def curve(self, mistakes: Callable[[Floats], Floats] | None = None) -> tuple[CurvePoint, ...]:
        """The mean error by number of terms, on the rows as fitted and as if each were left out."""
        optimism = self.teacher.optimism()
        rows, size = slice(optimism.shape[1]), len(self.draft.pieces)
        outcome = self.teacher.given.take(rows)
        constant = np.broadcast_to(self.teacher.given.constant()[:, None], optimism.shape)
        shares = outcome.weights / (outcome.weights.sum() + 1e-30)

        def error(scores: Floats) -> float:
            return float((mistakes or outcome.mistakes)(scores) @ shares)

        return tuple(
            CurvePoint(terms, error(scores), error(scores - terms / (size or 1) * optimism))
            for terms, scores in enumerate([constant, *list(self.draft.path(rows))[::-1]])
        )


def _price(teacher: Teacher) -> float:
    """How much nearer to the teacher, in deviance, a line must bring the card.

    It is low, since the teacher has shrunk the luck away already. It is lower where classes are
    nearly separable, since what a line is worth is then underestimated.
    """
    price = 0.4 * (min(1.25 * teacher.unexplained, 1) if teacher.given.link == "logit" else 1)
    price, (classes, rows) = max(price, _LEAST_SHARE * teacher.deviance, 0.02), teacher.scores.shape
    if classes == 1:
        return price
    # With a few rows of each class, no one column stands out, though together they tell much.
    return price * min(classes, 3) * min(rows / (_ROWS_FOR_FULL_PRICE * classes**0.5), 1) ** 2


def _pieces(
    survivors: Survivors, form: Form, price: float, lines: float, *, exact: bool
) -> Iterator[Piece]:
    """Pick a shape for each column, raising the price of a line until all fit the page."""
    teacher = survivors.teacher
    # Rows that the teacher is sure of still count a little, or a shape could do anything there.
    weights = teacher.curvatures.mean(axis=0)
    weights = weights + 0.05 * weights.mean() * teacher.given.weights
    effects, options, influence = {}, {}, {}
    for column in survivors.columns:
        alone = (rule for rule in teacher.rules if columns_of(rule) == [column])
        steps = [atom.value for rule in alone for atom in rule if atom.test == "from"]
        scores = survivors.scores(column)
        effects[column], influence[column] = Effect(column, scores, weights, steps), scores.std()
        options[column] = effects[column].shapes(form, price)
    lines -= 2 * len(survivors.combinations)
    terms = 1.5 * (form.max_terms or math.inf) + 2  # The last fit prunes the rest more exactly.
    while True:
        shapes = [
            min(own, key=lambda one: one.loss + price * one.effort) for own in options.values()
        ]
        if (
            sum(map(_printed_lines, options, shapes)) <= lines
            and sum(one.terms for one in shapes) <= terms
        ):
            break
        price *= 1.15
    for column, shape in sorted(
        zip(options, shapes, strict=True), key=lambda one: -influence[one[0]]
    ):
        if shape.lines:
            yield from _column_pieces(effects[column], shape, exact=exact)
    for rule in sorted(survivors.combinations, key=lambda one: -survivors.scores(one).std()):
        yield Piece(rule, Conjunction(tuple(conditions_of(rule))), sign_of(rule, form) or 0)


def _printed_lines(column: Variable, shape: Shape) -> float:
    """A shape's lines, with one for a long name, and its part of the footnote on blanks."""
    name = len(column.feature.name)
    footnote = (name + 12) / 65 if shape.knots and not column.gaps else 0
    return shape.lines and shape.lines + name // (LONGEST_NAME + 1) + footnote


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
        names = sorted((feature.levels[at] for at in group), key=natural_order)
        rest = set(column.levels.tolist()).difference(*shape.groups)
        other = feature.levels[rest.pop()] if len(rest) == 1 else None
        yield Piece(column, Conjunction((Among(feature.column, tuple(names), other=other),)))
    for gap, _ in column.gaps:
        if gap not in column.rare_gaps:
            yield Piece(column, Conjunction((gap,)), is_gap=True)
