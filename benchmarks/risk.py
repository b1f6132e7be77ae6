"""Bands, calibration and the speed of `predict`: python benchmarks/risk.py [PART ...].

The parts are bands, calibration and speed. optbinning pins packages, so it may live in another
environment: set PACLEARN_PEERS to that Python.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, best_time, print_table

TABLES = {
    "risk/hmeq.csv": ("BAD", 1),
    "risk/lending-club.csv": ("Class", "bad"),
    "risk/stackoverflow-remote.csv": ("Remote", "Remote"),
    "risk/thyroid-sick.csv": ("Class", "sick"),
    "risk/stroke.csv": ("stroke", 1),
    "risk/framingham.csv": ("TenYearCHD", 1),
    "tables/german-credit.csv": ("credit_risk", "bad"),
    "tables/pima-diabetes.csv": ("diabetes", 1),
}
HMEQ = "risk/hmeq.csv"


def table(name):
    style = {"sep": ";", "decimal": ","} if "framingham" in name else {}
    rows = pd.read_csv(DATA / name, na_values="?", **style).drop(columns="id", errors="ignore")
    target, positive = TABLES[name]
    y = (rows.pop(target) == positive).to_numpy(int)
    return rows.dropna(axis=1, how="all"), y


def splits(name):
    rows, y = table(name)
    for seed in range(5):
        given, fresh = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) * 3 // 4])
        yield rows.iloc[given], y[given], rows.iloc[fresh], y[fresh]


def optbinning_card(rows, y):
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    words = list(rows.select_dtypes(exclude="number"))
    binning = BinningProcess(list(rows), categorical_variables=words)
    # Without these two, a blank would earn no points.
    return Scorecard(binning, LogisticRegression()).fit(
        rows, y, metric_missing="empirical", metric_special="empirical"
    )


def logistic(rows, y):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, list(rows.select_dtypes("number"))),
        (OneHotEncoder(handle_unknown="ignore"), list(rows.select_dtypes(exclude="number"))),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=2000)).fit(rows, y)


def brier(fit, name):
    scores = [
        np.mean((fit(rows, y).predict_proba(fresh)[:, 1] - truth) ** 2)
        for rows, y, fresh, truth in splits(name)
    ]
    return float(np.mean(scores))


def peer_calibration():
    return {name: [brier(optbinning_card, name), brier(logistic, name)] for name in TABLES}


def peer_speed(path):
    card, rows = optbinning_card(*table(HMEQ)), pd.read_csv(path)

    def from_file():
        pd.Series(card.score(pd.read_csv(path))).to_csv(f"{path}.out", index=False)

    return [best_time(lambda: card.score(rows)), best_time(from_file, warm=False)]


def from_peer(*arguments):
    command = [os.environ.get("PACLEARN_PEERS", sys.executable), __file__, "--peer", *arguments]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def learn(rows, y, **options):
    import paclearn

    return paclearn.learn(rows, target=y, use=list(rows), repeats="genuine", **options)


def calibration():
    """Brier scores on a fresh quarter. `learn` holds rows out; the estimator trains on all."""
    from paclearn.estimators import Scorecard

    peers = from_peer("calibration")
    rows = [
        [name, brier(learn, name), brier(Scorecard().fit, name), *peers[name]] for name in TABLES
    ]
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    header = ["Table", "learn", "Scorecard", "optbinning", "Logistic regression"]
    print_table(header, ([name, *(f"{one:.4f}" for one in row)] for name, *row in rows))


def bands():
    """Over ten seeds: the bands, and how far their share of delta raises the error bound."""
    import paclearn
    from paclearn.proof.binomial import binomial_bound

    def measured(name, model_of):
        counts, widths, aucs, rises = [], [], [], []
        for model in map(model_of, range(10)):
            error = model.certificate
            spent = sum(one.delta for one in error.all_claims)
            counts.append(len(model.bands))
            widths.append(np.mean([band.at_most - band.at_least for band in model.bands]))
            aucs.append(error.claims[0].bound)
            if error.delta > spent / 2:
                alone = binomial_bound(error.evidence.mistakes, error.units, spent)
                rises.append(error.bound / alone - 1)
        rise = f"{max(rises):.1%}" if rises else "bands lead"
        return [name, f"{min(counts)} to {max(counts)}", np.mean(widths), np.mean(aucs), rise]

    rows = [measured("example:loans", lambda seed: paclearn.learn("example:loans", seed=seed))]
    rows += [measured(name, lambda seed, at=name: learn(*table(at), seed=seed)) for name in TABLES]
    print_table(["Table", "Bands", "Mean width", "AUC bound", "Most rise in the error bound"], rows)


def speed():
    """A million rows: all of our columns against optbinning's points alone."""
    from paclearn.cli.predict import predict

    rows, y = table(HMEQ)
    model = learn(rows, y)
    with tempfile.TemporaryDirectory() as folder:
        saved, path, out = (Path(folder, name) for name in ("model.json", "rows.csv", "out.csv"))
        model.save(saved)
        rows.sample(1_000_000, replace=True, random_state=0).to_csv(path, index=False)
        many = pd.read_csv(path)
        ours = [
            best_time(lambda: model.outputs(many)),
            best_time(lambda: predict(saved, str(path), out=out)),
        ]
        theirs = from_peer("speed", str(path))
    cases = zip(("A pandas frame", "File to file"), ours, theirs, strict=True)
    header = ["Input", "paclearn, s", "optbinning, s", "Ratio"]
    print_table(header, ([name, own, peer, peer / own] for name, own, peer in cases))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--peer"]:
        print(json.dumps(globals()[f"peer_{sys.argv[2]}"](*sys.argv[3:])))
    else:
        for part in sys.argv[1:] or ("bands", "calibration", "speed"):
            globals()[part]()
