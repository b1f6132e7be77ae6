"""The best sum of each size: add the best term, refit, and drop a term whenever that pays."""

from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.learners.scorecard.columns import Columns
from paclearn.learners.scorecard.fit_kernels import Objective, best_proposal, refit
from paclearn.learners.scorecard.proposal_kernels import AMOUNTS, UNUSED, VARIANTS, Pools, propose

OVERSHOOT = 4
"""Terms grown beyond the limit, for pruning to choose among."""
PATIENCE = 3
"""Growth stops after this many idle terms in a row."""


@dataclass(frozen=True)
class Style:
    """How to search.

    ``caution`` multiplies the prices of terms, and ``class_weights`` the weights of negative and
    positive rows. ``beam`` conjunctions of each length are extended, and ``revisions`` present
    terms reconsidered, at each step. A term that gains less than ``least_gain`` is idle.
    """

    ridge: float
    caution: float = 1.0
    class_weights: tuple[int, int] = (1, 1)
    beam: int = 2
    revisions: int = 1
    least_gain: float = 1.5
    amounts: bool = True

    def aim(self, goal: Objective) -> Objective:
        """The goal with this style's ridge and weights."""
        factors = np.array(self.class_weights, np.float32)[(goal.y > 0).astype(np.intp)]
        return goal._replace(weights=goal.weights * factors, ridge=self.ridge)


@dataclass(frozen=True, eq=False)
class Step:
    """A fitted sum: its terms, their coefficients, and its score on every row."""

    objective: float
    terms: Ints
    beta: Floats
    scores: Floats


def grow(columns: Columns, goal: Objective, style: Style, most: int) -> list[Step]:
    """Return the best sum met of each size, from no terms up to at most ``most``."""
    search = _Search(columns, style.aim(goal), style, most + OVERSHOOT + 1)
    idle = 0
    for turn in range(2 * (most + OVERSHOOT)):
        gain = search.add(turn)
        idle = 0 if gain > style.least_gain * (1 if goal.logistic else search.noise) else idle + 1
        while gain and search.drop_if_it_pays():
            pass
        if not gain or idle == PATIENCE or search.size == len(search.beta):
            break
    while search.size > 2:
        search.drop()
    return search.path[: most + 1]


class _Search:
    """A sum that grows and shrinks. Its size counts the constant."""

    def __init__(self, columns: Columns, goal: Objective, style: Style, room: int) -> None:
        self.columns, self.goal, self.style, self.size = columns, goal, style, 1
        self.terms = np.full((room, 6), UNUSED)
        self.beta, self.paid = np.zeros((2, room))
        self.design = np.ones((room, len(goal.y)), np.float32)
        self.fit, self.inverse = np.empty((3, len(goal.y)), np.float32), np.empty((room, room))
        shape = (VARIANTS + style.revisions, max(6, 2 * style.beam))
        self.pools = Pools(np.empty((*shape, 6), np.int64), np.empty(shape), np.empty(shape))
        self.path: list[Step] = []
        self._refit()

    def add(self, turn: int) -> float:
        """Add the best term on offer and return its gain, or 0 if there is none."""
        columns, size, ridge, pools = self.columns, self.size, self.goal.ridge, self.pools
        pools.merits.fill(0)
        noise = self.noise * self.style.caution
        propose(
            columns.bins, self.terms, self.design[:size], self.beta, self.fit,
            ridge, noise, self.style.beam, turn, pools,
        )  # fmt: skip
        pools.merits[AMOUNTS] *= self.style.amounts
        offered = pools.terms.reshape(-1, 6)
        winner, gain = best_proposal(
            offered, pools.merits.ravel(), pools.prices.ravel(),
            columns.codes, columns.values, columns.bins.knots,
            self.design[: size + 1], self.beta, self.fit, self.inverse, self.paid,
            ridge, self.margin,
        )  # fmt: skip
        if gain:
            self.terms[size], self.beta[size] = offered[winner], 0
            self.paid[size] = pools.prices.flat[winner]
            self.size += 1
            self._refit()
        return gain

    def drop_if_it_pays(self) -> bool:
        """Drop an older term if that beats the best sum of the smaller size; say if it did."""
        if not 0 < self.weakest < self.size - 1:
            return False
        dearer = max(self.paid[self.size - 1] - self.paid[self.weakest], 0.0)
        bar = self.path[self.size - 2].objective - self.margin - dearer
        if self.objective + self.loss >= bar:
            return False
        self.drop()
        if self.objective < bar:
            return True
        self.size += 1  # The estimate of the loss was too low.
        self._refit()
        return False

    def drop(self) -> None:
        """Drop the term that is missed least, moving it to just past the end."""
        size, j = self.size, self.weakest
        self.beta[:size] -= self.beta[j] / self.inverse[j, j] * self.inverse[j, :size]
        for rows in (self.terms, self.beta, self.paid, self.design):
            rows[j : size - 1], rows[size - 1] = rows[j + 1 : size], rows[j].copy()
        self.size -= 1
        self._refit()

    def _refit(self) -> None:
        size, (scores, residuals, curvatures) = self.size, self.fit
        self.objective = refit(self.design[:size], self.beta, self.goal, self.fit, self.inverse)
        # How large a gain luck gives: it fades as the fit becomes exact.
        spread = float((curvatures * self.goal.weights).sum())
        self.noise = min(float((residuals * residuals).sum()) / (spread + 1e-12), 1.0)
        self.margin = self.noise + 2e-4 * self.objective
        losses = self.beta[:size] ** 2 / self.inverse.diagonal()[:size]
        losses[0] = np.inf
        self.weakest = int(losses.argmin())
        self.loss = float(losses[self.weakest])
        if size > len(self.path) or self.objective < self.path[size - 1].objective:
            terms, beta = self.terms[1:size].copy(), self.beta[1:size].copy()
            self.path[size - 1 : size] = [Step(self.objective, terms, beta, scores.copy())]
