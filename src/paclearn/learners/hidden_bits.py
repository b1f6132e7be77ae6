"""A quick look for whole-number columns whose binary digits say something about the class."""

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.base import Category, Number
from paclearn.features.encoder import Inputs
from paclearn.features.transforms import Bit, bits_of
from paclearn.tables import Labels

_ROWS = 1000
_FEWEST_VALUES = 8
_SURPRISE = 25.0  # A chi-square with three degrees of freedom exceeds it once in 65,000 times.
_SHARE = 0.08
_MOST_COLUMNS = 4


def telling_bits(inputs: Inputs, y: Labels) -> list[Bit]:
    """Return the bits of the columns in which a pair of them explains what no smooth rule does."""
    rows = np.arange(0, len(y), len(y) // _ROWS + 1)
    table, wanted = inputs.table.take(rows), y.codes[rows] == y.counts.argmax()
    found = []
    words = {style.column for style in inputs.encoder.styles if not style.whole}
    for feature in inputs.encoder.features:
        if not isinstance(feature, Number | Category) or feature.codes or feature.column in words:
            continue
        values = table.numbers(feature.column)
        if bits := bits_of(feature.column, values):
            known = ~np.isnan(values)
            surprise = _surprise(values[known], wanted[known].astype(float), len(bits))
            if surprise > max(_SURPRISE, _SHARE * len(rows)):
                found.append((surprise, bits))
    found.sort(key=lambda one: -one[0])
    return [bit for _, bits in found[:_MOST_COLUMNS] for bit in bits]


def _surprise(values: Floats, wanted: Floats, width: int) -> float:
    """The largest chi-square of two well-mixed bits against what `_residuals` leaves."""
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) < _FEWEST_VALUES or counts.max() > len(values) / 4:
        return 0.0
    bits = (distinct.clip(-(2**62), 2**62).astype(np.int64)[:, None] >> np.arange(width) & 1) * 2.0
    signs = (bits - 1)[:, np.abs(counts @ (bits - 1)) < 0.6 * len(values)]
    residuals = _residuals(places, wanted - wanted.mean(), counts)
    totals = np.bincount(places, residuals)
    singles, pairs = totals @ signs, (signs.T * totals) @ signs
    squares = np.triu(singles[:, None] ** 2 + singles**2 + pairs**2, 1)
    return float(squares.max(initial=0) / (residuals @ residuals + 1))


def _residuals(places: Ints, centred: Floats, counts: Ints) -> Floats:
    """Take out a line in each of three stretches, which fits any threshold or interval exactly."""
    sums = np.bincount(places, centred).cumsum()
    ends = np.sort([sums.argmin(), sums.argmax()])
    stretch = np.searchsorted(ends, places)
    sizes = np.maximum(np.bincount(stretch), 1)
    ranks = (counts.cumsum() - counts / 2)[places]
    ranks = ranks - (np.bincount(stretch, ranks) / sizes)[stretch]
    centred = centred - (np.bincount(stretch, centred) / sizes)[stretch]
    slopes = np.bincount(stretch, ranks * centred) / (np.bincount(stretch, ranks**2) + 1)
    residuals: Floats = centred - slopes[stretch] * ranks
    return residuals
