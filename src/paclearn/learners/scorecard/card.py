"""The search for a card: a teacher, then the few lines that match it best."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.base import Feature
from paclearn.features.encoder import Inputs
from paclearn.learners.logistic import Outcome, thinned
from paclearn.learners.scorecard.columns import Variable, screened
from paclearn.learners.scorecard.draft import Draft, Piece, Rounding
from paclearn.learners.scorecard.form import BAND_LINES, MOST_COMBINATIONS, PAGE_LINES, Form
from paclearn.learners.scorecard.rules import columns_of, conditions_of, sign_of
from paclearn.learners.scorecard.search import SETTLED, best_teacher
from paclearn.learners.scorecard.shapes import Effect, Shape
from paclearn.learners.scorecard.teacher import Survivors, Teacher
from paclearn.learners.threads import one_blas_thread
from paclearn.model.learner import CurvePoint, Fit
from paclearn.points.points import Points
from paclearn.points.printing import LONGEST_NAME, line_rows
from paclearn.points.risk import Risk
from paclearn.points.terms import Conjunction, Sum
from paclearn.tables import Labels, Table

MOST_ROWS = 40_000
"""The size of the sample that is learnt from: a card gains little from more."""
POINTS_PER_LOG_ODDS = (5, 10, 20, 50, 100)
_LABELS_SHARE, _SHARE_AMONG_MANY = 0.25, 0.6
"""The labels' part in what the points are fitted to; the rest is the teacher's."""
_COLUMN_PRICE, _BEND_PRICE = 3, 4
"""What a column and a slope's bend cost, in lines."""
_LEAST_SHARE = 3e-4
"""The share of the deviance that a line must save, however many rows there are."""
_HARMLESS = 0.001
"""The share of the deviance that rounding may add."""


@dataclass(frozen=True)
class ScorecardLearner(Form):
    """Learns a card of whole-number points; see `Form` for its settings."""

    @one_blas_thread()
    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Learn from these rows, which ``rng`` shuffles."""
        classes, features = len(y.names), self.features(inputs, len(y.names))
        rarity = 1 / np.sqrt(y.counts[y.codes])
        rows, weights = sampled(inputs, rarity, MOST_ROWS // min(max(classes // 3, 1), 3), rng)
        table = inputs.table.take(rows)
        wanted = (y.codes[rows] == np.arange(classes == 2, classes)[:, None]).astype(np.float64)
        card = Card.search(features, table, Outcome(wanted, weights, "logit"), self)
        # The dearer mistake is worth avoiding at lower odds.
        shift = 0.0 if y.costs is None else math.log(y.costs[1] / y.costs[0])
        sums, rounding = card.sums(map(Rounding, POINTS_PER_LOG_ODDS), shift)
        tallies = line_rows(sums[0], table, wanted[0], weights) if classes == 2 else ()
        risk = Risk(1 / rounding.unit, -shift + 0.0)
        points = Points("scorecard", y.names, sums, slack=1e-9, risk=risk, tallies=tallies)
        shares = dict(card.survivors.chosen(rng)) if classes == 2 else {}
        chosen = tuple((name, share) for name, share in shares.items() if name in points.columns)
        # A border that runs along a slope is never exact, however well it fits these rows.
        mistakes = max(round(len(y) * card.error), int(not points.whole))
        return Fit(points, mistakes, curve=card.curve(card.teacher.given.error), chosen=chosen)


def sampled(
    inputs: Inputs, need: Floats, most: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Shuffle the rows, and keep at most so many, by their ``need``; return them with weights.

    Uneven weights are scaled to add up to the number of even rows that would tell as much.
    """
    weights = np.ones(len(inputs)) if inputs.weights is None else inputs.weights
    order = rng.permutation(np.flatnonzero(weights))
    weights = weights[order] / weights.max()
    kept, counts = thinned(need[order] * weights, most)
    weights = weights[kept] * (weights.sum() / (weights @ weights)) * counts
    return order[kept], weights / counts.min()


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
        many, price, terms = len(outcome.y) > 1, _price(teacher), form.max_terms or math.inf
        settled = teacher.unexplained < SETTLED and not many
        share = _SHARE_AMONG_MANY if many else _LABELS_SHARE
        smoothed = teacher.means + share * (teacher.given.y - teacher.means)
        wanted = outcome.y if settled else smoothed.astype(np.float64)
        goal = Outcome(wanted, outcome.weights / teacher.noise, outcome.link)
        free = form.max_conditions == 3 or teacher.combinations > MOST_COMBINATIONS
        page = PAGE_LINES + BAND_LINES * (outcome.link != "logit")
        lines = math.inf if many or free or form.max_terms else page
        survivors = Survivors(teacher, form, _COLUMN_PRICE * price, min(terms, 0.8 * lines))
        pieces = _pieces(survivors, form, price, lines, exact=settled)
        draft = Draft(list(pieces), table, goal, teacher.scores)
        if not many:
            draft.straighten(_BEND_PRICE * price)
        draft.prune(price / 2, terms)
        if many:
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

    def curve(self, measure: Callable[[Floats], float]) -> tuple[CurvePoint, ...]:
        """The error by number of terms, on the first rows as fitted and as if left out."""
        optimism, size = self.teacher.optimism, len(self.draft.pieces) or 1
        constant = np.broadcast_to(self.teacher.given.constant()[:, None], optimism.shape)
        path = [constant, *list(self.draft.path(slice(optimism.shape[1])))[::-1]]
        return tuple(
            CurvePoint(terms, measure(scores), measure(scores - terms / size * optimism))
            for terms, scores in enumerate(path)
        )


def _price(teacher: Teacher) -> float:
    """How much nearer to the teacher, in deviance, a line must bring the card.

    It is low, since the teacher has shrunk the luck away already. It is lower where classes are
    nearly separable, since what a line is worth is then underestimated.
    """
    price = 0.4 * (min(1.25 * teacher.unexplained, 1) if teacher.given.link == "logit" else 1)
    price = max(price, _LEAST_SHARE * teacher.deviance, 0.02)
    return price * min(len(teacher.beta), 3) * teacher.plenty**2


def _pieces(
    survivors: Survivors, form: Form, price: float, lines: float, *, exact: bool
) -> Iterator[Piece]:
    """Pick a shape for each column, raising the price of a line until all fit the page."""
    teacher = survivors.teacher
    # Rows that the teacher is sure of still count a little, or a shape could do anything there.
    weights = teacher.curvatures.mean(axis=0)
    weights = weights + 0.05 * weights.mean() * teacher.given.weights
    ranked = sorted(survivors.terms, key=lambda one: -survivors.scores(one).std())
    options: dict[Effect, list[Shape]] = {}
    for column in (one for one in ranked if isinstance(one, Variable)):
        alone = (rule for rule in teacher.rules if columns_of(rule) == [column])
        steps = [atom.value for rule in alone for atom in rule if atom.test == "from"]
        effect = Effect(column, survivors.scores(column), weights, steps)
        options[effect] = effect.shapes(form, price)
    lines -= 2 * len(survivors.combinations)
    terms = 1.5 * (form.max_terms or math.inf) + 2  # The last fit prunes the rest more exactly.
    while True:
        best = {one: min(own, key=lambda shape: shape.cost(price)) for one, own in options.items()}
        printed = sum(_printed_lines(effect.column, shape) for effect, shape in best.items())
        if printed <= lines and sum(shape.terms for shape in best.values()) <= terms:
            break
        price *= 1.15
    for effect, shape in best.items():
        yield from effect.pieces(shape, exact=exact)
    for rule in (one for one in ranked if isinstance(one, tuple)):
        yield Piece(rule, Conjunction(tuple(conditions_of(rule))), sign_of(rule, form) or 0)


def _printed_lines(column: Variable, shape: Shape) -> float:
    """A shape's lines, with one for a long name, and its part of the footnote on blanks."""
    name = len(column.feature.name)
    footnote = (name + 12) / 65 if shape.knots and not column.gaps else 0
    return shape.lines and shape.lines + name // (LONGEST_NAME + 1) + footnote
