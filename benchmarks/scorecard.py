"""Scorecards against scikit-learn and imodels, on the public tables.

python benchmarks/scorecard.py [certificates] [rows] [five] [speed] [million] [--tables ...]
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from harness import DATA, print_table
from scorecard_script import certificate, readable_models, split
from sklearn.ensemble import HistGradientBoostingClassifier

import paclearn

SHRINKS = (2, 3, 4.5, 7)


@cache
def frame_of(path):
    return pd.read_csv(path, na_values="?")


def name_of(path):
    return path.name.split(".")[0]


def seeds_for(path):
    """Certificates vary less on larger tables."""
    rows = len(frame_of(path))
    return range(max(1, OPTIONS.seeds // (1 if rows < 2000 else 3 if rows < 20_000 else 10)))


@cache
def peer(path, models):
    splits = (split(frame_of(path), seed) for seed in seeds_for(path))
    return float(np.mean([certificate(models(), *arrays) for arrays in splits]))


def boosted_trees():
    return [HistGradientBoostingClassifier(random_state=0)]


@cache
def ours(path, shrink=1, max_terms=None):
    """The mean certificate and median terms, from a random one row in ``shrink``."""
    frame = pl.read_csv(path, infer_schema=False)
    models = [
        paclearn.learn(
            frame.sample(fraction=1 / shrink, shuffle=True, seed=seed),
            seed=seed,
            max_terms=max_terms,
            repeats="genuine",  # The peers take repeated rows as they come, too.
        )
        for seed in seeds_for(path)
    ]
    bound = float(np.mean([model.certificate.bound for model in models]))
    return bound, float(np.median([model.hypothesis.size for model in models]))


def certificates(paths):
    ratios = []
    for path in paths:
        bound, terms = ours(path)
        readable, boosted = peer(path, readable_models), peer(path, boosted_trees)
        ratios.append((bound / readable, bound / boosted, terms))
        yield name_of(path), bound, readable, boosted, *ratios[-1]
    means = np.exp(np.log(ratios)[:, :2].mean(axis=0))
    yield "geometric mean; median terms", "", "", "", *means, np.median(ratios, axis=0)[2]


def times_fewer(path):
    """How far the table can shrink before the certificate passes the baseline's on all of it."""
    goal, last = peer(path, readable_models), 1
    for shrink in SHRINKS:
        if ours(path, shrink)[0] > goal:
            bounds = np.log([ours(path, last)[0], ours(path, shrink)[0]])
            return float(np.exp(np.interp(np.log(goal), bounds, np.log([last, shrink]))))
        last = shrink
    return float(last)


def rows(paths):
    yield from ((name_of(path), times_fewer(path)) for path in paths)
    yield "median", np.median([times_fewer(path) for path in paths])


def five_term_peers():
    import imodels

    return {
        "FIGS": lambda: [imodels.FIGSClassifier(max_rules=5)],
        "rule list": lambda: [imodels.GreedyRuleListClassifier(max_depth=5)],
        "shrunk tree": lambda: [imodels.HSTreeClassifier(max_leaf_nodes=6)],
        "RuleFit": lambda: [
            imodels.RuleFitClassifier(max_rules=5, n_estimators=20, cv=False, random_state=0)
        ],
    }


def five(paths):
    peers, wins = five_term_peers(), 0
    for path in paths:
        with warnings.catch_warnings(action="ignore"):
            best, name = min((peer(path, models), name) for name, models in peers.items())
        bound = ours(path, max_terms=5)[0]
        wins += bound < best
        yield name_of(path), bound, best, name
    yield "lower on", f"{wins} of {len(paths)}", "", ""


def seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def speed(paths):
    for path in paths:
        mine = seconds(Path(sys.executable).with_name("paclearn"), "learn", path)
        script = seconds(sys.executable, Path(__file__).with_name("scorecard_script.py"), path)
        yield name_of(path), mine, script, script / mine


def million(_):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 8)).round(2)
    odds = X[:, 0] - X[:, 1] + 2 * ((X[:, 2] > 0) & (X[:, 3] < 1)) + rng.logistic(size=len(X))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "million.csv"
        pl.DataFrame(X).with_columns(y=pl.Series(odds > 1).cast(int)).write_csv(path)
        yield from speed([path])


TIMES = ["table", "paclearn, s", "script, s", "times faster"]
PARTS = {
    certificates: [
        *("table", "paclearn", "logistic or tree", "boosted trees"),
        *("ratio to first", "ratio to boosted", "terms"),
    ],
    rows: ["table", "times fewer rows"],
    five: ["table", "paclearn, 5 terms", "imodels' best", "which"],
    speed: TIMES,
    million: TIMES,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--tables", nargs="+", default=[""], help="beginnings of their names")
    parser.add_argument("--seeds", type=int, default=10)
    OPTIONS = parser.parse_args()
    every = sorted((DATA / "tables").iterdir())
    chosen = [path for path in every if path.name.startswith(tuple(OPTIONS.tables))]
    for part, header in PARTS.items():
        if part.__name__ in OPTIONS.parts or not OPTIONS.parts:
            print_table(header, part(chosen))
            print()
