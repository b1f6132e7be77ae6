"""Experiments that run paclearn's own learners on concepts that are known."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from paclearn.arrays import Array, Bools, Floats
from paclearn.errors import InputError
from paclearn.features.base import Number
from paclearn.features.encoder import Encoder, Inputs
from paclearn.lab.result import Comparison, Result
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Learner
from paclearn.progress import track
from paclearn.proof.planning import clean_rows
from paclearn.report.plots import Bars, Lines
from paclearn.tables import Labels, Table
from paclearn.verbs.learn.choosing import named_learner
from paclearn.verbs.learn.options import LearnerName, LearnOptions
from paclearn.verbs.plan.task import plan

# How to draw from it, the share of it below a point, and the true threshold.
_SOURCES: dict[str, tuple[Callable[..., Floats], Callable[[Any], Floats], float]] = {
    "uniform": (Generator.random, lambda x: np.minimum(x, 1), 0.3),
    "normal": (Generator.standard_normal, ndtr, -0.5),
    "exponential": (Generator.standard_exponential, lambda x: -np.expm1(-x), 0.4),
    "a die": (lambda rng, size: np.ceil(6 * rng.random(size)), lambda x: np.fmin(x - 1, 6) / 6, 3),
}
_REPLAYED = 3
_MOST_DRAWS = 10**8
_BITS = 4
_MOST_CORNERS = 10
_RIVALS: tuple[LearnerName, ...] = ("threshold", "conjunction", "pocket", "scorecard")


class _Concept(NamedTuple):
    """A known rule on the unit square, and the smallest class that `plan` knows to hold it."""

    words: str
    holds: Callable[[Floats], Bools]
    planned_as: dict[str, Any]
    columns: int = 2


_BOX = _Concept(
    "x1 >= 0.3 and x2 >= 0.4", lambda X: (X[:, 0] >= 0.3) & (X[:, 1] >= 0.4), {"vc_dim": 4}
)
_PLANE = _Concept("x1 + 2 x2 > 1.4", lambda X: X[:, 0] + 2 * X[:, 1] > 1.4, {"vc_dim": 3})
_CONCEPTS = {
    "threshold": _Concept("x1 >= 0.4", lambda X: X[:, 0] >= 0.4, {"learner": "threshold"}, 1),
    "interval": _Concept(
        "0.3 <= x1 <= 0.7", lambda X: abs(X[:, 0] - 0.5) <= 0.2, {"learner": "interval"}, 1
    ),
    "conjunction": _BOX,
    "rules": _BOX,
}
# The population is this many points, so that each hypothesis's true error is known exactly.
_POPULATION = 10_000


def threshold(rng: Generator, delta: float, trials: int = 20_000, epsilon: float = 0.05) -> Result:
    """The leftmost-positive learner fails with chance (1 - epsilon)^m, whatever the source."""
    enough = clean_rows(epsilon, delta)
    sizes = sorted({math.ceil(enough * part) for part in (0.1, 0.25, 0.5, 1, 1.5)})
    if trials * sizes[-1] > _MOST_DRAWS:
        raise InputError("That takes too many draws. Raise --epsilon, or lower --trials.")
    rates, agreed = {}, 0
    for name, (draws, below, border) in _SOURCES.items():
        x = draws(rng, size=(sizes[-1], trials))
        # Dividing by "is positive" turns the negatives into infinities, without a branch.
        with np.errstate(divide="ignore", invalid="ignore"):
            gaps = np.abs(x - border) / (x >= border)
        cuts = [border + np.fmin.reduce(gaps[:m]) for m in sizes]
        rates[name] = [float(np.mean(below(cut) - below(border) > epsilon)) for cut in cuts]
        agreed += sum(_same_cut(sample, border, rng) for sample in x.T[:_REPLAYED])
    caption = (
        f"A learner cuts at the leftmost positive of m rows. How often is its error above "
        f"{epsilon:g}, in {trials:,} samples? Continuous sources meet the bound, and {enough} rows "
        f"bring it under {delta:g}. Run on {len(_SOURCES) * min(_REPLAYED, trials)} of the "
        f"samples, --learner threshold made this very cut {agreed} times."
    )
    table = list(zip(sizes, [(1 - epsilon) ** m for m in sizes], *rates.values(), strict=True))
    found = Comparison(caption, ("m", "(1 - epsilon)^m", *rates), table)
    span = np.arange(max(sizes[-1], 30) + 1)
    curves, marks = [(found.columns[1], span, (1 - epsilon) ** span)], found.curves()[1:]
    plot = Lines("rows, m", f"chance of an error above {epsilon:g}", curves, marks=marks)
    return Result((found,), plot.draw)


def _same_cut(x: Floats, border: float, rng: Generator) -> bool:
    hypothesis = _fitted("threshold", _as_table(x[:, None]), x >= border, rng)
    cut = x[x >= border].min(initial=x.max() + 1)
    before, at = hypothesis.decide(_as_table(np.array([[np.nextafter(cut, -np.inf)], [cut]])))
    return bool(at and not before)


def pac(
    rng: Generator,
    delta: float,
    trials: int = 300,
    epsilon: float = 0.1,
    learner: LearnerName = "interval",
) -> Result:
    """Train on ever larger samples, to set the rows that a learner needs beside those planned."""
    concept = _CONCEPTS.get(learner, _PLANE)
    X = rng.random((_POPULATION, concept.columns))
    population, truth = _as_table(X), concept.holds(X)
    planned = plan(max_error=epsilon, confidence=1 - delta, **concept.planned_as).labels
    assert planned is not None

    def error(n: int) -> float:
        rows = rng.integers(_POPULATION, size=n)
        hypothesis = _fitted(learner, population.take(rows), truth[rows], rng)
        return float(np.mean(hypothesis.decide(population) != truth))

    table: list[tuple[int, float, float]] = []
    n = math.ceil(1 / epsilon)
    while not table or (table[-1][2] > delta and n <= 10 * planned):
        errors = np.array([error(n) for _ in track(range(trials), f"{n:,} rows", trials)])
        table.append((n, float(errors.mean()), float(np.mean(errors > epsilon))))
        n = math.ceil(1.3 * n)
    sizes, _, failures = zip(*table, strict=True)
    needed = (
        round(np.interp(delta, failures[:-3:-1], sizes[:-3:-1])) if failures[-1] <= delta else None
    )
    caption = f"The {learner} learner meets {concept.words}, in {trials:,} samples of each size."
    promise = (
        f"Rows for an error of at most {epsilon:g} with confidence {1 - delta:g}. The plan holds "
        "for every source, and every learner that fits its rows with a rule of the concept's class."
    )
    tables = (
        Comparison(caption, ("rows", "mean error", f"share above {epsilon:g}"), table),
        Comparison(promise, ("planned", "needed in fact, about"), [(planned, needed)]),
    )
    curves = [("measured", sizes, failures), ("delta", (0, max(n, planned)), (delta, delta))]
    chance, mark = f"chance of an error above {epsilon:g}", ("enough by theory", planned)
    return Result(tables, Lines("training rows", chance, curves, mark).draw)


def no_free_lunch(rng: Generator, rows: int = 6) -> Result:
    """Off the training set, no learner beats another unless some targets are likelier."""
    if rows > _MOST_CORNERS:
        raise InputError(
            f"The cube has 16 corners. Train on at most --rows {_MOST_CORNERS} of them."
        )
    corners = rng.permutation(2**_BITS)
    cube = _as_table(corners[:, None] >> np.arange(_BITS) & 1)
    training, others = cube.take(np.arange(rows)), cube.take(np.arange(rows, len(corners)))
    # Bit i of a target is its label for corner i, so the low bits are the training labels.
    targets = np.arange(2 ** len(corners))
    labels = targets >> np.arange(len(corners))[:, None] & 1
    neighbours = np.argwhere(np.triu(np.bitwise_count(corners[:, None] ^ corners) == 1))
    prior = 0.5 ** sum(labels[one] ^ labels[other] for one, other in neighbours)

    guesses: dict[str, Array] = {}
    for name in _RIVALS:
        answers = [
            _fitted(name, training, y, rng).decide(others) for y in labels[:rows, : 2**rows].T
        ]
        guesses[name] = np.array(answers) @ 2 ** np.arange(len(others))
    guesses["always 0"] = np.zeros(2**rows, dtype=np.int64)
    guesses["the opposite of pocket"] = guesses["pocket"] ^ (2 ** len(others) - 1)
    table = []
    for learner, guess in guesses.items():
        errors = np.bitwise_count(guess[targets % 2**rows] ^ targets >> rows) / len(others)
        table.append((learner, 0.5, float(errors.mean()), float(np.average(errors, weights=prior))))
    caption = (
        f"Each learner sees {rows} of a cube's 16 corners. Its error on the rest is averaged over "
        f"all {len(targets):,} targets: first alike, and then with a target's weight halved for "
        "each edge of the cube on which its label changes."
    )
    columns = ("learner", "theory", "all targets alike", "simple ones favoured")
    bars = [("error of any learner, with all targets alike", 0.5)]
    bars += [(f"{learner}, with simple ones favoured", error) for learner, *_, error in table]
    plot = Bars(bars, ranked=False)
    return Result((Comparison(caption, columns, table),), plot.draw, plot.size)


def _as_table(X: Array) -> Table:
    """Name an array's columns x1, x2, and so on."""
    return Table.from_columns({f"x{j + 1}": column.astype(float) for j, column in enumerate(X.T)})


@cache
def _learner(name: LearnerName) -> Learner[Labels]:
    return named_learner(LearnOptions("", learner=name))


def _fitted(name: LearnerName, table: Table, y: Array, rng: Generator) -> Classifier:
    """Learn to predict 0 or 1 from a table of numbers."""
    inputs = Inputs(table, Encoder(tuple(map(Number, table.names))))
    hypothesis = _learner(name).fit(inputs, Labels(y.astype(np.int32), (0, 1)), rng).hypothesis
    assert isinstance(hypothesis, Classifier)
    return hypothesis
