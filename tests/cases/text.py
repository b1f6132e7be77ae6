"""Small text filters and a stream's model, and the generated messages that they learn from."""

import numpy as np
import polars as pl

import paclearn

SHARED = [
    "the",
    "a",
    "to",
    "you",
    "we",
    "it",
    "is",
    "on",
    "for",
    "and",
    "today",
    "please",
    "see",
    "when",
    "about",
    "this",
    "that",
    "with",
]
TOPICS = {
    "ham": ["dinner", "mum", "lunch", "tomorrow", "sorry", "home", "later", "meeting"],
    "spam": ["prize", "winner", "claim", "cash", "urgent", "voucher", "free", "bonus"],
    "work": ["invoice", "deadline", "report", "budget", "quarterly", "agenda", "client", "review"],
}


def messages(rows, seed=0, labels=("ham", "spam"), noise=0.0):
    """Each message has six shared words and two of its topic; ``noise`` of the labels are wrong."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(len(labels), size=rows)
    own = np.array([TOPICS[label] for label in labels])[
        topics[:, None], rng.integers(8, size=(rows, 2))
    ]
    words = rng.permuted(np.hstack([rng.choice(SHARED, (rows, 6)), own]), axis=1)
    given = (topics + (rng.random(rows) < noise)) % len(labels)
    return pl.DataFrame({"text": list(map(" ".join, words)), "label": np.array(labels)[given]})


def mixed(rows, seed=0, labels=("ham", "spam")):
    """Messages beside a number with blanks and a category, which both tell a little."""
    rng, frame = np.random.default_rng([seed, 1]), messages(rows, seed, labels, noise=0.05)
    spam = (frame["label"] == "spam").to_numpy()
    links = np.where(rng.random(rows) < 0.1, np.nan, rng.poisson(1 + 2 * spam))
    sender = np.where(rng.random(rows) < 0.2 + 0.5 * spam, "stranger", "contact")
    return frame.select(
        "text", pl.Series("links", links).fill_nan(None), pl.Series("sender", sender), "label"
    )


CASES = {
    "text": lambda: (paclearn.learn(messages(120), max_terms=12), messages(30, 1)),
    "text-classes": lambda: (
        paclearn.learn(mixed(150, labels=tuple(TOPICS))),
        mixed(30, 1, tuple(TOPICS)),
    ),
    "stream": lambda: (paclearn.stream(mixed(150)).model, mixed(30, 1)),
}
