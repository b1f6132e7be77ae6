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


def claims(n, seed):
    """Amounts that are mostly zero, and that multiply."""
    rng = np.random.default_rng(seed)
    age, bike = rng.integers(18, 80, n), rng.random(n) < 0.3
    chance = 0.25 * np.exp((18 - age) / 25) * (1 + 2 * bike)
    paid = (rng.random(n) < chance) * rng.gamma(4, 250, n).round(2)
    return pl.DataFrame({"age": age, "vehicle": np.where(bike, "bike", "car"), "paid": paid})


def grades(n, seed):
    rng = np.random.default_rng(seed)
    hours = rng.uniform(0, 10, n).round(1)
    return pl.DataFrame({"hours": hours, "grade": (hours + rng.normal(size=n)).round().clip(1, 9)})


CASES = {
    "multiplying": lambda: (paclearn.learn(claims(1500, 0), "paid"), claims(200, 1)),
    "grades": lambda: (paclearn.learn(grades(400, 0), task="regression"), grades(200, 1)),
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
