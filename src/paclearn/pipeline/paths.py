"""The one rule for which files a command may replace, applied to all before they run."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from paclearn.errors import InputError
from paclearn.files import BANDIT_LOG, MODEL, check_replaceable, format_of
from paclearn.options import flag

OUTPUTS = ("out", "annotate", "save", "log", "state")
"""The options that name a file to write. Any other that names a file is an input."""
_INPUTS = frozenset({"data", "test", "model", "card", "labels", "titles", "topics"})


def at_home(value: object) -> object:
    """Expand ``~`` in a path, as a shell does not in ``--out=~/x``."""
    return Path(os.path.expanduser(value)) if isinstance(value, Path) else value  # noqa: PTH111


def check_outputs(arguments: Mapping[str, object]) -> None:
    """Refuse an output that cannot be written, or would replace an input or someone's work."""
    outputs = {name: Path(str(arguments[name])) for name in OUTPUTS if arguments.get(name)}
    for one, other in combinations(outputs, 2):
        if os.path.realpath(outputs[one]) == os.path.realpath(outputs[other]):
            raise InputError(
                f"{flag(one)} and {flag(other)} name the same file. Choose another name for one."
            )
    for name, path in outputs.items():
        if path.is_file() and any(_is_read(path, given) for given in _inputs(arguments)):
            raise InputError(
                f"{flag(name)} {path} would replace an input file. Choose another name."
            )
        # Whatever opens a state, or writes over a model, refuses one of the wrong kind.
        forms = {"log": BANDIT_LOG, "state": format_of(path), "annotate": None}
        check_replaceable(path, forms.get(name, MODEL))


def _inputs(arguments: Mapping[str, object]) -> Iterator[str]:
    for name, given in arguments.items():
        for value in given if isinstance(given, tuple | list) else [given]:
            if name in OUTPUTS or not isinstance(value, str | Path):
                continue
            path = str(at_home(Path(value)))
            # A column may be named like a folder that has nothing to do with it.
            if name in _INPUTS or value == "-" or os.path.isfile(path):  # noqa: PTH113
                yield path


def _is_read(output: Path, given: str) -> bool:
    with suppress(OSError, ValueError):
        if os.path.samestat(output.stat(), os.stat(0 if given == "-" else given)):  # noqa: PTH116
            return True
        # A folder is read as rows or mail, which the files that paclearn stores are not.
        folders = (
            *output.parent.resolve().joinpath(output.name).parents,
            *output.resolve().parents,
        )
        return not format_of(output) and any(folder.samefile(given) for folder in folders)
    return False
