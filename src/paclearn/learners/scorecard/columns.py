"""Features as the bins that the search works on, and its findings as printable terms."""

import math
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.base import Category, Feature
from paclearn.features.encoder import Inputs
from paclearn.hypotheses.conditions import Among, Between, Blank, Condition
from paclearn.hypotheses.terms import Amount, Conjunction, Term
from paclearn.learners.scorecard.bin_kernels import cut_into_bins
from paclearn.learners.scorecard.kernels import AMOUNT, UNUSED, Grid

LEVELS_PER_COLUMN = 60
"""A set of bins is one 64-bit mask, so a feature with more levels becomes several columns."""
P = {"bins": 2.0}


@dataclass(frozen=True, eq=False)
class Columns:
    """Binned features, the numeric ones first."""

    features: tuple[Feature, ...]
    grid: Grid
    ranked: Floats
    lows: Floats

    @classmethod
    def of(cls, inputs: Inputs) -> "Columns":
        """Bin every feature of the training rows."""
        n, given = len(inputs), inputs.encoder.features
        numeric = [feature for feature in given if not isinstance(feature, Category)]
        categories = [
            Category(feature.column, feature.levels[first : first + LEVELS_PER_COLUMN])
            for feature in given
            if isinstance(feature, Category)
            for first in range(0, len(feature.levels), LEVELS_PER_COLUMN)
        ]
        raw = np.array([feature.values(inputs.table) for feature in numeric], dtype=np.float64)
        raw = raw.reshape(len(numeric), n)
        raw[np.isinf(raw)] = np.nan
        d = max(len(numeric) + len(categories), 1)
        codes, values = np.zeros((d, n), np.uint8), np.zeros((len(numeric), n), np.float32)
        lows, widths = np.zeros((d, 64)), np.ones(d, np.int64)
        knots, centres = np.zeros((2, d, 64), np.float32)
        ranked, most = np.sort(raw), min(61, 2 + int(P["bins"] * math.sqrt(n)))
        cut_into_bins(raw, ranked, most, codes, values, lows, knots, centres, widths)
        for column, feature in enumerate(categories, len(numeric)):
            codes[column] = np.fmax(feature.values(inputs.table) + 2, 0)
            widths[column] = len(feature.levels) + 2
        ordered = np.arange(d) < len(numeric)
        grid = Grid(codes, codes.T.copy(), values, widths, ordered, knots, centres)
        return cls((*numeric, *categories), grid, ranked, lows)

    def term(self, found: Ints) -> Term:
        """Put a term of the search in the user's units, with round cuts."""
        cells = found.tolist()
        if cells[2] == AMOUNT:
            return self._amount(cells[0], cells[1], cells[3])
        pairs = sorted(zip(cells[::2], cells[1::2], strict=True))
        return Conjunction(tuple(self._condition(*pair) for pair in pairs if pair[0] != UNUSED))

    def _amount(self, column: int, first: int, last: int) -> Amount:
        lows, width = self.lows[column].tolist(), self.grid.widths[column]
        leeway = lows[last] / 16 - lows[first] / 16
        low, high, blank = (roundest(lows[at] - leeway, lows[at] + leeway) for at in (first, last, 0))
        far_from_zero = abs(lows[1]) / 100 > leeway
        if first == 1:
            low = roundest(lows[1] - 16 * leeway, lows[1])
        return Amount(
            self.features[column],
            low=low if first > 1 or far_from_zero else None,
            high=high if last < width else None,
            blank=blank if np.isnan(self.ranked[column, -1]) else None,
        )

    def _condition(self, column: int, mask: int) -> Condition:
        feature, width = self.features[column], int(self.grid.widths[column])
        if mask in (1, (1 << width) - 2):
            return Blank(feature, negated=mask != 1)
        if isinstance(feature, Category):
            negated = mask & 3 == 3
            levels = (
                level for code, level in enumerate(feature.levels, 2) if mask >> code & 1 != negated
            )
            return Among(feature.column, tuple(levels), negated)
        first, end = (mask & -mask).bit_length() - 1, mask.bit_length()
        low = self._cut(column, first) if first > 1 else None
        return Between(feature, low, self._cut(column, end) if end < width else None)

    def _cut(self, column: int, code: int) -> float:
        """A round number near the middle of the gap below a bin."""
        ranked, above = self.ranked[column], float(self.lows[column, code])
        below = float(ranked[ranked.searchsorted(above) - 1])
        if above - below == 1 and above.is_integer():
            return above
        quarter = above / 4 - below / 4
        cut = roundest(below + quarter, above - quarter)
        return cut if below < cut <= above else above


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from ``low`` to ``high``, nearest their middle.

    >>> roundest(0.31, 0.47), roundest(1234, 1567), roundest(-3, 8)
    (0.4, 1500.0, 0.0)
    """
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    for digits in range(17):
        for candidate in (float(f"{middle:.{digits}e}"), float(f"{2 * middle:.{digits}e}") / 2):
            if low <= candidate <= high:
                return candidate
    return middle
