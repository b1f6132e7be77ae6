"""Features as the bins that the search works on."""

import math
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.base import Category, Feature
from paclearn.features.encoder import Inputs
from paclearn.learners.scorecard.bin_kernels import cut_into_bins
from paclearn.learners.scorecard.proposal_kernels import Bins

MOST_BINS = 60
"""A set of bins is one 64-bit mask, so a feature with more levels becomes several columns."""


@dataclass(frozen=True, eq=False)
class Columns:
    """Binned features, the numeric ones first. Arrays are by column, then row or bin."""

    features: tuple[Feature, ...]
    bins: Bins
    codes: Ints
    raw: Floats
    values: Floats  # standardised, with the median for a blank
    lows: Floats  # the median, each bin's least value, and the greatest

    @classmethod
    def of(cls, inputs: Inputs) -> "Columns":
        """Bin every feature of the training rows."""
        n, given = len(inputs), inputs.encoder.features
        numeric = [feature for feature in given if not isinstance(feature, Category)]
        categories = [
            Category(feature.column, feature.levels[first : first + MOST_BINS])
            for feature in given
            if isinstance(feature, Category)
            for first in range(0, len(feature.levels), MOST_BINS)
        ]
        raw = np.empty((len(numeric), n))
        for row, feature in zip(raw, numeric, strict=True):
            row[:] = feature.values(inputs.table)
        raw[np.isinf(raw)] = np.nan
        d = max(len(numeric) + len(categories), 1)
        codes, values = np.zeros((d, n), np.uint8), np.zeros(raw.shape, np.float32)
        (lows, knots, centres), widths = np.zeros((3, d, 64)), np.ones(d, np.int64)
        most = min(MOST_BINS, 2 + int(3 * math.sqrt(n)))
        cut_into_bins(raw, np.sort(raw), most, codes, values, lows, knots, centres, widths)
        for column, category in enumerate(categories, len(numeric)):
            codes[column] = np.fmax(category.values(inputs.table) + 2, 0)
            widths[column] = len(category.levels) + 2
        bins = Bins(codes.T.copy(), widths, np.arange(d) < len(numeric), knots, centres)
        return cls((*numeric, *categories), bins, codes, raw, values, lows)
