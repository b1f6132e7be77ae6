"""Whether each requirement passes or is certainly broken, and if neither, what would settle it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from paclearn.errors import InputError
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, claim
from paclearn.proof.evidence import (
    Disagreements,
    Evidence,
    Losses,
    Mistakes,
    Passed,
    RunningLosses,
    RunningMistakes,
)
from paclearn.proof.planning import fewest, mean_rows
from paclearn.proof.sequential import sequential_mean_bound
from paclearn.verbs.certify.subjects import Ask, AucGauge
from paclearn.wording import counted, percent, rounded

Verdict: TypeAlias = Literal["pass", "fail", "undecided"]

_POWER = 0.9


class Need(NamedTuple):
    """About how many units of a subset would settle a claim, and the verdict they would give.

    ``labels`` is None if no practical number would. It is the size of a fresh sample, or in a
    sequential test the number to add. Where only blanks keep it open, ``likely`` is "undecided".
    """

    loss: str
    subset: str | None
    labels: int | None
    likely: Verdict

    def sentence(self, noun: str, sequential: bool) -> str:
        """The advice in words."""
        subset = self.subset or "rows"
        among = subset[4:] if subset.startswith("rows") else f" among the {subset}"
        if self.likely == "undecided":
            return f"The {self.loss}{among} turns on the blank cells. Fill them in."
        if self.labels is None:
            return f"The {self.loss} seen{among} is too near its limit for any sample to settle it."
        if sequential:
            more = f"About {counted(self.labels, f'more labelled {noun}')}{among}"
        else:
            more = f"A fresh sample of {counted(self.labels, f'labelled {noun}')}{among}"
        return f"{more} would probably {self.likely}, if the {self.loss} stays as seen."


@dataclass(frozen=True)
class Check:
    """One requirement on all rows, or on the ``subset`` that is one group of ``--each``.

    Attributes
    ----------
    bound : float or None
        It holds by itself at the stated confidence, which is all that a pass needs.
    together : float or None
        The looser bound that holds at once with every other claim of the certificate.
    beyond : float or None
        For a fail, the bound from the other side. Those of all the checks hold together.
    need : Need or None
        For an undecided check, the labels that would probably settle it.
    """

    requirement: str
    subset: str | None
    units: int
    observed: float | None
    bound: float | None
    verdict: Verdict
    together: float | None
    beyond: float | None
    need: Need | None
    at_most: bool
    is_share: bool
    refutation: Claim | None = field(repr=False)

    def show(self, value: float | None, *, up: bool | None = None) -> str:
        """Write one of its values. A bound passes ``up`` to say which side is safe."""
        if value is None:
            return "-"
        if self.is_share:
            return percent(round(value, 5) + 0.0 if up is None else value, up=up)
        return f"{round(value, 5) + 0.0:.3g}" if up is None else rounded(value, up=up)

    @property
    def reason(self) -> str:
        """Why it did not pass."""
        name = self.requirement.replace("≤", "<").replace("≥", ">")
        name = name[: max(name.rfind("<"), name.rfind(">"))].strip()
        where = f" where {self.subset}" if self.subset else ""
        if self.bound is None:
            return f"there is no data for {name}{where}"
        sides = ("least", "most") if self.at_most else ("most", "least")
        if self.beyond is None:
            value = self.show(self.bound, up=self.at_most)
            return f"{name}{where} is only shown to be at {sides[1]} {value}"
        value = self.show(self.beyond, up=not self.at_most)
        return f"{name}{where} is at {sides[0]} {value}, which is beyond the limit"

    def weaker(self, copies: "Check") -> "Check":
        """Beside the same check on each record once: the worse, decided only if they agree."""
        sign = 1 if self.at_most else -1
        worse = max(copies, self, key=lambda one: (one.bound is None, sign * (one.bound or 0)))
        if self.verdict == copies.verdict:
            return copies if worse.verdict == "fail" else worse
        return replace(worse, verdict="undecided", beyond=None, refutation=None)

    def summary(self) -> dict[str, Any]:
        """The check as plain data, as ``--json`` prints it."""
        names = ("requirement", "subset", "units", "observed", "bound", "verdict")
        return {name: getattr(self, name) for name in names}


def check(ask: Ask, passing: Share, failing: Share) -> Check:
    """Decide one requirement.

    A false pass of a whole gate needs one particular bound to be false, so each is taken at all of
    ``passing``. Any of them could give a false fail, so ``failing`` is one check's part of delta.
    """
    demand, joint, gauge, observed, rows, subset = ask
    limit, other, need = demand.loss_limit, None, None
    alone = claim(joint, joint.evidence, joint.share if gauge is None else passing, limit)
    units = rows if gauge is None and not alone.met and alone.bound == 1 else alone.units
    units = gauge.units if isinstance(gauge, AucGauge) else units
    if gauge and not alone.met and (isinstance(gauge, AucGauge) or gauge.loss.refutable):
        other = gauge.bound(failing, limit, other_side=True)
    refutation = other if other and other.met and other.bound != limit else None
    verdict: Verdict = "pass" if alone.met else "fail" if refutation else "undecided"
    if gauge and verdict == "undecided":
        need = _need(alone, other, gauge.sample.sequential, units)
    observed = gauge.observed() if gauge else observed
    if observed is None and alone.units:
        trust = getattr(alone.evidence, "trust", 0)  # A judge widens the range by so much.
        mean = _moments(alone.evidence)[0] * (1 + 2 * trust) - trust
        observed = alone.unscaled(min(max(mean, 0), 1))
    observed, bound, together, beyond = (
        None if value is None or math.isnan(value) else float(demand.of_loss(value))
        for value in (observed, alone.bound, joint.bound, refutation.bound if refutation else None)
    )
    found = demand.text, subset, units, observed, bound, verdict, together, beyond, need
    is_share = alone.form == "share" and demand.metric != "f1"
    return Check(*found, demand.at_most, is_share, refutation)


def _moments(evidence: Evidence) -> tuple[float, float]:
    """The mean of the units' scaled losses, and of their squares."""
    n = max(evidence.units, 1)
    match evidence:
        case Passed(test=test):
            return _moments(test)
        case Mistakes(mistakes=count) | RunningMistakes(mistakes=count):
            total, squares = count * 1.0, count * 1.0
        case Disagreements(won=won, lost=lost):
            total, squares = (n + lost - won) / 2, (n + 3 * lost - won) / 4
        case RunningLosses():
            total, squares = evidence.total, evidence.squares
        case Losses(values=values, counts=counts):
            total, squares = np.dot(counts, values), np.dot(counts, np.square(values))
    return total / n, min(squares, total) / n


def _need(missed: Claim, other: Claim | None, sequential: bool, units: int) -> Need:
    """Estimate the labels that would settle a claim on some ``units``, were the truth as seen."""
    sides: dict[Verdict, Claim | None] = {"pass": missed, "fail": other}
    for likely, made in sides.items():
        if made is None or made.limit is None:
            continue
        trust, (mean, square) = getattr(made.evidence, "trust", 0), _moments(made.evidence)
        limit = (made.scaled(made.limit ** (1 + (made.form == "root"))) + trust) / (1 + 2 * trust)
        if limit - mean >= (near := 1e-5 * min(limit, 1 - limit) + 2e-6):
            labels = _labels(made, limit, mean, square, sequential)
            if labels and units != missed.units:
                labels = labels * units // missed.units if missed.units else None
            return Need(missed.loss, missed.subset, labels, likely)
        if mean - limit < near or other is None:
            return Need(missed.loss, missed.subset, None, likely)
    return Need(missed.loss, missed.subset, None, "undecided")


def _labels(made: Claim, limit: float, mean: float, square: float, sequential: bool) -> int | None:
    def passes(size: int) -> bool:
        return sequential_mean_bound(mean * size, square * size, size, made.delta) <= limit

    try:
        if sequential:
            return max(fewest(passes) - made.units, 1)
        return mean_rows(limit, mean, max(square - mean**2, 0), made.delta, _POWER)
    except InputError:
        return None
