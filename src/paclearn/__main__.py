"""The command line as a process: its signals, its streams and its end."""

import gc
import io
import logging
import os
import sys
import traceback
import warnings
from contextlib import suppress
from typing import NoReturn

from paclearn import progress
from paclearn.errors import DataWarning
from paclearn.keeping import end_on_signals


def run() -> NoReturn:
    """Be the whole process."""
    # Imports make many objects and little garbage; collecting them is much of a short run.
    gc.set_threshold(500_000)
    end_on_signals()
    from paclearn import cli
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
        status = cli.main(sys.argv[1:])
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


if __name__ == "__main__":
    run()
