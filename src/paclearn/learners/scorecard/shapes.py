"""The ways to write one column's effect in a few lines, and what each loses."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from paclearn import privacy
from paclearn.arrays import Floats, Ints
from paclearn.features.base import Category
from paclearn.learners.scorecard.columns import Variable
from paclearn.learners.scorecard.form import Form
from paclearn.wording import roundest

MOST_BANDS = 6
MOST_PIECES = 3
_FINE = np.array([0, 0.01, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.99])
_TURNS = np.array([0, 2, *range(10, 110, 10)])
"""What it costs a shape to turn so many times: in deviance, or in lines if those are dearer."""
_SLOPE = 1.5
"""What a slope's line costs, in lines of bands: it takes a multiplication."""
_LINE_LENGTH = 45


class Shape(NamedTuple):
    """Bands between ``cuts``, slopes between ``knots``, or ``groups`` of categories.

    ``signs`` gives the direction of each step or slope, or 0 where that is free. ``effort`` is
    what it costs a reader, in lines.
    """

    loss: float
    effort: float
    lines: int
    cuts: tuple[int, ...] = ()
    knots: tuple[int, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    signs: tuple[int, ...] = ()

    @property
    def terms(self) -> int:
        """The lines that earn points."""
        return len(self.cuts) + len(self.knots[1:]) + len(self.groups)


class Effect:
    """A column's part of a teacher's scores, as a weighted mean in each of some fine bins.

    A number's bin ``b`` starts at the distinct value ``edges[b]``. ``steps`` are cuts that the
    teacher has placed already.
    """

    def __init__(
        self, column: Variable, scores: Floats, weights: Floats, steps: list[float]
    ) -> None:
        self.column, self.steps = (
            column,
            {int(column.distinct.searchsorted(at)): at for at in steps},
        )
        self.edges = np.arange(len(column.distinct))
        if column.is_ordered:
            self.edges = np.union1d(column.quantiles(_FINE), list(self.steps)).astype(np.intp)
        order, firsts = column.order, column.starts[self.edges]
        self.counts = np.diff(firsts, append=len(order))
        known = weights[order].astype(np.float64)
        self.weights = np.add.reduceat(known, firsts) + 1e-12
        self.means = np.add.reduceat(scores[:, order] * known, firsts, axis=1) / self.weights
        self.places = (
            np.add.reduceat(self._scaled(column.values[order]) * known, firsts) / self.weights
        )
        centre = self.means @ self.weights[:, None] / (self.weights.sum() + 1e-12)
        self.means -= centre
        self.gaps = [rows for gap, rows in column.gaps if gap not in column.rare_gaps]
        self.gap_loss = sum(
            float(
                (((scores[:, rows] - centre) @ weights[rows]) ** 2).sum()
                / (weights[rows].sum() + 1e-12)
            )
            for rows in self.gaps
        )

    def _scaled(self, values: Floats) -> Floats:
        ends = self.column.distinct
        return np.asarray((values - ends[0]) / ((ends[-1] - ends[0]) or 1) if len(ends) else values)

    def shapes(self, form: Form, price: float) -> list[Shape]:
        """The best shape of each kind and length; the first leaves the column out."""
        spread = float((self.means**2 @ self.weights).sum())
        direction = form.direction(self.column.feature)
        shapes = [Shape(spread, 1, 1)] * bool(self.gaps)
        if not self.column.is_ordered:
            shapes += self._groups(price)
        elif len(self.edges) > 1:
            shapes += self._bands(
                direction, _TURNS / min(price, 1), MOST_BANDS * (1 + (form.max_conditions == 3))
            )
            shapes += self._slopes(direction, spread, price) if self.column.may_slope else ()
        gaps = len(self.gaps)
        return [
            Shape(spread + self.gap_loss, 0, 0),
            *(one._replace(effort=one.effort + gaps / 2, lines=one.lines + gaps) for one in shapes),
        ]

    def _bands(self, direction: int, turns: Floats, most: int) -> Iterator[Shape]:
        """The best bands of each number, by dynamic programming."""
        means = self.means
        if direction:  # The nearest effect that never goes the other way.
            runs = (
                direction
                * _runs(means * self.weights)[0, :-1, 1:]
                / (_runs(self.weights)[:-1, 1:] + 1e-300)
            )
            runs[np.tril_indices(len(runs), -1)] = -np.inf
            means = (
                direction * np.minimum.accumulate(runs[:, ::-1], axis=1)[:, ::-1].max(axis=0)[None]
            )
        sums, weights = _runs(means * self.weights), _runs(self.weights)
        n = len(self.column.values)
        enough = _runs(self.counts) >= max(min(n // 20, 20), n // 200, 1)
        fits = np.where(enough, (sums**2).sum(axis=0) / np.where(enough, weights, 1), -np.inf)
        best, choices, spread = fits[0], [], (self.means**2 @ self.weights).sum()
        for _ in range(min(most, len(self.edges)) - 1):
            totals = best[:, None] + fits
            choices.append(totals.argmax(axis=0))
            best, ends = totals.max(axis=0), [len(self.edges)]
            if best[-1] == -np.inf:
                return
            for choice in reversed(choices):
                ends.insert(0, int(choice[ends[0]]))
            levels = sums[0, [0, *ends[:-1]], ends] / weights[[0, *ends[:-1]], ends]
            signs = np.where(np.diff(levels) > 0, 1, -1) * (len(means) == 1)
            signs = np.full(len(signs), direction) if direction else signs
            effort = len(choices) + 0.5 + turns[np.count_nonzero(np.diff(signs))]
            yield Shape(spread - best[-1], effort, len(ends), tuple(ends[:-1]), signs=tuple(signs))

    def _slopes(self, direction: int, spread: float, price: float) -> Iterator[Shape]:
        """The best slope with each number of bends, by trying all their places."""
        count = len(self.edges)
        spaced = np.linspace(0, count - 1, min(count, 9)).round().astype(int)
        knots = np.union1d(
            spaced,
            [
                at
                for step in list(self.steps)[:1]
                for at in self.edges.searchsorted(step) + np.array([-1, 0])
            ],
        ).astype(int)
        corners = self._scaled(self.column.distinct[self.edges[knots]])
        corners[-1] = 1
        hinges = np.maximum(self.places - corners[:, None], 0)
        hinges -= hinges @ self.weights[:, None] / self.weights.sum()
        weighted = hinges * self.weights
        gram, pulls = weighted @ hinges.T, weighted @ self.means.T
        for pieces in range(1, min(MOST_PIECES, (count - 1) // 3, int(spread / price / 2) + 1) + 1):
            picks, ramps = _ramps(len(knots), pieces)
            grams = ramps @ gram @ ramps.transpose(0, 2, 1)
            grams += np.eye(pieces) * (1e-9 * grams + 1e-200)
            slopes = np.linalg.solve(grams, ramps @ pulls)
            losses = spread - (slopes * (ramps @ pulls)).sum(axis=(1, 2))
            signs = np.where(slopes[:, :, 0] > 0, 1, -1) * (len(self.means) == 1)
            losses[(signs * direction < 0).any(axis=1)] = np.inf
            efforts = _SLOPE * pieces + _TURNS[np.count_nonzero(np.diff(signs), axis=1)] / min(
                price, 1
            )
            # An early end is a bend too, so it must do a little better than the whole range.
            ends = (picks[:, 0] > 0) * 0.3 + (picks[:, -1] < len(knots) - 1) * 0.3
            best = int((losses + price * (efforts + ends)).argmin())
            chosen = tuple(knots[picks[best]].tolist())
            yield Shape(
                losses[best],
                efforts[best] + ends[best],
                pieces,
                knots=chosen,
                signs=tuple(signs[best]),
            )

    def _groups(self, price: float) -> Iterator[Shape]:
        """Merge the likest groups of categories in turn. Group 0 is "anything else"."""
        column, feature = self.column, self.column.feature
        assert isinstance(feature, Category)
        apart = (self.means**2).sum(axis=0) * self.weights
        named = np.isin(column.distinct, column.levels)
        named &= apart > price * (0.5 if len(column.levels) > 4 else 0)
        if named.any():  # A new category then reads as the most typical one.
            usual = np.flatnonzero(self.counts >= self.counts.max() / 4)
            named[usual[(self.means[:, usual] ** 2).sum(axis=0).argmin()]] = False
        groups: list[tuple[int, ...]] = [(), *((int(at),) for at in column.distinct[named])]
        weights = np.append(self.weights[~named].sum() + 1e-9, self.weights[named])
        sums = self.means * self.weights
        sums = np.column_stack([sums[:, ~named].sum(axis=1), sums[:, named]]).T
        while len(groups) > 1:
            means = sums / weights[:, None]
            if len(groups) <= max(MOST_BANDS, len(self.means)):
                lengths = [sum(len(feature.levels[at]) + 2 for at in group) for group in groups[1:]]
                lines = 1 + sum(math.ceil(length / _LINE_LENGTH) for length in lengths)
                effort = len(groups) - 0.5 + 0.25 * sum(len(group) - 1 for group in groups[1:])
                yield Shape(
                    apart.sum() - (means * sums).sum(), effort, lines, groups=tuple(groups[1:])
                )
            squares = (means**2).sum(axis=1)
            costs = (squares[:, None] + squares - 2 * means @ means.T) / (
                1 / weights[:, None] + 1 / weights
            )
            costs[0] -= 0.25 * price * np.array(list(map(len, groups)))
            costs[np.tril_indices(len(costs))] = np.inf
            into, gone = divmod(int(costs.argmin()), len(costs))
            groups[into] = tuple(sorted(groups[into] + groups[gone])) if into else ()
            sums[into] += sums[gone]
            weights[into] += weights[gone]
            del groups[gone]
            sums, weights = np.delete(sums, gone, axis=0), np.delete(weights, gone)

    def cut(self, edge: int) -> float:
        """A round cut that is nearer to the start of this bin than to that of any other."""
        edges = np.append(self.edges, len(self.column.distinct))
        below, at, above = edges[edge - 1 : edge + 2].tolist()
        if at in self.steps:
            return self.steps[at]
        return self.column.round_cut(at - 1 - (at - below - 1) // 2, at - 1 + (above - at - 1) // 2)

    def knot(self, edge: int, *, exact: bool) -> float:
        """A round place for a slope to start, bend or end, within the training range."""
        values, last = self.column.distinct, len(self.edges) - 1
        if 0 < edge < last:
            return self.cut(edge)
        end = float(values[-1 if edge else 0])
        span = end - float(values[0 if edge else -1])
        # An end is never the exact value of one or two rows, which may be private.
        ranked = self.column.order[:: -1 if edge else 1]
        hidden = min(privacy.fewest_rows(len(self.column.values)), len(ranked)) - 1
        inner = float(self.column.values[ranked[max(hidden, 0 if exact else len(ranked) // 200)]])
        if exact:  # An exact law holds on every row, so its end moves a little outwards.
            inner = end if inner == end else end + span / 50
        else:
            reach = inner - self.column.typical
            # A far outlier must not draw the end out to it.
            end = min(end, inner + reach / 4, key=lambda one: abs(one - inner)) if reach else end
            inner = inner - reach / 20 if reach else end
        return roundest(min(end, inner), np.nextafter(max(end, inner), np.inf), central=True)


def _runs(values: Floats) -> Floats:
    """The sum from each bin (next to last axis) up to but not including each bin (last axis)."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    sums[..., 1:] = values.cumsum(axis=-1)
    return np.asarray(sums[..., None, :] - sums[..., None])


@cache
def _ramps(knots: int, pieces: int) -> tuple[Ints, Floats]:
    """Each choice of knots, and its ramps as differences of the hinges at those knots."""
    picks = np.array(list(combinations(range(knots), pieces + 1)))
    return picks, -np.diff(np.eye(knots)[picks], axis=1)
