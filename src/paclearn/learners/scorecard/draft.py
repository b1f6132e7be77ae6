"""From chosen shapes to printed lines: one last fit, and round points."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, groupby, pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Bools, Floats, Ints
from paclearn.learners import logistic
from paclearn.learners.logistic import Outcome
from paclearn.learners.scorecard.columns import Variable
from paclearn.learners.scorecard.rules import Rule
from paclearn.points.conditions import Between
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.tables import Table

_VARIANCE = 400.0
"""Of a coefficient's prior, which only keeps it finite where the classes are separable."""
_SMALL_COUNT = 20
_FAIR_MISS = 0.1
"""The deviance that rounding one slope may add."""


class Piece(NamedTuple):
    """A term of a draft. A step holds from its cut up; ``sign`` is 0 if its points may have any."""

    owner: Variable | Rule
    term: Term
    sign: int = 0
    is_step: bool = False
    is_gap: bool = False


@dataclass(frozen=True)
class Rounding:
    """The points that may be printed: multiples of ten to a ``power``, or logs of round factors.

    A score of 1 is worth ``unit`` of them.
    """

    unit: float
    power: int = 0
    factors: bool = False

    def snap(self, points: float) -> float:
        """The nearest points that may be printed."""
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

    def straighten(self, price: float) -> None:
        """Take out the bends that the other columns have left too slight for their price."""
        for at in range(len(self.pieces) - 1, 0, -1):
            first, second = self.pieces[at - 1], self.pieces[at]
            low, high, pair = first.term, second.term, slice(at, at + 2)
            if not (isinstance(low, Amount) and isinstance(high, Amount)):
                continue
            if first.owner is not second.owner or low.high != high.low:
                continue
            shares = np.array([low.per, high.per]) / (low.per + high.per)
            bend = shares[::-1] * [1, -1]
            if (
                (self.beta[:, pair] @ bend) ** 2 / (bend @ self.inverse[:, pair, pair] @ bend)
            ).sum() < price:
                term = replace(low, per=low.per + high.per, high=high.high)
                self.pieces[at - 1 : at + 1] = [
                    first._replace(term=term, sign=first.sign * (first.sign == second.sign))
                ]
                self.design[at], self.beta[:, at] = (
                    shares @ self.design[pair],
                    self.beta[:, pair].sum(axis=1),
                )
                self.design, self.beta = (
                    np.delete(self.design, at + 1, 0),
                    np.delete(self.beta, at + 1, 1),
                )
                self._fit(1)

    def prune(self, price: float, most: float) -> None:
        """Drop the pieces that go the wrong way, are not worth their price, or are too many."""
        while True:
            beta, inverse, kept = self.beta.copy(), self.inverse.copy(), np.arange(len(self.design))
            # Worths are estimates, so the fit is renewed before many pieces have gone.
            for _ in range(len(self.pieces) // 5 + bool(self.pieces)):
                worths = self._worths(beta, inverse, kept[1:], price)
                pieces = [self.pieces[at - 1] for at in kept[1:]]
                sloped = {one.owner for one in pieces if isinstance(one.term, Amount)}
                gaps = sum(len(one.rare_gaps) for one in sloped if isinstance(one, Variable))
                if worths.min() > price and len(pieces) + gaps <= most:
                    break
                logistic.pin(beta, inverse, kept[[worths.argmin() + 1]])
                kept = np.delete(kept, worths.argmin() + 1)
            if len(kept) == len(self.design):
                return
            self.pieces = [self.pieces[at - 1] for at in kept[1:]]
            self.design, self.beta = self.design[kept], beta[:, kept]
            self._fit(1 + (len(kept) < 10))

    def _worths(self, beta: Floats, inverse: Floats, terms: Ints, price: float) -> Floats:
        pieces = [self.pieces[at - 1] for at in terms]
        worths = (beta[:, terms] ** 2 / inverse[:, terms, terms]).sum(axis=0)
        # A blank keeps its own line for as long as its column has others.
        owners = {one.owner for one in pieces if not one.is_gap}
        stays = np.array([one.is_gap and one.owner in owners for one in pieces])
        # A large coefficient has made its rows certain, which hides what it is worth.
        sure = (np.abs(beta[:, terms]).max(axis=0) > 4) & (self.outcome.link == "logit")
        wrong_way = beta[0, terms] * [one.sign for one in pieces] < 0
        return np.where(wrong_way, -1, worths + 1.01 * price * (stays | sure))

    def thin(self, price: float) -> None:
        """Among many classes, keep each combination's points only for those that need them."""
        self.beta -= np.sort(self.beta, axis=0)[len(self.beta) // 2]
        combined = np.flatnonzero([False, *(isinstance(one.owner, tuple) for one in self.pieces)])
        unused = np.zeros(self.beta.shape, dtype=bool)
        for beta, inverse, idle in zip(self.beta, self.inverse.copy(), unused, strict=True):
            while len(terms := combined[~idle[combined]]):
                # The second part is for classes that the fit has made certain, as in `_worths`.
                worths = beta[terms] ** 2 * (1 / inverse[terms, terms] + price / 16)
                if worths.min() > price:
                    break
                idle[terms[worths.argmin()]] = True
                logistic.pin(beta[None], inverse[None], terms[[worths.argmin()]])
        self._fit(3, unused)

    def path(self, rows: slice) -> Iterator[Floats]:
        """Some rows' scores as the pieces are dropped, the least missed first."""
        beta, inverse, at = self.beta.copy(), self.inverse.copy(), np.arange(1, len(self.design))
        while len(at):
            yield beta @ self.design[:, rows]
            weakest = (beta[:, at] ** 2 / inverse[:, at, at]).sum(axis=0).argmin()
            logistic.pin(beta, inverse, at[[weakest]])
            at = np.delete(at, weakest)

    def rounded(self, rounding: Rounding, shift: float) -> tuple[tuple[Sum, ...], float]:
        """Each class's sum, with ``shift`` added to its score, and the deviance that rounding adds.

        The points that are still free make up for each rounding, and the constant comes last.
        """
        beta, inverse, lines = self.beta.copy(), self.inverse.copy(), []
        used: dict[Variable, float] = {}
        for at, piece in enumerate(self.pieces, 1):
            term, steps = piece.term, 1.0
            if isinstance(term, Amount) and isinstance(piece.owner, Variable):
                sizes = np.array([beta[:, at], np.sqrt(np.abs(inverse[:, at, at]) + 1e-30)])
                sizes *= rounding.unit / 10.0**rounding.power
                per = _natural_step(piece.owner, term.per, used.get(piece.owner), *sizes)
                used[piece.owner] = per
                term, steps = replace(term, per=per), term.per / per
            points = np.array(
                [rounding.snap(one * rounding.unit / steps) for one in beta[:, at].tolist()]
            )
            points[points * piece.sign < 0] = 0
            logistic.pin(beta, inverse, np.array([at]), points[:, None] * steps / rounding.unit)
            if points.any() or piece.is_gap:
                lines.append((piece._replace(term=term), points))
        starts = np.array(
            [rounding.snap(one) for one in ((beta[:, 0] + shift) * rounding.unit).tolist()]
        )
        beta[:, 0] = starts / rounding.unit - shift
        harm = self.outcome.evaluate(beta @ self.design)[1] - self.deviance
        terms: list[tuple[Term, Floats]] = []
        for owner, own in groupby(lines, key=lambda line: line[0].owner):
            block = list(own)
            if any(points.any() for _, points in block):
                starts = starts + _write(owner, block, terms)
        sums = (
            Sum(
                rounding.snap(start),
                tuple(term for term, _ in terms),
                tuple(rounding.snap(points[code]) for _, points in terms),
            )
            for code, start in enumerate(starts.tolist())
        )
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
    finest = max(float(np.diff(column.distinct).min()) * 0.999, width * 1e-6, 1e-300)
    powers = range(math.floor(math.log10(finest)), math.floor(math.log10(max(width, finest))) + 2)
    steps = np.array([float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)])
    if not len(steps := steps[(finest <= steps) & (steps <= width)]):
        return float(f"{width:.6g}")
    steps = steps[: max(np.count_nonzero(steps <= max(width / 2.5, before or 0)), 1)]
    earned = points[:, None] * (steps / width)
    misses = (((earned.round() - earned) * (width / steps) / doubts[:, None]) ** 2).mean(axis=0)
    fair = (misses < _FAIR_MISS) & earned.round().any(axis=0) | (np.abs(earned).max(axis=0) > 300)
    if before in steps[(misses < 5 * _FAIR_MISS) & earned.round().any(axis=0)].tolist():
        return float(before or 0)
    tens = fair & (np.log10(steps).round(9) % 1 == 0)
    return float(
        steps[tens.argmax() if tens.any() else fair.argmax() if fair.any() else misses.argmin()]
    )


def _write(
    owner: Variable | Rule, block: list[tuple[Piece, Floats]], terms: list[tuple[Term, Floats]]
) -> Floats | float:
    """Add a block's lines, with steps as bands round the typical one; return that one's points."""
    steps = [(piece.term, points) for piece, points in block if piece.is_step]
    base: Floats | float = 0.0
    if steps and isinstance(owner, Variable):
        cuts = [
            one.low
            for term, _ in steps
            if isinstance(term, Conjunction)
            for one in term.conditions
            if isinstance(one, Between)
        ]
        bands = [
            Between(owner.feature, *ends, seen=owner.seen) for ends in pairwise([None, *cuts, None])
        ]
        levels: Floats = np.cumsum([0 * steps[0][1], *(points for _, points in steps)], axis=0)
        typical = [band.admits(owner.typical) for band in bands].index(True)
        base = levels[typical]
        terms += [
            (Conjunction((band,)), levels[at] - base)
            for at, band in enumerate(bands)
            if at != typical
        ]
    terms += [(piece.term, points - base) for piece, points in block if not piece.is_step]
    slopes = [(piece.term, points) for piece, points in block if isinstance(piece.term, Amount)]
    if slopes and isinstance(owner, Variable):  # A rare gap reads as the typical value.
        earned = [points * term.steps(np.array(owner.typical)) for term, points in slopes]
        terms += [(Conjunction((gap,)), np.sum(earned, axis=0)) for gap in owner.rare_gaps]
    return base
