"""Anomalies, clusters and densities beside scikit-learn, on a fifth of the rows that neither saw.

Usage: python benchmarks/unsupervised.py [anomalies|scoring|clusters|density]
"""

import sys

import numpy as np
import polars as pl
from harness import DATA, best_time, print_table
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, homogeneity_score
from sklearn.mixture import GaussianMixture

import paclearn

NORMAL_LABELS = {
    "mammography.csv": 0,
    "tables/banknote.csv": 0,
    "tables/ionosphere.csv": "g",
    "tables/phoneme.csv": 0,
    "tables/pima-diabetes.csv": 0,
    "tables/spambase.csv": 0,
}


def load(name):
    return pl.read_csv(DATA / name, infer_schema_length=None)


def splits(frame, count):
    for seed in range(count):
        shuffled = frame[np.random.default_rng(seed).permutation(len(frame))]
        yield seed, shuffled[: len(frame) * 4 // 5], shuffled[len(frame) * 4 // 5 :]


def found(name, labelled):
    """The share of anomalies above the cut that flags 1% and 5% of the normal test rows."""
    normal, shares = NORMAL_LABELS[name], []
    for seed, given, test in splits(load(name), 40):
        options = {"seed": seed, "repeats": "genuine"}
        if labelled:
            model = paclearn.anomalies(given, normal=normal, **options)
            given = given.filter(given[:, -1] == normal)
        else:
            model = paclearn.anomalies(given[:, :-1], **options)
        forest = IsolationForest(random_state=seed).fit(given[:, :-1].to_numpy())
        both = model.outputs(test)["oddness"], -forest.score_samples(test[:, :-1].to_numpy())
        usual = (test[:, -1] == normal).to_numpy()
        shares.append(
            [
                [np.mean(scores[~usual] > np.quantile(scores[usual], 1 - rate)) for scores in both]
                for rate in (0.01, 0.05)
            ]
        )
    return [f"{ours:.1%} / {peer:.1%}" for ours, peer in np.mean(shares, axis=0)]


def anomalies():
    cases = [("mammography.csv", False), *((name, True) for name in NORMAL_LABELS)]
    print_table(
        ["Data", "Trained on", "Found at 1%: paclearn / forest", "At 5%"],
        (
            (name, "normal rows" if labelled else "all rows", *found(name, labelled))
            for name, labelled in cases
        ),
    )


def scoring():
    frame = load("mammography.csv")
    model = paclearn.anomalies(frame, normal=0, repeats="genuine")
    forest = IsolationForest(random_state=0).fit(frame.filter(calcification=0)[:, :-1].to_numpy())

    def row(copies):
        rows = pl.concat([frame[:, :-1]] * copies, rechunk=True)
        array = rows.to_numpy()
        ours = best_time(lambda: model.outputs(rows))
        peer = best_time(lambda: forest.score_samples(array))
        return f"{len(rows):,}", 1000 * ours, 1000 * peer, peer / ours

    print_table(["Rows", "paclearn, ms", "IsolationForest, ms", "Ratio"], map(row, (1, 10)))


def grouped_digits(seed, given, test):
    model = paclearn.clusters(given[:, :-1], k=10, seed=seed)
    peer = KMeans(10, n_init=10, random_state=seed).fit(given[:, :-1].to_numpy())
    outputs, points = model.outputs(test), test[:, :-1].to_numpy()
    both = outputs["prediction"], peer.predict(points)
    return {
        "mean squared distance": [
            np.mean(outputs["distance"] ** 2),
            -peer.score(points) / len(test),
        ],
        "adjusted Rand index": [adjusted_rand_score(test[:, -1], groups) for groups in both],
    }


def grouped_texts(seed, given, test):
    model = paclearn.clusters(given[:, :1], k=10, seed=seed, repeats="genuine")
    words = TfidfVectorizer(min_df=3)
    peer = KMeans(10, n_init=10, random_state=seed).fit(words.fit_transform(given[:, 0]))
    both = model.predict(test), peer.predict(words.transform(test[:, 0]))
    return {"homogeneity": [homogeneity_score(test[:, -1], groups) for groups in both]}


def clusters():
    def rows():
        for name, measure in ("optdigits.csv", grouped_digits), ("sms-spam.csv", grouped_texts):
            runs = [measure(*split) for split in splits(load(name), 5)]
            for key in runs[0]:
                yield name, key, *(f"{x:.4g}" for x in np.mean([run[key] for run in runs], axis=0))

    print_table(["Data", "Measure", "paclearn", "KMeans"], rows())


def density():
    def row(seed, given, test):
        model = paclearn.density(given, seed=seed, repeats="genuine")
        points, outputs = given.to_numpy(), model.outputs(test)
        sizes = (8, 32, 64, 96, 128, 192)
        mixtures = (GaussianMixture(size, random_state=seed).fit(points) for size in sizes)
        peer = min(mixtures, key=lambda mixture: mixture.bic(points))
        return (
            seed,
            f"{outputs['log_density'].mean():.3f} ({model.hypothesis.size})",
            f"{peer.score(test.to_numpy()):.3f} ({peer.n_components})",
            f"{1 - outputs['inside'].mean():.1%}",
        )

    places = load("california-housing.csv").select("longitude", "latitude")
    header = ["Split", "paclearn (components)", "GaussianMixture by BIC", "Outside the region"]
    print_table(header, (row(*split) for split in splits(places, 3)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (anomalies, scoring, clusters, density)}
    for name in sys.argv[1:] or parts:
        parts[name]()
