"""Choosing an action by the first rule that fits; what that earns in a log; and learning it."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from paclearn.arrays import Array, Bools, Floats, Ints
from paclearn.errors import InputError
from paclearn.features.base import Category, Feature
from paclearn.features.encoder import Inputs
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.learner import Fit
from paclearn.model.loss import Loss
from paclearn.points.conditions import Among, Between, Condition
from paclearn.points.terms import Conjunction
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.verbs.bandit.arms import steadied
from paclearn.wording import number, quoted, rounded

_MOST_CONDITIONS = 3
_MOST_LEVELS = 30
_CUTS = np.arange(1, 16) / 16

_Line: TypeAlias = tuple[tuple[Condition, ...], int]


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


class Outcomes(NamedTuple):
    """Each logged row's action, importance weight and reward."""

    actions: Labels
    weights: Floats
    rewards: Floats


@dataclass(frozen=True)
class PolicyRules:
    """Learns the best action overall, and at most ``max_terms`` exceptions that stand out."""

    max_terms: int

    def fit(self, inputs: Inputs, y: Outcomes, rng: np.random.Generator) -> Fit:
        lines = _PolicySearch(inputs, y).rules(np.arange(len(inputs)), (), self.max_terms)

        def policy(lines: list[_Line]) -> Policy:
            rules = tuple(Conjunction(conditions) for conditions, _ in lines[:-1])
            return Policy(rules, tuple(y.actions.names[action] for _, action in lines))

        def decided(lines: list[_Line]) -> Ints:
            return np.take([action for _, action in lines], policy(lines).decide(inputs.table))

        chosen = decided(lines)
        for line in lines[-2::-1]:
            if np.array_equal(decided(fewer := [one for one in lines if one is not line]), chosen):
                lines = fewer
        return Fit(policy(lines))


class _PolicySearch:
    def __init__(self, inputs: Inputs, y: Outcomes) -> None:
        self.table, self.y = inputs.table, y
        self.cuts = [_cut_up(feature, inputs.table) for feature in inputs.encoder.features]
        self.conditions = [one for conditions, _, _ in self.cuts for one in conditions]
        # Full weights would let a few unlikely rows decide. Any bias here costs only reward.
        self.weights = np.sqrt(y.weights)
        mean = float(y.rewards.mean())
        # Rewards between 0 and 1 vary less than clicks with the same mean.
        self.noise = math.sqrt((float(y.rewards.var()) + 1e-9) / (mean * (1 - mean) + 1e-9))
        # The largest lead that chance alone is likely to give to any of the candidates.
        self.luck = math.sqrt(2 * math.log(2 + 2 * len(self.conditions) * len(y.actions.names)))

    def beliefs(self, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """Each action's weighted mean reward, its standard error, and its count.

        The first line is for all these rows, and the others for those that meet each condition.
        """
        codes, actions = self.y.actions.codes[rows], len(self.y.actions.names)
        weights = self.weights[rows]
        parts = (None, weights, weights**2, weights * self.y.rewards[rows])
        sums = [np.array([np.bincount(codes, part, actions) for part in parts])[:, None]]
        for _, bins, holds in self.cuts:
            cells, size = bins[rows] * actions + codes, holds.shape[1] * actions
            binned = np.array([np.bincount(cells, part, size) for part in parts])
            sums.append(holds @ binned.reshape(4, -1, actions))
        counts, total, squares, earned = np.concatenate(sums, axis=1) + 1e-12
        means, errors = steadied(earned / total * (total >= 1), total**2 / squares)
        return np.where(total >= 1, means, 0.0), errors * self.noise, counts.round()

    def rules(self, rows: Ints, path: tuple[Condition, ...], room: int) -> list[_Line]:
        """Conditions and actions for these rows, using up to ``room`` lines before the last."""
        means, errors, counts = self.beliefs(rows)
        usual, inside = int(np.argmax(means[0] - 2 * errors[0])), counts.sum(axis=1)
        # Where the log seldom took the usual action, that is no reason to keep it.
        doubts = np.hypot(errors, np.minimum(errors, errors[:, [usual]]))
        leads = (means - means[:, [usual]] - self.luck * doubts).max(axis=1)
        gains = leads * inside * (inside < len(rows))
        if not room or len(path) == _MOST_CONDITIONS or gains.max() <= 0:
            return [(path, usual)]
        best = self.conditions[gains.argmax() - 1]
        holds = best.holds(self.table.take(rows))
        first = self.rules(rows[holds], (*path, best), room - 1)
        return first + self.rules(rows[~holds], path, room - len(first))


def _cut_up(feature: Feature, table: Table) -> tuple[list[Condition], Ints, Bools]:
    """Conditions on a feature; each row's bin; and the bins where each condition holds."""
    values = feature.values(table)
    known = values[~np.isnan(values)]
    conditions: list[Condition]
    if isinstance(feature, Category):
        common = np.argsort(-np.bincount(known[known >= 0].astype(int)), kind="stable")
        conditions = [Among(feature.column, (feature.levels[at],)) for at in common[:_MOST_LEVELS]]
        edges = np.union1d(common[:_MOST_LEVELS], common[:_MOST_LEVELS] + 1)
    else:
        places = np.ceil(_CUTS * (len(known) - 1)).astype(int)
        quantiles = np.sort(known)[places] if len(known) else known
        edges = np.unique([float(rounded(one, up=False).replace(",", "")) for one in quantiles])
        pairs = ((Between(feature, low=cut), Between(feature, high=cut)) for cut in edges.tolist())
        conditions = [condition for pair in pairs for condition in pair]
    bins = sum((values >= edge for edge in edges), ~np.isnan(values) + np.int8(0)).astype(np.int64)
    # The rows of a bin meet the same conditions, so any one of them can stand for it.
    examples = np.zeros(len(edges) + 2, np.int64)
    examples[bins] = np.arange(len(bins))
    some = table.take(examples)
    holds = np.array([condition.holds(some) for condition in conditions], bool)
    return conditions, bins, holds.reshape(len(conditions), len(examples))
