"""What a sample should establish."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.pool import need_fixed_size, pooled, pooled_rows
from paclearn.holdout.sample import Sample
from paclearn.model.hypothesis import Hypothesis, Scorer
from paclearn.model.loss import CutLoss, Loss
from paclearn.proof.binomial import allowed_mistakes
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, Quantity, claim
from paclearn.proof.evidence import Mistakes
from paclearn.wording import rounded


class Finding(NamedTuple):
    """The final hypothesis, its claims with the main one first, and any advice for the user."""

    hypothesis: Hypothesis
    claims: tuple[Claim, ...]
    remarks: tuple[str, ...] = ()


class Goal(Protocol):
    """A way to spend a share of delta on held-out rows."""

    @property
    def loss(self) -> Loss[Any]:
        """The loss of the main claim."""

    @property
    def most_entries(self) -> int:
        """The largest tournament that is worth its share of delta."""

    def assess(self, hypothesis: Any, sample: Sample, share: Share) -> Finding:
        """Make claims that all hold together but for the chance ``share``."""


@dataclass(frozen=True)
class BoundLoss:
    """Bound one loss of the hypothesis as it stands.

    Then ``annotate`` may attach facts, such as what each user has rated. It may have seen the
    held-out rows, so it must leave every prediction as it was.
    """

    loss: Loss[Any]
    most_entries: int = 32
    annotate: Callable[[Any], Hypothesis] | None = None

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        promise = sample.measure(self.loss, hypothesis, share)
        return Finding(self.annotate(hypothesis) if self.annotate else hypothesis, (promise,))


@dataclass(frozen=True)
class Wrapping:
    """A goal that leaves its loss and its tournament to another."""

    goal: Goal

    @property
    def loss(self) -> Loss[Any]:
        return self.goal.loss

    @property
    def most_entries(self) -> int:
        return self.goal.most_entries


@dataclass(frozen=True)
class Paying(Wrapping):
    """Another goal, after a choice that held-out rows helped to make; see `Share.weighted`."""

    weight: float
    reason: str

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        return self.goal.assess(hypothesis, sample, share.weighted(self.weight, self.reason))


@dataclass(frozen=True)
class Calibrate:
    """Set the cut on held-out rows so that a loss is within ``limit``; see `calibrated_cut`."""

    loss: CutLoss[Any]
    limit: float
    most_entries: int = 1

    def assess(self, hypothesis: Scorer, sample: Sample, share: Share) -> Finding:
        quantity = self.loss.quantity(sample.rows or sample.unit.rows)
        scores = sample.one_for_each_unit(self.loss.scores(hypothesis, sample.held_out))
        rate = self.limit if quantity.side == "upper" else 1 - self.limit
        cut, evidence = calibrated_cut(scores, rate, share.delta)
        # A higher cut only lowers the loss.
        cut = max([readable(cut, up=True), *(one.cut for one in sample.rivals or ())])
        return Finding(hypothesis.with_cut(cut), (claim(quantity, evidence, share, self.limit),))


def calibrated_cut(scores: Floats, rate: float, delta: float) -> tuple[float, Mistakes]:
    """Find the lowest cut that a new score exceeds at most ``rate`` of the time.

    Assumes independent scores from one source. The cut is the (k + 1)-th highest, for a k that
    depends on their number alone. More than a share p of new scores exceed it only if at most k
    of these fell in the top p, so the exact binomial bound on k holds, ties or not. With too few
    scores for ``rate``, k is 0 and the evidence shows the weaker bound that they do give.
    """
    if not len(scores):
        raise InputError("No held-out row can set the cut. Give more rows.")
    allowed = max(allowed_mistakes(len(scores), rate, delta), 0)
    return float(np.partition(scores, -allowed - 1)[-allowed - 1]), Mistakes(allowed, len(scores))


def class_set_cut(
    sample: Sample, chances: Floats, coverage: float, share: Share
) -> tuple[float, Claim]:
    """Find the highest cut such that the classes at or above it cover the truth often enough.

    ``chances`` are the probabilities given to the true classes: NaN for a row without a label, and
    -1 for a class that the model lacks. Assumes independent units. The cut is a `calibrated_cut`;
    the misses at a cut of 0 are charged where they are more.
    """
    need_fixed_size(sample, "--coverage")
    values, counts, _ = pooled(sample, ~np.isnan(chances), chances)
    doubts = -np.repeat(values, counts)
    doubt, allowed = calibrated_cut(doubts, 1 - coverage, share.delta)
    evidence = Mistakes(max(allowed.mistakes, int(np.sum(doubts > 0))), len(doubts))
    words = ("its set holds the true class on at least ", f" of {pooled_rows(sample)}")
    covered = claim(Quantity(loss="coverage", words=words, side="lower"), evidence, share, coverage)
    # A lower cut only adds classes.
    return readable(max(-doubt, 0), up=False), covered


def readable(value: float, *, up: bool, digits: int = 4) -> float:
    """Round a number for people to read, in the direction that keeps a claim true."""
    near = float(rounded(value, up=up, digits=digits).replace(",", ""))
    return max(near, value) if up else min(near, value)
