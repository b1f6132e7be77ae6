"""The one way to compile a hot loop."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function on arrays, cached on disk, to run without the interpreter lock.

    Kernels live in modules named ``*kernels.py`` and call only kernels of their own file, because
    Numba's cache does not notice a change in another.
    """
    return _compile(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """Compile like `kernel`, but let sums be reordered so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "contract"})


def _compile(function: F, fastmath: bool | set[str]) -> F:
    dispatcher = numba.njit(
        function, nogil=True, fastmath=fastmath, error_model="numpy", no_cfunc_wrapper=True
    )
    with suppress(RuntimeError):  # If nowhere is writable, each process compiles for itself.
        dispatcher._cache = _QuickCache(function)
    return cast(F, dispatcher)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache, except that loading from it does not first set up the whole compiler.

    That takes a quarter of a short command. These names are private, so Numba's version is pinned.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _announce() -> None:
    logging.getLogger("paclearn").info("Compiling for this machine; later runs start faster.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("paclearn."):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
