"""Cells that a spreadsheet would run as formulas, and the apostrophe that stops it."""

import polars as pl

# Apostrophes already there are counted in, so that removing one always gives the original back.
_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_HARMLESS = r"^\s*[+-](?:[0-9.,]+(?:[eE][+-]?[0-9]+)?%?)?\s*$"


def neutralised(cells: pl.Expr) -> pl.Expr:
    """Put an apostrophe before each formula. Numbers and a lone + or - are not formulas."""
    runs = cells.str.contains(f"^{_FORMULA}") & ~cells.str.contains(_HARMLESS)
    return pl.when(runs).then("'" + cells).otherwise(cells)


def restored(cells: pl.Series) -> pl.Series:
    """Undo `neutralised`."""
    if not cells.str.starts_with("'").any():
        return cells
    return cells.str.replace(f"^'({_FORMULA})", "$1")
