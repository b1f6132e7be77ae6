"""A small sketch of a model's data: it shows overlap with a later file, and holds no row."""

from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Array, Bools, Ints
from paclearn.tables import Table
from paclearn.tables.hashing import beyond_ascii, hash_categories
from paclearn.tables.spellings import level_codes

_MOST_ROWS = 8192
_BITS_PER_ROW = 16
_SAMPLING_BITS = 24


def content_hashes(
    table: Table, columns: Sequence[str], group: str | None = None, *, loose: bool = False
) -> Ints:
    """Hash the cells of each row, or of each group of rows. Sketches store it: never change it.

    A group with no ``columns`` is hashed by its own identifier. ``loose`` hashes ignore what a
    model of text does: capitals, spacing and marks between words.
    """
    if group is not None and not columns:
        return np.unique(table.cell_codes(group))
    hashes = np.zeros(len(table), dtype=np.uint64)
    for name in sorted(columns, key=str.casefold):
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes += _loose_codes(table, name) if loose else table.cell_codes(name)
    if group is None:
        return hashes
    groups, members = np.unique(table.categories(group)[0], return_inverse=True)
    sums = np.zeros(len(groups), dtype=np.uint64)
    np.add.at(sums, members, hashes)
    return sums


def has_words(table: Table, columns: Sequence[str]) -> bool:
    """Whether loose hashes of these columns could differ from strict ones."""
    return any(table.kind(name) == "category" for name in columns if table.has(name))


def _loose_codes(table: Table, name: str) -> Ints:
    if table.kind(name) != "category":
        return table.cell_codes(name)
    return table.remembered(name, _loose_codes, lambda: _loosely(table.texts(name)))


def _loosely(cells: pl.Series) -> Ints:
    varied = cells.head(100).n_unique() > 90 and not cells.null_count()
    texts = cells if varied else cells.drop_nulls().unique()
    words = beyond_ascii(texts, lambda one: one.str.normalize("NFKC")).str.to_lowercase()
    words = words.str.replace_all(r"\W\W+|[^\w ]", " ").str.strip_chars()
    # A sign or a point matters where there is no word.
    words = words.zip_with(texts.str.contains(r"\p{L}{2}"), texts)
    codes = hash_categories(words.extend_constant(None, 1))
    return codes[:-1] if varied else codes[level_codes(cells, texts)]


def in_sample(hashes: Ints, halvings: int) -> Bools:
    """Pick one in ``2 ** halvings`` of the rows by their content, so that twins stay together."""
    low_bits = hashes & np.uint64(2 ** min(halvings, _SAMPLING_BITS) - 1)
    return np.asarray(low_bits == 0)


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
        singles = values[counts == 1]
        bits = np.zeros(_BITS_PER_ROW * max(len(singles), 1), dtype=bool)
        bits[_places(singles, len(bits))] = True
        pairs = int(np.count_nonzero(counts == 2))
        total = f"{hashes.sum():x}"
        return cls(columns, group, len(hashes), halvings, pairs, total, np.packbits(bits), loose)

    def applies_to(self, table: Table) -> bool:
        """Whether a table has the columns that were sketched."""
        return all(map(table.has, filter(None, (*self.columns, self.group))))

    def hashes_of(self, table: Table) -> Ints:
        """Hash a table's rows as the sketched ones were."""
        return content_hashes(table, self.columns, self.group, loose=self.loose)

    def hits(self, sampled: Ints) -> tuple[int, float]:
        """Count the sampled hashes that land on a set bit; and give the share of bits set."""
        bits = np.unpackbits(self.bits)
        return int(bits[_places(sampled, len(bits))].sum()), float(bits.mean())


def _places(hashes: Ints, size: int) -> Ints:
    return (hashes >> np.uint64(_SAMPLING_BITS)) % np.uint64(size)
