"""Finding the table in the first lines of a text file: its separator, header and first row."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from statistics import mode
from typing import NamedTuple

import polars as pl

from paclearn.errors import InputError
from paclearn.tables.csv.records import NO_SEPARATOR, SPACES, Record, records, squeezed
from paclearn.tables.dates import looks_dated
from paclearn.tables.limits import check_width, excerpt
from paclearn.tables.numerals import is_missing, looks_numeric
from paclearn.tables.series import column_names, numbered, written_names
from paclearn.tables.style import COMMA, POINT
from paclearn.tables.writing import restored
from paclearn.wording import counted

SAMPLE_ROWS = 100

Rows = Sequence[Sequence[str]]

_COMMA_SIGN = re.compile(r"\D{0,2}[0-9. ]*[0-9],(?:[0-9]{1,2}|[0-9]{4,})\D{0,2}|-?0,[0-9]+")
_POINT_SIGN = re.compile(r"-?[0-9]*\.(?:[0-9]{1,2}|[0-9]{4,})|-?0\.[0-9]+")


class Layout(NamedTuple):
    """How a text file holds its table.

    Rows start after ``skipped`` lines, and have ``width`` fields; any after the named ones are
    empty. ``header`` is empty if there is none, and ``sample`` has each column's first cells.
    """

    separator: str
    names: list[str]
    header: Sequence[str]
    width: int
    skipped: int
    sample: dict[str, tuple[str, ...]]
    notes: tuple[str, ...]
    written: dict[str, str]

    def decimal_mark(self) -> int | None:
        """The decimal mark, if the sample leaves no doubt about it."""
        cells = list(chain.from_iterable(self.sample.values()))
        points = map(_POINT_SIGN.fullmatch, cells)
        if any(_COMMA_SIGN.fullmatch(cell) for cell in cells if "," in cell):
            return None if self.separator == "," or any(points) else COMMA
        return POINT if self.separator != ";" or any(points) else None


def find_layout(name: str, text: str, *, last: bool, separator: str | None = None) -> Layout:
    """Work out the layout from a file's first whole lines."""
    for line in text.split("\n") if len(text) > 2**20 else ():
        if '"' not in line:  # Splitting so many fields would take gigabytes.
            fields = max(map(line.count, ",;\t|")) + 1
            check_width(name, fields * (fields > len(line) / 20))
    if stated := re.match(r'"?sep=([,;|\t])"?[,;\t]*\n', text):
        separator, text = stated[1], text[stated.end() - 1 :]
    separator = separator or _separator(text, last)
    found = _filled_records(text, separator, last, SAMPLE_ROWS)
    if not found:
        raise InputError(f"{name} is empty.")
    check_width(name, max(len(record.fields) for record in found))
    rows, notes = _stripped(found), []
    if top := _title_rows(rows, found):
        titles = counted(top, "line")
        notes.append(f"Skipped {titles} above the table in {name}: {excerpt(found[0].text)}.")
    found, rows = found[top:], rows[top:]
    header = rows[0] if _is_header(rows[0], rows[1:]) else []
    first = 1 if header else 0
    if 2 * sum(map(is_value, header)) > len(header):
        notes.append(f"Took the numbers on line {found[0].line + 1} of {name} for column names.")
    if header and len(rows) > 2 and _is_units(rows[1], rows[2:]):
        notes.append(f"Skipped line {found[1].line + 1} of {name}, a row of units.")
        first = 2
    body = rows[first:]
    width = mode(map(len, body or rows))
    used = max(map(_reach, [header, *(row for row in body if len(row) == width)]))
    if header:
        used = min(used, len(header))
        shielded = any(cell.startswith("'") for cell in header)
        cells = restored(pl.Series(header)).to_list() if shielded else header
        names, renamed = column_names(cells[:used])
        notes.extend(renamed)
        if width != len(header) and not all(_reach(row) <= used <= len(row) for row in body):
            width = len(header)
    else:
        names = numbered(used)
        notes.append(f"{name} has no header: its columns are x1 to {names[-1]}.")
    above = found[first - 1]
    skipped = above.line + above.text.count("\n") + 1 if first else found[0].line
    columns = list(zip(*(row for row in body if len(row) >= used), strict=False))
    sample = dict(zip(names, columns or [()] * used, strict=False))
    written = written_names(names, found[0].fields if header else ())
    return Layout(separator, names, header[:used], width, skipped, sample, tuple(notes), written)


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, and so no name."""
    return looks_numeric(cell) or looks_dated(cell)


def _filled_records(text: str, separator: str, last: bool, count: int) -> list[Record]:
    if separator == SPACES:
        text = squeezed(text.encode()).decode()
    filled = (row for row in records(text, separator, last=last) if any(map(str.strip, row.fields)))
    found = list(islice(filled, count))
    return found if found or last else _filled_records(text, separator, True, count)


def _stripped(found: list[Record]) -> Rows:
    return [list(map(str.strip, record.fields)) for record in found]


def _reach(row: Sequence[str]) -> int:
    """The number of fields up to the last one that is filled."""
    reach = len(row)
    while reach and not row[reach - 1]:
        reach -= 1
    return reach


def _separator(text: str, last: bool) -> str:
    """Choose the separator that gives the most lines the same number of fields."""
    best, best_share = NO_SEPARATOR, 0.0
    best_rows: list[Record] = []
    present = [one for one in ("\t", ";", ",", "|", SPACES) if one in text]
    if present == [","] and '"' not in text and "," in text[: text.find("\n")]:
        return ","
    for separator in present:
        settled = best in ",;|" and best_share == 1
        if settled or (separator == SPACES and text.count(SPACES) > 10**6):  # One long text.
            break
        found = _filled_records(text, separator, last, 40)
        widths = [len(record.fields) for record in found if not record.text.startswith("# ")]
        if max(widths, default=0) < 2:
            continue
        width = mode([width for width in widths if width > 1])
        share = widths.count(width) / len(widths)
        if separator == SPACES:
            cells = [cell for record in found[len(found) // 2 :] for cell in record.fields]
            numeric = sum(looks_numeric(cell) and cell[-1] not in ",-" for cell in cells)
            # Words of a sentence are not fields, but numbers divided by spaces and a tab are.
            if numeric == len(cells) and share == best_share and best == "\t":
                best = SPACES if width > len(best_rows[-1].fields) else best
            if 3 * numeric < len(cells) or share < 0.7:
                continue
        if share > best_share:
            best, best_share, best_rows = separator, share, found
    if not best_rows or len(best_rows[0].fields) > 1:
        return best
    # One field on the first line: a title, or else one column whose cells hold commas.
    rows = _stripped(best_rows)
    top = _title_rows(rows, best_rows)
    below = [len(row) for row in rows[top:]]
    if not top or below.count(below[0]) < 0.8 * len(below) or len(below) < 2:
        return NO_SEPARATOR
    named = len(rows[0][0].split()) == 1 and best_rows[1].line == best_rows[0].line + 1
    pairs = below[0] == 2 and best != "\t" and not _heads_values(rows[top], rows[top + 1 :])
    return NO_SEPARATOR if named and pairs else best


def _title_rows(rows: Rows, found: list[Record]) -> int:
    """Count the rows above the table: titles, export details, or names of groups of columns."""
    filled = [len(row) - row.count("") for row in rows]
    width = mode(map(len, reversed(rows)))
    full = max(count for count, row in zip(filled, rows, strict=True) if len(row) == width)
    for top, row in enumerate(rows[: min(len(rows) - 1, 30)]):
        below, fits = rows[top + 1 :], len(row) == width
        near = min(8, len(below))
        apart = found[top + near].line - found[top].line > near
        unnamed_index = len(row) > 1 and not row[0] and full == 2
        sparse = filled[top] <= max(1, full / 2) and filled[top] < full - unnamed_index
        detail = apart and row[0] and filled[top] < full and (not fits or filled[top] <= 2)
        grouped = len(set(row) - {""}) < filled[top + 1] == len(set(below[0])) >= full
        grouped = grouped and len(below) > 2 and _heads_values(below[0], below[1:]) > 1
        if not fits and row[0].startswith("#"):
            continue
        if (sparse or detail or grouped) and not (fits and _is_value_row(row, below)):
            continue
        return top if all(map(_is_remark, rows[:top])) or _is_header(row, below) else 0
    return 0


def _is_remark(row: Sequence[str]) -> bool:
    """Whether a line above rows with no header is clearly not one of them, nor their name."""
    return row[0].startswith(("#", "%")) or (len(row) == 1 and len(row[0].split()) > 2)


def _value_columns(row: Sequence[str], below: Rows) -> Iterator[int]:
    """Those of a row's first columns in which the rows below mostly hold numbers or dates."""
    for index in range(min(len(row), 200)):
        cells = (other[index] for other in below if len(other) > index)
        written = list(islice((cell for cell in cells if not is_missing(cell)), 5))
        if 2 * sum(map(is_value, written)) > len(written):
            yield index


def _is_value_row(row: Sequence[str], below: Rows) -> bool:
    """Whether a row has a number or a date where the rows below have them, and no word there."""
    cells = [row[index] for index in _value_columns(row, below) if not is_missing(row[index])]
    return bool(cells) and all(map(is_value, cells))


def _heads_values(row: Sequence[str], below: Rows) -> int:
    """Count the words that stand above numbers or dates, up to two."""
    cells = (row[index] for index in _value_columns(row, below))
    words = (cell for cell in cells if not is_missing(cell) and not is_value(cell))
    return len(list(islice(words, 2)))


def _is_header(row: Sequence[str], below: Rows) -> bool:
    below = [other for other in below if other != row]
    values = list(filter(is_value, row))
    if not below:
        return not values
    words = _heads_values(row, below)
    if words > 1 or (words and len(values) < 3):
        return True
    if values:  # One stray word among numbers does not make a header.
        return _counts_up(values) and (words == 1 or _recurring(row, below) < 0.5)
    if len(row) == 1 and len(row[0].split()) > 3:
        return False  # A sentence, in a file of them.
    named = [cell for cell in row if cell]
    return _recurring(row, below) <= 0.5 and 2 * len(set(named)) > len(named)


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether cells are names like 0, 1, 2, or years, or a long even series such as wavelengths."""
    if len(cells) < 3 or not all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells):
        return False
    step, *others = {int(after) - int(before) for before, after in pairwise(cells)}
    if others or step <= 0:
        return False
    return len(cells) >= 8 or (step == 1 and re.fullmatch("0|(19|20)..", cells[0]) is not None)


def _recurring(row: Sequence[str], below: Rows) -> float:
    """The share of the columns of repeating values in which a row's cell comes again."""
    votes = []
    for index, cell in enumerate(row[:200]):
        cells = [other[index] for other in below if len(other) > index]
        if cell and (cell in cells or len(set(cells)) <= 0.5 * len(cells)):
            votes.append(cell in cells)
        elif cell.isidentifier() and sum(map(len, cells)) > 3 * (len(cell) + 1) * len(cells):
            votes.append(False)  # One word above sentences is a name.
    return sum(votes) / len(votes) if votes else 0.0


def _is_units(row: Sequence[str], below: Rows) -> bool:
    """Whether a row has words such as ``kg`` above all the numbers, and is unlike the others."""
    if all(cell.strip(":").startswith("--") for cell in row if cell):
        return True  # The rule below a header in Markdown or a database's printout.
    if any(map(is_value, row)) or not (numeric := set(_value_columns(row, below))):
        return False
    words = _heads_values(row, below)
    if words != 1:
        return _recurring(row, below) < 0.5 if words else set(row) <= {"", "-"}
    others = [cell for index, cell in enumerate(row) if index not in numeric]
    bracketed = any(cell.startswith(("(", "[")) for cell in row)
    return bracketed or (bool(others) and all(map(is_missing, others)))
