"""A printed card's words, made safe from spreadsheets; and those and others, read as typed."""

import json
import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from paclearn.errors import InputError
from paclearn.features.base import HAIR, Category, Feature, Number
from paclearn.features.dates import Date, Month, TimeOfDay, Weekday
from paclearn.points.conditions import Among, Between, Condition
from paclearn.points.terms import Amount
from paclearn.tables.units import CLOCK, with_unit
from paclearn.wording import listed

_EPOCH = date(1970, 1, 1)
_KEYWORDS = re.compile(r"\b(and|or|is|not|blank|anything|otherwise)\b", re.IGNORECASE)
_BARE = re.compile(r"[^\W\d_]\w*(?:[ ./-]\w+)*|0|-?[1-9][0-9]{0,8}")
_TAKEN_FOR_A_DATE = re.compile(r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W?\d")
MADE_A_DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b.*|\d\d?[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3,4}[-. ]+\d\d"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SIGNS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "–": "-", "—": "-", "\xa0": " "})

_ANSWERS = dict.fromkeys(("yes", "true", "on"), ">= 1") | dict.fromkeys(
    ("no", "false", "off"), "< 1"
)
_LOW = (
    r"(?:>=|at least|from|between) ?(?P<low>.+?)",
    r"(?:>|more than|over|above|after) ?(?P<over>.+?)",
    r"(?P<low>.+?)(?: ?\+| (?:or|and) (?:more|over|above|higher|later|older))",
)
_HIGH = (
    r"(?:<=|up to|at most) ?(?P<high>.+?)",
    r"(?:<|below|under|less than|before|until) ?(?P<below>.+?)",
    r"(?P<high>.+) (?:or|and) (?:less|fewer|under|below|lower|earlier|younger)",
)
_SECOND_ENDS = (*(f",? (?:to |but |and )?{end}" for end in _HIGH), r" (?:to|and) (?P<high>.+)")
_RANGES = (
    r"(?:exactly |= ?)?(?P<only>.+)",
    r"(?P<low>[\d.,]+) ?- ?(?P<high>[\d.,]+)",
    r"(?P<low>.+) or (?P<next>.+)",
    *_LOW,
    *_HIGH,
    *(start + end for start in (*_LOW, r"(?P<low>.+?)") for end in _SECOND_ENDS),
)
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
    masked = re.sub(r'"(?:[^"\\]|\\.)*"', lambda found: "_" * len(found[0]), words)
    gaps = [end for found in re.finditer(separator, masked, re.IGNORECASE) for end in found.span()]
    return [words[start:end].strip() for start, end in pairwise([0, *gaps, len(words)])][::2]


def safe_words(words: str) -> str:
    """A printed range, as a cell that no spreadsheet takes for a value or a formula.

    >>> [safe_words(one) for one in ("below 28,000", "1.125 or more", "5.5", "-3 to -1")]
    ['below 28000', '1.1250 or more', 'exactly 5.5', 'is -3 to -1']
    """
    # Either mark would have two readings, in a file that is saved again with semicolons.
    words = re.sub(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?!\d)", r"\g<0>0", words)
    words = re.sub(r"(?<=\d),(?=\d{3})", "", words)
    if not (words[0].isalpha() or " or " in words or " to " in words):
        return f"exactly {words}"
    return f"is {words}" if words[0] == "-" else words


def part_words(part: Amount | Condition) -> str:
    """What a slope counts, or what a condition says of its column."""
    feature = part.feature
    match part:
        case Among(_, values, negated):
            return "not " * negated + listed(list(map(text_words, values)), "or")
        case Between(_, None, None):
            return "not blank"
        case Amount(_, _, low, high, blank):
            days = low is not None and not any(end and end % 1 for end in (low, high, blank))
            exact = isinstance(feature, Date) and days
        case Between():
            exact = '"' not in feature.unit and feature.unit != CLOCK
        case _:
            return part.words
    return safe_words((part if exact else replace(part, feature=Number(""))).words)


class Range(NamedTuple):
    """Two ends as typed. Without its flag, the low end is inside and the high end outside."""

    low: float = -math.inf
    high: float = math.inf
    excludes_low: bool = False
    includes_high: bool = False

    def ends(self, *, whole: bool) -> tuple[float, float]:
        """The lowest number inside it, and the lowest above it."""
        low, high = (
            (math.floor(end) + 1 if whole else round(end + HAIR, 12)) if moves else end
            for end, moves in ((self.low, self.excludes_low), (self.high, self.includes_high))
        )
        return low, high


@dataclass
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
        text = " ".join(words.translate(_SIGNS).lower().split()).removeprefix("is ")
        for found in filter(None, (re.fullmatch(one, _ANSWERS.get(text, text)) for one in _RANGES)):
            ends = {role: self._value(feature, end) for role, end in found.groupdict().items()}
            known = {role: end for role, end in ends.items() if end is not None}
            if len(known) < len(ends):
                continue
            lows = [known[role] for role in known.keys() & {"only", "low", "over"}]
            highs = [known[role] for role in known.keys() - {"low", "over"}]
            low, high = max(lows, default=-math.inf), min(highs, default=math.inf)
            closed = bool(highs) and "below" not in known
            if low > high or (low == high and (not closed or "over" in known)):
                raise InputError(f'"{words}" holds no value. Put its lower end first')
            if "next" in known and high - low != 1:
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
