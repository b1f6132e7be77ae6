"""The learners `pla`, `pocket` and `linear`, which turn a table into a points table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.encoder import Inputs
from paclearn.learners.linear.design import (
    Weighed,
    beside,
    design_matrix,
    prices_of,
    round_digits,
    tie_slack,
)
from paclearn.learners.linear.perceptron import (
    DEFAULT_UPDATES,
    POCKET_UPDATES,
    UNLIMITED,
    Walk,
    answers_of,
    dense_rows,
    run_pocket,
    scores_of,
)
from paclearn.learners.linear.rules import best_rule
from paclearn.learners.linear.separation import explain_cap
from paclearn.model.learner import Fit
from paclearn.tables import Labels


@dataclass(frozen=True)
class PlaLearner:
    """The perceptron learning algorithm, on numeric columns as they are.

    It goes round the rows as given, or in one fixed random ``order``. The usual cap is 100,000
    updates, or on a large table 100 or more passes.
    """

    order: Literal["file", "random"] | None = None
    max_updates: int | None = None

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Run until no row is wrong, or to the cap, which the notes then explain."""
        return self.fit_recorded(*_counted(inputs, y), rng)[0]

    def fit_recorded(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> tuple[Fit, Walk]:
        """Fit, and also return the walk, whose ``log[:, 0]`` lists the rows that it updated on.

        The hypothesis, with its rounding and its slack, depends on those rows alone.
        """
        weighed = Weighed.of(inputs)
        walk = Walk(weighed.matrix(inputs.table), y.codes, len(y.names), record=True)
        order = rng.permutation(len(y)) if self.order == "random" else None
        cap, visits = self.max_updates, UNLIMITED
        if cap is None:
            cap, visits = DEFAULT_UPDATES, walk.default_visits
        # Rounding can turn a near tie into a mistake, so only the printed weights may halt.
        while True:
            before = walk.updates
            walk.cycle(order, max_updates=cap, max_visits=walk.visits + visits)
            walk.weights[:], walk.slack = _printable(walk.weights, walk)
            if walk.updates == before or not walk.halted:
                break
        instead = "--learner pocket or linear"
        notes = () if walk.halted else (explain_cap(walk, "--max-updates", instead),)
        points = weighed.rule("pla", y.names, walk.weights, walk.slack)
        return Fit(points, updates=walk.updates, notes=notes), walk


@dataclass(frozen=True)
class PocketLearner:
    """PLA that returns the weights with the fewest (or cheapest) training mistakes on its way.

    It corrects a random mistake, or the next in the file's ``order``; by default 2,000 times.
    """

    order: Literal["file", "random"] | None = None
    max_updates: int | None = None

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Make the updates, or stop sooner if no row is wrong."""
        inputs, y = _counted(inputs, y)
        weighed = Weighed.of(inputs)
        pocket = run_pocket(
            weighed.matrix(inputs.table),
            y.codes,
            len(y.names),
            max_updates=POCKET_UPDATES if self.max_updates is None else self.max_updates,
            rng=None if self.order == "file" else rng,
            prices=prices_of(inputs, y),
        )
        points = weighed.rule("pocket", y.names, *_printable(pocket.weights, pocket.walk))
        return Fit(points, updates=pocket.walk.updates)


@dataclass(frozen=True)
class LinearLearner:
    """Ridge logistic regression, or direct search on the 0/1 loss if that validates better."""

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Fit, and round the weights to four digits, or more where mistakes would be added."""
        weighed = Weighed.of(inputs)
        X, counts = design_matrix(weighed.terms, inputs.table), weighed.counts(inputs.table)
        prices = prices_of(inputs, y)
        rule = best_rule(X, y.codes, len(y.names), prices, rng, counts)
        X = beside(X, counts)
        low, high = (end.toarray() if counts else end for end in (X.min(axis=0), X.max(axis=0)))
        centre = X.mean(axis=0)
        reach, spans = np.maximum(-low, high), high - low

        def mistakes(weights: Floats) -> float:
            answers = answers_of(scores_of(X, weights), tie_slack(weights, reach))
            return float(prices @ (answers != y.codes))

        # One row in ten thousand may be lost to rounding, since no digits would suit a huge table.
        allowed = mistakes(rule.weights) + len(y) / 10_000
        for digits in range(4, 17, 2):
            slopes = round_digits(rule.weights[:, 1:], digits)
            slopes[np.abs(slopes) * spans < 10.0**-digits] = 0.0
            # The constant takes up what rounding moved, which matters for columns far from zero.
            starts = rule.weights[:, 0] + (rule.weights[:, 1:] - slopes) @ centre
            weights = np.column_stack([starts.round(digits - 1), slopes])
            if mistakes(weights) <= allowed:
                break
        note = "Cross-validation preferred a direct search for few mistakes to a smooth fit."
        points = weighed.rule("linear", y.names, weights, tie_slack(weights, reach))
        return Fit(points, cv_mistakes=rule.cv_mistakes, notes=(note,) if rule.searched else ())


def _counted(inputs: Inputs, y: Labels) -> tuple[Inputs, Labels]:
    """Leave out the rows of weight 0, on which a perceptron would otherwise update."""
    if inputs.weights is None or not len(rows := np.flatnonzero(inputs.weights)):
        return inputs, y
    return inputs.take(rows), y.take(rows)


def _printable(weights: Floats, walk: Walk) -> tuple[Floats, float]:
    """Drop the binary noise from sums of rows, and return the slack that goes with them."""
    rows, reach = np.unique(walk.log[:, 0]), np.zeros(walk.X.shape[1])
    for part in np.array_split(rows, len(rows) // 1000 + 1):
        reach = np.maximum(reach, np.abs(dense_rows(walk.X, part)).max(axis=0, initial=0))
    weights = round_digits(weights, 12, np.append(1.0, reach))
    return weights, tie_slack(weights, reach)
