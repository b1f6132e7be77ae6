"""Bare identifiers, such as users and items, as row numbers into a model's arrays."""

import numpy as np

from paclearn.arrays import Ints
from paclearn.tables import Table
from paclearn.tables.spellings import category_key


def numbered(table: Table, column: str) -> tuple[tuple[str, ...], Ints]:
    """The identifiers in these rows, which has no blanks, and each row's index among them."""
    codes, levels = table.categories(column)
    present = np.bincount(codes, minlength=len(levels)) > 0
    names = tuple(levels[code] for code in np.flatnonzero(present).tolist())
    return names, (np.cumsum(present) - 1)[codes]


def places(table: Table, column: str, known: tuple[str, ...]) -> Ints:
    """Each row's index into ``known``, or -1 for a blank or a new identifier."""
    codes, levels = table.categories(column)
    index = {name: place for place, name in enumerate(known)}
    return np.array([*(index.get(level, -1) for level in levels), -1])[codes]


def place_of(name: object, known: tuple[str, ...]) -> int:
    """One identifier's index into ``known``, or -1."""
    key = category_key(str(name).strip())
    return known.index(key) if key in known else -1
