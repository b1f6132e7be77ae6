"""A backtest of a limit on a rate: the cut is fixed on the earlier rows, as it would have been."""

from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Ints
from paclearn.features.encoder import Inputs
from paclearn.holdout.goals import Finding
from paclearn.holdout.rate_cuts import CutForRates
from paclearn.holdout.requirements import BoundAll, Requirement, truth_of
from paclearn.holdout.sample import Sample
from paclearn.model.error import ClassError, FalseDiscoveries
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.learner import Fit, Learner
from paclearn.proof.binomial import allowed_mistakes, binomial_bound
from paclearn.proof.budget import Share
from paclearn.tables import Labels

# Neither of these bears on the truth of a claim: they only make a steady source likely to pass.
_POWER = 0.85
_RISK_OF_A_BOLD_CUT = Share(0.3)


def _learnt_and_spared(n: int) -> tuple[Ints, Ints]:
    spared = np.arange(n) % 4 == 3
    return np.flatnonzero(~spared), np.flatnonzero(spared)


@dataclass(frozen=True)
class Sparing:
    """A learner that leaves every fourth row unseen, for `EarlierCut` to set the cut on."""

    learner: Learner[Labels]

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        rows = _learnt_and_spared(len(y))[0]
        return self.learner.fit(inputs.take(rows), y.take(rows), rng)


@dataclass(frozen=True)
class EarlierCut(CutForRates):
    """Set the cut on the spared training rows, and then bound every loss as it stands."""

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        assert sample.training is not None
        learnt, spared = map(sample.training.take, _learnt_and_spared(len(sample.training)))
        aims = tuple(_with_room(one, sample, share.delta / 2) for one in self.requirements)
        earlier = Sample(spared, sample.unit, np.random.default_rng(0), learnt)
        search = CutForRates(aims, costs=self.costs)
        chosen = search.assess(hypothesis, earlier, _RISK_OF_A_BOLD_CUT).hypothesis
        finding = BoundAll.assess(self, chosen, sample, share)
        remark = "The cut was fixed on the earlier rows, so the later ones test it too."
        return finding._replace(remarks=(remark, *finding.remarks))


def _with_room(requirement: Requirement, sample: Sample, delta: float) -> Requirement:
    """Tighten a limit to the rate at which a test of this size would probably pass."""
    loss, limit = requirement
    if limit is None or not isinstance(loss, ClassError | FalseDiscoveries):
        return requirement
    assert sample.training is not None
    code = loss.code if isinstance(loss, ClassError) else 1
    n = int(np.mean(truth_of(loss, sample.training) == code) * len(sample.held_out)) + 1
    allowed = max(allowed_mistakes(n, limit, delta), 0)
    return Requirement(loss, min(binomial_bound(allowed, n, _POWER), limit))
