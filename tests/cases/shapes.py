"""Regression, anomalies, clusters and densities, for the contract suite."""

import numpy as np
import polars as pl

import paclearn

TOPICS = (
    ("goal", "match", "team", "coach", "league", "striker"),
    ("oven", "flour", "butter", "recipe", "dough", "sugar"),
)


def houses(n, seed):
    """Two districts, far apart in area; the price is less certain for larger houses."""
    rng = np.random.default_rng(seed)
    rural = rng.random(n) < 0.4
    area = np.where(rural, 200, 70) + 12 * rng.normal(size=n)
    return pl.DataFrame(
        {
            "area": area.round(2),
            "garden": (2 * area + 8 * rng.normal(size=n)).round(2),
            "district": np.where(rural, "country", "town"),
            "price": (3 * area * (1 + 0.1 * rng.normal(size=n))).round(2),
        }
    )


def posts(n, seed, topics=TOPICS, gap=" "):
    rng = np.random.default_rng(seed)
    picks = rng.integers(len(topics), size=n)
    texts = [gap.join(rng.choice(topics[pick], 7)) + "!" for pick in picks]
    return pl.DataFrame({"post": texts, "topic": picks})


CASES = {
    "regression": lambda: (paclearn.learn(houses(300, 0), "price"), houses(200, 1)),
    "anomalies": lambda: (paclearn.anomalies(houses(300, 0)), houses(200, 1)),
    "anomalies-labelled": lambda: (
        paclearn.anomalies(houses(400, 0), target="district", normal="town"),
        houses(200, 1),
    ),
    "clusters": lambda: (paclearn.clusters(houses(300, 0), k=2), houses(200, 1)),
    "clusters-text": lambda: (paclearn.clusters(posts(200, 0), k=2, text="post"), posts(200, 1)),
    "density": lambda: (paclearn.density(houses(300, 0), components=2), houses(200, 1)),
}
