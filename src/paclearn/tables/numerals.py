"""Numbers as people write them."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.tables.habits import COMMA, Readings
from paclearn.tables.units import CLOCK, around, compound

MISSING = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat"}
    | {"null", "none", "nil", "missing", "unknown", "\\n"}
)
"""What stands for a blank among numbers or dates, in lower case. Elsewhere it is a category."""

_UNIT = (
    "(?:[kmµ]?g|lbs?|[kcm]m|m[lL²]|kWh?|km/h|mph|°[CF]?|(?:sec|min|hour|day|week|month|year)s?"
    "|USD|EUR|GBP|CHF|CNY|元|岁|公斤|厘米)"
)
_LOOKS_NUMERIC = re.compile(
    r"[-+−－＋($£€¥￥₹₩₽\s]*[.,]?\d[\d.,．，'’\s]*+(?:[eE][-+]?\d+)?[-%％)$£€¥￥₹₩₽\s]*"
    f"{_UNIT}?"
)
_PLAIN_FORMS = dict(
    zip("０１２３４５６７８９．，＋－％−–’\xa0\u202f\u2009", "0123456789.,+-%--'   ", strict=True)
)
_TO_PLAIN = str.maketrans(_PLAIN_FORMS)
_DIGITS = r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][-+]?[0-9]+)?"
_CLOCK = (
    "^(?P<hour>[0-9]{1,3})(?::(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.][0-9]+)?))?)?"
    " ?(?:(?P<half>[AaPp])[.]?[Mm][.]?)?$"
)


class Numerals(NamedTuple):
    """Cells as numbers with a decimal point and with a decimal comma, each one's unit, and
    whether any had several parts, as 4h 25m has.
    """

    readings: Readings
    codes: Ints
    units: list[str]
    compounds: bool


def is_missing(text: str) -> bool:
    """Whether a cell would be a blank in a column of numbers."""
    return text.strip().lower() in MISSING


def are_missing(texts: pl.Series) -> pl.Series:
    """`is_missing` for each cell."""
    return texts.str.strip_chars().str.to_lowercase().is_in(list(MISSING)).fill_null(True)


def looks_numeric(text: str) -> bool:
    """Whether a cell is a number, bare or in one of the commonest units, and so is no name."""
    return len(text) < 400 and _LOOKS_NUMERIC.fullmatch(text) is not None


def looks_measured(text: str) -> bool:
    """A quick guess at whether `numerals` would accept a cell."""
    if looks_numeric(text) or len(text) > 60:
        return looks_numeric(text)
    text = re.sub(r"^Rs\.?", "₹", text).translate(_TO_PLAIN)
    return bool(
        around(re.sub(_DIGITS, "0", text, count=1)) or re.match(_CLOCK, text) or compound(text)
    )


def plain_numbers(cells: pl.Series, mark: int | None) -> Floats | None:
    """Read cells that are all missing or written as a program would; otherwise return None."""
    pointed = cells.str.replace_many({",": ".", ".": ","}) if mark == COMMA else cells
    numbers = pointed.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        rest = cells.filter(numbers.is_null()).drop_nulls()
        if not is_missing(rest[0]) or not all(map(is_missing, rest.unique())):
            return None
    return numbers.to_numpy()


def number_readings(texts: pl.Series) -> Readings:
    """Read cells with a decimal point, and with a decimal comma, whatever their units."""
    return numerals(texts).readings


def numerals(texts: pl.Series) -> Numerals:
    """Take cells apart.

    Digits may be grouped or full-width, and negative in brackets or with the minus last.
    """
    digits = pl.col("digits")

    def reading(mark: str, group: str) -> pl.Expr:
        # Groups are of three digits, or of two as in India.
        grouped = f"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+"
        grouped += f"|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
        fits = digits.str.contains(f"^(?:[0-9]*|{grouped})(?:[{mark}][0-9]+)?(?:[eE].*)?$")
        bare = digits.str.replace_all(f"[{group}' ]", "").str.replace(",", ".", literal=True)
        return pl.when(fits).then(bare.cast(pl.Float64, strict=False))

    texts = texts.str.replace_many(_PLAIN_FORMS).str.replace(r"^Rs\.?", "₹").fill_null("")
    frame = (
        pl.LazyFrame({"text": texts})
        .select(digits=pl.col("text").str.extract(f"({_DIGITS})"))
        .select(point=reading(".", ","), comma=reading(",", "."))
        .collect()
    )
    hours = _hours(texts)
    timed = ~np.isnan(hours)
    shapes = texts.str.replace(_DIGITS, "0").scatter(np.flatnonzero(timed), "0")
    distinct = shapes.unique()
    found = [around(shape) or (np.nan, "") for shape in distinct]
    places = shapes.cast(pl.Enum(distinct)).to_physical().to_numpy()
    both = frame.to_numpy().T * np.array([sign for sign, _ in found])[places]
    units = {"": 0, CLOCK: 1}
    codes = np.array([units.setdefault(unit, len(units)) for _, unit in found], np.int32)[places]
    both[:, timed], codes[timed] = hours[timed], units[CLOCK]
    unread = np.flatnonzero(np.isnan(both).all(axis=0))
    unread = unread[texts.gather(unread).str.contains(r"^(?:PT?)?\d.{1,60}$").to_numpy()]
    for row, text in zip(unread, texts.gather(unread), strict=True):
        if total := compound(text):
            both[:, row], codes[row] = total[0], units.setdefault(total[1], len(units))
    both[np.isinf(both)] = np.nan
    return Numerals(Readings(*both), codes, list(units), bool((~np.isnan(both[0, unread])).any()))


def _hours(texts: pl.Series) -> Floats:
    """Read cells like 17:07 or 5 pm."""
    if not texts.str.contains(r"\d(?::\d| ?[AaPp]\.?[Mm])").any():
        return np.full(len(texts), np.nan)
    parts = texts.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (pl.col(name).cast(pl.Float64) for name in ("hour", "minute", "second"))
    afternoon = (pl.col("half").str.to_lowercase() == "p").cast(pl.Float64)
    timed = pl.when(afternoon.is_null()).then(minute.is_not_null()).otherwise(hour <= 12)
    seconds = (hour % 12 + 12 * afternoon).fill_null(hour) * 3600
    seconds += minute.fill_null(0) * 60 + second.fill_null(0)
    hours: Floats = parts.select(pl.when(timed).then(seconds)).to_series().to_numpy() / 3600
    return hours
