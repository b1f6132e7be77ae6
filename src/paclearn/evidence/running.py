"""Evidence that may be added to and looked at again."""

from paclearn.bounds.sequential import sequential_bound, sequential_mean_bound
from paclearn.evidence.base import Evidence
from paclearn.stored import Stored


class RunningMistakes(Stored, Evidence, frozen=True, tag="running mistakes"):
    """The mistakes so far; see `sequential_bound` for the assumptions."""

    mistakes: int
    units: int

    @property
    def method(self) -> str:
        return "sequential"

    def bound(self, delta: float) -> float:
        return sequential_bound(self.mistakes, self.units, delta)


class RunningLosses(Stored, Evidence, frozen=True, tag="running losses"):
    """The sums of the losses and of their squares so far; see `sequential_mean_bound`."""

    total: float
    squares: float
    units: int

    @property
    def method(self) -> str:
        return "sequential"

    def bound(self, delta: float) -> float:
        return sequential_mean_bound(self.total, self.squares, self.units, delta)
