"""How often hashes occur, in bounded space."""

import msgspec
import numpy as np

from paclearn.arrays import Ints
from paclearn.model.sketch import in_sample

MOST_HASHES = 100_000


class Repeats(msgspec.Struct, forbid_unknown_fields=True):
    """The distinct hashes that are `in_sample`, few enough to keep, and how often each came.

    The sample goes by content, so it is the same however the hashes are parted into batches.
    """

    halvings: int = 0
    sampled: Ints = msgspec.field(default_factory=lambda: np.empty(0, np.uint64))
    multiplicities: Ints = msgspec.field(default_factory=lambda: np.empty(0, np.int64))

    def adding(self, hashes: Ints, most: int) -> "Repeats":
        """These and some more, of which fewer than ``most`` are kept."""
        found = np.unique(hashes[in_sample(hashes, self.halvings)], return_counts=True)
        return self.joined(Repeats(self.halvings, *found), most)

    def joined(self, other: "Repeats", most: int) -> "Repeats":
        """These and another sample's."""
        halvings = max(self.halvings, other.halvings)
        # Asking for the index brings a stable sort, which merely merges the two sorted runs.
        both = np.append(self.sampled, other.sampled)
        sampled, _, places = np.unique(both, return_index=True, return_inverse=True)
        counts = np.bincount(places, np.append(self.multiplicities, other.multiplicities))
        while np.count_nonzero(stays := in_sample(sampled, halvings)) >= most:
            halvings += 1
        return Repeats(halvings, sampled[stays], counts[stays].astype(np.int64))
