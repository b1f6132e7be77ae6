"""Writing tables as CSV that is safe to open in a spreadsheet."""

import io
from collections.abc import Iterable
from typing import BinaryIO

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


def write_csv(frames: Iterable[pl.DataFrame], file: BinaryIO, *, header: bool = True) -> None:
    """Write frames with the same columns as one UTF-8 file, flushing after each.

    A cell or name that a spreadsheet would run as a formula gets a leading apostrophe, which
    `read` takes off again.
    """
    for index, frame in enumerate(frames):
        # Polars would turn the file's own errors, such as a closed pipe, into plain OSErrors.
        buffer = io.BytesIO()
        if header and index == 0:
            _write_rows(pl.DataFrame([frame.columns], orient="row"), buffer)
        _write_rows(frame, buffer)
        file.write(buffer.getbuffer())
        file.flush()


def _write_rows(frame: pl.DataFrame, buffer: BinaryIO) -> None:
    # Numbered, since Polars takes some names for patterns.
    frame = pl.DataFrame({str(index): cells for index, cells in enumerate(frame)})
    safe = neutralised(pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)).name.keep()
    # An empty line would be no row at all.
    blank = '""' if frame.width == 1 else ""
    frame.with_columns(safe).write_csv(buffer, include_header=False, null_value=blank)
