"""Learning a card for classes."""

import math
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.encoder import Inputs
from paclearn.learners.logistic import Outcome, thinned
from paclearn.learners.scorecard.card import Card
from paclearn.learners.scorecard.draft import Rounding
from paclearn.learners.scorecard.form import Form
from paclearn.learners.threads import one_blas_thread
from paclearn.model.learner import Fit
from paclearn.points.points import Points
from paclearn.points.printing import line_rows
from paclearn.points.risk import Risk
from paclearn.tables import Labels

MOST_ROWS = 40_000
"""The size of the sample that is learnt from: a card gains little from more."""
POINTS_PER_LOG_ODDS = (5, 10, 20, 50, 100)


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
        return Fit(points, mistakes, curve=card.curve(), chosen=chosen)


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
