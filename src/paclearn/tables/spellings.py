"""The ways of writing one category."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from paclearn.arrays import Ints
from paclearn.tables.numerals import is_missing
from paclearn.tables.writing import restored

_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]*0")
_UNTIDY = r"^[\s\x00']|[\s\x00]$|^$"
_FEW = 250
"""Python is through so many cells before a call to Polars has begun."""
ANSWERS = dict.fromkeys(("true", "t", "yes", "y", "是"), "1")
ANSWERS |= dict.fromkeys(("false", "f", "no", "n", "否"), "0")


def category_key(text: str) -> str:
    """Return what stays the same across savings: 1.0 is ``1``, TRUE is ``true``, accents join."""
    if not text.isascii():
        return unicodedata.normalize("NFC", text).replace("\xa0", " ")
    if "." in text and _DECIMAL.fullmatch(text):
        return text.rstrip("0").rstrip(".")
    return text.lower() if len(text) < 6 and text.lower() in ("false", "true") else text


def loose_key(level: str, answers: bool = False) -> str:
    """Drop letter case, spacing and leading zeros. Among ``answers``, yes and true are 1.

    >>> loose_key("New_York"), loose_key("02139"), loose_key("Yes", answers=True)
    ('new york', '2139', '1')
    """
    key = " ".join(unicodedata.normalize("NFKC", level).casefold().replace("_", " ").split())
    if key.isdigit():
        return key.lstrip("0") or "0"
    return ANSWERS.get(key, key) if answers else key


def matched(levels: Iterable[str], known: Sequence[str], blanks: bool) -> list[str | None]:
    """Spell each level as the one known category that it can only mean, if there is one.

    If the known column had ``blanks``, a marker such as NA that is not known is one: None.
    """
    answers = {loose_key(one, True) for one in known if not is_missing(one)} <= {"0", "1"}
    meanings: dict[str, str | None] = {}
    for one in known:
        key = loose_key(one, answers)
        meanings[key] = None if key in meanings else one
    exact = set(known)

    def match(level: str) -> str | None:
        meaning = level if level in exact else meanings.get(loose_key(level, answers))
        return meaning or (None if blanks and is_missing(level) else level)

    return list(map(match, levels))


def tidied(cells: pl.Series) -> pl.Series:
    """Cells as text with no outer spaces, and null where empty."""
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase()
    if cells.dtype == pl.Float32:
        cells = cells.cast(pl.String).cast(pl.Float64)
    if cells.dtype != pl.String:
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
    few = cells.to_list() if len(cells) <= _FEW else ["?"]
    if all(text and text.isalnum() for text in few) or not cells.str.contains(_UNTIDY).any():
        return cells
    return (
        restored(cells.str.strip_chars()).str.strip_chars("\0").str.strip_chars().replace("", None)
    )


def factorized(texts: pl.Series) -> tuple[Ints, pl.Series]:
    """Each text's place among the sorted distinct ones, or -1 for a null; and those."""
    if len(texts) > 10 * _FEW:
        if found := _counted_out(texts):
            return found
        distinct = texts.unique().drop_nulls().sort()
        numbers = texts.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
        return numbers.fill_null(-1).to_numpy(), distinct
    cells = texts.to_list()
    levels = sorted(set(cells) - {None})
    places = {level: place for place, level in enumerate(levels)} | {None: -1}
    codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
    return codes, pl.Series(texts.name, levels, pl.String)


def _counted_out(texts: pl.Series) -> tuple[Ints, pl.Series] | None:
    """`factorized` without hashing, if the texts are all small whole numbers, written plainly."""
    if not (texts.item(0) or "").isdigit():
        return None
    whole = texts.cast(pl.UInt32, strict=False).to_numpy()
    if not whole.max() < 4 * len(whole):  # Any other cell is NaN.
        return None
    counts = np.bincount(whole)
    distinct = pl.Series(texts.name, np.flatnonzero(counts)).cast(pl.String).sort()
    levels = distinct.cast(pl.UInt32).to_numpy()
    if distinct.str.len_bytes().to_numpy() @ counts[levels] != texts.str.len_bytes().sum():
        return None  # Some are written like 007 or +1.
    places = np.empty(len(counts), np.int32)
    places[levels] = np.arange(len(levels))
    return places.take(whole), distinct


def merged(codes: Ints, keys: Sequence[str | None]) -> tuple[Ints, tuple[str, ...]]:
    """Recode so that equal keys share a code, in sorted order."""
    index = {key: code for code, key in enumerate(sorted(set(filter(None, keys))))}
    places = [index.get(key or "", -1) for key in keys]
    return np.array([*places, -1], dtype=np.int32).take(codes), tuple(index)
