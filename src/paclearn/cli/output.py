"""What commands share in printing and saving."""

import inspect
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from json import dumps
from pathlib import Path
from threading import Timer
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, Protocol, TypeAlias

from cyclopts import Parameter

from paclearn.errors import InputError
from paclearn.files import replacing
from paclearn.keeping import on_signal
from paclearn.options import Options, documented
from paclearn.wording import harmless

if TYPE_CHECKING:
    from paclearn.model.model import Model

Json: TypeAlias = Annotated[
    bool, Parameter(help="Print one JSON object and nothing else.", show_default=False)
]
Out: TypeAlias = Annotated[Path | None, Parameter(help="Write the result to this file.")]
Seed: TypeAlias = Annotated[int, Parameter(show=False)]
"""For a command that takes ``--seed``, as all do, but draws nothing at random."""
Confidence: TypeAlias = Annotated[float | None, Parameter(show=False)]
ModelOut: TypeAlias = Annotated[Path | None, Parameter(help="Save the model in this file.")]


class Printable(Protocol):
    """Anything that a verb returns: ``str`` is for people and `summary` for programs."""

    def summary(self) -> dict[str, Any]:
        """The result as plain data."""


def command(request: type[Options]) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Make a request's fields the arguments of a command, before its own keyword-only ones."""

    def decorate(run: Callable[..., int]) -> Callable[..., int]:
        own = list(inspect.signature(run).parameters.values())[1:]
        # Only what is required goes by position, so that a stray word is not taken for the target.
        parameters = [
            one
            if one.default is one.empty or one.name == "data"
            else one.replace(kind=one.KEYWORD_ONLY)
            for one in (*inspect.signature(request).parameters.values(), *own)
        ]

        def call(*arguments: Any, **options: Any) -> int:
            extras = {one.name: options.pop(one.name, one.default) for one in own}
            return run(request(*arguments, **options), **extras)

        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {one.name: one.annotation for one in parameters}
        call.__name__, call.__doc__ = run.__name__, documented(run, request)
        return call

    return decorate


def say(message: str) -> None:
    """Print on standard error."""
    print(harmless(message), file=sys.stderr)


def note(*notes: str) -> None:
    """Say each thing as a note."""
    for one in notes:
        say(f"Note: {one}")


class _Terminal(io.BytesIO):
    """Standard output on a terminal, where cells must not be taken for commands."""

    def write(self, data: Any) -> int:
        text = harmless(bytes(data).decode(errors="replace"))
        return sys.stdout.buffer.write(text.encode())

    def flush(self) -> None:
        sys.stdout.flush()


@contextmanager
def destination(out: Path | None, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open ``--out`` atomically, or standard output."""
    if out is None:
        yield _Terminal() if sys.stdout.isatty() else sys.stdout.buffer
    else:
        with replacing(out, private=private) as file:
            yield file


def emit(
    result: Printable,
    json: bool,
    out: Path | None = None,
    notes: Iterable[str] = (),
    *,
    verbatim: bool = False,
) -> None:
    """Print a result as text or as JSON, on standard output or into ``out``.

    ``verbatim`` text, such as code, keeps its control characters unless it goes to a terminal.
    """
    text = dumps(result.summary(), allow_nan=False) if json else str(result)
    with destination(out) as file:
        text = text if verbatim else harmless(text)
        file.write(f"{text}\n".encode())
        file.flush()
    note(*notes)


def check_csv_out(out: Path | None) -> None:
    """Refuse a name that promises another format than CSV."""
    if out is not None and out.suffix.lower() in {".xlsx", ".xls", ".parquet", ".gz", ".zip"}:
        raise InputError(f"The output is CSV, so it cannot be named {out}. End the name in .csv.")


def saved_model(path: Path, confidence: float | None) -> "Model":
    """Load a model, whose confidence was settled when it was certified."""
    from paclearn.model.model import load

    model = load(path)
    if confidence not in (None, model.certificate.confidence):
        raise InputError(
            f"{path} was certified with --confidence {model.certificate.confidence}. "
            "For another, learn it again, or run certify --model on fresh rows."
        )
    return model


def deliver(model: "Model", out: Path | None, json: bool) -> int:
    """Save and print a model; the status is 1 if it misses a requirement."""
    saved = () if out is None else (model.save_unless_worse(out),)
    emit(model, json, notes=(*model.notes, *saved))
    return int(not model)


def progress_bar(steps: Iterable[Any], doing: str, total: int | None) -> Iterator[Any]:
    """Show a bar on the terminal, once the work has taken a second."""
    done, stack = 0, ExitStack()
    shown: list[Callable[..., None]] = []

    def show() -> None:
        from rich.console import Console
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        shown.append(partial(bar.update, bar.add_task(doing, total=total, completed=done)))
        stack.enter_context(bar)
        stack.enter_context(on_signal(bar.stop))  # It hides the cursor.

    timer = Timer(1, show)
    timer.start()
    try:
        for step in steps:
            yield step
            done += 1
            for update in shown:
                update(completed=done)
    finally:
        timer.cancel()
        timer.join()
        stack.close()
