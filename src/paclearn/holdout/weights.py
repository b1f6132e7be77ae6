"""Claims about a population in which each row counts by its weight.

A row is one draw, whatever its weight. If weights were counts of independent cases, the cases
would show more, but nothing in a table tells counts from sampling weights, and this reading holds
for both. A weight that could be any size allows no bound, so weights count up to a ceiling.
"""

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.goals import Finding, Wrapping, readable
from paclearn.holdout.pool import pooled_rows
from paclearn.holdout.sample import Sample
from paclearn.model.hypothesis import Hypothesis
from paclearn.proof.budget import Share
from paclearn.tables import Table
from paclearn.wording import counted, number, quoted

_AT_FIRST_CEILING = 0.95
_MOST_CUT_OFF = 0.01
_FEW_EFFECTIVE = 0.25


def weights_of(table: Table, column: str) -> Floats:
    """Each row's weight: a number that is not negative, and above 0 somewhere."""
    if table.kind(column) != "number":
        raise InputError(f'--weight needs a column of numbers, and "{column}" is not one.')
    weights = table.numbers(column)
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        cell = "blank" if np.isnan(weights[row]) else number(weights[row])
        raise InputError(
            f'{table.name}, {table.place(int(row))}: the weight in "{column}" is {cell}. '
            "Give every labelled row a weight of 0 or more."
        )
    if not weights.any():
        raise InputError(f'Too few rows have a weight above zero in "{column}". Give more rows.')
    return weights


@dataclass(frozen=True)
class Weighted(Wrapping):
    """Another goal, for rows that count by their weight in ``column``.

    Assumes independent units. Keeping each with probability weight / ceiling leaves independent
    draws from the weighted population, on which every claim holds as it stands; rates use all the
    rows instead, through `WeightedMistakes`. The ceiling is the largest training weight, or else
    one of its doublings, each of which has its own part of delta.
    """

    column: str

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        assert sample.training is not None
        weights = weights_of(sample.held_out, self.column)
        largest = float(weights_of(sample.training, self.column).max())
        ceiling, step = readable(largest, up=True, digits=3), 0
        while np.maximum(weights - ceiling, 0).sum() > _MOST_CUT_OFF * weights.sum():
            ceiling, step = 2 * ceiling, step + 1
        prior = (1 - _AT_FIRST_CEILING) / (step * (step + 1)) if step else _AT_FIRST_CEILING
        chances = np.minimum(weights / ceiling, 1)
        # A constant seed would keep the same ranks of every sorted file.
        sample = replace(sample, rng=np.random.default_rng(int(sample.held_out.digest(), 16)))
        drawn = sample.independent(np.ones(len(weights), dtype=bool))
        head, where, condition = pooled_rows(sample).partition(" where ")
        weighted = replace(
            sample,
            unit=msgspec.structs.replace(sample.unit, column=None),
            rows=f"{head} (weighted by {quoted(self.column)}, up to {number(ceiling)})"
            f"{where}{condition}",
            tallied=sample.rng.binomial(drawn, chances),
            weights=chances * drawn,
        )
        finding = self.goal.assess(hypothesis, weighted, share.weighted(prior, "the ceiling"))
        if chances.mean() > _FEW_EFFECTIVE:
            return finding
        held = counted(int(drawn.sum()), f"held-out {sample.unit.noun}")
        remark = (
            f"The weights are uneven, so the {held} may show no more than "
            f"{math.ceil(chances @ drawn):,} of equal weight would. If a weight counts independent "
            "cases, write a row for each case instead."
        )
        return finding._replace(remarks=(*finding.remarks, remark))
