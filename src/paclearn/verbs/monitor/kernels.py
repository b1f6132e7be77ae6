"""Telling which rows may be copies, in constant memory."""

import numpy as np

from paclearn.arrays import Bools, Ints
from paclearn.compiling import kernel

_TIMES = np.uint64(15)


@kernel
def mark_fresh(recent: Ints, hashes: Ints, fresh: Bools) -> None:
    """A row is fresh unless it is like a recent one, and not yet so common as to be a mere value.

    ``recent`` holds each hash in a place that the hash decides, with its count in the last bits.
    """
    for row in range(len(hashes)):
        place = (hashes[row] >> np.uint64(4)) & np.uint64(len(recent) - 1)
        known = recent[place] | _TIMES == hashes[row] | _TIMES
        common = recent[place] & _TIMES == _TIMES
        recent[place] = recent[place] + np.uint64(not common) if known else hashes[row] & ~_TIMES
        fresh[row] = common if known else True
