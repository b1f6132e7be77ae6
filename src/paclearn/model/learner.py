"""What every learner takes and gives."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from paclearn.features.encoder import Inputs
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.training import CurvePoint

Y_contra = TypeVar("Y_contra", contravariant=True)


@dataclass(frozen=True)
class Fit:
    """A final, printable hypothesis, and what was learnt about it from the training rows.

    ``cv_mistakes`` counts cross-validation mistakes; the tournament sizes its field by it.
    ``notes`` are sentences for the user. ``chosen`` is as in `Training`.
    """

    hypothesis: Hypothesis
    cv_mistakes: int | None = None
    updates: int | None = None
    curve: tuple[CurvePoint, ...] = ()
    notes: tuple[str, ...] = ()
    used_unlabelled: bool = False
    chosen: tuple[tuple[str, float], ...] = ()


class Learner(Protocol[Y_contra]):
    """Frozen settings with a `fit` that may run on several threads at once."""

    def fit(self, inputs: Inputs, y: Y_contra, rng: np.random.Generator) -> Fit:
        """Learn from these rows, using no other randomness. A class may have no rows."""
