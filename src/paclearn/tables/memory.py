"""Tables from objects in memory."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from paclearn.errors import InputError
from paclearn.tables.column import Column
from paclearn.tables.limits import MAX_SPARSE_CELLS, check_cells, check_width
from paclearn.tables.series import column_names, numbered, written_names
from paclearn.tables.table import Table

_NAME = "the data"


def from_object(data: Any) -> Table:
    """Convert a frame, a series, a mapping of columns, an array, or a list of rows or records."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return Table.from_columns(data.to_dict())
    if hasattr(data, "tocsc"):
        return from_sparse(data, _NAME, numbered(data.shape[-1]))
    if hasattr(data, "iloc") and data.ndim == 2:
        names, notes = column_names([str(name) for name in data.columns])
        columns = dict(zip(names, (cells for _, cells in data.items()), strict=True))
        headers = written_names(names, list(map(str, data.columns)))
        return replace(Table.from_columns(columns, notes=notes), headers=headers)
    if isinstance(data, pl.Series) or hasattr(data, "iloc"):
        return Table.from_columns({data.name or "x1": data})
    if isinstance(data, Mapping):
        one_row = all(np.isscalar(value) or value is None for value in data.values())
        return from_records([data], _NAME) if one_row and data else Table.from_columns(data)
    if hasattr(data, "column_names"):  # An Arrow table.
        return from_object(pl.DataFrame(data))
    if hasattr(data, "__array__"):
        return _from_array(np.asarray(data) if isinstance(data, np.matrix) else np.asanyarray(data))
    if isinstance(data, Iterable) and not isinstance(data, bytes | set | frozenset):
        return _from_rows(list(data))
    raise InputError(
        f"Cannot read data of type {type(data).__name__}. "
        "Pass a path, a Polars or pandas frame, a mapping of columns or an array."
    )


def from_records(records: Sequence[Mapping[Any, Any]], name: str) -> Table:
    """Convert one mapping for each row. An absent key is a blank."""
    keys = dict.fromkeys(key for record in records for key in record)
    check_cells(name, len(records), len(keys), 10 * sum(map(len, records)))
    return Table.from_columns({key: [row.get(key) for row in records] for key in keys}, name)


def from_sparse(matrix: Any, name: str, names: Sequence[str]) -> Table:
    """Convert a SciPy sparse matrix. Each column is filled out when it is first used."""
    if matrix.ndim != 2:
        raise InputError(f"{name} has shape {matrix.shape}: give rows and columns.")
    height, width = matrix.shape
    if height * width > MAX_SPARSE_CELLS:
        raise InputError(
            f"{name} has {height:,} rows by {width:,} columns, and the limit for sparse data is "
            f"{MAX_SPARSE_CELLS:,} cells. Keep fewer columns or rows."
        )
    check_width(name, width)
    matrix = matrix.tocsc()
    columns = {key: Column(partial(_filled, matrix, j, key)) for j, key in enumerate(names)}
    return Table(name, columns, height)


def _filled(matrix: Any, index: int, name: str) -> pl.Series:
    part = slice(matrix.indptr[index], matrix.indptr[index + 1])
    sums = np.bincount(matrix.indices[part], matrix.data[part], matrix.shape[0])
    return pl.Series(name, sums, dtype=pl.Float64)


def _from_array(array: Any) -> Table:
    if array.dtype.names:
        return Table.from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2):
        raise InputError(f"The array has shape {array.shape}. Reshape it to rows by columns.")
    array = array[:, None] if array.ndim == 1 else array
    check_width(_NAME, array.shape[1])
    if type(array) is np.ndarray and not array.flags.f_contiguous:
        # Turning a few rows at a time stays within the cache; a column at a time does not.
        turned = np.empty_like(array, order="F")
        for start in range(0, len(array), 1024):
            turned[start : start + 1024] = array[start : start + 1024]
        array = turned
    return Table.from_columns(dict(zip(numbered(array.shape[1]), array.T, strict=True)))


def _from_rows(rows: list[Any]) -> Table:
    if rows and all(isinstance(row, Mapping) for row in rows):
        return from_records(rows, _NAME)
    widths = [len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in rows]
    for index, width in enumerate(widths):
        if width != widths[0]:
            raise InputError(f"Row {index + 1:,} of the data is not as long as the first row.")
    if not rows or widths[0] is None:
        return Table.from_columns({"x1": rows})
    names = getattr(rows[0], "_fields", None) or numbered(widths[0])
    return Table.from_columns(dict(zip(names, zip(*rows, strict=True), strict=True)))
