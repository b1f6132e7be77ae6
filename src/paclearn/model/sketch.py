"""A small sketch of a model's data: it shows overlap with a later file, and holds no row."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Array, Bools, Ints
from paclearn.tables import Table
from paclearn.tables.hashing import beyond_ascii, hash_categories, hash_numbers
from paclearn.tables.spellings import factorized

_MOST_ROWS, _MOST_HASHES = 8192, 100_000
_BITS_PER_ROW, _SAMPLING_BITS = 16, 24


def content_hashes(
    table: Table, columns: Sequence[str], group: str | None = None, *, loose: bool = False
) -> Ints:
    """Hash the cells of each row, or of each group of rows. Sketches store it: never change it.

    A group with no ``columns`` is hashed by its own identifier. ``loose`` hashes ignore what a
    model of text does: capitals, spacing and marks between words.
    """
    if group is not None and not columns:
        return np.unique(table.cell_codes(group), return_counts=True)[0]
    codes = partial(_loose_codes, table) if loose else table.cell_codes
    hashes = combined(len(table), columns, codes)
    if group is None:
        return hashes
    groups, members = np.unique(table.categories(group)[0], return_inverse=True)
    np.add.at(sums := np.zeros(len(groups), dtype=np.uint64), members, hashes)
    return sums


def combined(rows: int, columns: Iterable[str], codes: Callable[[str], Ints]) -> Ints:
    """One hash for each row from the ``codes`` of its cells, whatever the order of the columns."""
    hashes = np.zeros(rows, dtype=np.uint64)
    for name in sorted(columns, key=str.casefold):
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes += codes(name)
    return hashes


def has_words(table: Table, columns: Sequence[str]) -> bool:
    """Whether loose hashes of these columns could differ from strict ones."""
    return any(table.kind(name) == "category" for name in columns if table.has(name))


def _loose_codes(table: Table, name: str) -> Ints:
    if table.kind(name) != "category":
        return table.cell_codes(name)
    return table.remembered(name, _loose_codes, lambda: _loosely(table.texts(name)))


def _loosely(cells: pl.Series) -> Ints:
    varied = cells.head(100).n_unique() > 90 and not cells.null_count()
    places, texts = (slice(-1), cells) if varied else factorized(cells)
    normal = beyond_ascii(texts, lambda one: one.str.normalize("NFKC"))
    words = pl.lit(normal).str.to_lowercase().str.replace_all(r"\W\W+|[^\w ]", " ")
    # A sign or a point matters where there is no word.
    worded = pl.when(pl.lit(texts).str.contains(r"\p{L}{2}")).then(words.str.strip_chars())
    hashes = hash_categories(pl.select(worded.otherwise(texts)).to_series())
    return np.append(hashes, hash_numbers(np.array([np.nan])))[places]  # The last is a blank's.


def in_sample(hashes: Ints, halvings: int) -> Bools:
    """Pick one in ``2 ** halvings`` of the rows by their content, so that twins stay together."""
    return np.asarray(hashes & np.uint64(2 ** min(halvings, _SAMPLING_BITS) - 1) == 0)


class Repeats(msgspec.Struct, forbid_unknown_fields=True):
    """The distinct hashes that are `in_sample`, few enough to keep, and how often each came.

    The sample goes by content, so it is the same however the hashes are parted into batches.
    """

    halvings: int = 0
    sampled: Ints = msgspec.field(default_factory=lambda: np.empty(0, np.uint64))
    multiplicities: Ints = msgspec.field(default_factory=lambda: np.empty(0, np.int64))

    def adding(self, hashes: Ints, most: int = _MOST_HASHES) -> "Repeats":
        """These and some more, of which fewer than ``most`` are kept."""
        found = np.unique(hashes[in_sample(hashes, self.halvings)], return_counts=True)
        return self.joined(Repeats(self.halvings, *found), most)

    def joined(self, other: "Repeats", most: int = _MOST_HASHES) -> "Repeats":
        """These and another sample's."""
        halvings = max(self.halvings, other.halvings)
        both = np.append(self.sampled, other.sampled)
        order = np.argsort(both, kind="stable")  # It merely merges the two sorted runs.
        both, counts = both[order], np.append(self.multiplicities, other.multiplicities)[order]
        again = np.flatnonzero(both[1:] == both[:-1])
        counts[again] += counts[again + 1]
        counts[again + 1] = 0
        while np.count_nonzero(stays := in_sample(both, halvings) & (counts > 0)) >= most:
            halvings += 1
        return Repeats(halvings, both[stays], counts[stays])


class Sketch(msgspec.Struct, frozen=True):
    """One bit for each of a sample of the rows that occur just once.

    About one unrelated row in 16 lands on a set bit too. So a share of overlap shows, while no row
    can be read back. ``pairs`` counts the sampled rows that occur twice, which tells how often
    rows repeat by chance. ``total`` sums all hashes.
    """

    columns: tuple[str, ...]
    group: str | None
    rows: int
    halvings: int
    pairs: int
    total: str
    bits: Array
    loose: bool = False

    @classmethod
    def of(
        cls, columns: tuple[str, ...], group: str | None, hashes: Ints, loose: bool = False
    ) -> "Sketch":
        """Sketch the `content_hashes` of these columns and this group."""
        halvings = (len(hashes) // _MOST_ROWS).bit_length()
        values, counts = np.unique(hashes[in_sample(hashes, halvings)], return_counts=True)
        singles, pairs = values[counts == 1], int(np.count_nonzero(counts == 2))
        bits = np.zeros(_BITS_PER_ROW * max(len(singles), 1), dtype=bool)
        bits[(singles >> _SAMPLING_BITS) % len(bits)] = True
        total = f"{hashes.sum():x}"
        return cls(columns, group, len(hashes), halvings, pairs, total, np.packbits(bits), loose)

    def hits(self, sampled: Ints) -> tuple[int, float]:
        """How many of the sampled hashes land on a set bit, and how many would by chance."""
        bits = np.unpackbits(self.bits)
        hits = bits[(sampled >> _SAMPLING_BITS) % len(bits)].sum()
        return int(hits), float(bits.mean()) * len(sampled)
