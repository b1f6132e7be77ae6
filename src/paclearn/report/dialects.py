"""How SQL and Python spell the few operations that a points table needs."""

import unicodedata
from collections.abc import Mapping, Sequence

from paclearn.tables import Label
from paclearn.tables.numerals import MISSING
from paclearn.wording import number

_TRUTHS = (("f", "t"), ("no", "yes"), ("n", "y"))


class Dialect:
    """Spells expressions. A blank number is a value for which every comparison is false."""

    comment: str
    both: str

    def literal(self, value: float) -> str:
        """A number, read back as exactly this double."""
        raise NotImplementedError

    def label(self, value: Label) -> str:
        """A label, with its type."""
        raise NotImplementedError

    def number(self, column: str) -> str:
        """A column as a double, or blank."""
        raise NotImplementedError

    def date_part(self, column: str, start: int, length: int) -> str:
        """The number at a place (from 0) in a date written like 2024-01-31, or blank."""
        raise NotImplementedError

    def among(self, column: str, values: Sequence[str]) -> str:
        """Whether a category, or "" for a blank, is one of these. Never blank itself."""
        raise NotImplementedError

    def is_blank(self, value: str) -> str:
        """Whether a number is blank."""
        raise NotImplementedError

    def floor(self, value: str) -> str:
        """Round down, leaving a blank blank."""
        raise NotImplementedError

    def choice(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        """The value of the first case whose test is true."""
        raise NotImplementedError

    def bracket(self, value: str, low: float | None, high: float | None, blank: float) -> str:
        """The part of a number above ``low`` and up to ``high``; ``blank`` if it is blank."""
        cases = [(self.is_blank(value), self.literal(blank))]
        if high is not None:
            cases.append((f"{value} > {self.literal(high)}", self.literal(high - (low or 0))))
        if low is not None:
            cases.append((f"{value} < {self.literal(low)}", "0"))
            value = f"{value} - {self.literal(low)}"
        return self.choice(cases, value)


class Sql(Dialect):
    """What SQLite and DuckDB have in common."""

    comment = "--"
    both = "AND"

    def __init__(self, levels: Mapping[str, Sequence[str]]) -> None:
        """Take each column's known categories."""
        self.levels = levels

    def literal(self, value: float) -> str:
        # Without an exponent, DuckDB would compute in decimals and SQLite in whole numbers.
        text = number(value)
        return text if "e" in text else f"{text}e0"

    def label(self, value: Label) -> str:
        return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)

    def number(self, column: str) -> str:
        # Blanks such as '' and '?' have no digit. SQLite would cast them to 0.
        name = self._name(column)
        return f"CASE WHEN CAST({name} AS TEXT) GLOB '*[0-9]*' THEN CAST({name} AS DOUBLE) END"

    def date_part(self, column: str, start: int, length: int) -> str:
        text = self._text(column)
        part = f"CAST(SUBSTR({text}, {start + 1}, {length}) AS DOUBLE)"
        return f"CASE WHEN {text} GLOB '[0-9][0-9][0-9][0-9]-*' THEN {part} END"

    def among(self, column: str, values: Sequence[str]) -> str:
        # A database may have read a column of t and f, or of yes and no, as truth values.
        known = {level.lower() for level in self.levels.get(column, ())} - MISSING
        truths = next((pair for pair in _TRUTHS if known <= set(pair)), ())
        values = [
            *values,
            *(
                ("false", "true")[truths.index(one.lower())]
                for one in values
                if one.lower() in truths
            ),
        ]
        spellings = dict.fromkeys(spelling for value in values for spelling in _spellings(value))
        return f"COALESCE({self._text(column)}, '') IN ({', '.join(map(self.label, spellings))})"

    def is_blank(self, value: str) -> str:
        return f"({value}) IS NULL"

    def floor(self, value: str) -> str:
        return f"FLOOR({value})"

    def choice(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        whens = " ".join(f"WHEN {test} THEN {value}" for test, value in cases)
        return f"CASE {whens} ELSE {otherwise} END"

    def _name(self, column: str) -> str:
        return '"' + column.replace('"', '""') + '"'

    def _text(self, column: str) -> str:
        return f"TRIM(CAST({self._name(column)} AS TEXT))"


def _spellings(value: str) -> list[str]:
    """The ways in which a database may hold one category."""
    if value in {"true", "false"}:
        return [value, value.title(), value.upper(), str(int(value == "true"))]
    if value.isascii() and value.removeprefix("-").isdigit() and value == str(int(value)):
        return [value, f"{value}.0"]
    return [value, unicodedata.normalize("NFD", value), value.replace(" ", "\xa0")]


class Python(Dialect):
    """Expressions over the helpers that the exported function defines; a blank is NaN."""

    comment = "#"
    both = "and"

    def literal(self, value: float) -> str:
        return number(value) if abs(value) < 2**53 else repr(float(value))

    def label(self, value: Label) -> str:
        return repr(value)

    def number(self, column: str) -> str:
        return f"number({column!r})"

    def date_part(self, column: str, start: int, length: int) -> str:
        return f"float(text({column!r})[{start}:{start + length}] if dated({column!r}) else 'nan')"

    def among(self, column: str, values: Sequence[str]) -> str:
        return f"category({column!r}) in {list(values)!r}"

    def is_blank(self, value: str) -> str:
        return f"isnan({value})"

    def floor(self, value: str) -> str:
        return f"(({value}) // 1)"

    def choice(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        return f"({''.join(f'{value} if {test} else ' for test, value in cases)}{otherwise})"
