"""Whether a missed requirement is certainly broken, and if not, what would settle it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from paclearn.errors import InputError
from paclearn.holdout.requirements import Requirement
from paclearn.holdout.sample import Sample
from paclearn.model.hypothesis import Hypothesis
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim
from paclearn.proof.planning import fewest, powered_rows
from paclearn.proof.sequential import sequential_mean_bound
from paclearn.wording import counted

_POWER = 0.9


class Need(NamedTuple):
    """About how many units of a subset would settle a claim, and the verdict they would give.

    ``labels`` is None if no practical number would. It is the size of a fresh sample, or in a
    sequential test the number to add.
    """

    loss: str
    subset: str | None
    labels: int | None
    likely: str

    def sentence(self, noun: str, sequential: bool) -> str:
        """The advice in words."""
        if self.labels is None:
            return f"The {self.loss} seen is too near its limit for any sample to settle it."
        subset = self.subset or "rows"
        among = subset[4:] if subset.startswith("rows") else f" among the {subset}"
        if sequential:
            more = f"About {counted(self.labels, f'more labelled {noun}')}{among}"
        else:
            more = f"A fresh sample of {counted(self.labels, f'labelled {noun}')}{among}"
        return f"{more} would probably {self.likely}, if the {self.loss} stays as seen."


def refutation(
    sample: Sample, hypothesis: Hypothesis, requirement: Requirement, share: Share
) -> Claim | None:
    """Return a bound from the other side that is beyond the limit, if the rows give one.

    It is wrong with at most the probability ``share``, on the same assumptions as a pass.
    """
    other = sample.measure_other_side(requirement.loss, hypothesis, share, requirement.limit)
    return other if other.met and other.bound != other.limit else None


def need(sample: Sample, hypothesis: Hypothesis, requirement: Requirement, missed: Claim) -> Need:
    """Estimate the labels that would settle a claim, were the truth as observed."""
    assert missed.limit is not None
    losses, counts = sample.unit_losses(sample.scaled(requirement.loss, hypothesis))
    n = int(counts.sum())
    best, worst = missed.best_and_worst
    limit = (missed.limit ** (2 if missed.form == "root" else 1) - best) / (worst - best)
    likely = "pass"
    if n and np.average(losses, weights=counts) > limit:
        losses, limit, likely = 1 - losses, 1 - limit, "fail"
    mean, square = (float((counts * losses**power).sum()) / max(n, 1) for power in (1, 2))
    square = min(square, mean)

    def passes(size: int) -> bool:
        return sequential_mean_bound(mean * size, square * size, size, missed.delta) <= limit

    labels: int | None
    try:
        if limit - mean < 1e-5 * min(limit, 1 - limit):
            labels = None
        elif sample.sequential:
            labels = max(fewest(passes) - n, 1)
        elif requirement.loss.binary and sample.unit.column is None:
            labels = powered_rows(limit, mean, missed.delta, _POWER)
        else:
            rate, gap = -math.log(missed.delta), limit - mean
            sigmas = ndtri(_POWER) - ndtri(missed.delta)
            labels = math.ceil(max(square - mean**2, 0) * (sigmas / gap) ** 2 + rate / gap)
    except InputError:
        labels = None
    return Need(missed.loss, missed.subset, labels, likely)
