"""Independent draws in a form that owes nothing to the order of a file."""

from typing import NamedTuple

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.errors import InputError
from paclearn.holdout.sample import Sample
from paclearn.stored import digest

# More draws than this would narrow a bound by less than a thousandth.
_MOST_DEALT = 500_000


class Draws(NamedTuple):
    """Distinct rows of ``values`` in rising order, how often each occurs, and a generator.

    The generator is seeded by the values alone, so neither the file's order nor a choice of seed
    can move a bound. As with `mixed_seed`, the proofs treat the hash as random.
    """

    values: Floats
    counts: Ints
    rng: np.random.Generator

    def dealt(self, inside: Bools) -> Floats:
        """Each draw of some of the distinct rows, in a random order; of very many, a random few."""
        counts = self.counts * inside
        if counts.sum() > _MOST_DEALT:
            counts = self.rng.multivariate_hypergeometric(counts, _MOST_DEALT)
        places: Ints = self.rng.permutation(np.repeat(np.arange(len(counts)), counts))
        return self.values[places]


def gathered(values: Floats, counts: Ints) -> tuple[Draws, Ints]:
    """Pool rows, without NaN, that stand for ``counts`` equal ones; and give each one's place."""
    order = np.lexsort(values.T)
    ordered = values[order] + 0.0
    first = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))[: len(order)]
    places = np.empty_like(order)
    places[order] = np.cumsum(first) - 1
    distinct, totals = ordered[first], np.bincount(places, counts).astype(np.int64)
    rng = np.random.default_rng(int(digest((distinct, totals)), 16))
    return Draws(distinct, totals, rng), places


def pooled(sample: Sample, inside: Bools, *columns: Floats | Ints) -> Draws:
    """Pool some columns of some rows; where rows share a unit, one drawn at random from each."""
    inside = inside & (sample.counts > 0)
    values = np.column_stack([column[inside] for column in columns]).astype(float)
    counts = sample.counts[inside]
    pool, places = gathered(values, counts)
    if sample.unit.column is None:
        return pool
    units = sample.unit.codes(sample.held_out)[inside]
    # Units are ordered by their contents, since their codes follow the file.
    contents = np.bincount(units, counts * pool.rng.integers(2**31, size=len(pool.counts))[places])
    rows = np.lexsort((places, units, contents[units]))
    rows = rows[np.argsort(pool.rng.exponential(size=len(rows)) / counts[rows])]
    drawn = rows[np.unique(units[rows], return_index=True)[1]]
    totals = np.bincount(places[drawn], minlength=len(pool.counts))
    return Draws(pool.values[totals > 0], totals[totals > 0], pool.rng)


def pooled_rows(sample: Sample) -> str:
    """Words for the rows that a claim on `pooled` draws is about."""
    rows = sample.rows or sample.unit.rows
    if sample.unit.column is None:
        return rows
    noun = sample.unit.noun
    rows = rows.replace(f"the rows of a new {noun}", "the rows").removesuffix(", on average")
    return f"{rows} (one drawn from each new {noun})"


def need_fixed_size(sample: Sample, what: str) -> None:
    """Stop where a bound that holds for one look is asked to hold for many."""
    if sample.sequential:
        raise InputError(f"{what} needs a number of rows fixed beforehand. Leave out --sequential.")
