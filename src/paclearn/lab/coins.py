"""The best of many hypotheses looks better than it is."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import bdtr, bdtrc

from paclearn.arrays import Floats, Ints
from paclearn.lab.result import Comparison, Result
from paclearn.proof.binomial import allowed_mistakes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COINS_AT_ONCE = 2**20


def experiment(
    rng: np.random.Generator,
    delta: float,
    trials: int = 10_000,
    rows: int = 10,
    hypotheses: int = 1000,
) -> Result:
    """Treat fair coins as hypotheses with an error of one half, and pick the luckiest."""
    lowest = _fewest_heads(rng, trials, hypotheses, rows)
    fresh = _fewest_heads(rng, trials, 1, rows)
    # The chance that every coin shows more than k heads, for each k.
    all_above = bdtrc(np.arange(rows + 1), rows, 0.5) ** hypotheses
    luck = [
        (
            "Of 150 people who flip 5 coins, someone gets all heads",
            1 - (31 / 32) ** 150,
            float(np.mean(_fewest_heads(rng, trials, 150, 5) == 0)),
        ),
        (
            f"Lowest share of heads among {hypotheses:,} coins flipped {rows:,} times",
            float(all_above.sum()) / rows,
            float(lowest.mean()) / rows,
        ),
        ("The same coin's share when it is flipped again", 0.5, float(fresh.mean()) / rows),
    ]

    def fooled(heads: Ints, coins: int, level: float) -> tuple[float, float]:
        allowed = allowed_mistakes(rows, 0.5, level)
        alone = float(bdtr(allowed, rows, 0.5)) if allowed >= 0 else 0.0
        return 1 - (1 - alone) ** coins, float(np.mean(heads <= allowed))

    defences = [
        ("None: bound it as if it were the only one", *fooled(lowest, hypotheses, delta)),
        (
            "The union bound: divide delta among all",
            *fooled(lowest, hypotheses, delta / hypotheses),
        ),
        ("A fresh test set for the winner", *fooled(fresh, 1, delta)),
    ]

    def draw(figure: "Figure") -> None:
        axes, shares = figure.subplots(), np.arange(rows + 1) / rows
        for name, heads in (("the luckiest coin", lowest), ("the same coin, flipped again", fresh)):
            found: Floats = np.bincount(heads, minlength=rows + 1) / trials
            axes.bar(shares, found, width=0.8 / rows, alpha=0.75, label=name)
        axes.set(xlabel="share of heads", ylabel="share of trials")
        axes.legend()

    caption = (
        "Take heads as mistakes, so that every coin's true error is 50%. How often does the "
        f"luckiest get a false certificate of less? A valid one allows {delta:g}."
    )
    tables = (
        Comparison(
            f"Luck among fair coins, in {trials:,} trials.", ("", "exact", "measured"), luck
        ),
        Comparison(caption, ("defence", "exact", "measured"), defences),
    )
    return Result(tables, draw)


def _fewest_heads(rng: np.random.Generator, trials: int, coins: int, flips: int) -> Ints:
    """Flip the coins, and give each trial's lowest count of heads."""
    lowest, step = [], max(_COINS_AT_ONCE // coins, 1)
    for start in range(0, trials, step):
        shape = (min(step, trials - start), coins)
        heads: Ints
        if flips <= 16:  # The bits of a random number are flips.
            heads = np.bitwise_count(rng.integers(2**flips, size=shape, dtype=np.uint16))
        else:
            heads = rng.binomial(flips, 0.5, shape)
        lowest.append(heads.min(axis=1))
    return np.concatenate(lowest).astype(np.int64)
