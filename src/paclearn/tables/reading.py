"""From whatever the user passes to a table."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from paclearn.errors import InputError, suggestion
from paclearn.tables import formats, parquet
from paclearn.tables.csv.delimited import Delimited
from paclearn.tables.examples import example
from paclearn.tables.limits import check_not_forked
from paclearn.tables.memory import from_object
from paclearn.tables.sources import Source, peeked
from paclearn.tables.table import Table
from paclearn.tables.tagged import read_tagged

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(data: Any, encoding: str | None = None, *, every_row: bool = False) -> Table:
    """Read a table.

    Parameters
    ----------
    data
        A path, ``-`` for standard input, ``example:NAME``, an open file, a Polars or pandas frame,
        a mapping of columns, an array, a sparse matrix, or a list of rows. A file's format is told
        from its content.
    encoding
        The encoding of a text file, if it is not to be detected.
    every_row
        Whether to keep empty rows and rows of totals, as when each row is to get an answer.

    Examples
    --------
    >>> read("example:loans").names[-1]
    'repaid'
    """
    (table,) = _tables(data, Source("", b"", encoding, every_row=every_row), True)
    return table


def read_batches(data: Any, encoding: str | None = None, **settings: Any) -> Iterator[Table]:
    """Read like `read`, a bounded number of rows at a time, and from a pipe as they arrive.

    There is at least one batch, and only the last can be empty. Each has the notes that arose since
    the one before. Delimited text, JSON Lines and Parquet are read in parts; the rest come whole.
    The ``settings`` are those of a `Source`.
    """
    return _tables(data, Source("", b"", encoding, **settings), False)


def _tables(data: Any, how: Source, whole: bool) -> Iterator[Table]:
    """``how`` holds the settings for a source, and as yet no name or content."""
    check_not_forked()
    if isinstance(data, Table):
        yield data
    elif isinstance(data, str) and data.startswith("example:"):
        yield example(data.removeprefix("example:"))
    elif isinstance(data, str) and data == "-":
        if sys.stdin is None:
            raise InputError("Standard input is closed. Pipe a table in, or give a file's name.")
        yield from _from_stream("standard input", sys.stdin, how, whole)
    elif isinstance(data, str | os.PathLike):
        yield from _from_path(os.fspath(data), how, whole)
    elif isinstance(data, io.IOBase):
        yield from _from_stream("the data", data, how, whole)
    else:
        yield from_object(data)


def _from_path(given: str, how: Source, whole: bool) -> Iterator[Table]:
    path = Path(os.path.expanduser(given)).absolute()  # noqa: PTH111 (Path's own can raise)
    name = path.name.encode(errors="replace").decode()
    if not given or not os.path.exists(path):  # noqa: PTH110 (as above)
        if "://" in given:
            raise InputError(f"{given} is an address. Download the file, and give its name.")
        hint = ""
        with suppress(OSError, ValueError):
            hint = " " + suggestion(path.name, (other.name for other in path.parent.iterdir()))
        raise InputError(f"There is no file {given[:300]}.{hint * hint.endswith('?')}")
    if path.is_dir() and (parts := parquet.parquet_files(path)):
        yield from parquet.read_parquet(name, path, whole=whole, parts=parts)
    elif path.is_dir() or path.suffix.lower() in (".eml", ".mbox"):
        from paclearn.tables.mail import read_mail

        yield read_mail(path)
    elif path.suffix.lower() in (".conll", ".conllu"):
        yield read_tagged(path, how.encoding)
    elif path.is_file():
        yield from _from_source(replace(how, name=name, content=path), whole)
    else:
        with Source(given, path).opened() as pipe:
            yield from _from_stream(name, pipe, how, whole)


def _from_stream(name: str, file: Any, how: Source, whole: bool) -> Iterator[Table]:
    file = getattr(file, "buffer", file)
    content = file if not whole and isinstance(file, io.BufferedReader) else file.read()
    if isinstance(content, str):
        content, how = content.encode(), replace(how, encoding="utf-8")
    return _from_source(replace(how, name=name, content=content, growing=False), whole)


def _from_source(source: Source, whole: bool) -> Iterator[Table]:
    for table in _by_content(source, whole):
        yield replace(table, notes=(*table.notes, *source.notes)) if source.notes else table


def _by_content(source: Source, whole: bool) -> Iterable[Table]:
    name, magic = source.name, source.first_bytes()
    if parquet.MAGIC.match(magic):
        return parquet.read_parquet(name, source.stored(), whole=whole)
    if magic.startswith(_WORKBOOKS):
        from paclearn.tables.workbooks import read_workbook

        return [read_workbook(source)]
    head, _, chunks = peeked(source.chunks(), 1, 2**20)
    if formats.JSON_LINES.match(head):
        return formats.read_json_lines(name, source.whole_lines(chunks), whole=whole)
    for pattern, reader in formats.READERS.items():
        if pattern.match(head):
            return [reader(name, b"".join(chunk for chunk, _ in chunks))]
    file = Delimited(source, chunks)
    return [file.whole()] if whole else file.batches()
