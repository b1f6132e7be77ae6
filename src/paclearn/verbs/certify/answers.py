"""Another model's answers, read from a column, so that they can be certified as a classifier's.

An answer that is blank or is no label must count as a mistake, so these read the truth to make
it one. They exist only while certifying, and are never saved.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.model.hypothesis import Classifier
from paclearn.tables import Label, Labels, Table


@dataclass(frozen=True)
class _Answers(Classifier):
    column: str
    target: str
    labels: tuple[Label, ...]

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.labels

    def _wrong(self, table: Table) -> Ints:
        """A wrong answer for each row."""
        return np.where(Labels.of(table, self.target, self.labels).codes == 1, 0, 1)


@dataclass(frozen=True)
class Predictions(_Answers):
    """A column of labels. Of two, what is no label counts as the wrong one, unless ``lenient``."""

    lenient: bool = False

    def decide(self, table: Table) -> Ints:
        codes = Labels.of(table, self.column, self.labels).codes
        if self.lenient or len(self.labels) != 2:
            return np.maximum(codes, -1)
        return np.where(codes < 0, self._wrong(table), codes)


@dataclass(frozen=True)
class Scores(_Answers):
    """A column of scores, which stand for the second of two labels where they exceed ``cut``."""

    cut: float = 0.0

    def scores(self, table: Table) -> Floats:
        scores = table.numbers(self.column)
        return np.where(np.isnan(scores), np.where(self._wrong(table), np.inf, -np.inf), scores)

    def with_cut(self, cut: float) -> Self:
        return replace(self, cut=float(cut))

    def decide(self, table: Table) -> Ints:
        return (self.scores(table) > self.cut).astype(np.int32)
