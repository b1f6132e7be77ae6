"""Evidence for a choice that was made by testing one candidate after another."""

from paclearn.evidence.base import Evidence
from paclearn.stored import Stored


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
