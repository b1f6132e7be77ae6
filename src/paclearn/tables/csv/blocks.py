"""Cutting a delimited file into blocks of regular rows, with everything else taken out or named."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from paclearn.errors import InputError
from paclearn.tables.csv.layout import Layout
from paclearn.tables.csv.records import SPACES, Record, looks_merged, records, squeezed
from paclearn.tables.csv.regular import regular_rows
from paclearn.tables.dates import looks_dated
from paclearn.tables.limits import excerpt
from paclearn.tables.numerals import is_missing, looks_numeric
from paclearn.tables.sources import check_row_size
from paclearn.wording import counted

_TOTAL = re.compile(
    r"(?:(?:grand )?totals?|totale|sum|summe|gesamt|合计|总计|合計|總計)[:：]?", re.IGNORECASE
)


class Chunk(NamedTuple):
    """Rows in standard CSV, the line that each came from, and what was noticed on which lines."""

    data: bytes
    lines: Sequence[int]
    remarks: dict[str, list[int]]


def blocks(name: str, layout: Layout, chunks: Iterable[tuple[bytes, bool]]) -> Iterator[Chunk]:
    """Yield the rows that each piece of text completes."""
    pending, line = b"", 1
    for chunk, last in chunks:
        check_row_size(name, line, pending, chunk)
        pending += chunk
        if last and pending and not pending.endswith(b"\n"):
            pending += b"\n"
        start = 0
        while line <= layout.skipped and (after := pending.find(b"\n", start) + 1):
            start, line = after, line + 1
        end = pending.rfind(b"\n") + 1
        data, pending = pending[start:end], pending[end:]
        if layout.separator == SPACES:
            data = squeezed(data)
        if last and layout.every_row:  # Spreadsheets pad their end with empty rows.
            filled = len(data.rstrip(f"{layout.separator} \n".encode()))
            data = data[: data.find(b"\n", filled) + 1 if filled else 0]
        # A row of totals is one only at the very end, so it waits to see whether more rows come.
        total = _total_start(data, layout)
        kept = layout.every_row and total < len(data) and not _breaks_a_column(data[total:], layout)
        total = len(data) if kept else total
        data, tail = data[:total], data[total:]
        block, size, count = _block(name, layout, data, line, last)
        pending, line = data[size:] + tail + pending, line + count
        if last and tail:
            block.remarks["Skipped a row of totals"] = [line]
        elif last and kept:
            block.remarks["Kept what may be a row of totals"] = [line - 1]
        check_row_size(name, line, pending)
        if block.lines or block.remarks:
            yield block


def _block(name: str, layout: Layout, data: bytes, line: int, last: bool) -> tuple[Chunk, int, int]:
    """Return the first whole rows of some lines, and the bytes and lines that they took."""
    plain = layout.width == len(layout.names) or _ends_empty(data, layout)
    found = regular_rows(data, layout.separator, layout.width, layout.header) if plain else None
    if found and (found[0] == len(data) or not last):
        size, lines = found
        count = int(lines[-1])
        run = range(line, line + count) if count == len(lines) - 1 else (lines[:-1] + line).tolist()
        return Chunk(data[:size], run, {}), size, count
    rows: list[str] = []
    numbers: list[int] = []
    remarks: dict[str, list[int]] = {}
    text, size = data.decode(), 0
    for record in records(text, layout.separator, last=last):
        size += len(record.text) + 1
        if (skipped := _skipped(record, layout)) is not None:
            if skipped:
                remarks.setdefault(skipped, []).append(line + record.line)
            continue
        if looks_merged(record.text, layout.separator):
            remark = "Read several lines as one row, since a quoted cell spans them,"
            remarks.setdefault(remark, []).append(line + record.line)
        rows.append(_standard(name, record, line + record.line, layout))
        numbers.append(line + record.line)
    block = Chunk("".join(rows).encode(), numbers, remarks)
    return block, len(text[:size].encode()), text.count("\n", 0, size)


def _ends_empty(data: bytes, layout: Layout) -> bool:
    """Whether the fields after the named ones are empty on every line."""
    ending = layout.separator * (layout.width - len(layout.names)) + "\n"
    return data.count(ending.encode()) == data.count(b"\n")


def _skipped(record: Record, layout: Layout) -> str | None:
    """The remark for a row that is not data: empty if it needs none, and None for data."""
    if (
        layout.every_row
        and len(record.fields) == layout.width
        and not any(map(str.strip, record.fields))
    ):
        return None
    if record.text.strip(" \t\x1a") in ("", "```"):
        # With one column, it may as well be a row whose only cell is empty.
        return "Skipped a blank line" if len(layout.names) == 1 else ""
    if len(layout.names) == 1:
        return None
    if not any(map(str.strip, record.fields)):
        return "Skipped an empty row"
    if layout.header and record.fields[0].lstrip("\ufeff").strip() == layout.header[0]:
        cells = [cell.strip() for cell in record.fields[1 : len(layout.header)]]
        if tuple(cells) == layout.header[1:]:
            return "Skipped a repeat of the header"
    return None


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


def _breaks_a_column(line: bytes, layout: Layout) -> bool:
    """Whether a row's word for a total stands among numbers or dates, so that it is no case."""
    fields = next(records(line.decode() + "\n", layout.separator, last=True)).fields
    pairs = zip(fields, layout.sample.values(), strict=False)
    firsts = (cells[0] for field, cells in pairs if cells and _TOTAL.fullmatch(field.strip()))
    return any(looks_numeric(cell) or looks_dated(cell) for cell in firsts)


def _total_start(data: bytes, layout: Layout) -> int:
    """Where a closing row of totals starts, or else the size of the data."""
    tail = data[-(2**16) :]
    end = len(data) - len(tail) + len(tail.rstrip(f"{layout.separator} \n".encode()))
    start = data.rfind(b"\n", 0, end) + 1
    text = data[start : data.find(b"\n", end) + 1].decode()
    if _TOTAL.search(text) and not text.count('"') % 2:
        fields = next(records(text, layout.separator, last=True)).fields
        filled = [cell.strip() for cell in fields if not is_missing(cell)]
        words = [cell for cell in filled if not looks_numeric(cell)]
        usual = {cell for column in layout.sample.values() for cell in column[:-1]}
        if len(words) == 1 and _TOTAL.fullmatch(words[0]) and words[0] not in usual:
            return start
    return len(data)
