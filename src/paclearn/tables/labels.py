"""A column of class labels."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal, DecimalException
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError, suggestion
from paclearn.tables.numerals import is_missing, looks_numeric
from paclearn.tables.table import Table

Label: TypeAlias = str | bool | int | float
"""A label that prints as the user wrote it."""

BLANK = -1
UNKNOWN = -2


def label_key(label: object) -> str:
    """Return what stays the same across spellings: ``Spam`` and ``spam.``, ``1.0`` and ``+1``."""
    return _key(str(label))


@lru_cache(maxsize=4096)
def _key(label: str) -> str:
    text = unicodedata.normalize("NFC", label.strip().casefold())
    try:
        value = Decimal(text.replace("−", "-"))
        # Decimal would read 1_2 as 12, and round a long code.
        plain = value.is_finite() and "_" not in text and value.normalize() == value
        return str(value.normalize() + 0) if plain else text
    except DecimalException:
        text = text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text
        return {"true": "1", "false": "0"}.get(text, text)


def _typed(texts: list[str]) -> tuple[Label, ...]:
    """Sort labels, as numbers or booleans where those print exactly as the texts do."""
    if set(texts) <= {"False", "True"}:
        return tuple(text == "True" for text in sorted(texts))
    try:
        texts = sorted(texts, key=float)
    except ValueError:
        return tuple(sorted(texts, key=str.casefold))
    for kind in (int, float):
        with suppress(ValueError):
            if all(str(kind(text)) == text for text in texts):
                return tuple(map(kind, texts))
    return tuple(texts)


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's class as an index into ``names``, or `BLANK`, or `UNKNOWN`.

    With two classes, ``names`` is (negative, positive). A class may have no rows. ``costs`` is
    the price of a mistake on a row of each class, where they differ.
    """

    codes: Ints
    names: tuple[Label, ...]
    costs: tuple[float, ...] | None = None

    @classmethod
    def of(cls, table: Table, column: str, names: tuple[Label, ...] | None = None) -> "Labels":
        """Read a column, with its own classes or with those of an existing model."""
        cells, levels = table.spellings(column)
        # Among numbers a ? or an NA is a blank, and among words it is a label like any other.
        classes = levels if names is None else tuple(map(str, names))
        blanks = set(filter(is_missing, levels)) - set(classes if names else ())
        others = [label for label in classes if label not in blanks]
        if blanks and len(others) > 1 and all(map(looks_numeric, others)):
            cells = np.where(np.array([level in blanks for level in levels])[cells], -1, cells)
        if names is None:
            spellings: dict[str, str] = {}
            counts = np.bincount(cells + 1, minlength=len(levels) + 1)[1:]
            for level in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
                spellings.setdefault(label_key(levels[level]), levels[level])
            names = _typed(list(spellings.values()))
        index = {label_key(name): code for code, name in enumerate(names)}
        exact = {str(name): code for code, name in enumerate(names)}
        codes = [exact.get(level, index.get(label_key(level), UNKNOWN)) for level in levels]
        return cls(np.array([*codes, BLANK], dtype=np.int32)[cells], names)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def counts(self) -> Ints:
        """The number of rows in each class."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))

    @property
    def weights(self) -> Floats:
        """The price of a mistake on each row."""
        return np.ones(len(self)) if self.costs is None else np.array(self.costs)[self.codes]

    def take(self, rows: Ints) -> "Labels":
        """The labels of some rows."""
        return replace(self, codes=self.codes[rows])

    def with_positive(self, positive: object) -> "Labels":
        """Put the named one of two classes second."""
        keys = [label_key(name) for name in self.names]
        if label_key(positive) not in keys:
            nearest = suggestion(str(positive), map(str, self.names))
            raise InputError(f'--positive "{positive}" is not one of the labels. {nearest}')
        if len(keys) != 2:
            raise InputError(f"--positive needs two classes, and there are {len(keys)}.")
        if keys[1] == label_key(positive):
            return self
        return Labels(np.where(self.codes < 0, self.codes, 1 - self.codes), self.names[::-1])
