"""What every hypothesis can do."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self, cast

import msgspec
import numpy as np

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.model.bands import Band
from paclearn.stored import Family
from paclearn.tables import Label, Table

DECIMALS = 6
"""Scores are rounded, so that a row gets the same one however a matrix product is batched."""


class Hypothesis(Family):
    """A function of one row, or of one unit's rows. It never looks across units."""

    __slots__ = ()

    names_people: ClassVar[bool] = False
    """Whether it must hold the identifiers of users or students, so its file is private."""

    @property
    def kind(self) -> str:
        """Its name for users, such as "scorecard"."""
        raise NotImplementedError

    @property
    def size(self) -> int:
        """The number of terms, without the constant."""
        raise NotImplementedError

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        raise NotImplementedError

    @property
    def reads_neighbours(self) -> bool:
        """Whether a prediction depends on the rows around it, so that no batch may part them."""
        return False

    @property
    def bands(self) -> list[Band]:
        """Its bands of risk, from the lowest, before any is certified."""
        return []

    def shown_points(self, table: Table) -> Floats:
        """Each row's points, as people see them."""
        raise InputError(f"A {self.kind} model gives no points.")

    def chances(self, table: Table) -> Floats:
        """The chance of each class (second axis) on each row."""
        raise InputError(
            f"This {self.kind} model gives no probabilities. Learn one with --learner scorecard."
        )

    def predict(self, table: Table) -> dict[str, Array]:
        """Output columns by name, one value for each row; the first is "prediction"."""
        raise NotImplementedError

    def describe(self, target: str) -> str:
        """The hypothesis as plain text, for a person to read."""
        raise NotImplementedError

    def details(self) -> dict[str, Any]:
        """What ``--json`` adds to its kind, size and text."""
        return {}

    def explain(self, table: Table) -> list[str]:
        """The main reasons for each row's prediction."""
        raise InputError(f"A {self.kind} model gives no reasons for single rows; drop --explain.")


class Scorer(Hypothesis):
    """A hypothesis that compares a score with a cut, which held-out rows may set."""

    __slots__ = ()

    def scores(self, table: Table) -> Floats:
        """One score for each row."""
        raise NotImplementedError

    def shown_points(self, table: Table) -> Floats:
        return self.scores(table)

    def with_cut(self, cut: float) -> Self:
        """The same scores, compared with another cut."""
        raise NotImplementedError


class Classifier(Scorer):
    """A hypothesis that picks a label. Of two, it picks the second if the score exceeds the cut."""

    __slots__ = ()

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels that it can give."""
        raise NotImplementedError

    @property
    def border(self) -> float:
        """The cut between two classes."""
        raise NotImplementedError

    def doubts(self, table: Table) -> Floats:
        """How far each row's score is from changing its prediction; the least is most doubted."""
        return self.margins(self.scores(table))

    def margins(self, scores: Floats) -> Floats:
        """The `doubts` of rows with these scores."""
        if scores.ndim == 1:
            return np.asarray(np.abs(scores - self.border))
        top = np.partition(scores, -2, axis=1)
        return top[:, -1] - top[:, -2]

    def decide(self, table: Table) -> Ints:
        """Each row's index into `classes`."""
        raise NotImplementedError

    def predict(self, table: Table) -> dict[str, Array]:
        return {"prediction": np.array(self.classes)[self.decide(table)]}


class Region(Scorer):
    """A hypothesis that leaves out the rows whose score exceeds ``cut``."""

    __slots__ = ()

    cut: float

    def with_cut(self, cut: float) -> Self:
        return cast(Self, msgspec.structs.replace(cast(Any, self), cut=float(cut)))


def profile(heading: str, traits: Sequence[str]) -> list[str]:
    """Lay out one group or component, after an empty line."""
    return ["", f"   {heading}", *(f"      {trait}" for trait in traits)]
