"""From a user's limits and costs to the goal of a classifier."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paclearn.errors import InputError
from paclearn.holdout.goals import Finding, Goal
from paclearn.holdout.rate_cuts import CutForRates
from paclearn.holdout.requirements import BoundAll, Requirement, groups_in
from paclearn.holdout.sample import Sample
from paclearn.model.error import Error
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.model.rates import ClassError, Cost, FalseDiscoveries
from paclearn.options import RequirementOptions, flag
from paclearn.proof.budget import Share
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.wording import listed, percent, quoted

_RARE = 0.25


def classifier_goal(
    request: RequirementOptions, table: Table, target: str, labels: Labels
) -> tuple[Labels, Goal]:
    """Return the labels, with their positive class and costs, and what to certify."""
    labels = replace(oriented(request, target, labels), costs=request.costs)
    by = None if request.by is None else table.find(request.by)
    if by is not None:
        groups_in(table, by)
    main, rates = (
        main_requirements(request, target),
        rate_requirements(request, target, labels.names),
    )
    if request.limits_a_rate:
        losses = tuple(one.loss for one in rates[:2])
        return labels, CutForRates((*main, *rates), by, losses, costs=request.costs)
    if request.costs is not None:
        return labels, BoundAll((*main, *rates), by, (main[0].loss,), most_entries=8)
    goal = BoundAll(main, by, (main[0].loss,), most_entries=32 if by is None else 1)
    rarer = int(np.argmin(labels.counts))
    share = labels.counts[rarer] / len(labels)
    if len(labels.names) == 2 and share <= _RARE:
        return labels, _BeatMajority(goal, labels.names[rarer], labels.names[1 - rarer], share)
    return labels, goal


def oriented(request: RequirementOptions, target: str, labels: Labels) -> Labels:
    """Put the positive class second, where an option needs to know it."""
    if needing := request.two_class_options:
        if len(labels.names) != 2:
            raise InputError(
                f'{flag(needing[0])} needs two classes, and "{target}" has {len(labels.names)}, '
                f"such as {listed([quoted(name) for name in labels.names[:4]])}. "
                "Drop it, or merge the classes into two."
            )
        keys = set(map(label_key, labels.names))
        if request.positive is None and keys not in ({"0", "1"}, {"-1", "1"}):
            choices = listed([quoted(name) for name in labels.names], "or")
            raise InputError(
                f"{flag(needing[0])} needs to know the positive class. Add --positive {choices}."
            )
        return labels.with_positive(1 if request.positive is None else request.positive)
    return labels


def main_requirements(request: RequirementOptions, target: str) -> tuple[Requirement, ...]:
    """The error, or else the cost and then the error if it has a limit."""
    error = Requirement(Error(target), request.max_error)
    if request.costs is None:
        return (error,)
    return (Requirement(Cost(target, request.costs)), *([error] if request.max_error else []))


def rate_requirements(
    request: RequirementOptions, target: str, names: tuple[Label, ...]
) -> tuple[Requirement, ...]:
    """The rates with a limit, and those that show what keeping it costs."""
    labels = (str(names[0]), str(names[-1]))
    negatives = Requirement(ClassError(target, labels, 0), request.max_fpr)
    positives = Requirement(ClassError(target, labels, 1), request.max_fnr)
    if request.max_fdr is not None:
        discoveries = Requirement(FalseDiscoveries(target, labels), request.max_fdr)
        return (discoveries, positives, *([negatives] if request.max_fpr else []))
    return (positives, negatives) if request.max_fnr else (negatives, positives)


@dataclass(frozen=True)
class _BeatMajority:
    """Another goal, with advice where the bound does not beat ignoring a rare class."""

    goal: Goal
    rare: Label
    common: Label
    rarity: float

    @property
    def loss(self) -> Loss[Any]:
        return self.goal.loss

    @property
    def most_entries(self) -> int:
        return self.goal.most_entries

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        finding = self.goal.assess(hypothesis, sample, share)
        if (finding.claims[0].bound or 0) < self.rarity:
            return finding
        advice = (
            f'This bound is no better than always answering "{self.common}". With only '
            f"{percent(self.rarity)} of {quoted(self.rare)}, plain error may be the wrong goal: "
            f"try --positive {quoted(self.rare)} with --max-fnr, or with --cost-fp and --cost-fn."
        )
        return finding._replace(remarks=(*finding.remarks, advice))
