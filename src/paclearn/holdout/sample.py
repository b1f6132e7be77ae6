"""Measuring a hypothesis on held-out units."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.model.given import Gain
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.model.rates import Within
from paclearn.model.unit import Unit
from paclearn.proof.betting import Round, play
from paclearn.proof.certificate import Claim, claim
from paclearn.proof.evidence import (
    Bets,
    Disagreements,
    Evidence,
    Mistakes,
    RunningLosses,
    RunningMistakes,
)
from paclearn.tables import Table


@dataclass(frozen=True, eq=False)
class Trial:
    """Rows that the hypothesis has never seen, and those it was trained on, if any.

    Anything may be chosen from ``training`` free of charge. ``rows`` words what claims are about.
    """

    held_out: Table
    unit: Unit
    rng: np.random.Generator
    training: Table | None = None
    rows: str | None = None

    def measure(
        self, loss: Loss[Any], hypothesis: Hypothesis, delta: float, limit: float | None = None
    ) -> Claim:
        """Bound a loss of a hypothesis that was fixed before these rows were seen.

        Assumes that the units are independent draws from one source. A unit of several rows
        counts once, with its mean loss. The claim fails with probability at most ``delta``.
        """
        evidence = self.evidence(self.scaled(loss, hypothesis), loss.binary, delta)
        return claim(loss.quantity(self.rows or self.unit.rows), evidence, delta, limit)

    def scaled(self, loss: Loss[Any], hypothesis: Hypothesis) -> Floats:
        """Each row's loss, from 0 at best to 1 at worst, and NaN outside the loss's subset."""
        best, worst = loss.quantity(self.unit.rows).best_and_worst
        return (loss.values(hypothesis, self.held_out) - best) / (worst - best)

    def by_unit(self, scaled: Floats) -> Floats:
        """The mean loss of each unit that has rows in the subset."""
        inside = ~np.isnan(scaled)
        if self.unit.column is None:
            return scaled[inside]
        units = np.unique(self.unit.codes(self.held_out)[inside], return_inverse=True)[1]
        return np.bincount(units, scaled[inside]) / np.bincount(units)

    def evidence(self, scaled: Floats, binary: bool, delta: float) -> Evidence:
        """Turn the rows' `scaled` losses into a count of mistakes, or into bets."""
        losses = self.by_unit(scaled)
        if not len(losses) or (binary and self.unit.column is None):
            return Mistakes(int(np.count_nonzero(losses)), len(losses))
        return Bets(play(self.rng.permutation(losses), delta))

    def one_for_each_unit(self, scores: Floats) -> Floats:
        """Drop NaN, and keep one random row of each unit, so that the scores are independent."""
        rows = np.flatnonzero(~np.isnan(scores))
        if self.unit.column is not None:
            rows = self.rng.permutation(rows)
            rows = rows[np.unique(self.unit.codes(self.held_out)[rows], return_index=True)[1]]
        return scores[rows]


LEVELS = 720_720
"""A tallied loss is rounded up to one of so many steps; any scale of up to 16 fits exactly."""

_LOSSES_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False, kw_only=True)
class Tally(Trial):
    """Held-out rows that each stand for ``counts`` equal ones.

    A ``sequential`` tally gives bounds that may be read again as it grows.
    """

    counts: Ints
    sequential: bool = False

    @classmethod
    def of(cls, trial: Trial) -> "Tally":
        """Any trial, with each row counted once unless it has counts already."""
        if isinstance(trial, Tally):
            return trial
        fields = {name: getattr(trial, name) for name in Trial.__dataclass_fields__}
        return cls(**fields, counts=np.ones(len(trial.held_out), dtype=np.int64))

    def mistakes(self, mistakes: int, n: int) -> Evidence:
        """The evidence of a count."""
        return (RunningMistakes if self.sequential else Mistakes)(int(mistakes), int(n))

    def paired(self, loss: Loss[Any]) -> bool:
        """Whether a loss compares two classifiers' mistakes in a way that has an exact bound."""
        return isinstance(loss, Gain) and loss.loss.binary and self.plain

    @property
    def plain(self) -> bool:
        """Whether each row is a unit, and their number was fixed beforehand."""
        return self.unit.column is None and not self.sequential

    def measure(
        self, loss: Loss[Any], hypothesis: Hypothesis, delta: float, limit: float | None = None
    ) -> Claim:
        evidence = self._evidence_of(loss, self.scaled(loss, hypothesis), delta)
        return claim(loss.quantity(self.rows or self.unit.rows), evidence, delta, limit)

    def _evidence_of(self, loss: Loss[Any], scaled: Floats, delta: float) -> Evidence:
        if not self.paired(loss.loss if isinstance(loss, Within) else loss):
            return self.evidence(scaled, loss.binary, delta)
        rows = (scaled < 0.25, scaled > 0.75, ~np.isnan(scaled))
        return Disagreements(*(int(self.counts[inside].sum()) for inside in rows))

    def evidence(self, scaled: Floats, binary: bool, delta: float) -> Evidence:
        losses, counts = self.unit_losses(np.clip(scaled, 0, 1))
        n = int(counts.sum())
        if not n or (binary and self.unit.column is None):
            return self.mistakes(counts[losses > 0.5].sum(), n)
        if self.sequential:
            total = float((counts * losses).sum())
            return RunningLosses(total, min(float((counts * losses**2).sum()), total), n)
        # Dealing the units into lots at random is a shuffle that needs memory for one lot only.
        lots = -(-n // _LOSSES_AT_ONCE)
        rounds: list[Round] = []
        for left in range(lots, 0, -1):
            dealt = self.rng.binomial(counts, 1 / left)
            counts = counts - dealt
            rounds += play(self.rng.permutation(np.repeat(losses, dealt)), delta ** (1 / lots))
        return Bets(tuple(rounds))

    def unit_losses(self, values: Floats) -> tuple[Floats, Ints]:
        """Each unit's mean value, outside NaN, and how many units have it."""
        inside = ~np.isnan(values) & (self.counts > 0)
        values, counts = values[inside], self.counts[inside]
        if self.unit.column is None:
            return values, counts
        units = np.unique(self.unit.codes(self.held_out)[inside], return_inverse=True)[1]
        means = np.bincount(units, counts * values) / np.bincount(units, counts)
        return means, np.ones(len(means), dtype=np.int64)

    def measure_other_side(
        self, loss: Loss[Any], hypothesis: Hypothesis, delta: float, limit: float | None
    ) -> Claim:
        """Bound how good a loss can be at best, with the assumptions of `measure`."""
        quantity = loss.quantity(self.rows or self.unit.rows)
        scaled = self.scaled(loss, hypothesis)
        if not loss.binary:
            scaled = np.maximum(scaled - 1 / LEVELS, 0)
        side, words = ("lower", "at least") if quantity.side == "upper" else ("upper", "at most")
        other = msgspec.structs.replace(
            quantity, side=side, words=(f"the {quantity.loss} is {words} ", "")
        )
        return claim(other, self._evidence_of(loss, 1 - scaled, delta), delta, limit)

    def independent(self, inside: Bools) -> Ints:
        """The counts of some rows; where rows share a unit, of one drawn at random from each."""
        counts = self.counts * inside
        if self.unit.column is None:
            return counts
        rows = np.flatnonzero(counts)
        rows = rows[np.argsort(self.rng.exponential(size=len(rows)) / counts[rows])]
        drawn = rows[np.unique(self.unit.codes(self.held_out)[rows], return_index=True)[1]]
        return np.bincount(drawn, minlength=len(counts))

    def parted(self, share: float) -> tuple["Tally", "Tally"]:
        """Put each unit in the first part with probability ``share``, and else in the second."""
        if self.unit.column is None:
            first = self.rng.binomial(self.counts, share)
        else:
            units = self.unit.codes(self.held_out)
            first = self.counts * (self.rng.random(units.max() + 1) < share)[units]
        return replace(self, counts=first), replace(self, counts=self.counts - first)
