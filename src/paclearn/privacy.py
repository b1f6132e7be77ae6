"""The one rule for what a stored or printed model may reveal of its rows."""

FEWEST_ROWS = 3
_SMALL_TABLE = 40


def fewest_rows(height: int) -> int:
    """How many training rows must hold a word, a category or a group before a model names it.

    ``height`` is that of the whole table, as ``Table.height`` is. A textbook's few rows are exempt.

    >>> fewest_rows(14), fewest_rows(40)
    (1, 3)
    """
    return FEWEST_ROWS if height >= _SMALL_TABLE else 1
