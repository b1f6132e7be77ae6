"""Choosing the features of a table."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl
from msgspec.structs import replace

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.features import roles
from paclearn.features.base import Category, Feature, Number
from paclearn.features.codes import has_no_order, special_codes
from paclearn.features.dates import Date, Month, TimeOfDay, Weekday
from paclearn.features.doubts import Doubts, odd_cells
from paclearn.privacy import fewest_rows
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.tables.limits import excerpt
from paclearn.tables.style import Style
from paclearn.tables.units import CLOCK
from paclearn.wording import listed, quoted

MAX_LEVELS = 250
"""Categories kept for each column, commonest first, so that a code fits in one byte."""
_MANY_LEVELS = 20
_MOST_FAULTS = 10
_MOST_NAMED = 8
_ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}


class Encoder(Stored, frozen=True, tag="encoder"):
    """The features of a table, its free-text columns, and the columns that were left out.

    Features are in the order of their columns' names, so that a file's own order changes nothing.
    ``styles`` say how their columns were written, and `read` reads later rows by them.
    """

    features: tuple[Feature, ...] = ()
    texts: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    styles: tuple[Style, ...] = ()

    @classmethod
    def fit(cls, table: Table, use: Collection[str] = (), special: Sequence[str] = ()) -> "Encoder":
        """Choose from training rows; the columns in ``use`` are never left out, nor codes."""
        features: list[Feature] = []
        texts, identifiers, weights, styles = [], [], [], []
        check_cells(table, use)
        for name in sorted(table.names, key=natural_order):
            guess = name not in use and len(table.names) > 1
            code = name not in use and roles.is_code(table, name)
            named = guess and roles.names_rows(table, name)
            if not named and roles.is_free_text(table, name):
                texts.append(name)
            elif named or (guess and roles.is_identifier(table, name)):
                identifiers.append(name)
            elif guess and roles.is_weight(table, name):
                weights.append(name)
            else:
                amounts = table.kind(name) != "category" and not code
                style, own = _amounts(table, name, special) if amounts else _categories(table, name)
                styles.append(style)
                features += own
        return cls(*map(tuple, (features, texts, identifiers, weights, styles)))  # type: ignore[arg-type]

    def with_codes(
        self,
        table: Table,
        some: Table,
        outcomes: Floats,
        use: Collection[str],
        special: Sequence[str],
    ) -> "Encoder":
        """Find the numbers that are no amounts, from training rows and the outcomes of ``some``."""
        features, styles = list(self.features), {style.column: style for style in self.styles}
        for place, feature in enumerate(features):
            if not isinstance(feature, Number) or (name := feature.column) in use:
                continue
            if codes := special_codes(some, name, special, guess=True):
                features[place] = feature = replace(feature, codes=codes)
                styles[name] = table.style(name, codes)
            plain = styles[name].whole and not feature.unit and not roles.is_quantity(name)
            if plain and has_no_order(feature.values(some), outcomes):
                styles[name], (features[place],) = _categories(table, name)
        return replace(self, features=tuple(features), styles=tuple(styles.values()))

    def read(self, table: Table) -> Table:
        """View later rows as the training rows were read. Absent columns are passed over."""
        known = {one.column: one.levels for one in self.features if isinstance(one, Category)}
        return table.read_as(self.all_styles, known)

    def doubts(self, table: Table) -> tuple[Doubts, pl.Series]:
        """Count the cells that are unlike any in training, and name each row's."""
        return odd_cells(self.read(table), self.all_styles, self.features)

    def check_known(self, table: Table) -> None:
        """Stop if a column is mostly unknown categories, where the training rows had few."""
        categories = tuple(one for one in self.features if isinstance(one, Category))
        replace(self, features=categories).doubts(table)[0].check(table.name, self.all_styles)

    @property
    def all_styles(self) -> list[Style]:
        """The styles, with what the features alone tell of any column that has none."""
        styles = {style.column: style for style in self.styles}
        for feature in self.features:
            for name in (name for name in feature.columns if name not in styles):
                if isinstance(feature, Category):
                    many = not 0 < len(feature.levels) <= 5  # Then rare ones may have been dropped.
                    styles[name] = Style(name, "category", unknown=float(many))
                else:
                    dated = isinstance(feature, Date | Month | Weekday)
                    styles[name] = Style(name, "date" if dated else "number", unit=None)
        return list(styles.values())

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on how the columns were read, each with the flag that overrides it."""
        return tuple(_notes(self))

    def narrowed(self, columns: Collection[str], target: str | None = None) -> "Encoder":
        """Keep only what reads these columns, so that a saved model holds no other values."""
        return replace(
            self,
            features=tuple(one for one in self.features if set(one.columns) <= set(columns)),
            texts=tuple(name for name in self.texts if name in columns),
            styles=tuple(one for one in self.styles if one.column in (*columns, target)),
        )


@dataclass(frozen=True, eq=False)
class Inputs:
    """Training rows, and the features to see them through.

    ``weights``, if any, say how much each row counts. They are not negative, and average about 1.
    """

    table: Table
    encoder: Encoder
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Ints) -> "Inputs":
        """Some of the rows, with the same features."""
        weights = None if self.weights is None else self.weights[rows]
        return Inputs(self.table.take(rows), self.encoder, weights)


def check_cells(table: Table, use: Collection[str] = ()) -> None:
    """Stop, in one message, at each column with a cell that does not fit. A code may hold any."""
    faults = []
    for name in table.names:
        try:
            table.check(name)
        except InputError as error:
            if name in use or not roles.is_code(table, name):
                mend = f"To leave the column out, add --ignore {quoted(name)}."
                faults.append(f"{error.for_command_line} {mend}")
    if faults:
        raise InputError("\n".join(faults[:_MOST_FAULTS]))


def _amounts(table: Table, name: str, special: Sequence[str]) -> tuple[Style, list[Feature]]:
    codes = special_codes(table, name, special, guess=False)
    style = table.style(name, codes)
    if style.kind == "date":
        parts: list[Feature] = [part(name, codes) for part in (Date, Month, Weekday)]
        if codes and np.isin(table.days(name), codes).mean() > 0.02:
            return style, parts[:1]  # Or else a blank weekday would stand in for the code.
        days = np.nan_to_num(parts[0].values(table)[:1000]).astype("M8[D]")
        if style.whole and days.any() and (days == days.astype("M8[M]")).all():
            return style, parts[:2]  # Whole months have no weekday.
        time = TimeOfDay(name, True, codes)
        hours = np.empty(0) if style.whole else time.values(table)
        # Midnights in another zone are no times of day, though summer time makes them two.
        return style, parts + [time] * (len(np.unique(hours[hours >= 0])) > 2)
    if style.unit == CLOCK and np.fmax.reduce(table.numbers(name), initial=0) <= 24:
        return style, [TimeOfDay(name)]
    return style, [Number(name, style.unit or "", codes)]


def _categories(table: Table, name: str) -> tuple[Style, list[Feature]]:
    cells, levels = table.categories(name)
    blanks, *held = np.bincount(cells + 1, minlength=1)
    counts, fewest = np.array(held, dtype=int), fewest_rows(table.height)
    if np.count_nonzero(counts) > _MANY_LEVELS:
        # Among many rare values, such as surnames, some stand out by luck alone.
        tail = counts[counts < 3].sum() > counts.sum() / 10
        fewest = max(fewest, min(max(len(table) // 200, 10), 30) if tail else 2)
    seen = np.flatnonzero(counts >= fewest)
    commonest = np.sort(seen[np.argsort(-counts[seen], kind="stable")[:MAX_LEVELS]])
    known = counts[commonest]
    unknown = round(1 - float(known[known > 1].sum() / max(counts.sum(), 1)), 2)
    style = Style(name, "category", table.headers.get(name), had_blanks=bool(blanks))
    style = replace(style, whole=table.kind(name) == "number", unknown=unknown)
    return style, [Category(name, tuple(levels[code] for code in commonest))]


@lru_cache(maxsize=4096)
def natural_order(name: str) -> list[tuple[str, int]]:
    """Sort x2 before x10."""
    parts = re.findall(r"(\D*)(\d{0,18})", name.casefold())
    return [(text, int(digits or -1)) for text, digits in parts]


def _notes(encoder: Encoder) -> Iterator[str]:
    features, styles = encoder.features, encoder.styles
    for name in map(quoted, encoder.weights):
        yield (
            f"Left out {name}, which looks like a weight. Add --weight {name} to weigh the rows "
            f"by it, or add --use {name} to learn from it."
        )
    forms: dict[str, list[str]] = {}
    for style in styles:
        if style.order:
            kind = f"dates with the {_ORDERS[style.order]} first"
            forms.setdefault(kind, []).append(quoted(style.column))
        elif style.unit == CLOCK:
            forms.setdefault("times", []).append(quoted(style.column))
        elif style.unit:
            unit = style.unit + ", converted" * style.converts
            forms.setdefault("amounts", []).append(f"{quoted(style.column)} ({unit})")
    if forms:
        read = ", and ".join(f"{_few(names)} as {kind}" for kind, names in forms.items())
        yield f"Read {read}; --category takes a column's cells as names instead."
    if names := [quoted(one.column) for one in styles if one.kind == "category" and one.whole]:
        yield f"Read the numbers in {_few(names)} as names; --use takes a column as amounts."
    coded: dict[str, list[str]] = {}
    for one in features:
        if one.codes and isinstance(one, Number | Date):
            coded.setdefault(listed(list(map(one.code_words, one.codes))), []).append(one.name)
    for codes, names in coded.items():
        yield f"Read {codes} in {_few(names)} as special; --special names other codes, or none."
    for style in styles:
        if blanks := listed([excerpt(word) for word in style.blanks], "or"):
            yield f"In {quoted(style.column)}, read the cells with {blanks} as blanks."
        if style.limits:
            yield f"In {quoted(style.column)}, read limits as amounts: <1 is 0, and 10+ is 10."
        if style.bracketed:
            yield f"In {quoted(style.column)}, read a number in brackets as positive."
        if style.slip:
            yield f"In {quoted(style.column)}, read what is no amount as blank, as on {style.slip}."
    for feature in features:
        first: dict[str, str] = {}
        for level in feature.levels if isinstance(feature, Category) else ():
            if (other := first.setdefault(level.casefold(), level)) != level:
                yield (
                    f'In {feature.name}, "{other}" and "{level}" are different categories. '
                    "If they are one, spell them alike."
                )
                break


def _few(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return listed([*items[:_MOST_NAMED], f"{more:,} more"] if more > 1 else items)
