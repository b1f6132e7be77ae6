"""From chosen shapes to printed lines: one last fit, and round points."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, groupby, pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Bools, Floats
from paclearn.learners import logistic
from paclearn.learners.logistic import Outcome, Posterior
from paclearn.learners.scorecard.columns import Variable
from paclearn.learners.scorecard.rules import Rule
from paclearn.points.conditions import Between
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.tables import Table

_VARIANCE = 400.0
"""Of a coefficient's prior, which only keeps it finite where the classes are separable."""
_SMALL_COUNT = 20
_STEPS = np.array([float(f"{digit}e{power}") for power in range(-300, 308) for digit in (1, 2, 5)])
_FAIR_MISS = 0.1
"""The deviance that rounding one slope may add."""


class Piece(NamedTuple):
    """A term of a draft. ``sign`` is 0 if its points may have any; a step gives its cut."""

    owner: Variable | Rule
    term: Term
    sign: int = 0
    step: float | None = None
    is_gap: bool = False


@dataclass(frozen=True)
class Rounding:
    """The points that may be printed: multiples of ten to a ``power``, or logs of round factors.

    A score of 1 is worth ``unit`` of them.
    """

    unit: float
    power: int = 0
    factors: bool = False

    def snap(self, points: Floats) -> Floats:
        """The nearest points that may be printed."""
        return np.reshape([self._nearest(one) for one in points.ravel().tolist()], points.shape)

    def _nearest(self, points: float) -> float:
        if self.factors:
            return math.log(float(f"{math.exp(min(max(points, -700), 700)):.{-self.power}e}"))
        return float(f"{round(points / 10.0**self.power)}e{self.power}")


class Draft:
    """Pieces with exact coefficients. Term 0 is the constant."""

    def __init__(
        self, pieces: Sequence[Piece], table: Table, outcome: Outcome, guess: Floats
    ) -> None:
        """Fit the pieces, starting from the sum that is nearest to the scores ``guess``."""
        design = np.array([np.ones(len(table)), *(one.term.values(table) for one in pieces)])
        # A piece that says again what earlier ones say, as a flag for a blank does, is left out.
        gram = design @ design.T
        fresh = np.linalg.cholesky(gram + np.diag(1e-9 * gram.diagonal() + 1e-9)).diagonal()
        kept = fresh**2 > 1e-6 * gram.diagonal() + 1e-8
        self.pieces, self.design = list(compress(pieces, kept[1:])), design[kept]
        self.outcome, self.variance = outcome, _VARIANCE if outcome.link == "logit" else 1e6
        self.beta = np.linalg.solve(gram[kept][:, kept], self.design @ guess.T).T
        self._fit(2)

    def _fit(self, rounds: int, unused: Bools | bool = False) -> None:
        variances = np.where(unused, 1e-8, self.variance)
        self.beta, self.inverse = logistic.fit(
            self.design, self.outcome, variances, self.beta, rounds
        )
        self.deviance = self.outcome.evaluate(self.beta @ self.design)[1]

    def _keep(self, beta: Floats, kept: Bools, rounds: int) -> None:
        self.pieces = list(compress(self.pieces, kept[1:]))
        self.design, self.beta = self.design[kept], beta[:, kept]
        self._fit(rounds)

    def straighten(self, price: float) -> None:
        """Take out the bends that the other columns have left too slight for their price."""
        for at in range(len(self.pieces) - 1, 0, -1):
            first, second = self.pieces[at - 1 : at + 1]
            low, high, pair = first.term, second.term, slice(at, at + 2)
            if not (isinstance(low, Amount) and isinstance(high, Amount)):
                continue
            shares = np.array([low.per, high.per]) / (low.per + high.per)
            bend = shares[::-1] * [1, -1]
            worth = (self.beta[0, pair] @ bend) ** 2 / (bend @ self.inverse[0, pair, pair] @ bend)
            if first.owner is second.owner and low.high == high.low and worth < price:
                term = replace(low, per=low.per + high.per, high=high.high)
                sign = first.sign * (first.sign == second.sign)
                self.pieces[at - 1] = Piece(first.owner, term, sign)
                self.design[at] = shares @ self.design[pair]
                self.beta[0, at] += self.beta[0, at + 1]
                self._keep(self.beta, np.arange(len(self.design)) != at + 1, 1)

    def prune(self, price: float, most: float) -> None:
        """Drop the pieces that go the wrong way, are not worth their price, or are too many."""
        while self.pieces:
            fit = Posterior(self.beta, self.inverse)
            # Worths are estimates, so the fit is renewed before many pieces have gone.
            for _ in range(len(self.pieces) // 5 + 1):
                pieces = list(compress(self.pieces, fit.free[1:]))
                sloped = {one.owner for one in pieces if isinstance(one.term, Amount)}
                gaps = sum(len(one.rare_gaps) for one in sloped if isinstance(one, Variable))
                # A blank keeps its own line for as long as its column has others.
                owners = {one.owner for one in pieces if not one.is_gap}
                stays = np.array([one.is_gap and one.owner in owners for one in self.pieces])
                # A large coefficient has made its rows certain, which hides what it is worth.
                sure = (np.abs(fit.beta[:, 1:]).max(axis=0) > 4) & (self.outcome.link == "logit")
                worths = fit.worths()[1:] + 1.01 * price * (stays | sure)
                worths[fit.beta[0, 1:] * [one.sign for one in self.pieces] < 0] = -1
                if worths.min() > price and len(pieces) + gaps <= most:
                    break
                fit.pin(int(worths.argmin()) + 1)
            if fit.free.all():
                return
            self._keep(fit.beta, fit.free, 1 + (fit.free.sum() < 10))

    def thin(self, price: float) -> None:
        """Among many classes, keep each combination's points only for those that need them."""
        self.beta -= np.sort(self.beta, axis=0)[len(self.beta) // 2]
        combined = np.array([False, *(isinstance(one.owner, tuple) for one in self.pieces)])
        fits = list(map(Posterior, self.beta[:, None], self.inverse[:, None]))
        for fit in fits:
            while True:
                # The second part is for classes that the fit has made certain, as in `prune`.
                worths = np.where(combined, fit.worths() + fit.beta[0] ** 2 * price / 16, np.inf)
                if worths.min() > price:
                    break
                fit.pin(int(worths.argmin()))
        self.beta = np.vstack([fit.beta for fit in fits])
        self._fit(3, ~np.array([fit.free for fit in fits]))

    def path(self, rows: slice) -> Iterator[Floats]:
        """Some rows' scores as the pieces are dropped, the least missed first."""
        fit = Posterior(self.beta, self.inverse)
        for _ in self.pieces:
            yield fit.beta @ self.design[:, rows]
            fit.pin(int(fit.worths().argmin()))

    def rounded(self, rounding: Rounding, shift: float) -> tuple[tuple[Sum, ...], float]:
        """Each class's sum, with ``shift`` added to its score, and the deviance that rounding adds.

        The points that are still free make up for each rounding, and the constant comes last.
        """
        fit, lines = Posterior(self.beta, self.inverse), []
        beta, inverse = fit.beta, fit.inverse
        used: dict[Variable, float] = {}
        for at, piece in enumerate(self.pieces, 1):
            term, steps = piece.term, 1.0
            if isinstance(term, Amount) and isinstance(piece.owner, Variable):
                sizes = np.array([beta[:, at], np.sqrt(np.abs(inverse[:, at, at]) + 1e-30)])
                sizes *= rounding.unit / 10.0**rounding.power
                per = _natural_step(piece.owner, term.per, used.get(piece.owner), *sizes)
                used[piece.owner] = per
                term, steps = replace(term, per=per), term.per / per
            points = rounding.snap(beta[:, at] * rounding.unit / steps)
            points[points * piece.sign < 0] = 0
            fit.pin(at, points * steps / rounding.unit)
            if points.any() or piece.is_gap:
                lines.append((piece._replace(term=term), points))
        starts = rounding.snap((beta[:, 0] + shift) * rounding.unit)
        beta[:, 0] = starts / rounding.unit - shift
        harm = self.outcome.evaluate(beta @ self.design)[1] - self.deviance
        terms: list[tuple[Term, Floats]] = []
        for owner, own in groupby(lines, key=lambda line: line[0].owner):
            block = list(own)
            if any(points.any() for _, points in block):
                starts = starts + _write(owner, block, terms)
        table = rounding.snap(np.column_stack([starts, *(points for _, points in terms)])).tolist()
        sums = (Sum(start, tuple(term for term, _ in terms), tuple(own)) for start, *own in table)
        return tuple(sums), harm


def _natural_step(
    column: Variable, width: float, before: float | None, points: Floats, doubts: Floats
) -> float:
    """The least of 1, 2, 5, 10, ... for which a slope so wide earns nearly whole points.

    ``points`` are those of the whole slope for each class, and ``doubts`` their standard errors.
    The step ``before``, of the slope's last piece, is kept if it serves.
    """
    if column.seen == "count" and column.distinct[-1] <= _SMALL_COUNT:
        return 1.0
    finest = max(column.resolution * 0.999, width * 1e-6)
    steps = _STEPS[_STEPS.searchsorted(finest) : _STEPS.searchsorted(width, "right")]
    if not len(steps):
        return float(f"{width:.6g}")
    steps = steps[: max(np.count_nonzero(steps <= max(width / 2.5, before or 0)), 1)]
    earned = points[:, None] * (steps / width)
    whole = earned.round()
    misses = (((whole - earned) * (width / steps) / doubts[:, None]) ** 2).mean(axis=0)
    misses_if_earning = np.where(whole.any(axis=0), misses, np.inf)
    if before is not None and before in steps[misses_if_earning < 5 * _FAIR_MISS]:
        return before
    fair = steps[(misses_if_earning < _FAIR_MISS) | (np.abs(earned).max(axis=0) > 300)].tolist()
    tens = [step for step in fair if f"{step:e}"[0] == "1"]
    return float([*tens, *fair, steps[misses.argmin()]][0])


def _write(
    owner: Variable | Rule, block: list[tuple[Piece, Floats]], terms: list[tuple[Term, Floats]]
) -> Floats | float:
    """Add a block's lines, with steps as bands round the typical one; return that one's points."""
    steps = {piece.step: points for piece, points in block if piece.step is not None}
    base: Floats | float = 0.0
    if steps and isinstance(owner, Variable):
        levels = np.cumsum([0 * block[0][1], *steps.values()], axis=0)
        typical = sum(cut <= owner.typical for cut in steps)
        base = levels[typical]
        for at, ends in enumerate(pairwise([None, *steps, None])):
            if at != typical:
                band = Between(owner.feature, *ends, seen=owner.seen)
                terms.append((Conjunction((band,)), levels[at] - base))
    terms += [(piece.term, points - base) for piece, points in block if piece.step is None]
    slopes = [(piece.term, points) for piece, points in block if isinstance(piece.term, Amount)]
    if slopes and isinstance(owner, Variable):  # A rare gap reads as the typical value.
        earned = [points * term.steps(np.array(owner.typical)) for term, points in slopes]
        terms += [(Conjunction((gap,)), np.sum(earned, axis=0)) for gap in owner.rare_gaps]
    return base
