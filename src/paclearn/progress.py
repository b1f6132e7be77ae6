"""Progress of long work. The library is silent; the command line installs a display."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Display = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(steps: Iterable[T], doing: str, total: int | None = None) -> Iterable[T]:
    """Pass the steps through, showing how many are done if anyone is watching."""
    show = display.get()
    return steps if show is None else show(steps, doing, total)
