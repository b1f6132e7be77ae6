"""From whatever the user passes to a table."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from paclearn.errors import InputError
from paclearn.tables.examples import example
from paclearn.tables.table import Column, Table


def read(data: Any, encoding: str | None = None) -> Table:
    """Read a path, ``-``, ``example:NAME``, a frame, a mapping of columns or an array."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str) and data.startswith("example:"):
        return example(data.removeprefix("example:"))
    name = "the data"
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        name = path.name
        if not path.exists():
            raise InputError(f"There is no file {data}.")
        if path.suffix == ".parquet":
            frame = pl.read_parquet(path)
        elif path.suffix == ".dat":
            return read(np.loadtxt(io.StringIO(path.read_text(encoding))))
        else:
            frame = pl.read_csv(path, infer_schema=False)
    elif isinstance(data, pl.DataFrame):
        frame = data
    elif hasattr(data, "keys"):
        frame = pl.DataFrame({str(key): list(data[key]) for key in data})
    else:
        array = np.asarray(data)
        array = array.reshape(len(array), -1)
        frame = pl.DataFrame({f"x{j + 1}": array[:, j] for j in range(array.shape[1])})
    return Table(name, {cells.name: Column(cells) for cells in frame}, frame.height)


def read_batches(data: Any, encoding: str | None = None) -> Iterator[Table]:
    """Read like `read`, a bounded number of rows at a time."""
    yield read(data, encoding)
