"""What to certify of a classifier, and what to say beside the certificate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from paclearn.errors import InputError
from paclearn.holdout.answering import Abstain, CoverClasses
from paclearn.holdout.goals import Finding, Goal
from paclearn.holdout.rate_cuts import EarlierCut
from paclearn.holdout.risk import BoundRisk, is_rare
from paclearn.holdout.sample import Sample
from paclearn.model.hypothesis import Hypothesis
from paclearn.options import flag
from paclearn.pipeline.classes import best_constant, limits_goal, majority_remark, oriented
from paclearn.points.scoring import Scoring
from paclearn.proof.budget import Share
from paclearn.tables import Labels, Table
from paclearn.verbs.learn.options import LearnOptions
from paclearn.wording import listed, quoted

_SET_A_CUT = ("max_fpr", "max_fnr", "max_fdr", "cost_fp", "cost_fn")
_OTHER_GOALS = (*_SET_A_CUT, "by", "abstain", "coverage", "max_error")


def asks_for_a_claim(request: LearnOptions) -> bool:
    """Whether the user said what matters, so that it leads."""
    return any(getattr(request, name) for name in _OTHER_GOALS)


def classifier_goal(
    request: LearnOptions, table: Table, target: str, labels: Labels
) -> tuple[Labels, Goal]:
    """Return the labels, with their positive class and costs, and what to certify."""
    labels = replace(oriented(request, target, labels), costs=request.costs)
    if request.points_to_odds is not None:
        _check_scale(request, target, labels)
    goal, asked = _on_answers(request, table, target, labels), asks_for_a_claim(request)
    cut_set = any(getattr(request, name) for name in _SET_A_CUT)
    return labels, _Remarked(
        goal,
        target,
        asked,
        labels=labels,
        cut_set=cut_set,
        named=request.positive is not None,
        own_baseline=own_baseline(request),
        test_sets_cut=request.test is not None and request.time is None and request.limits_a_rate,
    )


def own_baseline(request: LearnOptions) -> bool:
    """Whether the claims are about other rows than the whole table's, as the baseline must be."""
    return any(one is not None for one in (request.test, request.time, request.weight))


def _check_scale(request: LearnOptions, target: str, labels: Labels) -> None:
    """Odds turned against the good class would mislead, so in doubt the user names the bad one."""
    if len(labels.names) != 2:
        raise InputError(f'--scale needs two classes, and "{target}" has {len(labels.names)}.')
    if request.positive is None and labels.counts[1] > labels.counts[0]:
        choices = listed([f"--positive {quoted(name)}" for name in labels.names], "or")
        raise InputError(f"--scale needs to know which class is the risk. Add {choices}.")


def _on_answers(request: LearnOptions, table: Table, target: str, labels: Labels) -> Goal:
    if request.abstain or request.coverage:
        own = "abstain" if request.abstain else "coverage"
        for name in _OTHER_GOALS[:-1]:
            if name != own and getattr(request, name):
                raise InputError(f"{flag(own)} cannot be used with {flag(name)}. Drop one of them.")
    if request.coverage:
        return CoverClasses(target, request.coverage, request.max_error)
    if request.abstain:
        if request.max_error is None:
            raise InputError("--abstain needs the error to keep within. Add --max-error 0.05, say.")
        return Abstain(target, request.max_error)
    goal = limits_goal(request, table, target, labels)
    return EarlierCut(**vars(goal)) if request.time is not None and request.limits_a_rate else goal


@dataclass(frozen=True, kw_only=True)
class _Remarked(BoundRisk):
    """The claims, with remarks. ``labels`` are the whole table's, so they shape no claim."""

    labels: Labels
    cut_set: bool
    named: bool
    own_baseline: bool
    test_sets_cut: bool

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        finding = super().assess(hypothesis, sample, share)
        return finding._replace(remarks=(*self._remarks(finding, sample), *finding.remarks))

    def _remarks(self, finding: Finding, sample: Sample) -> Iterator[str]:
        model, (main, *others), _ = finding
        labels, rare = self.labels, is_rare(self.labels)
        auc = next((one for one in others if one.loss == "AUC"), None)
        ranks = auc is not None and (auc.bound or 0) > 0.5
        tested, weights = labels, sample.weights
        if self.own_baseline:
            codes = Labels.of(sample.held_out, self.target, labels.names).codes
            tested = replace(labels, codes=codes)
            yield majority_remark(tested, weights, "the tested rows")
        if self.test_sets_cut:
            yield f"The rows of {sample.held_out.name} also set the cut; that is paid for."
        constant, loss = best_constant(tested, weights)
        rarer = quoted(labels.names[int(labels.counts.argmin())])
        # With a promised rate, the plain error was given up on purpose.
        comparable = main.loss == "cost" or not self.cut_set
        if comparable and (main.bound or 0) >= loss and (main.met or not main.subset):
            yield f'The bound on the {main.loss} is no better than always answering "{constant}".'
            if rare and not self.cut_set and not main.subset and (ranks or auc is None):
                first = "Use the bands, or set" if ranks else "Set"
                yield f"{first} the cut with --positive {rarer} and --max-fnr or --cost-fn."
        if ranks and rare and not self.named and labels.counts.argmin() == 0:
            yield f"For the chance of {rarer} instead, add --positive {rarer}."
        if auc is not None and not ranks:
            yield "Its points are not shown to rank rows better than chance."
        if self.cut_set and isinstance(model, Scoring) and model.card.risk is not None:
            yield self._at_the_cut(model, model.card.risk.good, sample)

    def _at_the_cut(self, model: Scoring, good: int, sample: Sample) -> str:
        decided = model.decide(sample.held_out)
        truth = Labels.of(sample.held_out, self.target, model.classes).codes
        weights = sample.counts if sample.weights is None else sample.weights
        names = [quoted(name) for name in model.classes]
        approved = np.average(decided == good, weights=weights)
        seen = f"{approved:.0%} of held-out rows get {names[good]} (the approval rate)"
        if flagged := weights @ decided:
            right = weights @ (decided * (truth == 1)) / flagged
            seen += f"; {right:.0%} of the answers {names[1]} are right (the precision)"
        return f"{seen}."
