"""From chosen shapes to printed lines: one last fit, and round points."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Bools, Floats
from paclearn.learners import logistic
from paclearn.learners.logistic import Outcome
from paclearn.learners.scorecard.columns import Variable, fewest_rows
from paclearn.learners.scorecard.rules import Rule
from paclearn.points.conditions import Between
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.tables import Table

_VARIANCE = 400.0
"""Of a coefficient's prior, which only keeps it finite where the classes are separable."""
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
class Grid:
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
        self.pieces, self.outcome = list(pieces), outcome
        self.design = np.array([np.ones(len(table)), *(one.term.values(table) for one in pieces)])
        self.variance = _VARIANCE if outcome.link == "logit" else 1e6
        rows = slice(2000)
        some = self.design[:, rows]
        self.beta = np.linalg.solve(
            some @ some.T + 1e-3 * np.eye(len(some)), some @ guess[:, rows].T
        ).T
        self._fit(2)

    def _fit(self, rounds: int, unused: Bools | bool = False) -> None:
        variances = np.where(unused, 1e-8, np.full(self.beta.shape, self.variance))
        for _ in range(rounds):
            means = self.outcome.evaluate(self.beta @ self.design)[0]
            grams = logistic.hessians(self.design, self.outcome.curvatures(means))
            self.inverse = logistic.covariances(grams, variances, 1e-10)
            self.beta = logistic.solve(
                self.design, self.outcome, variances, self.beta, self.inverse, 8
            )
        self.deviance = self.outcome.evaluate(self.beta @ self.design)[1]

    def prune(self, price: float, most: float) -> None:
        """Drop the pieces that go the wrong way, are not worth their price, or are too many."""
        while True:
            beta, inverse, kept = (
                self.beta.copy(),
                self.inverse.copy(),
                list(range(len(self.pieces))),
            )
            while kept:
                at = np.array(kept) + 1
                worths = (beta[:, at] ** 2 / inverse[:, at, at]).sum(axis=0)
                worths[beta[0, at] * [self.pieces[one].sign for one in kept] < 0] = -1
                # A blank keeps its own line for as long as its column has others.
                owners = {self.pieces[one].owner for one in kept if not self.pieces[one].is_gap}
                stays = [
                    self.pieces[one].is_gap and self.pieces[one].owner in owners for one in kept
                ]
                # A large coefficient has made its rows certain, which hides what it is worth.
                sure = (
                    (np.abs(beta[:, at]).max(axis=0) > 4)
                    & (worths >= 0)
                    & (self.outcome.link == "logit")
                )
                worths = np.where((stays | sure) & (worths >= 0), worths + 1.01 * price, worths)
                if worths.min() > price and len(kept) <= most:
                    break
                logistic.pin(beta, inverse, at[[worths.argmin()]])
                del kept[worths.argmin()]
                if len(self.pieces) - len(kept) > len(kept) // 4:
                    break
            if len(kept) == len(self.pieces):
                return
            self.pieces, at = [self.pieces[one] for one in kept], np.array([-1, *kept]) + 1
            self.design, self.beta = self.design[at], beta[:, at]
            self._fit(1 if self.outcome.link == "identity" else 2)

    def thin(self, price: float) -> None:
        """Among many classes, keep each combination's points only for those that need them."""
        self.beta -= np.sort(self.beta, axis=0)[len(self.beta) // 2]
        combined = np.array([False, *(not isinstance(one.owner, Variable) for one in self.pieces)])
        unused = combined & (self.beta**2 < price * self.inverse.diagonal(0, 1, 2))
        self.beta[unused] = 0
        self._fit(2, unused)

    def path(self, rows: slice) -> Iterator[Floats]:
        """Some rows' scores as the pieces are dropped, the least missed first."""
        beta, inverse, at = self.beta.copy(), self.inverse.copy(), np.arange(1, len(self.design))
        while len(at):
            yield beta @ self.design[:, rows]
            weakest = (beta[:, at] ** 2 / inverse[:, at, at]).sum(axis=0).argmin()
            logistic.pin(beta, inverse, at[[weakest]])
            at = np.delete(at, weakest)

    def rounded(self, grid: Grid, shift: float) -> tuple[tuple[Sum, ...], float]:
        """Each class's sum, with ``shift`` added to its score, and the deviance that rounding adds.

        The points that are still free make up for each rounding, and the constant comes last.
        """
        beta, inverse, lines = self.beta.copy(), self.inverse.copy(), []
        for at, piece in enumerate(self.pieces, 1):
            term, steps = piece.term, 1.0
            if isinstance(term, Amount) and isinstance(piece.owner, Variable):
                sizes = np.array([beta[:, at], np.sqrt(np.abs(inverse[:, at, at]) + 1e-30)])
                sizes *= grid.unit / 10.0**grid.power
                term = replace(term, per=_natural_step(piece.owner, term.per, *sizes))
                steps = piece.term.per / term.per
            points = np.array([grid.snap(one * grid.unit / steps) for one in beta[:, at].tolist()])
            points[points * piece.sign < 0] = 0
            logistic.pin(beta, inverse, np.array([at]), points[:, None] * steps / grid.unit)
            if points.any() or piece.is_gap:
                lines.append((piece._replace(term=term), points))
        starts = np.array([grid.snap(one) for one in ((beta[:, 0] + shift) * grid.unit).tolist()])
        beta[:, 0] = starts / grid.unit - shift
        harm = self.outcome.evaluate(beta @ self.design)[1] - self.deviance
        terms: list[tuple[Term, Floats]] = []
        for owner, own in groupby(lines, key=lambda line: line[0].owner):
            block = list(own)
            if any(points.any() for _, points in block):
                starts = starts + _write(owner, block, terms)
        sums = (
            Sum(
                grid.snap(start),
                tuple(term for term, _ in terms),
                tuple(grid.snap(points[code]) for _, points in terms),
            )
            for code, start in enumerate(starts.tolist())
        )
        return tuple(sums), harm


def _natural_step(column: Variable, width: float, points: Floats, doubts: Floats) -> float:
    """The least of 1, 2, 5, 10, ... for which a slope so wide earns nearly whole points.

    ``points`` are those of the whole slope for each class, and ``doubts`` their standard errors.
    """
    finest = max(float(np.diff(column.distinct).min()) * 0.999, width * 1e-6, 1e-300)
    powers = range(math.floor(math.log10(finest)), math.floor(math.log10(max(width, finest))) + 2)
    steps = np.array([float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)])
    if not len(steps := steps[(finest <= steps) & (steps <= width)]):
        return float(f"{width:.6g}")
    steps = steps[: max(np.count_nonzero(steps <= width / 2.5), 1)]
    earned = points[:, None] * (steps / width)
    misses = (((earned.round() - earned) * (width / steps) / doubts[:, None]) ** 2).mean(axis=0)
    fair = (misses < _FAIR_MISS) & earned.round().any(axis=0) | (np.abs(earned).max(axis=0) > 300)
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
        levels = np.cumsum([0 * steps[0][1], *(points for _, points in steps)], axis=0)
        typical = [band.admits(owner.typical) for band in bands].index(True)
        base = levels[typical]
        terms += [
            (Conjunction((band,)), levels[at] - base)
            for at, band in enumerate(bands)
            if at != typical
        ]
    terms += [(piece.term, points - base) for piece, points in block if not piece.is_step]
    slopes = [(piece.term, points) for piece, points in block if isinstance(piece.term, Amount)]
    if slopes and isinstance(owner, Variable):  # A gap that had no rows reads as the typical value.
        typical_points = sum(
            points * term.steps(np.array(owner.typical)) for term, points in slopes
        )
        unseen = (gap for gap, rows in owner.gaps if rows.sum() < fewest_rows(len(rows)))
        terms += [(Conjunction((gap,)), typical_points) for gap in unseen]
    return base
