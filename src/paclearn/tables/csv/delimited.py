"""Tables from CSV and its kin."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.progress import track
from paclearn.tables.column import Column
from paclearn.tables.csv.blocks import Chunk, blocks
from paclearn.tables.csv.layout import SAMPLE_ROWS, Layout, find_layout
from paclearn.tables.csv.totals import may_hold_totals, without_subtotals
from paclearn.tables.habits import COMMA, POINT, Habits
from paclearn.tables.numerals import is_missing, plain_numbers
from paclearn.tables.sources import Source, check_row_size
from paclearn.tables.table import Table

_HEAD_BYTES = 2**17
Chunks = Iterator[tuple[bytes, bool]]

LARGE_BYTES = 2**20
"""From this size on, the text of plain numbers is not kept, and is read again if it is needed."""

_PLAIN = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_COMMA_SIGN = re.compile(r"\D{0,2}[0-9. ]*[0-9],(?:[0-9]{1,2}|[0-9]{4,})\D{0,2}|-?0,[0-9]+")
_POINT_SIGN = re.compile(r"-?[0-9]*\.(?:[0-9]{1,2}|[0-9]{4,})|-?0\.[0-9]+")


class Delimited:
    """A text file whose layout has been found from its first lines."""

    def __init__(self, source: Source, chunks: Chunks, separator: str | None = None) -> None:
        head, last = _head(source, chunks)
        self._source = source
        layout = find_layout(
            source.name,
            _first_lines(head, last),
            last=last and len(head) < _HEAD_BYTES,
            separator=separator,
        )
        self._layout = layout = replace(layout, every_row=source.every_row)
        self._mark = mark = _decimal_mark(layout)
        scan = None if source.is_pipe else partial(_scan, source, layout)
        self._habits = Habits(layout.separator, mark, layout.sample, scan)
        self._blocks = blocks(source.name, layout, chain([(head, last)], chunks))
        large = len(head) >= LARGE_BYTES and len(layout.names) > 4 and mark is not None
        # The last column is the likely target, whose labels are wanted as written.
        self._numeric = [
            name for name in layout.names[:-1] if large and _plain(layout.sample[name], mark)
        ]

    def batches(self) -> Iterator[Table]:
        """Yield a table for each block, and an empty one if none had rows or notes remain."""
        notes, start = self._layout.notes, 0
        # A pipe's rows must not wait for later ones, nor a stream's be lost to a later fault.
        ahead = self._source.every_row and not self._source.is_pipe
        in_turn = ((block, self._parsed(block.data)) for block in self._blocks)
        for block, frame in self._frames() if ahead else in_turn:
            notes += _notes(self._source.name, [block.remarks])
            if block.lines:
                numbers = {
                    cells.name: cells.to_numpy() for cells in frame if cells.dtype.is_float()
                }
                fetch = partial(_texts, self._layout, block.data)
                table = self._table(
                    frame[[name for name in frame.columns if name not in numbers]],
                    numbers,
                    fetch,
                    (block.lines,),
                    notes,
                    start,
                )
                yield self._without_totals(table) if may_hold_totals(block.data) else table
                notes, start = (), start + len(block.lines)
        if notes or not start:
            yield self._table(pl.DataFrame(), {}, partial(_texts, self._layout, b""), (), notes)

    def whole(self) -> Table:
        """Read all the rows."""
        numbers = {name: _Growing() for name in self._numeric}
        kept = [name for name in self._layout.names if name not in numbers]
        texts, lines, remarks, totals = [], [], [], False
        for block, frame in track(self._frames(), "Reading"):
            lines.append(block.lines)
            totals = totals or may_hold_totals(block.data)
            remarks.append(block.remarks)
            for name in list(numbers):
                if frame[name].dtype.is_float():
                    numbers[name].extend(frame[name])
                else:  # The column will be fetched again, all as text.
                    del numbers[name]
            texts.append(frame[kept])
        table = self._table(
            pl.concat(texts, rechunk=False) if texts else pl.DataFrame(),
            {name: column.values() for name, column in numbers.items()},
            partial(_fetch, self._source, self._layout, sum(map(len, lines))),
            tuple(lines),
            self._layout.notes + _notes(self._source.name, remarks),
        )
        return self._without_totals(table) if totals else table

    def _without_totals(self, table: Table) -> Table:
        return table if self._source.every_row else without_subtotals(table, self._habits)

    def _frames(self) -> Iterator[tuple[Chunk, pl.DataFrame]]:
        """Parse blocks in other threads while the next is being read and checked."""
        waiting: deque[tuple[Chunk, Future[pl.DataFrame]]] = deque()
        with ThreadPoolExecutor(2) as threads:
            for block in self._blocks:
                waiting.append((block, threads.submit(self._parsed, block.data)))
                if len(waiting) > 2:
                    done, frame = waiting.popleft()
                    yield done, frame.result()
            for done, frame in waiting:
                yield done, frame.result()

    def _parsed(self, data: bytes) -> pl.DataFrame:
        """Parse a block, with floats for the columns of plain numbers."""
        comma = self._mark == COMMA
        if self._numeric and not (comma and b"." in data):
            with suppress(pl.exceptions.ComputeError):  # Some cell is not a number.
                return _frame(self._layout, data, self._numeric, decimal_comma=comma)
        frame = _frame(self._layout, data)
        found = {name: plain_numbers(frame[name], self._mark) for name in self._numeric}
        numbers = [pl.Series(name, values) for name, values in found.items() if values is not None]
        return frame.with_columns(numbers) if numbers else frame

    def _table(
        self,
        frame: pl.DataFrame,
        numbers: dict[str, Floats],
        fetch: Callable[[str], pl.Series],
        lines: tuple[Sequence[int], ...],
        notes: tuple[str, ...],
        start: int = 0,
    ) -> Table:
        texts = frame.to_dict()
        columns = {
            name: Column(texts.get(name, partial(fetch, name)), self._habits, numbers.get(name))
            for name in self._layout.names
        }
        height = sum(map(len, lines))
        name, headers = self._source.name, self._layout.written
        return Table(name, columns, height, notes, lines=lines, start=start, headers=headers)


class _Growing:
    """A column of numbers that is filled part by part, so that the parts need not be kept."""

    def __init__(self) -> None:
        self._values = np.empty(0)
        self._size = 0

    def extend(self, cells: pl.Series) -> None:
        if self._size + len(cells) > len(self._values):
            # Room that is never written to takes no memory, so growth can be generous.
            values, self._values = (
                self.values(),
                np.empty(max(2 * self._size, 24 * len(cells)) + len(cells)),
            )
            self._values[: self._size] = values
        for part in cells.get_chunks():
            self._values[self._size : self._size + len(part)] = part.to_numpy()
            self._size += len(part)

    def values(self) -> Floats:
        return self._values[: self._size]


def _head(source: Source, chunks: Chunks) -> tuple[bytes, bool]:
    """Read enough lines to judge the layout. On a pipe that is two, so that no row waits."""
    head, last = b"", False
    enough = re.compile(rb"(?:\s*+[^\n]++\n){%d}" % (2 if source.is_pipe else 2 * SAMPLE_ROWS))
    for chunk, last in chunks:
        line = head.count(b"\n", 0, 2**16) + 1
        check_row_size(source.name, line, head[head.rfind(b"\n") + 1 :], chunk)
        head += chunk
        if last or enough.match(head) or (len(head) > 2**24 and b"\n" in head):
            break
    return head, last


def _first_lines(head: bytes, last: bool) -> str:
    """The whole lines that `_HEAD_BYTES` hold, and at least a few however long they are."""
    if last:
        head += b"\n"
    end = 0
    for _ in range(6):
        end = head.find(b"\n", end) + 1 or end
    return head[: max(end, head.rfind(b"\n", 0, _HEAD_BYTES) + 1)].decode()


def _decimal_mark(layout: Layout) -> int | None:
    cells = list(chain.from_iterable(layout.sample.values()))
    point = any(map(_POINT_SIGN.fullmatch, cells))
    if any(_COMMA_SIGN.fullmatch(cell) for cell in cells if "," in cell):
        return None if point or layout.separator == "," else COMMA
    return POINT if point or layout.separator != ";" else None


def _plain(cells: Sequence[str], mark: int | None) -> bool:
    written = [cell for cell in cells if not is_missing(cell)]
    pointed = (cell.replace(",", ".") if mark == COMMA else cell for cell in written)
    return bool(written) and all(map(_PLAIN.fullmatch, pointed))


def _frame(
    layout: Layout,
    data: bytes,
    numeric: Sequence[str] = (),
    only: str | None = None,
    *,
    decimal_comma: bool = False,
) -> pl.DataFrame:
    types = dict.fromkeys(layout.names, pl.String) | dict.fromkeys(numeric, pl.Float64)
    wanted = [layout.names.index(only)] if only else range(len(types))
    schema = {str(index): kind for index, kind in enumerate(types.values())}
    schema |= {str(index): pl.String for index in range(len(types), layout.width)}
    # Polars would take these first bytes for a sign of compression or a byte-order mark.
    shielded = data[:1] in (b"x", b"\xef", b"")
    frame = pl.read_csv(
        layout.separator.join(schema).encode() + b"\n" + data if shielded else data,
        has_header=shielded,
        separator=layout.separator,
        schema=schema,
        columns=list(wanted),
        decimal_comma=decimal_comma,
    )
    frame.columns = [layout.names[index] for index in wanted]
    return frame


def _texts(layout: Layout, data: bytes, name: str) -> pl.Series:
    return _frame(layout, data, only=name).to_series()


def _scan(source: Source, layout: Layout, name: str) -> Iterator[pl.Series]:
    chunks = source.whole_lines(source.chunks()) if source.growing else source.chunks()
    for block in blocks(source.name, layout, chunks):
        yield _texts(layout, block.data, name)


def _fetch(source: Source, layout: Layout, height: int, name: str) -> pl.Series:
    cells = pl.concat(
        [pl.Series(name, dtype=pl.String), *_scan(source, layout, name)], rechunk=True
    )
    if len(cells) != height:
        raise InputError(f"{source.name} changed while it was being read. Try again.")
    return cells


def _notes(name: str, remarks: Sequence[dict[str, list[int]]]) -> tuple[str, ...]:
    lines: dict[str, list[int]] = {}
    for remark, numbers in chain.from_iterable(block.items() for block in remarks):
        lines.setdefault(remark, []).extend(numbers)
    return tuple(
        f"{remark} on line {first:,} of {name}" + (f", and {len(more):,} more." if more else ".")
        for remark, (first, *more) in lines.items()
    )
