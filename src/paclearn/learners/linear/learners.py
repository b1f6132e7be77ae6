"""The learners `pla`, `pocket` and `linear`, which turn a table into a points table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.encoder import Inputs
from paclearn.hypotheses.points import Points
from paclearn.hypotheses.terms import Term
from paclearn.learners.base import Fit
from paclearn.learners.linear.design import (
    design_matrix,
    linear_terms,
    round_digits,
    tie_slack,
    weighted_sum,
)
from paclearn.learners.linear.perceptron import UNLIMITED, Walk
from paclearn.learners.linear.pocket import run_pocket
from paclearn.tables import Labels
from paclearn.wording import counted, listed, quoted

PLA_UPDATES = 100_000
POCKET_UPDATES = 2_000
_PLA_CELLS = 10**9  # The default also limits passes, since late updates can take a pass each.


@dataclass(frozen=True)
class PlaLearner:
    """The perceptron learning algorithm, on numeric columns as they are.

    Parameters
    ----------
    order : {"file", "random"}, optional
        Go round the rows as given (the default), or in one fixed random cycle.
    max_updates : int, optional
        The cap. By default 100,000 updates, or on a large table 100 or more passes.
    """

    order: Literal["file", "random"] | None = None
    max_updates: int | None = None

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Run until no row is wrong, or to the cap, which the notes then explain."""
        return self.fit_recorded(inputs, y, rng)[0]

    def fit_recorded(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> tuple[Fit, Walk]:
        """Fit, and also return the walk, whose ``log[:, 0]`` lists the rows that it updated on.

        The hypothesis, with its rounding and its slack, depends on those rows alone.
        """
        terms = linear_terms(inputs)
        walk = Walk(design_matrix(terms, inputs.table), y.codes, len(y.names), record=True)
        order = rng.permutation(len(y)) if self.order == "random" else None
        cap, visits = self.max_updates, UNLIMITED
        if cap is None:
            cap, visits = PLA_UPDATES, max(_PLA_CELLS // (walk.weights.size + 16), 100 * len(y))
        # Rounding can turn a near tie into a mistake, so only the printed weights may halt.
        settled = -1
        while settled < walk.updates:
            settled = walk.updates
            walk.cycle(order, max_updates=cap, max_visits=visits)
            walk.weights, walk.slack = _printable(walk.weights, walk)
        notes = _unused_texts(inputs)
        if not walk.halted:
            notes += (f"PLA stopped at its cap, after {counted(walk.updates, 'update')}.",)
        points = _points("pla", terms, walk.weights, walk.slack, y)
        return Fit(points, updates=walk.updates, notes=notes), walk


@dataclass(frozen=True)
class PocketLearner:
    """PLA that returns the weights with the fewest (or cheapest) training mistakes on its way.

    Parameters
    ----------
    order : {"file", "random"}, optional
        Correct the next mistake in the rows' order, or (the default) a random one.
    max_updates : int, optional
        The updates to make; by default 2,000.
    """

    order: Literal["file", "random"] | None = None
    max_updates: int | None = None

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Make the updates, or stop sooner if no row is wrong."""
        terms = linear_terms(inputs)
        pocket = run_pocket(
            design_matrix(terms, inputs.table),
            y.codes,
            len(y.names),
            max_updates=POCKET_UPDATES if self.max_updates is None else self.max_updates,
            rng=None if self.order == "file" else rng,
            prices=y.weights,
        )
        points = _points("pocket", terms, *_printable(pocket.weights, pocket.walk), y)
        return Fit(points, updates=pocket.walk.updates, notes=_unused_texts(inputs))


@dataclass(frozen=True)
class LinearLearner:
    """The best linear rule that cross-validation finds."""

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Fit a ridge rule."""
        terms = linear_terms(inputs)
        X = design_matrix(terms, inputs.table)
        centre, scale = X.mean(axis=0), X.std(axis=0) + (np.ptp(X, axis=0) == 0)
        Z = np.column_stack([np.ones(len(X)), (X - centre) / scale])
        signs = 2.0 * np.eye(len(y.names))[y.codes][:, int(len(y.names) == 2) :] - 1
        weights = np.linalg.solve(Z.T @ Z + np.eye(Z.shape[1]), Z.T @ signs).T
        weights[:, 1:] = round_digits(weights[:, 1:] / scale, 4)
        weights[:, 0] = np.round(weights[:, 0] - weights[:, 1:] @ centre, 4)
        slack = tie_slack(weights, np.abs(X).max(axis=0))
        return Fit(_points("linear", terms, weights, slack, y), notes=_unused_texts(inputs))


def _printable(weights: Floats, walk: Walk) -> tuple[Floats, float]:
    """Drop the binary noise from sums of rows, and return the slack that goes with them."""
    reach = np.abs(walk.X[np.unique(walk.log[:, 0])]).max(axis=0, initial=0.0)
    weights = round_digits(weights, 12, np.append(1.0, reach))
    return weights, tie_slack(weights, reach)


def _points(learner: str, terms: list[Term], weights: Floats, slack: float, y: Labels) -> Points:
    return Points(
        learner, y.names, tuple(weighted_sum(terms, line) for line in weights), 0.0, slack
    )


def _unused_texts(inputs: Inputs) -> tuple[str, ...]:
    names = [quoted(name) for name in inputs.encoder.texts]
    if not names:
        return ()
    return (f"This learner does not read free text, so it left out {listed(names)}.",)
