"""Evidence from a learner that predicted each row before it learnt from it."""

from paclearn.bounds.sequential import sequential_bound
from paclearn.evidence.base import Evidence
from paclearn.stored import Stored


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

    @property
    def method(self) -> str:
        return "sequential, over the sequence of hypotheses"

    def bound(self, delta: float) -> float:
        return 1.0 if self.doubted else sequential_bound(self.mistakes, self.units, delta)
