"""Names, numbers and ranges, written so that no spreadsheet changes them, and read as typed."""

import json
import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from paclearn.errors import InputError
from paclearn.features.base import Category, Feature, just_below
from paclearn.features.dates import Date, Month, TimeOfDay, Weekday
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.terms import Amount
from paclearn.tables.units import CLOCK, with_unit
from paclearn.wording import listed, number

_EPOCH = date(1970, 1, 1)
_KEYWORDS = re.compile(r"\b(and|or|is|not|blank|anything|otherwise)\b", re.IGNORECASE)
_BARE = re.compile(r"[^\W\d_]\w*(?:[ ./-]\w+)*|0|-?[1-9][0-9]{0,8}")
_TAKEN_FOR_A_DATE = re.compile(r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W?\d")
MADE_A_DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b.*|\d\d?[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3,4}[-. ]+\d\d"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SIGNS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "–": "-", "—": "-", "\xa0": " "})

_LOW = r"(?:(?:>=|at least|from|between) ?(?P<low>.+?)"
_LOW += r"|(?:>|more than|over|above|after) ?(?P<over>.+?))"
_HIGH = r"(?:(?:<=|up to|at most) ?(?P<high>.+?)"
_HIGH += r"|(?:<|below|under|less than|before) ?(?P<below>.+?))"
_UPWARD = r"(?P<low>.+?)(?: ?\+| (?:or|and) (?:more|over|above|higher|later|older))"
_RANGES = [
    re.compile(pattern)
    for pattern in (
        r"(?:exactly |= ?)?(?P<only>.+)",
        r"(?P<high>.+) (?:or|and) (?:less|fewer|under|below|lower|earlier|younger)",
        r"(?P<low>[\d.,]+) ?- ?(?P<high>[\d.,]+)",
        r"(?P<low>-?\d+) or (?P<high>-?\d+)",
        _HIGH,
        *(
            start + end
            for start in (_UPWARD, _LOW, r"(?P<low>.+?)")
            for end in ("", f",? (?:to |but |and )?{_HIGH}", r" (?:to|and) (?P<high>.+)")
        ),
    )
]
_SLOPE = re.compile(
    r"(?:for each|per) (?P<per>.+?)(?:,? (?:above|from|between) (?P<low>.+?))?"
    r"(?:,? (?:up to|to|and) (?P<high>.+?))?(?: \(read a blank as (?P<blank>.+)\))?"
)


def text_words(text: object) -> str:
    """A name or a category, in quotes if it could be taken for a formula, a date or a keyword.

    >>> [text_words(one) for one in ("net income", "7", "007", "1-2", "=A1", "Sep 2", "a or b")]
    ['net income', '7', '"007"', '"1-2"', '"=A1"', '"Sep 2"', '"a or b"']
    """
    text = str(text)
    bare = _BARE.fullmatch(text) and not _KEYWORDS.search(text)
    return (
        text if bare and not _TAKEN_FOR_A_DATE.match(text) else json.dumps(text, ensure_ascii=False)
    )


def unquoted(words: str) -> str:
    """Undo `text_words`."""
    try:
        return str(json.loads(words, strict=False)) if words.startswith('"') else words
    except ValueError:
        raise InputError(f"{words} has a stray quotation mark. Close it, or drop it") from None


def split(words: str, separator: str) -> list[str]:
    """Split at a pattern, but not inside quotation marks."""
    parts = [""]
    for piece in re.split(r'("(?:[^"\\]|\\.)*")', words):
        first, *more = [piece] if piece[:1] == '"' else re.split(f"(?i){separator}", piece)
        parts[-1:] = [parts[-1] + first, *more]
    return [part.strip() for part in parts]


def number_words(value: float) -> str:
    """A number; a fourth decimal keeps 1.250 from being read as a thousand and more."""
    return text + "0" if _THOUSANDS.fullmatch(text := number(value)) else text


def _value_words(feature: Feature, value: float) -> str:
    if isinstance(feature, Date):
        return str(_EPOCH + timedelta(math.ceil(value)))
    if isinstance(feature, Month | Weekday) and 0 < value <= len(feature.words):
        return feature.words[math.ceil(value) - 1]
    if isinstance(feature, TimeOfDay):
        return feature.value_words(min(max(math.ceil(4 * value) / 4, 0), 24))
    if '"' in feature.unit or feature.unit == CLOCK:
        return number_words(value)
    return feature.value_words(value).replace(number(abs(value)), number_words(abs(value)), 1)


def range_words(feature: Feature, low: float | None, high: float | None, *, whole: bool) -> str:
    """From ``low`` to below ``high``. No form starts with a minus, as a formula may."""
    first = "" if low is None else _value_words(feature, low)
    if low is not None and (short := just_below(low)) is not None:
        first = f"more than {_value_words(feature, short)}"
    if high is None:
        more = "later" if isinstance(feature, Date | TimeOfDay) else "more"
        if first[:1] == "-":
            return f"at least {first}"
        return first if first.startswith("more") else f"{first} or {more}" if first else "not blank"
    top = high - 1 if whole else just_below(high)
    last = _value_words(feature, high if top is None else top)
    below = "before " if isinstance(feature, Date | TimeOfDay) else "below "
    if not first:
        return f"{below if top is None else 'up to '}{last}"
    if first == last and top is not None:
        return f"exactly {first}"
    return f"{'from ' * (first[0] == '-')}{first} to {below * (top is None)}{last}"


def condition_words(condition: Condition, *, in_block: bool) -> str:
    """What a condition says of its subject. Whole numbers leave gaps, which only a block closes."""
    match condition:
        case Between(feature, low, high, includes_high=True) if high is not None:
            top = _value_words(feature, math.floor(high) if isinstance(feature, Date) else high)
            if low is None or low == high:
                return f"{'up to' if low is None else 'exactly'} {top}"
            return f"from {_value_words(feature, low)} to {top}"
        case Between(feature, low, high):
            if condition.seen == "flag" and {low, high} == {None, 1}:
                return "no" if low is None else "yes"
            if in_block and low is None and condition.seen == "count":
                low = 0
            counts = condition.seen is not None or isinstance(feature, Month | Weekday)
            whole = in_block and counts and all(end is None or end % 1 == 0 for end in (low, high))
            return range_words(feature, low, high, whole=whole) + " (or blank)" * condition.or_blank
        case Among(_, values, negated):
            return "not " * negated + listed(list(map(text_words, values)), "or")
        case Blank():
            return condition.words
    raise InputError(f'"{condition}" cannot be written on a card.')


def slope_words(slope: Amount) -> str:
    """What an amount counts."""
    ends = {"from {}": slope.low, "up to {}": slope.high, "(read a blank as {})": slope.blank}
    dated = isinstance(slope.feature, Date) and not any(end and end % 1 for end in ends.values())
    write = slope.feature.code_words if dated else number_words
    said = [words.format(write(end)) for words, end in ends.items() if end is not None]
    return " ".join([f"for each {number_words(slope.per)}", *said])


class Range(NamedTuple):
    """Two ends as typed. Without its flag, the low end is inside and the high end outside."""

    low: float = -math.inf
    high: float = math.inf
    excludes_low: bool = False
    includes_high: bool = False


@dataclass(frozen=True)
class Phrases:
    """Reads a card's cells. Where ``commas`` part the fields, 1,250 is over a thousand."""

    commas: bool

    def number(self, words: str, *, may_group: bool = True) -> float:
        """A number, with either decimal mark."""
        text = unicodedata.normalize("NFKC", words).translate(_SIGNS).replace(" ", "")
        if _THOUSANDS.fullmatch(text) and may_group and not self.commas:
            raise InputError(f"{words} has two readings. Drop its mark, or add a fourth decimal")
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text) and self.commas:
            text = text.replace(",", "")
        text = text.replace(",", ".")
        if not re.fullmatch(r"(?i)[-+]?(\d+\.?\d*|\.\d+)(e[-+]?[012]?\d\d?)?", text, re.ASCII):
            raise unreadable(words, "a number")
        return float(text)

    def _value(self, feature: Feature, words: str) -> float | None:
        """One value of a feature, or None if the words are something else."""
        if isinstance(feature, Date):
            try:
                return (date.fromisoformat(words) - _EPOCH).days
            except ValueError:
                return None
        if isinstance(feature, Month | Weekday) and words.title() in feature.words:
            return feature.words.index(words.title()) + 1
        if clock := re.fullmatch(r"(\d\d?):([0-5]\d)", words):
            timed = isinstance(feature, TimeOfDay) or feature.unit == CLOCK
            return int(clock[1]) + int(clock[2]) / 60 if timed else None
        for affix in with_unit(1, feature.unit).lower().split("1", 1):
            words = words.replace(affix.strip(), "", 1).strip()
        numeric = re.fullmatch(r"[-+]?[\d.,]*\d(e[-+]?\d+)?", words)
        return self.number(words) if numeric and not MADE_A_DATE.fullmatch(words) else None

    def range(self, feature: Feature, words: str) -> Range:
        """Read "10 to 19", "below 5", ">=65", "75+", "yes" and the like."""
        text = " ".join(words.translate(_SIGNS).lower().split())
        text = {"yes": ">= 1", "true": ">= 1", "no": "< 1", "false": "< 1"}.get(text, text)
        for found in filter(None, (pattern.fullmatch(text) for pattern in _RANGES)):
            typed = found.groupdict().items()
            ends = {role: self._value(feature, end) for role, end in typed if end}
            known = {role: end for role, end in ends.items() if end is not None}
            if len(known) < len(ends):
                continue
            low = next(
                (known[role] for role in ("only", "low", "over") if role in known), -math.inf
            )
            high = next((known[one] for one in ("only", "high", "below") if one in known), math.inf)
            closed = "only" in known or "high" in known
            if low > high or (low == high and (not closed or "over" in known)):
                raise InputError(f'"{words}" holds no value. Put its lower end first')
            if " or " in text and len(known) == 2 and "more" not in text and high - low != 1:
                raise InputError(f'"{words}" is not one range. Give each value its own line')
            return Range(low, high, "over" in known, closed)
        example = "2024-01-31" if isinstance(feature, Date) else "10"
        raise unreadable(words, f'a range, such as "below {example}" or "{example} or more"')

    def slope(self, feature: Feature, words: str) -> Amount | None:
        """Read "for each 5 from 20 up to 60"; None if the words are not of that kind."""
        if not (found := _SLOPE.fullmatch(" ".join(words.lower().split()))):
            return None
        typed = {name: end.removesuffix(" days") for name, end in found.groupdict().items() if end}
        values = {name: self._value(feature, end) for name, end in typed.items()}
        parts = {name: self.number(typed[name]) if x is None else x for name, x in values.items()}
        if isinstance(feature, Category):
            raise InputError(f"{feature.name} holds categories, which have no slope. List them")
        if parts["per"] <= 0 or parts.get("low", -math.inf) >= parts.get("high", math.inf):
            raise InputError(f'"{words}" needs a step above 0, and its lower end first')
        return Amount(feature, **parts)


def unreadable(words: str, wanted: str) -> InputError:
    """Say that a cell is not what was wanted, and what a spreadsheet may have done to it."""
    if MADE_A_DATE.fullmatch(words):
        mend = 'A spreadsheet may have made a date of it. Type it again, with "to" in a range'
    elif words[:1] in {"=", "#"}:
        mend = "Replace the formula by its value"
    else:
        mend = "Correct it, and leave out any unit" if words else "Fill it in"
    return InputError(f'"{words[:80]}" is not {wanted}. {mend}')
