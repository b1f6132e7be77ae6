"""If/else lists, held as points: thresholds, intervals, conjunctions and ordered rules."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import msgspec
import numpy as np

from paclearn.arrays import Array, Bools, Ints
from paclearn.points.conditions import Condition
from paclearn.points.points import Points
from paclearn.points.printing import Layout
from paclearn.points.terms import Conjunction, Sum
from paclearn.tables import Label, Table
from paclearn.wording import quoted

MOST_RULES = 50
"""Halving points add up exactly in a float for this many rules."""


class ConceptRule(NamedTuple):
    """If all the conditions hold, answer the class with this code."""

    conditions: tuple[Condition, ...]
    answer: int


class VersionSpace(msgspec.Struct, frozen=True):
    """Where a family of consistent rules agrees.

    All give ``answer`` where ``inside`` holds, and the other class where any of ``outside`` does.
    """

    answer: int
    inside: Conjunction
    outside: tuple[Conjunction, ...]

    def confirms(self, table: Table, decided: Ints) -> Bools:
        """Whether every member gives the decided class. None can without the columns it reads."""
        outside = np.zeros(len(table), dtype=bool)
        if not all(map(table.has, self.inside.columns)):
            return outside
        for region in self.outside:
            outside |= region.values(table) > 0
        return np.where(decided == self.answer, self.inside.values(table) > 0, outside)


class Concept(Points, frozen=True, tag="concept"):
    """Points that halve from line to line, so that the first rule to hold outweighs the rest.

    ``versions`` covers the rules of its kind that fit every training row, if any does.
    """

    versions: tuple[VersionSpace, ...] = ()

    @classmethod
    def of(
        cls,
        learner: str,
        labels: tuple[Label, ...],
        rules: Sequence[ConceptRule],
        otherwise: int,
        versions: tuple[VersionSpace, ...] = (),
    ) -> Self:
        """Hold "if the first rule, else if the second, ... else ``otherwise``" as points."""
        lines = [
            (Conjunction(conditions), 2.0 ** (len(rules) - place), answer)
            for place, (conditions, answer) in enumerate(rules)
        ]
        if len(labels) == 2:
            signs = [(term, worth if answer else -worth) for term, worth, answer in lines]
            sums = [Sum.of(signs, 2.0 * otherwise - 1)]
        else:
            sums = [
                Sum.of([line[:2] for line in lines if line[2] == code], float(code == otherwise))
                for code in range(len(labels))
            ]
        return cls(learner, labels, tuple(sums), versions=versions)

    @property
    def rules(self) -> list[ConceptRule]:
        """The rules, in the order in which they are tried."""
        lines = [
            (-abs(points), term.conditions, int(points > 0) if len(self.sums) == 1 else code)
            for code, total in enumerate(self.sums)
            for term, points in total.pairs
            if isinstance(term, Conjunction)
        ]
        return [ConceptRule(*line[1:]) for line in sorted(lines, key=lambda line: line[0])]

    @property
    def otherwise(self) -> int:
        """The code of the answer where no rule holds."""
        starts = [total.start for total in self.sums]
        return int(starts[0] > 0) if len(starts) == 1 else int(np.argmax(starts))

    def with_cut(self, cut: float) -> Self:
        """A cut can overrule any line, so the result prints as points and marks nothing."""
        return msgspec.structs.replace(self, cut=float(cut), versions=())

    def predict(self, table: Table) -> dict[str, Array]:
        outputs = super().predict(table)
        if self.versions:
            decided = self.decide(table)
            agreed = [space.confirms(table, decided) for space in self.versions]
            outputs["disputed"] = ~np.logical_and.reduce(agreed)
        return outputs

    def explain(self, table: Table) -> list[str]:
        if self.cut:
            return super().explain(table)
        terms = [Conjunction(rule.conditions) for rule in self.rules]
        rest = f"it is not so that {terms[0]}" if len(terms) == 1 else "no rule applies"
        reasons = np.full(len(table), rest, dtype=object)
        for term in reversed(terms):
            reasons[term.values(table) > 0] = str(term)
        return list(reasons)

    def layout(self, target: str) -> Layout:
        if self.cut:
            return super().layout(target)
        rules = [(quoted(self.labels[code]), Conjunction(tests)) for tests, code in self.rules]
        answer, otherwise = f"{quoted(target)} =", quoted(self.labels[self.otherwise])
        if not rules:
            return [f"Always predict {answer} {otherwise}"]
        if len(rules) == 1:
            return [f"Predict {answer} {rules[0][0]} when {rules[0][1]}, else {otherwise}"]
        width = max(len(otherwise), *(len(label) for label, _ in rules))
        lines = [f"   {label:<{width}}   if {term}" for label, term in rules]
        heading = f"Predict {quoted(target)} by the first line that applies"
        return [heading, "", *lines, f"   {otherwise:<{width}}   otherwise"]
