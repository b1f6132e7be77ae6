"""Saying how a model's columns were read."""

from collections.abc import Iterator, Sequence

from paclearn.features.base import Category, Feature, Number
from paclearn.features.dates import Date
from paclearn.tables.limits import excerpt
from paclearn.tables.style import Style
from paclearn.tables.units import CLOCK
from paclearn.wording import listed, quoted

_ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}
_MOST_NAMED = 8


def reading_notes(
    features: Sequence[Feature], styles: Sequence[Style], weights: Sequence[str]
) -> Iterator[str]:
    """Give a sentence for each guess that shaped the model, with the flag that overrides it."""
    for name in map(quoted, weights):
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
