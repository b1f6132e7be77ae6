"""Weka's format, with each column read as its header declares."""

import re
from dataclasses import replace
from typing import NoReturn

import polars as pl

from paclearn.errors import InputError
from paclearn.tables.limits import check_cells
from paclearn.tables.series import column_names
from paclearn.tables.sources import library_errors
from paclearn.tables.table import Table
from paclearn.wording import quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)(.*)", re.IGNORECASE
)
_FIELD = re.compile(rf"(?:^|,)\s*+((?:\d+\s+)?(?:{_QUOTED})|[^,]*)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_DATE_PARTS |= {"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S"}
_DATE_PARTS |= {"SSS": "%3f", "a": "%p", "Z": "%z", "XXX": "%:z", "EEE": "%a"}


def read_arff(name: str, text: bytes) -> Table:
    """Read dense or sparse rows."""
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
            check_cells(name, len(lines), len(attributes), len(text))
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
