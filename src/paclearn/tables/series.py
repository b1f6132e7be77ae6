"""Any one column of values, as a named Polars series of a simple type."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from paclearn.arrays import Array
from paclearn.errors import InputError
from paclearn.wording import quoted

_MISTAKABLE = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
_SIMPLE = (pl.String, pl.Boolean, pl.Date, pl.Datetime, pl.Null)


def numbered(count: int) -> list[str]:
    """The names of columns that have none."""
    return [f"x{index + 1}" for index in range(count)]


def column_names(header: Sequence[str]) -> tuple[list[str], tuple[str, ...]]:
    """Make a header's names tidy and distinct, with a note on each that was repeated."""
    names: dict[str, None] = {}
    notes = []
    taken = set(header)
    for index, cell in enumerate(header):
        name = given = unicodedata.normalize("NFC", " ".join(cell.split())) or f"Unnamed: {index}"
        while name in names or (name != given and name in taken):
            name += f"_{index + 1}"
        if name != given:
            notes.append(f"Column {index + 1} is also named {quoted(given)}: it is {quoted(name)}.")
        names[name] = None
    return list(map(_literal_name, names)), tuple(notes[:5])


def written_names(names: Sequence[str], header: Sequence[str]) -> dict[str, str]:
    """The header's cells that differ from their names in spacing alone."""
    pairs = zip(names, header, strict=False)
    return {name: cell for name, cell in pairs if name != cell and name.split() == cell.split()}


def _literal_name(name: str) -> str:
    """Add a space to a name that Polars would take for a pattern; outer spaces do not count."""
    return f"{name} " if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def unmistakable(texts: pl.Series) -> pl.Series:
    """Write typed numbers so that no point can be taken for a thousands separator."""
    return texts.str.replace(_MISTAKABLE, "${0}0")


def series_of(name: str, values: Any) -> pl.Series:
    """Convert a Polars or pandas series, an array or a list. What has no simple type is text."""
    name = _literal_name(name)
    if isinstance(values, pl.Series):
        cells = values.alias(name)
        if cells.dtype.is_float() or cells.dtype.is_integer() or cells.dtype in _SIMPLE:
            return cells
        if cells.dtype == pl.Decimal:
            return unmistakable(cells.cast(pl.String))
        if cells.dtype in (pl.Categorical, pl.Enum, pl.Time):
            return cells.cast(pl.String)
        if cells.dtype == pl.Duration:
            return cells.dt.total_seconds(fractional=True)
        return _from_objects(name, cells.to_list())
    if hasattr(values, "isna"):
        return _from_pandas(name, values)
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"Column {quoted(name)} must be a list of values, one for each row.")
    if hasattr(values, "__array__"):
        return _from_array(name, np.asanyarray(values))
    return _from_objects(name, list(values))


def _from_pandas(name: str, values: Any) -> pl.Series:
    if getattr(values.dtype, "tz", None) is not None:
        return _from_array(name, values.to_numpy("M8[us]"))
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return _from_array(name, values.to_numpy())
    if values.dtype.kind == "O":  # Strings and categories: each distinct value is converted once.
        try:
            codes, distinct = values.factorize()
        except TypeError:  # Lists cannot be hashed.
            return _from_objects(name, values.tolist())
        return _from_objects(name, [*distinct.tolist(), None]).gather(codes)
    return _from_objects(name, values.to_numpy(object, na_value=None).tolist())


def _from_array(name: str, array: Array) -> pl.Series:
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"Column {quoted(name)} has shape {array.shape}: give one value a row.")
    array = array.reshape(-1)
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {quoted(name)} must be real.")
    if array.dtype.kind in "Mm":
        return series_of(name, pl.Series(array.astype(f"{array.dtype.kind}8[us]")))
    if array.dtype.kind not in "biuf" or type(array).__name__ == "MaskedArray":
        return _from_objects(name, array.tolist())
    if array.dtype.kind == "f" and array.itemsize != 4:
        return pl.Series(name, array.astype(np.float64, copy=False))
    return pl.Series(name, array.astype(array.dtype.newbyteorder("="), copy=False))


def _from_objects(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds in ({str}, {bool}, {int}, {date}):
            return pl.Series(name, values)
        if kinds and kinds <= {int, float, np.float64}:
            return pl.Series(name, values, dtype=pl.Float64)
    except (OverflowError, TypeError, UnicodeError):  # A huge integer, or half a character.
        pass
    texts = pl.Series(name, list(map(_text, values)), dtype=pl.String)
    typed = pl.Series([isinstance(value, Number) for value in values], dtype=pl.Boolean)
    return unmistakable(texts).zip_with(typed, texts)


def _text(value: object) -> str | None:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if not isinstance(value, str | bytes) and text in ("None", "nan", "NaT", "<NA>"):
        return None
    return text.encode(errors="replace").decode()
