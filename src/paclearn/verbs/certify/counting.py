"""Counting the distinct rows of a file, a batch at a time, whatever the batches' borders."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from paclearn.tables import Table

MOST_SCORES = 2**18
"""With more distinct scores than this, their last bits are dropped, each to its worse side.

In a file with more rows than this, the groups share that allowance.
"""

_FEWEST_SCORES = 2**12

COUNT, SCORE, NEGATIVE = "count", "score", "negative"
SLICE = "slice"
"""How the names start of the columns that divide the rows into groups."""


@dataclass(frozen=True, eq=False)
class Counts:
    """Distinct rows and their `COUNT`, in ``parts`` that are merged when that pays.

    A `SCORE` column needs a `NEGATIVE` one, which says which way to round it.
    """

    parts: tuple[pl.DataFrame, ...]
    dropped_bits: int = 0

    @classmethod
    def of(cls, texts: Mapping[str, pl.Series], numbers: Mapping[str, pl.Series]) -> "Counts":
        """Count a batch. Cells become text afterwards, as another batch may type them otherwise."""
        frame, bits = _coarsened(pl.DataFrame({**texts, **numbers}), 0)
        counted = frame.lazy().group_by(frame.columns).agg(pl.len().cast(pl.Int64).alias(COUNT))
        frame = counted.collect(engine="streaming")
        cells = Table.from_columns({name: frame[name] for name in texts})
        frame = frame.with_columns(cells.texts(name) for name in texts)
        return cls((frame,), bits)

    def __add__(self, other: "Counts") -> "Counts":
        both = Counts((*self.parts, *other.parts), max(self.dropped_bits, other.dropped_bits))
        return both.merged() if sum(map(len, both.parts[1:])) >= len(both.parts[0]) else both

    def merged(self) -> "Counts":
        """Join the parts."""
        frame, bits = _coarsened(pl.concat(self.parts), self.dropped_bits)
        return Counts((frame.group_by(pl.exclude(COUNT)).agg(pl.sum(COUNT)),), bits)

    def frame(self) -> pl.DataFrame:
        """The distinct rows of counts that are `merged`, sorted."""
        return self.parts[0].sort(pl.exclude(COUNT))

    @property
    def blur(self) -> float:
        """The most that a score was moved, as a share of its size."""
        return 2.0 ** (self.dropped_bits - 51) if self.dropped_bits else 0.0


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
