"""Goals for a classifier that may refer a row, or answer with a set of classes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from paclearn.errors import InputError
from paclearn.holdout.abstention import abstention
from paclearn.holdout.goals import Finding, class_set_cut
from paclearn.holdout.sample import Sample
from paclearn.model.error import Error
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.points.scoring import NEVER, AnsweredError, Scoring
from paclearn.proof.budget import Share
from paclearn.tables import Labels
from paclearn.wording import percent


def _scoring(hypothesis: Hypothesis, option: str) -> Scoring:
    if not isinstance(hypothesis, Scoring) or hypothesis.card.risk is None:
        raise InputError(
            f"{option} needs a model with probabilities, and this one is a {hypothesis.kind}. "
            "Drop it, or add --learner scorecard."
        )
    return hypothesis


@dataclass(frozen=True)
class Abstain:
    """Refer as few rows near the cut as keep the error within ``limit``; see `abstention`."""

    target: str
    limit: float
    most_entries: int = 1

    @property
    def loss(self) -> Loss[Any]:
        return AnsweredError(self.target)

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        model = _scoring(hypothesis, "--abstain")
        assert model.card.risk is not None
        fine = model.card.risk.fine
        margins = model.doubts(sample.held_out).round(9)
        # A margin exceeds a whole number just when its ceiling does.
        margins = np.ceil(margins) if fine else margins
        wrong = Error(self.target).values(model, sample.held_out)
        floor = max((one.card.margin for one in sample.rivals or ()), default=-math.inf)
        cut, *claims = abstention(sample, margins, wrong, self.limit, share, floor)
        if cut is not None:
            margin = float(math.floor(cut)) if fine else cut
            return Finding(model.with_card(margin=margin), tuple(claims))
        remark = (
            f"Even its surest answers are not shown to be wrong at most {percent(self.limit)} of "
            "the time. Give more rows, or raise --max-error."
        )
        return Finding(model.with_card(margin=NEVER), tuple(claims), (remark,))


@dataclass(frozen=True)
class CoverClasses:
    """Give each row a set that holds its class often enough; see `class_set_cut`.

    The predicted class is always in the set, which can only raise the coverage. The error is
    that of the prediction, which the sets do not change.
    """

    target: str
    coverage: float
    most_error: float | None = None
    most_entries: int = 1

    @property
    def loss(self) -> Loss[Any]:
        return Error(self.target)

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        model, rows = _scoring(hypothesis, "--coverage"), sample.held_out
        part = 0.1 if self.most_error is None else 0.5
        for_error, for_sets = share.split([("error", part), ("coverage", 1 - part)])
        truth = Labels.of(rows, self.target, model.classes).codes
        own = np.where(truth < 0, -1, model.chances(rows)[np.arange(len(rows)), truth.clip(0)])
        own[model.decide(rows) == truth] = 1
        cut, covered = class_set_cut(sample, own, self.coverage, for_sets)
        cut = min([cut, *(one.card.least_chance for one in sample.rivals or ())])
        model = model.with_card(least_chance=cut)
        size = np.average(model.sets(model.scores(rows)).sum(axis=1), weights=sample.weights)
        remark = (
            f"A held-out row's set holds {size:.3g} of {len(model.classes)} classes on average."
        )
        if size == len(model.classes):
            remark = "These sets are no better than always naming every class."
        error = sample.measure(self.loss, model, for_error, self.most_error)
        return Finding(model, (error, covered), (remark,))
