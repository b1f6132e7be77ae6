"""What cannot be read. Input past these sizes is more likely damage than data."""

import json
import os
from functools import cache

from paclearn.errors import InputError

MAX_COLUMNS = 100_000
MAX_ROW_BYTES = 32 * 2**20
"""The longest row of a text file, and so the largest cell."""
MAX_SPARSE_CELLS = 10**9
"""Rows times columns of sparse input, whose zeros take room once it is read."""
FREE_CELLS = 2 * 10**7
"""Up to so many cells, a table may be nearly empty."""
MAX_WORKBOOK_BYTES = 2 * 2**30
"""The size of an xlsx file once unpacked."""
MAX_EXPANSION = 300
"""How many times larger a compressed file may become, once it is past `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 2**28

_first_reader = cache(os.getpid)


def check_width(name: str, columns: int) -> None:
    """Refuse a table that is too wide."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer, and check that each example is a row."
        )


def check_cells(name: str, rows: int, columns: int, size: int) -> None:
    """Refuse a table that is nearly all gaps, so that ``size`` bytes or cells would fill memory."""
    check_width(name, columns)
    if rows * columns > max(FREE_CELLS, 10 * size):
        raise InputError(
            f"{name} spans {rows:,} rows and {columns:,} columns, nearly all of them empty. "
            "Give every row the same few columns, and clear any cell that lies far from the table."
        )


def check_row_size(name: str, line: int, size: int) -> None:
    """Refuse a row that is too long, or never ends."""
    if size > MAX_ROW_BYTES:
        raise InputError(
            f"{name}, line {line:,}: the row is longer than the limit of "
            f"{MAX_ROW_BYTES // 2**20} MB. Look for a quotation mark that is never closed."
        )


def check_expansion(name: str, unpacked: int, stored: int) -> None:
    """Refuse a compressed file that grows without measure."""
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored):
        raise InputError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If that is right, unpack it first."
        )


def check_not_forked() -> None:
    """Stop in a fork of a process that has read rows, where Polars would wait for ever."""
    if _first_reader() != os.getpid():
        raise RuntimeError(
            "This process is a fork of one that had already used paclearn, whose threads do not "
            'survive a fork. Start processes with multiprocessing.get_context("spawn"), or fork '
            "before the first rows are read."
        )


def excerpt(text: str) -> str:
    """Quote a cell or a line in a message, or its start if it is long."""
    return json.dumps(text if len(text) <= 60 else text[:57] + "...", ensure_ascii=False)
