"""Claims on how well points rank risk, beside the claims on a classifier's answers."""

from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.holdout.auc import auc_claim
from paclearn.holdout.goals import Finding, Wrapping
from paclearn.holdout.sample import Sample
from paclearn.model.bands import Band
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.points.scoring import Scoring
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.budget import Share
from paclearn.proof.certificate import BAND_RISK, Claim, Quantity, Side, claim
from paclearn.tables import Labels, Table
from paclearn.wording import quoted

RARE = 0.175
"""Below this share for one of two classes, the plain error says little."""

_ANSWERS_WHEN_RARE = 0.2
_ANSWERS = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
_AFFORDABLE_RISE = 1.018
_BANDS = 0.8


def is_rare(labels: Labels) -> bool:
    """Whether one of two classes is rare among these rows."""
    return len(labels.names) == 2 and bool(labels.counts.min() < RARE * len(labels))


@dataclass(frozen=True)
class BandRisk(Loss[Scoring]):
    """One for a positive among the rows of a band. An unknown label counts against the claim."""

    target: str
    positive: str
    band: Band
    place: int
    side: Side

    def quantity(self, rows: str) -> Quantity:
        words = (
            f"in {self.band.subset}, {quoted(self.target)} is {quoted(self.positive)} on at "
            f"{'most' if self.side == 'upper' else 'least'} "
        )
        return Quantity(
            loss=BAND_RISK, words=(words, f" of {rows}"), subset=self.band.subset, side=self.side
        )

    def values(self, hypothesis: Scoring, table: Table) -> Floats:
        assert hypothesis.card.risk is not None
        truth = Labels.of(table, self.target, hypothesis.classes).codes
        return self.among(hypothesis.card.risk.bands(hypothesis.scores(table)), truth)

    def among(self, bands: Ints, truth: Ints) -> Floats:
        """The values of rows whose bands and classes are known already."""
        positive = truth != 0 if self.side == "upper" else truth == 1
        return np.where(bands == self.place, positive, np.nan)


def band_losses(hypothesis: Scoring, target: str) -> list[BandRisk]:
    """The loss behind each end of each band's range."""
    return [
        BandRisk(target, str(hypothesis.classes[1]), band, place, side)
        for place, band in enumerate(hypothesis.bands)
        for side in ("lower", "upper")
    ]


def ranking_claims(
    hypothesis: Scoring,
    target: str,
    rows: tuple[Floats, Ints],
    sample: Sample,
    share: Share,
    *,
    auc: bool = True,
) -> list[Claim]:
    """Bound the AUC, and both ends of each band, from the sample's totals and classes."""
    assert hypothesis.card.risk is not None
    (totals, truth), losses, claims = rows, band_losses(hypothesis, target), []
    if auc and hypothesis.columns:
        for_auc, share = share.split([("AUC", 1 - _BANDS), ("the bands", _BANDS)])
        claims.append(auc_claim(sample, totals.round(10), np.maximum(truth, -1), for_auc))
    parts = [(f"{one.side} end of {one.band.subset}", 1 / len(losses)) for one in losses]
    bands = hypothesis.card.risk.bands(totals)
    for loss, part in zip(losses, share.split(parts), strict=True):
        values = loss.among(bands, truth)
        evidence = sample.evidence(values if loss.side == "upper" else 1 - values, binary=True)
        claims.append(claim(loss.quantity(sample.rows or sample.unit.rows), evidence, part))
    return claims


@dataclass(frozen=True)
class BoundRisk(Wrapping):
    """Another goal, then the AUC and each band's range, if the hypothesis has bands.

    Assumes independent units, and totals and bands that were fixed before the held-out rows were
    seen. The other goal may move the cut, which changes neither. Delta is divided among all the
    claims in parts that depend on the training rows and the number of held-out ones alone.
    ``asked`` says that the user chose the other goal, so that it keeps nearly all of delta.
    """

    target: str
    asked: bool = True

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        if not isinstance(hypothesis, Scoring) or not hypothesis.bands:
            return self.goal.assess(hypothesis, sample, share)
        kept = self._for_the_answers(hypothesis, sample, share.delta)
        answers, ranking = share.split([("the answers", kept), ("the ranking", 1 - kept)])
        finding = self.goal.assess(hypothesis, sample, answers)
        truth = Labels.of(sample.held_out, self.target, hypothesis.classes).codes
        rows = hypothesis.scores(sample.held_out), truth
        ranks = ranking_claims(hypothesis, self.target, rows, sample, ranking)
        return finding._replace(claims=(*finding.claims, *ranks))

    def _for_the_answers(self, hypothesis: Scoring, sample: Sample, delta: float) -> float:
        """Little where a class is rare; else the least that hardly raises the error bound."""
        if self.asked or sample.training is None:
            return _ANSWERS[-1]
        labels = Labels.of(sample.training, self.target, hypothesis.classes)
        if is_rare(labels):
            return _ANSWERS_WHEN_RARE
        if sample.unit.column is not None:
            return _ANSWERS[-2]
        n, error = len(sample.held_out), np.mean(hypothesis.decide(sample.training) != labels.codes)
        # Fewer mistakes make delta dearer, so allow for a lucky count.
        few = int(max(error * n - 3 * np.sqrt(error * n), 0))
        most = _AFFORDABLE_RISE * binomial_bound(few, n, delta)
        cheap = (one for one in _ANSWERS if binomial_bound(few, n, delta * one) <= most)
        return next(cheap, _ANSWERS[-1])
