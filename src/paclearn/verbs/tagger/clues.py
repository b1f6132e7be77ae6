"""What a tagger sees of a word: its spelling, and the words around it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from paclearn.arrays import Ints

_EDGE = "NONE"  # No view of a word has these capitals.
# Each view of a word, and the places, counted from the word to be tagged, where it is read.
_PLACES = {"word": (0, -1, 1, -2, 2), "shape": (0, -1, 1), "last2": (0, -1, 1), "last3": (0, -1, 1)}
_PAIRS = (
    (("word", -1), ("word", 0)),
    (("word", 0), ("word", 1)),
    (("shape", -1), ("shape", 0)),
    (("shape", 0), ("shape", 1)),
    (("word", -1), ("last2", 0)),
)


def clues(words: pl.Series, borders: Ints) -> tuple[pl.Series, Ints]:
    """Return the clues as texts, and for each word a row of indices into them.

    Sentence i has the words from ``borders[i]`` up to ``borders[i + 1]``. Saved taggers hold these
    texts, such as ``last3=ing`` or ``word-1=the``, so their spelling never changes.
    """
    kinds, codes = zip(*_kinds(words, borders), strict=True)
    firsts = np.cumsum([0, *map(len, kinds[:-1])], dtype=np.int32)
    return pl.concat(kinds), np.stack(codes, axis=1, dtype=np.int32) + firsts


def _kinds(words: pl.Series, borders: Ints) -> Iterator[tuple[pl.Series, Ints]]:
    """Yield each kind of clue: its distinct values, and each word's index among them."""
    spellings, spelled = _numbered(words.fill_null(""))
    lengths = np.diff(borders)
    before = np.arange(len(words)) - np.repeat(borders[:-1], lengths)
    after = np.repeat(lengths, lengths) - before - 1
    seen = {}
    for view in _views(spellings):
        values, codes = _numbered(view)
        own, edge = codes[spelled], len(values)
        values = pl.concat([values, pl.Series([_EDGE])])
        for place in _PLACES.get(view.name, (0,)):
            name = f"{view.name}{place:+}=" if place else f"{view.name}="
            inside = after >= place if place > 0 else before >= -place
            seen[view.name, place] = name + values, np.where(inside, np.roll(own, -place), edge)
    yield from seen.values()
    for first, second in _PAIRS:
        (left, lefts), (right, rights) = seen[first], seen[second]
        pairs, codes = np.unique(lefts * len(right) + rights, return_inverse=True)
        yield left.gather(pairs // len(right)) + " " + right.gather(pairs % len(right)), codes


def _views(spellings: pl.Series) -> pl.DataFrame:
    word = pl.first()
    lower, shape = word.str.to_lowercase(), word
    for letters, mark in ((r"[\p{L}\p{M}--\p{Lu}]+", "x"), (r"\p{Lu}+", "X"), (r"\d+", "9")):
        shape = shape.str.replace_all(letters, mark)
    return spellings.to_frame().select(
        word=lower,
        shape=shape,
        length=word.str.len_chars().clip(upper_bound=8).cast(pl.String),
        **{f"first{n}": lower.str.head(n) for n in range(1, 5)},
        **{f"last{n}": lower.str.tail(n) for n in range(1, 5)},
    )


def _numbered(texts: pl.Series) -> tuple[pl.Series, Ints]:
    values = texts.unique(maintain_order=True)
    return values, texts.cast(pl.Enum(values)).to_physical().cast(pl.Int64).to_numpy()
