"""Reading tables, beside pandas.

Run ``python benchmarks/reading.py [small] [large] [messy] [formats] [memory]``.
Generated files are kept in the temporary folder for later runs; ``files`` only makes them.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from harness import DATA, best_time, print_table

from paclearn.tables import read

FOLDER = Path(tempfile.gettempdir()) / "paclearn-reading"
PEAK = """
import sys
from paclearn.tables import read, read_batches
for table in {tables}:
    for name in table.names:
        table.numbers(name)
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


def numbers(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(np.round(random.normal(50, 20, (rows, columns)), 4))
    return frame.with_columns(y=random.integers(2, size=rows))


def loans(rows):
    table = read("example:loans")
    frame = pl.DataFrame([table.cells(name) for name in table.names])
    return frame.sample(rows, with_replacement=True, seed=0)


def tall(rows):
    def write(path):
        with path.open("wb") as file:
            for part in range(rows // 500_000):
                numbers(500_000, 29, part).write_csv(file, include_header=not part)

    return write


WRITERS = {
    "numbers.csv": lambda path: numbers(10**6, 19).write_csv(path),
    "loans.csv": lambda path: loans(10**6).write_csv(path),
    "quoted.csv": lambda path: loans(10**6).write_csv(path, quote_style="non_numeric"),
    "commas.csv": lambda path: numbers(10**5, 19).write_csv(
        path, separator=";", decimal_comma=True
    ),
    "spaces.dat": lambda path: numbers(10**5, 19).write_csv(path, separator=" "),
    "loans.parquet": lambda path: loans(10**6).write_parquet(path),
    "loans.jsonl": lambda path: loans(10**5).write_ndjson(path),
    "loans.xlsx": lambda path: loans(10**4).write_excel(path),
    "1x.csv": tall(10**6),
    "10x.csv": tall(10**7),
}


def made(name):
    FOLDER.mkdir(exist_ok=True)
    if not (FOLDER / name).exists():
        WRITERS[name](draft := FOLDER / f"draft-{name}")
        draft.rename(FOLDER / name)
    return FOLDER / name


def parsed(path):
    """Read a file and settle the kind of each column, which pandas does as it reads."""
    table = read(path)
    for name in table.names:
        table.check(name)


def compared(path, peer=pd.read_csv, repeats=2, **options):
    ours = best_time(lambda: parsed(path), repeats)
    theirs = best_time(lambda: peer(path, **options), repeats)
    return path.name, f"{1000 * ours:,.1f}", f"{1000 * theirs:,.1f}", theirs / ours


def peak(name, tables):
    program = [sys.executable, "-c", PEAK.format(tables=tables), made(name)]
    return f"{int(subprocess.check_output(program)) / 1000:,.0f}"


def timings(parts):
    if "small" in parts:
        for name in ("credit-approval.csv", "spambase.csv", "adult.csv.gz"):
            yield compared(DATA / "tables" / name, repeats=5)
        yield compared(DATA / "sms-spam.csv", repeats=5)
    if "large" in parts:
        yield from (compared(made(name)) for name in ("numbers.csv", "loans.csv", "quoted.csv"))
    if "messy" in parts:
        yield compared(made("commas.csv"), sep=";", decimal=",")
        yield compared(made("spaces.dat"), sep=r"\s+")
    if "formats" in parts:
        yield compared(made("loans.parquet"), pd.read_parquet)
        yield compared(made("loans.jsonl"), pd.read_json, lines=True)
        yield compared(made("loans.xlsx"), pd.read_excel)


def main(parts):
    if "files" in parts:
        for name in WRITERS:
            made(name)
    if parts - {"files", "memory"}:
        print_table(["file", "paclearn, ms", "pandas, ms", "speed-up"], timings(parts))
    if "memory" in parts:
        ways = ("[read(sys.argv[1])]", "read_batches(sys.argv[1])")
        sizes = (("1x.csv", 10**6), ("10x.csv", 10**7))
        print_table(
            ["rows of 30 columns", "numbers, MB", "peak of read, MB", "peak of read_batches, MB"],
            (
                (f"{n:,}", f"{n * 240 // 10**6:,}", *(peak(name, way) for way in ways))
                for name, n in sizes
            ),
        )


if __name__ == "__main__":
    main(set(sys.argv[1:]) or {"small", "large", "messy", "formats", "memory"})
