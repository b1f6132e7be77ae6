"""How soon `monitor` sounds, how seldom it errs, and its speed, beside MAPIE and optbinning.

Usage: python benchmarks/monitor.py [delay] [false] [census] [inputs] [speed]
A peer that is not installed is left out.
"""

import sys
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, best_time, print_table

import paclearn
from paclearn.proof.sequential import sequential_bound

ANSWERS = {"target": "label", "prediction": "prediction"}


def drawn(frame, rows, rng):
    """Shuffled rows, and shuffled again for as long as more are needed."""
    rounds = [rng.permutation(len(frame)) for _ in range(-(-rows // len(frame)))]
    return frame[np.concatenate(rounds)[:rows]]


def wrong(frame):
    return (frame["prediction"] != frame["label"]).to_numpy().astype(int)


def mapie_row(losses, limit):
    """The first row at which MAPIE's lower bound is above the limit."""
    from mapie.exchangeability_testing import RiskMonitoring

    # It spends a quarter of its level on this side of this bound.
    peer = RiskMonitoring("accuracy", test_level=0.2, threshold=limit, warn=False)
    peer.update(np.zeros_like(losses), losses)
    above = np.flatnonzero(peer.online_risk_lower_bound_sequence_history > limit)
    return above[0] if len(above) else np.inf


def history_row(losses, limit):
    """The first of every 50 rows at which a bound on all rows so far is above the limit."""
    right = np.cumsum(1 - losses)
    rows = (n for n in range(50, len(losses), 50) if right[n - 1] < n * (1 - limit))
    return next((n for n in rows if sequential_bound(right[n - 1], n, 0.05) < 1 - limit), np.inf)


def delay():
    old, new = (pl.read_csv(DATA / f"scores/imagenet{v}-resnet.csv.gz") for v in ("", "v2"))
    rng = np.random.default_rng(0)
    for calm, runs in ((2000, 301), (20_000, 301), (200_000, 101)):
        ours, since, history, peer = [], [], [], []
        for run in range(runs):
            rows = pl.concat(
                [drawn(old, calm, rng), drawn(new, 3000 + calm * (run < 21) * 3 // 4, rng)]
            )
            result = paclearn.monitor(rows.head(calm + 3000), max_error=0.25, **ANSWERS)
            ours.append(result.row)
            since.append(result.since)
            if run < 21:
                history.append(history_row(wrong(rows), 0.25))
            if run < max(1, 30_000 // calm):  # It solves an equation for every row.
                peer.append(mapie_row(wrong(rows), 0.25) if find_spec("mapie") else np.nan)
        yield calm, *(f"{np.median(one) - calm:,.0f}" for one in (ours, since, history, peer))


def false():
    rng, rows, runs = np.random.default_rng(0), 100_000, 200
    alarms = {"at once": 0, "one class late": 0, "mistakes first": 0}
    for _ in range(runs):
        label, mistaken = rng.integers(2, size=rows), rng.random(rows) < 0.1
        frame = pl.DataFrame({"id": range(rows), "prediction": label ^ mistaken, "label": label})
        options = {"max_error": 0.1, **ANSWERS}
        alarms["at once"] += paclearn.monitor(frame, **options).alarm
        for name, soon in (("one class late", label == 1), ("mistakes first", mistaken)):
            come = frame.filter(soon | (np.arange(rows) < rows - 20_000))
            late = paclearn.monitor(frame.drop("label"), labels=come, on="id", **options)
            alarms[name] += late.alarm
    return [(name, f"{count} of {runs}") for name, count in alarms.items()]


def census():
    """Some 10,000 rows in a run are wrong 23% of the time, within years that keep the limit."""
    given = pl.read_csv(DATA / "scores/census-employment-stream.csv.gz")
    mixed = given.sample(fraction=1, shuffle=True, seed=0).sort("year", maintain_order=True)
    for name, rows in (("as in the file", given), ("shuffled within each year", mixed)):
        peer = mapie_row(wrong(rows), 0.18) if find_spec("mapie") else np.nan
        ways = ({}, {"time": "year"}, {"use": "year"})
        ours = (paclearn.monitor(rows, max_error=0.18, **ANSWERS, **way).row for way in ways)
        yield name, *ours, peer


def optbinning_index(reference, rows, column):
    """optbinning's index of a column, over rows that the caller has picked."""
    import pandas as pd
    from optbinning import BinningProcess, Scorecard
    from optbinning.scorecard import ScorecardMonitoring
    from sklearn.linear_model import LogisticRegression

    (x, y), (later, truth) = (
        (pd.DataFrame({column: one[column].to_numpy()}), one["BAD"].to_numpy())
        for one in (reference, rows)
    )
    card = Scorecard(BinningProcess([column]), LogisticRegression()).fit(x, y)
    peer = ScorecardMonitoring(card).fit(later, truth, x, y)
    return float(peer.psi_variable_table(style="summary")["PSI"].iloc[0])


def inputs():
    loans = pl.read_csv(DATA / "risk/hmeq.csv", infer_schema_length=None).sample(
        fraction=1, shuffle=True, seed=0
    )
    known, fresh = loans.head(3000), loans.tail(-3000)
    model, rng = paclearn.learn(known, target="BAD"), np.random.default_rng(0)
    changes = [("none", model.hypothesis.columns[0], pl.col(model.hypothesis.columns[0]))]
    for name in model.hypothesis.columns:
        cells = pl.col(name)
        if loans[name].dtype == pl.String:
            changes.append(("a spelling", name, cells.replace(loans[name].mode()[0], "new")))
        else:
            changes += [("/ 100", name, cells / 100), ("x 2.2", name, cells * 2.2)]
        changes.append(("blank", name, pl.lit(None, loans[name].dtype)))
    for words, name, change in changes:
        delays, others = [], 0
        for _ in range(21):
            rows = drawn(fresh, len(fresh), rng)
            after = rows.tail(-1500).with_columns(change.alias(name))
            rows = pl.concat([rows.head(1500), after], how="vertical_relaxed").drop("BAD")
            shifts = {one.column: one.row for one in paclearn.monitor(rows, model=model).shifts}
            delays.append((shifts.pop(name) or np.inf) - 1499)
            others += any(shifts.values())
        try:
            peer = (
                optbinning_index(known, after.head(500), name) if find_spec("optbinning") else "-"
            )
        except ValueError:
            peer = "error"
        yield name, words, f"{np.median(delays):.0f}", f"{max(delays):.0f}", others, peer


def speed():
    rng, rows = np.random.default_rng(0), 2_000_000
    scores = drawn(pl.read_csv(DATA / "scores/imagenet-resnet.csv.gz"), rows, rng)
    loans = pl.read_csv(DATA / "risk/hmeq.csv", infer_schema_length=None)
    model = paclearn.learn(loans, target="BAD")
    loans = drawn(loans, rows, rng).with_columns(VALUE=pl.int_range(rows) % 997 + pl.col("VALUE"))
    cases = {
        "predictions": (scores, {"max_error": 0.25, **ANSWERS}),
        "a scorecard, no labels": (loans.drop("BAD"), {"model": model}),
        "a scorecard, with labels": (loans, {"model": model}),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (frame, options) in cases.items():
            frame.write_csv(path := Path(folder) / "rows.csv")
            start = time.process_time()
            seconds = best_time(lambda p=path, o=options: paclearn.monitor(p, **o), repeats=2)
            yield name, rows / seconds / 1e6, 3 * rows / (time.process_time() - start) / 1e6
    if find_spec("mapie"):
        losses = wrong(scores.head(10_000))
        yield "MAPIE, in memory", 0.01 / best_time(lambda: mapie_row(losses, 0.25), 1, False), ""


PARTS = {
    delay: ("Calm rows", "Delay", "Error of since", "Whole history", "MAPIE"),
    false: ("Labels", "False alarms"),
    census: ("Order", "Alarm at row", "--time year", "--use year", "MAPIE"),
    inputs: ("Column", "Change", "Median delay", "Worst", "Runs naming another", "optbinning PSI"),
    speed: ("Watching", "Million rows a second", "A CPU second"),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part, header in PARTS.items():
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print_table(header, part())
            print()
