"""Counting the distinct rows of a file, a batch at a time, whatever the batches' borders."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.holdout.sample import Sample
from paclearn.tables.spellings import tidied

MOST_SCORES = 2**18
"""With more distinct scores than this, their last bits are dropped, each to its worse side.

In a file with more rows than this, the groups share that allowance.
"""

_FEWEST_SCORES, _WORTH_THREADS = 2**12, 20_000

# No user's column has a name that starts so.
COUNT, SCORE, NEGATIVE, SLICE = "\0count", "\0score", "\0negative", "\0slice"


@dataclass(frozen=True, eq=False)
class Tally(Sample):
    """Counted rows, unlabelled ones too. A score was moved by at most ``blur`` times its size."""

    blur: float = 0.0

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    def take(self, rows: Ints) -> "Tally":
        return replace(self, held_out=self.held_out.take(rows), tallied=self.counts[rows])

    def among_all(self, values: Array) -> Floats:
        """Put the values of the rows that were taken among all the rows, with NaN for the rest."""
        every = np.full(self.held_out.height, np.nan)
        every[self.held_out.rows] = values
        return every


class Counts(NamedTuple):
    """Distinct rows and their `COUNT`, in ``parts`` that are merged when that pays.

    A `SCORE` column needs a `NEGATIVE` one, which says which way to round it. The names of the
    columns that divide the rows into groups start with `SLICE`.
    """

    parts: tuple[pl.DataFrame, ...]
    dropped_bits: int = 0

    @classmethod
    def of(cls, cells: Mapping[str, pl.Series | Array]) -> "Counts":
        """Count a batch. Series then become text, as another batch may type them otherwise."""
        texts = [name for name, one in cells.items() if isinstance(one, pl.Series)]
        frame, bits = _coarsened(pl.DataFrame({name: cells[name] for name in (*texts, *cells)}), 0)
        if len(frame) < _WORTH_THREADS:
            distinct, counts = frame.to_struct().value_counts(name=COUNT)
            columns = [*distinct.struct.unnest(), counts]
        else:
            counted = frame.lazy().group_by(frame.columns).len(COUNT)
            columns = counted.collect(engine="streaming").get_columns()
        columns[: len(texts)] = map(tidied, columns[: len(texts)])
        return cls((pl.DataFrame([*columns[:-1], columns[-1].cast(pl.Int64)]),), bits)

    def joined(self, other: "Counts") -> "Counts":
        both = Counts((*self.parts, *other.parts), max(self.dropped_bits, other.dropped_bits))
        return both.merged() if sum(map(len, both.parts[1:])) >= len(both.parts[0]) else both

    def merged(self) -> "Counts":
        frame, bits = _coarsened(pl.concat(self.parts), self.dropped_bits)
        if pl.DataFrame(frame.get_columns()[:-1]).to_struct().n_unique() < len(frame):
            frame = frame.group_by(pl.exclude(COUNT)).agg(pl.sum(COUNT))
        return Counts((frame,), bits)


def _coarsened(frame: pl.DataFrame, bits: int) -> tuple[pl.DataFrame, int]:
    """Drop the fewest bits, from ``bits`` on, that leave few enough scores.

    Negatives' scores go up and positives' down, so that no mistake is lost at any cut. Each grid
    lies within the finer ones, so the result does not depend on the order of merging.
    """
    if SCORE not in frame:
        return frame, bits
    most, rows = MOST_SCORES, frame[COUNT].sum() if COUNT in frame else len(frame)
    slices = [name for name in frame.columns if name.startswith(SLICE)]
    if slices and rows > MOST_SCORES:
        most = max(MOST_SCORES // frame.n_unique(slices), min(MOST_SCORES, _FEWEST_SCORES))
    scores = frame[SCORE].to_numpy()
    outward = (frame[NEGATIVE].to_numpy() == (scores > 0)) & (np.abs(scores) > 0)
    while True:
        dropped = np.uint64(2**bits - 1)
        words = (scores.view(np.uint64) + dropped * outward) & ~dropped
        if np.count_nonzero(np.diff(np.sort(words))) < most:
            return frame.with_columns(pl.Series(SCORE, words.view(float))), bits
        bits += 4 if bits else 32
