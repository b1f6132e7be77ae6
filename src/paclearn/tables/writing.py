"""Writing tables as CSV that is safe to open in a spreadsheet."""

import io
from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

from paclearn.tables.formulas import neutralised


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
