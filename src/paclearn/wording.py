"""Numbers, names and lists as they appear in sentences."""

import json
import re
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

_PLAIN_WORD = re.compile(r"\w[\w./-]*")
_KEYWORDS = frozenset({"and", "blank", "is", "none", "not", "one", "or"})
# Control characters, and the marks that reorder or break a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def number(value: float) -> str:
    """Write a number exactly, in its shortest form.

    >>> number(2.0), number(0.25)
    ('2', '0.25')
    """
    return repr(float(value) + 0.0).removesuffix(".0")


def grouped(value: float) -> str:
    """Write a number exactly, for people. Four digits get no separator, as they may be a year.

    >>> grouped(1990), grouped(-28000.5)
    ('1990', '-28,000.5')
    """
    return f"{float(value):,}".removesuffix(".0") if abs(value) >= 10_000 else number(value)


def rounded(value: float, *, up: bool, digits: int = 3) -> str:
    """Write a number to a few significant digits, rounded in one direction."""
    # Fourteen digits drop binary noise, which would turn 100 * 0.07 into 7.01.
    exact = Decimal(f"{value:.14g}")
    step = Decimal(1).scaleb(min(exact.adjusted() - digits + 1, 0))
    return f"{exact.quantize(step, ROUND_CEILING if up else ROUND_FLOOR).normalize() + 0:,f}"


def roundest(low: float, high: float, *, central: bool = False) -> float:
    """Return a number with the fewest digits from ``low`` up to but not including ``high``.

    It is the lowest such, or if ``central``, one that ends in 5 or else is nearest the middle.

    >>> roundest(0.4312, 0.4471), roundest(-12, -11), roundest(-3, 40)
    (0.44, -12.0, 0.0)
    >>> roundest(1234, 1567, central=True), roundest(0.31, 0.349, central=True)
    (1500.0, 0.33)
    """
    aim = Decimal(repr(float(low / 2 + high / 2 if central else low)))
    first = Decimal(max(abs(low), abs(high))).adjusted() + 1
    for exponent in range(first, first - 17, -1):
        step = Decimal(1).scaleb(exponent)
        for parts in (1, 2) if central else (1,):
            cut = (aim * parts).quantize(step, None if central else ROUND_CEILING) / parts
            if low <= float(cut) < high:
                return float(cut) + 0.0
    return float(low)


def percent(share: float, *, up: bool | None = None) -> str:
    """Write a share as a percentage. A bound passes ``up`` to say which side is safe.

    >>> percent(0.11301, up=True), percent(0.231)
    ('11.4%', '23.1%')
    """
    return f"{100 * share:.3g}%" if up is None else f"{rounded(100 * share, up=up)}%"


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "4,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    """Return the plural of an English noun."""
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def listed(items: Sequence[str], joiner: str = "and") -> str:
    """Write "a, b and c"."""
    return f"{', '.join(items[:-1])} {joiner} {items[-1]}" if len(items) > 1 else "".join(items)


def quoted(text: object) -> str:
    """Quote a user's name or value, unless it is one word that cannot be misread."""
    word = str(text)
    if _PLAIN_WORD.fullmatch(word) and word not in _KEYWORDS:
        return word
    return json.dumps(word, ensure_ascii=False)


def harmless(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
