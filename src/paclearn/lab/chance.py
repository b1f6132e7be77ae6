"""Experiments on how far a sample can mislead."""

import math

import numpy as np
from scipy.special import bdtr, bdtrc

from paclearn.arrays import Bools, Ints
from paclearn.lab.result import Comparison, Result
from paclearn.proof.binomial import allowed_mistakes
from paclearn.proof.hoeffding import hoeffding_tail
from paclearn.proof.uniform import occam_bound
from paclearn.report.plots import Lines
from paclearn.wording import percent

_COINS_AT_ONCE = 2**20
_BITS = 10


def hoeffding(
    rng: np.random.Generator,
    trials: int = 100_000,
    rows: int = 1000,
    epsilon: float = 0.05,
    orange: float = 0.4,
) -> Result:
    """Draw handfuls of marbles, and count those more than ``epsilon`` from their bin."""
    table = []
    for n in sorted({max(rows * part // 100, 1) for part in (1, 3, 10, 20, 40, 70, 100)}):
        # The counts that lie within epsilon, with room for rounding at the very edge.
        fewest = math.ceil(n * (orange - epsilon) - 1e-9)
        most = int(n * (orange + epsilon) + 1e-9)
        exact = (bdtr(fewest - 1, n, orange) if fewest > 0 else 0) + bdtrc(min(most, n), n, orange)
        drawn = rng.binomial(n, orange, trials)
        measured = np.mean((drawn < fewest) | (drawn > most))
        table.append((n, float(measured), float(exact), min(hoeffding_tail(n, epsilon), 1.0)))
    caption = (
        f"{percent(orange)} of a bin's marbles are orange. How often is a sample's share off by "
        f"more than {epsilon:g}, in {trials:,} samples? Hoeffding's bound needs no "
        "knowledge of the bin."
    )
    found = Comparison(caption, ("marbles", "measured", "exact", "Hoeffding"), table)
    marks, *curves = found.curves()
    plot = Lines("marbles drawn", f"chance of a gap above {epsilon:g}", curves, marks=[marks])
    return Result((found,), plot.draw)


def coins(
    rng: np.random.Generator,
    delta: float,
    trials: int = 10_000,
    rows: int = 10,
    hypotheses: int = 1000,
) -> Result:
    """The best of many looks better than it is: pick the luckiest of some fair coins."""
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

    def fooled(heads: Ints, count: int, level: float) -> tuple[float, float]:
        allowed = allowed_mistakes(rows, 0.5, level)
        alone = float(bdtr(allowed, rows, 0.5)) if allowed >= 0 else 0.0
        return 1 - (1 - alone) ** count, float(np.mean(heads <= allowed))

    defences = [
        ("None: bound it as if it were the only one", *fooled(lowest, hypotheses, delta)),
        (
            "The union bound: divide delta among all",
            *fooled(lowest, hypotheses, delta / hypotheses),
        ),
        ("A fresh test set for the winner", *fooled(fresh, 1, delta)),
    ]

    caption = (
        "Take heads as mistakes, so that every coin's true error is 50%. How often does the "
        f"luckiest get a false certificate of less? A valid one allows {delta:g}."
    )
    curves = [
        (name, np.arange(rows + 1) / rows, np.bincount(heads, minlength=rows + 1) / trials)
        for name, heads in (("the luckiest coin", lowest), ("that coin, flipped again", fresh))
    ]
    tables = (
        Comparison(
            f"Luck among fair coins, in {trials:,} trials.", ("", "exact", "measured"), luck
        ),
        Comparison(caption, ("defence", "exact", "measured"), defences),
    )
    return Result(tables, Lines("share of heads", "share of trials", curves, filled=True).draw)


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


def occam(
    rng: np.random.Generator, delta: float, trials: int = 200, rows: int = 500, noise: float = 0.15
) -> Result:
    """Longer rules fit better and are guaranteed less: fit tables to the first k of ten bits."""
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
    columns = ("lines", "training error", "true error", "Occam bound", "bound broken")
    caption = (
        f"The label is the majority of three bits, flipped {noise:.0%} of the time. A rule is a "
        "list with one line for each pattern of the first k bits, so 8 lines are enough. Means "
        f"over {trials:,} samples of {rows:,} rows; the bound is the one behind --all-rows."
    )
    found = Comparison(caption, columns, table[::-1])
    curves = [(name, np.log2(lines).astype(int), y) for name, lines, y in found.curves()[:-1]]
    return Result((found,), Lines("bits that the rule reads, k", "error", curves).draw)
