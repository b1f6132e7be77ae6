"""How often the guards stop, rightly and wrongly, and what they cost beside `learn`.

    python benchmarks/guards.py [sources] [sorted] [tables] [time]

``sources`` needs the file of known sources that PACLEARN_SOURCES names.
"""

import os
import runpy
import sys
import time
import warnings
from unittest import mock

import numpy as np
import polars as pl
from harness import DATA, best_time, print_table
from scipy.special import ndtr

import paclearn
from paclearn.pipeline import batch

SOURCES = os.environ.get("PACLEARN_SOURCES", DATA.parent / "faults" / "sources.py")
RUNS = int(os.environ.get("RUNS", "20"))
TARGETS = {
    "hmeq.csv": "BAD",
    "lending-club.csv": "Class",
    "stackoverflow-remote.csv": "Remote",
    "ames-housing.csv": "Sale_Price",
    "auto-mpg.csv": "mpg",
    "diamonds.csv.gz": "price",
    "used_cars.xlsx": "Price",
    "Hitters.csv": "Salary",
    "penguins_raw.csv": "Sex",
    "ershoufang.csv": "x4",
    "Bank_Personal_Loan_Modelling.xlsx": "Personal Loan",
    "marketing_campaign.csv": "Response",
}


def outcome(source, n, seed, dependent):
    rng = np.random.default_rng([seed, n])
    rows = source(rng, n)
    fresh = source(rng, 20_000, fresh=True) if dependent else source(rng, 20_000)
    names = {name: f"c{place}" for place, name in enumerate(rows) if name != "y" and seed % 2}
    rows, fresh = (pl.DataFrame(one).rename(names) for one in (rows, fresh))
    try:
        model = paclearn.learn(rows, target="y")
    except paclearn.InputError:
        return "stopped"
    if model.unit.scope:
        return "scope named"
    wrong = np.mean(model.predict(fresh) != fresh["y"].to_numpy())
    return "false" if wrong > model.certificate.bound else "true"


def sources():
    known, kinds = runpy.run_path(str(SOURCES)), ("stopped", "scope named", "true", "false")
    for family in ("DEPENDENT", "INDEPENDENT"):
        for name, source in known[family].items():
            for n in (300, 2000, 10_000):
                found = [outcome(source, n, seed, family == "DEPENDENT") for seed in range(RUNS)]
                yield name, n, *map(found.count, kinds)


def sorted_files():
    """One weak column, sorted by label; the true error comes from a fine grid."""
    grid = np.random.default_rng(0).normal(size=20_000)
    for n in (100, 300, 2000):
        for share in (0.1, 0.2, 0.3):
            false = 0
            for seed in range(10 * RUNS):
                rng = np.random.default_rng([seed, n])
                rows = pl.DataFrame({"x": rng.normal(size=n), "y": rng.random(n) < share})
                model = paclearn.learn(rows.sort("y"), target="y")
                said = np.mean(model.predict({"x": grid}))
                false += said * (1 - share) + (1 - said) * share > model.certificate.bound
            yield n, share, f"{false} of {10 * RUNS}"


def tables():
    folders = ("tables", "risk", "amounts", "classes", "as-saved")
    paths = [*DATA.glob("*.csv"), *(path for one in folders for path in (DATA / one).iterdir())]
    for path in sorted(paths):
        try:
            said = paclearn.learn(path, target=TARGETS.get(path.name)).certificate.statement
        except paclearn.InputError as error:
            said = f"STOP: {str(error)[:120]}"
        yield path.name, said


def mixed_rows(n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 8)).round(3)
    return pl.DataFrame(x, orient="row").with_columns(
        age=rng.integers(18, 90, n),
        kind=rng.choice([*"abcdefgh"], n),
        day=pl.Series(rng.integers(18_000, 19_000, n)).cast(pl.Date),
        y=rng.random(n) < ndtr(x[:, 0] + x[:, 1] * x[:, 2]),
    )


def timings():
    """The time within the guards, parsing aside, as a part of the whole call."""
    screened, spent = batch.screened, []

    def timed(task, table, *others):
        for name in table.names:
            table.blanks(name)
        start = time.perf_counter()
        result = screened(task, table, *others)
        spent.append(time.perf_counter() - start)
        return result

    adult = pl.read_csv(DATA / "tables" / "adult.csv.gz", n_rows=2000)
    with mock.patch.object(batch, "screened", timed):
        for name, rows in [
            ("adult", adult),
            *(("mixed", mixed_rows(n)) for n in (2000, 10**5, 10**6)),
        ]:
            spent.clear()
            whole = best_time(lambda rows=rows: paclearn.learn(rows), 5 if len(rows) < 10**5 else 1)
            yield name, len(rows), whole, min(spent), min(spent) / whole


PARTS = {
    "sources": (["Source", "Rows", "Stopped", "Scope named", "True", "False"], sources),
    "sorted": (["Rows", "Share of the class", "False"], sorted_files),
    "tables": (["Table", "Result"], tables),
    "time": (["Table", "Rows", "learn, s", "Guards, s", "Share"], timings),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        print_table(PARTS[part][0], PARTS[part][1]())
