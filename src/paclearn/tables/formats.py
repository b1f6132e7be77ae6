"""Tables from the formats that a library reads for us."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from paclearn.errors import InputError
from paclearn.tables import limits
from paclearn.tables.column import Column
from paclearn.tables.memory import from_records, from_sparse
from paclearn.tables.series import unmistakable
from paclearn.tables.sources import check_row_size, library_errors
from paclearn.tables.table import Table


def read_json_lines(
    name: str, chunks: Iterable[tuple[bytes, bool]], *, whole: bool
) -> Iterator[Table]:
    """Yield one object a line as rows. A key that earlier batches had is blank where absent."""
    pending, line, start = b"", 1, 0
    known: dict[str, None] = {}
    parts: list[bytes] = []
    for chunk, last in chunks:
        check_row_size(name, line, pending, chunk)
        pending += chunk
        end = len(pending) if last else pending.rfind(b"\n") + 1
        data, pending = pending[:end], pending[end:]
        first, line = 1 if whole else line, line + data.count(b"\n")
        if whole:
            parts.append(data)
            data = b"".join(parts) if last else b""
        if data.strip():
            table = _json_table(name, data, first)
            known |= dict.fromkeys(table.names)
            blank = Column(pl.Series(dtype=pl.String).extend_constant(None, len(table)))
            columns = {key: table.columns.get(key, blank) for key in known}
            yield replace(table, columns=columns, start=start)
            start += len(table)
    if not start:
        raise InputError(f"{name} is empty.")


def _json_table(name: str, data: bytes, first_line: int) -> Table:
    # Polars is quicker with flat objects of a few keys. The loop below also takes NaN, and names
    # a bad line.
    some = b"".join(data[at : at + 1024] for at in range(0, len(data), len(data) // 64 + 1024))
    if b"[" not in data and len(set(re.findall(rb'"([^"]*)" ?:', some))) < 300:
        with suppress(pl.exceptions.PolarsError):
            schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
            limits.check_cells(name, data.count(b"\n"), len(schema), len(data))
            if schema and pl.Struct not in schema.dtypes():
                frame = pl.read_ndjson(data, schema=schema)
                # It makes text of the numbers that share a column with words.
                if all(unmistakable(one).equals(one) for one in frame if one.dtype == pl.String):
                    return Table.from_columns(frame.to_dict(), name)
    records = []
    for line, text in enumerate(data.split(b"\n"), first_line):
        if not text.strip():
            continue
        record = None
        with suppress(ValueError, RecursionError):
            record = _flat(json.loads(text))
        if record is None:
            raise InputError(
                f"{name}, line {line:,} is not a JSON object: {limits.excerpt(text.decode())}. "
                "Put each row on one line, as an object."
            )
        records.append(record)
    return from_records(records, name)


def _flat(record: object, prefix: str = "") -> dict[str, Any]:
    """Name the fields of nested objects like ``address.city``."""
    if not isinstance(record, dict):
        raise ValueError("not an object")
    if not prefix and dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def read_json_array(name: str, text: bytes) -> Table:
    """Read a list of objects."""
    with library_errors(name, "a JSON list of objects"):
        return from_records([_flat(record) for record in json.loads(text)], name)


def read_libsvm(name: str, text: bytes) -> Table:
    """Read ``label index:value ...``, as columns ``x<index>`` and, last, ``label``."""
    from sklearn.datasets import load_svmlight_file

    if several := re.search(rb"(?m)^[^\S\n]*[^\s#,]*,[^\s#]*", text):
        raise InputError(
            f"{name} gives a row several labels, as in {limits.excerpt(several[0].decode())}. "
            "Keep one label for each row, and learn a model for each."
        )
    with library_errors(name, "LIBSVM"):
        matrix, _ = load_svmlight_file(io.BytesIO(text), zero_based=True)
    first = 0 if (matrix.indices == 0).any() else 1
    limits.check_width(name, matrix.shape[1] - first)
    names = [f"x{index}" for index in range(first, matrix.shape[1])]
    labels = [label.decode() for label in re.findall(rb"(?m)^[^\S\n]*([^\s#]+)", text)]
    table = from_sparse(matrix[:, first:], name, names).joined(
        Table.from_columns({"label": labels})
    )
    return replace(table, sparse=True)
