"""From printable terms to whole points."""

import math
from collections.abc import Iterable
from itertools import compress

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Bools, Floats
from paclearn.learners.scorecard.fit_kernels import Objective, refit, standardise
from paclearn.points.terms import Amount, Sum, Term
from paclearn.tables import Table

FEWEST_POINTS = 3
"""An amount is counted per the least power of ten that earns this many points."""
HARMLESS = 0.003
"""The share of the objective that rounding may add."""


class Draft:
    """A sum with exact coefficients. A term's value is ``spread * (its design row + centre)``."""

    def __init__(self, terms: Iterable[Term], table: Table) -> None:
        self.terms = list(terms)
        size = len(self.terms) + 1
        self.design = np.ones((size, len(table)), np.float32)
        self.centres, self.spreads, self.beta = np.zeros(size), np.ones(size), np.zeros(size)
        self.inverse, self.objective = np.eye(size), 0.0
        for j, term in enumerate(self.terms, 1):
            values = term.values(table)
            if not isinstance(term, Amount):
                self.design[j] = values
                continue
            values[np.isinf(values)] = 0
            top = float(np.abs(values).max()) or 1.0
            self.design[j] = values / top
            mean, factor = standardise(self.design[j])
            self.centres[j], self.spreads[j] = mean * factor, top / (factor or 1.0)
        # The ridge rewards saying a thing twice, as in "is blank" and "is not blank".
        exact = self.design.astype(np.float64)
        fresh = np.linalg.cholesky(exact @ exact.T + 1e-7 * np.eye(size)).diagonal()
        self._keep(fresh > 0.01)

    def _keep(self, wanted: Bools) -> None:
        self.terms = list(compress(self.terms, wanted[1:]))
        self.design, self.beta = self.design[wanted], self.beta[wanted]
        self.centres, self.spreads = self.centres[wanted], self.spreads[wanted]

    def fit(self, goal: Objective, least_gain: float = 0.0) -> Floats:
        """Refit, without the terms that placing the cuts made idle; return each row's score."""
        fit = np.empty((3, len(goal.y)), np.float32)
        while True:
            self.objective = refit(self.design, self.beta, goal, fit, self.inverse)
            gains = self.beta[1:] ** 2 / self.inverse.diagonal()[1 : len(self.beta)]
            if not self.terms or gains.min() > max(min(0.5, self.objective / 50), least_gain):
                scores: Floats = fit[0] - goal.offsets
                return scores
            self._keep(np.arange(len(self.beta)) != gains.argmin() + 1)

    def rounded(self, scale: float, shift: float) -> tuple[Sum, float]:
        """Whole points at ``scale`` points to the unit, and what that adds to the objective.

        The points that are still free make up for each rounding, and the constant comes last.
        """
        beta, size = self.beta.copy(), len(self.beta)
        inverse, harm, lines = self.inverse[:size, :size].copy(), 0.0, []
        for j in range(size - 1, 0, -1):
            term, step = self.terms[j - 1], float(self.spreads[j]) / scale
            if isinstance(term, Amount):
                power = math.log10(FEWEST_POINTS * step / max(abs(float(beta[j])), 1e-3) + 1e-320)
                term = replace(term, per=float(f"1e{math.ceil(min(max(power, -307), 308))}"))
                step /= term.per
            points = round(float(beta[j]) / step)
            miss, pull = points * step - beta[j], inverse[j, :j] / inverse[j, j]
            beta[:j] += miss * pull
            beta[j] += miss
            harm += miss**2 / inverse[j, j]
            inverse[:j, :j] -= pull[:, None] * inverse[j, :j]
            if points:
                lines.append((abs(beta[j]) * self.design[j].std(), j, term, points))
        start = float(beta[0] - (beta * self.centres).sum() + shift) * scale
        harm += ((round(start) - start) / scale) ** 2 / inverse[0, 0]
        lines.sort(reverse=True)
        terms = tuple(term for *_, term, _ in lines)
        return Sum(round(start), terms, tuple(points for *_, points in lines)), harm


def whole_points(
    drafts: list[Draft], scales: Iterable[float], shift: float = 0.0
) -> tuple[tuple[Sum, ...], float]:
    """Round at the first harmless scale, or else the last, after adding ``shift`` to each sum."""
    for scale in scales:
        sums, harms = zip(*(draft.rounded(scale, shift) for draft in drafts), strict=True)
        if sum(harms) <= HARMLESS * sum(draft.objective for draft in drafts):
            break
    return sums, scale
