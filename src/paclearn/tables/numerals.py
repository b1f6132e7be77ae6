"""Numbers as people write them."""

import re

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.tables.habits import COMMA, Readings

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
_DIGITS = r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][-+]?[0-9]+)?"
_SIGNS = {"0": 1.0, "+0": 1.0, "0.": 1.0, "-0": -1.0, "-0.": -1.0, "0-": -1.0, "(0)": -1.0}


def is_missing(text: str) -> bool:
    """Whether a cell would be a blank in a column of numbers."""
    return text.strip().lower() in MISSING


def are_missing(texts: pl.Series) -> pl.Series:
    """`is_missing` for each cell."""
    return texts.str.strip_chars().str.to_lowercase().is_in(list(MISSING)).fill_null(True)


def looks_numeric(text: str) -> bool:
    """A quick guess at whether `number_readings` would accept a cell."""
    return len(text) < 400 and _LOOKS_NUMERIC.fullmatch(text) is not None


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
    """Read cells with a decimal point, and with a decimal comma.

    Digits may be grouped or full-width, with a currency or percent sign, and negative in brackets
    or with the minus last. Amounts in another currency than the first one are not read. A unit
    such as kg is taken off if every number has the same one.
    """
    units = texts.filter(texts.str.contains(r"\d")).str.extract(rf"\d\s*({_UNIT})$")
    if units.n_unique() == 1 and units[0] is not None:
        texts = texts.str.strip_suffix(units[0])
    text, digits = pl.col("text"), pl.col("digits")
    around = text.str.replace(_DIGITS, "0").str.replace_all(r"[\p{Sc}%\s]", "")
    currency = text.str.extract(r"(\p{Sc})")
    sign = pl.when((currency == currency.drop_nulls().first()).fill_null(True)).then(
        around.replace_strict(_SIGNS, default=None)
    )

    def reading(mark: str, group: str) -> pl.Expr:
        # Groups are of three digits, or of two as in India.
        grouped = f"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+"
        grouped += f"|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
        fits = digits.str.contains(f"^(?:[0-9]*|{grouped})(?:[{mark}][0-9]+)?(?:[eE].*)?$")
        bare = digits.str.replace_all(f"[{group}' ]", "").str.replace(",", ".", literal=True)
        return pl.when(fits).then(bare.cast(pl.Float64, strict=False)) * pl.col("sign")

    both = (
        pl.LazyFrame({"text": texts.str.replace_many(_PLAIN_FORMS)})
        .select(digits=text.str.extract(f"({_DIGITS})"), sign=sign)
        .select(point=reading(".", ","), comma=reading(",", "."))
        .collect()
    )
    first, second = (column.to_numpy() for column in both)
    return Readings(*(np.where(np.isinf(part), np.nan, part) for part in (first, second)))
