"""Learning to predict a number, and how far off the prediction tends to be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.encoder import Inputs
from paclearn.learners.scorecard.learner import fit_sum
from paclearn.model.learner import Fit
from paclearn.points.intervals import Intervals
from paclearn.points.terms import Sum

_DOUBT_TERMS = 5
_LEAST_DOUBT = 0.25
"""As a share of the mean miss: a sum can reach zero, and a margin must not."""
_LEAST_GAIN = 0.03
"""The share of the mean width that a longer rule for the margin must save."""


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
        centre, curve = fit_sum(inputs, y, rng, self.max_terms)
        # On few rows, a rule can seem to save this much by chance.
        chosen, gain = Intervals(centre), max(_LEAST_GAIN, 2 / math.sqrt(len(y)))
        for rival in self._varying(centre, inputs, y, rng):
            if self._width(rival, inputs, y) < (1 - gain) * self._width(chosen, inputs, y):
                chosen = rival
        return Fit(chosen, curve=curve)

    def _varying(
        self, centre: Sum, inputs: Inputs, y: Floats, rng: np.random.Generator
    ) -> Iterator[Intervals]:
        """Margins that follow the misses: by the prediction's size, then by columns too."""
        centres = centre.totals(inputs.table)
        misses = np.abs(y - centres)
        if not misses.any():
            return
        least, growth = _two_digits(_LEAST_DOUBT * misses.mean()), 0.0
        offsets = centres - centres.mean()
        # The misses must follow the prediction by more than two standard errors.
        if abs(offsets @ misses) > 2 * misses.std() * np.linalg.norm(offsets) > 0:
            growth = _two_digits(offsets @ misses / (offsets @ offsets))
            misses -= growth * centres
            start = round(float(misses.mean()), 1 - math.floor(math.log10(least)))
            yield Intervals(centre, Sum(start), growth, least)
        room = _DOUBT_TERMS if self.max_terms is None else self.max_terms - len(centre.terms)
        if room and (doubt := fit_sum(inputs, misses, rng, min(room, _DOUBT_TERMS))[0]).terms:
            yield Intervals(centre, doubt, growth, least)

    def _width(self, intervals: Intervals, inputs: Inputs, y: Floats) -> float:
        cut = np.quantile(intervals.cuts_needed(inputs.table, y), self.coverage)
        return float(cut * intervals.centres_and_doubts(inputs.table)[1].mean())


def _two_digits(value: float) -> float:
    return float(f"{value:.1e}")
