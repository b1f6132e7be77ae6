"""How each language spells the few operations that a points table needs."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from paclearn.tables.numerals import MISSING
from paclearn.wording import number


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """Patterns for `str.format`. A blank number is a value for which no comparison is true.

    Those that read a cell take its column's ``{name}``, and give it as a ``number``, as whole
    ``days`` since 1970 in UTC, as a ``month``, as ``minutes`` after midnight, or as a ``category``,
    which is "" for a blank. ``loose`` gives a category's `loose_key`.
    """

    name: Callable[[str], str]
    string: Callable[[str], str]
    comment: str
    double: Callable[[float], str] = number
    truths: tuple[str, str] = ("False", "True")
    null: str
    blank: str
    both: str
    either: str
    negation: str
    among: str
    is_blank: str
    floor: str
    absolute: str = "abs({})"
    exp: str
    largest: str | None = None
    case: str
    cases: str = "({}{})"
    number: str = "number({name})"
    days: str = "days({name})"
    month: str = "month({name})"
    minutes: str = "minutes({name})"
    category: str = "category({name})"
    loose: str | None = None


@dataclass(frozen=True, kw_only=True)
class SqlDialect(Dialect):
    """SQL has no helper functions, so it also spells the tests for cells that it cannot read.

    ``stop`` raises an error with a message, unless that is NULL. ``presence`` raises one if any
    of some columns is missing, where naming them is not enough.
    """

    not_a_number: str
    maybe_thousands: str
    not_a_date: str
    not_a_time: str
    stop: str
    presence: str = ""


def _quoting(mark: str) -> Callable[[str], str]:
    return lambda text: mark + text.replace(mark, 2 * mark) + mark


def _with_exponent(value: float) -> str:
    """Without one, DuckDB would compute in decimals and SQLite in whole numbers."""
    return text if "e" in (text := number(value)) else f"{text}e0"


def _script_string(text: str) -> str:
    """A string that cannot end the script element that holds it."""
    return json.dumps(text).replace("<", "\\u003c")


_TEXT = "TRIM(CAST({name} AS TEXT))"
_STRING = _quoting("'")
_FILLED = f"LOWER({_TEXT}) NOT IN ({', '.join(map(_STRING, sorted(MISSING)))})"
_RAW = "CAST({name} AS TEXT)"
_CATEGORY = f"COALESCE(TRIM({_RAW}, ' \t\xa0'), '')"
_DATED = f"{_RAW} LIKE '____-__-__%'"
_CLOCK = f"CASE WHEN {_TEXT} LIKE '_:%' THEN '0' ELSE '' END || {_TEXT}"
_DOTTED = f"{_TEXT} LIKE '%_.___' AND LTRIM({_TEXT}, '-') NOT LIKE '0%'"


def _whole(start: int, length: int, text: str = _RAW) -> str:
    return f"CAST(SUBSTR({text}, {start}, {length}) AS INTEGER)"


def _calendar() -> list[str]:
    """The day, month and minute in UTC, from text, as the databases share no date function.

    Years are counted from March, so that leap days come last.
    """
    year, month, day, hour, minute = map(_whole, (1, 6, 9, 12, 15), (4, 2, 2, 2, 2))
    zone = f"LTRIM(SUBSTR({_RAW}, 17), '0123456789:. ')"
    zoned, local = f"SUBSTR({zone}, 1, 1) IN ('+', '-')", f"60 * {hour} + {minute}"
    digits = _whole(1, 5, f"REPLACE({zone}, ':', '') || '00'")
    moved = f"({digits} * -1 + {_whole(1, 3, zone)} * 40 + {local} + 1440)"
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
    clock = f"{_CLOCK} LIKE '__:__%' THEN 60 * {_whole(1, 2, _CLOCK)} + {_whole(4, 2, _CLOCK)}"
    parts = (days, f"{months} % 12 + 1", f"{timed} WHEN {clock}")
    return [f"CASE WHEN {_DATED} THEN {part} END" for part in parts]


_DAYS, _MONTH, _MINUTES = _calendar()
_HAS_DIGIT = f"{_TEXT} GLOB '*[0-9]*'"

PORTABLE = SqlDialect(
    name=_quoting('"'),
    string=_STRING,
    comment="-- {}",
    double=_with_exponent,
    null="NULL",
    blank="NULL",
    both=" AND ",
    either=" OR ",
    negation="NOT ({})",
    among="{} IN ({})",
    is_blank="({}) IS NULL",
    floor="FLOOR({})",
    exp="EXP({})",
    case="WHEN {test} THEN {value} ",
    cases="CASE {}ELSE {} END",
    # By way of text, a 32-bit float is the decimal that it prints as. SQLite would lose digits.
    number=(
        "CASE WHEN TYPEOF({name}) = 'real' THEN CAST({name} AS DOUBLE) "
        f"WHEN {_HAS_DIGIT} THEN CAST({_TEXT} AS DOUBLE) END"
    ),
    days=_DAYS,
    month=_MONTH,
    minutes=_MINUTES,
    category=_CATEGORY,
    loose=f"LOWER(REPLACE(REPLACE({_CATEGORY}, '_', ' '), '  ', ' '))",
    maybe_thousands=f"TYPEOF({{name}}) IN ('text', 'VARCHAR') AND {_DOTTED}",
    not_a_time=f"{_FILLED} AND NOT ({_CLOCK} LIKE '__:__%' "
    f"AND LTRIM({_TEXT}, '0123456789:.') = '')",
    # SQLite casts 12 kg to 12, and any word to 0.
    not_a_number=f"CASE WHEN {_HAS_DIGIT} THEN CAST({_TEXT} AS DOUBLE) <> {_TEXT} "
    f"ELSE {_FILLED} END",
    not_a_date=f"{_FILLED} AND (SUBSTR({_RAW}, 6, 2) NOT BETWEEN '01' AND '12' "
    f"OR SUBSTR({_RAW}, 9, 2) NOT BETWEEN '01' AND '31' "
    f"OR NOT ({_RAW} LIKE '____-__-__' OR {_RAW} LIKE '____-__-_____:__%' "
    f"AND LTRIM(SUBSTR({_RAW}, 17), '0123456789:.+- ') IN ('', 'Z', 'UTC')))",
    # The one function whose error, in both databases, repeats its argument.
    stop="JSON_EXTRACT('0', '$ ' || {})",
    # Comments nest in DuckDB, which does not take backquotes.
    presence="/* For SQLite alone: /* */ WHEN 0 * (0 IN ({})) THEN NULL -- */",
)
"""SQLite and DuckDB at once."""

SQLITE = replace(PORTABLE, name=_quoting("`"), presence="", largest="MAX({}, -9e999)")
"""SQLite reads a missing column's name in double quotes as a string, but never in backquotes."""

DUCKDB = replace(PORTABLE, presence="", largest="GREATEST({})")
POSTGRES = replace(
    DUCKDB,
    double=lambda value: f"{number(value)}::float8",
    # Beyond these ends it raises an error.
    exp="EXP(LEAST(GREATEST({}, -700), 700))",
    number=f"CASE WHEN {_TEXT} ~ '[0-9]' THEN {_TEXT}::float8 END",
    not_a_number=f"{_TEXT} !~ '[0-9]' AND {_FILLED}",
    maybe_thousands=f"pg_typeof({{name}})::text ~ 'text|char' AND {_DOTTED}",
    stop="({})::float8",
)
DATABASES = {None: PORTABLE, "sqlite": SQLITE, "duckdb": DUCKDB, "postgres": POSTGRES}

PYTHON = Dialect(
    name=repr,
    string=repr,
    double=lambda value: repr(float(value)),
    comment="# {}",
    null="None",
    blank="nan",
    both=" and ",
    either=" or ",
    negation="not ({})",
    among="{} in [{}]",
    is_blank="isnan({})",
    floor="(({}) // 1)",
    exp="exp(min({}, 700))",
    largest="max([{}])",
    loose="loose({name})",
    case="{value} if {test} else ",
)
JAVASCRIPT = Dialect(
    name=_script_string,
    string=_script_string,
    comment="",
    truths=('"False"', '"True"'),
    null="null",
    blank="NaN",
    both=" && ",
    either=" || ",
    negation="!({})",
    among="[{1}].includes({0})",
    is_blank="isNaN({})",
    floor="Math.floor({})",
    absolute="Math.abs({})",
    exp="Math.exp({})",
    largest="Math.max({})",
    case="{test} ? {value} : ",
)
