"""The largest input that is read. Anything past these is more likely damage than data."""

import json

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


def excerpt(text: str) -> str:
    """Quote a cell or a line in a message, or its start if it is long."""
    return json.dumps(text if len(text) <= 60 else text[:57] + "...", ensure_ascii=False)
