"""Classifiers of ordinary columns, for the contract suite."""

from functools import partial

import numpy as np
import polars as pl

import paclearn


def applicants(n, seed):
    rng = np.random.default_rng(seed)
    income, home = rng.lognormal(3.5, 0.5, n).round(1), rng.choice(["own", "rent", "other"], n)
    risk = np.log(income) + (home == "own") + 0.3 * rng.normal(size=n)
    return pl.DataFrame(
        {
            "income": pl.Series(np.where(rng.random(n) < 0.1, np.nan, income), nan_to_null=True),
            "home": home,
            "repaid": np.where(risk > 3.7, "yes", "no"),
            "grade": np.array(["C", "B", "A"])[np.digitize(risk, [3.5, 4.1])],
        }
    )


def classifier(learner, target, other):
    model = paclearn.learn(applicants(300, 0), target, ignore=other, learner=learner)
    return model, applicants(200, 1)


def audited():
    def guessed(rows):
        guess = pl.when(pl.col("income") > 30).then(pl.lit("yes")).otherwise(pl.lit("no"))
        return rows.with_columns(guess=guess)

    options = {"answers": "repaid", "prediction": "guess", "max_error": 0.5}
    return paclearn.label(guessed(applicants(300, 0)), **options), guessed(applicants(200, 1))


CASES = {
    "audited": audited,
    "scorecard": partial(classifier, "scorecard", "repaid", "grade"),
    "scorecard-classes": partial(classifier, "scorecard", "grade", "repaid"),
    "pocket": partial(classifier, "pocket", "repaid", "grade"),
    "linear-classes": partial(classifier, "linear", "grade", "repaid"),
}
