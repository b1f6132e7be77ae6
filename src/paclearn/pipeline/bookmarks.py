"""Knowing again the rows that an earlier run has read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import eq
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.model.sketch import combined
from paclearn.tables import Table
from paclearn.tables.hashing import hash_categories, hash_texts
from paclearn.tables.numerals import MISSING
from paclearn.wording import counted

OPENING_ROWS = 32
_MOST_BOOKMARKS = 1000
# States hold marks, so their formula is fixed. It trims a text otherwise than a table does, unless
# that may be respelled as a number, a guarded formula, combining accents or a no-break space.
_WHITE, _ODD_END = "".join(map(chr, range(33))), r"^[\s\x00-\x1f]|[\s\x00-\x1f]$"
_RESPELLED = r"^'|^[\x00-9Ee]*$|[\x80-\xbf\u0300-\u033f]"


class HashedBatch(NamedTuple):
    """Some rows, their `content_hashes`, and their ``marks``.

    Marks are hashes that take ``?`` and its kin for blanks even among categories, so they stay the
    same when rows added to a file turn a column of numbers into categories.
    """

    table: Table
    hashes: Ints
    marks: Ints


def hashed(columns: Sequence[str], table: Table) -> HashedBatch:
    """Hash those of the columns that the table has. The last holds the labels."""
    codes = {name: table.cell_codes(name) for name in columns if table.has(name)}
    marks, missing = dict(codes), _missing_codes()
    for name in (one for one in codes if table.kind(one) == "category"):
        blank = pl.Series(codes[name]).is_in(missing.tolist()).to_numpy()
        marks[name] = np.where(blank, missing[0], codes[name])
        if name != columns[-1] and (cells := table.cells(name)).dtype == pl.String:
            rows = cells.str.contains(_ODD_END).arg_true()
            texts = cells[rows].str.strip_chars(_WHITE)
            prose = ~texts.str.contains(_RESPELLED) & (texts.str.len_bytes() >= 6)
            marks[name][rows.filter(prose)] = hash_texts(texts.filter(prose))
    both = (combined(len(table), one, one.__getitem__) for one in (codes, marks))
    return HashedBatch(table, *both)


@cache
def _missing_codes() -> Ints:
    """The codes of a blank, and then of the usual spellings of what stands for one."""
    words = [spell(word) for word in MISSING if word for spell in (str, str.upper, str.title)]
    return hash_categories(pl.Series([None, *words, "NaN", "NaT"]))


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


@dataclass
class Progress:
    """One source being ``read``, among the ``others`` that were read before.

    It is taken for an earlier one that opened with the same rows, if that one is ``eligible``.
    """

    others: list[Bookmark]
    eligible: Callable[[Bookmark], bool]
    read: Bookmark = field(default_factory=lambda: Bookmark(""))
    skipped: int = 0
    _earlier: Bookmark | None = None

    def skip(self, name: str, hashes: Ints) -> int:
        """Pass over those of the next rows that were read before, and say how many they are."""
        if not self.read.rows:
            self.read, opening = Bookmark(name), hashes[:OPENING_ROWS].tolist()
            alike = [one for one in self.others if one.rows and all(map(eq, opening, one.opening))]
            self._earlier = max(filter(self.eligible, alike), key=lambda b: b.rows, default=None)
        if self._earlier is None:
            return 0
        known = min(self._earlier.rows - self.read.rows, len(hashes))
        self.read.advance(hashes[:known])
        self.skipped += known
        if self.read.rows == self._earlier.rows:
            _check_unchanged(self.read, self._earlier)
            self.others = [one for one in self.others if one is not self._earlier]
            self._earlier = None
        return known

    def finish(self, unfinished: bool) -> None:
        """Check, at the end of the source, that it was no shorter than before.

        An ``unfinished`` last line is not read now, but may have been.
        """
        read, earlier = self.read, self._earlier
        if earlier is not None and earlier.rows != read.rows + unfinished:
            _check_unchanged(read, earlier)

    @property
    def bookmarks(self) -> list[Bookmark]:
        """What the next run needs."""
        own = [self.read] if self.read.rows and self._earlier is None else []
        return [*self.others, *own][-_MOST_BOOKMARKS:]


def _check_unchanged(read: Bookmark, earlier: Bookmark) -> None:
    if (read.rows, read.checksum) != (earlier.rows, earlier.checksum):
        raise InputError(
            f"{read.name} starts like {earlier.name}, of which the state has read "
            f"{counted(earlier.rows, 'row')}, but some of those rows are now changed or missing. "
            "Put just the new rows in a file of their own, or start a new --state."
        )
