"""A model that is not ours, known only by the answers that it wrote in a column."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.model.hypothesis import Classifier
from paclearn.stored import Stored
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.tables.numerals import is_missing
from paclearn.wording import quoted

_MOST_CLASSES = 10_000


class Audited(Stored, Classifier, frozen=True, tag="audited"):
    """The labels in ``column``, where a blank is a mistake. ``certainty`` ranks their doubt."""

    column: str
    labels: tuple[str, ...]
    certainty: str | None = None

    kind = "column of predictions"
    size = 0

    @classmethod
    def of(cls, table: Table, column: str, certainty: str | None, named: Sequence[str]) -> Self:
        """Read the classes off the predictions. One such as NA must be among those ``named``."""
        column = table.find(column)
        labels = tuple(map(str, Labels.of(table, column).names))
        scores = table.kind(column) == "number" and np.any(table.numbers(column) % 1 > 0)
        if not labels or len(labels) > (20 if scores else _MOST_CLASSES):
            raise InputError(
                f'--prediction needs a column of labels, and "{column}" has {len(labels):,} '
                "different values. A score goes in --certainty."
            )
        for label in filter(is_missing, labels):
            if label_key(label) not in map(label_key, named):
                raise InputError(
                    f'"{column}" holds "{label}", which may be no answer or a class. Empty those '
                    "cells, or name every class with --classes."
                )
        return cls(column, labels, certainty and table.find(certainty))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.labels

    def doubts(self, table: Table) -> Floats:
        assert self.certainty is not None
        return np.nan_to_num(table.numbers(self.certainty), nan=-np.inf)

    def decide(self, table: Table) -> Ints:
        return np.maximum(Labels.of(table, self.column, self.labels).codes, -1)

    def predict(self, table: Table) -> dict[str, Array]:
        return {"prediction": np.array([*self.labels, ""])[self.decide(table)]}

    def describe(self, target: str) -> str:
        return f"Predict {quoted(target)} as another model did in {quoted(self.column)}."


def check_spellings(table: Table, column: str) -> None:
    """Stop at two labels that would be taken for one, since that could hide mistakes."""
    first: dict[str, str] = {}
    for spelling in table.spellings(column)[1]:
        if (other := first.setdefault(label_key(spelling), spelling)) != spelling:
            raise InputError(
                f'"{column}" holds both "{other}" and "{spelling}". Spell them alike if they are '
                "one label, or rename one if they are two."
            )
