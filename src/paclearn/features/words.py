"""Texts as counts of whole words, as a textbook's spam filter reads them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from paclearn.privacy import FEWEST_ROWS

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Myanmar, Khmer, kana and Han, which put no spaces between words."""

_WORD = rf"[{UNSPACED}\p{{Sc}}]|[\w--[{UNSPACED}]]+(?:'[a-z]+)?"
_MOST_WORDS = 20_000


def words_in(texts: pl.Series) -> pl.DataFrame:
    """List each ``word`` with its ``row``, in lower case and with 0 for each digit.

    A currency sign is a word, and so is each letter of a script without spaces.

    >>> words_in(pl.Series(["Don't pay £25!"]))["word"].to_list()
    ["don't", 'pay', '£', '00']
    """
    folded = texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\d", "0")
    words = folded.str.replace_all("’", "'").str.extract_all(_WORD).to_frame("word")
    return words.with_row_index("row").filter(pl.col("word").list.len() > 0).explode("word")


def common_words(texts: pl.Series) -> tuple[str, ...]:
    """List the words that several different texts share, commonest first."""
    sets = words_in(texts).group_by("row").agg(pl.col("word").unique().sort())["word"].unique()
    counts = sets.explode().value_counts().filter(pl.col("count") >= FEWEST_ROWS)
    return tuple(counts.sort("count", "word", descending=[True, False])["word"].head(_MOST_WORDS))


def word_counts(texts: pl.Series, words: Sequence[str]) -> Any:
    """Count each word (second axis) in each text, as a ``scipy.sparse.csr_array``."""
    from scipy.sparse import csr_array

    place = pl.col("word").cast(pl.Enum(words), strict=False).to_physical()
    found = words_in(texts).with_columns(place).drop_nulls().cast(pl.Int32).to_numpy().T
    return csr_array((np.ones(found.shape[1]), tuple(found)), (len(texts), len(words)))
