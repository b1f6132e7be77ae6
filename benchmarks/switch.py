"""At how many rows the tournament's certificate overtakes the one from all the rows."""

import warnings

import numpy as np
import polars as pl
from harness import DATA

import paclearn

SIZES = (10, 14, 17, 20, 25, 30, 39)
DRAWS = 3


def threshold_rows(rng, n):
    x = rng.random((n, 3)).round(3)
    return pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": x[:, 0] > 0.5})


def bounds(rows):
    options = {"repeats": "genuine", "task": "classification"}
    return [
        paclearn.learn(rows, all_rows=way, **options).certificate.bound for way in (True, False)
    ]


def main():
    warnings.simplefilter("ignore", paclearn.DataWarning)
    paths = sorted((DATA / "tables").glob("*.csv"))
    tables = [pl.read_csv(path, infer_schema=False) for path in paths]
    print("rows  public tables: all rows, tournament   a clean threshold: all rows, tournament")
    for n in SIZES:
        real = [table.sample(n, seed=seed) for table in tables for seed in range(DRAWS)]
        clean = [threshold_rows(np.random.default_rng(seed), n) for seed in range(4 * DRAWS)]
        means = [
            np.mean([bounds(rows) for rows in drawn if rows[:, -1].n_unique() > 1], axis=0)
            for drawn in (real, clean)
        ]
        print(f"{n:4}", *(f"{value:16.3f}" for value in np.ravel(means)), flush=True)


if __name__ == "__main__":
    main()
