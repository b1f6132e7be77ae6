"""From chosen terms to round points."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Floats
from paclearn.hypotheses.terms import Amount, Sum, Term
from paclearn.learners.scorecard.kernels import Goal, refit
from paclearn.learners.scorecard.search import K
from paclearn.tables import Table


@dataclass(eq=False)
class Draft:
    """A sum with exact coefficients, over terms that are centred and scaled."""

    terms: list[Term]
    design: Floats
    means: Floats
    spreads: Floats
    beta: Floats
    inverse: Floats
    deviance: float = 0.0

    @classmethod
    def of(cls, terms: list[Term], table: Table) -> "Draft":
        """Start from zero, leaving out terms that rounding has made constant."""
        size = len(terms) + 1
        design, means, spreads = np.ones((size, len(table)), np.float32), [0.0], [1.0]
        kept: list[Term] = []
        for term in dict.fromkeys(terms):
            values = np.nan_to_num(term.values(table), posinf=0, neginf=0) if isinstance(term, Amount) else term.values(table)
            top = float(np.abs(values).max()) or 1.0
            mean = float((values / top).mean())
            values = values / top - mean
            if (distance := float(np.abs(values).sum())) > 0:
                spread = 2 * float(values @ values) / distance / (K[0] if isinstance(term, Amount) else 1)
                kept.append(term)
                design[len(kept)] = values / spread
                means.append(mean / spread)
                spreads.append(spread * top)
        size = len(kept) + 1
        return cls(kept, design[:size], np.array(means), np.array(spreads), np.zeros(size), np.eye(size))

    def fit(self, goal: Goal) -> Floats:
        """Refit the coefficients, and return each row's score without its offset."""
        fit = np.empty((3, len(goal.y)), np.float32)
        self.deviance = refit(self.design, self.beta, goal, fit, self.inverse)
        scores: Floats = fit[0] - goal.offsets
        return scores

    def rounded(self, scale: float, shift: float = 0.0) -> tuple[Sum, float]:
        """Whole points at ``scale`` points to the unit, and the deviance that rounding adds.

        Each rounding error is made up for by the points that are still free, the constant last.
        """
        beta, terms, points, harm = self.beta.copy(), [], [], 0.0
        factor = np.linalg.cholesky(self.inverse[::-1, ::-1])[::-1, ::-1]
        for j in range(len(self.terms), 0, -1):
            term, step = self.terms[j - 1], float(self.spreads[j]) / scale
            if isinstance(term, Amount):
                per = _per(step / max(abs(float(beta[j])), 1e-3), scale)
                term, step = replace(term, per=per), step / per
            whole = round(float(beta[j]) / step)
            miss = (whole * step - beta[j]) / factor[j, j]
            beta += miss * factor[:, j]
            harm += miss**2
            if whole:
                terms.append((-abs(beta[j]) * self.design[j].std(), j, term))
                points.append(whole)
        exact = (beta[0] - beta @ self.means + shift) * scale
        harm += ((round(exact) - exact) / scale / factor[0, 0]) ** 2
        order = sorted(range(len(terms)), key=lambda at: terms[at][:2])
        total = Sum(round(exact), tuple(terms[at][2] for at in order), tuple(points[at] for at in order))
        return total, harm


def _per(per_point: float, scale: float) -> float:
    """The power of ten of a column that earns a handful of points."""
    return float(f"1e{min(max(math.ceil(math.log10(per_point * 3 + 1e-300)), -300), 300)}")


def whole_points(drafts: list[Draft], scales: list[float], shift: float = 0.0) -> tuple[tuple[Sum, ...], float]:
    """Round at the first of the scales that costs next to nothing."""
    allowance = sum(0.003 * draft.deviance for draft in drafts)
    for scale in scales:
        sums, harms = zip(*(draft.rounded(scale, shift) for draft in drafts), strict=True)
        if sum(harms) <= allowance:
            break
    return sums, scale
