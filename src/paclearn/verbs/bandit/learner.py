"""Learning a policy from a log: the best action overall, and exceptions that stand out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.features.base import Category
from paclearn.features.encoder import Inputs
from paclearn.model.learner import Fit
from paclearn.points.conditions import Among, Between, Condition
from paclearn.points.terms import Conjunction
from paclearn.tables import Labels
from paclearn.verbs.bandit.arms import steadied
from paclearn.verbs.bandit.policy import Policy
from paclearn.wording import rounded

_MOST_CONDITIONS = 3
_MOST_LEVELS = 30
_CUTS = np.arange(1, 16) / 16

_Line: TypeAlias = tuple[tuple[Condition, ...], int]


class Outcomes(NamedTuple):
    """Each logged row's action, importance weight and reward."""

    actions: Labels
    weights: Floats
    rewards: Floats


@dataclass(frozen=True)
class PolicyRules:
    """Learns a `Policy` with at most ``max_terms`` rules."""

    max_terms: int

    def fit(self, inputs: Inputs, y: Outcomes, rng: np.random.Generator) -> Fit:
        search = _PolicySearch({one: one.holds(inputs.table) for one in _conditions(inputs)}, y)
        lines = search.rules(np.ones(len(inputs), dtype=bool), (), self.max_terms)
        chosen = search.decided(lines)
        for line in lines[-2::-1]:
            fewer = [other for other in lines if other is not line]
            if np.array_equal(search.decided(fewer), chosen):
                lines = fewer
        actions = tuple(y.actions.names[action] for _, action in lines)
        return Fit(Policy(tuple(Conjunction(conditions) for conditions, _ in lines[:-1]), actions))


class _PolicySearch:
    def __init__(self, conditions: dict[Condition, Bools], y: Outcomes) -> None:
        self.conditions, self.y = conditions, y
        # Full weights would let a few unlikely rows decide. Any bias here costs only reward.
        self.weights = np.sqrt(y.weights)
        mean = float(y.rewards.mean())
        # Rewards between 0 and 1 vary less than clicks with the same mean.
        self.noise = math.sqrt((float(y.rewards.var()) + 1e-9) / (mean * (1 - mean) + 1e-9))
        # The largest lead that chance alone is likely to give to any of the candidates.
        self.luck = math.sqrt(2 * math.log(2 + 2 * len(conditions) * len(y.actions.names)))

    def beliefs(self, rows: Bools) -> tuple[Floats, Floats]:
        """Each action's weighted mean reward on these rows, and its standard error."""
        actions, weights = self.y.actions.codes[rows], self.weights[rows]
        total, squares, earned = (
            np.bincount(actions, values, len(self.y.actions.names)) + 1e-12
            for values in (weights, weights**2, weights * self.y.rewards[rows])
        )
        means, errors = steadied(earned / total * (total >= 1), total**2 / squares)
        return np.where(total >= 1, means, 0.0), errors * self.noise

    def decided(self, lines: list[_Line]) -> Ints:
        """Each training row's action."""
        actions = np.full(len(self.weights), lines[-1][1])
        for conditions, action in lines[-2::-1]:
            actions[np.all([self.conditions[one] for one in conditions], axis=0)] = action
        return actions

    def rules(self, rows: Bools, path: tuple[Condition, ...], room: int) -> list[_Line]:
        """Conditions and actions for these rows, using up to ``room`` lines before the last."""
        means, errors = self.beliefs(rows)
        usual = int(np.argmax(means - 2 * errors))
        best, most = None, 0.0
        for condition, holds in self.conditions.items() if room else ():
            if len(path) < _MOST_CONDITIONS and (inside := rows & holds).any():
                means, errors = self.beliefs(inside)
                # Where the log seldom took the usual action, that is no reason to keep it.
                doubts = np.hypot(errors, np.minimum(errors, errors[usual]))
                leads = means - means[usual] - self.luck * doubts
                if (gain := leads.max() * inside.sum()) > most and (rows & ~holds).any():
                    best, most = condition, gain
        if best is None:
            return [(path, usual)]
        first = self.rules(rows & self.conditions[best], (*path, best), room - 1)
        return first + self.rules(rows & ~self.conditions[best], path, room - len(first))


def _conditions(inputs: Inputs) -> Iterator[Condition]:
    for feature in inputs.encoder.features:
        values = feature.values(inputs.table)
        values = values[~np.isnan(values)]
        if isinstance(feature, Category):
            counts = np.bincount(values[values >= 0].astype(int))
            for level in np.argsort(-counts, kind="stable")[:_MOST_LEVELS]:
                yield Among(feature.column, (feature.levels[level],))
        elif len(values):
            for value in np.unique(np.quantile(values, _CUTS, method="higher")):
                cut = float(rounded(value, up=False).replace(",", ""))
                yield from (Between(feature, low=cut), Between(feature, high=cut))
