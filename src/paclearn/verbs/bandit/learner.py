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
        search = _PolicySearch([_cut_up(one, inputs.table) for one in inputs.encoder.features], y)
        lines = search.rules(np.arange(len(inputs)), (), self.max_terms)
        chosen = search.decided(lines)
        for line in lines[-2::-1]:
            fewer = [other for other in lines if other is not line]
            if np.array_equal(search.decided(fewer), chosen):
                lines = fewer
        actions = tuple(y.actions.names[action] for _, action in lines)
        return Fit(Policy(tuple(Conjunction(conditions) for conditions, _ in lines[:-1]), actions))


class _Cuts(NamedTuple):
    """The conditions on a feature; each row's bin; and the bins where each condition holds."""

    conditions: list[Condition]
    bins: Ints
    holds: Bools


class _PolicySearch:
    def __init__(self, cuts: list[_Cuts], y: Outcomes) -> None:
        self.cuts, self.y = cuts, y
        self.conditions = {
            condition: (holds, one.bins)
            for one in cuts
            for condition, holds in zip(one.conditions, one.holds, strict=True)
        }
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

    def decided(self, lines: list[_Line]) -> Ints:
        """Each training row's action."""
        actions = np.full(len(self.weights), lines[-1][1])
        for conditions, action in lines[-2::-1]:
            actions[np.all([np.take(*self.conditions[one]) for one in conditions], axis=0)] = action
        return actions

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
        best = [condition for one in self.cuts for condition in one.conditions][gains.argmax() - 1]
        holds = np.take(*self.conditions[best])[rows]
        first = self.rules(rows[holds], (*path, best), room - 1)
        return first + self.rules(rows[~holds], path, room - len(first))


def _cut_up(feature: Feature, table: Table) -> _Cuts:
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
    return _Cuts(conditions, bins, holds.reshape(len(conditions), len(examples)))
