"""Tables from spreadsheets."""

import io
import re
import zipfile
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any
from xml.etree import ElementTree

import fastexcel
import polars as pl

from paclearn.errors import InputError
from paclearn.tables import limits
from paclearn.tables.column import Column
from paclearn.tables.csv.delimited import Delimited
from paclearn.tables.series import unmistakable
from paclearn.tables.sources import Source, library_errors
from paclearn.tables.table import Table
from paclearn.wording import counted, listed, quoted

_ERROR_CELL = re.compile(rb'(<c r="(\w+)"[^>]* t="e"(?:(?!</c>).)*?<v>)([^<]*)')
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)([0-9]+)"[^>]*(?<!/)>')
_NUMBER_CELL = (
    rb'<c r="(\w+)" s="(%s)"(?: t="n")?>(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)?<v>([^<]+)</v></c>'
)
_PERCENT = "\u2009%"
"""Tells a number that is shown as a percentage from text."""


def read_workbook(source: Source) -> Table:
    """Read the first sheet that is not a mere cover or notes, with the care that CSV gets."""
    name, stored = source.name, source.stored()
    with library_errors(name, "a workbook"):
        content = stored if isinstance(stored, bytes) else stored.read_bytes()
        content, notes = _prepared(name, content) if content.startswith(b"PK") else (content, [])
        book = fastexcel.read_excel(content)
        options: dict[str, Any] = {"header_row": None, "skip_rows": 0}
        sheets = [book.load_sheet(title, dtypes="string", **options) for title in book.sheet_names]
        sizes = [sheet.height * sheet.width * (sheet.visible == "visible") for sheet in sheets]
        if not any(sizes):
            raise InputError(f"{name} is empty.")
        sheet = sheets[next(index for index, size in enumerate(sizes) if 10 * size >= max(sizes))]
        numbers = book.load_sheet(sheet.name, dtypes="float", **options).to_polars()
        texts = typed = sheet.to_polars()
        if not all(unmistakable(one).equals(one) for one in texts):
            # Only cells that hold a number can be read as true or false.
            typed = book.load_sheet(sheet.name, dtypes="boolean", **options).to_polars()
        cells = pl.DataFrame(list(map(_exact, texts, numbers, typed)))
    if others := [quoted(title) for title in book.sheet_names if title != sheet.name]:
        notes.append(f"Read sheet {quoted(sheet.name)} of {name}, and not {listed(others, 'or')}.")
    written = cells.write_csv(include_header=False).encode()
    text = replace(source, content=written, encoding="utf-8", growing=False)
    table = Delimited(text, text.chunks(), ",").whole()
    columns = dict(table.columns)
    for key, column in columns.items():
        if _PERCENT.encode() in written and column.cells.str.ends_with(_PERCENT).any():
            columns[key] = Column(column.cells.str.replace(_PERCENT, "%"), fractions=True)
        elif column.cells.str.contains(r"^-?\d+\.\d{3}0$").any():
            plain = column.cells.cast(pl.Float64, strict=False)
            columns[key] = Column(plain) if plain.count() == column.cells.count() else column
    return replace(table, columns=columns, notes=(*notes, *table.notes))


def _exact(texts: pl.Series, numbers: pl.Series, typed: pl.Series) -> pl.Series:
    """Take the better of two readings: as text, numbers are rounded; as numbers, codes lose 0s."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    texts = numbers.cast(pl.String).zip_with(rounded, texts)
    # A spreadsheet keeps a time of day as one on its first day.
    texts = texts.str.replace(r"^1899-12-3[01] (\d\d:\d\d:\d\d)(?:\.\d+)?$", "$1")
    return unmistakable(texts).zip_with(typed.is_not_null(), texts)


def _prepared(name: str, content: bytes) -> tuple[bytes, list[str]]:
    """Check an xlsx file's size, blank its errors, and write out its percentages and currencies.

    fastexcel gives no number formats, refuses newer errors, and fills out a sheet's whole extent.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{name} unpacks to over the limit of {limits.MAX_WORKBOOK_BYTES // 2**30} GB. "
                "Save the sheet as CSV."
            )
        parts = archive.namelist()
        if "mimetype" not in parts and not any(part.startswith("xl/") for part in parts):
            raise InputError(f"{name} is a zip file, and not a workbook. Unpack it first.")
        signs = _signs(archive.read("xl/styles.xml")) if "xl/styles.xml" in parts else {}
        changed, errors = {}, []
        for part in (part for part in parts if re.match(r"xl/worksheets/[^/]*\.xml", part)):
            xml = before = archive.read(part)
            _check_extent(name, xml)
            if b' t="e"' in xml:
                errors += _ERROR_CELL.findall(xml)
                xml = _ERROR_CELL.sub(rb"\1#N/A", xml)
            if signs:
                xml = re.sub(_NUMBER_CELL % b"|".join(signs), partial(_shown, signs), xml)
            if xml != before:
                changed[part] = xml
        if changed:
            with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
                for part in parts:
                    rewritten.writestr(part, changed.get(part) or archive.read(part))
            content = copy.getvalue()
    return content, [
        f"{name} has {counted(len(errors), 'error cell')}, such as {error.decode()} in "
        f"{cell.decode()}: errors are read as blanks."
        for _, cell, error in errors[:1]
    ]


def _check_extent(name: str, xml: bytes) -> None:
    """The first look counts cells that have only a format; the second is exact, and slower."""
    last = re.match(rb'row r="(\d+)', xml[xml.rfind(b'row r="') :][:30])
    widest = max(map(_column_number, set(re.findall(rb'c r="([A-Z]{2,3})', xml))), default=26)
    if last and int(last[1]) * widest > max(limits.FREE_CELLS, len(xml)):
        cells = _FILLED_CELL.findall(xml) or [(b"A", b"1")]
        rows = max(int(row) for _, row in cells)
        columns = max(map(_column_number, {letters for letters, _ in cells}))
        limits.check_cells(name, rows, columns, len(cells))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _signs(styles: bytes) -> dict[bytes, str]:
    """The percent or currency sign of each cell style that shows one."""
    root = ElementTree.fromstring(styles)
    codes = {"9": "0%", "10": "0.00%"}
    for one in root.iterfind(".//{*}numFmt"):
        codes[one.get("numFmtId", "")] = one.get("formatCode", "")
    signs = {}
    for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        code = codes.get(style.get("numFmtId", ""), "")
        money = re.search("[$£€¥₹]", re.sub(r"\[\$|_.", "", code))
        if "%" in re.sub(r'"[^"]*"|[\\_].', "", code):
            signs[b"%d" % index] = _PERCENT
        elif money and "0" in code and not re.search("[dyh]", re.sub(r"\[.*?\]", "", code)):
            signs[b"%d" % index] = money[0]
    return signs


def _shown(signs: dict[bytes, str], cell: re.Match[bytes]) -> bytes:
    sign, amount = signs[cell[2]], Decimal(repr(float(cell[3])))
    digits = f"{(amount * 100 if sign == _PERCENT else amount).normalize():f}"
    digits += "0" * (digits[-4:-3] == ".")
    text = digits + sign if sign == _PERCENT else sign + digits
    return b'<c r="%s" t="inlineStr"><is><t>%s</t></is></c>' % (cell[1], text.encode())
