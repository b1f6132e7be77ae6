"""Classifying by a points table."""

from typing import Any, Self

import msgspec
import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.base import just_below
from paclearn.points.blocks import blocks_of, plain_blocks
from paclearn.points.printing import CardTable, Layout, LineRows
from paclearn.points.reasons import column_reasons, line_reasons
from paclearn.points.risk import Risk
from paclearn.points.scoring import Scoring
from paclearn.points.terms import Conjunction, Sum
from paclearn.stored import Stored
from paclearn.tables import Label, Table
from paclearn.wording import grouped, quoted

_PLANES = ("linear", "pla", "pocket", "plane")
"""The kinds whose points are the weights of a plane, and print as a plain list."""


class Points(Stored, Scoring, frozen=True, tag="points"):
    """One sum compared with ``cut`` for two classes; else one sum for each, and the highest wins.

    Totals within ``slack`` of each other are a tie that floating point has disturbed. A tie goes
    to the earlier label, as it does when a person adds the printed points. Totals and the cut are
    always higher for the second label; ``risk`` says how people see them, and what they mean.
    ``tallies`` describe the training rows, and change no prediction. A row within ``margin`` of
    another answer is referred. With a ``least_chance``, each row also gets a set of classes.
    """

    learner: str
    labels: tuple[Label, ...]
    sums: tuple[Sum, ...]
    cut: float = 0.0
    slack: float = 0.0
    risk: Risk | None = None
    tallies: tuple[LineRows, ...] = ()
    margin: float | None = None
    least_chance: float | None = None

    def __post_init__(self) -> None:
        if len(self.sums) != (1 if len(self.labels) == 2 else len(self.labels)):
            raise ValueError("two labels need one sum, and more need one each")

    @property
    def size(self) -> int:
        return len({term for total in self.sums for term, points in total.pairs if points})

    @property
    def card(self) -> "Points":
        return self

    def with_card(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)

    @property
    def whole(self) -> bool:
        return all(
            all(isinstance(term, Conjunction) for term in total.terms)
            and all(float(points).is_integer() for points in (total.start, *total.points))
            for total in self.sums
        )

    @property
    def sign(self) -> int:
        """What totals are multiplied by before people see them."""
        return 1 if self.risk is None else self.risk.sign

    def shown(self, total: Sum) -> Sum:
        """One of its sums, as people see it."""
        start, *points = (self.sign * one + 0.0 for one in (total.start, *total.points))
        return msgspec.structs.replace(total, start=start, points=tuple(points))

    def details(self) -> dict[str, Any]:
        if len(self.sums) == 1:
            total = self.shown(self.sums[0])
            return {"start": total.start, "blocks": plain_blocks(total)}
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
        if len({total.terms for total in self.sums}) > 1:
            return np.column_stack([total.totals(table) for total in self.sums])
        totals = [np.full(len(table), float(total.start)) for total in self.sums]
        for place, term in enumerate(self.sums[0].terms):
            values = term.values(table)
            for own, total in zip(totals, self.sums, strict=True):
                if points := total.points[place]:
                    own += points * values
        return np.column_stack(totals)

    def decisions(self, scores: Floats) -> Ints:
        """The index of the label that each of these `scores` gives."""
        if len(self.labels) == 2:
            return (scores > self.cut + self.slack).astype(np.int32)
        winners: Ints = (scores + self.slack >= scores.max(axis=1, keepdims=True)).argmax(axis=1)
        return winners

    def explain(self, table: Table) -> list[str]:
        if self.risk is not None and self.columns:
            return column_reasons(self, self.risk, table)
        decided = self.decide(table)
        if len(self.labels) == 2:
            return line_reasons(self.sums[0], table, 2.0 * decided - 1)
        reasons = np.empty(len(table), dtype=object)
        for code, total in enumerate(self.sums):
            rows = np.flatnonzero(decided == code)
            reasons[rows] = line_reasons(total, table.take(rows), np.ones(len(rows)))
        return list(reasons)

    @property
    def cut_words(self) -> str:
        """The points that predict the second label."""
        way, first = "more" if self.sign > 0 else "less", just_below(-self.cut)
        if self.risk is not None and self.whole:
            return f"{grouped(self.edge - (self.sign < 0))} or {way}"
        if first is not None:
            return f"{grouped(-self.sign * first)} or {way}"
        return f"{way} than {grouped(self.sign * self.cut)}"

    def rule(self, target: str) -> str:
        """How the total decides, as a sentence without its full stop."""
        if len(self.labels) > 2:
            return f"Predict the {quoted(target)} with the most points; a tie goes to the first"
        negative, positive = map(quoted, self.labels)
        answer = f"{quoted(target)} = {positive}"
        return f"Predict {answer} when the points add up to {self.cut_words}, else {negative}"

    def describe(self, target: str) -> str:
        return "\n".join(map(str, self.layout(target)))

    def layout(self, target: str) -> Layout:
        """What is printed. Classes share one table where their lines are the same."""
        rule, beyond, names = self.rule(target), self.rules_beyond(), list(map(quoted, self.labels))
        if len(self.labels) == 2 and self.risk is not None and self.is_card:
            way = "towards" if self.sign > 0 else "against"
            heading = f"Points {way} {quoted(target)} = {names[1]}"
            return [heading, "", self._table(self.sums[0]), "", f"{rule}.", *beyond]
        lines: Layout = [rule, *beyond]
        if len(self.labels) == 2:
            return [*lines, "", self._table(self.sums[0])]
        if self.is_card and len(set(map(_wording, self.sums))) == 1:
            return [*lines, "", CardTable(self.sums, names, list(map(str, self.labels)))]
        for name, total in zip(names, self.sums, strict=True):
            lines += ["", f"Points for {name}", self._table(total)]
        return lines

    @property
    def is_card(self) -> bool:
        """Whether it prints in blocks."""
        return self.learner not in _PLANES

    def _table(self, total: Sum) -> str | CardTable:
        total, label = self.shown(total), self.labels[1]
        if not self.is_card:
            return "\n".join(total.lines())
        if not self.tallies:
            return CardTable([total])
        headings = ("points", "rows", quoted(label)[:12])
        return CardTable([total], headings, ("Points", "Rows", f"Rate of {label}"), self.tallies)


def _wording(total: Sum) -> tuple[tuple[str, str], ...]:
    return tuple((block.name, line.words) for block in blocks_of(total) for line in block.lines)
