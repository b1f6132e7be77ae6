"""From whatever the user passes to a table."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from paclearn.errors import InputError, suggestion
from paclearn.tables import formats, parquet
from paclearn.tables.arff import read_arff
from paclearn.tables.csv.delimited import Delimited
from paclearn.tables.examples import example
from paclearn.tables.memory import from_object
from paclearn.tables.process import check_not_forked
from paclearn.tables.sources import Source
from paclearn.tables.table import Table

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_LINES = re.compile(rb'(?:\s*+(?://|#|```)[^\n]*+)*+\s*\{\s*["}]')
_JSON_ARRAY = re.compile(rb'\s*\[\s*\{\s*"')
_ARFF = re.compile(rb"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_LIBSVM = re.compile(
    rb"(?:\s*+(?:#[^\n]*+|[-+]?[0-9.]++ *+\n))*+\s*+[-+]?[0-9.e]++(?:,[0-9]++)*+"
    rb"(?:[ \t]++(?:qid|[0-9]++):[-+.0-9eE]++)++[ \t]*+(?:[#\n]|\Z)"
)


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
        raise _no_file(given, path)
    if path.is_dir() and (parts := parquet.parquet_files(path)):
        yield from parquet.read_parquet(name, path, whole=whole, parts=parts)
    elif path.is_dir() or path.suffix.lower() in (".eml", ".mbox"):
        from paclearn.tables.mail import read_mail

        yield read_mail(path)
    elif path.suffix.lower() in (".conll", ".conllu"):
        from paclearn.tables.tagged import read_tagged

        yield read_tagged(path, how.encoding)
    elif path.is_file():
        yield from _from_source(replace(how, name=name, content=path), whole)
    else:
        with ExitStack() as stack:
            try:
                pipe = stack.enter_context(path.open("rb"))
            except OSError as error:
                raise InputError(f"Cannot read {given}: {error.strerror}.") from error
            yield from _from_stream(name, pipe, how, whole)


def _no_file(given: str, path: Path) -> InputError:
    if "://" in given:
        return InputError(f"{given} is an address. Download the file, and give its name.")
    hint = ""
    with suppress(OSError, ValueError):
        hint = suggestion(path.name, (other.name for other in path.parent.iterdir()))
    return InputError(f"There is no file {given[:300]}.{' ' + hint if hint.endswith('?') else ''}")


def _from_stream(name: str, file: Any, how: Source, whole: bool) -> Iterator[Table]:
    how = replace(how, name=name, growing=False)
    file = getattr(file, "buffer", file)
    if not whole and isinstance(file, io.BufferedReader):
        return _from_source(replace(how, content=file), whole)
    content = file.read()
    if isinstance(content, str):
        content, how = content.encode(), replace(how, encoding="utf-8")
    return _from_source(replace(how, content=content), whole)


def _from_source(source: Source, whole: bool) -> Iterator[Table]:
    for table in _by_content(source, whole):
        yield replace(table, notes=(*table.notes, *source.notes)) if source.notes else table


def _by_content(source: Source, whole: bool) -> Iterator[Table]:
    name, magic = source.name, source.first_bytes()
    if parquet.MAGIC.match(magic):
        yield from parquet.read_parquet(name, source.stored(), whole=whole)
        return
    if magic.startswith(_WORKBOOKS):
        from paclearn.tables.workbooks import read_workbook

        yield read_workbook(source)
        return
    rest = source.chunks()
    head, last = b"", False
    while not last and b"\n" not in head.lstrip()[: 2**20] and len(head) < 2**20:
        chunk, last = next(rest)
        head += chunk
    chunks = chain([(head, last)], rest)
    lines = source.whole_lines(chunks) if source.growing else chunks
    if _JSON_LINES.match(head):
        yield from formats.read_json_lines(name, lines, whole=whole)
        return
    for pattern, reader in (
        (_JSON_ARRAY, formats.read_json_array),
        (_ARFF, read_arff),
        (_LIBSVM, formats.read_libsvm),
    ):
        if pattern.match(head):
            yield reader(name, b"".join(chunk for chunk, _ in chunks))
            return
    file = Delimited(source, lines)
    yield from [file.whole()] if whole else file.batches()
