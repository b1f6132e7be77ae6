"""Evidence from labelling a model's doubtful rows more often than its confident ones."""

from paclearn.bounds.sampling import sampled_bound
from paclearn.evidence.base import Evidence
from paclearn.stored import Stored


class SampledMistakes(Stored, Evidence, frozen=True, tag="sampled mistakes"):
    """The labels asked for, and the bets on all the rows; see `sampled_bound`."""

    mistakes: int
    units: int
    paid: float
    stakes: tuple[float, ...]
    rows: tuple[int, ...]

    @property
    def method(self) -> str:
        return "sequential, importance-weighted"

    def bound(self, delta: float) -> float:
        return sampled_bound(self.paid, self.stakes, self.rows, delta)
