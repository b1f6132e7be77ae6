"""Telling copied rows from rows that repeat by chance."""

from collections.abc import Callable, Sequence
from math import log2, sqrt

import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.features.roles import is_identifier
from paclearn.guards.doubts import GENUINE, Doubt
from paclearn.model.sketch import content_hashes
from paclearn.model.unit import Unit
from paclearn.tables import Table
from paclearn.wording import counted, percent

# Fewer twins than this share of the distinct rows hardly move a bound.
_NEGLIGIBLE = 0.02
_FEWEST_TWINS = 12
_MOST_CLASSES = 20
_FEWEST_DISTINCT = 8
_SURPRISE_BITS = 11
_MOST_MULTIPLICITY = 1000


def is_compared(table: Table, name: str) -> bool:
    """Whether rows are compared by a column. A copy may well have been given a new identifier."""
    if not is_identifier(table, name):
        return True
    return len(multiplicities(table.cell_codes(name))) < len(table)


def is_coarse(table: Table, columns: Sequence[str], hashes: Ints) -> bool:
    """Whether these columns have so few values that separate cases often agree in all of them."""
    distinct = table.take(np.unique(hashes, return_index=True)[1])
    if len(distinct) < 2:
        return True
    return _chance_pairs([distinct.cell_codes(name) for name in columns]) > len(distinct) / 100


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
    _, firsts, counts = np.unique(hashes, return_index=True, return_counts=True)
    distinct, inputs = table.take(firsts), [name for name in columns if name != target]
    classes = np.zeros(len(firsts), np.uint64) if target is None else distinct.cell_codes(target)

    def explained(code: int) -> tuple[str, bool]:
        own = table.take(np.flatnonzero(table.cell_codes(str(target)) == code))
        return own.texts(str(target))[0], is_explained(own, inputs)

    if found := find_copies(table.name, counts, classes, explained):
        return found
    if target is not None and _labelled_afresh(content_hashes(distinct, inputs), classes, counts):
        return False
    return _matter(counts) and _lack_near_misses(distinct, columns, _twins(counts))


def find_copies(
    name: str, counts: Ints, classes: Ints, explained: Callable[[int], tuple[str, bool]]
) -> Doubt | bool:
    """Whether distinct rows that occur ``counts`` times `look_copied`; a doubt if one class does.

    Copies that were made for their class bias every bound, under either reading. ``explained``
    gives the name of a class, and whether chance explains its repeats.
    """
    codes = np.unique(classes)
    parts = {code: counts[classes == code] for code in codes if len(codes) <= _MOST_CLASSES}
    copied = look_copied(counts)
    for code, own in parts.items():
        lumpy = look_copied(own)
        copied |= lumpy
        outnumbered = any(
            len(other) > (20 if lumpy else max(len(own), own.sum() / 2))
            and _twins(other) < 0.15 * len(other)
            for other in parts.values()
        )
        if outnumbered and _matter(own) and _twins(own) > len(own) / 2:
            label, by_chance = explained(code)
            if lumpy or not by_chance:
                return Doubt(
                    f'The rows labelled "{label}" of {name} look copied, as after oversampling: '
                    f"{percent(1 - len(own) / own.sum())} repeat an earlier row, and those of "
                    "another class hardly do. Such copies would make the certificate false.",
                    f"Add --repeats copies to count each once, or {GENUINE} if each is a "
                    "separate, independent case.",
                    ("--repeats", "copies"),
                )
    return copied


def is_explained(table: Table, columns: Sequence[str]) -> bool:
    """Whether about as many pairs of rows would be equal if each column were shuffled by itself."""
    if len(table) < 2 or not columns:
        return True
    counts = multiplicities(hashes := content_hashes(table, columns))
    chance = _chance_pairs([table.cell_codes(name) for name in columns])
    return bool(counts @ (counts - 1) / 2 < 1.5 * chance) and is_coarse(table, columns, hashes)


def _labelled_afresh(inputs: Ints, classes: Ints, counts: Ints) -> bool:
    """Whether rows with equal inputs differ in class about as often as any two."""
    members = np.unique(inputs, return_inverse=True)[1]
    sizes, agreeing = np.bincount(members, counts), np.bincount(members, counts * (counts - 1))
    differing = 1 - agreeing[sizes > 1] / (sizes * (sizes - 1))[sizes > 1]
    shares = np.bincount(np.unique(classes, return_inverse=True)[1], counts) / counts.sum()
    return bool(differing.mean() > 0.7 * (1 - shares @ shares))


def look_copied(counts: Ints) -> bool:
    """Whether the numbers of times that the distinct rows occur cannot come from chance.

    Under independent draws each count is about Poisson. The numbers f of rows that occur k - 1, k
    and k + 1 times then satisfy f(k)^2 <= f(k - 1) f(k + 1) (k + 1) / k, by Cauchy-Schwarz.
    """
    factor = int(np.gcd.reduce(counts)) or 1
    # By chance, each further count is a multiple of the factor one time in that many.
    if len(counts) >= _FEWEST_DISTINCT and (len(counts) - 1) * log2(factor) >= _SURPRISE_BITS:
        return True
    if not _matter(counts):
        return False
    seen = [*np.bincount(counts[counts < _MOST_MULTIPLICITY]).tolist(), 0]
    for k in range(2, len(seen) - 1):
        fewest = max(sqrt(seen[k]) - 1.25, 0) ** 2
        before, after = ((sqrt(seen[k + step] + 1) + 0.75) ** 2 for step in (-1, 1))
        common = seen[k] * (k - 1) >= _NEGLIGIBLE * counts.sum()
        if common and seen[k] >= _FEWEST_TWINS and fewest**2 > before * after * (k + 1) / k:
            return True
    return False


def _lack_near_misses(distinct: Table, columns: Sequence[str], twins: int) -> bool:
    """Whether more rows have an exact twin than a neighbour that differs in just one column."""
    n = len(distinct)
    codes = [distinct.cell_codes(name) for name in columns]
    # In coarse tables, such as one-hot ones, twins can be commoner than near misses.
    if twins <= 10 * _chance_pairs(codes):
        return False
    weighted = [column * np.uint64(2 * place + 1) for place, column in enumerate(codes)]
    total = np.sum(weighted, axis=0)
    near = np.zeros(n, dtype=bool)
    for column in weighted:
        _, groups, counts = np.unique(total - column, return_inverse=True, return_counts=True)
        near |= counts[groups] > 1
    return bool(twins - near.sum() > _NEGLIGIBLE * n + 2 * sqrt(twins))


def _chance_pairs(codes: Sequence[Ints]) -> float:
    """The pairs of equal rows to expect if each column were shuffled by itself."""
    n = len(codes[0])
    pairs = n * (n - 1) / 2
    for column in codes:
        counts = multiplicities(column).astype(float)
        pairs *= (counts * (counts - 1)).sum() / (n * (n - 1))
    return pairs


def multiplicities(hashes: Ints) -> Ints:
    """How many times each distinct value occurs."""
    return np.unique(hashes, return_counts=True)[1]


def _twins(counts: Ints) -> int:
    return int(np.count_nonzero(counts > 1))


def _matter(counts: Ints) -> bool:
    return _twins(counts) >= max(_FEWEST_TWINS, _NEGLIGIBLE * len(counts))
