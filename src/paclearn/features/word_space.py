"""Texts as points of length one, with an axis for each word."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.fragments import Matches, matches, vocabulary
from paclearn.features.words import UNSPACED
from paclearn.privacy import FEWEST_ROWS
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.wording import listed, quoted

_MOST_WORDS = 5000
_MOST_TRAITS = 8
# In a script without spaces, pairs of letters stand in for words.
_WORD = re.compile(f" [^ {UNSPACED}]+ | . |[{UNSPACED}]{{2}}")


class WordSpace(Stored, frozen=True, tag="word-space"):
    """Each word that a row holds counts once, by its rarity; ``mean`` is the overall centre."""

    columns: tuple[str, ...]
    words: tuple[str, ...]
    rarities: Floats
    mean: Floats

    @classmethod
    def fit(cls, columns: Sequence[str], table: Table) -> "WordSpace":
        """Choose the words, and weigh them by inverse document frequency, from training rows."""
        fragments, found = vocabulary(_texts(columns, table))
        kept = np.flatnonzero([bool(_WORD.fullmatch(one)) for one in fragments])[:_MOST_WORDS]
        if not len(kept):
            raise InputError(
                f"No word is in {FEWEST_ROWS} different training texts of "
                f"{listed([quoted(name) for name in columns])}. Give more texts."
            )
        found = found.narrowed(kept)
        rarities = 1 + np.log((1 + len(table)) / (1 + np.bincount(found.found)))
        mean = _points(found, rarities).mean(axis=0)
        return cls(tuple(columns), tuple(fragments[kept].tolist()), rarities, mean)

    def points(self, table: Table) -> Any:
        """The rows as a ``scipy.sparse.csr_array``; one with no known word is all zeros."""
        return _points(matches(_texts(self.columns, table), self.words), self.rarities)

    def traits(self, point: Floats) -> list[str]:
        """Describe a centre by the words that it has most in excess of the overall mean."""
        excess = point - self.mean
        telling = [axis for axis in np.argsort(-excess, kind="stable") if excess[axis] > 1e-6]
        words = [self.words[axis].strip() for axis in telling[:_MOST_TRAITS]]
        return [f"words: {', '.join(words)}"] if words else []


def _points(found: Matches, rarities: Floats) -> Any:
    points = found.to_scipy()
    points.data = rarities[found.found] / np.sqrt(found.totals(rarities**2))[found.rows]
    return points


def _texts(columns: Sequence[str], table: Table) -> pl.Series:
    """Each row's text, without the punctuation that would make "now!" a word of its own."""
    joined = pl.concat_str(map(table.texts, columns), separator=" ", ignore_nulls=True)
    return pl.select(joined.str.replace_all(r"[^\w'’]+|\B['’]|['’]\B", " ")).to_series()
