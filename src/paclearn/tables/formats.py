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
from paclearn.tables.csv.layout import column_names
from paclearn.tables.memory import from_records, from_sparse
from paclearn.tables.sources import check_row_size, library_errors
from paclearn.tables.table import Table


def read_json_lines(
    name: str, chunks: Iterable[tuple[bytes, bool]], *, whole: bool
) -> Iterator[Table]:
    """Yield one object a line as rows. A key that earlier batches had is blank where absent."""
    pending, line, start = b"", 1, 0
    known: dict[str, None] = {}
    for chunk, last in [(b"".join(chunk for chunk, _ in chunks), True)] if whole else chunks:
        pending += chunk
        end = len(pending) if last else pending.rfind(b"\n") + 1
        data, pending = pending[:end], pending[end:]
        if data.strip():
            table = _json_table(name, data, line)
            known |= dict.fromkeys(table.names)
            blank = Column(pl.Series(dtype=pl.String).extend_constant(None, len(table)))
            columns = {key: table.columns.get(key, blank) for key in known}
            yield replace(table, columns=columns, start=start)
            start += len(table)
        line += data.count(b"\n")
        check_row_size(name, line, pending)
    if not start:
        raise InputError(f"{name} is empty.")


def _json_table(name: str, data: bytes, first_line: int) -> Table:
    # Polars is quicker with flat objects; the loop below also takes NaN and names a bad line.
    if b"[" not in data and data.count(b"{") <= data.count(b"\n") + 1:
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_ndjson(data, infer_schema_length=None)
            if frame.width:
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


def read_arff(name: str, text: bytes) -> Table:
    """Read Weka's format, dense or sparse."""
    import arff

    # The library has no type for dates, and would cut 2.6 to 2 in a column declared as integers.
    head, mark, rows = re.split(r"(?im)^(\s*@data)", text.decode() + "\n@data", maxsplit=1)
    declared = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
    head = re.sub(declared + r"integer\b.*", r"\1real", head)
    head = re.sub(declared + r"date\b.*", r"\1string", head).replace("\t", " ")
    with library_errors(name, "ARFF"):
        try:
            found = arff.loads(head + mark + rows.removesuffix("\n@data"))
        except arff.ArffException as error:  # Its own message fails on a line that holds a %.
            raise ValueError(f"line {error.line} does not fit the format or the header") from None
    names, notes = column_names([attribute for attribute, _ in found["attributes"]])
    columns = {key: [row[index] for row in found["data"]] for index, key in enumerate(names)}
    for key, (_, kind) in zip(names, found["attributes"], strict=True):
        if kind in ("NUMERIC", "REAL") and all(v is None or v.is_integer() for v in columns[key]):
            columns[key] = [None if value is None else int(value) for value in columns[key]]
    return Table.from_columns(columns, name, notes)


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
