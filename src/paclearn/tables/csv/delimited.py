"""Tables from CSV and its kin."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.progress import track
from paclearn.tables.column import Column
from paclearn.tables.csv.blocks import Chunk, blocks
from paclearn.tables.csv.layout import SAMPLE_ROWS, Layout, find_layout
from paclearn.tables.numerals import is_missing, plain_numbers
from paclearn.tables.sources import Chunks, Source, ahead, peeked
from paclearn.tables.style import COMMA, Habits
from paclearn.tables.table import Table

LARGE_BYTES = 2**20
"""From this size on, the text of plain numbers is not kept, and is read again if it is needed."""

_HEAD_BYTES = 2**17
_PLAIN = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SUBTOTAL = r"(?i)\b(?:sub-?)?totale?s?\b|summe\b|[小合总總][计計]"
_SUBTOTAL_SIGNS = [sign.encode() for sign in ("otal", "OTAL", "umme", "计", "計")]

_Parts = Iterable[tuple[Chunk, pl.DataFrame]]


class Delimited:
    """A text file whose layout has been found from its first lines."""

    def __init__(self, source: Source, chunks: Chunks, separator: str | None = None) -> None:
        lines = 2 if source.is_pipe else 2 * SAMPLE_ROWS  # No row of a pipe waits for later ones.
        head, last, chunks = peeked(source.whole_lines(chunks), lines, 2**24)
        text, whole = _first_lines(head), last and len(head) < _HEAD_BYTES
        self._source, self._small = source, last
        self._layout = layout = find_layout(source.name, text, last=whole, separator=separator)
        mark = layout.decimal_mark()
        scan = None if source.is_pipe else partial(_scan, source, layout)
        self._habits = Habits(layout.separator, mark, layout.sample, scan)
        self._blocks = blocks(source, layout, chunks)
        large = len(head) >= LARGE_BYTES and len(layout.names) > 4 and mark is not None
        # Labels and names are wanted as written: likely the last column, or a few of whole numbers.
        plain = [name for name in layout.names[:-1] if large and _plain(layout.sample[name], mark)]
        counts = {name for name in plain if "".join(layout.sample[name]).isdigit()}
        self._numeric = [name for name in plain if len(counts) > 2 or name not in counts]

    def batches(self) -> Iterator[Table]:
        """Yield a table for each block, and an empty one if none had rows or notes remain."""
        notes, start = self._layout.notes, 0
        parts: Iterator[tuple[Chunk, pl.DataFrame]] = map(self._parsed, self._blocks)
        # A pipe's rows must not wait for later ones, nor a stream's be lost to a later fault.
        in_turn = self._small or self._source.is_pipe or not self._source.every_row
        for block, frame in parts if in_turn else ahead(parts):
            fetch = partial(_texts, self._layout, block.data)
            table = self._table([(block, frame)], fetch, notes, start)
            notes, start = () if block.lines else table.notes, start + len(block.lines)
            if block.lines:
                yield table
        if notes or not start:
            yield self._table([], partial(_texts, self._layout, b""), notes, 0)

    def whole(self) -> Table:
        """Read all the rows."""
        parts = map(self._parsed, self._blocks if self._small else ahead(self._blocks))
        return self._table(track(parts, "Reading"), None, self._layout.notes, 0)

    def _parsed(self, block: Chunk) -> tuple[Chunk, pl.DataFrame]:
        """Parse a block, with floats for the columns of plain numbers."""
        mark = self._habits.mark
        if self._numeric and not (mark == COMMA and b"." in block.data):
            with suppress(pl.exceptions.ComputeError):  # Some cell is not a number.
                return block, _frame(self._layout, block.data, self._numeric, comma=mark == COMMA)
        frame = _frame(self._layout, block.data)
        found = {name: plain_numbers(frame[name], mark) for name in self._numeric}
        numbers = [pl.Series(name, values) for name, values in found.items() if values is not None]
        return block, frame.with_columns(numbers) if numbers else frame

    def _table(
        self,
        parts: _Parts,
        fetch: Callable[[str], pl.Series] | None,
        notes: tuple[str, ...],
        start: int,
    ) -> Table:
        """Join blocks. Text that is not kept comes from ``fetch``, or else from the file again."""
        source, layout = self._source, self._layout
        numbers = {name: bytearray() for name in self._numeric}
        texts: dict[str, pl.Series] = {}
        lines, remarks, totals = [], defaultdict(list), False
        for block, frame in parts:
            lines.append(block.lines)
            for remark, line in block.remarks:
                remarks[remark].append(line)
            # The subtotals of any real sheet show near the start or the end.
            ends = block.data[: 2**16] + block.data[max(2**16, len(block.data) - 2**16) :]
            totals = totals or any(sign[0] in ends and sign in ends for sign in _SUBTOTAL_SIGNS)
            for name, cells in zip(layout.names, frame.get_columns(), strict=True):
                if name not in self._numeric:
                    texts[name] = texts[name].append(cells) if name in texts else cells
                elif name in numbers and cells.dtype.is_float():
                    numbers[name] += cells.to_numpy().data
                else:
                    numbers.pop(name, None)
        height = sum(map(len, lines))
        fetch = fetch or partial(_fetch, source, layout, height)
        floats = {name: np.frombuffer(buffer) for name, buffer in numbers.items()}
        columns = {
            name: Column(texts.get(name, partial(fetch, name)), self._habits, floats.get(name))
            for name in layout.names
        }
        for remark, (first, *more) in remarks.items():
            notes += (_note(remark, f"line {first:,} of {source.name}", len(more)),)
        table = Table(
            source.name, columns, height, notes, None, tuple(lines), start, headers=layout.written
        )
        return _without_subtotals(table, self._habits) if totals and not source.every_row else table


def _first_lines(head: bytes) -> str:
    """The whole lines that `_HEAD_BYTES` hold, and at least a few however long they are."""
    end = 0
    for _ in range(6):
        end = head.find(b"\n", end) + 1 or end
    return head[: max(end, head.rfind(b"\n", 0, _HEAD_BYTES) + 1)].decode()


def _plain(cells: Sequence[str], mark: int | None) -> bool:
    written = [cell for cell in cells if not is_missing(cell)]
    pointed = (cell.replace(",", ".") if mark == COMMA else cell for cell in written)
    return bool(written) and all(map(_PLAIN.fullmatch, pointed))


def _frame(
    layout: Layout,
    data: bytes,
    numeric: Sequence[str] = (),
    only: str | None = None,
    comma: bool = False,
) -> pl.DataFrame:
    types = dict.fromkeys(layout.names, pl.String) | dict.fromkeys(numeric, pl.Float64)
    kinds = [*types.values(), *[pl.String] * (layout.width - len(types))]
    schema = {str(index): kind for index, kind in enumerate(kinds)}
    wanted = [layout.names.index(only)] if only else list(range(len(types)))
    # Polars would take these first bytes for a sign of compression or a byte-order mark.
    shielded = data[:1] in (b"x", b"\xef", b"")
    frame = pl.read_csv(
        layout.separator.join(schema).encode() + b"\n" + data if shielded else data,
        has_header=shielded,
        separator=layout.separator,
        schema=schema,
        columns=wanted if len(wanted) < layout.width else None,
        decimal_comma=comma,
    )
    frame.columns = [only] if only else layout.names
    return frame


def _texts(layout: Layout, data: bytes, name: str) -> pl.Series:
    return _frame(layout, data, only=name).to_series()


def _scan(source: Source, layout: Layout, name: str) -> Iterator[pl.Series]:
    chunks = source.whole_lines(source.chunks())
    return (_texts(layout, block.data, name) for block in blocks(source, layout, chunks))


def _fetch(source: Source, layout: Layout, height: int, name: str) -> pl.Series:
    cells = pl.concat([pl.Series(name, dtype=pl.String), *_scan(source, layout, name)])
    if len(cells) != height:
        raise InputError(f"{source.name} changed while it was being read. Try again.")
    return cells


def _note(remark: str, place: str, more: int) -> str:
    return f"{remark} on {place}" + (f", and {more:,} more." if more else ".")


def _without_subtotals(table: Table, habits: Habits) -> Table:
    """Leave out the rows labelled as totals, if most hold the sum of the rows above or below."""
    marked = np.zeros(len(table), dtype=bool)
    for name in table.names[:20]:
        if table.columns[name].bare is None:
            marked |= table.cells(name).str.contains(_SUBTOTAL).fill_null(False).to_numpy()
    rows = np.flatnonzero(marked)
    amounts = (table.loosely(name) for name in table.names[:50] if table.kind(name) == "number")
    if not 0 < len(rows) < len(table) / 2 or not any(_add_up(one, rows) for one in amounts):
        return table
    place = f"{table.place(rows[0])} of {table.name}"
    return replace(
        table,
        columns={name: Column(table.cells(name).filter(~marked), habits) for name in table.names},
        height=len(table) - len(rows),
        lines=(np.concatenate(table.lines)[~marked].tolist(),),
        notes=(*table.notes, _note("Skipped a row of subtotals", place, len(rows) - 1)),
    )


def _add_up(values: Floats, rows: Ints) -> bool:
    """Whether most of these rows hold the sum of the two or more rows on one side of them."""
    values, edges = np.nan_to_num(values), np.concatenate([[-1], rows, [len(values)]])
    totals, values[rows] = values[rows], 0
    with np.errstate(all="ignore"):
        sums = np.diff(np.append(0, values.cumsum())[np.minimum(edges + 1, len(values))])
        sums[(sums == 0) | (np.diff(edges) <= 2)] = np.nan
        sides = (np.isclose(side, totals, 1e-3) for side in (sums[:-1], sums[1:]))
        return any(2 * equal.sum() >= len(rows) and totals[equal].max() > 1 for equal in sides)
