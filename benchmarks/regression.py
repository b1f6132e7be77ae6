"""Width of regression intervals beside MAPIE's split conformal intervals round ridge.

Usage: python benchmarks/regression.py [housing|diabetes]
"""

import sys

import numpy as np
import polars as pl
from harness import DATA, print_table
from mapie.regression import SplitConformalRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import paclearn
from paclearn.proof.binomial import allowed_mistakes
from paclearn.tables import read

SEEDS = 5
COVERAGE, DELTA = 0.9, 0.05


def diabetes():
    table = read("example:diabetes")
    return pl.DataFrame([table.cells(name) for name in table.names])


SETS = {"housing": lambda: pl.read_csv(DATA / "california-housing.csv"), "diabetes": diabetes}


def mapie_ends(frame, given, training, level):
    """Fit on the first rows, calibrate up to ``given``, and predict the rest."""
    X = frame[:, :-1].to_dummies(pl.selectors.string()).to_numpy().astype(float)
    y = frame[:, -1].to_numpy()
    ridge = make_pipeline(SimpleImputer(), StandardScaler(), RidgeCV(np.logspace(-2, 3, 11)))
    mapie = SplitConformalRegressor(ridge, confidence_level=level, prefit=False)
    mapie.fit(X[:training], y[:training]).conformalize(X[training:given], y[training:given])
    return mapie.predict_interval(X[given:])[1][:, :, 0].T


def one_split(frame, seed):
    frame = frame[np.random.default_rng(seed).permutation(len(frame))]
    given = len(frame) * 4 // 5
    model = paclearn.learn(frame[:given], coverage=COVERAGE, seed=seed)
    outputs, held_out = model.outputs(frame[given:]), model.certificate.units
    # MAPIE promises coverage on average. This level picks the order statistic that paclearn does.
    same = (held_out - allowed_mistakes(held_out, 1 - COVERAGE, DELTA) - 0.5) / (held_out + 1)
    ends = [(outputs["lower"], outputs["upper"])]
    ends += [mapie_ends(frame, given, given - held_out, level) for level in (same, COVERAGE)]
    truth = frame[given:, -1].to_numpy()
    return [[np.mean(high - low), np.mean((low <= truth) & (truth <= high))] for low, high in ends]


def rows(names):
    methods = ["paclearn", "MAPIE, same guarantee", "MAPIE, 90% on average"]
    for name in names:
        frame = SETS[name]()
        means = np.mean([one_split(frame, seed) for seed in range(SEEDS)], axis=0)
        for method, (width, covered) in zip(methods, means, strict=True):
            yield name, method, f"{width:,.0f}", f"{width / means[1, 0]:.3f}", f"{covered:.1%}"


if __name__ == "__main__":
    print_table(["Data", "Method", "Mean width", "Ratio", "Covered"], rows(sys.argv[1:] or SETS))
