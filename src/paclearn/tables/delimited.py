"""Tables from CSV and its kin."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.tables.blocks import Block, blocks
from paclearn.tables.column import Column
from paclearn.tables.habits import Habits
from paclearn.tables.layout import SAMPLE_ROWS, Layout, find_layout
from paclearn.tables.numerals import is_missing, plain_numbers
from paclearn.tables.sources import Source, check_row_size
from paclearn.tables.table import Table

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
        self._layout = layout = find_layout(
            source.name, _first_lines(head, last), last=True, separator=separator
        )
        decimal_point = _uses_decimal_point(layout)
        scan = None if source.is_pipe else partial(_scan, source, layout)
        self._habits = Habits(layout.separator, decimal_point, layout.sample, scan)
        self._blocks = blocks(source.name, layout, chain([(head, last)], chunks))
        large = len(head) >= LARGE_BYTES and len(layout.names) > 4 and decimal_point
        # The last column is the likely target, whose labels are wanted as written.
        self._numeric = [
            name for name in layout.names[:-1] if large and _plain(layout.sample[name])
        ]

    def batches(self) -> Iterator[Table]:
        """Yield a table for each block, and a last one without rows if none came or notes remain."""
        notes, start = self._layout.notes, 0
        for block in self._blocks:
            notes += _notes(self._source.name, [block.remarks])
            if block.lines:
                texts, numbers = self._parsed(block)
                fetch = partial(_texts, self._layout, block.data)
                yield self._table(texts, numbers, fetch, (block.lines,), notes, start)
                notes, start = (), start + len(block.lines)
        if notes or not start:
            yield self._table(self._no_rows(), {}, partial(_texts, self._layout, b""), (), notes)

    def whole(self) -> Table:
        """Read all the rows."""
        texts: dict[str, list[pl.Series]] = {
            name: [cells] for name, cells in self._no_rows().items()
        }
        numbers: dict[str, list[Floats]] = {name: [np.empty(0)] for name in self._numeric}
        lines, remarks = [], []
        for block in self._blocks:
            lines.append(block.lines)
            remarks.append(block.remarks)
            if block.lines:
                block_texts, block_numbers = self._parsed(block)
                for name, cells in block_texts.items():
                    texts[name].append(cells)
                for name, values in block_numbers.items():
                    numbers[name].append(values)
        height = sum(map(len, lines))
        # A column that has numbers for only some of the blocks is fetched again as text.
        joined = {name: np.concatenate(numbers.pop(name)) for name in self._numeric}
        return self._table(
            {
                name: pl.concat(parts, rechunk=True)
                for name, parts in texts.items()
                if name not in joined
            },
            {name: values for name, values in joined.items() if len(values) == height},
            partial(_fetch, self._source, self._layout, height),
            tuple(lines),
            self._layout.notes + _notes(self._source.name, remarks),
        )

    def _no_rows(self) -> dict[str, pl.Series]:
        return {name: pl.Series(name, dtype=pl.String) for name in self._layout.names}

    def _parsed(self, block: Block) -> tuple[dict[str, pl.Series], dict[str, Floats]]:
        """Split a block into columns of text and columns of plain numbers."""
        if self._numeric:
            with suppress(pl.exceptions.ComputeError):  # Some cell is not a number.
                texts = _frame(self._layout, block.data, self._numeric).to_dict()
                return texts, {name: texts.pop(name).to_numpy() for name in self._numeric}
        texts = _frame(self._layout, block.data).to_dict()
        found = {name: plain_numbers(texts[name]) for name in self._numeric}
        numbers = {name: values for name, values in found.items() if values is not None}
        return {name: texts[name] for name in texts if name not in numbers}, numbers

    def _table(
        self,
        texts: dict[str, pl.Series],
        numbers: dict[str, Floats],
        fetch: Callable[[str], pl.Series],
        lines: tuple[Sequence[int], ...],
        notes: tuple[str, ...],
        start: int = 0,
    ) -> Table:
        columns = {
            name: Column(texts.get(name, partial(fetch, name)), self._habits, numbers.get(name))
            for name in self._layout.names
        }
        height = sum(map(len, lines))
        return Table(self._source.name, columns, height, notes, lines=lines, start=start)


def _head(source: Source, chunks: Chunks) -> tuple[bytes, bool]:
    """Read enough lines to judge the layout. On a pipe that is two, so that no row waits."""
    head, last = b"", False
    enough = re.compile(rb"(?:\s*+[^\n]++\n){%d}" % (2 if source.is_pipe else 2 * SAMPLE_ROWS))
    for chunk, last in chunks:
        head += chunk
        check_row_size(source.name, head.count(b"\n", 0, 2**16) + 1, head[head.rfind(b"\n") + 1 :])
        if last or enough.match(head) or (len(head) > 2**24 and b"\n" in head):
            break
    return head, last


def _first_lines(head: bytes, last: bool) -> str:
    if last and len(head) < 2**17:
        return head.decode() + "\n"
    end = len(head) - len(head.lstrip())
    for _ in range(4):
        end = head.find(b"\n", end) + 1 or end
    return head[: max(end, head.rfind(b"\n", 0, 2**17) + 1)].decode().removesuffix("\n") + "\n"


def _uses_decimal_point(layout: Layout) -> bool:
    cells = list(chain.from_iterable(layout.sample.values()))
    if any(_COMMA_SIGN.fullmatch(cell) for cell in cells if "," in cell):
        return False
    return layout.separator != ";" or any(map(_POINT_SIGN.fullmatch, cells))


def _plain(cells: Sequence[str]) -> bool:
    written = [cell for cell in cells if not is_missing(cell)]
    return bool(written) and all(map(_PLAIN.fullmatch, written))


def _frame(
    layout: Layout, data: bytes, numeric: Sequence[str] = (), only: str | None = None
) -> pl.DataFrame:
    types = dict.fromkeys(layout.names, pl.String) | dict.fromkeys(numeric, pl.Float64)
    wanted = [layout.names.index(only)] if only else range(len(types))
    schema = {str(index): kind for index, kind in enumerate(types.values())}
    schema |= {str(index): pl.String for index in range(len(types), layout.width)}
    # With a header, Polars cannot take the first bytes of a row for a sign of compression.
    header = layout.separator.join(schema).encode() + b"\n"
    frame = pl.read_csv(
        header + data, separator=layout.separator, schema=schema, columns=list(wanted)
    )
    frame.columns = [layout.names[index] for index in wanted]
    return frame


def _texts(layout: Layout, data: bytes, name: str) -> pl.Series:
    return _frame(layout, data, only=name).to_series()


def _scan(source: Source, layout: Layout, name: str) -> Iterator[pl.Series]:
    for block in blocks(source.name, layout, source.chunks()):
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
