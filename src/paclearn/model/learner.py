"""What every learner takes and gives, and what a model remembers of its training."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

import msgspec
import numpy as np

from paclearn.features.encoder import Inputs
from paclearn.model.hypothesis import Hypothesis

Y_contra = TypeVar("Y_contra", contravariant=True)


class CurvePoint(msgspec.Struct, frozen=True):
    """Error by number of terms, measured within the training rows. It is not certified."""

    terms: int
    training_error: float
    cv_error: float


class GroupCounts(msgspec.Struct, frozen=True, array_like=True):
    """The rows of one group by true class, and how many of each were answered wrongly."""

    category: str | None
    rows: tuple[int, int]
    wrong: tuple[int, int]


class TestedRows(msgspec.Struct, frozen=True):
    """How rows of two classes fell, by their points and by group. It is not certified.

    ``edges`` are the points, as people see them, at which the next step starts. From the step of
    lowest risk on, ``rows`` counts each class, and ``chances`` has the mean probability.
    """

    edges: tuple[float, ...]
    rows: tuple[tuple[int, int], ...]
    chances: tuple[float, ...]
    by: str | None = None
    groups: tuple[GroupCounts, ...] = ()


class Training(msgspec.Struct, frozen=True):
    """The size of the training set, and how the fit went on it.

    ``chosen`` estimates, for each column of a card, how often it would be on the card if the
    training rows were drawn again.
    """

    rows: int
    mistakes: int | None = None
    updates: int | None = None
    curve: tuple[CurvePoint, ...] = ()
    tested: TestedRows | None = None
    chosen: tuple[tuple[str, float], ...] = ()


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
