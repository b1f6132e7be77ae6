"""Tables from text that is not delimited: JSON, LIBSVM and ARFF."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import polars as pl

from paclearn.errors import InputError
from paclearn.tables import limits
from paclearn.tables.column import Column
from paclearn.tables.memory import from_records, from_sparse
from paclearn.tables.series import column_names, unmistakable
from paclearn.tables.sources import Chunks, library_errors
from paclearn.tables.table import Table
from paclearn.wording import quoted

JSON_LINES = re.compile(rb'(?:\s*+(?://|#|```)[^\n]*+)*+\s*\{\s*["}]')
_JSON_ARRAY = re.compile(rb'\s*\[\s*\{\s*"')
_ARFF = re.compile(rb"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_LIBSVM = re.compile(
    rb"(?:\s*+(?:#[^\n]*+|[-+]?[0-9.]++ *+\n))*+\s*+[-+]?[0-9.e]++(?:,[0-9]++)*+"
    rb"(?:[ \t]++(?:qid|[0-9]++):[-+.0-9eE]++)++[ \t]*+(?:[#\n]|\Z)"
)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)(.*)", re.IGNORECASE
)
_FIELD = re.compile(rf"(?:^|,)\s*+((?:\d+\s+)?(?:{_QUOTED})|[^,]*)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_DATE_PARTS |= {"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S"}
_DATE_PARTS |= {"SSS": "%3f", "a": "%p", "Z": "%z", "XXX": "%:z", "EEE": "%a"}


def read_json_lines(name: str, chunks: Chunks, *, whole: bool) -> Iterator[Table]:
    """Yield one object a line as rows. A key that earlier batches had is blank where absent."""
    line, start = 1, 0
    known: dict[str, None] = {}
    parts = (lines for lines, _ in chunks)
    for data in [b"".join(parts)] if whole else parts:
        if data.strip():
            table = _json_table(name, data, line)
            known |= dict.fromkeys(table.names)
            blank = Column(pl.Series(dtype=pl.String).extend_constant(None, len(table)))
            columns = {key: table.columns.get(key, blank) for key in known}
            yield replace(table, columns=columns, start=start)
            start += len(table)
        line += data.count(b"\n")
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
        try:
            records += [_flat(json.loads(text))] if text.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{name}, line {line:,} is not a JSON object: {limits.excerpt(text.decode())}. "
                "Put each row on one line, as an object."
            ) from error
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


def _read_json_array(name: str, text: bytes) -> Table:
    """Read a list of objects."""
    with library_errors(name, "a JSON list of objects"):
        return from_records([_flat(record) for record in json.loads(text)], name)


def _read_libsvm(name: str, text: bytes) -> Table:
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
    table = from_sparse(matrix[:, first:], name, names)
    return replace(table.joined(Table.from_columns({"label": labels})), sparse=True)


def _read_arff(name: str, text: bytes) -> Table:
    """Read Weka's dense or sparse rows, with each column as its header declares."""
    attributes: list[tuple[str, ...]] = []
    rows: list[list[str]] = []
    numbers, zeros = [], None
    lines = text.decode().split("\n")
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("%"):
            continue
        if zeros is not None:
            rows.append(_row(line, zeros) or _refuse(name, number))
            numbers.append(number)
        elif found := _ATTRIBUTE.match(line):
            attributes.append(found.groups())
        elif line.lower().startswith("@data"):
            limits.check_cells(name, len(lines), len(attributes), len(text))
            zeros = [_fields(kind[1:-1])[0] if kind[0] == "{" else "0" for _, kind, _ in attributes]
        elif not line.lower().startswith("@relation"):
            _refuse(name, number)
    names, notes = column_names([_unquoted(attribute[0]) or "" for attribute in attributes])
    columns = {}
    for index, (key, (_, kind, pattern)) in enumerate(zip(names, attributes, strict=True)):
        cells = pl.Series([_unquoted(row[index]) for row in rows], dtype=pl.String)
        columns[key] = typed = _typed(name, cells, kind, pattern)
        if len(wrong := (typed.is_null() & cells.is_not_null()).arg_true()):
            _refuse(name, numbers[wrong[0]], f" of {quoted(key)}")
    return replace(Table.from_columns(columns, name, notes), lines=(numbers,))


def _refuse(name: str, line: int, what: str = "") -> NoReturn:
    raise InputError(
        f"Cannot read {name} as ARFF: line {line} does not fit the format or the header{what}."
    )


def _fields(line: str) -> list[str]:
    return _FIELD.findall(line) if "'" in line or '"' in line else line.split(",")


def _row(line: str, zeros: list[str]) -> list[str] | None:
    """A row's fields. What a sparse row leaves out is 0, or the first declared category."""
    if not line.startswith("{"):
        fields = _fields(line)
        return fields if len(fields) == len(zeros) else None
    row = zeros.copy()
    for field in filter(str.strip, _fields(line[1:].removesuffix("}"))):
        index, _, value = field.strip().replace("\t", " ", 1).partition(" ")
        if not index.isdecimal() or int(index) >= len(row):
            return None
        row[int(index)] = value
    return row


def _unquoted(field: str) -> str | None:
    field = field.strip()
    if len(field) > 1 and field[0] == field[-1] and field[0] in "'\"":
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), field[1:-1])
    return None if field in ("?", "") else field


def _typed(name: str, cells: pl.Series, kind: str, pattern: str) -> pl.Series:
    """Convert cells to the declared type, with null for any that do not fit it."""
    if kind[0] == "{":
        levels = dict.fromkeys(filter(None, map(_unquoted, _fields(kind[1:-1]))))
        return cells.cast(pl.Enum(list(levels)), strict=False)
    if kind.lower() in ("numeric", "real", "integer"):
        numbers = cells.cast(pl.Float64, strict=False)
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    if kind.lower() == "date" and (written := _unquoted(pattern)):
        form = re.sub(
            r"'([^']*)'|([A-Za-z])\2*",
            lambda part: part[1] or _DATE_PARTS.get(part[0], "?"),
            written,
        )
        with library_errors(name, "ARFF"):
            return cells.str.to_datetime(form, strict=False)
    if kind.lower() not in ("string", "date"):
        raise InputError(f"Cannot read {name} as ARFF: columns of type {kind} are not read.")
    return cells


READERS = {_JSON_ARRAY: _read_json_array, _ARFF: _read_arff, _LIBSVM: _read_libsvm}
"""The formats that are read whole, by how they start."""
