"""Rows to watch, and what to compare of a watch."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import paclearn

GOLDEN = Path(__file__).parent / "golden"
ANSWERS = {"target": "y", "prediction": "p", "max_error": 0.1}
FLAGS = ["--target", "y", "--prediction", "p", "--max-error", "0.1"]


def answers(*stretches, seed=0):
    """Predictions whose error is given for each stretch of rows."""
    rng = np.random.default_rng(seed)
    wrong = np.concatenate([rng.random(rows) < error for rows, error in stretches])
    y = rng.integers(2, size=len(wrong))
    return pl.DataFrame({"id": np.arange(len(y)), "p": y ^ wrong, "y": y})


def loans(rows, seed, noise=0.0):
    rng = np.random.default_rng(seed)
    income, late = rng.lognormal(10, 0.5, rows).round(), rng.poisson(0.6, rows)
    job = rng.choice(["clerk", "cook", "pilot", "nurse"], rows, p=[0.4, 0.3, 0.1, 0.2])
    odds = 3 * (10 - np.log(income)) + 1.5 * late + 2.5 * (job == "cook") - 2.5
    bad = (rng.logistic(size=rows) < odds) ^ (rng.random(rows) < noise)
    region = rng.choice(["north", "far south"], rows)
    columns = {"income": income, "late": late, "job": job, "region": region, "bad": bad * 1}
    return pl.DataFrame(columns)


def found(result):
    return [(one.row, one.since, getattr(one, "units", None)) for one in result.watched]


def by_day(rows, size, *order):
    return rows.with_columns(day=pl.int_range(len(rows)) // size).sort("day", *order)


@cache
def card():
    return paclearn.learn(loans(4000, 0), target="bad")
