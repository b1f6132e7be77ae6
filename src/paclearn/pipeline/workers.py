"""Running independent jobs on this machine's cores or on a Dask cluster, with equal results."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from paclearn.errors import InputError
from paclearn.holdout.tournament import Mapper
from paclearn.options import Data
from paclearn.progress import track
from paclearn.tables import Table, read_batches
from paclearn.tables.parquet import parquet_files, read_parquet

A = TypeVar("A")
T = TypeVar("T")

_FILES_AT_ONCE = 64
_PATIENCE = 10
"""Seconds to wait for a scheduler, or for it to have a worker."""


def in_turn(function: Callable[[A], T], jobs: Sequence[A]) -> list[T]:
    """Run the jobs one after another."""
    return list(track(map(function, jobs), "Learning", len(jobs)))


def on_threads(function: Callable[[A], T], jobs: Sequence[A]) -> list[T]:
    """Run the jobs on threads; kernels release the interpreter lock."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(cores)
    try:
        return list(track(pool.map(function, jobs), "Learning", len(jobs)))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def workers(scheduler: str | None) -> Iterator[Mapper]:
    """Give a mapper onto the Dask scheduler at this address, or onto threads if there is none."""
    if scheduler is None:
        yield on_threads
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install paclearn's cluster extra.") from error
    try:
        client: Any = Client(scheduler, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error

    def on_cluster(function: Callable[[A], T], jobs: Sequence[A]) -> list[T]:
        try:
            _check_workers(client, scheduler)
            futures = track(client.map(function, list(jobs), pure=False), "Working", len(jobs))
            results = [_result(client, scheduler, future) for future in futures]
            _check_workers(client, scheduler)  # Others may have joined.
        except Exception as error:
            lost = isinstance(error, CancelledError | CommClosedError | KilledWorker)
            if client.status == "running" and not lost:
                raise
            raise InputError(
                f"The Dask cluster at {scheduler} failed before the work was done "
                f"({type(error).__name__}). Restart it, or drop --scheduler."
            ) from error
        return results

    try:
        yield on_cluster
    finally:
        # Closing a client whose scheduler has died logs a traceback.
        log = logging.getLogger("distributed.client")
        disabled, log.disabled = log.disabled, True
        with suppress(OSError):
            client.close(timeout=2)
        log.disabled = disabled


def _result(client: Any, scheduler: str, future: Any) -> Any:
    staffed = time.monotonic()
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if future.done():  # Either just now, or the job itself raised this.
                return future.result()
        if client.nthreads():
            staffed = time.monotonic()
        elif time.monotonic() > staffed + _PATIENCE:
            raise InputError(
                f"The Dask scheduler at {scheduler} has had no workers for {_PATIENCE} seconds. "
                "Start some, or drop --scheduler."
            )


def _check_workers(client: Any, scheduler: str) -> None:
    def installed() -> tuple[str, str]:
        """Nested, so that Dask sends its code, which another version would lack."""
        import hashlib
        import pathlib

        import paclearn

        files = sorted(pathlib.Path(paclearn.__file__).parent.rglob("*.py"))
        code = "".join(file.read_text("utf-8") for file in files)
        return paclearn.__version__, hashlib.sha256(code.encode()).hexdigest()

    own = installed()
    for worker, found in client.run(installed, on_error="return").items():
        if isinstance(found, ImportError) or (isinstance(found, tuple) and found != own):
            other = "none" if isinstance(found, ImportError) else found[0]
            raise InputError(
                f"The worker {worker} of {scheduler} does not have this version of paclearn, "
                f"{own[0]}: it has {'other code' if other == own[0] else other}. "
                "Install the same everywhere, or its answers could differ."
            )


def map_batches(
    function: Callable[[Table], T],
    data: Data,
    encoding: str | None,
    scheduler: str | None,
    every_row: bool = False,
) -> Iterator[T]:
    """Apply a function to each batch of rows, in order and in bounded memory.

    With a scheduler, its workers read the files of a Parquet folder, which they must all see.
    """
    if scheduler is None:
        batches = read_batches(data, encoding, every_row=every_row)
        yield from map(function, track(batches, "Reading"))
        return
    folder = Path(data).resolve() if isinstance(data, str | os.PathLike) else None
    if folder is None or not (files := parquet_files(folder)):
        raise InputError("--scheduler needs the data as a folder of Parquet files.")

    def on_file(file: Path) -> list[T]:
        return list(map(function, read_parquet(folder.name, folder, whole=False, parts=[file])))

    with workers(scheduler) as mapper:
        for start in range(0, len(files), _FILES_AT_ONCE):
            yield from chain.from_iterable(mapper(on_file, files[start : start + _FILES_AT_ONCE]))
