"""Time and peak memory of whole commands at two sizes, on 30 numeric columns.

Usage: python benchmarks/scale.py [parquet | csv] [ROWS ...]
"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import polars as pl
from harness import print_table

COLUMNS, STEP = 30, 500_000


def write(path, n):
    def part(first):
        rng = np.random.default_rng([n, first])
        X = rng.normal(size=(COLUMNS, min(STEP, n - first))).round(4)
        y = X[0] + np.abs(X[1]) + (X[2] > 0.5) * X[3] + 0.5 * rng.normal(size=X.shape[1]) > 0.9
        return pl.DataFrame({**{f"x{j + 1}": x for j, x in enumerate(X)}, "y": y.astype(int)})

    frame = pl.concat(map(part, range(0, n, STEP)), rechunk=False)
    (frame.write_csv if path.endswith("csv") else frame.write_parquet)(path)


def measured(*arguments):
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    line = [sys.executable, "-m", "paclearn", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(line, stdout=quiet, stderr=quiet).pid, 0)
    assert status == 0, line
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def rows(kind, sizes):
    for n in (20_000, *sizes):
        # A child's peak memory starts from its parent's, so another process makes the file.
        subprocess.run([sys.executable, __file__, "write", f"rows.{kind}", str(n)], check=True)
        if n not in sizes:  # This run compiles, and makes a model that the other rows are new to.
            measured("learn", f"rows.{kind}", "--out", "model.json")
            continue
        for line in ("learn", "predict model.json", "certify --model model.json", "stream"):
            verb = line.split()[0]
            yield verb, f"{n:,}", n * COLUMNS * 8 / 1e9, *measured(*line.split(), f"rows.{kind}")


if __name__ == "__main__":
    kind, *numbers = sys.argv[1:] or ["parquet"]
    if kind == "write":
        sys.exit(write(numbers[0], int(numbers[1])))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        header = ["Command", "Rows", "Numbers, GB", "Seconds", "Peak memory, GB"]
        print_table(header, rows(kind, list(map(int, numbers)) or [1_000_000, 10_000_000]))
