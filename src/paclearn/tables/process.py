"""What using Polars does to the whole process."""

import os
import signal
from functools import cache

import polars  # noqa: F401 (importing it installs the handler that is mended below)

# Polars has the system restart any wait that Ctrl-C breaks, so Python would never hear of it.
if hasattr(signal, "siginterrupt"):
    signal.siginterrupt(signal.SIGINT, True)

_first_reader = cache(os.getpid)


def check_not_forked() -> None:
    """Stop in a fork of a process that has read rows, where Polars would wait for ever."""
    if _first_reader() != os.getpid():
        raise RuntimeError(
            "This process is a fork of one that had already used paclearn, whose threads do not "
            'survive a fork. Start processes with multiprocessing.get_context("spawn"), or fork '
            "before the first rows are read."
        )
