"""Longer rules fit better and are guaranteed less."""

import math
from typing import TYPE_CHECKING

import numpy as np

from paclearn.arrays import Bools, Ints
from paclearn.lab.result import Comparison, Result
from paclearn.proof.uniform import occam_bound

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BITS = 10


def experiment(
    rng: np.random.Generator, delta: float, trials: int = 200, rows: int = 500, noise: float = 0.15
) -> Result:
    """Fit look-up tables on the first k of ten bits, when the truth needs just three."""
    inputs = np.arange(2**_BITS)
    truth = np.bitwise_count(inputs & 7) >= 2
    x = rng.integers(len(inputs), size=(trials, rows), dtype=np.int32)
    y: Bools = truth[x] ^ (rng.random(x.shape) < noise)
    cells = (np.arange(trials)[:, None] * len(inputs) + x) * 2 + y
    counts: Ints = np.bincount(cells.ravel(), minlength=2 * trials * len(inputs))
    counts = counts.reshape(trials, len(inputs), 2)
    positives = truth / len(inputs)
    table = []
    for k in range(_BITS, -1, -1):
        answers = counts[..., 1] > counts[..., 0]
        mistakes = np.minimum(counts[..., 0], counts[..., 1]).sum(axis=1)
        apart = positives.sum() + answers @ (1 / 2**k - 2 * positives)
        errors = noise + (1 - 2 * noise) * apart
        # The description gives k, then one answer for each of the 2^k lines.
        bits = math.log2(_BITS + 1) + 2**k
        values, places = np.unique(mistakes, return_inverse=True)
        bounds = np.array([occam_bound(int(value), rows, delta, bits) for value in values])[places]
        means = (float(column.mean()) for column in (mistakes / rows, errors, bounds))
        table.append((2**k, *means, int((errors > bounds).sum())))
        if k:  # Forget the highest bit.
            counts = np.add(*np.split(counts, 2, axis=1))
            positives = np.add(*np.split(positives, 2))
    table.reverse()
    columns = ("lines", "training error", "true error", "Occam bound", "bound broken")

    def draw(figure: "Figure") -> None:
        axes, (lines, *curves, _) = figure.subplots(), zip(*table, strict=True)
        for name, curve in zip(columns[1:], curves, strict=False):
            axes.plot(list(map(str, lines)), curve, "o-", label=name)
        axes.set(xlabel="lines in the rule", ylabel="error", ylim=(0, 1.02))
        axes.legend()

    caption = (
        f"The label is the majority of three bits, flipped {noise:.0%} of the time. A rule is a "
        "list with one line for each pattern of the first k bits, so 8 lines are enough. Means "
        f"over {trials:,} samples of {rows:,} rows; the bound is the one behind --all-rows."
    )
    return Result((Comparison(caption, columns, table),), draw)
