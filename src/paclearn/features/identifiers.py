"""Bare identifiers, such as users and items, as row numbers into a model's arrays."""

from itertools import compress, repeat

import numpy as np

from paclearn.arrays import Ints
from paclearn.tables import Table
from paclearn.tables.spellings import category_key


def numbered(table: Table, column: str) -> tuple[tuple[str, ...], Ints]:
    """The identifiers in these rows, which has no blanks, and each row's index among them."""
    codes, levels = table.categories(column)
    if (present := np.bincount(codes, minlength=len(levels)) > 0).all():
        return levels, codes.astype(np.int64)
    return tuple(compress(levels, present.tolist())), (np.cumsum(present) - 1).take(codes)


def places(table: Table, column: str, known: tuple[str, ...]) -> Ints:
    """Each row's index into ``known``, or -1 for a blank or a new identifier."""
    codes, levels = table.categories(column)
    if levels == known:
        return codes.astype(np.int64)
    index = dict(zip(known, range(len(known)), strict=True))
    return np.array([*map(index.get, levels, repeat(-1)), -1]).take(codes)


def place_of(name: object, known: tuple[str, ...]) -> int:
    """One identifier's index into ``known``, or -1."""
    key = category_key(str(name).strip())
    return known.index(key) if key in known else -1
