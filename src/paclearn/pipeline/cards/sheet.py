"""A card file's lines as a spreadsheet saved them, and the mistakes found in them."""

import csv
import io
import math
import re
import zlib
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from paclearn.errors import InputError, suggestion
from paclearn.model.file import MAX_BYTES
from paclearn.model.model import Model
from paclearn.pipeline.cards.words import Phrases, unquoted
from paclearn.pipeline.cards.writing import KEYS, ORIGINAL, PACKED
from paclearn.stored import from_plain
from paclearn.tables import read
from paclearn.tables.sources import Source

_HEADINGS = ("column", "when", "points", "class", "notes")
_MOST_PROBLEMS = 12


class SheetLine(NamedTuple):
    """A line's number, as a spreadsheet counts, and its cells."""

    line: int
    column: str
    when: str
    points: str
    label: str
    notes: str


@dataclass
class Sheet(Phrases):
    """Gathers the mistakes of all the lines, so that one run names them all."""

    name: str
    entries: list[SheetLine] = field(default_factory=list)
    multiplies: bool = False
    problems: list[tuple[int, str]] = field(default_factory=list)

    @classmethod
    def of(cls, path: Path) -> "Sheet":
        """Read a CSV file or a workbook. An empty first cell repeats the one above it."""
        records, separator = _records(path)
        filled = [(line, cells) for line, cells in records if any(cells)]
        top = next((at for at, (_, cells) in enumerate(filled) if _is_header(cells)), None)
        if top is None:
            raise InputError(
                f"{path.name} is not a card: no line has the headings column, when and points. "
                "Add them, or start from show MODEL --as card."
            )
        header = [cell.lower() for cell in filled[top][1]]
        sheet = cls(separator == ",", path.name)
        for line, cells in filled[top + 1 :]:
            named = dict(zip(header, cells, strict=False))
            entry = SheetLine(line, *(named.get(heading, "") for heading in _HEADINGS))
            if any(cells[len(header) :]):
                sheet.refuse(entry, "it has too many cells. Quote a cell that holds a comma")
            elif entry.column or entry.when or entry.points:
                above = sheet.entries[-1].column if sheet.entries else ""
                column = entry.column or above
                known = column.lower() if column.lower() in KEYS else column
                sheet.entries.append(entry._replace(column=known))
                if column.startswith("(") and known not in KEYS and column.endswith(")"):
                    sheet.refuse(entry, f"{column} is unknown. {suggestion(column, KEYS)}")
        sheet.check()
        return sheet

    def under(self, key: str) -> list[SheetLine]:
        """The lines of one setting."""
        return [entry for entry in self.entries if entry.column == key]

    def setting(self, key: str) -> SheetLine | None:
        """The one line of a setting, with its value in both of the cells where it may be typed."""
        if not (entries := self.under(key)):
            return None
        first, *more = entries
        for entry in [*more, *[first] * bool(first.when and first.points)]:
            self.refuse(entry, f"{key} has two values. Keep one")
        return first._replace(when=first.when or first.points, points=first.when or first.points)

    def required(self, key: str, example: str) -> SheetLine:
        """A setting that the card cannot do without."""
        if (entry := self.setting(key)) is None:
            raise InputError(f"{self.name} has no {key}. Add a line such as: {key},{example}")
        return entry

    def points(self, entry: SheetLine) -> float:
        """The number in a line's cell of points, whose mark is decimal unless another one is."""
        other = "," if "." in entry.points else "."
        mixed = any(other in one.points for one in self.entries)
        doubtful = mixed or (other == "," and entry.points.endswith("0"))
        points = self.number(entry.points, may_group=doubtful)
        if self.multiplies and points <= 0:
            raise InputError("this card multiplies, so a factor must be above 0. For none, give 1")
        return math.log(points) if self.multiplies else points

    def original(self) -> Model | None:
        """The model that the card was made from, if any."""
        if not (parts := self.under(ORIGINAL)):
            return None
        try:
            packed = b64decode("".join(part.notes.removeprefix(PACKED) for part in parts))
            text = zlib.decompressobj().decompress(packed, MAX_BYTES)
            return from_plain(msgspec.json.decode(text), Model)
        except (ValueError, TypeError, zlib.error, msgspec.DecodeError) as error:
            raise InputError(
                f"{self.name}, line {parts[0].line}: the copy of the original model is damaged. "
                "Take this line again from show MODEL --as card."
            ) from error

    def refuse(self, entry: SheetLine, problem: str) -> None:
        """Note a mistake."""
        self.problems.append((entry.line, problem if problem[-1] in ".?" else f"{problem}."))

    @contextmanager
    def reading(self, entry: SheetLine) -> Iterator[None]:
        """Put down any `InputError` to a line, and carry on."""
        try:
            yield
        except InputError as error:
            self.refuse(entry, error.for_command_line)

    def check(self) -> None:
        """Stop if any mistake was noted."""
        lines = [f"{self.name}, line {at}: {what}" for at, what in sorted(set(self.problems))]
        if more := len(lines[_MOST_PROBLEMS:]):
            lines[_MOST_PROBLEMS:] = [f"There are {more:,} more."]
        if lines:
            raise InputError("\n".join(lines))


def _is_header(cells: list[str]) -> bool:
    return set(_HEADINGS[:3]) <= {unquoted(cell).lower() for cell in cells if '"' not in cell}


def _records(path: Path) -> tuple[list[tuple[int, list[str]]], str]:
    """Each row's number and cells, and what parts them.

    The reader of tables would drop a line that looks like a total, and refuse short ones.
    """
    source = Source(path.name, path.expanduser())
    if source.first_bytes().startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        table = read(path)
        rows = [table.names, *zip(*map(table.texts, table.names), strict=True)]
        numbers = [0, *(int(re.sub(r"\D", "", table.place(row))) for row in range(len(table)))]
        return [(line, _tidy(row)) for line, row in zip(numbers, rows, strict=True)], ","
    text = b"".join(chunk for chunk, _ in source.chunks()).decode()
    found = re.search(r'(?im)^[" ]*(?:column|when|points)[" ]*([,;\t|])', text)
    separator = found[1] if found else ","
    try:
        lines = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return list(enumerate(map(_tidy, lines), 1)), separator
    except csv.Error as error:
        raise InputError(f"{path.name} is not a card: {error}.") from error


def _tidy(cells: "list[str] | tuple[str | None, ...]") -> list[str]:
    """Take off the apostrophe that marks text, and straighten the quotes that typing curls."""
    texts = [(cell or "").strip().removeprefix("'") for cell in cells]
    return [text if '"' in text else re.sub("[“”„]", '"', text) for text in texts]
