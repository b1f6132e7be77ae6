"""Telling copied rows from rows that repeat by chance."""

from collections.abc import Callable, Sequence
from math import log2, sqrt

import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.features.roles import is_identifier
from paclearn.model.sketch import content_hashes
from paclearn.model.unit import Unit
from paclearn.tables import Labels, Table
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
    return not is_identifier(table, name) or len(np.unique(table.cell_codes(name))) < len(table)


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


def check_copies(table: Table, columns: Sequence[str], hashes: Ints, labels: Labels | None) -> None:
    """Stop if the repeats, overall or in one class, are unlike those of independent draws."""
    check_multiplicities(table.name, counts := multiplicities(hashes))
    if _twins(counts) < _FEWEST_TWINS:
        return
    parts = {"": np.arange(len(table))}
    if labels is not None and len(labels.names) <= _MOST_CLASSES:
        words = [f' labelled "{name}"' for name in labels.names]
        check_classes(table.name, hashes, labels.codes, words.__getitem__)
        parts |= {which: np.flatnonzero(labels.codes == code) for code, which in enumerate(words)}
    for which, rows in parts.items():
        _, firsts, counts = np.unique(hashes[rows], return_index=True, return_counts=True)
        if _matter(counts) and _lack_near_misses(table.take(rows[firsts]), columns, _twins(counts)):
            raise _stop(table.name, which, counts, "few rows nearly match, as chance would have it")


def check_multiplicities(name: str, counts: Ints, which: str = "") -> None:
    """Stop if the distinct rows, which occur ``counts`` times, `look_copied`."""
    if sign := look_copied(counts):
        raise _stop(name, which, counts, sign)


def look_copied(counts: Ints) -> str | None:
    """Say why the numbers of times that the distinct rows occur cannot come from chance, if so.

    Under independent draws each count is about Poisson. The numbers f of rows that occur k - 1, k
    and k + 1 times then satisfy f(k)^2 <= f(k - 1) f(k + 1) (k + 1) / k, by Cauchy-Schwarz.
    """
    factor = int(np.gcd.reduce(counts)) or 1
    # By chance, each further count is a multiple of the factor one time in that many.
    if len(counts) >= _FEWEST_DISTINCT and (len(counts) - 1) * log2(factor) >= _SURPRISE_BITS:
        return f"every row occurs {factor} times, or a multiple of that"
    if not _matter(counts):
        return None
    seen = [*np.bincount(counts[counts < _MOST_MULTIPLICITY]).tolist(), 0]
    for k in range(2, len(seen) - 1):
        fewest = max(sqrt(seen[k]) - 1.25, 0) ** 2
        before, after = ((sqrt(seen[k + step] + 1) + 0.75) ** 2 for step in (-1, 1))
        common = seen[k] * (k - 1) >= _NEGLIGIBLE * counts.sum()
        if common and seen[k] >= _FEWEST_TWINS and fewest**2 > before * after * (k + 1) / k:
            return f"too many occur exactly {k} times to be chance"
    return None


def check_classes(name: str, hashes: Ints, classes: Ints, which: Callable[[int], str]) -> None:
    """Stop if one class repeats as oversampling would, while a more varied one hardly repeats."""
    if len(codes := np.unique(classes)) > _MOST_CLASSES:
        return
    counts = {int(code): multiplicities(hashes[classes == code]) for code in codes}
    for code, own in counts.items():
        check_multiplicities(name, own, which(code))
        outnumbered = any(
            len(other) > max(len(own), own.sum() / 2) and _twins(other) < 0.15 * len(other)
            for other in counts.values()
        )
        if outnumbered and _matter(own) and _twins(own) > len(own) / 2:
            raise _stop(
                name, which(code), own, "another class hardly repeats, as after oversampling"
            )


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


def _stop(name: str, which: str, counts: Ints, sign: str) -> InputError:
    return InputError(
        f"The rows{which} of {name} look copied: {percent(1 - len(counts) / counts.sum())} repeat "
        f"an earlier row, and {sign}. Copies would make the certificate false. Add --repeats "
        "copies to count each once, or --repeats genuine if each is a separate, independent case."
    )
