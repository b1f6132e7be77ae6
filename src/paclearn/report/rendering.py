"""Filling the templates, in which users' words stay text."""

import re
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from paclearn.wording import counted, harmless, number, plural

_FIRST_COLUMN = re.compile(r" +(\S+ {3,})?")
_FIGURES = re.compile(r"(?m)^to start  ")
_DEEPEST_HANG = 14


class _Line(NamedTuple):
    """A line of a printed model. If it wraps, the rest hangs this many letters in."""

    text: str
    hang: int
    aligned: bool = False


def render(template: str, **values: object) -> str:
    """Fill one of the templates."""
    return _TEMPLATES.get_template(template).render(values)


def _lines(text: str) -> list[_Line]:
    """Lay out a printed model: a paragraph with figures in columns keeps them in line."""
    lines = []
    for paragraph in text.split("\n\n"):
        aligned = _FIGURES.search(paragraph) is not None
        for line in ["", *paragraph.split("\n")]:
            if aligned or not (found := _FIRST_COLUMN.match(line)):
                lines.append(_Line(line, 0, aligned and bool(line)))
            else:
                hang = min(max(found.end() - 3, 2), _DEEPEST_HANG)
                lines.append(_Line(line.removeprefix("   "), hang))
    return lines[1:]


def _visible(value: object) -> object:
    # A macro's output is a subclass of str, and is already escaped.
    return harmless(value) if type(value) is str else value


_TEMPLATES = Environment(
    loader=PackageLoader("paclearn.report"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(lines=_lines, counted=counted, number=number, plural=plural)
