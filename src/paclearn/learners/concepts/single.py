"""The best single condition, found exactly: a threshold or an interval on one feature.

On noisy rows a cut is the midpoint of its gap, to five digits, and whole between whole numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.base import Category, Feature
from paclearn.features.encoder import Inputs
from paclearn.learners.concepts.questions import cut_between
from paclearn.learners.concepts.versions import (
    narrowest,
    one_rule_fit,
    require_two_classes,
    rows_of,
    sides,
    version_space,
)
from paclearn.model.learner import Fit
from paclearn.points.concept import ConceptRule, VersionSpace
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.tables import Labels

_DIGITS = 5  # Enough to show the textbook's midpoint.


@dataclass(frozen=True)
class ThresholdLearner:
    """The column, direction and cut with the fewest (or cheapest) training mistakes.

    On clean rows the cut sits at the outermost positive; otherwise, midway between two values.
    It may also test for one category, or for a blank.
    """

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Try every cut of every feature."""
        return _best_single("threshold", inputs, y)


@dataclass(frozen=True)
class IntervalLearner:
    """The range of one column, holding either class, with the fewest training mistakes.

    On clean rows it is the narrowest that fits. It may also test for one category, or a blank.
    """

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Try every range of every feature."""
        return _best_single("interval", inputs, y)


def _best_single(learner: str, inputs: Inputs, y: Labels) -> Fit:
    require_two_classes(learner, y)
    two_sided = learner == "interval"
    totals = np.bincount(y.codes, y.weights, minlength=2)
    signed = np.where(y.codes == 1, y.weights, -y.weights)
    margin = 1e-12 * totals.sum()
    best, fewest = ConceptRule((), int(totals.argmax())), totals.min()
    clean: list[tuple[Feature, Condition, int]] = []
    for feature in inputs.encoder.features:
        for gain, condition, answer in _candidates(feature, inputs, signed, two_sided):
            price = totals[answer] - gain
            if price < fewest - margin:
                best, fewest = ConceptRule((condition,), answer), price
            if price <= margin < totals.min():
                clean.append((feature, condition, answer))
    if not clean:
        fit = one_rule_fit(learner, y, best)
        note = f"No {learner} fits every training row; this one is wrong on the fewest."
        return replace(fit, notes=(note,)) if fewest > margin else fit
    spaces = [_space(*found, inputs, y, two_sided) for found in clean]
    versions = tuple(space for space in spaces if space is not None)
    feature, condition, answer = clean[0]
    if isinstance(condition, Between):
        best = ConceptRule((_tightened(condition, answer, inputs, y, two_sided),), answer)
    return one_rule_fit(learner, y, best, versions)


def _candidates(
    feature: Feature, inputs: Inputs, signed: Floats, two_sided: bool
) -> Iterator[tuple[float, Condition, int]]:
    """Yield a feature's best conditions for each class, with what they gain over never firing."""
    values = feature.values(inputs.table)
    blank = np.isnan(values)
    for answer, sign in ((1, 1), (0, -1)):
        yield sign * float(signed[blank].sum()), Blank(feature), answer
    distinct, places = np.unique(values[~blank], return_inverse=True)
    if not len(distinct):
        return
    balance = np.bincount(places, signed[~blank])
    for answer, gains in ((1, balance), (0, -balance)):
        if isinstance(feature, Category):
            named = np.where(distinct < 0, -np.inf, gains)
            if distinct[top := named.argmax()] >= 0:
                level = feature.levels[int(distinct[top])]
                yield float(named[top]), Among(feature.column, (level,)), answer
            continue
        sums = np.append(0.0, gains.cumsum())
        spans = [(int(sums[:-1].argmin()), len(gains)), (0, int(sums[1:].argmax()) + 1)]
        if two_sided:
            end = int((sums[1:] - np.minimum.accumulate(sums[:-1])).argmax()) + 1
            spans.append((int(sums[:end].argmin()), end))
        for start, end in spans:
            low, high = (
                cut_between(distinct[at - 1], distinct[at], _DIGITS)
                if 0 < at < len(gains)
                else None
                for at in (start, end)
            )
            if low is not None or high is not None:
                yield float(sums[end] - sums[start]), Between(feature, low, high), answer


def _tightened(found: Between, answer: int, inputs: Inputs, y: Labels, two_sided: bool) -> Between:
    """Move the cuts of a clean range up to the rows inside, or for a threshold to the positives."""
    feature = found.feature
    values = feature.values(inputs.table)[y.codes == (answer if two_sided else 1)]
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if two_sided:
        return Between(feature, low, high, includes_high=True)
    if answer == 1:
        return sides(Between(feature, low, high, includes_high=True))[found.low is None]
    return Between(feature, None, low) if found.low is None else found


def _space(
    feature: Feature, found: Condition, answer: int, inputs: Inputs, y: Labels, two_sided: bool
) -> VersionSpace | None:
    box = narrowest(feature, feature.values(inputs.table)[y.codes == answer]) or found
    if isinstance(box, Between) and isinstance(found, Between) and not two_sided:
        box = sides(box)[found.low is None]
    return version_space({feature: box}, answer, rows_of(inputs.table, y.codes != answer))
