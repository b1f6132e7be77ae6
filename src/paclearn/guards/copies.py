"""Telling copied rows from rows that repeat by chance."""

from collections.abc import Sequence
from math import log2, prod, sqrt

import numpy as np

from paclearn.arrays import Array, Ints
from paclearn.errors import InputError
from paclearn.features.roles import is_identifier
from paclearn.guards.doubts import GENUINE, Doubt
from paclearn.model.sketch import content_hashes
from paclearn.model.unit import Unit
from paclearn.tables import Table
from paclearn.wording import counted, percent

CLASS_BITS = np.uint64(0xFFF << 52)
"""The part of a row's hash that may stand for its class."""
# Fewer twins than this share of the distinct rows hardly move a bound.
_NEGLIGIBLE = 0.02
_FEWEST_TWINS, _FEWEST_DISTINCT = 12, 8
_MOST_CLASSES, _MOST_MULTIPLICITY = 20, 1000
_SURPRISE_BITS = 11


def multiplicities(values: Array) -> Ints:
    """How many times each distinct value occurs."""
    return np.unique(values, return_counts=True)[1]


def is_compared(table: Table, name: str) -> bool:
    """Whether rows are compared by a column. A copy may well have been given a new identifier."""
    return not is_identifier(table, name) or _twins(multiplicities(table.cell_codes(name))) > 0


def is_coarse(table: Table, columns: Sequence[str], hashes: Ints) -> bool:
    """Whether these columns have so few values that separate cases often agree in all of them."""
    distinct = table.take(np.unique(hashes, return_index=True)[1])
    return len(distinct) < 2 or _chance_pairs(distinct, columns) > len(distinct) / 100


def without_copies(table: Table, columns: Sequence[str], unit: Unit) -> Table:
    """Count each record once, for a user who has declared copies.

    In a coarse table, equal rows may also be separate cases, which must stay. There, only the
    copying of the whole table can be undone.
    """
    hashes = content_hashes(table, columns, unit.column)
    order = np.argsort(hashes, kind="stable")
    _, starts, counts = np.unique(hashes[order], return_index=True, return_counts=True)
    keep = np.ones_like(counts)
    if counts.max() > 1 and is_coarse(table, columns, content_hashes(table, columns)):
        if (factor := np.gcd.reduce(counts)) == 1:
            raise InputError(
                f"The columns of {table.name} have so few values that equal rows also occur by "
                "chance, so its copies cannot be told from separate cases. Remove the copies at "
                "their source, or add a column that names each record and give it as --group."
            )
        keep = counts // factor
    kept = order[np.arange(len(order)) < np.repeat(starts + keep, counts)]
    return table.take(np.flatnonzero(np.isin(unit.codes(table), kept)))


def copies_note(table: Table, kept: Table) -> str:
    """Say how many rows `without_copies` left out."""
    copies = counted(len(table) - len(kept), "row")
    return f"Left out as copies of earlier rows, as --repeats says: {copies} of {table.name}."


def find_repeats(
    table: Table, columns: Sequence[str], hashes: Ints, target: str | None
) -> Doubt | bool:
    """`find_copies` in a whole table, where twins can also be set against near misses.

    The ``target`` holds classes, if there is one.
    """
    if _twins(counts := multiplicities(hashes)) < _FEWEST_TWINS:
        return look_copied(counts)
    distinct = table.take(np.unique(hashes, return_index=True)[1])
    if target is not None:
        inputs, classes = [name for name in columns if name != target], distinct.cell_codes(target)
        if found := find_copies(table, inputs, target, counts, classes):
            return found
        if _labelled_afresh(content_hashes(distinct, inputs), classes, counts):
            return False
    return look_copied(counts) or (_matter(counts) and _lack_near_misses(distinct, columns, counts))


def find_copies(
    table: Table, inputs: Sequence[str], target: str | None, counts: Ints, classes: Ints
) -> Doubt | bool:
    """Whether distinct rows that occur ``counts`` times `look_copied`; a doubt if one class does.

    Copies that were made for their class bias every bound, under either reading. ``classes`` holds
    at least the `CLASS_BITS` of the ``target``. The ``table`` may be only a sample of the rows.
    """
    copied, codes = look_copied(counts), np.unique(classes, return_counts=True)[0]
    if target is None or len(codes) > _MOST_CLASSES:
        return copied
    parts = [counts[classes == code] for code in codes]
    largest_plain = max((len(one) for one in parts if _twins(one) < 0.15 * len(one)), default=0)
    for code, own in zip(codes & CLASS_BITS, parts, strict=True):
        copied |= (lumpy := look_copied(own))
        outnumbered = largest_plain > (20 if lumpy else max(len(own), own.sum() / 2))
        if outnumbered and _matter(own) and _twins(own) > len(own) / 2:
            rows = table.take(np.flatnonzero(table.cell_codes(target) & CLASS_BITS == code))
            if lumpy or not _repeat_by_chance(rows, inputs):
                label = rows.texts(target).first() or ""
                return Doubt(
                    f'The rows labelled "{label!s}" of {table.name} look copied, as after '
                    f"oversampling: {percent(1 - len(own) / own.sum())} repeat an earlier row, and "
                    "those of another class hardly do. Such copies would make the certificate "
                    "false.",
                    f"Add --repeats copies to count each once, or {GENUINE} if each is a "
                    "separate, independent case.",
                    ("--repeats", "copies"),
                )
    return copied


def look_copied(counts: Ints) -> bool:
    """Whether the numbers of times that the distinct rows occur cannot come from chance.

    Under independent draws each count is about Poisson. The numbers f of rows that occur k - 1, k
    and k + 1 times then satisfy f(k)^2 <= f(k - 1) f(k + 1) (k + 1) / k, by Cauchy-Schwarz.
    """
    # By chance, each further count is a multiple of a factor one time in that many.
    repeated = len(counts) >= _FEWEST_DISTINCT and counts.min() > 1
    if repeated and (len(counts) - 1) * log2(np.gcd.reduce(counts)) >= _SURPRISE_BITS:
        return True
    if not _matter(counts):
        return False
    seen = np.append(np.bincount(counts[counts < _MOST_MULTIPLICITY]), 0)
    k = np.arange(2, len(seen) - 1)
    fewest, most = (np.sqrt(seen[k]) - 1.25) ** 2, (np.sqrt(seen + 1) + 0.75) ** 2
    common = (seen[k] >= _FEWEST_TWINS) & (seen[k] * (k - 1) >= _NEGLIGIBLE * counts.sum())
    return bool((common & (fewest**2 > most[k - 1] * most[k + 1] * (k + 1) / k)).any())


def _repeat_by_chance(table: Table, columns: Sequence[str]) -> bool:
    """Whether about as many pairs of rows would be equal if each column were shuffled by itself."""
    if len(table) < 2 or not columns:
        return len(table) > 0
    counts = multiplicities(hashes := content_hashes(table, columns))
    usual = counts @ (counts - 1) / 2 < 1.5 * _chance_pairs(table, columns)
    return bool(usual) and is_coarse(table, columns, hashes)


def _labelled_afresh(inputs: Ints, classes: Ints, counts: Ints) -> bool:
    """Whether rows with equal inputs differ in class about as often as any two."""
    members = np.unique(inputs, return_inverse=True)[1]
    sizes, agreeing = np.bincount(members, counts), np.bincount(members, counts * (counts - 1))
    differing = 1 - agreeing[sizes > 1] / (sizes * (sizes - 1))[sizes > 1]
    shares = np.bincount(np.unique(classes, return_inverse=True)[1], counts) / counts.sum()
    return bool(differing.mean() > 0.7 * (1 - shares @ shares))


def _lack_near_misses(distinct: Table, columns: Sequence[str], counts: Ints) -> bool:
    """Whether more rows have an exact twin than a neighbour that differs in just one column."""
    # In coarse tables, such as one-hot ones, twins can be commoner than near misses.
    if (twins := _twins(counts)) <= 10 * _chance_pairs(distinct, columns):
        return False
    codes = [distinct.cell_codes(name) * (2 * place + 1) for place, name in enumerate(columns)]
    total, near = np.sum(codes, axis=0), np.zeros(len(distinct), dtype=bool)
    for column in codes:
        _, groups, sizes = np.unique(total - column, return_inverse=True, return_counts=True)
        near |= sizes[groups] > 1
    return bool(twins - near.sum() > _NEGLIGIBLE * len(distinct) + 2 * sqrt(twins))


def _chance_pairs(table: Table, columns: Sequence[str]) -> float:
    """The pairs of equal rows to expect if each column were shuffled by itself."""
    ordered = len(table) * (len(table) - 1)
    counts = (multiplicities(table.cell_codes(name)) for name in columns)
    return ordered / 2 * prod(int(one @ (one - 1)) / ordered for one in counts)


def _twins(counts: Ints) -> int:
    return int(np.count_nonzero(counts > 1))


def _matter(counts: Ints) -> bool:
    return _twins(counts) >= max(_FEWEST_TWINS, _NEGLIGIBLE * len(counts))
