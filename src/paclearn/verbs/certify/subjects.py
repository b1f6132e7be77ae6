"""What every subject of `certify` does: it reduces each batch to cells, and then makes claims.

A requirement is a limit on the mean of a loss over some rows. A gauge measures that mean on any
part of the counted rows and from either side, which is all that groups and verdicts need.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl
from msgspec import structs

from paclearn.arrays import Array, Floats, Ints
from paclearn.holdout.auc import auc_claim, observed_auc
from paclearn.holdout.demands import Demand, limit_on
from paclearn.holdout.judge import judged_evidence
from paclearn.holdout.metrics import of_view
from paclearn.holdout.sample import Sample
from paclearn.model.loss import Loss
from paclearn.model.model import Model
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, claim
from paclearn.tables import Table
from paclearn.verbs.certify.counting import SCORE, Tally
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.wording import quoted

Cells = dict[str, pl.Series | Array]
RIVAL = "\0rival"


@dataclass(frozen=True, eq=False)
class LossGauge:
    """The mean of a loss that was fixed beforehand, from its scaled value on each counted row.

    Doubtful cells are read at their ``worst`` for a pass, and their ``best`` for a fail; ``seen``
    leaves them out. With a judge's ``verdicts`` on all rows, the loss may be known on only a few.
    """

    sample: Tally
    loss: Loss[Any]
    worst: Floats
    best: Floats
    seen: Floats | None = None
    verdicts: Floats | None = None

    def bound(self, share: Share, limit: float | None, *, other_side: bool = False) -> Claim:
        """Bound how bad the mean can be, or else how good."""
        sample, verdicts = self.sample, self.verdicts
        quantity = self.loss.quantity(sample.rows or sample.unit.rows)
        losses = of_view(1 - self.best if other_side else self.worst, sample.held_out)
        if other_side:
            side, most = ("lower", "least") if quantity.side == "upper" else ("upper", "most")
            words = (f"the {quantity.loss} is at {most} ", "")
            quantity = structs.replace(quantity, side=side, words=words)
        if verdicts is None:
            return claim(quantity, sample.evidence_of(self.loss, losses), share, limit)
        verdicts = of_view(1 - verdicts if other_side else verdicts, sample.held_out)
        evidence = judged_evidence(sample, losses, verdicts, self.loss.binary)
        return claim(quantity, evidence, share, limit)

    def observed(self) -> float | None:
        """Its value, where the evidence of a bound does not show it."""
        if self.seen is None:
            return None
        mean = mean_of(self.sample, of_view(self.seen, self.sample.held_out))
        return float(self.loss.quantity("").unscaled(mean))


@dataclass(frozen=True, eq=False)
class AucGauge:
    """The AUC of the scores, given each counted row's ``truth``; or their lead over a ``rival``."""

    sample: Tally
    truth: Ints
    rival: str | None = None

    def bound(self, share: Share, limit: float | None, *, other_side: bool = False) -> Claim:
        sample, table = self.sample, self.sample.held_out
        scores, truth = table.numbers(SCORE), of_view(self.truth, table)
        rival = None if self.rival is None else (self.rival, table.numbers(RIVAL))
        if not other_side:
            return auc_claim(sample, scores, truth, share, limit, rival=rival)
        scores = scores + np.abs(scores) * sample.blur * (2 * truth - 1)
        return auc_claim(sample, scores, truth, share, limit, side="upper", rival=rival)

    def auc(self, column: str) -> float:
        table = self.sample.held_out
        return observed_auc(self.sample, table.numbers(column), of_view(self.truth, table))

    @property
    def units(self) -> int:
        """The units of its evidence are blocks of these."""
        return int(self.sample.unit_losses(np.zeros(len(self.sample.held_out)))[1].sum())

    def observed(self) -> float:
        return self.auc(SCORE) - (0 if self.rival is None else self.auc(RIVAL))


class Ask(NamedTuple):
    """A requirement and its claim. A cut that was searched, among some ``rows``, has no gauge."""

    demand: Demand
    claim: Claim
    gauge: LossGauge | AucGauge | None = None
    observed: float | None = None
    rows: int = 0
    subset: str | None = None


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


@dataclass(frozen=True, eq=False)
class Subject:
    """One thing about a candidate, with what is asked of it.

    It is in the column ``name``, or comes from a ``model``. Where it ``compares``, it may be given
    the column of an ``incumbent``, and its main claim is then the lead over that.
    """

    request: CertifyOptions
    name: str
    target: str
    demands: tuple[Demand, ...] = ()
    model: Model | None = None
    incumbent: str | None = None
    compares: ClassVar[bool] = False

    def cells(self, table: Table) -> Cells:
        """The little that its claims need of each row: series of cells, and arrays of numbers."""
        raise NotImplementedError

    def losses(self, table: Table) -> Floats:
        """For the guards: each row's main loss, higher for worse, and NaN where it has no label."""
        raise NotImplementedError

    def assess(self, tally: Tally, share: Share) -> Found:
        """Make claims from the distinct rows of those cells."""
        raise NotImplementedError

    def lead(self, quantity: str) -> Demand:
        """The requirement that ``--against`` makes of the lead in some quantity."""
        what = f"lead over {quoted(self.request.against)} in {quantity}"
        return limit_on(what, False, -(self.request.margin or 0) + 0.0, "lead")


def mean_of(sample: Sample, values: Floats) -> float:
    """The mean over the units that have a value, or NaN if none has."""
    means, counts = sample.unit_losses(values)
    return float(means @ counts / counts.sum()) if len(counts) else np.nan
