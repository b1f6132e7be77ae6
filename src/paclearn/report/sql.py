"""A model as one SQL expression, which stops at any cell that it cannot read as `predict` does."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from paclearn.errors import InputError
from paclearn.report.expressions import Writer
from paclearn.tables.numerals import MISSING
from paclearn.tables.spellings import loose_key
from paclearn.wording import number

# SQL has no portable way to name a total, so each class's is repeated for every other class.
_MOST_CLASSES = 30
# The databases refuse an expression that is nested 1,000 deep.
_MOST_TERMS = 900
_FOLDING_BLOCKS = (range(0xA0, 0x3400), range(0xA600, 0x10800), range(0x1F100, 0x1FC00))
_MATHEMATICAL_LETTERS = "BETWEEN 119808 AND 120831"  # There are too many to list.
_CODE = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")


def _quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _whole(text: str, start: int, length: int) -> str:
    return f"CAST(SUBSTR({text}, {start}, {length}) AS INTEGER)"


_RAW = "CAST({name} AS TEXT)"
_TEXT = f"TRIM({_RAW})"
_FILLED = f"LOWER({_TEXT}) NOT IN ({', '.join(map(_quoted, sorted(MISSING)))})"
_HAS_DIGIT = f"{_TEXT} GLOB '*[0-9]*'"
_DOTTED = f"{_TEXT} LIKE '%_.___' AND LTRIM({_TEXT}, '-') NOT LIKE '0%'"
_CLOCK = f"CASE WHEN {_TEXT} LIKE '_:%' THEN '0' ELSE '' END || {_TEXT}"


def _calendar() -> list[str]:
    """The day, month and minute in UTC, from text, and the test for text that is no date.

    The databases share no date function. Years are counted from March, so leap days come last.
    """
    year, month, day, hour, minute = map(_whole, [_RAW] * 5, (1, 6, 9, 12, 15), (4, 2, 2, 2, 2))
    zone = f"LTRIM(SUBSTR({_RAW}, 17), '0123456789:. ')"
    zoned, local = f"SUBSTR({zone}, 1, 1) IN ('+', '-')", f"60 * {hour} + {minute}"
    digits = _whole(f"REPLACE({zone}, ':', '') || '00'", 1, 5)
    moved = f"({digits} * -1 + {_whole(zone, 1, 3)} * 40 + {local} + 1440)"
    shift = f"CASE WHEN {zoned} THEN FLOOR({moved} / 1440) - 1 ELSE 0 END"
    years = f"({year} - 1 + FLOOR(({month} + 9) / 12))"
    leap_days = f"FLOOR({years} / 4) - FLOOR({years} / 100) + FLOOR({years} / 400)"
    in_months = f"FLOOR((153 * (({month} + 9) % 12) + 2) / 5)"
    days = f"{shift} + 365 * {years} + {leap_days} + {in_months} + {day} - 719469"
    leap = f"{year} % 4 = 0 AND ({year} % 100 > 0 OR {year} % 400 = 0)"
    length = (
        f"CASE WHEN {month} IN (4, 6, 9, 11) THEN 30 WHEN {month} <> 2 THEN 31 "
        f"WHEN {leap} THEN 29 ELSE 28 END"
    )
    months = f"(CASE {shift} + {day} WHEN 0 THEN 10 WHEN {length} + 1 THEN 0 ELSE 11 END + {month})"
    timed = (
        f"CASE WHEN {zoned} THEN {moved} % 1440 WHEN LENGTH({_RAW}) > 10 THEN {local} ELSE 0 END"
    )
    clock = f"{_CLOCK} LIKE '__:__%' THEN 60 * {_whole(_CLOCK, 1, 2)} + {_whole(_CLOCK, 4, 2)}"
    parts = (days, f"{months} % 12 + 1", f"{timed} WHEN {clock}")
    no_date = (
        f"CASE WHEN NOT ({_RAW} LIKE '____-__-__' OR {_RAW} LIKE '____-__-_____:__%') "
        f"OR LTRIM({_RAW}, '0123456789:.+- T') NOT IN ('', 'Z', 'UTC') THEN {_FILLED} "
        f"ELSE {month} NOT BETWEEN 1 AND 12 OR {day} NOT BETWEEN 1 AND {length} "
        f"OR SUBSTR({_RAW}, 12, 2) > '23' OR SUBSTR({_RAW}, 15, 2) > '59' END"
    )
    return [*(f"CASE WHEN {_RAW} LIKE '____-__-__%' THEN {part} END" for part in parts), no_date]


class SqlWriter(Writer):
    """Writes for SQLite and DuckDB at once, and knows the ways in which they may hold a cell.

    SQL has no helper functions, so it also spells the tests for cells that it cannot read.
    ``stop`` raises an error with a message, unless that is NULL. ``presence`` raises one if any
    of some columns is missing, where naming them is not enough.
    """

    comment, name_mark = "-- {}", '"'
    null, blank, is_blank = "NULL", "NULL", "({}) IS NULL"
    both, either, negation, one_of = " AND ", " OR ", "NOT ({})", "{} IN ({})"
    floor, exp, largest = "FLOOR({})", "EXP({})", ""
    case, cases = "WHEN {test} THEN {value} ", "CASE {}ELSE {} END"
    # By way of text, a 32-bit float is the decimal that it prints as. SQLite would lose digits.
    number = (
        "CASE WHEN TYPEOF({name}) = 'real' THEN CAST({name} AS DOUBLE) "
        f"WHEN {_HAS_DIGIT} THEN CAST({_TEXT} AS DOUBLE) END"
    )
    days, month, minutes, not_a_date = _calendar()
    category = f"COALESCE(TRIM({_RAW}, ' \t\xa0'), '')"
    loose = f"LOWER(REPLACE(REPLACE({category}, '_', ' '), '  ', ' '))"
    # SQLite casts 12 kg to 12, and any word to 0.
    not_a_number = (
        f"CASE WHEN {_HAS_DIGIT} THEN CAST({_TEXT} AS DOUBLE) <> {_TEXT} ELSE {_FILLED} END"
    )
    not_a_time = (
        f"{_FILLED} AND NOT ({_CLOCK} LIKE '__:__%' AND LTRIM({_TEXT}, '0123456789:.') = '' "
        f"AND SUBSTR({_CLOCK}, 4, 2) <= '59')"
    )
    maybe_thousands = f"TYPEOF({{name}}) IN ('text', 'VARCHAR') AND {_DOTTED}"
    first_code, matches, any_letter = "COALESCE(UNICODE({}), 0)", "GLOB", "?"
    # The one function whose error, in both databases, repeats its argument.
    stop = "JSON_EXTRACT('0', '$ ' || {})"
    # Comments nest in DuckDB, which does not take backquotes.
    presence = "/* For SQLite alone: /* */ WHEN 0 * (0 IN ({})) THEN NULL -- */"

    def string(self, text: str) -> str:
        return _quoted(text)

    def double(self, value: float) -> str:
        """Without an exponent, DuckDB would compute in decimals and SQLite in whole numbers."""
        return text if "e" in (text := number(value)) else f"{text}e0"

    def name(self, column: str) -> str:
        return _quoted(self.styles[column].header or column, self.name_mark)

    def expressions(self) -> dict[str, str]:
        """Each output, behind the checks of its row."""
        if len(self.sums) > _MOST_CLASSES or any(len(one.terms) > _MOST_TERMS for one in self.sums):
            raise InputError(
                f"SQL takes at most {_MOST_CLASSES} classes of {_MOST_TERMS} terms each. "
                "Use --as python for this model."
            )
        outputs = self.outputs([self.total(one) for one in self.sums])
        if not self.styles:
            return outputs
        checks = "\n    ".join(["CASE", *self._checks(), "WHEN 0 = 1 THEN ''"])
        stop = self.stop.format(f"{checks}\nEND")
        lead = f"-- Stop at a cell that cannot be read.\nCASE WHEN {stop} IS NULL THEN"
        return {name: f"({lead}\n{output}\nEND)" for name, output in outputs.items()}

    def _checks(self) -> Iterator[str]:
        present = []
        for column, style in self.styles.items():
            for test, rule in self._rules(column).items():
                yield f"WHEN {test} THEN {_quoted(f'{column} must be {rule}')}"
            if not re.search(r"/\*|\*/", name := style.header or column):
                present.append(_quoted(name, "`"))
            elif self.presence:  # No comment can hold this name.
                test = self.is_one_of(self.category, column, [name.strip()])
                yield f"WHEN {test} THEN {_quoted(f'no such column: {column}')}"
        if self.presence and present:
            yield self.presence.format(", ".join(present))

    def _rules(self, column: str) -> dict[str, str]:
        """The tests for a cell that cannot be read, each with what the cell must be."""
        if (kind := self.kind(column)) == "category":
            return {self._disguised(column): "written as in training, in plain letters and spaces"}
        rules = {
            "number": {self.not_a_number: "a plain number"},
            "date": {self.not_a_date: "written like 2024-01-31"},
            "time": {self.not_a_time: "written like 17:30"},
        }[kind]
        if kind == "number" and self.styles[column].mark == ",":
            rules[self.maybe_thousands] = "a plain number, and not text"
        return {self.cell(pattern, column): rule for pattern, rule in rules.items()}

    def _disguised(self, column: str) -> str:
        """Whether an unknown cell may be a known category, in a form that SQL cannot fold.

        Such a cell has only the known categories' letters and their look-alikes, and has a
        look-alike, a control character or a space too many. Or it mixes cases beyond A to Z.
        """
        levels, cell = self.levels.get(column, ()), self.cell(self.loose, column)
        known = " ".join(["0", *self.meanings(column), *levels])
        known = "".join(_spellings(known, loose=True))
        plain = set(filter(str.isprintable, known))
        alike = {letter for letter, folded in _folded_letters().items() if folded in known} - plain
        alphabets = (_quoted("".join(sorted(letters))) for letters in (plain, plain | alike))
        other, beyond = (self.first_code.format(f"LTRIM({cell}, {one})") for one in alphabets)
        mixed = "".join(
            f" OR LENGTH({cell}) = {len(key)} AND {cell} {self.matches} {self._in_any_case(key)}"
            for key in (level.lower() for level in levels)
            if any(not letter.isascii() and letter != letter.upper() for letter in key)
        )
        return (
            f"NOT {self.among(column, [*levels, ''])} AND (({other} > 0 OR ' ' || {cell} || ' ' "
            f"LIKE '%  %') AND {beyond} < 32 OR {other} {_MATHEMATICAL_LETTERS}{mixed})"
        )

    def _in_any_case(self, text: str) -> str:
        cases = (f"[{one}{one.upper()}]" if one.isalnum() else self.any_letter for one in text)
        return _quoted("".join(cases))

    def is_one_of(self, pattern: str, column: str, texts: Sequence[str]) -> str:
        loose = pattern == self.loose
        known = (
            level for level in self.levels.get(column, ()) if loose and loose_key(level) in texts
        )
        texts = [*texts, *(level.replace("_", " ").replace("  ", " ") for level in known)]
        spellings = dict.fromkeys(one for text in texts for one in _spellings(text, loose=loose))
        tests = [super().is_one_of(pattern, column, list(spellings))]
        # A decimal type pads a code with zeros, and a file may have had some before it.
        stems = [one if "." in one else f"{one}." for one in texts if _CODE.fullmatch(one)]
        digits = [one for one in texts if loose and one.isdigit() and one != "0"]
        for trim, own in (("RTRIM", stems), ("LTRIM", digits)):
            if own:
                trimmed = f"{trim}({pattern}, '0')"
                tests.append(super().is_one_of(trimmed, column, list(dict.fromkeys(own))))
        return self.either.join(tests)


class SqliteWriter(SqlWriter):
    """SQLite reads a missing column's name in double quotes as a string, but not in backquotes."""

    name_mark, presence, largest = "`", "", "MAX({}, -9e999)"


class DuckdbWriter(SqlWriter):
    presence, largest = "", "GREATEST({})"


class PostgresWriter(DuckdbWriter):
    exp = "EXP(LEAST(GREATEST({}, -700), 700))"  # Beyond these ends it raises an error.
    number = f"CASE WHEN {_TEXT} ~ '[0-9]' THEN {_TEXT}::float8 END"
    not_a_number = f"{_TEXT} !~ '[0-9]' AND {_FILLED}"
    maybe_thousands = f"pg_typeof({{name}})::text ~ 'text|char' AND {_DOTTED}"
    first_code, matches, any_letter, stop = "ASCII({})", "SIMILAR TO", "_", "({})::float8"

    def double(self, value: float) -> str:
        return f"{number(value)}::float8"


DATABASES = {
    None: SqlWriter,
    "sqlite": SqliteWriter,
    "duckdb": DuckdbWriter,
    "postgres": PostgresWriter,
}


@cache
def _folded_letters() -> dict[str, str]:
    """The characters that `loose_key` reads as others, beyond lowering them: full-width, say."""
    letters = (chr(code) for block in _FOLDING_BLOCKS for code in block)
    folded = ((one, unicodedata.normalize("NFKC", one).casefold()) for one in letters)
    return {one: key for one, key in folded if key != one.lower()}


def _spellings(text: str, *, loose: bool) -> list[str]:
    """Databases do not join accents, and some lower only the letters from A to Z."""
    cases = (
        (text, text.lower(), text.upper(), text.title(), text.capitalize()) if loose else (text,)
    )
    forms = [unicodedata.normalize(form, one) for one in cases for form in ("NFC", "NFD")]
    forms += [one.replace(" ", "\xa0") for one in forms]
    return [one.encode().lower().decode() for one in forms] if loose else forms
