"""What every subject of `certify` does: it counts each batch, and then makes claims."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.holdout.demands import Demand
from paclearn.holdout.judge import judged_evidence
from paclearn.holdout.sample import LEVELS, Sample
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, Quantity, claim
from paclearn.tables import Table
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.wording import number, quoted

TRUTH = "truth"

Cells = dict[str, pl.Series]


def kept(name: str) -> str:
    """The name of a counted column in the final table, where it must not clash with a user's."""
    return f"\0{name}"


@dataclass(frozen=True, eq=False)
class Tally(Sample):
    """Counted rows, unlabelled ones too. A score was moved by at most ``blur`` times its size."""

    blur: float = 0.0


class Gauge(Protocol):
    """A way to measure one thing, fixed beforehand, on any part of some rows."""

    def bound(self, sample: Sample, share: Share, limit: float | None) -> Claim:
        """Bound it, with every doubtful cell read at its worst."""

    def other_side(self, sample: Sample, share: Share, limit: float | None) -> Claim | None:
        """Bound how good it can be, with those cells at their best; None if that is unknown."""

    def observed(self, sample: Sample) -> tuple[float, int | None] | None:
        """Its value and the units behind it, where the evidence of a bound does not show them."""


class Ask(NamedTuple):
    """A requirement, and its claim on all of a ``sample``. A cut that was searched has no gauge."""

    demand: Demand
    claim: Claim
    sample: Sample
    gauge: Gauge | None = None
    observed: float | None = None


class Found(NamedTuple):
    """Claims that hold together, the main one first, and the requirements among them.

    ``strictest`` picks, of several cuts that each keep a promise, one that keeps them all, and
    ``seen`` gives the promised loss on these rows at any cut.
    """

    claims: Sequence[Claim]
    asks: Sequence[Ask]
    labelled: int
    notes: Sequence[str] = ()
    remarks: Sequence[str] = ()
    cut: float | None = None
    rule: str | None = None
    strictest: Callable[..., Any] | None = None
    seen: Callable[[float], float] | None = None


class Subject(Protocol):
    """One thing about a candidate, such as its answers or the mean of a column."""

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        """The little that its claims need of each row: text, and numbers."""

    def losses(self, table: Table) -> Floats:
        """Each row's main loss, higher for worse, and NaN where it has no label."""

    def assess(self, tally: Tally, share: Share) -> Found:
        """Make claims from the distinct rows of those cells, under their `kept` names."""

    def versus(self, column: str) -> "Subject | None":
        """The subject whose main claim is the lead over another candidate, if there is one."""


def mean_of(sample: Sample, values: Floats) -> float:
    """The mean over the units that have a value, or NaN if none has."""
    means, counts = sample.unit_losses(values)
    return float(means @ counts / counts.sum()) if len(counts) else np.nan


def lead(request: CertifyOptions, quantity: str) -> Demand:
    """The requirement that ``--against`` makes of the lead in some quantity."""
    limit = -(request.margin or 0) + 0.0
    text = f"lead over {quoted(request.against)} in {quantity}>={number(limit)}"
    return Demand(text, "lead", False, limit)


@dataclass(frozen=True)
class Tallied(Loss[Any]):
    """A loss whose values, from 0 at best to 1 at worst, are ``read`` from counted rows."""

    loss: Loss[Any]
    read: Callable[[Table], Floats]

    @property
    def binary(self) -> bool:
        return self.loss.binary

    @property
    def refutable(self) -> bool:
        return self.loss.refutable

    def quantity(self, rows: str) -> Quantity:
        return self.loss.quantity(rows)

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        best, worst = self.quantity("").best_and_worst
        return best + self.read(table) * (worst - best)


@dataclass(frozen=True)
class LossGauge:
    """The mean of a loss. ``lenient`` is the loss and hypothesis that give a doubt its benefit."""

    loss: Loss[Any]
    hypothesis: Hypothesis
    lenient: tuple[Loss[Any], Hypothesis]
    filled: Loss[Any] | None = None

    def bound(self, sample: Sample, share: Share, limit: float | None) -> Claim:
        return sample.measure(self.loss, self.hypothesis, share, limit)

    def other_side(self, sample: Sample, share: Share, limit: float | None) -> Claim | None:
        if not self.loss.refutable:
            return None
        return sample.measure_other_side(*self.lenient, share, limit)

    def observed(self, sample: Sample) -> tuple[float, int | None] | None:
        if self.filled is None:
            return None
        return mean_of(sample, self.filled.values(self.hypothesis, sample.held_out)), None


@dataclass(frozen=True)
class JudgedGauge:
    """The mean of a loss that is known on a few rows, helped by a judge's ``verdicts`` on all."""

    loss: Tallied
    verdicts: Callable[[Table], Floats]

    def bound(self, sample: Sample, share: Share, limit: float | None) -> Claim:
        own, judged = self.loss.read(sample.held_out), self.verdicts(sample.held_out)
        evidence = judged_evidence(sample, own, judged, self.loss.binary)
        return claim(self.loss.quantity(sample.rows or sample.unit.rows), evidence, share, limit)

    def other_side(self, sample: Sample, share: Share, limit: float | None) -> Claim:
        own, judged = self.loss.read(sample.held_out), self.verdicts(sample.held_out)
        evidence = judged_evidence(sample, 1 - own + 1 / LEVELS, 1 - judged, self.loss.binary)
        quantity = sample.measure_other_side(self.loss, Hypothesis(), share, limit)
        return claim(quantity, evidence, share, limit)

    def observed(self, sample: Sample) -> None:
        return None
