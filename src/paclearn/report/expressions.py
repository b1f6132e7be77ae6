"""A sum of terms as an expression, with the very floating-point steps that `predict` takes."""

from paclearn.errors import InputError
from paclearn.features.base import Category, Feature, Number
from paclearn.features.dates import Date, Month, Weekday
from paclearn.features.transforms import Bit, Image, Product
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.report.dialects import Dialect
from paclearn.wording import harmless


def total(dialect: Dialect, lines: Sum) -> str:
    """Spell a sum in brackets, each term on a line under its own words."""
    text = [f"(\n    {dialect.literal(lines.start)}"]
    for term, points in zip(lines.terms, lines.points, strict=True):
        text.append(f"    {dialect.comment} {harmless(str(term))}")
        text.append(f"    + {_earned(dialect, term, dialect.literal(points))}")
    return "\n".join([*text, ")"])


def _earned(dialect: Dialect, term: Term, points: str) -> str:
    match term:
        case Conjunction(conditions):
            tests = f" {dialect.both} ".join(_test(dialect, one) for one in conditions)
            return dialect.choice([(tests, points)], "0") if tests else points
        case Amount(feature, per, low, high, blank):
            filled = 0.0
            if blank is not None:
                filled = blank if high is None else min(blank, high)
                filled = filled if low is None else max(filled, low) - low
            amount = dialect.bracket(_value(dialect, feature), low, high, filled)
            return f"{points} * ({amount} / {dialect.literal(per)})"
    raise _unknown(term)


def _test(dialect: Dialect, condition: Condition) -> str:
    match condition:
        case Between(feature, low, high, includes_high):
            ends = ((">=", low), ("<=" if includes_high else "<", high))
            value = _value(dialect, feature)
            tests = [
                f"{value} {sign} {dialect.literal(end)}" for sign, end in ends if end is not None
            ]
            return f" {dialect.both} ".join(tests) or f"not {dialect.is_blank(value)}"
        case Among(column, values, negated):
            return "not " * negated + dialect.among(column, values)
        case Blank(Category(column), negated):
            return "not " * negated + dialect.among(column, [""])
        case Blank(feature, negated):
            return "not " * negated + dialect.is_blank(_value(dialect, feature))
    raise _unknown(condition)


def _value(dialect: Dialect, feature: Feature) -> str:
    match feature:
        case Number(column):
            return dialect.number(column)
        case Product(left, right):
            return f"({dialect.number(left)} * {dialect.number(right)})"
        case Bit(column, place):
            shifted = dialect.floor(f"{dialect.number(column)} / {dialect.literal(2.0**place)}")
            return _remainder(dialect, shifted, 2)
        case Image(pixels, width, measure):
            cells = list(map(dialect.number, pixels))
            if measure != "ink":
                rows = [cells[first : first + width] for first in range(0, len(cells), width)]
                rows = [row[::-1] for row in rows] if measure.startswith("left") else rows[::-1]
                mirror = (cell for row in rows for cell in row)
                cells = [f"abs({one} - {other})" for one, other in zip(cells, mirror, strict=True)]
            return f"(({' + '.join(cells)}) / {dialect.literal(len(cells))})"
        case Month(column):
            return dialect.date_part(column, 5, 2)
        case Date(column):
            return _days(dialect, column)
        case Weekday(column):
            return f"({_remainder(dialect, f'({_days(dialect, column)} + 3)', 7)} + 1)"
    raise _unknown(feature)


def _remainder(dialect: Dialect, value: str, divisor: int) -> str:
    """The remainder from 0 up, also of a negative number, where SQL's own would be negative."""
    return f"({value} - {divisor} * {dialect.floor(f'{value} / {divisor}')})"


def _days(dialect: Dialect, column: str) -> str:
    """Days from 1970-01-01, by counting years from March so that leap days come last."""
    year, month, day = (dialect.date_part(column, *place) for place in ((0, 4), (5, 2), (8, 2)))
    early = dialect.choice([(f"{month} < 3", "1")], "0")
    years, months = f"({year} - {early})", f"({month} + 12 * {early} - 3)"
    fourth, hundredth, four_hundredth = (dialect.floor(f"{years} / {n}") for n in (4, 100, 400))
    in_months = dialect.floor(f"(153 * {months} + 2) / 5")
    leap_days = f"{fourth} - {hundredth} + {four_hundredth}"
    return f"(365 * {years} + {leap_days} + {in_months} + {day} - 719469)"


def _unknown(part: object) -> InputError:
    return InputError(f'"{part}" cannot be exported. Use paclearn predict for this model.')
