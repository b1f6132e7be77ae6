"""The envelope of every stored file: one JSON document that names its format and version."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from paclearn.errors import InputError
from paclearn.files import replacing
from paclearn.stored import digest, from_plain, to_json, to_plain

T = TypeVar("T")

MAX_BYTES = 2**30


def write_document(
    path: str | os.PathLike[str], name: str, version: int, value: object, *, private: bool = True
) -> None:
    """Store a value atomically; by default, for its owner's eyes only."""
    content = to_json({"format": name, "version": version, **to_plain(value)})
    with replacing(path, name, private=private) as file:
        file.write(content + b"\n")


def sealed(state: Any) -> Any:
    """Set a state's ``seal``, which shows that the rest is as it was written."""
    return msgspec.structs.replace(state, seal=digest(msgspec.structs.replace(state, seal="")))


def check_seal(state: Any) -> None:
    """The ``check`` for a `sealed` state."""
    if state.seal != sealed(state).seal:
        raise ValueError("its content does not match its seal")


def read_document(
    path: str | os.PathLike[str],
    name: str,
    version: int,
    kind: type[T],
    check: Callable[[T], None] | None = None,
) -> T:
    """Open a stored value of this version or an earlier one, whose missing fields take defaults.

    ``check`` raises ``ValueError`` if the value does not hang together.
    """
    what = name.replace("-", " ")
    try:
        if (source := Path(path).expanduser()).stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is not a {what} file: it is over 1 GiB.")
        document = msgspec.json.decode(source.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a {what} file, or is damaged ({error}). "
            "Give a file that paclearn wrote."
        ) from error
    if not isinstance(document, dict) or document.pop("format", None) != name:
        raise InputError(f"{path} is not a {what} file. Give one that paclearn wrote.")
    found = document.pop("version", None)
    if isinstance(found, int) and found > version:
        raise InputError(
            f"{path} has format version {found}, and this paclearn reads up to version {version}. "
            "Upgrade paclearn."
        )
    try:
        if found not in range(1, version + 1):
            raise ValueError("it has no format version")
        value = from_plain(document, kind)
        if check is not None:
            check(value)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged or was edited: {error}. Restore it from a copy, or make it again."
        ) from error
    return value
