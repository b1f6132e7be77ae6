"""Evidence that one classifier beats another on the same rows."""

from paclearn.bounds.binomial import binomial_bound
from paclearn.evidence.base import Evidence
from paclearn.stored import Stored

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

    @property
    def method(self) -> str:
        return "exact binomial on disagreements"

    def bound(self, delta: float) -> float:
        differing, n = self.won + self.lost, self.units
        lost = binomial_bound(self.lost, differing, delta * (1 - _SIZE_SHARE)) if differing else 1
        if lost > 0.5:
            share = binomial_bound(differing, n, delta * _SIZE_SHARE)
        else:
            share = 1 - binomial_bound(n - differing, n, delta * _SIZE_SHARE)
        return 0.5 + share * (lost - 0.5)
