"""A release gate of three metrics on 20 slices, beside Bonferroni's correction and pandas.

python benchmarks/gate.py [validity] [labels] [speed]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table
from scipy.stats import beta

import paclearn

SLICES = 20
GATE = ("error<=0.05", "recall(spam)>=0.9", "precision(spam)>=0.85")
SPAM = 0.3
READING = """
import sys
import pandas as pd
from scipy.stats import beta
read = pd.read_csv if sys.argv[1].endswith(".csv") else pd.read_parquet
rows = read(sys.argv[1])
"""
WITH_METRICS = """
from sklearn.metrics import confusion_matrix
passed = True
for part in (rows, *(part for _, part in rows.groupby("region"))):
    matrix = confusion_matrix(part["label"] == "spam", part["guess"] == "spam")
    rest, alarms, misses, hits = matrix.flat
    tests = [(alarms + misses, rest + hits, 0.05), (misses, hits, 0.1), (alarms, hits, 0.15)]
    passed &= all(beta.ppf(0.95, wrong + 1, right) <= limit for wrong, right, limit in tests)
print(passed)
"""
ONE_GROUPBY = """
spam, called = rows["label"] == "spam", rows["guess"] == "spam"
flags = pd.DataFrame({"rows": 1, "spam": spam, "called": called, "hit": spam & called})
sums = flags.groupby(rows["region"]).sum()
sums.loc["all"] = sums.sum()
wrong = sums["spam"] + sums["called"] - 2 * sums["hit"]
tests = [(wrong, sums["rows"], 0.05), (sums["spam"] - sums["hit"], sums["spam"], 0.1),
         (sums["called"] - sums["hit"], sums["called"], 0.15)]
print(all((beta.ppf(0.95, k + 1, n - k) <= limit).all() for k, n, limit in tests))
"""


def drawn(rng, n, misses=0.05, alarms=0.02):
    """Rows whose rates of misses and false alarms may differ by slice."""
    region, spam = rng.integers(0, SLICES, n), rng.random(n) < SPAM
    rates = [np.broadcast_to(rate, SLICES)[region] for rate in (misses, alarms)]
    called = spam ^ (rng.random(n) < np.where(spam, *rates))
    names = pl.Series(["ham", "spam"])
    regions = pl.Series([f"region-{place}" for place in range(SLICES)])
    columns = (names.gather(spam.astype(int)), names.gather(called.astype(int)), regions[region])
    return pl.DataFrame(dict(zip(("label", "guess", "region"), columns, strict=True)))


def gate(rows):
    options = {"require": GATE, "each": "region", "repeats": "genuine"}
    return paclearn.certify(rows, "label", prediction="guess", **options)


def validity():
    """How often the verdict is false, where the truth lies at a limit."""
    one_bad = np.where(np.arange(SLICES) == 0, 0.1001, 0.02)
    cases = [
        ("pass", "one slice's recall just under its limit", one_bad, 0.005),
        ("fail", "every slice's recall and error just within theirs", 0.0999, 0.0285),
    ]

    def rows(runs=400):
        for verdict, name, *rates in cases:
            results = (
                gate(drawn(np.random.default_rng(run), 30_000, *rates)) for run in range(runs)
            )
            yield (
                name,
                verdict,
                runs,
                f"{sum(one.verdict == verdict for one in results) / runs:.1%}",
            )

    print_table(["truth", "false verdict", "runs", "share"], rows())


def power(n, delta, runs=2000):
    """The chance that a good model passes exact binomial tests, each at ``delta``."""
    cells = np.array([SPAM * 0.95, SPAM * 0.05, (1 - SPAM) * 0.02, (1 - SPAM) * 0.98])
    counts = np.random.default_rng(0).multinomial(n, np.tile(cells, SLICES) / SLICES, runs)
    hit, miss, alarm, rest = np.moveaxis(counts.reshape(runs, SLICES, 4), 2, 0)
    tests = ((miss + alarm, hit + rest, 0.05), (miss, hit, 0.1), (alarm, hit, 0.15))
    passes = [beta.sf(limit, wrong + 1, right) <= delta for wrong, right, limit in tests]
    return np.all(passes, axis=(0, 2)).mean()


def labels():
    """The labels with which a good model passes nine times in ten, checked by running the gate."""
    sizes = []
    for delta in (0.05, 0.05 / (len(GATE) * (SLICES + 1))):
        sizes.append(next(n for n in range(20_000, 200_000, 1000) if power(n, delta) >= 0.9))
    passed = np.mean(
        [bool(gate(drawn(np.random.default_rng(run), sizes[0]))) for run in range(200)]
    )
    row = (*sizes, sizes[1] / sizes[0], f"{passed:.0%}")
    print_table(["paclearn", "Bonferroni", "ratio", "paclearn's passes at its size"], [row])


def measured(*arguments):
    """The best wall time of three runs, the CPU time, and the peak memory in MB."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        cpu = usage.ru_utime + usage.ru_stime
        runs.append((time.perf_counter() - start, cpu, usage.ru_maxrss // 1024))
    return min(runs)


def files():
    """Write ten million rows."""
    rows = drawn(np.random.default_rng(0), 10**7)
    rows.write_csv(STEM.with_suffix(".csv"))
    rows.write_parquet(STEM.with_suffix(".parquet"))


STEM = Path(tempfile.gettempdir()) / "paclearn-gate"


def speed():
    """Whole commands. A child starts from the peak memory of its parent, so one makes the files."""
    if not STEM.with_suffix(".parquet").exists():
        subprocess.run([sys.executable, __file__, "files"], check=True)
    options = ["--target", "label", "--prediction", "guess", "--each", "region"]
    options += [word for one in GATE for word in ("--require", one)]

    def rows():
        for path in map(STEM.with_suffix, (".parquet", ".csv")):
            ours = measured("-m", "paclearn", "certify", path, *options)
            for name, script in (("scikit-learn", WITH_METRICS), ("one groupby", ONE_GROUPBY)):
                peer = measured("-c", READING + script, path)
                yield path.suffix, *ours, name, *peer, peer[0] / ours[0]

    header = ["file", "s", "CPU s", "MB", "pandas with", "s", "CPU s", "MB", "ratio"]
    print_table(header, rows())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (validity, labels, speed, files)}
    for name in sys.argv[1:] or ("validity", "labels", "speed"):
        parts[name]()
