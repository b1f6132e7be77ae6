"""The default learner."""

from dataclasses import dataclass

import numpy as np

from paclearn.features.encoder import Inputs
from paclearn.learners.base import Fit
from paclearn.tables import Labels


@dataclass(frozen=True)
class AutoLearner:
    """A scorecard, or a text filter where a column holds free text."""

    max_terms: int | None = None

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        if inputs.encoder.texts:
            from paclearn.learners.text import TextLearner

            return TextLearner(self.max_terms).fit(inputs, y, rng)
        from paclearn.learners.scorecard import ScorecardLearner

        return ScorecardLearner(self.max_terms).fit(inputs, y, rng)
