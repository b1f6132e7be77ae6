"""Off the training set, no learner beats another unless some targets are likelier than others."""

from typing import TYPE_CHECKING

import numpy as np

from paclearn.errors import InputError
from paclearn.lab.result import Comparison, Result
from paclearn.lab.samples import as_table, fitted, learner_named

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BITS = 4
_MOST_ROWS = 10


def experiment(rng: np.random.Generator, rows: int = 6) -> Result:
    """Average each learner's error off its training set over every Boolean target on a cube."""
    if rows > _MOST_ROWS:
        raise InputError(f"The cube has 16 corners. Train on at most --rows {_MOST_ROWS} of them.")
    corners = rng.permutation(2**_BITS)
    cube = as_table(corners[:, None] >> np.arange(_BITS) & 1)
    training, others = cube.take(np.arange(rows)), cube.take(np.arange(rows, len(corners)))
    # Bit i of a target is its label for corner i, so the low bits are the training labels.
    targets = np.arange(2 ** len(corners))
    labels = targets >> np.arange(len(corners))[:, None] & 1
    neighbours = np.argwhere(np.triu(np.bitwise_count(corners[:, None] ^ corners) == 1))
    prior = 0.5 ** sum(labels[one] ^ labels[other] for one, other in neighbours)

    guesses = {}
    for name in ("threshold", "conjunction", "pocket", "scorecard"):
        learner = learner_named(name)
        answers = [
            fitted(learner, training, y, rng).decide(others) for y in labels[:rows, : 2**rows].T
        ]
        guesses[name] = np.array(answers) @ 2 ** np.arange(len(others))
    guesses["always 0"] = np.zeros(2**rows, dtype=np.int64)
    guesses["the opposite of pocket"] = guesses["pocket"] ^ (2 ** len(others) - 1)
    table = []
    for learner_name, guess in guesses.items():
        errors = np.bitwise_count(guess[targets % 2**rows] ^ targets >> rows) / len(others)
        table.append(
            (learner_name, 0.5, float(errors.mean()), float(np.average(errors, weights=prior)))
        )

    def draw(figure: "Figure") -> None:
        axes, places = figure.subplots(), np.arange(len(table))
        names, _, uniform, simple = zip(*table, strict=True)
        axes.barh(places - 0.2, uniform, 0.4, label="all targets alike")
        axes.barh(places + 0.2, simple, 0.4, label="simple targets favoured")
        axes.set(yticks=places, yticklabels=names, xlabel="error off the training set")
        axes.invert_yaxis()
        axes.legend()

    caption = (
        f"Each learner sees {rows} of a cube's 16 corners. Its error on the rest is averaged over "
        f"all {len(targets):,} targets: first alike, and then with a target's weight halved for "
        "each edge of the cube on which its label changes."
    )
    columns = ("learner", "theory", "all targets alike", "simple ones favoured")
    return Result((Comparison(caption, columns, table),), draw)
