"""Classifying by a points table."""

from typing import Self

import msgspec
import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.model.hypothesis import Classifier
from paclearn.points.risk import Risk
from paclearn.points.terms import Sum
from paclearn.stored import Stored
from paclearn.tables import Label, Table
from paclearn.wording import number, quoted


class Points(Stored, Classifier, frozen=True, tag="points"):
    """One sum compared with ``cut`` for two classes; else one sum for each, and the highest wins.

    Totals within ``slack`` of each other are a tie that floating point has disturbed. A tie goes
    to the earlier label, as it does when a person adds the printed points. Totals and the cut are
    always higher for the second label; ``risk`` says how people see them, and what they mean.
    """

    learner: str
    labels: tuple[Label, ...]
    sums: tuple[Sum, ...]
    cut: float = 0.0
    slack: float = 0.0
    risk: Risk | None = None

    def __post_init__(self) -> None:
        if len(self.sums) != (1 if len(self.labels) == 2 else len(self.labels)):
            raise ValueError("two labels need one sum, and more need one each")

    @property
    def kind(self) -> str:
        return self.learner

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.labels

    @property
    def size(self) -> int:
        return len({term for total in self.sums for term in total.terms})

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for total in self.sums for name in total.columns))

    def scores(self, table: Table) -> Floats:
        """One total for each row, or with many classes a row of totals."""
        if len(self.labels) == 2:
            return self.sums[0].totals(table)
        return np.column_stack([total.totals(table) for total in self.sums])

    @property
    def border(self) -> float:
        return self.cut

    def with_cut(self, cut: float) -> Self:
        return msgspec.structs.replace(self, cut=float(cut))

    def decide(self, table: Table) -> Ints:
        return self.decisions(self.scores(table))

    def decisions(self, scores: Floats) -> Ints:
        """The index of the label that each of these `scores` gives."""
        if len(self.labels) == 2:
            return (scores > self.cut + self.slack).astype(np.int32)
        winners: Ints = (scores + self.slack >= scores.max(axis=1, keepdims=True)).argmax(axis=1)
        return winners

    def explain(self, table: Table) -> list[str]:
        decided = self.decide(table)
        if len(self.labels) == 2:
            return self.sums[0].reasons(table, 2.0 * decided - 1)
        reasons = np.empty(len(table), dtype=object)
        for code, total in enumerate(self.sums):
            rows = np.flatnonzero(decided == code)
            reasons[rows] = total.reasons(table.take(rows), np.ones(len(rows)))
        return list(reasons)

    def describe(self, target: str) -> str:
        if len(self.labels) == 2:
            negative, positive = map(quoted, self.labels)
            heading = (
                f"Predict {quoted(target)} = {positive} when the points add up to more than "
                f"{number(self.cut)}, else {negative}"
            )
            return "\n".join([heading, "", *self.sums[0].lines()])
        lines = [f"Predict the {quoted(target)} with the most points; a tie goes to the first"]
        for label, total in zip(self.labels, self.sums, strict=True):
            lines += ["", f"Points for {quoted(label)}", *total.lines()]
        return "\n".join(lines)
