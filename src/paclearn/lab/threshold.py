"""The leftmost-positive learner fails with chance (1 - epsilon)^m, whatever the distribution."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.lab.result import Comparison, Result
from paclearn.lab.samples import as_table, fitted, learner_named
from paclearn.proof.planning import clean_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Draws = Callable[[np.random.Generator, tuple[int, int]], Floats]
# How to draw from it, the share of it below a point, and the true threshold.
_SOURCES: dict[str, tuple[Draws, Callable[[Floats], Floats], float]] = {
    "uniform": (lambda rng, shape: rng.random(shape), lambda x: np.minimum(x, 1), 0.3),
    "normal": (lambda rng, shape: rng.standard_normal(shape), ndtr, -0.5),
    "exponential": (
        lambda rng, shape: rng.standard_exponential(shape),
        lambda x: -np.expm1(-x),
        0.4,
    ),
    "a die": (
        lambda rng, shape: np.ceil(6 * rng.random(shape)),
        lambda x: np.minimum(x - 1, 6) / 6,
        3,
    ),
}
_REPLAYED = 3
_MOST_DRAWS = 10**8


def experiment(
    rng: np.random.Generator, delta: float, trials: int = 20_000, epsilon: float = 0.05
) -> Result:
    """Count the samples whose leftmost positive leaves an error above ``epsilon``."""
    enough = clean_rows(epsilon, delta)
    sizes = sorted({math.ceil(enough * part) for part in (0.1, 0.25, 0.5, 1, 1.5)})
    if trials * sizes[-1] > _MOST_DRAWS:
        raise InputError("That takes too many draws. Raise --epsilon, or lower --trials.")
    rates, agreed = {}, 0
    for name, (draws, below, border) in _SOURCES.items():
        x = draws(rng, (sizes[-1], trials))
        # Dividing by "is positive" turns the negatives into infinities, without a branch.
        with np.errstate(divide="ignore", invalid="ignore"):
            gaps = np.abs(x - border) / (x >= border)
        cuts = [border + np.fmin.reduce(gaps[:m]) for m in sizes]
        rates[name] = [
            float(np.mean(below(cut) - below(np.array(border)) > epsilon)) for cut in cuts
        ]
        agreed += sum(
            _same_cut(x[:, trial], border, rng) for trial in range(min(_REPLAYED, trials))
        )
    theory = [(1 - epsilon) ** m for m in sizes]

    def draw(figure: "Figure") -> None:
        axes, span = figure.subplots(), np.arange(sizes[-1] + 1)
        axes.plot(span, (1 - epsilon) ** span, "k", label="(1 - epsilon)^m")
        for (name, measured), marker in zip(rates.items(), "o+xs", strict=True):
            axes.plot(sizes, measured, marker, label=name)
        axes.set(xlabel="rows, m", ylabel=f"chance of an error above {epsilon:g}")
        axes.legend()

    caption = (
        f"A learner cuts at the leftmost positive of m rows. How often is its error above "
        f"{epsilon:g}, in {trials:,} samples? Continuous sources meet the bound, and {enough} rows "
        f"bring it under {delta:g}. Run on {len(_SOURCES) * min(_REPLAYED, trials)} of the "
        f"samples, --learner threshold made this very cut {agreed} times."
    )
    table = list(zip(sizes, theory, *rates.values(), strict=True))
    return Result((Comparison(caption, ("m", "(1 - epsilon)^m", *rates), table),), draw)


def _same_cut(x: Floats, border: float, rng: np.random.Generator) -> bool:
    hypothesis = fitted(learner_named("threshold"), as_table(x[:, None]), x >= border, rng)
    cut = x[x >= border].min(initial=x.max() + 1)
    before, at = hypothesis.decide(as_table(np.array([[np.nextafter(cut, -np.inf)], [cut]])))
    return bool(at and not before)
