"""A trial on distinct rows with their counts, which is all that a huge file needs to leave."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.bounds.betting import Round, play
from paclearn.certificate import Claim, claim
from paclearn.evidence.base import Evidence
from paclearn.evidence.held_out import Bets, Mistakes
from paclearn.evidence.paired import Disagreements
from paclearn.evidence.running import RunningLosses, RunningMistakes
from paclearn.hypotheses.base import Hypothesis
from paclearn.losses.base import Loss
from paclearn.losses.given import Gain
from paclearn.losses.rates import Within
from paclearn.protocols.trial import Trial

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
