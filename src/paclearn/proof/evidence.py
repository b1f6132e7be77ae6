"""What was observed, stored so that its bound can be worked out again."""

import math
from typing import ClassVar

import numpy as np

from paclearn.proof.betting import Round, settle
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.gaffke import Numbers, gaffke_bound, weighted_bound
from paclearn.proof.sampling import sampled_bound
from paclearn.proof.sequential import sequential_bound, sequential_mean_bound
from paclearn.proof.uniform import GHOSTS_PER_ROW, growth_bound, halfspace_bits, occam_bound
from paclearn.stored import Family, Stored


class Evidence(Family):
    """Observations of a loss, scaled so that 0 is the best value and 1 the worst."""

    __slots__ = ()

    @property
    def units(self) -> int:
        """The number of independent units."""
        raise NotImplementedError

    @property
    def method(self) -> str:
        """The name of the bound."""
        raise NotImplementedError

    def bound(self, delta: float) -> float:
        """An upper bound on the mean loss that fails with probability at most ``delta``."""
        raise NotImplementedError


class Mistakes(Stored, Evidence, frozen=True, tag="mistakes"):
    """A count of mistakes; see `binomial_bound` for the assumptions."""

    mistakes: int
    units: int
    method: ClassVar = "exact binomial"

    def bound(self, delta: float) -> float:
        return binomial_bound(self.mistakes, self.units, delta)


class MistakesAtCut(Mistakes, frozen=True, tag="mistakes at a cut"):
    """The units whose score is on one side of a cut, which those same units may have chosen.

    Two bounds share delta, and each holds at every cut at once: Massart's (1990) on an empirical
    distribution, and the binomial bounds on all the order statistics, which is better at the ends.
    """

    method: ClassVar = "uniform over cuts"

    def bound(self, delta: float) -> float:
        k, n = self.mistakes, self.units
        massart = k / n + math.sqrt(math.log(2 / delta) / (2 * n))
        return min(massart, binomial_bound(k, n, delta / (2 * n)))


class Losses(Stored, Evidence, frozen=True, tag="losses"):
    """A `histogram` of a fixed number of losses; see `gaffke_bound` for the assumptions."""

    values: tuple[float, ...]
    counts: tuple[float, ...]
    method: ClassVar = "Gaffke"

    @property
    def units(self) -> int:
        return round(sum(self.counts))

    def bound(self, delta: float) -> float:
        return gaffke_bound(np.array(self.values), np.array(self.counts), delta)


class JudgedLosses(Losses, frozen=True, tag="judged losses"):
    """Losses that a judge has corrected, scaled from a range wider by ``trust`` at each end."""

    trust: float
    method: ClassVar = "Gaffke, with a judge"

    def bound(self, delta: float) -> float:
        return min(max(super().bound(delta) * (1 + 2 * self.trust) - self.trust, 0.0), 1.0)


class WeightedMistakes(Stored, Evidence, frozen=True, tag="weighted mistakes"):
    """A `histogram` of the weights of the right answers, and of the wrong; see `weighted_bound`."""

    right: tuple[Numbers, Numbers]
    wrong: tuple[Numbers, Numbers]
    method: ClassVar = "Gaffke, weighted"

    @property
    def units(self) -> int:
        return round(sum(self.right[1] + self.wrong[1]))

    def bound(self, delta: float) -> float:
        weights, counts = np.hstack([self.right, self.wrong])
        losses = np.arange(len(weights)) >= len(self.right[0])
        return weighted_bound(losses.astype(float), weights, counts, delta)


class Bets(Stored, Evidence, frozen=True, tag="bets"):
    """Stakes and the losses that followed; see `betting_bound` for the assumptions."""

    rounds: tuple[Round, ...]
    method: ClassVar = "betting"

    @property
    def units(self) -> int:
        return round(sum(sum(bet.counts) for bet in self.rounds))

    def bound(self, delta: float) -> float:
        return settle(self.rounds, delta)


_SIZE_SHARE = 0.15


class Disagreements(Stored, Evidence, frozen=True, tag="disagreements"):
    """The rows on which just one of two is right: a loss of 1 if ``lost``, 0 if ``won``, else 1/2.

    Assumes independent rows, and two hypotheses fixed beforehand. The difference in error is the
    share of such rows times the balance among them. Given their number, the balance has an exact
    binomial bound, as in McNemar's test, and that alone decides who is better. The rest of delta
    bounds the share. Only one side of that can ever mislead, by the sign of the true difference.
    """

    won: int
    lost: int
    units: int
    method: ClassVar = "exact binomial on disagreements"

    def bound(self, delta: float) -> float:
        differing, n = self.won + self.lost, self.units
        lost = binomial_bound(self.lost, differing, delta * (1 - _SIZE_SHARE)) if differing else 1
        if lost > 0.5:
            share = binomial_bound(differing, n, delta * _SIZE_SHARE)
        else:
            share = 1 - binomial_bound(n - differing, n, delta * _SIZE_SHARE)
        return 0.5 + share * (lost - 0.5)


class Passed(Stored, Evidence, frozen=True, tag="passed"):
    """The last test passed in an order fixed beforehand (Angelopoulos and others, Learn then Test).

    To reach a candidate whose loss is above ``limit``, the first such candidate must pass its own
    test, which has probability at most delta. That shows the limit and nothing lower, since the
    same rows chose where to stop. A ``test`` that does not pass shows nothing.
    """

    test: Evidence
    limit: float

    @property
    def units(self) -> int:
        return self.test.units

    @property
    def method(self) -> str:
        return f"{self.test.method}, in a fixed sequence"

    def bound(self, delta: float) -> float:
        return self.limit if self.test.bound(delta) <= self.limit else 1.0


class RunningMistakes(Stored, Evidence, frozen=True, tag="running mistakes"):
    """The mistakes so far; see `sequential_bound` for the assumptions."""

    mistakes: int
    units: int
    method: ClassVar = "sequential"

    def bound(self, delta: float) -> float:
        return sequential_bound(self.mistakes, self.units, delta)


class RunningLosses(Stored, Evidence, frozen=True, tag="running losses"):
    """The sums of the losses and of their squares so far; see `sequential_mean_bound`."""

    total: float
    squares: float
    units: int
    method: ClassVar = "sequential"

    def bound(self, delta: float) -> float:
        return sequential_mean_bound(self.total, self.squares, self.units, delta)


class OnlineMistakes(Stored, Evidence, frozen=True, tag="online mistakes"):
    """The mistakes of a sequence of hypotheses, each on the one row that came after it.

    Assumes independent rows from one source. Then, at all times at once, the bound covers the
    average of the true errors e(1), ..., e(n) of the n hypotheses so far, and not the last of them.

    Hypothesis t is fixed before row t, so the product of (1 - s * mistake) / (1 - s * e(t)) is a
    martingale for each stake s. By the inequality of means, putting the average in place of each
    e(t) can only lower it; and that is the wealth which `sequential_bound` tests.

    ``doubted`` says that the rows themselves speak against the assumption; the bound is then 1.
    """

    mistakes: int
    units: int
    doubted: bool = False
    method: ClassVar = "sequential, over the sequence of hypotheses"

    def bound(self, delta: float) -> float:
        return 1.0 if self.doubted else sequential_bound(self.mistakes, self.units, delta)


class SampledMistakes(Stored, Evidence, frozen=True, tag="sampled mistakes"):
    """The labels asked for, and the bets on all the rows; see `sampled_bound`."""

    mistakes: int
    units: int
    paid: float
    stakes: tuple[float, ...]
    rows: tuple[int, ...]
    method: ClassVar = "sequential, importance-weighted"

    def bound(self, delta: float) -> float:
        return sampled_bound(self.paid, self.stakes, self.rows, delta)


class ArmTotals(Stored, Evidence, frozen=True, tag="arm-totals"):
    """For each arm: its pulls, those with a reward, and the sums of the rewards and their squares.

    The bound is on how far the mean reward of the ``leader`` lies below the best arm's. Assumes
    that each arm's rewards are independent draws from one source, between 0 and 1. It can fail
    only if the best arm's upper bound or another arm's lower bound does, so each gets an equal
    share of delta. Those hold at every moment, so pulling and stopping may depend on the rewards.
    A reward that is still awaited counts as the worst that it could be.
    """

    leader: int
    pulls: tuple[int, ...]
    rewarded: tuple[int, ...]
    totals: tuple[float, ...]
    squares: tuple[float, ...]
    method: ClassVar = "sequential bounds on each arm"

    @property
    def units(self) -> int:
        return sum(self.rewarded)

    def bound(self, delta: float) -> float:
        share, leader = delta / len(self.pulls), self.leader
        rivals = [
            _highest(total + pulls - rewarded, squares + pulls - rewarded, pulls, share)
            for pulls, rewarded, total, squares in zip(
                self.pulls, self.rewarded, self.totals, self.squares, strict=True
            )
        ]
        del rivals[leader]
        pulls, total = self.pulls[leader], self.totals[leader]
        missed = _highest(pulls - total, pulls - 2 * total + self.squares[leader], pulls, share)
        return max(max(rivals) - (1 - missed), 0.0)


def _highest(total: float, squares: float, n: int, delta: float) -> float:
    """Bound a mean from above, mending sums that rounding has put just out of order."""
    total = min(max(total, 0.0), n)
    return sequential_mean_bound(total, min(max(squares, 0.0), total), n, delta) if n else 1.0


class Described(Stored, Evidence, frozen=True, tag="described"):
    """Training mistakes of a hypothesis that a message of ``bits`` bits fixes.

    The message may point at ``kept`` of the rows, a compression set. Once the message and those
    rows are given, the others are independent of the hypothesis, so the bound counts on those
    alone, and charges them with every mistake. See `occam_bound` for the assumptions.
    """

    mistakes: int
    units: int
    bits: float
    kept: int = 0

    @property
    def method(self) -> str:
        return "compression" if self.kept else "Occam"

    def bound(self, delta: float) -> float:
        rest = self.units - self.kept
        return self._bound_on(rest, delta) if self.mistakes < rest else 1.0

    def _bound_on(self, rest: int, delta: float) -> float:
        return occam_bound(self.mistakes, rest, delta, self.bits)


class Shaped(Described, frozen=True, tag="shaped"):
    """The same, where the message fixes only a class; see `growth_bound` for the assumptions.

    Its members differ in where ``cuts`` cuts sit, each of which splits N rows in at most N + 1
    ways, and in ``weights`` real weights, which decide a row by the signs of ``comparisons``
    linear forms. If the weights apply only to ``switches`` terms that are zero or one, the rows
    are at most 2 ** ``switches`` different points to them.
    """

    cuts: int = 0
    weights: int = 0
    comparisons: int = 1
    switches: int | None = None
    method: ClassVar = "growth-function"

    def _bound_on(self, rest: int, delta: float) -> float:
        points = (1 + GHOSTS_PER_ROW) * rest
        bits = self.bits + self.cuts * math.log2(points + 1)
        if self.switches is not None:
            points = min(points, 2 ** min(self.switches, 62))
        if self.weights:
            bits += halfspace_bits(points * self.comparisons, self.weights)
        return growth_bound(self.mistakes, rest, delta, bits)
