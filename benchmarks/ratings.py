"""Ratings beside Surprise's SVD, on 80/20 splits of MovieLens (ml-latest-small).

python benchmarks/ratings.py [SEED ...]
"""

import sys
import time

import numpy as np
import pandas as pd
import polars as pl
import surprise
from harness import DATA, best_time, print_table

import paclearn

RATINGS = pl.read_csv(DATA / "movielens" / "ratings.csv").drop("timestamp")


def compare(seed):
    shuffled = RATINGS.sample(fraction=1, shuffle=True, seed=seed)
    train, test = shuffled[: int(0.8 * len(shuffled))], shuffled[int(0.8 * len(shuffled)) :]

    def rmse(predictions):
        return f"{np.sqrt(np.mean((predictions - test['rating'].to_numpy()) ** 2)):.3f}"

    def learn():
        return paclearn.ratings(train, test=test)

    model, ours = learn(), best_time(learn, 2)
    frame, reader = pd.DataFrame(train.rows()), surprise.Reader(rating_scale=(0.5, 5))
    start = time.perf_counter()
    rows = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()
    peer = surprise.SVD(random_state=0).fit(rows)
    guesses = np.array([guess.est for guess in peer.test(test.rows())])
    theirs = time.perf_counter() - start
    bound = model.certificate.show(model.certificate.bound)
    return seed, rmse(model.predict(test)), bound, rmse(guesses), ours, theirs, theirs / ours


if __name__ == "__main__":
    header = ["Split", "RMSE", "Certified", "Surprise RMSE", "Seconds", "Surprise seconds", "Ratio"]
    print_table(header, map(compare, map(int, sys.argv[1:] or range(3))))
