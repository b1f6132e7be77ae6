"""What a bandit believes of its arms, and the chances with which it tries them."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.proof.evidence import ArmTotals

_MOST_CLUES = 256
_GRID = np.linspace(0, 1, 25) ** 2
# After t rounds, every arm keeps a chance of about this much over t.
_FLOOR = 0.01


def steadied(means: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Mean rewards and standard errors on Anscombe's scale, where clicks are about normal."""
    shares = (means * counts + 0.375) / (counts + 0.75)
    return np.arcsin(np.sqrt(shares)), 0.5 / np.sqrt(counts + 2)


def thompson_chances(means: Floats, errors: Floats, rounds: int) -> Floats:
    """Roughly each arm's chance of being the best, given normal beliefs.

    The arm is then drawn from these very numbers, so they are its exact propensities.
    """
    from scipy.special import ndtr  # Learning from a log does without it.

    # Among many arms, Thompson sampling explores more than it need, so the beliefs are narrowed.
    # Between two, that would too often leave the better one untried after a bad start.
    errors = errors / math.sqrt(min(1 + 0.4 * math.log2(len(means) / 2), 1.75))
    low, high = (means - 3 * errors).max(), (means + 4 * errors).max()
    below = np.log(ndtr((low + (high - low) * _GRID - means[:, None]) / errors[:, None]))
    # The chance that the best reward lies in each step of the grid is shared among the arms.
    rises, best = below[:, 1:] - below[:, :-1] + 1e-300, np.exp(below.sum(axis=0))
    return _floored(rises @ ((best[1:] - best[:-1]) / rises.sum(axis=0)), rounds)


def _floored(weights: Floats, rounds: int) -> Floats:
    weights = np.maximum(weights, 0) + _FLOOR / (rounds + len(weights))
    return np.asarray(weights / weights.sum())


class ArmTallies:
    """Each arm's pulls and rewards. They are plain lists, which are quickest to add to."""

    def __init__(self, arms: int) -> None:
        self.pulls, self.rewarded = [0] * arms, [0] * arms
        self.totals, self.squares = [0.0] * arms, [0.0] * arms

    def add(self, arm: int, reward: float) -> None:
        """Count the reward of an earlier pull."""
        self.rewarded[arm] += 1
        self.totals[arm] += reward
        self.squares[arm] += reward * reward

    def beliefs(self) -> tuple[Floats, Floats]:
        """See `steadied`."""
        counts = np.array(self.rewarded, dtype=np.float64)
        return steadied(np.array(self.totals) / np.maximum(counts, 1), counts)

    def leader(self) -> int:
        """The arm that looks best, with a little caution."""
        means, errors = self.beliefs()
        return int(np.argmax(means - errors))

    def evidence(self) -> ArmTotals:
        """What the rewards so far show of the leader."""
        counts = tuple(self.pulls), tuple(self.rewarded)
        return ArmTotals(self.leader(), *counts, tuple(self.totals), tuple(self.squares))

    def threats(self, standard_errors: float) -> Floats:
        """Roughly how much better than the leader each other arm may be. It certifies nothing."""
        (means, errors), leader = self.beliefs(), self.leader()
        ends = means + standard_errors * errors
        ends[leader] -= 2 * standard_errors * errors[leader]
        rewards = np.sin(ends.clip(0, np.pi / 2)) ** 2
        threats: Floats = rewards - rewards[leader]
        threats[leader] = -1.0
        return threats

    def racing_chances(self, standard_errors: float) -> Floats:
        """Share the pulls between the leader and its nearest rivals, to tell them apart soonest."""
        threats, leader = self.threats(standard_errors), self.leader()
        weights = (threats >= threats.max() - 0.2 * abs(threats.max())).astype(np.float64)
        # The best ratio of pulls, for one arm to be compared with several at once.
        counts = np.array(self.rewarded, dtype=np.float64)
        behind = counts[leader] ** 2 < (counts**2).sum() - counts[leader] ** 2
        weights[leader] = weights.sum() if behind else 0.1 * weights.sum()
        return _floored(weights / weights.sum(), sum(self.pulls))


class ArmLines:
    """For each arm, a ridge regression of the reward on the context.

    Each text value is a clue of its own. A number counts through its inverse hyperbolic sine, so
    that large ones do not swamp the rest. None and NaN are blanks.
    """

    def __init__(self, arms: int) -> None:
        self._clues: dict[tuple[str, str | None], int] = {}
        self._inverses = np.ones((arms, 1, 1))
        self._sums = np.zeros((2, arms, 1))

    def encoded(self, context: Mapping[str, object]) -> Floats:
        """The context as numbers, after making room for any new clues."""
        clues: dict[tuple[str, str | None], float] = {}
        for name, value in context.items():
            if isinstance(value, str):
                clues[name, value] = 1.0
            elif isinstance(value, Real):
                clues[name, None] = math.asinh(value)
        if new := [clue for clue in clues if clue not in self._clues]:
            self._grow(new)
        x = np.zeros(len(self._clues) + 1)
        x[0] = 1.0
        x[[self._clues[clue] for clue in clues]] = list(clues.values())
        return x

    def add(self, arm: int, x: Floats, reward: float) -> None:
        """Learn from one reward."""
        moved = self._inverses[arm] @ x
        self._inverses[arm] -= np.outer(moved, moved / (1 + x @ moved))
        self._sums[0, arm] += x
        self._sums[1, arm] += reward * x

    def chances(self, x: Floats, tallies: ArmTallies) -> Floats:
        """Each arm's chance in this context. Where little is known, an arm is taken as average."""
        rounds = sum(tallies.rewarded)
        mean = (sum(tallies.totals) + 0.5) / (rounds + 1)
        variance = (sum(tallies.squares) + 0.5) / (rounds + 1) - mean**2
        moved = self._inverses @ x
        leads = (moved * (self._sums[1] - mean * self._sums[0])).sum(axis=1)
        return thompson_chances(leads, np.sqrt(np.maximum(variance * (moved @ x), 1e-18)), rounds)

    def _grow(self, new: list[tuple[str, str | None]]) -> None:
        old = len(self._clues) + 1
        if old - 1 + len(new) > _MOST_CLUES:
            raise InputError(
                f'"{new[-1][0]}" takes the context past {_MOST_CLUES} different values and '
                "numbers. Leave out identifiers, or group rare values."
            )
        added = np.arange(old, old + len(new))
        self._clues.update(zip(new, added.tolist(), strict=True))
        self._inverses = np.pad(self._inverses, ((0, 0), (0, len(new)), (0, len(new))))
        self._inverses[:, added, added] = 1.0
        self._sums = np.pad(self._sums, ((0, 0), (0, 0), (0, len(new))))
