"""A stream's state file, and knowing again the rows that it has learnt."""

import os
from collections.abc import Sequence
from operator import eq

import msgspec
import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.model.file import read_document, write_document
from paclearn.stored import digest
from paclearn.verbs.stream.counts import StreamCounts
from paclearn.verbs.stream.learner import Snapshot
from paclearn.wording import counted

FORMAT = "paclearn-stream-state"
VERSION = 1

OPENING_ROWS = 32
MOST_BOOKMARKS = 1000


class Bookmark(msgspec.Struct, forbid_unknown_fields=True):
    """How far one source was read: the hashes of its first rows, and a checksum of them all."""

    name: str
    opening: list[int] = []
    rows: int = 0
    checksum: int = 0

    def advance(self, hashes: Ints) -> None:
        """Take in the next rows."""
        self.opening = self.opening + hashes[: OPENING_ROWS - len(self.opening)].tolist()
        places = np.arange(self.rows, self.rows + len(hashes), dtype=np.uint64)
        self.checksum = (self.checksum + int((hashes * (2 * places + 1)).sum())) % 2**64
        self.rows += len(hashes)


def bookmark_of(bookmarks: Sequence[Bookmark], hashes: Ints) -> Bookmark | None:
    """Find the source that opened with these rows, whatever it was called."""
    opening = hashes[:OPENING_ROWS].tolist()
    alike = [one for one in bookmarks if one.rows and all(map(eq, opening, one.opening))]
    return max(alike, key=lambda one: one.rows, default=None)


def check_unchanged(read: Bookmark, earlier: Bookmark) -> None:
    """Stop unless the rows that were skipped are the very rows that were read before."""
    if (read.rows, read.checksum) != (earlier.rows, earlier.checksum):
        raise InputError(
            f"{read.name} starts like {earlier.name}, of which the state has read "
            f"{counted(earlier.rows, 'row')}, but some of those rows are now changed or missing. "
            "Put just the new rows in a file of their own, or start a new --state."
        )


class State(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Everything that a later run needs. ``seal`` shows that the rest is as it was written."""

    learner: Snapshot
    tally: StreamCounts
    bookmarks: list[Bookmark]
    compared: tuple[str, ...]
    seal: str = ""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state atomically."""
        write_document(path, FORMAT, VERSION, msgspec.structs.replace(self, seal=digest(self)))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "State":
        """Read a state, refusing one that is damaged or edited."""
        return read_document(path, FORMAT, VERSION, State, _check_seal)


def _check_seal(state: State) -> None:
    if state.seal != digest(msgspec.structs.replace(state, seal="")):
        raise ValueError("its content does not match its seal")
