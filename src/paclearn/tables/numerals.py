"""Numbers as people write them, read as amounts in one unit."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from paclearn.arrays import Bools, Floats, Ints
from paclearn.privacy import FEWEST_ROWS
from paclearn.tables.style import COMMA, MARKS, POINT, Habits, Readings, Style
from paclearn.tables.units import CLOCK, around, compound, currency, factor, usual_unit

MISSING = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat"}
    | {"null", "none", "nil", "missing", "unknown", "\\n"}
)
"""What stands for a blank among numbers or dates, in lower case. Elsewhere it is a category."""
TRUTHS = {"false": 0.0, "true": 1.0}
FEW_VALUES = 6
"""So many amounts may as well be names of bands."""

_LIMIT = r"^(?:[<>]=?|[≤≥]) ?([^<>=]*\d)|^(\d+)\+( ?\p{L})"
_BRACKETED = r"^\((\d+|\d{1,3}(?:,\d{3})+)\)$"
_NEVER_NEGATIVE = re.compile(
    r"(?i)(?<![a-z])(?:age|code|comment|count|num|number|rank|rating|review|vote)s?(?![a-z])"
)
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
    if (numeric := looks_numeric(text)) or len(text) > 60:
        return numeric
    text = re.sub(r"^Rs\.?", "₹", text).translate(_TO_PLAIN)
    shape = re.sub(_DIGITS, "0", text, count=1)
    return bool(around(shape) or re.match(_CLOCK, text) or compound(text))


def variety(values: Floats) -> int:
    """The number of distinct values, blanks aside."""
    return pl.Series(values[~np.isnan(values)]).n_unique()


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
    bare, hour = pl.col("half").is_null(), pl.col("hour").cast(pl.Int32)
    timed = pl.when(bare).then(pl.col("minute").is_not_null()).otherwise(hour <= 12)
    hours: Floats = parts.select(pl.when(timed).then(clock_seconds())).to_series().to_numpy() / 3600
    return hours


def clock_seconds() -> pl.Expr:
    """Add up the columns ``hour``, ``minute`` and ``second``, where ``half`` may be A or P."""
    hour, minute, second = (pl.col(name).cast(pl.Float64) for name in ("hour", "minute", "second"))
    afternoon = (pl.col("half").str.to_lowercase() == "p").cast(pl.Float64)
    hours = (hour % 12 + 12 * afternoon).fill_null(hour)
    return hours * 3600 + (minute.fill_null(0) * 60 + second.fill_null(0))


def read_amounts(
    texts: pl.Series, counts: Ints, habits: Habits, style: Style | None
) -> tuple[Floats, Bools, Bools, Style]:
    """Give each text's amount, which are blank, which ambiguous, and the style that was followed.

    ``counts`` has the number of rows that hold each text.
    """
    bracketed = _is_bracketed(texts, counts) if style is None else style.bracketed
    texts = texts.str.replace(_BRACKETED, "$1") if bracketed else texts
    found = numerals(texts)
    limits = _has_limits(texts, counts, np.fmax(*found.readings)) if style is None else style.limits
    if limits:  # Read <1 as 0 and >20 as 21. Any other, such as <0.5 or 10+ years, is itself.
        found = numerals(texts.str.replace(_LIMIT, "$1$2$3"))
        steps = texts.str.extract("^([<>])[^=]").replace_strict({"<": -1, ">": 1}, default=0)
        for values in found.readings:
            values += steps.to_numpy() * (values % 1 == 0)
    read = ~np.isnan(np.fmax(*found.readings))
    rows = np.bincount(found.codes[read], counts[read], len(found.units)).astype(int)
    units = +Counter(dict(zip(found.units, rows.tolist(), strict=True)))
    own = style is None or style.unit is None
    if style is None:
        style = replace(_own_style(texts, counts, found, units), limits=limits, bracketed=bracketed)
    elif style.unit is None:
        usual = usual_unit(units)
        style = replace(style, unit=usual if looks_numeric(f"0{usual}") else "")
    factors = np.array([_factor(unit, style) or np.nan for unit in found.units])[found.codes]
    readings = Readings(*(_scaled(values, factors) for values in found.readings))
    # Commas between fields are a sign of decimal points, as is a column without any comma.
    pointed = habits.mark == POINT and not texts.str.contains("[,，]").any()
    likely = POINT if pointed or habits.separator == "," else None
    if own:
        mark = habits.settle(number_readings, texts.name, readings, likely)
        values = readings.chosen(mark)
        style = replace(style, mark=None if mark is None else MARKS[mark])
    else:
        values = _as_in_training(readings, habits, style, texts.name, likely)
        bare = read & (found.codes == 0)
        values[bare] = bare_amounts(values[bare], style)
    ambiguous = np.isnan(values) & read & ~np.isnan(factors)
    unread = np.flatnonzero(np.isnan(values))
    words = texts.gather(unread).str.strip_suffix(style.unit or "")
    blank = np.zeros(len(texts), dtype=bool)
    blank[unread] = are_missing(words) | texts.gather(unread).is_in(style.blanks).fill_null(True)
    blank |= np.where(read, np.isin(found.units, style.blanks)[found.codes], bool(style.slip))
    foreign = read & np.isnan(factors) & ~blank
    if style.slip and 10 * counts[foreign].sum() <= counts.sum():
        # Training had such slips too. Many of them, or a rival unit such as lb, are no slips.
        rivals = [factor(unit, style.unit or "", True) is not None for unit in found.units]
        blank |= foreign & ~np.array(rivals)[found.codes]
    if style.whole and (style.high or np.inf) <= 2:
        answers = TRUTHS | {"no": 0, "yes": 1}
        values[unread] = words.str.to_lowercase().replace_strict(answers, default=None).to_numpy()
    return values, blank, ambiguous, style


def _is_bracketed(texts: pl.Series, counts: Ints) -> bool:
    """Whether brackets are no minus: they hold years, or every number of a column like ``votes``.

    Without such a sign they stay one, since a column of losses may have nothing else.
    """
    held = texts.str.contains(_BRACKETED)
    if counts[held.to_numpy()].sum() < FEWEST_ROWS:
        return False
    numeric = texts.filter(texts.str.contains(r"\d"))
    named = len(numeric) == held.sum() and _NEVER_NEGATIVE.search(texts.name)
    return bool(named or numeric.str.contains(r"\b(?:1[89]|20)\d\d\b").all())


def _has_limits(texts: pl.Series, counts: Ints, values: Floats) -> bool:
    """Whether a few cells such as <1 stand among many amounts, and so are no names of bands."""
    limited = texts.str.contains(_LIMIT).fill_null(False).to_numpy()
    if not limited.any():
        return False
    others = values[~limited]
    varied = variety(others) > max(FEW_VALUES, 2 * limited.sum())
    return varied or _are_rare(counts[limited].sum(), counts, others)


def _are_rare(rows: int, counts: Ints, values: Floats) -> bool:
    """Whether so few odd rows, beside a scale of numbers, would make no column of categories."""
    return bool(100 * rows <= counts.sum()) and variety(values) > 3


def _own_style(texts: pl.Series, counts: Ints, found: Numerals, units: Counter[str]) -> Style:
    """Find the unit. A word or another unit that recurs among varied numbers is no slip."""
    unit, values = usual_unit(units), np.fmax(*found.readings)
    if unit == "m" and "minutes" in units:
        unit = "minutes"
    topped = "+" in units and unit != "+" and not _are_rare(units["+"], counts, values)
    if topped and len(np.unique(values)) <= 20:
        return Style(texts.name, "number", unit=unit)  # 3+ is a category, but 90+ is a top value.
    others = [one for one in units if factor(one, unit, True) is None]
    converts = found.compounds or any(
        factor(one, unit, False) is None for one in units if one not in others
    )
    words = texts.filter(np.isnan(values) & (counts >= FEWEST_ROWS))
    missing = are_missing(words.str.strip_suffix(unit))
    blanks = words.filter(~missing & ~words.str.contains(r"\d")).to_list()
    if unit and not currency(unit) and 5 * sum(map(units.__getitem__, others)) <= units.total():
        blanks += [one for one in others if units[one] >= FEWEST_ROWS]
    scale = len(np.unique(values)) <= 10 * len(blanks)
    if scale and not _are_rare(counts[texts.is_in(blanks).to_numpy()].sum(), counts, values):
        blanks = []
    return Style(texts.name, "number", unit=unit, converts=converts, blanks=tuple(sorted(blanks)))


def _factor(unit: str, style: Style) -> float | None:
    if unit == "%" and style.fractions:
        return 0.01
    if unit == "%" and not style.unit:  # Bare numbers were percentages, or else fractions.
        size = np.inf if style.high is None else max(style.high, -(style.low or 0))
        return 0.01 if size <= 2 else 1.0 if size > 5 else None
    named = unit.casefold() in style.column.casefold().replace("_", " ").replace("(", " ").split()
    return 1.0 if named and not style.unit else factor(unit, style.unit or "", style.converts)


def _scaled(values: Floats, factors: Floats | float) -> Floats:
    """Multiply as on paper, so that 0.07 times 100 is 7."""
    with np.errstate(over="ignore"):
        products = values * factors
    changed = np.flatnonzero(np.isfinite(products) & (products != values))
    distinct, places = np.unique(products[changed], return_inverse=True)
    products[changed] = np.array([float(f"{value:.15g}") for value in distinct.tolist()])[places]
    return products


def bare_amounts(values: Floats, style: Style) -> Floats:
    """Read numbers that have no unit. They are NaN where they may not be in the style's."""
    if style.unit == CLOCK:
        return np.where((values >= 1) & (values <= 24) | (values == 0), values, np.nan)
    if not (style.unit == "%" or style.fractions) or style.high is None or style.low is None:
        return values
    sizes, most = np.abs(values), max(style.high, -style.low)
    if style.fractions:
        return np.where(sizes > 10 * most, np.nan, values)
    return values if (sizes > most / 50).any() else np.where(values == 0, 0.0, np.nan)


def _as_in_training(
    readings: Readings, habits: Habits, style: Style, name: str, usual: int | None
) -> Floats:
    """An open cell follows the style, unless its size or the rest of the file speaks against."""
    if not readings.open.any():
        return readings.chosen(None)
    fits = [style.fits(values) for values in readings]
    shown = habits.settle(number_readings, name, readings, usual if style.mark is None else None)
    if style.mark is None:
        sized = readings.open & (fits[0] != fits[1])
        return np.where(sized, np.where(fits[0], *readings), readings.chosen(shown))
    mark = MARKS.index(style.mark)
    own, other = fits[mark], fits[1 - mark]
    # Semicolons show in every row, and go with decimal commas.
    foreign = mark == POINT and habits.separator == ";"
    if shown == mark:
        keeps, turns = np.ones_like(own), np.zeros_like(own)
    elif shown is None:
        keeps, turns = ~other | (own & (not foreign)), np.zeros_like(own)
    else:
        keeps = own & ~other & (not habits.seen(number_readings, name))
        turns = other & (~own | foreign)
    either = np.select([keeps, turns], [readings[mark], readings[1 - mark]], np.nan)
    return np.where(readings.open, either, np.fmax(*readings))
