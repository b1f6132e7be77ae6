"""What the benchmarks share: where the data is, timing, and printing."""

import os
import time
from pathlib import Path

DATA = Path(os.environ.get("PACLEARN_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_time(work, repeats=3, warm=True):
    """Return the shortest wall time in seconds of a few runs, after one to warm up."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def print_table(header, rows):
    """Print a Markdown table, each row as soon as it is measured."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
