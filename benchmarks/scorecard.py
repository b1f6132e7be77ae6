"""Cards against optbinning, EBM, ridge, and logistic regression or a tree, on the public tables.

python benchmarks/scorecard.py [auc] [seeds] [widths] [certificates] [classes] [speed] [shapes]
"""

import argparse
import time
import warnings
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
from harness import DATA, best_time, print_table
from scorecard_script import certificate, readable_models, split
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import paclearn
from paclearn.proof.binomial import allowed_mistakes

RISK = {
    "risk/hmeq.csv": "BAD",
    "risk/lending-club.csv": "Class",
    "risk/stackoverflow-remote.csv": "Remote",
    "risk/thyroid-sick.csv": "Class",
    "risk/stroke.csv": "stroke",
    "risk/framingham.csv": "TenYearCHD",
    "tables/german-credit.csv": "credit_risk",
    "tables/pima-diabetes.csv": "diabetes",
}
AMOUNTS = {
    "amounts/abalone.csv": "rings",
    "amounts/ames-housing.csv": "Sale_Price",
    "amounts/auto-mpg.csv": "mpg",
    "amounts/concrete.csv": "strength",
    "amounts/diamonds.csv.gz": "price",
}


@cache
def frame_of(name, target=None):
    """A table with its target last, and without identifiers or rows that have no label."""
    european = {"sep": ";", "decimal": ","} if "framingham" in name else {}
    frame = pd.read_csv(DATA / name, na_values="?", **european)
    frame = frame.drop(columns=["id", "name", "Unnamed: 0"], errors="ignore")
    target = target or frame.columns[-1]
    frame = frame.dropna(axis=1, how="all").dropna(subset=target)
    return frame[[*frame.columns.drop(target), target]]


def chosen(tables):
    if isinstance(tables, str):
        tables = {f"{tables}/{path.name}": None for path in sorted((DATA / tables).iterdir())}
    for name, target in tables.items():
        if any(word in name for word in OPTIONS.tables):
            yield name.split("/")[1].split(".")[0], frame_of(name, target)


def seeds_for(frame):
    """Certificates vary less on larger tables."""
    return range(
        max(1, OPTIONS.seeds // (1 if len(frame) < 2000 else 3 if len(frame) < 15_000 else 10))
    )


def learn(frame, seed=0, **options):
    """The peers take rows as they come, so repeated rows count as genuine."""
    return paclearn.learn(frame, seed=seed, repeats="genuine", **options)


def parts(frame, seed, share):
    frame = frame.sample(frac=1, random_state=seed)
    return frame[: int(share * len(frame))], frame[int(share * len(frame)) :]


def with_means(rows, mean=np.mean):
    rows = list(rows)
    return [
        *rows,
        (
            mean.__name__.replace("_", " "),
            *(float(mean(column)) for column in list(zip(*rows, strict=True))[1:]),
        ),
    ]


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def optbinning(X, y):
    from optbinning import BinningProcess, Scorecard

    words = list(X.select_dtypes(exclude="number"))
    binning = BinningProcess(list(X), categorical_variables=words)
    return Scorecard(binning, LogisticRegression(max_iter=1000)).fit(X, y)


def ebm(X, y):
    from interpret.glassbox import ExplainableBoostingClassifier

    settings = {"interactions": 0, "outer_bags": 4, "max_rounds": 3000, "n_jobs": 1}
    return ExplainableBoostingClassifier(**settings).fit(X, y)


def inputs_and_truth(frame):
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), object)), (
        y == y.max()
    ).astype(int)


def auc():
    """Mean test AUC over five 75/25 splits."""
    peers = () if OPTIONS.alone else (optbinning, ebm)

    def one(frame, seed):
        given, test = parts(frame, seed, 0.75)
        X, y = inputs_and_truth(test)
        models = [learn(given, seed), learn(given, seed, test=test)]
        models += [peer(*inputs_and_truth(given)) for peer in peers]
        return [roc_auc_score(y, model.predict_proba(X)[:, 1]) for model in models]

    rows = (
        (name, *np.mean([one(frame, seed) for seed in range(5)], axis=0))
        for name, frame in chosen(RISK)
    )
    rows = [(name, *(f"{area:.4f}" for area in areas)) for name, *areas in with_means(rows)]
    print_table(["table", "paclearn", "with --test", *(peer.__name__ for peer in peers)], rows)


def seeds():
    """The share of rows whose decision is not the same for all of ten seeds."""
    path = DATA / "risk/framingham.csv"
    rows = []
    for first in range(0, 50, 10):
        models = (
            paclearn.learn(path, "TenYearCHD", max_fnr=0.2, seed=seed)
            for seed in range(first, first + 10)
        )
        decisions = np.array([model.predict(path) for model in models])
        rows.append(
            (f"{first} to {first + 9}", float((decisions != decisions[0]).any(axis=0).mean()))
        )
    print_table(["seeds", "decisions that change"], with_means(rows))


def widths():
    """The mean width of 90% intervals, as a share of ridge's with the same rows and guarantee."""

    def one(frame, seed):
        given, test = parts(frame.sample(min(len(frame), 15_000), random_state=0), seed, 0.8)
        model = learn(given, seed, task="regression")
        ends, y, cut = model.outputs(test), given.iloc[:, -1].to_numpy(), model.training.rows
        X = pd.get_dummies(given.iloc[:, :-1]).astype(float)
        X = X.fillna(X[:cut].median())
        ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 3, 11))).fit(
            X[:cut], y[:cut]
        )
        misses = np.sort(np.abs(ridge.predict(X[cut:]) - y[cut:]))
        beyond = allowed_mistakes(len(misses), 0.1, 0.05)
        ranked, held = np.sort(y), int(len(y) * (1 - (beyond + 1) / (len(misses) + 1)))
        width, truth = np.mean(ends["upper"] - ends["lower"]), test.iloc[:, -1]
        covered = np.mean((ends["lower"] <= truth) & (truth <= ends["upper"]))
        return (
            width / 2 / misses[-beyond - 1],
            width / np.min(ranked[held:] - ranked[:-held]),
            covered,
        )

    for tables in (AMOUNTS, {"as-saved/Hitters.csv": "Salary"}):
        rows = [
            (name, *np.mean([one(frame, seed) for seed in range(5)], axis=0))
            for name, frame in chosen(tables)
        ]
        print_table(
            ["table", "to ridge's", "to no model's", "covered"],
            with_means(rows, geometric_mean) if len(rows) > 1 else rows,
        )


def certificates():
    """The bound on the error, as a share of that of logistic regression or a small tree."""

    def row(name, frame):
        seeds = seeds_for(frame)
        peer = np.mean([certificate(readable_models(), *split(frame, seed)) for seed in seeds])
        ours = (
            [learn(frame, seed, max_conditions=most).certificate.bound for seed in seeds]
            for most in (None, 3)
        )
        return name, peer, *(np.mean(bounds) / peer for bounds in ours)

    rows = (row(*table) for table in chosen("tables"))
    print_table(
        ["table", "peer's bound", "default", "--max-conditions 3"], with_means(rows, geometric_mean)
    )


def classes():
    """The bound on the error with many classes, and the words in the printed card."""

    def row(name, frame):
        models = [learn(frame, seed) for seed in seeds_for(frame)]
        return name, *np.mean(
            [(one.certificate.bound, len(one.text.split())) for one in models], axis=0
        )

    print_table(
        ["table", "bound", "words"],
        with_means((row(*table) for table in chosen("classes")), geometric_mean),
    )


def speed():
    """A warm `learn` against optbinning's fit, on three quarters of each table."""

    def row(name, frame):
        given = parts(frame, 0, 0.75)[0]
        X, y = inputs_and_truth(given)
        return name, best_time(lambda: learn(given)), best_time(lambda: optbinning(X, y), 2)

    rows = with_means(row(*table) for table in chosen(RISK))
    print_table(
        ["table", "paclearn, s", "optbinning, s", "times faster"],
        ((*row, row[2] / row[1]) for row in rows),
    )


def shapes():
    """A warm `learn` on wide tables and on many classes, against 30 rounds of boosted trees."""
    rng = np.random.default_rng(0)

    def row(rows, columns, classes):
        y = rng.integers(classes, size=rows)
        X = rng.normal(size=(rows, columns))
        X[:, :10] += rng.normal(size=(classes, 10))[y] * (0.7 if classes == 2 else 1.5)
        frame, start = pl.DataFrame(X.round(3)).with_columns(y=y), time.perf_counter()
        bound = learn(frame, task="classification").certificate.bound
        ours, peer = time.perf_counter() - start, HistGradientBoostingClassifier(max_iter=30)
        theirs = best_time(lambda: peer.fit(X, y), 1, warm=False)
        return f"{rows:,} x {columns:,}, {classes} classes", bound, ours, theirs, theirs / ours

    row(100, 10, 2)
    sizes = ((300, 4000, 2), (300, 20_000, 2), (6000, 20, 100))
    print_table(
        ["table", "bound", "paclearn, s", "trees, s", "times faster"],
        (row(*size) for size in sizes),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--tables", nargs="+", default=[""], help="parts of their names")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--alone", action="store_true", help="skip optbinning and EBM in auc")
    OPTIONS = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in (auc, seeds, widths, certificates, classes, speed, shapes):
        if part.__name__ in OPTIONS.parts or not OPTIONS.parts:
            print(part.__doc__)
            part()
            print()
