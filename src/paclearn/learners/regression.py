"""Learning to predict a number, and how far off the prediction tends to be."""

from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.encoder import Inputs
from paclearn.hypotheses.intervals import Intervals
from paclearn.learners.base import Fit
from paclearn.learners.scorecard.learner import fit_sum

_DOUBT_TERMS = 5
_LEAST_DOUBT = 0.25
"""As a share of the mean miss: a sum can reach zero, and a margin must not."""
_WORTH_READING = 0.97
"""A varying margin must bring the mean width down to this share of a fixed one's."""


@dataclass(frozen=True)
class RegressionLearner:
    """Learns one sum for the number, and a short one for the size of its misses if that helps.

    Parameters
    ----------
    coverage
        The share of rows that the intervals are meant to hold.
    max_terms
        The most terms in the two sums together. By default, 30 and 5.
    """

    coverage: float
    max_terms: int | None = None

    def fit(self, inputs: Inputs, y: Floats, rng: np.random.Generator) -> Fit:
        """Learn from these rows. The cut is left for held-out rows to set."""
        reserved = min((self.max_terms or 0) // 6, _DOUBT_TERMS)
        centre, curve = fit_sum(inputs, y, rng, self.max_terms and self.max_terms - reserved)
        room = _DOUBT_TERMS
        if self.max_terms is not None:
            room = min(room, self.max_terms - len(centre.terms))
        fixed, misses = Intervals(centre), np.abs(y - centre.totals(inputs.table))
        if room and misses.any():
            doubt, _ = fit_sum(inputs, misses, rng, room)
            varying = Intervals(centre, doubt, float(f"{_LEAST_DOUBT * misses.mean():.1e}"))
            widths = [self._width(one, inputs, y) for one in (varying, fixed)]
            if doubt.terms and widths[0] < _WORTH_READING * widths[1]:
                return Fit(varying, curve=curve)
        return Fit(fixed, curve=curve)

    def _width(self, intervals: Intervals, inputs: Inputs, y: Floats) -> float:
        cut = np.quantile(intervals.cuts_needed(inputs.table, y), self.coverage)
        return float(cut * intervals.doubts(inputs.table).mean())
