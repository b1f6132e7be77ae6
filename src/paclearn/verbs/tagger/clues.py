"""What a tagger sees of a word: its spelling, and the words around it."""

import numpy as np
import polars as pl

from paclearn.arrays import Ints
from paclearn.tables.spellings import factorized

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
    spelled, spellings = factorized(words.fill_null(""))
    values, seen, empty = _values(spellings)
    sentences = np.repeat(np.arange(len(borders) - 1), np.diff(borders))
    places = np.arange(len(words)) + 4 * sentences + 2  # With two edges at each end.
    padded = np.full(len(words) + 4 * len(borders), len(spellings))
    padded[places] = spelled
    near, size = {place: padded[places + place] for place in range(-2, 3)}, len(values)

    # A key is a kind of clue and its two values; a kind with one is numbered by spelling.
    singles = [(view, place) for view in seen for place in _PLACES.get(view, (0,))]
    keys = [seen[view] * size + empty for view, _ in singles]
    keys += [seen[a][near[i]] * size + seen[b][near[j]] for (a, i), (b, j) in _PAIRS]
    lengths = list(map(len, keys))
    numbers = np.concatenate(keys) + np.repeat(np.arange(len(keys)) * size**2, lengths)
    distinct, numbers = np.unique(numbers, return_inverse=True)
    parts = np.split(numbers.astype(np.int32), np.cumsum(lengths)[:-1])
    parts[: len(singles)] = [part[near[at]] for part, (_, at) in zip(parts, singles, strict=False)]

    kinds, firsts, seconds = np.unravel_index(distinct, (len(keys), size, size))
    heads = pl.Series([_name(*one) for one in singles] + [_name(*one) for one, _ in _PAIRS])
    joints = pl.Series([""] * len(singles) + [f" {_name(*one)}" for _, one in _PAIRS])
    texts = heads[kinds] + values[firsts] + joints[kinds] + values[seconds]
    return texts, np.stack(parts, axis=1)


def _name(view: str, place: int) -> str:
    return f"{view}{place:+}=" if place else f"{view}="


def _values(spellings: pl.Series) -> tuple[pl.Series, dict[str, Ints], int]:
    """List what the views of words show, and index it for each view, and for the empty text.

    A view has an index for each spelling, and then one for a place beyond the sentence.
    """
    word = pl.first()
    lower, shape = word.str.to_lowercase(), word
    for letters, mark in ((r"[\p{L}\p{M}--\p{Lu}]+", "x"), (r"\p{Lu}+", "X"), (r"\d+", "9")):
        shape = shape.str.replace_all(letters, mark)
    views = spellings.to_frame().select(
        word=lower,
        shape=shape,
        length=word.str.len_chars().clip(upper_bound=8).cast(pl.String),
        **{f"first{n}": lower.str.head(n) for n in range(1, 5)},
        **{f"last{n}": lower.str.tail(n) for n in range(1, 5)},
    )
    values = pl.concat([*views, pl.Series([_EDGE, ""])], rechunk=True)
    codes = values.rank("dense").to_numpy().astype(np.int64) - 1
    examples = np.empty(codes.max() + 1, np.int64)
    examples[codes] = np.arange(len(codes))
    lines = np.insert(codes[:-2].reshape(views.width, len(views)), len(views), codes[-2], axis=1)
    return values[examples], dict(zip(views.columns, lines, strict=True)), int(codes[-1])
