"""An alarm that sounds soon after a mean loss passes its limit, however long all was well.

At every row a new gambler starts to bet against "the mean loss is within the limit", with a part
of one unit of money. Assume that each loss has a mean within the limit, given those before it. No
bet is then favourable, so all the gamblers together ever hold 1 / delta with probability at most
delta (Ville's inequality). The parts depend on the row's number alone, and every gambler's wealth
rises with every loss. So the promise stands if any losses are put too low, whichever they are.
"""

from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.compiling import vector_kernel
from paclearn.proof.budget import Share

# Each stake is the best one if the odds of a loss have grown by one of these factors.
_ODDS = np.exp(2.0 ** np.arange(-5, 3))
_WEIGHTS = np.array([0.03, 0.04, 0.08, 0.17, 0.3, 0.2, 0.1, 0.08])
_EARLY_ROWS = 2000
_Steps = tuple[Ints, Floats, Ints]

PURSE = (6, len(_ODDS))
"""The shape of one alarm's state, which starts as zeros. For each stake it holds the wealth, and
that times the row, time, count and total at which it was first staked. Then come running figures.
"""


class Raised(NamedTuple):
    """Where an alarm sounded, where the winning bets began on average, and the mean loss since."""

    row: int
    time: float
    since: int
    since_time: float
    mean: float


def bet(purses: Floats, limits: Floats, shares: list[Share], steps: _Steps, totals: Floats) -> None:
    """Advance some alarms, each of which may be false with the probability of its share.

    ``steps`` gives each step's last row, time and count of losses, and ``totals`` each alarm's sum
    of them. A step holds one loss from 0 to 1, or any number that are 0 or 1.
    """
    rows, times, counts = steps
    given = 1 - 1 / np.sqrt(np.sqrt(1 + (rows + 1) / _EARLY_ROWS))  # It nears 1 slowly.
    totals = np.ascontiguousarray(totals, dtype=np.float64)
    goals = np.array([1 / one.delta for one in shares])
    _bet(purses, limits, goals, given, rows - counts + 1, rows, times, counts, totals)


def raised(purse: Floats) -> Raised | None:
    """What an alarm has come to. Once raised, it stays as it was."""
    _, count, total, sounded, row, time = purse[5, :6].tolist()
    if not sounded:
        return None
    since, since_time, before, lost = (purse[1:5].sum(axis=1) / purse[0].sum()).tolist()
    return Raised(int(row), time, round(since), since_time, (total - lost) / (count - before))


@vector_kernel
def _bet(
    purses: Floats,
    limits: Floats,
    goals: Floats,
    given: Floats,
    firsts: Ints,
    rows: Ints,
    times: Floats,
    counts: Ints,
    totals: Floats,
) -> None:
    most = counts.max() if len(counts) else 0
    ones, zeros = np.ones((most + 2, len(_ODDS))), np.ones((most + 2, len(_ODDS)))
    for alarm in range(len(limits)):
        purse, limit = purses[alarm], limits[alarm]
        for k in range(len(_ODDS)):
            for power in range(1, most + 2):
                zeros[power, k] = zeros[power - 1, k] / (1 + limit * (_ODDS[k] - 1))
                ones[power, k] = ones[power - 1, k] * _ODDS[k] * zeros[1, k]
        spent, count, total, sounded = purse[5, 0], purse[5, 1], purse[5, 2], purse[5, 3]
        for step in range(0 if sounded else len(rows)):
            lost, wealth = totals[alarm, step], 0.0
            part, spent, whole = max(given[step] - spent, 0.0), max(given[step], spent), int(lost)
            marks = (1.0, float(firsts[step]), times[step], count, total)
            for k in range(len(_ODDS)):
                gain = ones[whole, k] * zeros[counts[step] - whole, k]
                gain *= 1 + (lost - whole) * (_ODDS[k] - 1)
                for mark in range(5):
                    purse[mark, k] = gain * (purse[mark, k] + part * _WEIGHTS[k] * marks[mark])
                wealth += purse[0, k]
            count, total = count + counts[step], total + lost
            if wealth >= goals[alarm]:
                purse[5, 3], purse[5, 4], purse[5, 5] = 1.0, rows[step], times[step]
                break
        purse[5, 0], purse[5, 1], purse[5, 2] = spent, count, total
