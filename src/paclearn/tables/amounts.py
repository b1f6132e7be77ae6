"""A column's numerals as amounts in one unit, by the file's own habits or by a model's style."""

from collections import Counter
from typing import Literal

import numpy as np
import polars as pl
from msgspec.structs import replace

from paclearn.arrays import Bools, Floats, Ints
from paclearn.privacy import FEWEST_ROWS
from paclearn.tables.habits import POINT, Habits, Readings
from paclearn.tables.numerals import Numerals, are_missing, looks_numeric, number_readings, numerals
from paclearn.tables.style import Style
from paclearn.tables.units import CLOCK, currency, factor, usual_unit

MARKS: tuple[Literal[".", ","], ...] = (".", ",")
TRUTHS = {"false": 0.0, "true": 1.0}
_LIMIT = r"^(?:[<>]=?|[≤≥]) ?([^<>=]*\d)|^(\d+)\+( ?\p{L})"
_FEW_VALUES = 6


def read_amounts(
    texts: pl.Series, counts: Ints, habits: Habits, style: Style | None
) -> tuple[Floats, Bools, Bools, Style]:
    """Give each text's amount, which are blank, which ambiguous, and the style that was followed.

    ``counts`` has the number of rows that hold each text.
    """
    found = numerals(texts)
    limits = _has_limits(texts, counts, found) if style is None else style.limits
    if limits:
        found = _past_limits(texts)
    read = ~np.isnan(np.fmax(*found.readings))
    rows = np.bincount(found.codes[read], counts[read], len(found.units)).astype(int)
    units = +Counter(dict(zip(found.units, rows.tolist(), strict=True)))
    own = style is None or style.unit is None
    if style is None:
        style = replace(_own_style(texts, counts, found, units), limits=limits)
    elif style.unit is None:
        usual = usual_unit(units)
        style = replace(style, unit=usual if looks_numeric(f"0{usual}") else "")
    factors = np.array([_factor(unit, style) or np.nan for unit in found.units])[found.codes]
    readings = Readings(*(_scaled(values, factors) for values in found.readings))
    # Commas between fields are a sign of decimal points, as is a column without any comma.
    pointed = habits.separator == "," or (
        habits.mark == POINT and not texts.str.contains("[,，]").any()
    )
    if own:
        mark = habits.settle(number_readings, texts.name, readings, POINT if pointed else None)
        values = readings.chosen(mark)
        style = replace(style, mark=None if mark is None else MARKS[mark])
    else:
        values = _as_in_training(readings, habits, style, texts.name, POINT if pointed else None)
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
        answers = words.str.to_lowercase().replace_strict(
            TRUTHS | {"no": 0, "yes": 1}, default=None
        )
        values[unread] = answers.to_numpy()
    return values, blank, ambiguous, style


def _has_limits(texts: pl.Series, counts: Ints, found: Numerals) -> bool:
    """Whether a few cells such as <1 stand among many amounts, and so are no names of bands."""
    limited = texts.str.contains(_LIMIT).fill_null(False).to_numpy()
    if not limited.any():
        return False
    others = np.fmax(*found.readings)[~limited]
    varied = len(np.unique(others[~np.isnan(others)])) > max(_FEW_VALUES, 2 * limited.sum())
    return varied or _are_rare(counts[limited].sum(), counts, others)


def _are_rare(rows: int, counts: Ints, values: Floats) -> bool:
    """Whether so few odd rows, beside a scale of numbers, would make no column of categories."""
    return bool(100 * rows <= counts.sum()) and len(np.unique(values[~np.isnan(values)])) > 3


def _past_limits(texts: pl.Series) -> Numerals:
    """Read <1 as 0 and >20 as 21. Any other limit, such as <0.5 or 10+ years, is itself."""
    found = numerals(texts.str.replace(_LIMIT, "$1$2$3"))
    steps = texts.str.extract("^([<>])[^=]").replace_strict({"<": -1, ">": 1}, default=0).to_numpy()
    return found._replace(
        readings=Readings(*(one + steps * (one % 1 == 0) for one in found.readings))
    )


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
    if blanks and len(np.unique(values)) <= 10 * len(blanks):
        blanks = (
            blanks
            if _are_rare(counts[texts.is_in(blanks).to_numpy()].sum(), counts, values)
            else []
        )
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
