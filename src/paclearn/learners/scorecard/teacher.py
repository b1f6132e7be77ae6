"""The smooth model that a card is made to match.

Searching the labels for lines finds mostly luck. This model has many small terms instead, each
shrunk as far as the evidence says, so what it shows of a column can be trusted.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.learners import logistic
from paclearn.learners.logistic import Outcome
from paclearn.learners.scorecard.columns import CONSTANT, RULE, Variable
from paclearn.learners.scorecard.rules import Rule, columns_of, rows_of

_FIRST_VARIANCES = np.array([1e4, 0.1, 0.05, 0.1, 0.5, 2.0])
"""For a coefficient of each kind, in squared log-odds; amounts have a spread of 1."""
_POOLING = 3.0
"""How many coefficients' worth of say the other columns have in one column's variance."""
_FAR = 2.0
"""In standard deviations of the noise."""
_LEAST_NOISE = 1e-4
_LEFT_OUT_ROWS = 1500


class Teacher:
    """A ridge model whose priors are fitted too, by MacKay's updates of the evidence.

    Term ``j`` belongs to ``owners[j]``: a column, a combination, or None for the constant.
    A rule on one column belongs to that column. ``rules`` lists those of kind `RULE`, which come
    last. For an amount, ``outcome`` has its weights divided by the variance of the noise.
    """

    def __init__(self, columns: Sequence[Variable], outcome: Outcome, ramps: int) -> None:
        self.given = self.outcome = outcome
        bases = [column.basis(ramps) for column in columns]
        self.design = np.vstack([np.ones_like(outcome.weights), *(terms for terms, _ in bases)])
        self.design[1:] -= self.design[1:].mean(axis=1, keepdims=True)
        self.kinds = np.array([CONSTANT, *(kind for _, kinds in bases for kind in kinds)])
        self.owners: list[Variable | Rule | None] = [None]
        for column, (_, kinds) in zip(columns, bases, strict=True):
            self.owners += [column] * len(kinds)
        self.rules: list[Rule] = []
        self.pooled = _FIRST_VARIANCES * (1 if outcome.link == "logit" else 0.3)
        self.variances = self.pooled[self.kinds]
        self.beta: Floats = np.zeros((len(outcome.y), len(self.design)))
        self.beta[:, 0] = outcome.constant()
        self.noise = 1.0
        self._evaluate()
        self._null = self.deviance

    @property
    def unexplained(self) -> float:
        """Its deviance, as a share of a constant's."""
        return self.deviance * self.noise / (self._null + 1e-9)

    @property
    def combinations(self) -> int:
        """The number of its rules that read several columns."""
        return sum(len(columns_of(rule)) > 1 for rule in self.rules)

    def fit(self, rounds: int) -> None:
        """Refit the coefficients and their priors in turn."""
        steps = 3 if len(self.beta) == 1 else 10
        for turn in range(rounds):
            if turn:
                self._update_priors()
            if not turn or (self.outcome.link != "identity" and (turn % 2 or turn == 2)):
                grams = logistic.hessians(self.design, self.curvatures) * self.noise
            self.inverse = logistic.covariances(grams / self.noise, self.variances)
            self.beta = logistic.solve(
                self.design, self.outcome, self.variances, self.beta, self.inverse, steps
            )
            self._evaluate()

    def tame(self) -> None:
        """Draw the amounts that it misses by far towards it, as Huber does, and refit."""
        reach = _FAR * math.sqrt(self.noise)
        y = self.given.y.clip(self.scores - reach, self.scores + reach)
        if not np.array_equal(y, self.given.y):
            self.given, self.outcome = (replace(one, y=y) for one in (self.given, self.outcome))
            self.fit(2)

    def _evaluate(self) -> None:
        self.scores = self.beta.astype(np.float32) @ self.design
        self.means, self.deviance = self.outcome.evaluate(self.scores)
        self.residuals = self.outcome.residuals(self.means)
        self.curvatures = self.outcome.curvatures(self.means)

    @property
    def freedom(self) -> Floats:
        """How far the rows, and not the prior, settle each term; summed over the classes."""
        return np.asarray((1 - self.inverse.diagonal(0, 1, 2) / self.variances).clip(0).sum(axis=0))

    def _update_priors(self) -> None:
        freedom, squares = self.freedom, (self.beta**2).sum(axis=0)
        said = np.bincount(self.kinds, squares / self.variances, len(self.pooled))
        self.pooled *= (said + 0.5) / (np.bincount(self.kinds, freedom, len(self.pooled)) + 0.5)
        fresh = np.array([a is not b for a, b in pairwise(self.owners)], dtype=bool)
        groups = np.append(
            0, fresh | (np.diff(self.kinds) != 0) | (self.kinds[1:] == RULE)
        ).cumsum()
        own = np.bincount(groups, squares)[groups] + _POOLING * self.pooled[self.kinds]
        self.variances[1:] = (own / (np.bincount(groups, freedom)[groups] + _POOLING)).clip(
            1e-8, 100
        )[1:]
        if self.outcome.link != "logit":
            spare = max(len(self.scores[0]) - freedom.sum(), 1)
            pearson = (self.residuals**2 / (self.curvatures + 1e-20)).sum(dtype=float)
            before, self.noise = self.noise, max(float(self.noise * pearson / spare), _LEAST_NOISE)
            self.outcome = replace(self.given, weights=self.given.weights / self.noise)
            self.curvatures = self.curvatures * (before / self.noise)

    def gains(self, offers: Bools, code: int) -> tuple[Floats, Floats]:
        """The slope and the curvature of one class's deviance in new terms, once the rest adapt."""
        curvatures = self.curvatures[code]
        terms = offers.astype(np.float32)
        weighted = terms * curvatures
        overlaps = (weighted @ self.design.T).astype(np.float64)
        fresh = weighted @ terms.T - overlaps @ self.inverse[code] @ overlaps.T
        left = self.design @ self.residuals[code] - self.beta[code] / self.variances
        slopes = terms @ self.residuals[code] - overlaps @ (self.inverse[code] @ left)
        fresh[np.diag_indices(len(fresh))] = np.maximum(
            fresh.diagonal(), 0.02 * weighted.sum(axis=1)
        )
        return slopes, fresh + np.eye(len(fresh)) / max(self.pooled[RULE], 1)

    def add(self, rules: Sequence[Rule]) -> None:
        """Take in more rules, with no points as yet."""
        self.rules = [*self.rules, *rules]
        self.design = np.vstack([self.design, *map(rows_of, rules)], dtype=np.float32)
        self.owners = [
            *self.owners,
            *(rule if len(columns_of(rule)) > 1 else rule[0].column for rule in rules),
        ]
        self.kinds = np.append(self.kinds, np.full(len(rules), RULE))
        self.variances = np.append(self.variances, np.full(len(rules), self.pooled[RULE]))
        self.beta = np.pad(self.beta, ((0, 0), (0, len(rules))))

    def terms(self) -> dict[Variable | Rule, Ints]:
        """The terms of each column and combination."""
        places: dict[Variable | Rule, list[int]] = {}
        for place, owner in enumerate(self.owners):
            if owner is not None:
                places.setdefault(owner, []).append(place)
        return {owner: np.array(terms) for owner, terms in places.items()}

    def drop(self, terms: Ints) -> None:
        """Do without some terms; the others make up for them as far as they can."""
        self.beta, self.inverse = self.beta.copy(), self.inverse.copy()
        logistic.pin(self.beta, self.inverse, terms)
        kept = np.setdiff1d(np.arange(len(self.kinds)), terms)
        first = len(self.kinds) - len(self.rules)
        self.rules = [self.rules[at - first] for at in kept if at >= first]
        self.owners = [self.owners[at] for at in kept]
        self.design, self.kinds, self.variances = (
            self.design[kept],
            self.kinds[kept],
            self.variances[kept],
        )
        self.beta, self.inverse = self.beta[:, kept], self.inverse[:, kept[:, None], kept]
        self._evaluate()

    def optimism(self) -> Floats:
        """How far each leading row's own label has pulled its scores, by one Newton step."""
        rows = slice(max(_LEFT_OUT_ROWS // len(self.beta), 300))
        design = self.design[:, rows]
        spreads = np.array(
            [((one.astype(np.float32) @ design) * design).sum(axis=0) for one in self.inverse]
        )
        leverages = (spreads * self.curvatures[:, rows]).clip(0, 0.95)
        return np.asarray(spreads * self.residuals[:, rows] / (1 - leverages))

    def error(self) -> float:
        """The mean error on rows as if each had been left out."""
        optimism = self.optimism()
        rows = slice(optimism.shape[1])
        mistakes = self.given.take(rows).mistakes(self.scores[:, rows] - optimism)
        return float(mistakes @ self.given.weights[rows] / (self.given.weights[rows].sum() + 1e-30))
