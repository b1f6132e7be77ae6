"""The ways to write one column's effect in a few lines, and what each loses."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from paclearn import privacy
from paclearn.arrays import Floats, Ints
from paclearn.features.base import Category
from paclearn.features.encoder import natural_order
from paclearn.learners.scorecard.columns import Variable
from paclearn.learners.scorecard.draft import Piece
from paclearn.learners.scorecard.form import Form
from paclearn.points.conditions import Among, Between
from paclearn.points.terms import Amount, Conjunction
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

    def cost(self, price: float) -> float:
        """Its loss, plus its effort at this price for a line."""
        return self.loss + price * self.effort


class Effect:
    """A column's part of a teacher's scores, as a weighted mean in each of some fine bins.

    A number's bin ``b`` starts at the distinct value ``edges[b]``. ``steps`` are cuts that the
    teacher has placed already.
    """

    def __init__(
        self, column: Variable, scores: Floats, weights: Floats, steps: list[float]
    ) -> None:
        self.column, self.edges = column, np.arange(len(column.distinct))
        self.steps = {int(column.distinct.searchsorted(at)): at for at in steps}
        if column.is_ordered:
            self.edges = np.array(sorted({*column.quantiles(_FINE).tolist(), *self.steps}), np.intp)
        order, self.firsts = column.order, column.starts[self.edges]
        self.counts = np.diff(self.firsts, append=len(order))
        self.known = weights[order].astype(np.float64)
        self.weights = np.add.reduceat(self.known, self.firsts) + 1e-12
        self.means = self._binned(scores[:, order])
        centre = self.means @ self.weights[:, None] / (self.weights.sum() + 1e-12)
        self.means -= centre
        self.spread = float((self.means**2 @ self.weights).sum())
        self.gaps = {gap: rows for gap, rows in column.gaps if gap not in column.rare_gaps}
        self.gap_loss = 0.0
        for rows in self.gaps.values():
            pulls = (scores[:, rows] - centre) @ weights[rows]
            self.gap_loss += pulls @ pulls / (weights[rows].sum() + 1e-12)

    def _binned(self, ranked: Floats) -> Floats:
        return np.asarray(np.add.reduceat(ranked * self.known, self.firsts, axis=-1) / self.weights)

    def shapes(self, form: Form, price: float) -> list[Shape]:
        """The shapes that may be best at this price or a higher one; the first has no lines."""
        shapes, gaps = [Shape(self.spread, 1, 1)] * bool(self.gaps), len(self.gaps)
        if not self.column.is_ordered:
            shapes += self._groups(price)
        elif len(self.edges) > 1:
            direction, turns = form.direction(self.column.feature), _TURNS / min(price, 1)
            bands = self._bands(direction, turns, MOST_BANDS * (1 + (form.max_conditions == 3)))
            for line, longer in ((1.0, bands), (_SLOPE, self._slopes(direction, turns, price))):
                for shape in longer:
                    shapes.append(shape)
                    if price * line * (shape.terms + 1) > min(one.cost(price) for one in shapes):
                        break
        return [
            Shape(self.spread + self.gap_loss, 0, 0),
            *(one._replace(effort=one.effort + gaps / 2, lines=one.lines + gaps) for one in shapes),
        ]

    def _bands(self, direction: int, turns: Floats, most: int) -> Iterator[Shape]:
        """The best bands of each number, by dynamic programming."""
        means, weights, n = self.means, _runs(self.weights), len(self.column.values)
        if direction:  # The nearest effect that never goes the other way.
            runs = direction * (_runs(means * self.weights)[0] / (weights + 1e-300))[:-1, 1:]
            runs[np.tril_indices(len(runs), -1)] = -np.inf
            lowest = np.minimum.accumulate(runs[:, ::-1], axis=1)[:, ::-1]
            means = direction * lowest.max(axis=0)[None]
        sums = _runs(means * self.weights)
        enough = _runs(self.counts) >= max(min(n // 20, 20), n // 200, 1)
        fits = np.where(enough, (sums**2).sum(axis=0) / np.where(enough, weights, 1), -np.inf)
        best, choices = fits[0], []
        for _ in range(min(most, len(self.edges)) - 1):
            totals = best[:, None] + fits
            choices.append(totals.argmax(axis=0).tolist())
            best, ends = totals.max(axis=0), [len(self.edges)]
            if best[-1] == -np.inf:
                return
            for choice in reversed(choices):
                ends.insert(0, choice[ends[0]])
            levels = [sums[0, low, high] / weights[low, high] for low, high in pairwise([0, *ends])]
            ways = [1 if after > before else -1 for before, after in pairwise(levels)]
            signs = tuple(direction or way * (len(means) == 1) for way in ways)
            effort = len(signs) + 0.5 + turns[sum(a != b for a, b in pairwise(signs))]
            yield Shape(self.spread - best[-1], effort, len(ends), tuple(ends[:-1]), signs=signs)

    def _slopes(self, direction: int, turns: Floats, price: float) -> Iterator[Shape]:
        """The best slope with each number of bends, by trying all their places."""
        column, count = self.column, len(self.edges)
        if not column.may_slope:
            return
        spaced = {round(at * (count - 1) / 8) for at in range(9)}
        step = self.edges.searchsorted(list(self.steps)[:1])
        knots = np.array(sorted({*spaced, *step, *(step - 1)}))
        low, span = column.distinct[0], column.distinct[-1] - column.distinct[0]
        corners = np.append((column.distinct[self.edges[knots[:-1]]] - low) / span, 1)
        places = self._binned((column.values[column.order] - low) / span)
        hinges = np.maximum(places - corners[:, None], 0)
        hinges -= hinges @ self.weights[:, None] / self.weights.sum()
        gram, pulls = hinges * self.weights @ hinges.T, hinges * self.weights @ self.means.T
        most = min(MOST_PIECES, (count - 1) // 3, int(self.spread / price / 2) + 1)
        # Where most rows hold one value, a slope that turns would rest on the few others.
        most_turns = MOST_PIECES * (2 * self.counts.max() <= self.counts.sum())
        for pieces in range(1, most + 1):
            picks, ramps, efforts = _ramps(len(knots), pieces)
            grams, aims = ramps @ gram @ ramps.mT, ramps @ pulls
            slopes = np.linalg.solve(grams + np.eye(pieces) * (1e-9 * grams + 1e-200), aims)
            losses = self.spread - (slopes * aims).sum(axis=(1, 2))
            signs = np.where(slopes[:, :, 0] > 0, 1, -1) * (len(self.means) == 1)
            turned = (signs[:, 1:] != signs[:, :-1]).sum(axis=1)
            losses[(signs * direction < 0).any(axis=1) | (turned > most_turns)] = np.inf
            efforts = efforts + turns[turned]
            best = int((losses + price * efforts).argmin())
            chosen = tuple(knots[picks[best]].tolist())
            yield Shape(losses[best], efforts[best], pieces, knots=chosen, signs=tuple(signs[best]))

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
            if len(named_groups := tuple(groups[1:])) < max(MOST_BANDS, len(self.means)):
                lengths = [sum(len(feature.levels[at]) + 2 for at in group) for group in groups]
                lines = 1 + sum(math.ceil(length / _LINE_LENGTH) for length in lengths)
                effort = len(groups) - 0.5 + 0.25 * sum(len(group) - 1 for group in named_groups)
                yield Shape(apart.sum() - (means * sums).sum(), effort, lines, groups=named_groups)
            squares = (means**2).sum(axis=1)
            distances = squares[:, None] + squares - 2 * means @ means.T
            costs = distances / (1 / weights[:, None] + 1 / weights)
            costs[0] -= 0.25 * price * np.array(list(map(len, groups)))
            costs[np.tril_indices(len(costs))] = np.inf
            into, gone = divmod(int(costs.argmin()), len(costs))
            groups[into] = tuple(sorted(groups[into] + groups[gone])) if into else ()
            sums[into] += sums[gone]
            weights[into] += weights[gone]
            del groups[gone]
            sums, weights = np.delete(sums, gone, axis=0), np.delete(weights, gone)

    def pieces(self, shape: Shape, *, exact: bool) -> Iterator[Piece]:
        """A shape as the pieces of a draft. ``exact`` says that the labels have no noise."""
        column, feature = self.column, self.column.feature
        for cut, sign in zip(map(self._cut, shape.cuts), shape.signs, strict=False):
            step = Between(feature, cut, or_blank=not column.gaps and cut <= column.typical)
            yield Piece(column, Conjunction((step,)), sign, step=cut)
        knots = [self._knot(edge, exact) for edge in shape.knots]
        for (low, high), sign in zip(pairwise(knots), shape.signs, strict=False):
            if low < high:
                blank = None if column.gaps else column.typical
                yield Piece(column, Amount(feature, high - low, low, high, blank), sign)
        for group in shape.groups:
            assert isinstance(feature, Category)
            names = sorted((feature.levels[at] for at in group), key=natural_order)
            rest = set(column.levels.tolist()).difference(*shape.groups)
            other = feature.levels[rest.pop()] if len(rest) == 1 else None
            yield Piece(column, Conjunction((Among(feature.column, tuple(names), other=other),)))
        for gap in self.gaps if shape.lines else ():
            yield Piece(column, Conjunction((gap,)), is_gap=True)

    def _cut(self, edge: int) -> float:
        """A round cut that is nearer to the start of this bin than to that of any other."""
        edges = np.append(self.edges, len(self.column.distinct))
        below, at, above = edges[edge - 1 : edge + 2].tolist()
        if at in self.steps:
            return self.steps[at]
        return self.column.round_cut(at - 1 - (at - below - 1) // 2, at - 1 + (above - at - 1) // 2)

    def _knot(self, edge: int, exact: bool) -> float:
        """A round place for a slope to start, bend or end, within the training range."""
        values, last = self.column.distinct, len(self.edges) - 1
        if 0 < edge < last:
            return self._cut(edge)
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
def _ramps(knots: int, pieces: int) -> tuple[Ints, Floats, Floats]:
    """Each choice of knots, its ramps as differences of the hinges there, and its effort."""
    picks = np.array(list(combinations(range(knots), pieces + 1)))
    # An early end is a bend too, so it must do a little better than the whole range.
    ends = (picks[:, 0] > 0) * 0.3 + (picks[:, -1] < knots - 1) * 0.3
    return picks, -np.diff(np.eye(knots)[picks], axis=1), _SLOPE * pieces + ends
