"""The budget of delta: every claim is paid for from one, along a trail that it keeps."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

_ROUNDING = 1 + 1e-9


class Payment(msgspec.Struct, frozen=True, omit_defaults=True):
    """One step from a share of delta to a ``fraction`` of it.

    A ``part`` stands beside other parts of the same certificate. Without one, the rest of the
    share went to rivals that might have been chosen instead, and none of it is left.
    """

    reason: str
    fraction: float
    part: int | None = None


class Share(msgspec.Struct, frozen=True):
    """A chance of failure that may be spent on one claim, or else divided once.

    The whole budget is ``Share(1 - confidence)``. Each way of dividing it is a union bound.
    """

    delta: float
    payments: tuple[Payment, ...] = ()

    def split(self, parts: Sequence[tuple[str, float]]) -> list["Share"]:
        """Divide it among claims that must hold together, given each one's name and fraction."""
        if sum(fraction for _, fraction in parts) > _ROUNDING:
            raise ValueError("the parts of a share of delta add up to more than the whole")
        return [self._after(Payment(*one, place)) for place, one in enumerate(parts)]

    def one_of(self, count: int, rivals: str) -> "Share":
        """Pay for picking one of ``count`` rivals, fixed beforehand, by looking at the rows."""
        return self.weighted(1 / count, f"one of {count:,} {rivals}")

    def weighted(self, weight: float, reason: str) -> "Share":
        """Pay for a choice that had this ``weight`` in a prior fixed beforehand."""
        return self._after(Payment(reason, weight))

    def _after(self, payment: Payment) -> "Share":
        if not 0 < payment.fraction <= _ROUNDING:
            raise ValueError(f"{payment.reason} asks for {payment.fraction} of a share of delta")
        if payment.fraction == 1:
            return self
        return Share(self.delta * payment.fraction, (*self.payments, payment))


def spent_once(trails: Iterable[tuple[Payment, ...]]) -> bool:
    """Whether no share is overspent: given to two claims, or both spent and divided."""
    uses: dict[tuple[Payment, ...], dict[object, float]] = defaultdict(dict)
    for claim, trail in enumerate(trails):
        uses[trail][claim] = 1.0
        for depth, payment in enumerate(trail):
            uses[trail[:depth]][payment] = 1.0 if payment.part is None else payment.fraction
    return all(sum(used.values()) <= _ROUNDING for used in uses.values())
