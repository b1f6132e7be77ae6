"""An alarm that sounds soon after a mean loss passes its limit, however long all was well.

At every row a new gambler starts to bet against "the mean loss is within the limit", with a part
of one unit of money. Assume that each loss has a mean within the limit, given those before it. No
bet is then favourable, so all the gamblers together ever hold 1 / delta with probability at most
delta (Ville's inequality). The parts depend on the row's number alone, and every gambler's wealth
rises with every loss. So the promise stands if any losses are put too low, whichever they are.

The losses of one moment are one bet, in which their order plays no part. If they are independent,
only the average of their means need be within the limit: unequal means lower the expected product.
"""

from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.compiling import inlined, vector_kernel
from paclearn.proof.budget import Share

# Each stake is the best one if the odds of a loss have grown by one of these factors.
_ODDS = np.exp(2.0 ** np.arange(-5, 3))
_WEIGHTS = np.array([0.03, 0.04, 0.08, 0.17, 0.3, 0.2, 0.1, 0.08])
_EARLY_ROWS, _MANY, _TABLED = 2000, 25, 64
_Steps = tuple[Ints, Floats, Floats, Ints]
_TALLY, _OPEN, _FRACTIONS, _LOGS, _ALARM = range(5, 10)
_PENDING, _FINAL, _WITHDRAWN = 1, 2, -1

PURSE = (10, len(_ODDS))
"""The shape of one alarm's state, which starts as zeros. For each stake it holds the wealth, and
that times the row, time, count and total at which it was first staked. Then come running figures,
the open moment, the gains from its fractional losses, and the alarm.
"""


class Raised(NamedTuple):
    """Where an alarm sounded, where the winning bets began on average, and the mean loss since."""

    row: int
    time: float
    since: int
    since_time: float
    mean: float


def bet(
    purses: Floats,
    limits: Floats,
    shares: list[Share],
    steps: _Steps,
    totals: Floats,
    review: bool = False,
) -> None:
    """Advance some alarms, each of which may be false with the probability of its share.

    ``steps`` gives each step's last row, time, moment and count of losses, and ``totals`` each
    alarm's sum of them. A step holds one loss from 0 to 1, or any number that are 0 or 1. A moment
    is settled when another begins. With ``review``, an alarm is final once the losses of one time
    are beyond the limit as a whole, and is withdrawn if the winnings are lost again before that.
    """
    goals = np.array([1 / one.delta for one in shares])
    given = 1 - 1 / np.sqrt(np.sqrt(1 + (steps[0] + 1) / _EARLY_ROWS))  # It nears 1 slowly.
    totals, powers = np.ascontiguousarray(totals, np.float64), np.ones((2, _TABLED, len(_ODDS)))
    _bet(purses, limits, goals, given, *steps, totals, review, powers)


def settled(purse: Floats, limit: float, share: Share, review: bool, growth: float = 0) -> Floats:
    """A copy of a purse, as if the open moment ended now.

    Or, given a ``growth``, as if it went on without a loss to that many times the largest before
    it. It is left open if it has outgrown that already.
    """
    purses, (count, _, _, row, time, moment) = purse[None].copy(), purse[_OPEN, :6]
    room = int(growth * purse[_TALLY, 3] - count) if growth else 0
    if room >= 0:
        purses[0, _OPEN, 0] += room
        time += purse[_TALLY, 4] > 0  # A time that has never changed is not reviewed.
        step = np.array([int(row)]), np.array([time]), np.array([moment + 1]), np.zeros(1, np.int64)
        bet(purses, np.array([limit]), [share], step, np.zeros((1, 1)), review)
    return np.asarray(purses[0])


def raised(purse: Floats, withdrawn: bool = False) -> Raised | None:
    """The alarm that stands, or else the last that was ``withdrawn``."""
    status, row, time, since, since_time, mean = purse[_ALARM, :6].tolist()
    found = status == _WITHDRAWN if withdrawn else status >= _PENDING
    return Raised(int(row), time, round(since), since_time, mean) if found else None


@vector_kernel
def _bet(
    purses: Floats,
    limits: Floats,
    goals: Floats,
    given: Floats,
    rows: Ints,
    times: Floats,
    moments: Floats,
    counts: Ints,
    totals: Floats,
    review: bool,
    powers: Floats,
) -> None:
    ones, zeros = powers[0], powers[1]
    for alarm in range(len(limits)):
        purse, limit, goal = purses[alarm], limits[alarm], goals[alarm]
        for power in range(1, _TABLED):
            for k in range(len(_ODDS)):
                zeros[power, k] = zeros[power - 1, k] / (1 + limit * (_ODDS[k] - 1))
                ones[power, k] = ones[power - 1, k] * _ODDS[k] * zeros[1, k]
        spent, count, total, largest, count_then, total_then, wealth = purse[_TALLY, :7]
        size, lost, first, row, time, moment, due, whole = purse[_OPEN]
        status = purse[_ALARM, 0]
        for step in range(len(rows)):
            if size and moments[step] != moment:
                part, spent = max(due - spent, 0.0), max(due, spent)
                # Money may be thrown away. That spares the work on new bets that lost at once.
                if wealth or size < _MANY or lost > limit * size:
                    marks, wealth = (1.0, first, time, count, total), 0.0
                    for k in range(len(_ODDS)):
                        gain = purse[_FRACTIONS, k] + 1
                        if size < _TABLED:
                            gain *= ones[int(whole), k] * zeros[int(size - whole), k]
                        else:
                            log = np.log(gain) + whole * np.log(_ODDS[k]) + purse[_LOGS, k]
                            gain = np.exp(min(log + size * np.log(zeros[1, k]), 300.0))
                        for mark in range(5):
                            purse[mark, k] += part * _WEIGHTS[k] * marks[mark]
                            purse[mark, k] *= gain
                        wealth += purse[0, k]
                    if wealth > 1e100 or (size >= _MANY and wealth < part):
                        kept = 1e100 / wealth if wealth > 1 else 0.0
                        wealth *= kept
                        for k in range(len(_ODDS)):
                            for mark in range(5):
                                purse[mark, k] *= kept
                for k in range(len(_ODDS) if purse[_FRACTIONS, -1] or size >= _TABLED else 0):
                    purse[_FRACTIONS, k] = purse[_LOGS, k] = 0.0
                count, total, largest = count + size, total + lost, max(largest, size)
                size = lost = whole = 0.0
                if wealth >= goal and status < _PENDING:
                    since = since_time = before = had = 0.0
                    for k in range(len(_ODDS)):
                        since, since_time = since + purse[1, k], since_time + purse[2, k]
                        before, had = before + purse[3, k], had + purse[4, k]
                    mean = (total - had / wealth) / (count - before / wealth)
                    _store(
                        purse, _ALARM, (0.0, row, time, since / wealth, since_time / wealth, mean)
                    )
                    status = _PENDING if review else _FINAL
            if review and times[step] != time:
                if status == _PENDING and total - total_then > limit * (count - count_then):
                    status = _FINAL
                elif status == _PENDING and wealth < 1:
                    status = _WITHDRAWN
                count_then, total_then = count, total
            if status == _FINAL:
                break
            if moments[step] != moment:
                first = float(rows[step] - max(counts[step], 1) + 1)
            row, time, moment, due = float(rows[step]), times[step], moments[step], given[step]
            if counts[step]:
                loss, fraction = totals[alarm, step], totals[alarm, step] - int(totals[alarm, step])
                size, lost, whole = size + counts[step], lost + loss, whole + int(loss)
                for k in range(len(_ODDS) if fraction else 0):
                    gain = (purse[_FRACTIONS, k] + 1) * (1 + fraction * (_ODDS[k] - 1))
                    if gain > 1e150:
                        gain, purse[_LOGS, k] = 1.0, purse[_LOGS, k] + np.log(gain)
                    purse[_FRACTIONS, k] = gain - 1
        _store(purse, _TALLY, (spent, count, total, largest, count_then, total_then, wealth))
        _store(purse, _OPEN, (size, lost, first, row, time, moment, due, whole))
        purse[_ALARM, 0] = status


@inlined
def _store(purse: Floats, row: int, values: tuple[float, ...]) -> None:
    """Numba takes seconds to compile an assignment to a slice."""
    for place in range(len(values)):
        purse[row, place] = values[place]
