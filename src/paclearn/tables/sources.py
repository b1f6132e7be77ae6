"""From a file or a pipe, perhaps compressed, to pieces of UTF-8 text."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from paclearn.errors import InputError
from paclearn.tables import limits

CHUNK_BYTES = 4 * 2**20
UNFINISHED = (
    "The last line has no line end, so it may be half written. The next run reads it if it has one."
)
UNENDED = "The last line has no line end."

T = TypeVar("T")
Chunks = Iterator[tuple[bytes, bool]]
"""Pieces of a file, and whether each is the last."""

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}


@dataclass(frozen=True, eq=False)
class Source:
    """A file, bytes in memory, or an open pipe, which alone cannot be read a second time.

    A ``growing`` file may end in the middle of a line, or of a letter. With ``every_row``, empty
    rows and totals are rows like any other. One that ``tells_end`` notes if it is `UNENDED`.
    """

    name: str
    content: Path | bytes | io.BufferedReader
    encoding: str | None = None
    notes: set[str] = field(default_factory=set)
    growing: bool = False
    every_row: bool = False
    tells_end: bool = False

    @property
    def is_pipe(self) -> bool:
        """Whether the bytes arrive over time, and once."""
        return not isinstance(self.content, Path | bytes)

    @contextmanager
    def _opened(self) -> Iterator[io.BufferedReader]:
        try:
            if isinstance(self.content, Path):
                with self.content.open("rb") as file:
                    yield file
            elif isinstance(self.content, bytes):
                yield io.BufferedReader(io.BytesIO(self.content))
            else:
                yield self.content
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            raise InputError(f"Cannot read {self.name}: {reason}.") from error

    def first_bytes(self) -> bytes:
        """The start of the file as it is stored, without using it up."""
        with self._opened() as file:
            return file.peek(8)[:64]

    def stored(self) -> Path | bytes:
        """The path, or else all the bytes, for a library that reads the format itself."""
        if isinstance(self.content, Path | bytes):
            return self.content
        with self._opened() as file:
            return file.read()

    def chunks(self) -> Chunks:
        """Yield UTF-8 with LF line ends, cut anywhere, and whether each piece is the last."""
        decoder = _decoder(self.encoding) if self.encoding else None
        first, after_return, end = True, False, b"\n"
        for chunk, last in self._vars():
            if decoder is None and not chunk.isascii():  # Until then, the encodings all agree.
                decoder = _decoder(self._detected(chunk))
            if decoder is not None:
                chunk = self._decoded(decoder, chunk, last and not self.growing)
            if first and chunk:
                first, chunk = False, chunk.removeprefix(codecs.BOM_UTF8)
                if b"\0" in chunk[:4]:
                    raise self._not_text()
            if chunk:
                chunk, after_return = chunk.removeprefix(b"\n" * after_return), chunk[-1] == 13
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            end = chunk[-1:] or end
            if last and end != b"\n" and self.tells_end and not self.growing:
                self.notes.add(UNENDED)
            yield chunk, last

    def whole_lines(self, chunks: Chunks) -> Chunks:
        """Pass its `chunks` on, but for a last line that may be half written."""
        tail = b""
        for chunk, last in chunks:
            lines, end, tail = (tail + chunk).rpartition(b"\n")
            if len(tail) > limits.MAX_ROW_BYTES or (last and _is_whole(tail)):
                end, tail = end + tail, b""
            if last and tail:
                self.notes.add(UNFINISHED)
            yield lines + end, last

    def _vars(self) -> Chunks:
        with self._opened() as stored, ExitStack() as stack:
            file, start = stored, stored.peek(8)
            for magic, unpacker in _UNPACKERS.items():
                if start.startswith(magic):
                    file = stack.enter_context(unpacker(stored))
            size, last = 0, False
            while not last:
                chunk = file.read1(CHUNK_BYTES) if self.is_pipe else file.read(CHUNK_BYTES)
                last = len(chunk) < (1 if self.is_pipe else CHUNK_BYTES)
                size += len(chunk)
                large = size > limits.FREE_EXPANSION_BYTES and not self.is_pipe
                if large and size > limits.MAX_EXPANSION * stored.tell():
                    raise InputError(
                        f"{self.name} unpacks to over {limits.MAX_EXPANSION} times its size, "
                        "which is the limit. If that is right, unpack it first."
                    )
                yield chunk, last

    def _detected(self, chunk: bytes) -> str:
        telling = int(np.argmax(np.frombuffer(chunk, np.uint8) > 127))
        lines = chunk[chunk.rfind(b"\n", 0, telling) + 1 :]
        encoding = detected_encoding(lines)
        if encoding is None:
            raise self._not_text()
        if not encoding.lower().startswith("utf"):
            self.notes.add(f"Read {self.name} as {encoding}; if words look wrong, give --encoding.")
        return encoding

    def _decoded(self, decoder: codecs.IncrementalDecoder, chunk: bytes, last: bool) -> bytes:
        try:
            return decoder.decode(chunk, last).encode()
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not all in one known encoding ({error}). "
                "Pass the right one with --encoding, or save it as UTF-8."
            ) from error

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.name} is not text, Parquet or xlsx. "
            "Save it as CSV or, if it is text, name its --encoding."
        )


def detected_encoding(text: bytes) -> str | None:
    """The likeliest of the common encodings; None if it is not text."""
    import chardet

    return chardet.detect(text, include_encodings=_ENCODINGS)["encoding"]


def _is_whole(line: bytes) -> bool:
    """Only JSON shows that it is complete."""
    try:
        return not line.strip() or isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # Refuses codecs that are not for text, such as zip.
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError) as error:
        raise InputError(
            f'--encoding "{encoding}" is not known. Try utf-8, utf-16, gb18030 or cp1252.'
        ) from error


@contextmanager
def library_errors(name: str, form: str) -> Iterator[None]:
    """Report whatever a library makes of a damaged file as bad input."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise InputError(f"Cannot read {name} as {form}: {reason}.") from error


def check_row_size(name: str, line: int, unfinished: bytes, more: bytes = b"") -> None:
    """Refuse a row that never ends, or that is too long with its rest at the start of ``more``."""
    if len(unfinished) + (more.find(b"\n") if b"\n" in more else len(more)) > limits.MAX_ROW_BYTES:
        raise InputError(
            f"{name}, line {line:,}: the row is longer than the limit of "
            f"{limits.MAX_ROW_BYTES // 2**20} MB. Look for a quotation mark that is never closed."
        )


def ahead(batches: Iterator[T]) -> Iterator[T]:
    """Make the next batch on another thread while this one is used. One batch needs no thread."""
    yield from islice(batches, 1)
    batch = next(batches, None)
    with ThreadPoolExecutor(1) as pool:
        while batch is not None:
            coming = pool.submit(next, batches, None)
            yield batch
            batch = coming.result()


def is_pipe(data: object) -> bool:
    """Whether rows arrive over time: on standard input, through a named pipe or an open file."""
    if isinstance(data, str | os.PathLike):
        path = os.path.expanduser(data)  # noqa: PTH111 (Path's own can raise)
        stored = os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113 (as above)
        return not (stored or path.startswith("example:"))
    return isinstance(data, io.IOBase)
