"""From an online learner's slots to a hypothesis that names its terms."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.base import Category, Feature, Number
from paclearn.features.encoder import Encoder
from paclearn.features.fragments import spelled
from paclearn.learners.linear.design import round_digits, weighted_sum
from paclearn.model.hypothesis import Classifier
from paclearn.points.conditions import Among, Blank
from paclearn.points.points import Points
from paclearn.points.terms import Amount, Conjunction, Term
from paclearn.points.text import POINTS, Lexicon, TextFilter
from paclearn.privacy import FEWEST_ROWS
from paclearn.tables import Labels, Table
from paclearn.verbs.stream import kernels
from paclearn.verbs.stream.learner import OnlineLearner, first_slot


def printable(learner: OnlineLearner) -> tuple[Encoder, Classifier]:
    """Round the present weights, leaving out what too few rows had. It needs two classes."""
    labels = Labels.of(Table.from_columns({"label": learner.classes}), "label")
    if len(labels.names) == 2:
        weights = learner.weights * np.float32(POINTS if labels.codes[1] else -POINTS)
    else:
        weights = learner.weights[np.argsort(labels.codes)] * np.float32(POINTS)
    starts = weights[:, kernels.CONSTANT_SLOT].astype(float) * kernels.CONSTANT
    features: list[Feature] = []
    terms: list[Term] = []
    points: list[Floats] = []
    for place, column in enumerate(learner.columns):
        own = weights[:, first_slot(place) : first_slot(place + 1)].astype(float)
        if column.role == "number":
            features.append(Number(column.name, (column.style and column.style.unit) or ""))
            terms.append(Conjunction((Blank(features[-1]),)))
            points.append(own[:, 1].round())
            count, mean, squares = learner.moments[place, :3]
            if 0 < squares < np.inf:
                deviation = np.sqrt(squares / count)
                amount = _amount(features[-1], learner.moments[place], deviation)
                terms.append(amount)
                points.append(round_digits(own[:, 0] / deviation, 4))
                starts -= points[-1] * (mean - (amount.low or 0))
        elif column.role == "category":
            common = {
                level: own[:, 2 + at].round()
                for at, (level, rows) in enumerate(column.levels.items())
                if rows >= FEWEST_ROWS
            }
            features.append(Category(column.name, tuple(sorted(common))))
            terms += [Conjunction((Among(column.name, (level,)),)) for level in sorted(common)]
            points += [common[level] for level in sorted(common)]
    sums = tuple(weighted_sum(terms, line) for line in np.column_stack([starts.round(), *points]))
    table = Points("online", labels.names, sums)
    lexicons = [_lexicon(learner, place, weights) for place in learner.having("text")]
    lexicons = [lexicon for lexicon in lexicons if lexicon.fragments]
    hypothesis = TextFilter(table, tuple(lexicons)) if lexicons else table
    encoder = Encoder(
        tuple(features),
        tuple(lexicon.column for lexicon in lexicons),
        tuple(learner.columns[place].name for place in learner.having("identifier")),
        styles=tuple(style for style in learner.styles() if style.kind == "number"),
    )
    return encoder.narrowed(hypothesis.columns), hypothesis


def _amount(feature: Feature, moments: Floats, deviation: float) -> Amount:
    """Clip a number as the learner does, on the sides where that has mattered."""
    marks = moments[kernels.MEAN] + np.array([-kernels.CLIP, 0, kernels.CLIP]) * deviation
    places = 2 - int(np.floor(np.log10(deviation)))
    low, mean, high = (round(mark, places) for mark in marks.tolist())
    return Amount(
        feature,
        low=low if moments[kernels.LEAST] < low else None,
        high=high if moments[kernels.GREATEST] > high else None,
        blank=mean,
    )


def _lexicon(learner: OnlineLearner, place: int, weights: Floats) -> Lexicon:
    votes, owners = learner.ledger[:, kernels.VOTES], learner.ledger[:, kernels.OWNER]
    slots = np.flatnonzero((votes >= FEWEST_ROWS) & (owners == place))
    slots = slots[weights[:, slots].round().any(axis=0)]
    telling = np.abs(weights[:, slots]).max(axis=0) * votes[slots] ** 0.25
    slots = slots[np.argsort(-telling, kind="stable")]
    fragments = tuple(spelled(learner.ledger[slots, :4]).tolist())
    return Lexicon(learner.columns[place].name, fragments, weights[:, slots].round().astype(int))
