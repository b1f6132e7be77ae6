"""From free text to a sparse matrix of the words and fragments in it, in any script.

Text is folded first: letters go to lower case, full-width forms to plain ones, every digit to 0,
and each run of white space to one space, which also marks both ends. A fragment is a piece of
folded text.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.privacy import FEWEST_ROWS

LONGEST = 16
_MOST_TEXT = 4_000_000  # Letters to choose a vocabulary from; more would hardly change it.

Fragments: TypeAlias = Sequence[str] | Array
Folded: TypeAlias = tuple[Ints, Ints]
"""The code points of folded texts, end to end; and where each text starts, and the last ends."""


@cache
def _kernels() -> ModuleType:
    """Many modules that import this one never read a text, and should not wait for Numba."""
    return import_module("paclearn.features.fragment_kernels")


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
        rows = np.arange(len(self.ends) - 1) if rows is None else rows
        lines = np.array(np.atleast_2d(points.T).T, np.float64, order="C")
        totals = np.zeros((len(rows), lines.shape[1]))
        _kernels().add_points(self.found, self.ends, rows, lines, totals)
        return totals.reshape(len(rows), *points.shape[1:])

    def tallies(self, rows: Ints, codes: Ints, classes: int) -> Floats:
        """For each class, count those of the ``rows`` that hold each fragment."""
        counts = np.zeros((classes, self.width))
        _kernels().tally(self.found, self.ends, rows, codes.astype(np.int64), counts)
        return counts

    def narrowed(self, kept: Ints) -> "Matches":
        """Keep only these fragments, numbered in this order."""
        numbers = np.full(self.width, -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        found = numbers.take(self.found)
        stays = np.flatnonzero(found >= 0)
        return Matches(found.take(stays), np.searchsorted(stays, self.ends), len(kept))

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


def folded(texts: pl.Series) -> Folded:
    """Fold texts; a null is an empty one."""
    lengths = np.fmax(texts.str.len_bytes().to_numpy(), 0).astype(np.int64)  # A null is NaN.
    data = np.frombuffer(texts.str.join("").cast(pl.Binary).item(), np.uint8)
    letters = np.empty(len(data) + 2 * len(texts), np.uint32)
    offsets = np.zeros(len(texts) + 1, np.int64)
    _kernels().fold(data, lengths, _folding(), letters, offsets)
    return letters[: offsets[-1]], offsets


def spelled(letters: Ints) -> Array:
    """Turn each row of code points into a string; zeros at the end are padding."""
    return np.ascontiguousarray(letters).view(f"U{letters.shape[1]}").ravel()


def vocabulary(texts: pl.Series, most: int = 100_000, least: int = 4) -> tuple[Array, Matches]:
    """List the ``most`` commonest fragments, as an array of strings, and give their `matches`.

    They are the words, with a space at each end, and the runs of up to four letters. A run of only
    spaces and a to z needs at ``least`` so many, since short ones slow learning and add little. So
    that no fragment is one person's secret, several different texts must hold it.

    >>> vocabulary(pl.Series(["Win now", "win 100", "I win"]))[0].tolist()
    [' win', 'win ', ' win ']
    """
    text = folded(texts)
    step = len(text[0]) // _MOST_TEXT + 1
    letters, _ = sample = text if step == 1 else folded(texts.gather_every(step))
    found, origins = _search(sample, None, least)
    signatures = found.totals(np.random.default_rng(0).integers(2**36, size=found.width))
    different = np.unique(signatures, return_index=True)[1]
    (counts,) = found.tallies(different, np.zeros_like(different), 1)
    ends, extras = np.divmod(origins[: found.width], LONGEST)
    kept = np.flatnonzero((counts >= FEWEST_ROWS) & ((extras > 0) | (letters[ends] != ord(" "))))
    kept = kept[np.argsort(-counts[kept], kind="stable")[:most]]
    ends, extras, steps = ends[kept, None], extras[kept, None], np.arange(LONGEST)
    fragments = spelled(letters.take(ends - extras + steps, mode="clip") * (steps <= extras))
    return fragments, found.narrowed(kept) if step == 1 else _search(text, fragments)[0]


def matches(texts: pl.Series, fragments: Fragments) -> Matches:
    """Find which fragments each text holds, listing each once.

    >>> matches(pl.Series(["WIN 25", "twin"]), [" win ", "in", "00"]).to_scipy().toarray()
    array([[1., 1., 1.],
           [0., 1., 0.]])
    """
    return _search(folded(texts), fragments)[0]


def matches_within(pieces: Fragments, fragments: Fragments) -> Matches:
    """Like `matches`, in fragments of text that is folded already."""
    letters = _letters(pieces)
    offsets = np.append(0, np.count_nonzero(letters, axis=1).cumsum())
    return _search((letters[letters > 0], offsets), fragments)[0]


def matches_by_word(texts: pl.Series, fragments: Fragments) -> tuple[Ints, Ints, pl.Series, Ints]:
    """List all `matches` and the word in which each starts; and then the words and their texts.

    In a script without spaces, a word runs up to the next stop or comma.
    """
    letters, offsets = text = folded(texts)
    found, spans = _search(text, fragments, placed=True)
    marks = np.isin(letters, [ord(mark) for mark in ",!?;。、"]) & (np.roll(letters, -1) > 0xDFF)
    opens = (letters == ord(" ")) | np.roll(marks, 1)
    opens[offsets[1:][np.diff(offsets) > 0] - 1] = False
    borders = np.append(np.flatnonzero(opens), len(letters))
    whole = letters.tobytes().decode("utf-32-le")
    words = pl.Series([whole[a:b].strip() for a, b in pairwise(borders.tolist())], dtype=pl.String)
    rows = np.searchsorted(offsets, borders[:-1], side="right") - 1
    return found.found, opens.cumsum()[spans // LONGEST - spans % LONGEST] - 1, words, rows


def _letters(fragments: Fragments) -> Ints:
    return np.asarray(fragments, f"U{LONGEST}").view(np.uint32).reshape(-1, LONGEST)


def _search(
    text: Folded, fragments: Fragments | None, least: int = 4, *, placed: bool = False
) -> tuple[Matches, Ints]:
    """Find these fragments, with their spans if ``placed``; or all, with the span of each first."""
    (letters, offsets), known = text, _letters(() if fragments is None else fragments)
    room, row_room = (5 * int(most) + 1 for most in (len(letters), np.diff(offsets).max(initial=0)))
    new, size = room if fragments is None else 0, len(known)
    keys, origins = np.empty(1 + size + new, np.uint64), np.empty(new, np.int64)
    keys[1 : 1 + size], holders = known @ _kernels().MULTIPLIERS, np.zeros(len(keys), np.int32)
    if len(short := known[known[:, 3] == 0, :3]):  # Look only for what these fragments need.
        plain = ((short <= ord(" ")) | (short - ord("a") < 26)).all(axis=1)
        words = (short[:, ::2] == ord(" ")).all(axis=1)
        least = int(np.count_nonzero(short[plain & ~words], axis=1).min(initial=4))
    spare = np.empty(row_room, np.uint64), np.empty(row_room, np.int64)
    found, spans = np.empty(room, np.int32), np.empty(room * placed, np.int64)
    ends, row = np.zeros(len(offsets), np.int64), 0
    while row < len(offsets) - 1:
        table = np.zeros(4 << (size + row_room).bit_length(), np.uint32)
        row, size = _kernels().search(
            text, least, (keys, holders, origins), table, spare, (found, ends, spans), row, size
        )
    return Matches(found[: ends[-1]], ends, size), spans[: ends[-1]] if placed else origins
