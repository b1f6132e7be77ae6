"""Rules that fit every training row: the narrowest of them, and where they all agree."""

from collections.abc import Mapping

import numpy as np

from paclearn.arrays import Bools, Floats
from paclearn.errors import InputError
from paclearn.features.base import Category, Feature
from paclearn.model.learner import Fit
from paclearn.points.concept import Concept, ConceptRule, VersionSpace
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.terms import Conjunction
from paclearn.tables import Labels, Table

MOST_NEAR_MISSES = 100
"""Beyond these, a version space marks some inputs on which its rules do agree."""


def require_two_classes(learner: str, y: Labels) -> None:
    """Refuse a target that one rule cannot answer."""
    if len(y.names) != 2:
        raise InputError(
            f"--learner {learner} tells two classes apart, and the target has {len(y.names):,}. "
            "Use --learner rules, or the default."
        )


def one_rule_fit(
    learner: str, y: Labels, rule: ConceptRule, versions: tuple[VersionSpace, ...] = ()
) -> Fit:
    """Give the rule's answer where it holds, and the other class elsewhere."""
    if not rule.conditions:
        return Fit(Concept.of(learner, y.names, [], rule.answer))
    concept = Concept.of(learner, y.names, [rule], 1 - rule.answer, versions)
    if not versions:
        return Fit(concept)
    note = (
        f"This {learner} fits every training row, and others may too. predict marks the inputs "
        'on which they disagree, in a column "disputed".'
    )
    return Fit(concept, cv_mistakes=len(rule.conditions), notes=(note,))


def narrowest(feature: Feature, values: Floats) -> Condition | None:
    """Find the narrowest condition that all these values of a feature meet, if there is one."""
    blank = np.isnan(values)
    if blank.all():
        return Blank(feature)
    if isinstance(feature, Category):
        seen = set(np.unique(values[~blank]).astype(int).tolist())
        negated = bool(blank.any() or -1 in seen)
        levels = [level for code, level in enumerate(feature.levels) if (code in seen) != negated]
        return Among(feature.column, tuple(levels), negated) if levels else None
    if blank.any():
        return None
    return Between(feature, float(values.min()), float(values.max()), includes_high=True)


def sides(between: Between) -> tuple[Between, Between]:
    """Part a range into its lower and its upper limit."""
    upper = Between(between.feature, None, between.high, between.includes_high)
    return Between(between.feature, between.low), upper


def version_space(
    box: Mapping[Feature, Condition], answer: int, others: Table
) -> VersionSpace | None:
    """Describe the consistent widenings of a class's narrowest ``box``; None if there are none.

    No consistent rule covers an input that is at least as far out, on every side, as some row of
    the other class: stretching the box to that input would take in the row.
    """
    missed = {feature: ~condition.holds(others) for feature, condition in box.items()}
    misses = sum(missed.values(), np.zeros(len(others), dtype=int))
    if not len(others) or not np.all(misses):
        return None
    values = {feature: feature.values(others) for feature in box}
    distance = np.sum([_distances(box[feature], values[feature]) for feature in box], axis=0)
    waiting = np.lexsort((distance, misses))
    outside: list[Conjunction] = []
    for _ in range(MOST_NEAR_MISSES):
        row, waiting = waiting[0], waiting[1:]
        limits = [
            _as_far_out(feature, box[feature], float(values[feature][row]))
            for feature in box
            if missed[feature][row]
        ]
        outside.append(Conjunction(tuple(limits)))
        waiting = waiting[outside[-1].values(others.take(waiting)) == 0]
        if not len(waiting):
            break
    return VersionSpace(answer, Conjunction(tuple(box.values())), tuple(outside))


def rows_of(table: Table, chosen: Bools) -> Table:
    """A view of the chosen rows."""
    return table.take(np.flatnonzero(chosen))


def _distances(condition: Condition, values: Floats) -> Floats:
    """How far each value is outside a range, scaled down so that a sum of them cannot overflow."""
    if not isinstance(condition, Between):
        return np.zeros(len(values))
    nearest = np.clip(values, condition.low, condition.high)
    return np.nan_to_num(np.abs(values / 2**20 - nearest / 2**20))


def _as_far_out(feature: Feature, missed: Condition, value: float) -> Condition:
    if np.isnan(value) or isinstance(missed, Blank):
        return Blank(feature, negated=not np.isnan(value))
    if isinstance(feature, Category):
        # A category too rare to be kept has no name to store, so it settles nothing.
        return Among(feature.column, feature.levels[int(value) : int(value) + 1])
    if isinstance(missed, Between) and missed.low is not None and value < missed.low:
        return Between(feature, None, value, includes_high=True)
    return Between(feature, value)
