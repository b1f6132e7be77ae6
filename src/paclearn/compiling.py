"""The one way to compile a hot loop."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])

_IMPORT = re.compile(r"(?m)^(?:from|import) ([\w.]+)(?: import (\([^)]*\)|.*))?")


def kernel(function: F) -> F:
    """Compile a function on arrays, cached on disk, to run without the interpreter lock.

    Kernels live in modules named ``*kernels.py``.
    """
    return _compile(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """Compile like `kernel`, but let sums be reordered so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "contract"})


def inlined(function: F) -> F:
    """Compile a step that allocates nothing into its callers, without counting references."""
    flags = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(function, error_model="numpy", _nrt=False, **flags))


def _compile(function: F, fastmath: bool | set[str]) -> F:
    dispatcher = numba.njit(
        function, nogil=True, fastmath=fastmath, error_model="numpy", no_cfunc_wrapper=True
    )
    with suppress(RuntimeError, OSError):  # With nowhere to write, each process compiles.
        dispatcher._cache = _QuickCache(function, fastmath)
    return cast(F, dispatcher)


@cache
def _sources(name: str) -> bytes:
    """A digest of a module and of all that it imports from its package, and so of this file."""
    found, waiting = {}, [name, __name__]
    while waiting:
        module = waiting.pop()
        if module in found or not (file := getattr(sys.modules.get(module), "__file__", None)):
            continue
        found[module] = text = Path(file).read_text("utf-8")
        for home, names in _IMPORT.findall(text):
            if home.partition(".")[0] == name.partition(".")[0]:
                waiting += [home, *(f"{home}.{one}" for one in re.findall(r"\w+", names))]
    return hashlib.sha256(repr(sorted(found.items())).encode()).digest()


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache, but never stale, never fatal, and loaded without setting up the compiler.

    That takes a quarter of a short command. These names are private, so Numba's version is pinned.
    """

    def __init__(self, function: Callable[..., Any], fastmath: bool | set[str]) -> None:
        super().__init__(function)
        # Numba itself notices only a change in the kernel's own file.
        flags = sorted(fastmath) if isinstance(fastmath, set) else fastmath
        stamp = hashlib.sha256(_sources(function.__module__) + repr(flags).encode()).hexdigest()
        name = f"{self._impl.filename_base}.{stamp[:12]}"
        self._cache_file = _Index(self._cache_path, name, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            self._save_overload(signature, compiled)


class _Index(IndexDataCacheFile):  # type: ignore[misc]
    def _load_index(self) -> Any:
        """An index that is damaged, or names a class that is gone, is as good as none."""
        with suppress(Exception):
            return super()._load_index()
        return {}


@cache
def _announce() -> None:
    logging.getLogger("paclearn").info("Compiling for this machine; later runs start faster.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("paclearn."):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
