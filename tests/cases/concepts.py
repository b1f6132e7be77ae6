from functools import partial

import numpy as np
import polars as pl

import paclearn


def rows(n, seed):
    rng = np.random.default_rng(seed)
    x, colour = rng.integers(0, 256, n), rng.choice(["red", "green", "blue"], n)
    return pl.DataFrame(
        {
            "x": x,
            "size": pl.Series(rng.normal(size=n).round(2)).scatter([1, 5], None),
            "colour": colour,
            "high": np.where(x >= 100, "yes", "no"),
            "middle": np.where((x >= 60) & (x < 180), "yes", "no"),
            "both": np.where((x >= 80) & (colour != "red"), "yes", "no"),
            "three": np.where(colour == "red", "a", np.where(x < 128, "b", "c")),
            "mask": np.where(x & 68 == 68, "yes", "no"),
        }
    )


def concept(target, n=120, **options):
    training, fresh = (rows(n, seed).select("x", "size", "colour", target) for seed in (0, 1))
    return paclearn.learn(training, target, **options), fresh


def image():
    pixels = np.random.default_rng(0).integers(0, 9, (160, 6))
    frame = pl.DataFrame(pixels, schema=[f"p{place}" for place in range(6)])
    frame = frame.with_columns(dark=pixels.sum(axis=1) > 24)
    return paclearn.learn(frame[:100], "dark", transform="image:2x3", learner="threshold"), frame[
        100:
    ]


CASES = {
    "threshold": partial(concept, "high", learner="threshold"),
    "interval": partial(concept, "middle", learner="interval"),
    "conjunction": partial(concept, "both", learner="conjunction"),
    "rules": partial(concept, "three", learner="rules"),
    "bits": partial(concept, "mask", learner="conjunction", transform="bits"),
    "poly2": partial(concept, "middle", learner="linear", transform="poly2"),
    "image": image,
    "all-rows-compression": partial(concept, "high", n=30),
    "all-rows-growth": partial(concept, "both", learner="scorecard", all_rows=True),
}
