"""From a file or a pipe, perhaps compressed, to pieces of UTF-8 text."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from paclearn.errors import InputError
from paclearn.tables import limits

CHUNK_BYTES = 5 * 2**20
UNFINISHED = (
    "The last line has no line end, so it may be half written. The next run reads it if it has one."
)
UNENDED = "The last line has no line end."

T = TypeVar("T")
Chunks = Iterator[tuple[bytes, bool]]
"""Pieces of a file, and whether each is the last."""

_NOT_TEXT = "is not text, Parquet or xlsx. Save it as CSV or, if it is text, name its --encoding."
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh.1AY": bz2.open, b"\xfd7zX": lzma.open}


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
    def opened(self) -> Iterator[io.BufferedReader]:
        """The bytes as they are stored. A failure to read them is bad input."""
        try:
            if isinstance(self.content, Path):
                with self.content.open("rb") as file:
                    yield file
            else:
                stored = self.content
                yield io.BufferedReader(io.BytesIO(stored)) if isinstance(stored, bytes) else stored
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            raise InputError(f"Cannot read {self.name}: {reason}.") from error

    def first_bytes(self) -> bytes:
        """The start of the file as it is stored, without using it up."""
        with self.opened() as file:
            return file.peek(8)[:64]

    def stored(self) -> Path | bytes:
        """The path, or else all the bytes, for a library that reads the format itself."""
        if isinstance(self.content, Path | bytes):
            return self.content
        with self.opened() as file:
            return file.read()

    def chunks(self) -> Chunks:
        """Yield UTF-8 with LF line ends, cut anywhere."""
        decoder = _decoder(self.encoding) if self.encoding else None
        first, after_return = True, False
        for chunk, last in self._unpacked():
            if decoder is None and not chunk.isascii():  # Until then, the encodings all agree.
                decoder = _decoder(self._detected(chunk))
            try:
                chunk = (
                    decoder.decode(chunk, last and not self.growing).encode() if decoder else chunk
                )
            except UnicodeError as error:
                raise InputError(
                    f"{self.name} is not all in one known encoding ({error}). "
                    "Pass the right one with --encoding, or save it as UTF-8."
                ) from error
            if first and chunk:
                first, chunk = False, chunk.removeprefix(codecs.BOM_UTF8)
                if b"\0" in chunk[:4]:
                    raise InputError(f"{self.name} {_NOT_TEXT}")
            if chunk:
                chunk, after_return = chunk.removeprefix(b"\n" * after_return), chunk[-1] == 13
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield chunk, last

    def whole_lines(self, chunks: Chunks) -> Chunks:
        """Cut its `chunks` at line ends, and leave out a last line that may be half written."""
        tail, line = b"", 1
        for chunk, last in chunks:
            limits.check_row_size(self.name, line, len(tail) + max(chunk.find(b"\n"), 0))
            end = chunk.rfind(b"\n") + 1
            lines = tail + memoryview(chunk)[:end] if end else b""
            tail = chunk[end:] if end else tail + chunk
            line += 0 if last else int(np.count_nonzero(np.frombuffer(lines, np.uint8) == 10))
            limits.check_row_size(self.name, line, len(tail))
            if last and tail and self.growing and not _is_whole(tail):
                self.notes.add(UNFINISHED)
            elif last and tail:
                lines += tail + b"\n"
                self.notes.update([UNENDED] if self.tells_end and not self.growing else [])
            yield lines, last

    def _unpacked(self) -> Chunks:
        with self.opened() as stored:
            start = stored.peek(8)
            unpackers = (one for magic, one in _UNPACKERS.items() if re.match(magic, start))
            size, last = 0, False
            with next(unpackers, nullcontext)(stored) as file:
                while not last:
                    chunk = (file.read1 if self.is_pipe else file.read)(CHUNK_BYTES)
                    size, last = (
                        size + len(chunk),
                        len(chunk) < (1 if self.is_pipe else CHUNK_BYTES),
                    )
                    if not self.is_pipe:
                        limits.check_expansion(self.name, size, stored.tell())
                    yield chunk, last

    def _detected(self, chunk: bytes) -> str:
        telling = int(np.argmax(np.frombuffer(chunk, np.uint8) > 127))
        encoding = detected_encoding(chunk[chunk.rfind(b"\n", 0, telling) + 1 :])
        if encoding is None:
            raise InputError(f"{self.name} {_NOT_TEXT}")
        if not encoding.lower().startswith("utf"):
            self.notes.add(f"Read {self.name} as {encoding}; if words look wrong, give --encoding.")
        return encoding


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


def peeked(chunks: Chunks, lines: int, most: int) -> tuple[bytes, bool, Chunks]:
    """Read so many filled lines, or ``most`` bytes. Give them, if that is all, and the file."""
    head, last, enough = b"", False, re.compile(rb"(?:\s*+[^\n]++\n){%d}" % lines)
    while not (last or len(head) >= most or enough.match(head)):
        chunk, last = next(chunks)
        head += chunk
    return head, last, chain([(head, last)], chunks)


def ahead(batches: Iterator[T]) -> Iterator[T]:
    """Make the next batch on another thread while this one is used."""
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
