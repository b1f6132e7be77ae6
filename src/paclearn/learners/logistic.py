"""Ridge regression of classes or amounts, on a dense design with one row for each term."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.learners.descent import minimise

_HESSIAN_ROWS = 6000
_LARGEST = 30.0


@dataclass(frozen=True, eq=False)
class Outcome:
    """What to fit: ``y`` has one row, or with more than two classes one for each.

    Under the "logit" link, ``y`` holds chances. "identity" is least squares, and "log" is
    Poisson's regression, which suits any amounts from 0 up.
    """

    y: Floats
    weights: Floats
    link: Literal["logit", "identity", "log"]

    def take(self, rows: Ints | slice) -> Self:
        """The outcome of some rows."""
        return replace(self, y=self.y[:, rows], weights=self.weights[rows])

    def constant(self) -> Floats:
        """The scores of the best model that reads no column."""
        total = self.weights.sum()
        if self.link == "identity":
            return np.asarray(self.y @ self.weights / total)
        means = (self.y @ self.weights + 0.1) / (total + 0.2)
        return np.asarray(np.log(means / (1 - means) if self.is_binary else means))

    @property
    def is_binary(self) -> bool:
        """Whether it is one of two classes."""
        return self.link == "logit" and len(self.y) == 1

    def evaluate(self, scores: Floats) -> tuple[Floats, float]:
        """What these scores expect of ``y``, and their deviance."""
        if self.link == "identity":
            means, each = scores, (self.y - scores) ** 2 / 2
        elif self.link == "log":
            means = np.exp(np.minimum(scores, _LARGEST))
            each = means - self.y * (1 + scores - np.log(self.y + 1e-30))
        elif self.is_binary:
            odds = np.exp(-np.minimum(np.abs(scores), _LARGEST))
            means = 0.5 + np.copysign(1 / (1 + odds) - 0.5, scores)
            each = np.maximum(scores, 0) - self.y * scores + np.log1p(odds)
        else:
            scores = scores - scores.max(axis=0)
            odds = np.exp(np.maximum(scores, -_LARGEST))
            total = odds.sum(axis=0, keepdims=True)
            means, each = odds / total, np.log(total) - (self.y * scores).sum(axis=0)
        return means, 2 * float((each * self.weights).sum(dtype=np.float64))

    def residuals(self, means: Floats) -> Floats:
        """Minus half the deviance's slope in each score."""
        return np.asarray((self.y - means) * self.weights)

    def curvatures(self, means: Floats) -> Floats:
        """Half the deviance's second derivative in each score."""
        if self.link == "identity":
            return self.weights[None]
        return np.asarray(
            (means * (1 - means) + 1e-7 if self.link == "logit" else means) * self.weights
        )

    def error(self, scores: Floats) -> float:
        """The share of the first rows to which these scores give the wrong class."""
        y, weights = self.y[:, : scores.shape[1]], self.weights[: scores.shape[1]]
        wrong = (scores[0] > 0) != (y[0] > 0.5) if len(y) == 1 else scores.argmax(0) != y.argmax(0)
        return float(weights[wrong].sum(dtype=float) / (weights.sum() + 1e-30))


def thinned(mass: Floats, most: int) -> tuple[Ints | slice, Floats]:
    """Up to so many of the shuffled rows, picked by their mass, and how many each stands for."""
    if len(mass) <= most:
        return slice(None), np.ones_like(mass)
    chances = np.minimum(mass * (most / (mass.sum() + 1e-30)), 1)
    rows = np.flatnonzero(np.diff(chances.cumsum(dtype=np.float64).round(), prepend=0))
    return rows, 1 / chances[rows]


def hessians(design: Floats, curvatures: Floats) -> Floats:
    """For each class, the sums of products of terms. They guide steps, so a sample serves."""
    grams = np.empty((len(curvatures), len(design), len(design)))
    most = max(_HESSIAN_ROWS // len(curvatures), _HESSIAN_ROWS // 10)
    for gram, mass in zip(grams, curvatures, strict=True):
        rows, counts = thinned(mass, most)
        weighted = design[:, rows] * np.sqrt(mass[rows] * counts)
        gram[:] = weighted @ weighted.T
    return grams


def covariances(grams: Floats, variances: Floats, precision: float = 1e-5) -> Floats:
    """Invert Hessians under a prior. ``precision`` is how far rounding may have moved them."""
    terms, whole = np.arange(grams.shape[1]), grams.copy()
    whole[:, terms, terms] += precision * whole[:, terms, terms] + 1 / variances
    return np.linalg.inv(whole)


def solve(
    design: Floats, outcome: Outcome, variances: Floats, beta: Floats, inverse: Floats, steps: int
) -> Floats:
    """Improve coefficients whose prior has these variances, given a guess at their covariances."""

    def objective(beta: Floats) -> tuple[float, Floats]:
        means, deviance = outcome.evaluate(beta.astype(design.dtype) @ design)
        pull = beta / variances
        return (deviance + np.vdot(beta, pull)) / 2, pull - outcome.residuals(means) @ design.T

    def precondition(slope: Floats) -> Floats:
        return np.asarray((inverse @ slope[:, :, None])[:, :, 0])

    tolerance = 1e-5 if design.dtype == np.float32 else 1e-6
    return minimise(objective, beta, precondition, steps=steps, tolerance=tolerance)


def fit(
    design: Floats,
    outcome: Outcome,
    variances: Floats | float,
    start: Floats | None = None,
    rounds: int = 3,
) -> tuple[Floats, Floats]:
    """Newton's method: each class's coefficients and their covariances, under a normal prior.

    Each round works out one Hessian, and takes several steps with it.
    """
    beta = np.zeros((len(outcome.y), len(design))) if start is None else start
    variances = np.broadcast_to(variances, beta.shape)
    for _ in range(rounds):
        means = outcome.evaluate(beta @ design)[0]
        inverse = covariances(hessians(design, outcome.curvatures(means)), variances, 1e-10)
        beta = solve(design, outcome, variances, beta, inverse, 8)
    return beta, inverse


def multiple(term: Floats, outcome: Outcome, offset: Floats | float = 0.0) -> float:
    """The likeliest multiple of a term to add to the scores ``offset``, shared by all classes."""

    def objective(beta: Floats) -> tuple[float, Floats]:
        means, deviance = outcome.evaluate(offset + beta * term)
        return deviance / 2, np.array([-np.vdot(outcome.residuals(means), term)])

    curvature = (term**2 @ outcome.weights).sum() / 4 or 1.0
    best = minimise(objective, np.zeros(1), lambda one: one / curvature, steps=60, tolerance=1e-12)
    return float(best[0])


class Posterior:
    """A copy of a fit, in which terms can be fixed while the free ones make up for it."""

    def __init__(self, beta: Floats, inverse: Floats) -> None:
        self.beta, self.inverse = beta.copy(), inverse.copy()
        self.free = np.ones(beta.shape[1], dtype=bool)

    def pin(self, term: int, values: Floats | float = 0.0) -> None:
        """Fix a term's coefficient in each class."""
        across = self.inverse[:, term]
        pulls = across / across[:, term, None]
        self.beta -= (self.beta[:, term] - values)[:, None] * pulls
        self.inverse -= across[:, :, None] * pulls[:, None]
        self.beta[:, term], self.free[term] = values, False

    def worths(self) -> Floats:
        """The rise in deviance from doing without each term; infinite if it is first or fixed."""
        worths, terms = np.full(len(self.free), np.inf), np.flatnonzero(self.free)[1:]
        worths[terms] = (self.beta[:, terms] ** 2 / self.inverse[:, terms, terms]).sum(axis=0)
        return worths

    def worth(self, terms: Ints) -> float:
        """The rise in deviance from doing without several terms at once."""
        part = self.beta.take(terms, axis=1)[:, :, None]
        own = self.inverse.take(terms, axis=1).take(terms, axis=2)
        return float(np.vdot(part, np.linalg.solve(own, part)))

    def drop(self, terms: Ints) -> None:
        """Fix several terms at 0."""
        across = self.inverse[:, terms]
        pulls = np.linalg.inv(across[:, :, terms]) @ across
        self.beta -= (self.beta[:, None, terms] @ pulls)[:, 0]
        self.inverse -= across.mT @ pulls
        self.beta[:, terms], self.free[terms] = 0, False
