"""Tables from spreadsheets."""

import io
import re
import zipfile
from dataclasses import replace
from typing import Any

import fastexcel
import polars as pl

from paclearn.errors import InputError
from paclearn.tables import limits
from paclearn.tables.csv.delimited import Delimited
from paclearn.tables.sources import Source, library_errors
from paclearn.tables.table import Table
from paclearn.wording import counted, listed, quoted

_ERROR_CELL = re.compile(rb'<c r="(\w+)"[^>]* t="e".*?<v>([^<]*)')


def read_workbook(source: Source) -> Table:
    """Read the first sheet that is not a mere cover or notes, with the care that CSV gets."""
    name, stored = source.name, source.stored()
    with library_errors(name, "a workbook"):
        content = stored if isinstance(stored, bytes) else stored.read_bytes()
        notes = _inspect(name, content) if content.startswith(b"PK") else []
        book = fastexcel.read_excel(content)
        options: dict[str, Any] = {"header_row": None, "skip_rows": 0}
        sheets = [book.load_sheet(title, dtypes="string", **options) for title in book.sheet_names]
        sizes = [sheet.height * sheet.width * (sheet.visible == "visible") for sheet in sheets]
        if not any(sizes):
            raise InputError(f"{name} is empty.")
        sheet = sheets[next(index for index, size in enumerate(sizes) if 10 * size >= max(sizes))]
        numbers = book.load_sheet(sheet.name, dtypes="float", **options).to_polars()
        cells = pl.DataFrame(list(map(_exact, sheet.to_polars(), numbers)))
    if others := [quoted(title) for title in book.sheet_names if title != sheet.name]:
        notes.append(f"Read sheet {quoted(sheet.name)} of {name}, and not {listed(others, 'or')}.")
    text = Source(name, cells.write_csv(include_header=False).encode(), "utf-8")
    table = Delimited(text, text.chunks(), ",").whole()
    return replace(table, notes=(*notes, *table.notes))


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Take the better of two readings: as text, numbers are rounded; as numbers, codes lose 0s."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts)


def _inspect(name: str, content: bytes) -> list[str]:
    """Refuse an xlsx file that is too large, and note the error cells that fastexcel blanks."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{name} unpacks to over the limit of {limits.MAX_WORKBOOK_BYTES // 2**30} GB. "
                "Save the sheet as CSV."
            )
        parts = archive.namelist()
        if "mimetype" not in parts and not any(part.startswith("xl/") for part in parts):
            raise InputError(f"{name} is a zip file, and not a workbook. Unpack it first.")
        sheets = (archive.read(part) for part in parts if part.startswith("xl/worksheets/"))
        errors = [found for xml in sheets if b' t="e"' in xml for found in _ERROR_CELL.findall(xml)]
    if not errors:
        return []
    cell, error = (part.decode() for part in errors[0])
    return [
        f"{name} has {counted(len(errors), 'error cell')}, such as {error} in {cell}: "
        "errors are read as blanks."
    ]
