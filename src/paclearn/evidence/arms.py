"""Evidence that one arm of a bandit is nearly the best."""

from paclearn.bounds.sequential import sequential_mean_bound
from paclearn.evidence.base import Evidence
from paclearn.stored import Stored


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

    @property
    def units(self) -> int:
        return sum(self.rewarded)

    @property
    def method(self) -> str:
        return "sequential bounds on each arm"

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
