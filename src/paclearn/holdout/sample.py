"""Measuring a hypothesis on held-out units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.model.error import Within
from paclearn.model.given import Gain
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.model.unit import Unit
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, claim
from paclearn.proof.evidence import (
    Disagreements,
    Evidence,
    Losses,
    Mistakes,
    RunningLosses,
    RunningMistakes,
    WeightedMistakes,
)
from paclearn.proof.gaffke import histogram
from paclearn.tables import Table


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows that the hypothesis has never seen, and those it was trained on, if any.

    Anything may be chosen from ``training`` free of charge. ``rows`` words what claims are about.
    Where ``tallied`` is given, each held-out row stands for so many equal ones, which is all that
    a huge file needs to leave. A ``sequential`` sample's bounds may be read again as it grows.
    Where the rows have two readings, ``rivals`` are the hypotheses chosen under them so far, and a
    goal that sets a cut must be as cautious as each; see `under_both`. Where rows have
    ``weights``, the tallies are a draw by those, and a rate counts every row by its own instead.
    """

    held_out: Table
    unit: Unit
    rng: np.random.Generator
    training: Table | None = None
    rows: str | None = None
    tallied: Ints | None = None
    sequential: bool = False
    rivals: tuple[Any, ...] | None = None
    weights: Floats | None = None

    @cached_property
    def counts(self) -> Ints:
        """How many rows each held-out row stands for."""
        return np.ones(len(self.held_out), np.int64) if self.tallied is None else self.tallied

    @property
    def plain(self) -> bool:
        """Whether each row is a unit, and their number was fixed beforehand, beyond doubt."""
        return self.unit.column is None and not self.sequential and self.rivals is None

    def measure(
        self, loss: Loss[Any], hypothesis: Hypothesis, share: Share, limit: float | None = None
    ) -> Claim:
        """Bound a loss of a hypothesis that was fixed before these rows were seen.

        Assumes that the units are independent draws from one source. A unit of several rows
        counts once, with its mean loss. The claim fails with at most the probability ``share``.
        """
        evidence = self.evidence_of(loss, self.scaled(loss, hypothesis))
        return claim(loss.quantity(self.rows or self.unit.rows), evidence, share, limit)

    def scaled(self, loss: Loss[Any], hypothesis: Hypothesis) -> Floats:
        """Each row's loss, from 0 at best to 1 at worst, and NaN outside the loss's subset."""
        return np.asarray(loss.quantity("").scaled(loss.values(hypothesis, self.held_out)))

    def paired(self, loss: Loss[Any]) -> bool:
        """Whether a loss compares two classifiers' mistakes in a way that has an exact bound."""
        return isinstance(loss, Gain) and loss.loss.binary and self.plain

    def evidence_of(self, loss: Loss[Any], scaled: Floats) -> Evidence:
        """The `evidence` of a loss, which is exact where it is `paired`."""
        if not self.paired(loss.loss if isinstance(loss, Within) else loss):
            return self.evidence(scaled, loss.binary)
        rows = (scaled < 0.25, scaled > 0.75, ~np.isnan(scaled))
        return Disagreements(*(int(self.counts[inside].sum()) for inside in rows))

    def evidence(self, scaled: Floats, binary: bool) -> Evidence:
        """Turn the rows' `scaled` losses into a count of mistakes, or a summary of the units'."""
        if binary and self.weights is not None:
            counted = (self.weights > 0) & ~np.isnan(scaled)
            right, wrong = (self.weights[counted & side] for side in (scaled <= 0.5, scaled > 0.5))
            return WeightedMistakes(histogram(right), histogram(wrong))
        losses, counts = self.unit_losses(np.clip(scaled, 0, 1))
        n = int(counts.sum())
        if not n or (binary and self.unit.column is None):
            return self.mistakes(counts[losses > 0.5].sum(), n)
        if self.sequential:
            total = float((counts * losses).sum())
            return RunningLosses(total, min(float((counts * losses**2).sum()), total), n)
        return Losses(*histogram(losses, counts))

    def mistakes(self, mistakes: int, n: int) -> Evidence:
        """The evidence of a count."""
        return (RunningMistakes if self.sequential else Mistakes)(int(mistakes), int(n))

    def unit_losses(self, values: Floats) -> tuple[Floats, Ints]:
        """Each unit's mean value, outside NaN, and how many units have it."""
        inside = ~np.isnan(values) & (self.counts > 0)
        values, counts = values[inside], self.counts[inside]
        if self.unit.column is None:
            return values, counts
        units = np.unique(self.unit.codes(self.held_out)[inside], return_inverse=True)[1]
        means = np.bincount(units, counts * values) / np.bincount(units, counts)
        return means, np.ones(len(means), dtype=np.int64)

    def independent(self, inside: Bools) -> Ints:
        """The counts of some rows; where rows share a unit, of one drawn at random from each."""
        counts = self.counts * inside
        if self.unit.column is None:
            return counts
        rows = np.flatnonzero(counts)
        rows = rows[np.argsort(self.rng.exponential(size=len(rows)) / counts[rows])]
        drawn = rows[np.unique(self.unit.codes(self.held_out)[rows], return_index=True)[1]]
        return np.bincount(drawn, minlength=len(counts))

    def one_for_each_unit(self, scores: Floats) -> Floats:
        """Drop NaN, and keep one random row of each unit, so that the scores are independent."""
        return np.repeat(scores, self.independent(~np.isnan(scores)))

    def parted(self, fraction: float) -> tuple["Sample", "Sample"]:
        """Put each unit in the first part with probability ``fraction``, else in the second."""
        if self.unit.column is None:
            first = self.rng.binomial(self.counts, fraction)
        else:
            units = self.unit.codes(self.held_out)
            first = self.counts * (self.rng.random(units.max() + 1) < fraction)[units]
        return replace(self, tallied=first), replace(self, tallied=self.counts - first)
