"""Classifying by a points table."""

from typing import Any, Self

import msgspec
import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.model.hypothesis import Classifier
from paclearn.points.blocks import plain_blocks
from paclearn.points.printing import Tally, card_lines
from paclearn.points.risk import Risk
from paclearn.points.terms import Sum
from paclearn.stored import Stored
from paclearn.tables import Label, Table
from paclearn.wording import number, quoted

_PLANES = ("linear", "pla", "pocket", "plane")
"""The kinds whose points are the weights of a plane, and print as a plain list."""


class Points(Stored, Classifier, frozen=True, tag="points"):
    """One sum compared with ``cut`` for two classes; else one sum for each, and the highest wins.

    Totals within ``slack`` of each other are a tie that floating point has disturbed. A tie goes
    to the earlier label, as it does when a person adds the printed points. Totals and the cut are
    always higher for the second label; ``risk`` says how people see them, and what they mean.
    ``tallies`` describe the training rows, and change no prediction.
    """

    learner: str
    labels: tuple[Label, ...]
    sums: tuple[Sum, ...]
    cut: float = 0.0
    slack: float = 0.0
    risk: Risk | None = None
    tallies: tuple[Tally, ...] = ()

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
        pairs = (pair for one in self.sums for pair in zip(one.terms, one.points, strict=True))
        return len({term for term, points in pairs if points})

    def details(self) -> dict[str, Any]:
        if len(self.sums) == 1:
            return {"start": self.sums[0].start, "blocks": plain_blocks(self.sums[0])}
        each = zip(self.labels, map(plain_blocks, self.sums), strict=True)
        blocks = [{**block, "class": label} for label, card in each for block in card]
        return {"start": [total.start for total in self.sums], "blocks": blocks}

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
            return "\n".join([heading, "", *self.lines_of(self.sums[0])])
        lines = [f"Predict the {quoted(target)} with the most points; a tie goes to the first"]
        headings = [quoted(label) for label in self.labels]
        if self.learner not in _PLANES and (together := card_lines(self.sums, headings)):
            return "\n".join([*lines, "", *together])
        for heading, total in zip(headings, self.sums, strict=True):
            lines += ["", f"Points for {heading}", *self.lines_of(total)]
        return "\n".join(lines)

    def lines_of(self, total: Sum) -> list[str]:
        """One of its sums, as it is printed."""
        if self.learner in _PLANES:
            return total.lines()
        headings = ("points", "rows", quoted(self.labels[1])[:12]) if self.tallies else ()
        return card_lines([total], headings, self.tallies)
