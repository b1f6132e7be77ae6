"""Filling the templates, in which users' words stay text."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

from paclearn.wording import counted, harmless, number, plural

_FIRST_COLUMN = re.compile(r" +(\S+ {3,})?")
_DEEPEST_HANG = 14


def render(template: str, **values: object) -> str:
    """Fill one of the templates."""
    return _TEMPLATES.get_template(template).render(values)


def _hanging(line: str) -> tuple[str, int]:
    """A line of a printed model, and how many letters in the rest of it hangs if it wraps."""
    if not (found := _FIRST_COLUMN.match(line)):
        return line, 0
    return line.removeprefix("   "), min(max(found.end() - 3, 2), _DEEPEST_HANG)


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
_TEMPLATES.filters.update(hanging=_hanging, counted=counted, number=number, plural=plural)
