"""Cutting numeric columns into bins."""

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.compiling import kernel


@kernel
def cut_into_bins(
    raw: Floats, ranked: Floats, most: int, codes: Ints, values: Floats, lows: Floats,
    knots: Floats, centres: Floats, widths: Ints,
) -> None:  # fmt: skip
    """Fill in up to ``most`` bins of like size for each column; ``ranked`` is ``raw`` sorted.

    Bin 0 is for blanks. ``lows`` gets the median, each bin's least value, and the greatest.
    ``values``, ``knots`` and ``centres`` are measured from the median in units of the spread.
    """
    for column in range(len(raw)):
        line, count = ranked[column], raw.shape[1]
        while count and np.isnan(line[count - 1]):
            count -= 1
        widths[column] = 1
        if count == 0:
            continue
        # Halving first keeps differences of the largest floats finite.
        middle = line[count // 2] / 2
        spread = line[count - 1 - count // 10] / 2 - line[count // 10] / 2
        spread = spread or line[count - 1] / 2 - line[0] / 2 or 1.0
        distinct = 1
        for row in range(1, count):
            distinct += line[row] != line[row - 1]
        code, row = 0, 0
        while row < count:
            code += 1
            bins_left = most - code + 1
            end = row + (1 if distinct <= bins_left else -((row - count) // bins_left))
            last, first, total = line[end - 1], row, 0.0
            # A value that could fill a bin by itself gets one.
            alone = bins_left > 1 and line[min(2 * end - row, count) - 1] == last != line[row]
            while row < count and (line[row] < last if alone else line[row] <= last):
                total += min(max((line[row] / 2 - middle) / spread, -1e6), 1e6)
                distinct -= row == first or line[row] != line[row - 1]
                row += 1
            lows[column, code], centres[column, code] = line[first], total / (row - first)
        widths[column], lows[column, 0], lows[column, code + 1] = code + 1, line[count // 2], last
        for knot in range(1, code + 2):
            knots[column, knot] = min(max((lows[column, knot] / 2 - middle) / spread, -1e6), 1e6)
        for row in range(raw.shape[1]):
            value = raw[column, row]
            if not np.isnan(value):
                found = 0
                for jump in (32, 16, 8, 4, 2, 1):
                    found += jump * ((found + jump <= code) & (lows[column, found + jump] <= value))
                codes[column, row] = found
                values[column, row] = min(max((value / 2 - middle) / spread, -1e6), 1e6)
