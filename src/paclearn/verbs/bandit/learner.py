"""Learning a policy from a log: the best action overall, and exceptions that stand out."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.features.base import Category, Feature
from paclearn.features.encoder import Inputs
from paclearn.model.learner import Fit
from paclearn.points.conditions import Among, Between, Condition
from paclearn.points.terms import Conjunction
from paclearn.tables import Labels, Table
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
