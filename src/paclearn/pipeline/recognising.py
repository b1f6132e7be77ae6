"""Hashing every row of a stream, quickly, so that it can be known again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Ints
from paclearn.model.sketch import content_hashes
from paclearn.tables import Table
from paclearn.tables.column import Column
from paclearn.tables.hashing import hash_texts
from paclearn.tables.numerals import MISSING

_WHITE = "".join(map(chr, range(33)))
# A table may respell a number, a guarded formula, combining accents or a no-break space.
_RESPELLED = r"^'|^[\x00-9Ee]*$|[\x80-\xbf\u0300-\u033f]"


class HashedBatch(NamedTuple):
    """Some rows, their `content_hashes`, and their ``marks``.

    Marks are hashes that take ``?`` and its kin for blanks even among categories, so they stay the
    same when rows added to a file turn a column of numbers into categories.
    """

    table: Table
    hashes: Ints
    marks: Ints


def hashed(columns: Sequence[str], table: Table, few: Sequence[str] = ()) -> HashedBatch:
    """Hash those of the columns that the table has. The last, like the ``few``, has few values."""
    codes, marks = {}, {}
    for name in filter(table.has, columns):
        # The labels' few values are sorted anyway, and then hashing them costs nothing.
        prose = name not in (columns[-1], *few) and table.kind(name) == "category"
        codes[name] = marks[name] = _prose_codes(table, name) if prose else table.cell_codes(name)
        if table.kind(name) == "category":
            missing = pl.Series(codes[name]).is_in(_missing_codes()).to_numpy()
            marks[name] = np.where(missing, np.uint64(_missing_codes()[0]), codes[name])
    return HashedBatch(table, _combined(table, codes), _combined(table, marks))


@cache
def _missing_codes() -> list[int]:
    """The codes of a blank, and then of the usual spellings of what stands for one."""
    words = [spell(word) for word in sorted(MISSING) for spell in (str, str.upper, str.title)]
    codes: list[int] = _category_codes(pl.Series([*words, "NaN", "NaT"])).tolist()
    return codes


def _category_codes(cells: pl.Series) -> Ints:
    column = Column(cells)
    column.kind = "category"
    return column.hashes(None)


def _prose_codes(table: Table, name: str) -> Ints:
    """`Table.cell_codes` of a column of categories or text, without sorting its values first."""
    cells = table.cells(name)
    if cells.dtype != pl.String:
        return table.cell_codes(name)
    texts = cells.fill_null("").str.strip_chars(_WHITE)
    doubtful = texts.str.contains(_RESPELLED) | (texts.str.len_bytes() < 6)
    codes = hash_texts(texts)
    if doubtful.any():
        codes[doubtful.to_numpy()] = _category_codes(cells.filter(doubtful))
    return codes


class _Hashed(Column):
    def __init__(self, codes: Ints) -> None:
        self._codes = codes

    def hashes(self, rows: Ints | None) -> Ints:
        return self._codes


def _combined(table: Table, codes: Mapping[str, Ints]) -> Ints:
    columns = {name: _Hashed(column) for name, column in codes.items()}
    return content_hashes(replace(table, columns=columns), list(codes))
