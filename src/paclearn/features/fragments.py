"""From free text to a sparse matrix of the words and fragments in it, in any script.

Text is folded first: letters go to lower case, full-width forms to plain ones, every digit to 0,
and each run of white space to one space, which also marks both ends. A fragment is a piece of
folded text.
"""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.privacy import FEWEST_ROWS

FEWEST_TEXTS = FEWEST_ROWS
"""A fragment must occur in this many different texts, so that none is one person's secret."""

_LONGEST = 4
_LONGEST_WORD = 16
_MOST_TEXT = 4_000_000  # Letters to choose a vocabulary from; more would hardly change it.


class Folded(NamedTuple):
    """The code points of folded texts, end to end; text i is ``offsets[i]:offsets[i + 1]``."""

    letters: Ints
    offsets: Ints


class Matches(NamedTuple):
    """A matrix of ones in compressed sparse rows: text i holds ``found[ends[i]:ends[i + 1]]``."""

    found: Ints
    ends: Ints
    width: int

    @property
    def rows(self) -> Ints:
        """The text of each entry of ``found``."""
        return np.repeat(np.arange(len(self.ends) - 1), np.diff(self.ends))

    def totals(self, points: Array, rows: Ints | None = None) -> Floats:
        """Add up, for each text, the points of its fragments, which may each have a line."""
        from paclearn.features import fragment_kernels as kernels

        rows = np.arange(len(self.ends) - 1) if rows is None else rows
        lines = np.array(np.atleast_2d(points.T).T, np.float64, order="C")
        totals = np.zeros((len(rows), lines.shape[1]))
        kernels.add_points(self.found, self.ends, rows, lines, totals)
        return totals.reshape(len(rows), *points.shape[1:])

    def to_scipy(self) -> Any:
        """The same as a ``scipy.sparse.csr_array``."""
        from scipy.sparse import csr_array

        shape = (len(self.ends) - 1, self.width)
        return csr_array((np.ones(len(self.found)), self.found, self.ends), shape)


@cache
def _folding() -> Ints:
    """What each code point below 65,536 is read as. Saved models rely on it."""
    folding = np.arange(0x10000, dtype=np.uint32)
    for code in (*range(0x530), *range(0x1E00, 0x2000)):  # Latin, Greek and Cyrillic.
        folding[code] = ord(chr(code).lower()[0])
    folding[ord("0") : ord("9") + 1] = ord("0")
    folding[[*range(0x21), *range(0x7F, 0xA1), *range(0x2000, 0x200B)]] = ord(" ")
    folding[[0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000]] = ord(" ")
    folding[0xFF01:0xFF5F] = folding[0x21:0x7F]
    return folding


def utf8(texts: pl.Series) -> tuple[Ints, Ints]:
    """The bytes of some texts, end to end, and the length of each; a null has none."""
    lengths = texts.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    return np.frombuffer(texts.str.join("").cast(pl.Binary).item(), np.uint8), lengths


def folded(texts: pl.Series) -> Folded:
    """Fold texts; a null is an empty one."""
    from paclearn.features import fragment_kernels as kernels

    data, lengths = utf8(texts)
    letters = np.empty(len(data) + 2 * len(texts), np.uint32)
    offsets = np.zeros(len(texts) + 1, np.int64)
    kernels.fold(data, lengths, _folding(), letters, offsets)
    return Folded(letters[: offsets[-1]], offsets)


def spelled(letters: Ints) -> list[str]:
    """Turn each row of code points into a string; zeros at the end are padding."""
    texts: list[str] = np.ascontiguousarray(letters).view(f"U{letters.shape[1]}").ravel().tolist()
    return texts


def vocabulary(texts: pl.Series, most: int = 100_000) -> tuple[str, ...]:
    """List the fragments of up to four letters, and the words, that several texts share.

    The ``most`` commonest are kept, commonest first. A word has a space at each end.

    >>> vocabulary(pl.Series(["Win now", "win 100", "I win"]))[:3]
    (' w', ' wi', ' win')
    """
    from paclearn.features import fragment_kernels as kernels

    letters, offsets = folded(
        texts.gather_every(int(texts.str.len_chars().sum()) // _MOST_TEXT + 1)
    )
    whole = letters.tobytes().decode("utf-32-le")
    distinct = dict.fromkeys(whole[start:stop] for start, stop in pairwise(offsets.tolist()))
    letters, offsets = _joined(distinct)
    ends, places = offsets.copy(), np.arange(len(letters), dtype=np.int32)
    slots, size = np.full(len(letters), -1, np.int32), 4096
    fragments: list[str] = []
    counts: list[int] = []
    # Only a common fragment can grow into a common one, so each length looks at fewer places.
    for length in range(1, _LONGEST_WORD + 1):
        prefixes, size = slots[: ends[-1]], min(size, 4 << int(ends[-1]).bit_length())
        while True:
            slots, keys = prefixes.copy(), np.zeros(size, np.int64)
            tallies = np.zeros((size, 3), np.int32)
            if kernels.extend(letters, ends, length - 1, places, slots, keys, tallies):
                break
            size *= 4
        common = tallies[grows := tallies[:, 0] >= FEWEST_TEXTS]
        pieces = letters[common[:, 2:] + np.arange(length)]
        spaces = pieces == ord(" ")
        is_word = spaces[:, 0] & spaces[:, -1] & (spaces.sum(axis=1) == 2)
        wanted = is_word | (~spaces.all(axis=1) & (length <= _LONGEST))
        fragments += spelled(pieces[wanted])
        counts += common[wanted, 0].tolist()
        if length >= _LONGEST:
            grows[np.flatnonzero(grows)] = spaces[:, 0] & ~spaces[:, -1]
        kernels.narrow(offsets, length, ends, places, slots, grows)
    ranked = pl.DataFrame([pl.Series("text", fragments, pl.String), pl.Series("count", counts)])
    return tuple(
        ranked.sort("count", "text", descending=[True, False])["text"].head(most).to_list()
    )


def matches(texts: pl.Series, fragments: Sequence[str]) -> Matches:
    """Find which fragments each text holds, listing each once.

    >>> matches(pl.Series(["WIN 25", "twin"]), [" win ", "in", "00"]).to_scipy().toarray()
    array([[1., 1., 1.],
           [0., 1., 0.]])
    """
    return _search(folded(texts), fragments, placed=False)[0]


def matches_within(pieces: Sequence[str], fragments: Sequence[str]) -> Matches:
    """Like `matches`, in pieces of text that is folded already."""
    return _search(_joined(pieces), fragments, placed=False)[0]


def _joined(pieces: Collection[str]) -> Folded:
    letters = np.frombuffer(bytearray("".join(pieces), "utf-32-le"), np.uint32)
    return Folded(letters, np.cumsum(np.fromiter(chain([0], map(len, pieces)), np.int64)))


def matches_by_word(texts: pl.Series, fragments: Sequence[str]) -> tuple[Matches, pl.Series, Ints]:
    """Share out `matches` among the words in which they start; also give each word and its text.

    In a script without spaces, a word runs up to the next stop or comma.
    """
    letters, offsets = text = folded(texts)
    found, starts = _search(text, fragments, placed=True)
    marks = np.isin(letters, [ord(mark) for mark in ",!?;。、"]) & (np.roll(letters, -1) > 0xDFF)
    opens = (letters == ord(" ")) | np.roll(marks, 1)
    opens[offsets[1:][np.diff(offsets) > 0] - 1] = False
    borders = np.append(np.flatnonzero(opens), len(letters))
    whole = letters.tobytes().decode("utf-32-le")
    words = pl.Series([whole[a:b].strip() for a, b in pairwise(borders.tolist())], dtype=pl.String)
    rows = np.searchsorted(offsets, borders[:-1], side="right") - 1
    return found._replace(ends=np.searchsorted(starts, borders)), words, rows


def _search(text: Folded, fragments: Sequence[str], placed: bool) -> tuple[Matches, Ints]:
    from paclearn.features import fragment_kernels as kernels

    known = _joined(fragments)
    keys = np.zeros(2 << len(known.letters).bit_length(), np.int64)
    indices, grows = np.full(len(keys), -1, np.int32), np.zeros(len(keys), bool)
    kernels.plant(*known, keys, indices, grows)
    ends, room = np.zeros(len(text.offsets), np.int64), (_LONGEST + 1) * (len(text.letters) + 1)
    while True:
        found, starts = np.empty(room, np.int32), np.empty(room * placed, np.int64)
        if (count := kernels.match(*text, keys, indices, grows, found, starts, ends)) >= 0:
            return Matches(found[:count], ends, len(fragments)), starts[:count]
        room *= 2
