"""The smooth model that a card is made to match.

Searching the labels for lines finds mostly luck. This model has many small terms instead, each
shrunk as far as the evidence says, so what it shows of a column can be trusted.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Self

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.learners import logistic
from paclearn.learners.logistic import Outcome, Posterior
from paclearn.learners.scorecard.columns import CONSTANT, RULE, Variable
from paclearn.learners.scorecard.form import Form
from paclearn.learners.scorecard.rules import Rule, columns_of, rows_of

_FIRST_VARIANCES = np.array([1e4, 0.1, 0.05, 0.1, 0.5, 2.0])
"""For a coefficient of each kind, in squared log-odds; amounts have a spread of 1."""
_POOLING = 3.0
"""How many coefficients' worth of say the other columns have in one column's variance."""
_FAR = 2.0
"""In standard deviations of the noise."""
_LEAST_NOISE = 1e-4
_PLENTY = 100
_ROWS_TO_TELL = 500
_LEFT_OUT_ROWS = 1500
_CONTRARY_PRICE = 5.0
_REDRAWS = 20


class Teacher:
    """A ridge model whose priors are fitted too, by MacKay's updates of the evidence.

    Term ``j`` comes from ``sources[j]``: a column, a rule, or None for the constant. It starts
    with each column's own effect, in as much detail as the rows and the time allow. For an amount,
    ``outcome`` is the ``given`` one with its weights divided by the variance of the noise.
    """

    def __init__(self, columns: Sequence[Variable], outcome: Outcome) -> None:
        y, weights = outcome.y.astype(np.float32), outcome.weights.astype(np.float32)
        self.given = self.outcome = outcome = Outcome(y, weights, outcome.link)
        # The rows that tell anything: those outside the commonest class, or above 0.
        telling, counts = int(np.count_nonzero(y)), y.sum(axis=1)
        if outcome.link == "logit":
            telling = int(min(len(weights) - counts.max(), counts.sum()))
        room = 500 / len(y) ** 0.3 / (len(columns) + 1)
        ramps = int(min(max(telling ** (1 / 3), 4), 12, max(room - 1, 2)))
        bases = {column: column.basis(ramps) for column in columns}
        self.design = np.vstack([np.ones_like(weights), *(terms for terms, _ in bases.values())])
        self.design[1:] -= self.design[1:].mean(axis=1, keepdims=True)
        self.kinds = np.array([CONSTANT, *(kind for _, kinds in bases.values() for kind in kinds)])
        self.sources: list[Variable | Rule | None] = [None]
        self.sources += [column for column, (_, kinds) in bases.items() for _ in kinds]
        # With a few rows of each class, no one column stands out, though together they tell much.
        # So the priors start wider, and a card pays less for its lines.
        self.plenty = min(len(weights) / (_PLENTY * len(y) ** 0.5), 1) if len(y) > 1 else 1
        self.pooled = _FIRST_VARIANCES * (1 / self.plenty if outcome.link == "logit" else 0.3)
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
    def rules(self) -> list[Rule]:
        """Its steps and combinations, whose terms come last."""
        return [source for source in self.sources if isinstance(source, tuple)]

    @property
    def combinations(self) -> int:
        """The number of its rules that read several columns."""
        return sum(len(columns_of(rule)) > 1 for rule in self.rules)

    def fit(self, rounds: int = 6) -> Self:
        """Refit the coefficients and their priors in turn."""
        steps, amount = 3 if len(self.beta) == 1 else 10, self.given.link != "logit"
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
            # Priors are slow to settle only among many classes, or where few mistakes remain.
            if turn == 3 and len(self.beta) == 1 and (amount or self.unexplained > 0.25):
                break
        return self

    def tame(self) -> None:
        """Draw the amounts that it misses by far towards it, as Huber does, and refit."""
        before = math.inf
        while self.noise < before / 2:  # A wild amount hides lesser ones, and is drawn in by turns.
            before, reach = self.noise, _FAR * math.sqrt(self.noise)
            y = self.given.y.clip(self.scores - reach, self.scores + reach)
            self.given, self.outcome = (replace(one, y=y) for one in (self.given, self.outcome))
            self.fit(2)
        self._null = self.given.evaluate(self.given.constant()[:, None])[1]

    def _evaluate(self) -> None:
        vars(self).pop("optimism", None)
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
        fresh = np.array([a is not b for a, b in pairwise(self.sources)], dtype=bool)
        groups = np.append(0, fresh | (np.diff(self.kinds) != 0)).cumsum()
        own = np.bincount(groups, squares)[groups] + _POOLING * self.pooled[self.kinds]
        own /= np.bincount(groups, freedom)[groups] + _POOLING
        self.variances[1:] = own[1:].clip(1e-8, 100)
        if self.outcome.link != "logit":
            spare = max(len(self.scores[0]) - freedom.sum(), 1)
            pearson = (self.residuals**2 / (self.curvatures + 1e-20)).sum(dtype=float)
            before, self.noise = self.noise, max(float(self.noise * pearson / spare), _LEAST_NOISE)
            self.outcome = replace(self.given, weights=self.given.weights / self.noise)
            self.curvatures = self.curvatures * (before / self.noise)

    def gains(self, terms: Floats, code: int) -> tuple[Floats, Floats]:
        """The slope and the curvature of one class's deviance in new terms, once the rest adapt."""
        curvatures = self.curvatures[code]
        weighted = terms * curvatures
        overlaps = (weighted @ self.design.T).astype(np.float64)
        fresh = weighted @ terms.T - overlaps @ self.inverse[code] @ overlaps.T
        left = self.design @ self.residuals[code] - self.beta[code] / self.variances
        slopes = terms @ self.residuals[code] - overlaps @ (self.inverse[code] @ left)
        np.fill_diagonal(fresh, np.maximum(fresh.diagonal(), 0.02 * weighted.sum(axis=1)))
        return slopes, fresh + np.eye(len(fresh)) / max(self.pooled[RULE], 1)

    def costs(self, term: Floats, code: int, points: float) -> Floats:
        """What it costs for a new term to give each row its points, once the rest adapt."""
        curvatures = self.curvatures[code]
        imitation = self.inverse[code] @ (self.design @ (term * curvatures))
        shift = points * (imitation.astype(np.float32) @ self.design)
        return np.asarray(points * (curvatures * (points - 2 * shift) - 2 * self.residuals[code]))

    def add(self, rules: Sequence[Rule]) -> Self:
        """Take in more rules, with no points as yet."""
        self.sources = [*self.sources, *rules]
        self.design = np.vstack([self.design, *map(rows_of, rules)], dtype=np.float32)
        self.kinds = np.append(self.kinds, np.full(len(rules), RULE))
        self.variances = np.append(self.variances, np.full(len(rules), self.pooled[RULE]))
        self.beta = np.hstack([self.beta, np.zeros((len(self.beta), len(rules)))])
        return self

    def terms(self) -> dict[Variable | Rule, Ints]:
        """The terms of each column and combination. A rule on one column belongs to that column."""
        places: dict[Variable | Rule, list[int]] = {}
        for place, source in enumerate(self.sources):
            alone = columns_of(source) if isinstance(source, tuple) else []
            if source is not None:
                places.setdefault(alone[0] if len(alone) == 1 else source, []).append(place)
        return {owner: np.array(terms) for owner, terms in places.items()}

    def posterior(self) -> Posterior:
        """A copy of its fit, in which to try doing without terms."""
        return Posterior(self.beta, self.inverse)

    def keep(self, fit: Posterior) -> None:
        """Do without the terms that have been fixed in a posterior."""
        if not (kept := fit.free).all():
            self.sources, self.design = list(compress(self.sources, kept)), self.design[kept]
            self.kinds, self.variances = self.kinds[kept], self.variances[kept]
            self.beta, self.inverse = fit.beta[:, kept], fit.inverse[:, kept][:, :, kept]
            self._evaluate()

    @cached_property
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
        """The share of mistakes on rows as if each had been left out; 0 for an amount."""
        scores = self.scores[:, : self.optimism.shape[1]] - self.optimism
        return self.given.error(scores) if self.given.link == "logit" else 0.0


class Survivors:
    """What is left once each column and combination is worth its price, and few enough remain.

    The one that is missed least goes first, and ``fit`` makes up for those that have gone. With
    one score, the weakest also go until together they are worth more than noise would be.
    """

    def __init__(self, teacher: Teacher, form: Form, price: float, most: float) -> None:
        self.teacher, self.price = teacher, price
        self.terms, self.fit = teacher.terms(), teacher.posterior()
        # A column that pulls against its own rates is hard to defend, so it must be worth more.
        dearer: dict[Variable | Rule, float] = {}
        if len(teacher.beta) == 1 and 0 < price < _CONTRARY_PRICE:
            rates = teacher.given.y[0] - teacher.given.y.mean()
            contrary = [one for one in self.columns if self.scores(one)[0] @ rates < 0]
            dearer = dict.fromkeys(contrary, _CONTRARY_PRICE - price)

        def worth(owner: Variable | Rule) -> float:
            return self.fit.worth(self.terms[owner]) - dearer.get(owner, 0)

        worths = {owner: worth(owner) for owner in self.terms}
        # On average, noise is worth its freedom. Weak columns count for more with two classes,
        # above all where rows are few or nearly separable, or where only the bound matters.
        luck = 1.5 if teacher.given.link != "logit" else 0.0
        if teacher.given.is_binary:
            luck = min(4 * teacher.unexplained, len(teacher.given.weights) / _ROWS_TO_TELL, 1)
        by_luck, surplus = luck * teacher.freedom * (price > 0 and form.max_conditions != 3), 0.0
        while worths:
            weakest = min(worths, key=worths.__getitem__)
            # A worth mostly rises as others go, so only the least needs to be measured again.
            stale, worths[weakest] = worths[weakest], worth(weakest)
            if worths[weakest] > stale + 1e-3:
                continue
            read = [*self.columns, *(atom.column for rule in self.combinations for atom in rule)]
            surplus += stale + dearer.get(weakest, 0) - by_luck[self.terms[weakest]].sum()
            pays = stale > price and surplus > 0
            if pays and len(worths) <= most and form.admits(one.feature for one in read):
                break
            self.fit.drop(self.terms.pop(weakest))
            del worths[weakest]

    @property
    def columns(self) -> list[Variable]:
        """The columns that keep an effect of their own."""
        return [owner for owner in self.terms if isinstance(owner, Variable)]

    @property
    def combinations(self) -> list[Rule]:
        """The rules on several columns."""
        return [owner for owner in self.terms if not isinstance(owner, Variable)]

    def scores(self, owner: Variable | Rule) -> Floats:
        """One survivor's part of each class's scores."""
        terms = self.terms[owner]
        return np.asarray(self.fit.beta[:, terms].astype(np.float32) @ self.teacher.design[terms])

    def chosen(self, rng: np.random.Generator) -> Iterator[tuple[str, float]]:
        """How often each column stays worth its price when the rows are redrawn, to first order."""
        residuals, inverse = self.teacher.residuals[0][:, None], self.fit.inverse[0]
        flips = rng.integers(2, size=(len(residuals), _REDRAWS), dtype=np.int8) * 2 - 1
        betas = self.fit.beta.T + inverse @ (self.teacher.design @ (residuals * flips))
        for column in self.columns:
            at = self.terms[column]
            worths = (betas[at] * np.linalg.solve(inverse[at[:, None], at], betas[at])).sum(axis=0)
            yield column.feature.columns[0], float(np.mean(worths > self.price))
