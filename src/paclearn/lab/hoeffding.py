"""A bin of marbles: how often a sample misleads."""

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import bdtr, bdtrc

from paclearn.lab.result import Comparison, Result
from paclearn.proof.hoeffding import hoeffding_tail
from paclearn.wording import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def experiment(
    rng: np.random.Generator,
    trials: int = 100_000,
    rows: int = 1000,
    epsilon: float = 0.05,
    orange: float = 0.4,
) -> Result:
    """Draw handfuls of several sizes, and count those more than ``epsilon`` from the bin."""
    table = []
    for n in sorted({max(rows * part // 100, 1) for part in (1, 3, 10, 20, 40, 70, 100)}):
        # The counts that lie within epsilon, with room for rounding at the very edge.
        fewest, most = (
            math.ceil(n * (orange - epsilon) - 1e-9),
            int(n * (orange + epsilon) + 1e-9),
        )
        exact = (bdtr(fewest - 1, n, orange) if fewest > 0 else 0) + bdtrc(min(most, n), n, orange)
        drawn = rng.binomial(n, orange, trials)
        measured = np.mean((drawn < fewest) | (drawn > most))
        table.append((n, float(measured), float(exact), min(hoeffding_tail(n, epsilon), 1.0)))
    columns = ("marbles", "measured", "exact", "Hoeffding")

    def draw(figure: "Figure") -> None:
        sizes, measured, exact, bound = zip(*table, strict=True)
        axes = figure.subplots()
        axes.plot(sizes, bound, label="Hoeffding's bound")
        axes.plot(sizes, exact, label="exact")
        axes.plot(sizes, measured, "ko", label="measured")
        axes.set(xlabel="marbles drawn", ylabel=f"chance of being off by more than {epsilon:g}")
        axes.legend()

    caption = (
        f"{percent(orange)} of a bin's marbles are orange. How often is a sample's share off by "
        f"more than {epsilon:g}, in {trials:,} samples? Hoeffding's bound needs no "
        "knowledge of the bin."
    )
    return Result((Comparison(caption, columns, table),), draw)
