"""Numbering the classes of an array of labels."""

import numpy as np

from paclearn.arrays import Array, Ints


def whole_classes(y: object) -> tuple[Array, Ints] | None:
    """Return the sorted classes of a vector of whole numbers, and each row's index into them.

    This needs no sort, which would take longer than a pass of PLA. Any other input gives ``None``.
    """
    if type(y) is not np.ndarray or y.ndim != 1 or y.dtype.kind not in "biuf" or not len(y):
        return None
    low, high = y[y.argmin()], y[y.argmax()]
    if not (float(low).is_integer() and float(high).is_integer()):
        return None
    highs = y == high
    if np.count_nonzero(highs) + np.count_nonzero(y == low) == len(y):
        return np.array([low, high]), highs.astype(np.int32)
    if not 0 <= low <= high < 2**16 or not np.array_equal(whole := y.astype(np.intp), y):
        return None
    present = np.bincount(whole) > 0
    return np.flatnonzero(present).astype(y.dtype), (present.cumsum(dtype=np.int32) - 1)[whole]
