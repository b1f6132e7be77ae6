"""Choosing an action by the first rule that fits."""

import numpy as np

from paclearn.arrays import Array, Ints
from paclearn.model.hypothesis import Hypothesis
from paclearn.points.terms import Conjunction
from paclearn.stored import Stored
from paclearn.tables import Label, Table
from paclearn.wording import quoted


class Policy(Stored, Hypothesis, frozen=True, tag="policy"):
    """An action for each rule, and a last one for rows that fit none."""

    rules: tuple[Conjunction, ...]
    actions: tuple[Label, ...]

    def __post_init__(self) -> None:
        if len(self.actions) != len(self.rules) + 1:
            raise ValueError("each rule needs an action, and so do the other rows")

    @property
    def kind(self) -> str:
        return "policy"

    @property
    def size(self) -> int:
        return len(self.rules)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for rule in self.rules for name in rule.columns))

    def decide(self, table: Table) -> Ints:
        """Each row's index into ``actions``."""
        fits = np.array([*(rule.values(table) for rule in self.rules), np.ones(len(table))])
        first: Ints = fits.argmax(axis=0)
        return first

    def predict(self, table: Table) -> dict[str, Array]:
        return {"prediction": np.array(self.actions)[self.decide(table)]}

    def explain(self, table: Table) -> list[str]:
        reasons = [*map(str, self.rules), "no rule fits"]
        return [reasons[line] for line in self.decide(table)]

    def describe(self, target: str) -> str:
        actions = [quoted(action) for action in self.actions]
        if not self.rules:
            return f"Always choose {quoted(target)} = {actions[0]}"
        width = max(map(len, actions))
        cases = [*(f"if {rule}" for rule in self.rules), "otherwise"]
        lines = [f"   {one:<{width}}   {case}" for one, case in zip(actions, cases, strict=True)]
        return "\n".join([f"Choose the {quoted(target)} on the first line that fits", "", *lines])
