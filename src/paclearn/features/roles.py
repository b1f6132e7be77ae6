"""Telling identifiers and free text from ordinary columns."""

import re

import numpy as np

from paclearn.tables import Table

_IDENTIFIER_WORDS = frozenset({"id", "uid", "uuid", "guid", "no", "nr", "number", "key", "index"})
_IDENTIFIER_ENDINGS = ("编号", "序号", "学号", "工号")
_FEWEST_ROWS = 10


def named_like_identifier(name: str) -> bool:
    """Whether a name ends like ``customer_id``, ``applicationNo`` or ``ID``."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    if name.endswith(_IDENTIFIER_ENDINGS) or name.startswith("Unnamed: "):
        return True
    return bool(words) and words[-1] in _IDENTIFIER_WORDS


def is_identifier(table: Table, name: str) -> bool:
    """Whether a column names its rows instead of describing them."""
    if len(table.names) == 1 or table.kind(name) == "date":
        return False
    named = named_like_identifier(name)
    if table.kind(name) == "category":
        cells = table.categories(name)[0]
        cells = cells[cells >= 0]
        return (named or len(cells) >= _FEWEST_ROWS) and len(np.unique(cells)) > 0.9 * len(cells)
    if not named and len(table) > 1000 and not is_identifier(table.take(np.arange(1000)), name):
        return False  # The first rows settle it for nearly every column of a large table.
    values = table.numbers(name)
    if not len(values) or not np.array_equal(values, np.round(values)):
        return False
    if named:
        return len(np.unique(values)) > 0.9 * len(values)
    # A row counter rises down the file in small steps, also in a random part of the rows.
    steps = np.diff(values)
    return len(values) >= _FEWEST_ROWS and bool(steps.min() > 0 and steps.mean() <= 4)


def is_free_text(table: Table, name: str) -> bool:
    """Whether a column holds sentences: varied cells of several words, or of unspaced script."""
    if table.kind(name) != "category":
        return False
    sample = table.take(np.arange(0, len(table), len(table) // 1000 + 1))
    cells = sample.categories(name)[0]
    if len(np.unique(cells)) <= 0.3 * np.count_nonzero(cells >= 0):
        return False
    words = sample.texts(name).drop_nulls().str.count_matches(
        r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,2}|\p{L}[\w'-]*"
    )
    return len(words) > 0 and bool(words.to_numpy().mean() >= 3)
