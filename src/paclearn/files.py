"""Writing files: what may be replaced, and never leaving one half written."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from paclearn.errors import InputError

MODEL = "paclearn-model"
BANDIT_LOG = "paclearn-bandit-log"

drafts: set[Path] = set()
"""The files being written, for whoever ends the process early to remove."""

_FORMAT = re.compile(rb'"format"\s*:\s*"(paclearn-[a-z-]+)"')
_LOG_HEADER = re.compile(rb"(\xef\xbb\xbf)?step,action,propensity,reward\b")


def format_of(path: Path) -> str | None:
    """The format that paclearn wrote a file in; None for any other file, or for none."""
    head = b""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(200)
    if _LOG_HEADER.match(head):
        return BANDIT_LOG
    return found[1].decode() if (found := _FORMAT.search(head)) else None


def check_replaceable(path: Path, form: str | None) -> None:
    """Refuse a read-only file, and a model, a state or a log unless ``form`` is its own format."""
    if path.is_dir():
        problem = "it is a folder"
    elif not path.parent.is_dir():
        problem = f"there is no folder {path.parent}"
    elif path.is_file() and not (path.stat().st_mode & 0o200 and os.access(path, os.W_OK)):
        problem = "it is read-only"
    elif (held := format_of(path)) and held != form:
        problem = f"that would replace the work kept in a {held.replace('-', ' ')} file"
    elif (path.is_file() or not path.exists()) and not os.access(path.resolve().parent, os.W_OK):
        problem = "its folder is read-only"
    else:
        return
    raise InputError(f"Cannot write {path}: {problem}. Choose another name.")


@contextmanager
def replacing(
    path: str | os.PathLike[str], form: str | None = None, *, private: bool = False
) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only once the block has ended well.

    ``form`` names the format of what is written. Only its owner can read a ``private`` file.
    """
    given = Path(path).expanduser()
    target = given.resolve()
    draft = target.with_name(f".paclearn-{os.urandom(6).hex()}.part")
    drafts.add(draft)
    try:
        check_replaceable(given, form)
        if given.exists() and not given.is_file():  # A device or a pipe must not be replaced.
            with given.open("wb") as file:
                yield file
            return
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            if target.exists() and not private:
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if os.path.lexists(draft):
            draft.unlink()
        drafts.discard(draft)
