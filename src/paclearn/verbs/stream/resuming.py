"""A stream's state file."""

import os

import msgspec

from paclearn.model.file import check_seal, read_document, sealed, write_document
from paclearn.pipeline.bookmarks import Bookmark
from paclearn.verbs.stream.counts import StreamCounts
from paclearn.verbs.stream.learner import Snapshot

FORMAT = "paclearn-stream-state"
VERSION = 1


class State(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Everything that a later run needs. ``seal`` shows that the rest is as it was written."""

    learner: Snapshot
    tally: StreamCounts
    bookmarks: list[Bookmark]
    compared: tuple[str, ...]
    seal: str = ""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state atomically."""
        write_document(path, FORMAT, VERSION, sealed(self))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "State":
        """Read a state, refusing one that is damaged or edited."""
        return read_document(path, FORMAT, VERSION, State, check_seal)
