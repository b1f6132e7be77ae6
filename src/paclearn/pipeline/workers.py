"""Running independent jobs on this machine's cores or on a Dask cluster, with equal results."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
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
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install paclearn's cluster extra.") from error
    try:
        client: Any = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error

    def on_cluster(function: Callable[[A], T], jobs: Sequence[A]) -> list[T]:
        futures = client.map(function, list(jobs), pure=False)
        return [future.result() for future in track(futures, "Working", len(jobs))]

    with client:
        yield on_cluster


def map_batches(
    function: Callable[[Table], T], data: Data, encoding: str | None, scheduler: str | None
) -> Iterator[T]:
    """Apply a function to each batch of rows, in order and in bounded memory.

    With a scheduler, its workers read the files of a Parquet folder, which they must all see.
    """
    if scheduler is None:
        yield from map(function, track(read_batches(data, encoding), "Reading"))
        return
    folder = Path(data).resolve() if isinstance(data, str | os.PathLike) else None
    if folder is None or not (files := parquet_files(folder)):
        raise InputError("--scheduler needs the data as a folder of Parquet files.")
    with workers(scheduler) as mapper:
        for start in range(0, len(files), _FILES_AT_ONCE):
            wave = files[start : start + _FILES_AT_ONCE]
            for results in mapper(partial(_map_file, function, folder), wave):
                yield from results


def _map_file(function: Callable[[Table], T], folder: Path, file: Path) -> list[T]:
    return list(map(function, read_parquet(folder.name, folder, whole=False, parts=[file])))
