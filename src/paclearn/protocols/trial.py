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
        quantity = loss.quantity(self.rows or self.unit.rows)
        best, worst = quantity.best_and_worst
        scaled = (loss.values(hypothesis, self.held_out) - best) / (worst - best)
        return claim(quantity, self.evidence(scaled, loss.binary, delta), delta, limit)

    def evidence(self, scaled: Floats, binary: bool, delta: float) -> Evidence:
        """Gather each row's loss, scaled to [0, 1] and NaN outside the subset, by unit."""
        inside = ~np.isnan(scaled)
        losses = scaled[inside]
        if self.unit.column is not None:
            units = np.unique(self.unit.codes(self.held_out)[inside], return_inverse=True)[1]
            losses = np.bincount(units, losses) / np.bincount(units)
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
