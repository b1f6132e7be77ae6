"""From the search's bins to printable terms, with round cuts in the user's units."""

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Bools, Floats, Ints
from paclearn.features.base import Category
from paclearn.learners.scorecard.columns import Columns
from paclearn.learners.scorecard.fit_kernels import Objective
from paclearn.learners.scorecard.path import Step
from paclearn.learners.scorecard.proposal_kernels import AMOUNT, UNUSED
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.terms import Amount, Conjunction, Term

_BITS = np.arange(63)


def printable(step: Step, columns: Columns, goal: Objective) -> list[Term]:
    """The terms of a sum. Each cut moves off its bin's edge, to where it fits the rows best."""
    placer = _Placer(columns, goal, step)
    return [
        _amount(columns, cells[0], cells[1], cells[3])
        if cells[2] == AMOUNT
        else placer.conjunction(cells, beta)
        for cells, beta in zip(step.terms.tolist(), step.beta.tolist(), strict=True)
    ]


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from ``low`` to ``high``, nearest their middle.

    >>> roundest(0.31, 0.47), roundest(1234, 1567), roundest(-3, 8)
    (0.4, 1500.0, 0.0)
    """
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    for digits in range(16):
        for candidate in (float(f"{middle:.{digits}e}"), float(f"{2 * middle:.{digits}e}") / 2):
            if low <= candidate <= high:
                return candidate
    return middle


def _amount(columns: Columns, column: int, first: int, last: int) -> Amount:
    end = int(columns.bins.widths[column])
    median, *lows = columns.lows[column, : end + 1].tolist()

    def near(code: int) -> float:
        """A round number that is nearer to this bin's edge than to any other."""
        below, at, above = lows[max(code - 2, 0)], lows[code - 1], lows[min(code, end - 1)]
        return roundest(below / 2 + at / 2, at / 2 + above / 2)

    span = lows[-1] / 2 - lows[0] / 2
    low = near(first) if first > 1 else None
    if low is None and abs(lows[0]) / 20 > span:  # Else years would need a vast constant.
        low = roundest(lows[0] - 2 * span, lows[0])
    blank = None
    if np.isnan(columns.raw[column]).any():
        blank = near(int(np.searchsorted(lows[:-1], median, side="right")))
    high = near(last) if last < end else None
    return Amount(columns.features[column], low=low, high=high, blank=blank)


class _Placer:
    """Places the cuts of one sum, one after another, keeping its scores up to date."""

    def __init__(self, columns: Columns, goal: Objective, step: Step) -> None:
        self.columns, self.goal, self.scores = columns, goal, step.scores.astype(np.float64)
        # Cuts whose deviance is within this of the best are as good.
        self.tolerance = min(1.0, 2 * step.objective / len(goal.y))

    def conjunction(self, cells: list[int], beta: float) -> Conjunction:
        pairs = sorted(
            pair for pair in zip(cells[::2], cells[1::2], strict=True) if pair[0] != UNUSED
        )
        holds = np.array([(mask >> _BITS & 1 > 0)[self.columns.codes[at]] for at, mask in pairs])
        self.scores -= beta * holds.all(axis=0)
        conditions = []
        for slot, (column, mask) in enumerate(pairs):
            condition = self._plain_condition(column, mask)
            if condition is None:
                holds[slot] = True
                others = np.logical_and.reduce(holds)
                condition, holds[slot] = self._between(column, mask, others, beta)
            conditions.append(condition)
        self.scores += beta * holds.all(axis=0)
        if len(pairs) == 1 and isinstance(conditions[0], Among | Blank):
            # Alone, a denial says no more than its opposite with the points reversed.
            conditions = [replace(conditions[0], negated=False)]
        return Conjunction(tuple(conditions))

    def _plain_condition(self, column: int, mask: int) -> Condition | None:
        feature = self.columns.features[column]
        if mask in (1, (1 << int(self.columns.bins.widths[column])) - 2):
            return Blank(feature, negated=mask != 1)
        if not isinstance(feature, Category):
            return None
        negated = bool(mask & 2)
        listed = (level for at, level in enumerate(feature.levels, 2) if mask >> at & 1 != negated)
        return Among(feature.column, tuple(listed), negated)

    def _between(self, column: int, mask: int, others: Bools, beta: float) -> tuple[Between, Bools]:
        """The range for a run of bins, and the rows in it."""
        first, end = (mask & -mask).bit_length() - 1, mask.bit_length()
        x, low, high = self.columns.raw[column], None, None
        inside = ~np.isnan(x)
        if first > 1:
            low = self._cut(column, first, others & (self.columns.codes[column] < end), beta, -1)
            inside &= x >= low
        if end < self.columns.bins.widths[column]:
            high = self._cut(column, end, others & inside, beta, 1)
            inside &= x < high
        return Between(self.columns.features[column], low, high), inside

    def _cut(self, column: int, code: int, others: Bools, beta: float, side: int) -> float:
        """A round cut near a bin's lower edge. The term holds below it if ``side`` is 1."""
        x, edges = self.columns.raw[column], self.columns.lows[column, code - 1 : code + 2]
        near = np.flatnonzero(others & (x >= edges[0]) & (x < edges[2]))
        values = np.unique(np.concatenate([x[near], edges[::2]]))
        changes = self._deviances(near, beta) - self._deviances(near, 0)
        # Entry i is the cost of cutting between values i and i + 1.
        costs = side * np.bincount(values.searchsorted(x[near]), changes, len(values) - 1).cumsum()
        best = int(costs.argmin())
        worse = np.flatnonzero(costs > costs[best] + self.tolerance).tolist()
        below = float(values[max((at + 1 for at in worse if at < best), default=0)])
        above = float(values[min((at for at in worse if at > best), default=len(costs))])
        if above - below == 1 and above.is_integer():
            return above
        margin = above / 6 - below / 6
        cut = roundest(below + margin, above - margin)
        return cut if below < cut <= above else above

    def _deviances(self, rows: Ints, extra: float) -> Floats:
        scores, y = self.scores[rows] + extra, self.goal.y[rows]
        each = (
            2 * (np.logaddexp(0, scores) - y * scores) if self.goal.logistic else (y - scores) ** 2
        )
        deviances: Floats = self.goal.weights[rows] * each
        return deviances
