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
    if forms := [f"{quoted(style.column)} {form}" for style in styles if (form := _form(style))]:
        yield f"Read {_few(forms)}; --category takes a column's cells as names instead."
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
            yield (
                f"In {quoted(style.column)}, cells with {blanks} are not amounts like the others, "
                "and are read as blanks."
            )
    for feature in features:
        first: dict[str, str] = {}
        for level in feature.levels if isinstance(feature, Category) else ():
            if (other := first.setdefault(level.casefold(), level)) != level:
                yield (
                    f'In {feature.name}, "{other}" and "{level}" are different categories. '
                    "If they are one, spell them alike."
                )
                break


def _form(style: Style) -> str:
    if style.order:
        return f"as dates with the {_ORDERS[style.order]} first"
    if style.unit == CLOCK:
        return "as times"
    return (
        f"as amounts in {style.unit}" + " (converting other units)" * style.converts
        if style.unit
        else ""
    )


def _few(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return listed([*items[:_MOST_NAMED], f"{more:,} more"] if more > 1 else items)
