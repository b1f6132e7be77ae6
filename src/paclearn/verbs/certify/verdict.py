"""Whether each requirement passes or is certainly broken, and if neither, what would settle it."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from paclearn.errors import InputError
from paclearn.holdout.sample import Sample
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, claim
from paclearn.proof.evidence import (
    Disagreements,
    Evidence,
    JudgedLosses,
    Losses,
    Mistakes,
    Passed,
    RunningLosses,
    RunningMistakes,
)
from paclearn.proof.planning import fewest, mean_rows
from paclearn.proof.sequential import sequential_mean_bound
from paclearn.verbs.certify.subjects import Ask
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
        if self.beyond is None:
            side, value = (
                "most" if self.at_most else "least",
                self.show(self.bound, up=self.at_most),
            )
            return f"{name}{where} is only shown to be at {side} {value}"
        side = "least" if self.at_most else "most"
        value = self.show(self.beyond, up=not self.at_most)
        return f"{name}{where} is at {side} {value}, which is beyond the limit"

    def summary(self) -> dict[str, Any]:
        """The check as plain data, as ``--json`` prints it."""
        names = ("requirement", "subset", "units", "observed", "bound", "verdict")
        return {name: getattr(self, name) for name in names}


def check(
    ask: Ask, subset: str | None, passing: Share, failing: Share
) -> tuple[Check, Claim | None]:
    """Decide one requirement, and give the claim that refutes it, if there is one.

    A false pass of a whole gate needs one particular bound to be false, so each is taken at all of
    ``passing``. Any of them could give a false fail, so ``failing`` is one check's part of delta.
    """
    demand, joint, sample, gauge, observed = ask
    limit = demand.loss_limit
    alone = claim(joint, joint.evidence, joint.share if gauge is None else passing, limit)
    other = need = None
    observed, units = _observed(alone) if observed is None else observed, alone.units
    if gauge is None and not alone.met and alone.bound == 1:  # No cut was found.
        units = int(sample.counts.sum())
    if gauge is not None:
        observed, rows = gauge.observed(sample) or (observed, None)
        units = rows or units
        if not alone.met:
            other = gauge.other_side(sample, failing, limit)
    refutation = other if other and other.met and other.bound != limit else None
    if gauge is not None and not alone.met and refutation is None:
        need = _need(sample, alone, other)
        if need.labels and alone.loss.endswith("AUC"):  # Its units are blocks of rows.
            need = need._replace(labels=need.labels * units // alone.units if alone.units else None)

    def metric(value: float | None) -> float | None:
        return None if value is None or math.isnan(value) else float(demand.of_loss(value))

    verdict: Verdict = "pass" if alone.met else "fail" if refutation else "undecided"
    bounds = (
        metric(alone.bound),
        verdict,
        metric(joint.bound),
        metric(refutation.bound if refutation else None),
    )
    is_share = alone.form == "share" and demand.metric != "f1"
    seen = demand.text, subset, units, metric(observed)
    return Check(*seen, *bounds, need, demand.at_most, is_share), refutation


def _moments(evidence: Evidence) -> tuple[float, float]:
    """The mean of the units' losses, and of their squares."""
    n = max(evidence.units, 1)
    match evidence:
        case Passed(test=test):
            return _moments(test)
        case Mistakes(mistakes=count) | RunningMistakes(mistakes=count):
            return count / n, count / n
        case Disagreements(won=won, lost=lost):
            return 0.5 + (lost - won) / (2 * n), 0.25 + (3 * lost - won) / (4 * n)
        case RunningLosses(total=total, squares=squares):
            return total / n, squares / n
    assert isinstance(evidence, Losses)
    values, counts = np.array(evidence.values), np.array(evidence.counts)
    return float(counts @ values) / n, float(counts @ values**2) / n


def _scale(made: Claim) -> tuple[float, float, int]:
    """The values that 0 and 1 stand for in a claim's evidence, and the power of its mean."""
    best, worst = made.best_and_worst
    wider = (worst - best) * made.evidence.trust if isinstance(made.evidence, JudgedLosses) else 0
    return best - wider, worst + wider, 2 if made.form == "root" else 1


def _observed(made: Claim) -> float | None:
    best, worst, power = _scale(made)
    value = (best + _moments(made.evidence)[0] * (worst - best)) ** (1 / power)
    return min(max(value, made.range[0]), made.range[1]) if made.units else None


def _need(sample: Sample, missed: Claim, other: Claim | None) -> Need:
    """Estimate the labels that would settle a claim, were the truth as observed."""
    sides: tuple[tuple[Claim | None, Verdict], ...] = ((missed, "pass"), (other, "fail"))
    for made, likely in sides:
        if made is None or made.limit is None:
            continue
        best, worst, power = _scale(made)
        limit, (mean, square) = (made.limit**power - best) / (worst - best), _moments(made.evidence)
        if abs(limit - mean) < 1e-5 * min(limit, 1 - limit) + 2e-6 or (
            other is None and mean > limit
        ):
            return Need(missed.loss, missed.subset, None, likely)
        if mean < limit:
            try:
                labels = _labels(sample, made, limit, mean, min(square, mean))
            except InputError:
                labels = None
            return Need(missed.loss, missed.subset, labels, likely)
    return Need(missed.loss, missed.subset, None, "undecided")


def _labels(sample: Sample, made: Claim, limit: float, mean: float, square: float) -> int:
    def passes(size: int) -> bool:
        return sequential_mean_bound(mean * size, square * size, size, made.delta) <= limit

    if sample.sequential:
        return max(fewest(passes) - made.units, 1)
    return mean_rows(limit, mean, max(square - mean**2, 0), made.delta, _POWER)
