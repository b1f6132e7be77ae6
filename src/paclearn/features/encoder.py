"""Choosing the features of a table."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.features.base import Category, Feature, Number
from paclearn.features.dates import Date, Month, Weekday
from paclearn.features.roles import is_code, is_free_text, is_identifier
from paclearn.privacy import fewest_rows
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.wording import quoted

MAX_LEVELS = 250
"""Categories kept for each column, commonest first, so that a code fits in one byte."""
_MANY_LEVELS = 20


class Encoder(Stored, frozen=True, tag="encoder"):
    """The features of a table, its free-text columns, and the identifiers that were left out.

    Features are in the order of their columns' names, so that a file's own order changes nothing.
    """

    features: tuple[Feature, ...] = ()
    texts: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()

    @classmethod
    def fit(cls, table: Table, use: Collection[str] = ()) -> "Encoder":
        """Choose from training rows; the columns in ``use`` are never identifiers or codes."""
        features: list[Feature] = []
        texts, identifiers = [], []
        for name in sorted(table.names, key=_natural_order):
            code = name not in use and is_code(table, name)
            if not code:
                _check(table, name)
            if is_free_text(table, name):
                texts.append(name)
            elif name not in use and is_identifier(table, name):
                identifiers.append(name)
            else:
                features.extend(_features_of(table, name, code=code))
        return cls(tuple(features), tuple(texts), tuple(identifiers))

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on categories that may be one, typed in two ways."""
        notes = []
        for feature in self.features:
            first: dict[str, str] = {}
            for level in feature.levels if isinstance(feature, Category) else ():
                if (other := first.setdefault(level.casefold(), level)) != level:
                    notes.append(
                        f'In {feature.name}, "{other}" and "{level}" are different categories. '
                        "If they are one, spell them alike."
                    )
                    break
        return tuple(notes)

    def narrowed(self, columns: Collection[str]) -> "Encoder":
        """Keep only what reads these columns, so that a saved model holds no other values."""
        return Encoder(
            tuple(feature for feature in self.features if set(feature.columns) <= set(columns)),
            tuple(name for name in self.texts if name in columns),
            self.identifiers,
        )


@dataclass(frozen=True, eq=False)
class Inputs:
    """Training rows, and the features to see them through.

    ``weights``, if any, say how much each row counts. They are not negative, and average about 1.
    """

    table: Table
    encoder: Encoder
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Ints) -> "Inputs":
        """Some of the rows, with the same features."""
        weights = None if self.weights is None else self.weights[rows]
        return Inputs(self.table.take(rows), self.encoder, weights)


def _check(table: Table, name: str) -> None:
    try:
        table.check(name)
    except InputError as error:
        mend = f"To leave the column out, add --ignore {quoted(name)}."
        raise InputError(f"{error.for_command_line} {mend}") from error


def _features_of(table: Table, name: str, *, code: bool) -> list[Feature]:
    if table.kind(name) == "date":
        return [Date(name), Month(name), Weekday(name)]
    if table.kind(name) == "number" and not code:
        return [Number(name)]
    cells, levels = table.categories(name)
    counts = np.bincount(cells + 1, minlength=1)[1:]
    seen = np.flatnonzero(counts >= fewest_rows(table.height))
    if len(seen) > _MANY_LEVELS:  # A value in one row of many teaches nothing.
        seen = seen[counts[seen] > 1]
    commonest = np.sort(seen[np.argsort(-counts[seen], kind="stable")[:MAX_LEVELS]])
    return [Category(name, tuple(levels[code] for code in commonest))]


@lru_cache(maxsize=4096)
def _natural_order(name: str) -> list[tuple[str, int]]:
    """Sort x2 before x10."""
    parts = re.findall(r"(\D*)(\d{0,18})", name.casefold())
    return [(text, int(digits or -1)) for text, digits in parts]
