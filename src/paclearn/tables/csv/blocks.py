"""Cutting a delimited file into blocks of regular rows, with everything else taken out or named."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from paclearn.errors import InputError
from paclearn.tables.csv.layout import Layout, is_value
from paclearn.tables.csv.records import (
    SPACES,
    Record,
    looks_merged,
    records,
    regular_rows,
    squeezed,
)
from paclearn.tables.limits import check_row_size, excerpt
from paclearn.tables.numerals import is_missing, looks_numeric
from paclearn.tables.sources import Chunks, Source
from paclearn.wording import counted

_TOTAL = re.compile(
    r"(?:(?:grand )?totals?|totale|sum|summe|gesamt|合计|总计|合計|總計)[:：]?", re.IGNORECASE
)


class Chunk(NamedTuple):
    """Rows in standard CSV, the line that each came from, and what was noticed on which line."""

    data: bytes
    lines: Sequence[int]
    remarks: list[tuple[str, int]]


def blocks(source: Source, layout: Layout, chunks: Chunks) -> Iterator[Chunk]:
    """Yield the rows that each run of whole lines completes."""
    pending, line = b"", 1
    for chunk, last in chunks:
        data, start = pending + chunk, 0
        while line <= layout.skipped and start < len(data):
            start, line = data.index(b"\n", start) + 1, line + 1
        data = data[start:]
        if layout.separator == SPACES:
            data = squeezed(data)
        if last and source.every_row:  # Spreadsheets pad their end with empty rows.
            data = data[: _filled_end(data, layout)]
        # A row of totals is one only at the very end, so it waits to see whether more rows come.
        total, may_be_case = _closing_total(data, layout)
        kept = source.every_row and may_be_case
        data, tail = (data, b"") if kept else (data[:total], data[total:])
        block, size, count = _block(source, layout, data, line, last)
        pending, line = data[size:] + tail, line + count
        if last and tail:
            block.remarks.append(("Skipped a row of totals", line))
        elif last and kept:
            block.remarks.append(("Kept what may be a row of totals", line - 1))
        check_row_size(source.name, line, len(pending))
        if block.lines or block.remarks:
            yield block


def _block(
    source: Source, layout: Layout, data: bytes, line: int, last: bool
) -> tuple[Chunk, int, int]:
    """Return the first whole rows of some lines, and the bytes and lines that they took."""
    spare = (layout.separator * (layout.width - len(layout.names))).encode()
    plain = not spare or data.count(spare + b"\n") == data.count(b"\n")
    found = regular_rows(data, layout.separator, layout.width, layout.header) if plain else None
    if found and (found[0] == len(data) or not last):
        size, lines = found
        count = int(lines[-1])
        spans = count >= len(lines)  # Some row has several lines.
        run = np.add(lines[:-1], line).tolist() if spans else range(line, line + count)
        return Chunk(data[:size], run, []), size, count
    rows, numbers, remarks = [], [], []
    text, size = data.decode(), 0
    for record in records(text, layout.separator, last=last):
        size, number = size + len(record.text) + 1, line + record.line
        remark = _skipped(record, layout, source.every_row)
        if remark is None:
            rows.append(_standard(source.name, record, number, layout))
            numbers.append(number)
            if looks_merged(record.text, layout.separator):
                remark = "Read several lines as one row, since a quoted cell spans them,"
        if remark:
            remarks.append((remark, number))
    block = Chunk("".join(rows).encode(), numbers, remarks)
    return block, len(text[:size].encode()), text.count("\n", 0, size)


def _skipped(record: Record, layout: Layout, every_row: bool) -> str | None:
    """The remark for a row that is not data: empty if it needs none, and None for data."""
    empty, alone = not any(map(str.strip, record.fields)), len(layout.names) == 1
    if every_row and empty and len(record.fields) == layout.width:
        return None
    if record.text.strip(" \t\x1a") in ("", "```"):
        # With one column, it may as well be a row whose only cell is empty.
        return "Skipped a blank line" if alone else ""
    if empty and not alone:
        return "Skipped an empty row"
    cells = (cell.lstrip("\ufeff").strip() for cell in record.fields[: len(layout.header)])
    again = not alone and layout.header and next(cells) == layout.header[0]
    return "Skipped a repeat of the header" if again and [*cells] == layout.header[1:] else None


def _standard(name: str, record: Record, line: int, layout: Layout) -> str:
    """Write a row again with exactly the layout's fields."""
    fields, used = record.fields, len(layout.names)
    # With an empty last cell, one separator more or less could as well mean that cells moved.
    fits = len(fields) == layout.width or (len(fields) >= used and fields[used - 1].strip())
    if not fits or any(map(str.strip, fields[used:])):
        expected = used if len(fields) == layout.width else layout.width
        raise InputError(
            f"{name}, line {line:,} has {counted(len(fields), 'field')} where "
            f"{'the header has' if layout.header else 'the others have'} {expected}: "
            f"{excerpt(record.text)}. Mend or remove the line; a cell that holds the separator "
            "needs quotation marks around it."
        )
    fields = fields[:used]
    if '"' in record.text:
        fields = ['"' + field.replace('"', '""') + '"' for field in fields]
    return layout.separator.join(fields + [""] * (layout.width - used)) + "\n"


def _filled_end(data: bytes, layout: Layout) -> int:
    """Where the last line ends that has more than separators."""
    filled = len(data.rstrip(f"{layout.separator} \n".encode()))
    return data.find(b"\n", filled) + 1 if filled else 0


def _closing_total(data: bytes, layout: Layout) -> tuple[int, bool]:
    """Where a closing row of totals starts, or else the size; and whether it may yet be a case.

    It is no case if its word for a total stands among numbers or dates.
    """
    tail = data[-(2**16) :]
    end = len(data) - len(tail) + _filled_end(tail, layout)
    start = data.rfind(b"\n", 0, max(end - 1, 0)) + 1
    text = data[start:end].decode()
    if _TOTAL.search(text) and not text.count('"') % 2:
        cells = list(map(str.strip, next(records(text, layout.separator, last=True)).fields))
        words = [cell for cell in cells if not is_missing(cell) and not looks_numeric(cell)]
        usual = {cell for column in layout.sample.values() for cell in column[:-1]}
        if len(words) == 1 and _TOTAL.fullmatch(words[0]) and words[0] not in usual:
            above = dict(zip(cells, layout.sample.values(), strict=False)).get(words[0])
            return start, not (above and is_value(above[0]))
    return len(data), False
