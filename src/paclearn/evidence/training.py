"""Evidence from the very rows that a hypothesis was fitted to."""

import math

from paclearn.bounds.uniform import GHOSTS_PER_ROW, growth_bound, halfspace_bits, occam_bound
from paclearn.evidence.base import Evidence
from paclearn.stored import Stored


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

    @property
    def method(self) -> str:
        return "growth-function"

    def _bound_on(self, rest: int, delta: float) -> float:
        points = (1 + GHOSTS_PER_ROW) * rest
        bits = self.bits + self.cuts * math.log2(points + 1)
        if self.switches is not None:
            points = min(points, 2 ** min(self.switches, 62))
        if self.weights:
            bits += halfspace_bits(points * self.comparisons, self.weights)
        return growth_bound(self.mistakes, rest, delta, bits)
