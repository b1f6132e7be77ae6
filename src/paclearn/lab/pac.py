"""The rows that a learner needs in fact, against those that theory promises are enough."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from paclearn.arrays import Bools, Floats
from paclearn.lab.result import Comparison, Result
from paclearn.lab.samples import as_table, fitted, learner_named
from paclearn.progress import track
from paclearn.verbs.learn.options import LearnerName
from paclearn.verbs.plan.task import plan

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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


def experiment(
    rng: np.random.Generator,
    delta: float,
    trials: int = 300,
    epsilon: float = 0.1,
    learner: LearnerName = "interval",
) -> Result:
    """Train on ever larger samples, until the learner fails no more often than ``delta``."""
    concept, method = _CONCEPTS.get(learner, _PLANE), learner_named(learner)
    X = rng.random((_POPULATION, concept.columns))
    population, truth = as_table(X), concept.holds(X)
    planned = plan(max_error=epsilon, confidence=1 - delta, **concept.planned_as).labels
    assert planned is not None

    def error(n: int) -> float:
        rows = rng.integers(_POPULATION, size=n)
        hypothesis = fitted(method, population.take(rows), truth[rows], rng)
        return float(np.mean(hypothesis.decide(population) != truth))

    table: list[tuple[int, float, float]] = []
    n = math.ceil(1 / epsilon)
    while not table or (table[-1][2] > delta and n <= 10 * planned):
        errors = np.array([error(n) for _ in track(range(trials), f"{n:,} rows", trials)])
        table.append((n, float(errors.mean()), float(np.mean(errors > epsilon))))
        n = math.ceil(1.3 * n)
    last_sizes, _, last_failures = zip(*table[:-3:-1], strict=True)
    needed = (
        round(np.interp(delta, last_failures, last_sizes)) if last_failures[0] <= delta else None
    )

    def draw(figure: "Figure") -> None:
        sizes, _, failures = zip(*table, strict=True)
        axes = figure.subplots()
        axes.plot(sizes, failures, "o-", label="measured")
        axes.axhline(delta, color="grey", linestyle=":", label="delta")
        axes.axvline(planned, color="C1", label="enough by theory")
        axes.set(xlabel="training rows", ylabel=f"chance of an error above {epsilon:g}")
        axes.legend()

    caption = f"The {learner} learner meets {concept.words}, in {trials:,} samples of each size."
    promise = (
        f"Rows for an error of at most {epsilon:g} with confidence {1 - delta:g}. The plan holds "
        "for every source, and every learner that fits its rows with a rule of the concept's class."
    )
    tables = (
        Comparison(caption, ("rows", "mean error", f"share above {epsilon:g}"), table),
        Comparison(promise, ("planned", "needed in fact, about"), [(planned, needed)]),
    )
    return Result(tables, draw)
