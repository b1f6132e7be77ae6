"""The command line. It parses and prints; each command imports what it needs when it runs."""

import gc
import io
import logging
import os
import shlex
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from paclearn import progress
from paclearn.errors import DataWarning, InputError
from paclearn.keeping import end_on_signals
from paclearn.version import __version__

COMMANDS = {
    "learn": "Learn a readable model from a table, and certify it.",
    "predict": "Apply a saved model to new rows.",
    "show": "Print a saved model, or export it as SQL or Python.",
    "report": "Write a saved model as one HTML page.",
    "certify": "Certify any model's predictions or scores.",
    "monitor": "Watch a model in use, and raise an alarm.",
    "plan": "Say how many labels a goal needs.",
    "separable": "Prove whether the perceptron will ever halt.",
    "stream": "Predict, then learn, row by row.",
    "label": "Ask for the labels that matter.",
    "anomalies": "Flag unusual rows, at a certified false-alarm rate.",
    "clusters": "Find and describe groups of rows.",
    "density": "Find where most rows lie.",
    "tagger": "Learn to tag the words of sentences.",
    "ratings": "Predict ratings and recommend items.",
    "skills": "Estimate students' abilities and questions' difficulties.",
    "bandit": "Learn which action pays, from rewards or from logs.",
    "lab": "Run an experiment from learning theory.",
}
_SHORT = {"learn", "plan", "separable", "anomalies", "clusters", "density"}


def main(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    from cyclopts import App, CycloptsError, Parameter

    from paclearn.cli.output import say
    from paclearn.pipeline.paths import at_home, check_outputs

    app = App(
        name="paclearn",
        help="Readable models with certificates. Try: paclearn learn example:loans",
        version=__version__,
        default_parameter=Parameter(negative=(), allow_leading_hyphen=False),
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        module = "short" if name in _SHORT else name
        app.command(f"paclearn.cli.{module}:{name}", name=name, help=summary, sort_key=place)
    try:
        chosen, bound, _ = app.parse_args(list(arguments), exit_on_error=False, print_error=False)
        bound.arguments.update({name: at_home(value) for name, value in bound.arguments.items()})
        check_outputs(bound.arguments)
        status = chosen(*bound.args, **bound.kwargs)
        sys.stdout.flush()
    except InputError as error:
        say(f"paclearn: {error.for_command_line}")
        if error.arguments:
            mended = shlex.join(_mended(arguments, error.arguments))
            say(f"Most likely you want:\n  paclearn {mended}")
        return 2
    except CycloptsError as error:
        say(f"paclearn: {error}")
        return 2
    except BrokenPipeError:
        return 141
    except OSError as error:
        say(
            f"paclearn: {error.strerror or error}{f': {error.filename}' if error.filename else ''}."
        )
        return 2
    except MemoryError:
        say("paclearn: Out of memory. Use fewer rows or columns.")
        return 2
    except KeyboardInterrupt:
        say("paclearn: Interrupted.")
        return 130
    return int(status or 0)


def _mended(arguments: Sequence[str], more: Sequence[str]) -> list[str]:
    """Add arguments to a command, in place of any earlier ``--group``."""
    kept = list(arguments)
    if "--group" in more and "--group" in kept:
        del kept[kept.index("--group") : kept.index("--group") + 2]
    return [*kept, *more]


def run() -> NoReturn:
    """Be the whole process."""
    end_on_signals()
    # Imports make many objects and little garbage; collecting them is much of a short run.
    gc.set_threshold(500_000)
    from paclearn.cli.output import progress_bar, say

    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Pipes carry UTF-8, whatever the locale.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    warnings.simplefilter("ignore", DataWarning)  # Commands print their own notes.
    logger = logging.getLogger("paclearn")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    if sys.stderr.isatty():
        progress.display.set(progress_bar)
    try:
        status = main(sys.argv[1:])
    except BaseException as error:  # Python's own status, 1, would mean "not certified".
        status = 2
        with suppress(OSError):
            say(_unexpected(error))
    with suppress(OSError, AttributeError):  # Either may be closed.
        sys.stdout.flush()
        sys.stderr.flush()
    # Skip the slow unloading of libraries, and do not wait for threads after Ctrl-C.
    os._exit(status)


def _unexpected(error: BaseException) -> str:
    if sys.flags.dev_mode:
        return "".join(traceback.format_exception(error))
    return (
        f"paclearn: Stopped by an unexpected {type(error).__name__}: {str(error)[:500]}\n"
        "This is a fault in paclearn. To see where, run it again with PYTHONDEVMODE=1."
    )
