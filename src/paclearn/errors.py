"""The error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data or options. The message names the cause and the mend."""


def suggestion(wanted: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of the known names, or lists the first few."""
    names = {name.casefold(): name for name in known}
    if nearest := get_close_matches(wanted.casefold(), names, n=1):
        return f'Did you mean "{names[nearest[0]]}"?'
    listed = list(names.values())
    return f"Choose from: {', '.join(listed[:12])}{', ...' if len(listed) > 12 else '.'}"
