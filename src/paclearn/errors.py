"""The error and the warning that users see."""

import inspect
import re
import warnings
from collections.abc import Iterable
from difflib import get_close_matches

# Quoted text is the user's own, and stays as it is.
_FLAG = re.compile(
    r""""[^"\n]*"|([Aa]dd )?(?<![\w-])--([a-z][a-z-]*)(?:[ =]("[^"]*"|[\w.:]*\w))?"""
)
_CHOICES = frozenset(
    {"classification", "regression", "genuine", "copies", "spread", "widest"}
    | {"scorecard", "linear", "pocket", "threshold", "rules"}
)
_PROSE = frozenset({"and", "for", "if", "or", "to", "with"})


class InputError(ValueError):
    """Bad data or options. The message names the cause and the mend.

    Messages are written with flags, as ``for_command_line`` has them. ``str`` names keywords.
    """

    arguments: tuple[str, ...] = ()
    """What most likely mends it, when added to the command."""

    @property
    def for_command_line(self) -> str:
        """The message, with each option as its flag."""
        return super().__str__()

    def __str__(self) -> str:
        return with_keywords(self.for_command_line)


class DataWarning(UserWarning):
    """A note on how data was read, or on cells to check: what the command line says as "Note"."""


def warn(*notes: str) -> None:
    """Tell the Python caller, at the line that called paclearn."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "paclearn":
        level, frame = level + 1, frame.f_back
    for note in notes:
        warnings.warn(with_keywords(note), DataWarning, stacklevel=level)


def with_keywords(message: str) -> str:
    """Spell the flags in a message as Python's keywords.

    >>> with_keywords("--max-fpr needs classes. Add --task classification, or add --tried 3.")
    'max_fpr needs classes. Add task="classification", or add tried=3.'
    >>> with_keywords("Try --learner rules, or see --scale spread.")
    'Try learner="rules", or see scale="spread".'
    """
    return _FLAG.sub(_keyword, message)


def _keyword(found: re.Match[str]) -> str:
    lead, flag, value = found.groups("")
    keyword = lead + flag.replace("-", "_")
    if not flag:
        return found[0]
    if value[:1] == '"' or value[:1].isdigit() or value == "false":
        return f"{keyword}={'False' if value == 'false' else value}"
    if value in _CHOICES or (lead and value and value not in _PROSE):
        return f'{keyword}="{value}"'
    return f"{keyword}{'=True' * bool(lead)} {value}".rstrip()


def suggestion(wanted: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of the known names, or lists the first few."""
    names = {name.casefold(): name for name in known}
    if nearest := get_close_matches(wanted.casefold(), names, n=1):
        return f'Did you mean "{names[nearest[0]]}"?'
    listed = list(names.values())
    return f"Choose from: {', '.join(listed[:12])}{', ...' if len(listed) > 12 else '.'}"
