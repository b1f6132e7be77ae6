"""Evidence from a fixed number of units that the hypothesis never saw."""

from paclearn.bounds.betting import Round, settle
from paclearn.bounds.binomial import binomial_bound
from paclearn.evidence.base import Evidence
from paclearn.stored import Stored


class Mistakes(Stored, Evidence, frozen=True, tag="mistakes"):
    """A count of mistakes; see `binomial_bound` for the assumptions."""

    mistakes: int
    units: int

    @property
    def method(self) -> str:
        return "exact binomial"

    def bound(self, delta: float) -> float:
        return binomial_bound(self.mistakes, self.units, delta)


class Bets(Stored, Evidence, frozen=True, tag="bets"):
    """Stakes and the losses that followed; see `betting_bound` for the assumptions."""

    rounds: tuple[Round, ...]

    @property
    def units(self) -> int:
        return round(sum(sum(bet.counts) for bet in self.rounds))

    @property
    def method(self) -> str:
        return "betting"

    def bound(self, delta: float) -> float:
        return settle(self.rounds, delta)
