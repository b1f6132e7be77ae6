"""Choosing an action by the first rule that fits, and what that would have earned in a log."""

import numpy as np

from paclearn.arrays import Array, Bools, Floats, Ints
from paclearn.errors import InputError
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.points.terms import Conjunction
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Label, Table, label_key
from paclearn.wording import number, quoted


class Policy(Stored, Hypothesis, frozen=True, tag="policy"):
    """An action for each rule, and a last one for rows that fit none."""

    rules: tuple[Conjunction, ...]
    actions: tuple[Label, ...]

    kind = "policy"

    def __post_init__(self) -> None:
        if len(self.actions) != len(self.rules) + 1:
            raise ValueError("each rule needs an action, and so do the other rows")

    @property
    def size(self) -> int:
        return len(self.rules)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for rule in self.rules for name in rule.columns))

    def decide(self, table: Table) -> Ints:
        """Each row's index into ``actions``."""
        lines = np.full(len(table), self.size)
        for line in reversed(range(self.size)):
            lines = np.where(self.rules[line].values(table), line, lines)
        return lines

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


class WeightedReward(Stored, Loss[Policy], frozen=True, tag="weighted-reward"):
    """The reward over the propensity where the policy agrees with the log, and else zero.

    If the propensities are the true chances of the logged actions, its mean is the policy's mean
    reward. Capping weights at ``max_weight`` and reading a blank reward as 0 can only lower it.
    """

    action: str
    propensity: str
    reward: str
    max_weight: float

    binary = False
    ordered = True
    refutable = False  # Capped weights understate the reward.

    @property
    def repeating(self) -> tuple[str, ...]:
        return (self.action,)

    def quantity(self, rows: str) -> Quantity:
        words = (f"its {self.reward} rate is at least ", f" on {rows}")
        return Quantity(loss="mean reward", words=words, side="lower", range=(0.0, self.max_weight))

    def weights(self, table: Table) -> Floats:
        """One over each row's propensity, up to the cap."""
        chances = _fractions(table, self.propensity)
        if not (possible := (chances > 0) & (chances <= 1)).all():
            raise InputError(
                f"{table.name}, {table.place(int(possible.argmin()))}: {quoted(self.propensity)} "
                "must be above 0 and at most 1. Log the chance with which each action was drawn."
            )
        return np.asarray(np.minimum(1 / chances, self.max_weight))

    def agrees(self, hypothesis: Policy, table: Table) -> Bools:
        """Whether each row's action is the policy's."""
        codes, levels = table.spellings(self.action)
        same = np.array([*map(label_key, levels), ""])[:, None] == [
            *map(label_key, hypothesis.actions)
        ]
        return np.asarray(same[codes, hypothesis.decide(table)])

    def values(self, hypothesis: Policy, table: Table) -> Floats:
        return self.agrees(hypothesis, table) * self.weights(table) * rewards_in(table, self.reward)


def rewards_in(table: Table, column: str) -> Floats:
    """A column of rewards, with 0 for a blank."""
    rewards = _fractions(table, column)
    if (outside := (rewards < 0) | (rewards > 1)).any():
        row = int(outside.argmax())
        raise InputError(
            f"{table.name}, {table.place(row)}: {quoted(column)} is {number(rewards[row])}, and a "
            "reward must be from 0 to 1. Divide rewards by the largest that is possible."
        )
    return np.where(np.isnan(rewards), 0.0, rewards)


def _fractions(table: Table, column: str) -> Floats:
    """A column's numbers, with 12% as 0.12."""
    values, style = table.numbers(column), table.style(column)
    return values / 100 if style.unit == "%" and not style.fractions else values
