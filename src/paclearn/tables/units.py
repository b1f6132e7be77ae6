"""The words and signs around a number: currencies, multipliers such as M or 万, and units."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from paclearn.wording import grouped

CLOCK = "h:mm"
"""The unit of cells like 17:07, whose value is in hours."""

# Each is a kind of measure: a unit's spellings, and its size.
_MEASURES: tuple[dict[str, float], ...] = (
    {
        "milliseconds ms": 0.001,
        "seconds s sec 秒": 1,
        "minutes m min 分 分钟": 60,
        "hours h hr 时 小时": 3600,
        "days d 天": 86_400,
        "weeks w wk 周": 604_800,
        "months mo mon mth 月 个月": 2_629_800,
        "years y yr 年 岁": 31_557_600,
    },
    {"months m": 1, "years y yr": 12},
    {"mg": 0.001, "g gram 克": 1, "kg kilo 公斤 千克": 1000, "lb": 453.59237, "oz": 28.349523125},
    {
        "mm": 0.001,
        "cm 厘米": 0.01,
        "m metre meter 米": 1,
        "km 公里": 1000,
        'inches in inch "': 0.0254,
        "ft feet foot '": 0.3048,
        "miles mi": 1609.344,
    },
    {"ml cc": 1, "l litre liter": 1000},
    {"KB": 1, "MB": 1024, "GB": 1024**2, "TB": 1024**3},
    {"m² m2 sqm ㎡ 平米 平方米 平": 1},
    {"k": 1e3, "m": 1e6, "bn": 1e9},
)
_CURRENCIES = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹"}
_CURRENCIES |= dict.fromkeys(("CNY", "RMB", "元", "￥"), "¥")
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9, "Mio": 1e6}
_MULTIPLIERS |= {"thousand": 1e3, "million": 1e6, "billion": 1e9, "mil": 1e6}
_MULTIPLIERS |= {"lakh": 1e5, "lac": 1e5, "crore": 1e7, "cr": 1e7}
_MULTIPLIERS |= {"千": 1e3, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8}

_MONEY = r"[A-Z]{0,2}[$£€¥￥₹₩₽₺₪₫฿]|USD|EUR|GBP|CHF|CNY|RMB|INR|JPY|CAD|AUD|SEK|PLN|kr"
_WORDS = r"(?:[^\W\d]|[/°%'\"+㎡℃℉])(?:[^\W\d]|[/°%+.㎡ ]|(?<=[mt])[23]){0,15}?"
_SHAPE = re.compile(
    rf"(?P<open>[-+(]?) ?(?P<before>{_MONEY}|[共约約第]|%|) ?(?P<sign>[-+(]?) ?0\.? ?"
    rf"(?P<after>{_WORDS}|/ ?(?:5|10|100)|) ?(?P<money>{_MONEY}|) ?(?P<close>[-)]?)"
)
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}
_CASED = re.compile(r"[mM](?:W|Wh|Pa|Hz|J|V)|[MG][bB](?:ps|/s)?")
"""Units in which a capital matters: milli or mega, bits or bytes."""
_PART = re.compile(r"(\d+(?:\.\d+)?) ?([^\d\s,]+),? ?")


def _key(unit: str) -> str:
    key = _CURRENCIES.get(unit, unit).casefold().rstrip(".")
    return key.removesuffix("s") if len(key) > 2 else key


_SIZES = [
    {_key(word): (words.split()[0], size) for words, size in one.items() for word in words.split()}
    for one in _MEASURES
]


@lru_cache(maxsize=4096)
def around(shape: str) -> tuple[float, str] | None:
    """The sign and the unit of a cell whose digits were replaced by one 0. A currency is first.

    >>> around("-€0M"), around("0 km/kg"), around("A0")
    ((-1.0, '€M'), (1.0, 'km/kg'), None)
    """
    found = _SHAPE.fullmatch(shape)
    if not found or (sign := _SIGNS.get(found["open"] + found["sign"] + found["close"])) is None:
        return None
    before = found["before"].strip("共约約第") or found["money"]
    return sign, before + " " * (before.isalpha() and bool(found["after"])) + found["after"].strip()


def compound(text: str) -> tuple[float, str] | None:
    """Add up a cell like ``4h 25m`` or ``5 ft 11 in``, in the unit of its last part."""
    text = re.sub(r"^PT?(?=\d)|(?<=D)T|and ", "", text)
    text = re.sub(r"^(\d)' ?(\d+)(?:\"|'')?$", r"\1 ft \2 in", text)
    text = re.sub(r"\b(\d+):(\d\d):(\d\d)$", r"\1h \2m \3s", text)
    parts = [(float(amount), _key(unit)) for amount, unit in _PART.findall(text)]
    for sizes in _SIZES if len(parts) > 1 and not _PART.sub("", text) else ():
        steps = [sizes[unit][1] for _, unit in parts if unit in sizes]
        if len(steps) == len(parts) and steps == sorted(set(steps), reverse=True):
            total = sum(amount * step for (amount, _), step in zip(parts, steps, strict=True))
            return float(f"{total / steps[-1]:.15g}"), sizes[parts[-1][1]][0]
    return None


def currency(unit: str) -> str:
    """The currency that a unit starts with, if any."""
    found = re.match(f"(?:{_MONEY})(?:(?<![A-Za-z])|(?![A-Za-z]))|元$", unit)
    return found[0] if found else ""


def is_known(unit: str) -> bool:
    """Whether a unit is one that no category is likely to be named after."""
    base = _split(unit)[1]
    return base in ("", "%", CLOCK, currency(base)) or any(_key(base) in one for one in _SIZES)


def _split(unit: str) -> tuple[float, str]:
    """Take the multiplier out of a unit: €M is a million times €."""
    money = currency(unit)
    word, rest = re.findall(r"(?s)^([A-Za-z]+|.?)\.? ?(.*)$", unit[len(money) :].strip())[0]
    size = _MULTIPLIERS.get(word if len(word) < 2 or word == "Mio" else _key(word))
    if money and word in ("m", "b"):
        size = _MULTIPLIERS[word.upper()]
    if size is None or rest.startswith("/") or unit == "千克":
        return 1.0, unit
    return size, money + rest


def factor(unit: str, to: str, converts: bool) -> float | None:
    """What turns an amount in one unit into the other; None unless that is safe.

    A bare number is in any unit. Measures such as kg and lb are changed only if ``converts``.
    """
    if not unit or unit == to or (unit == "+" and converts):
        return 1.0
    if _CASED.fullmatch(unit) and _CASED.fullmatch(to) and unit[:2] != to[:2]:
        return None
    (size, base), (other_size, other) = _split(unit), _split(to)
    if not base or _key(base) == _key(other) or (not other and base == currency(base)):
        return size / other_size
    for sizes in _SIZES:
        one, two = sizes.get(_key(unit)), sizes.get(_key(to))
        if one and two and (converts or one == two):
            return one[1] / two[1]
    return None


def usual_unit(rows: Counter[str]) -> str:
    """Choose a column's unit from the number of rows that have each."""
    named = [unit for unit, _ in rows.most_common(20) if unit]
    if not named:
        return ""
    shares = {to: sum(rows[one] for one in named if factor(one, to, True)) for to in named}
    top = max(named, key=lambda unit: (shares[unit] if _split(unit)[1] else 0, rows[unit]))
    size, base = _split(top)
    if size != 1:
        alike = sum(rows[unit] for unit in named if _split(unit)[0] == size)
        return top if not rows[""] and alike >= 0.8 * rows.total() else base
    if top == "%" or currency(top):
        return top
    return top if shares[top] > rows[""] * (1 if is_known(top) else 4) else ""


def with_unit(value: float, unit: str) -> str:
    """Write a number exactly, with its unit.

    >>> with_unit(80, "kg"), with_unit(-1.5, "€M"), with_unit(12, "%"), with_unit(6.5, CLOCK)
    ('80 kg', '-€1.5M', '12%', '06:30')
    """
    if unit == CLOCK:
        minutes, seconds = divmod(round(value * 3600), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
    money = "" if currency(unit).isalpha() else currency(unit)
    rest = unit[len(money) :]
    tight = not rest[:1].isalpha() or unicodedata.east_asian_width(rest[0]) == "W"
    gap = "" if tight or (len(rest) < 3 and _split(unit)[0] > 1) else " "
    return f"{'-' * (value < 0)}{money}{grouped(abs(value))}{gap}{rest}"
