"""Keeping a state safe: from a second process, from a crash, and from a signal."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from paclearn.errors import InputError
from paclearn.files import check_replaceable, drafts, format_of

SECONDS_BETWEEN_SAVES = 1.0
_SECONDS_FOR_A_STEP = 0.6

_last_acts: list[Callable[[], object]] = []


@contextmanager
def owning(state: str | os.PathLike[str] | None) -> Iterator[Path | None]:
    """Be the only user of a state file, from before it is read until after its last save."""
    if state is None:
        yield None
        return
    from filelock import FileLock, Timeout

    path = Path(state).expanduser()
    check_replaceable(path, format_of(path))
    if path.exists() and not path.is_file():  # A device keeps nothing.
        yield path
        return
    target = path.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"), blocking=False)
    try:
        held = lock.acquire()
    except Timeout:
        raise InputError(
            f"{state} is in use by another run of paclearn. Let that one end, or name another file."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot lock {state}: {error.strerror}.") from error
    with held:
        yield path


class Autosave:
    """Calls ``save`` between steps: regularly, at the end of its block, and on a signal.

    Make every change to the state inside a `step`. A step that fails may have left it half
    changed, so the last save then stands; but an `InputError` must come before any change.
    """

    def __init__(self, save: Callable[[], object]) -> None:
        self._save = save
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._unsaved = self._saving = False
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        _last_acts.append(self._save_and_hold)
        threading.Thread(target=self._keep_saving, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        try:
            self._save_changes()
        finally:
            _last_acts.remove(self._save_and_hold)

    @contextmanager
    def step(self) -> Iterator[None]:
        """Change the state, with no save in the middle. Never wait for input in a step."""
        with self._lock:
            if self._failure is not None:
                raise self._failure
            before, self._unsaved = self._unsaved, False
            try:
                yield
            except InputError:
                self._unsaved = before
                raise
            self._unsaved = True

    def _save_changes(self) -> float:
        """Return the seconds that it took."""
        with self._lock:
            start, self._saving = time.monotonic(), True
            try:
                if self._unsaved:
                    self._save()
                self._unsaved = False
            finally:
                self._saving = False
            return time.monotonic() - start

    def _keep_saving(self) -> None:
        took = 0.0
        try:
            while not self._ended.wait(max(SECONDS_BETWEEN_SAVES, 20 * took)):
                took = self._save_changes()
        except Exception as error:
            self._failure = error

    def _save_and_hold(self) -> None:
        """The lock is never given back, so that no step follows the last save."""
        while not self._lock.acquire(timeout=_SECONDS_FOR_A_STEP):
            if not self._saving:
                return
        self._save_changes()


@contextmanager
def on_signal(act: Callable[[], object]) -> Iterator[None]:
    """Have `end_on_signals` call this first, from its own thread, if it ends the block."""
    _last_acts.append(act)
    try:
        yield
    finally:
        _last_acts.remove(act)


def end_on_signals() -> None:
    """From now on, SIGINT, SIGTERM and SIGHUP save the work and end the process.

    A thread waits for them, since Python's handlers do not run while compiled code does. Call this
    before any other thread starts. Windows has only Ctrl-C, which stays a ``KeyboardInterrupt``.
    """
    if not hasattr(signal, "pthread_sigmask"):
        return
    signals = {signal.SIGINT, signal.SIGTERM}
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        signals.add(signal.SIGHUP)
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    threading.Thread(target=lambda: _end(signal.sigwait(signals)), daemon=True).start()


def _end(number: int) -> None:
    status, words = 128 + number, "Interrupted."
    for act in list(_last_acts):
        try:
            act()
        except Exception as error:
            status, words = 2, f"Interrupted. {error}"
    with suppress(OSError):
        for draft in list(drafts):
            draft.unlink(missing_ok=True)
        os.write(2, b"\n" * os.isatty(2) + f"paclearn: {words}\n".encode(errors="replace"))
    os._exit(status)
