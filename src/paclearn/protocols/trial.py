"""Measuring a hypothesis on held-out units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from paclearn.arrays import Floats
from paclearn.bounds.betting import play
from paclearn.certificate import Claim, claim
from paclearn.evidence.base import Evidence
from paclearn.evidence.held_out import Bets, Mistakes
from paclearn.hypotheses.base import Hypothesis
from paclearn.losses.base import Loss
from paclearn.model.unit import Unit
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
