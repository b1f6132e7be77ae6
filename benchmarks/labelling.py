"""Labels needed to learn and to certify, beside random labels, scikit-activeml and the exact test.

Usage: python benchmarks/labelling.py [learn | certify]
"""

import sys
import warnings

import numpy as np
import polars as pl
from harness import DATA, print_table
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import paclearn

TABLES = ["tables/spambase.csv", "sms-spam.csv", "tables/mushroom.csv", "tables/adult.csv.gz"]
SIZES = [30, 50, 80, 120, 170, 230, 300, 400, 600, 1000]
SEEDS = 5


def halves(frame, seed, share):
    shuffled = frame.sample(fraction=1, shuffle=True, seed=seed)
    return shuffled.head(int(share * len(frame))), shuffled.slice(int(share * len(frame)))


def peer_matrices(pool, test):
    if "text" in pool.columns:
        encoder = TfidfVectorizer(min_df=3, sublinear_tf=True).fit(pool["text"])
        return [encoder.transform(part["text"]).toarray() for part in (pool, test)]
    words = [name for name in pool.columns[:-1] if pool[name].dtype == pl.String]
    numbers = [name for name in pool.columns[:-1] if name not in words]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer((one_hot, words), (StandardScaler(), numbers)).fit(pool)
    return [encoder.transform(part) for part in (pool, test)]


def learning_curves(frame, seed):
    """The peer's error on 1,000 random labels; then its active curve, and ours."""
    target = frame.columns[-1]
    pool, test = halves(frame.sample(min(len(frame), 12_000), seed=seed), seed, 0.7)
    X, X_test = peer_matrices(pool, test)
    y, y_test = (
        (part[target] == frame[target][0]).to_numpy().astype(float) for part in (pool, test)
    )
    # Rows of TF-IDF have length one, and need a weaker penalty.
    peer = LogisticRegression(C=30 if "text" in frame.columns else 1, max_iter=1000)
    random_error = 1 - peer.fit(X[:1000], y[:1000]).score(X_test, y_test)

    known, theirs = np.where(np.arange(len(y)) < 10, y, np.nan), []
    classifier = SklearnClassifier(peer, classes=[0, 1], random_state=seed)
    strategy = UncertaintySampling(random_state=seed)
    for size in SIZES:
        while (have := int(np.isfinite(known).sum())) < size:
            batch = min(max(have // 20, 1), size - have)
            rows = strategy.query(X, known, classifier, batch_size=batch)
            known[rows] = y[rows]
        theirs.append(np.mean(classifier.fit(X, known).predict(X_test) != y_test))
    ours = []
    for size in SIZES:
        model = paclearn.label(
            pool, answers=target, budget=size + 1, audit=1 / (size + 1), seed=seed
        )
        ours.append(np.mean(model.predict(test) != test[target].to_numpy()))
    return random_error, theirs, ours


def labels_to_reach(goal, curve):
    for place, error in enumerate(curve):
        if error <= goal:
            span = slice(max(place - 1, 0), place + 1)
            return round(np.interp(goal, curve[span][::-1], SIZES[span][::-1]))
    return f"over {SIZES[-1]}"


def learning_rows():
    for name in TABLES:
        frame = pl.read_csv(DATA / name, infer_schema_length=None)
        runs = zip(*(learning_curves(frame, seed) for seed in range(SEEDS)), strict=True)
        goal, theirs, ours = (np.mean(run, axis=0) for run in runs)
        yield name, f"{goal:.2%}", labels_to_reach(goal, theirs), labels_to_reach(goal, ours)


def certifying_rows():
    """Pools are drawn from the rows that the model did not see, so its error there is the truth."""
    for name in [TABLES[0], TABLES[1], TABLES[3], "tables/phoneme.csv", "tables/german-credit.csv"]:
        training, rest = halves(pl.read_csv(DATA / name, infer_schema_length=None), 0, 0.4)
        model, target = paclearn.learn(training), rest.columns[-1]
        error = np.mean(model.predict(rest) != rest[target].to_numpy())
        options = {"answers": target, "model": model, "max_error": 2 * error, "repeats": "genuine"}
        pools = (rest.sample(8000, with_replacement=True, seed=seed) for seed in range(100))
        found = [
            paclearn.label(pool, seed=s, **options).certificate for s, pool in enumerate(pools)
        ]
        exact = paclearn.plan(max_error=2 * error, expected_error=error).labels
        ours = np.mean([certificate.units for certificate in found])
        yield name, f"{error:.2%}", exact, ours, exact / ours, sum(one.met for one in found)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = sys.argv[1:] or ["learn", "certify"]
    if "learn" in parts:
        header = ["Table", "Error of 1,000 random labels", "scikit-activeml", "paclearn"]
        print_table(header, learning_rows())
    if "certify" in parts:
        header = ["Table", "True error", "Exact test", "paclearn", "Ratio", "Proved, of 100"]
        print_table(header, certifying_rows())
