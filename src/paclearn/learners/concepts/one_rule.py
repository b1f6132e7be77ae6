"""Learning one rule: a threshold, an interval or a conjunction, and where its rivals agree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.base import Category, Feature
from paclearn.features.encoder import Inputs
from paclearn.learners.concepts.search import CandidateConditions, cut_between
from paclearn.model.learner import Fit
from paclearn.points.concept import Concept, ConceptRule, VersionSpace
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.terms import Conjunction
from paclearn.tables import Labels, Table

CLEAN_CONDITIONS = 30
NOISY_CONDITIONS = 4
MOST_NEAR_MISSES = 100
"""Beyond these, a version space marks some inputs on which its rules do agree."""
_EFFORT = 10_000_000
_DIGITS = 5  # Enough to show the textbook's midpoint.


@dataclass(frozen=True)
class _OneCondition:
    """Finds the best single condition exactly. It may also test for one category, or a blank."""

    two_sided: ClassVar[bool]

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Try every range of every feature."""
        learner = "interval" if self.two_sided else "threshold"
        inputs, y, classes = _counted(learner, inputs, y)
        prices = y.weights if inputs.weights is None else y.weights * inputs.weights
        totals, signed = np.bincount(y.codes, prices, 2), np.where(y.codes == 1, prices, -prices)
        margin = 1e-12 * totals.sum()
        best, fewest = ConceptRule((), int(totals.argmax())), totals.min()
        clean: list[tuple[Feature, Condition, int]] = []
        for feature in inputs.encoder.features:
            for gain, condition, answer in self._candidates(feature, inputs.table, signed):
                price = totals[answer] - gain
                if price < fewest - margin:
                    best, fewest = ConceptRule((condition,), answer), price
                if price <= margin < totals.min():
                    clean.append((feature, condition, answer))
        spaces = []
        for feature, found, answer in clean:
            box = _narrowest(feature, classes[answer]) or found
            if isinstance(box, Between) and isinstance(found, Between) and not self.two_sided:
                box = _sides(box)[found.low is None]
            spaces.append(_version_space({feature: box}, answer, classes[1 - answer]))
        if clean and isinstance(found := clean[0][1], Between):
            best = ConceptRule((self._tightened(found, clean[0][2], classes),), clean[0][2])
        fit = _fit(learner, y, best, tuple(filter(None, spaces)))
        note = f"No {learner} fits every training row; this one is wrong on the fewest."
        return replace(fit, notes=(note,)) if fewest > margin else fit

    def _candidates(
        self, feature: Feature, table: Table, signed: Floats
    ) -> Iterator[tuple[float, Condition, int]]:
        """A feature's best conditions for each class, with what they gain over never firing."""
        values = feature.values(table)
        blank = np.isnan(values)
        for answer, sign in ((1, 1), (0, -1)):
            yield sign * float(signed[blank].sum()), Blank(feature), answer
        distinct, places = np.unique(values[~blank], return_inverse=True)
        if not len(distinct):
            return
        balance = np.bincount(places, signed[~blank])

        def cut(at: int) -> float | None:
            inside = 0 < at < len(distinct)
            return cut_between(distinct[at - 1], distinct[at], _DIGITS) if inside else None

        for answer, gains in ((1, balance), (0, -balance)):
            if isinstance(feature, Category):
                named = np.where(distinct < 0, -np.inf, gains)
                if distinct[top := named.argmax()] >= 0:
                    level = feature.levels[int(distinct[top])]
                    yield float(named[top]), Among(feature.column, (level,)), answer
                continue
            sums = np.append(0.0, gains.cumsum())
            spans = [(int(sums[:-1].argmin()), len(gains)), (0, int(sums[1:].argmax()) + 1)]
            if self.two_sided:
                end = int((sums[1:] - np.minimum.accumulate(sums[:-1])).argmax()) + 1
                spans.append((int(sums[:end].argmin()), end))
            for start, end in spans:
                if start or end < len(gains):
                    yield sums[end] - sums[start], Between(feature, cut(start), cut(end)), answer

    def _tightened(self, found: Between, answer: int, classes: list[Table]) -> Between:
        """Move a clean range's cuts up to the rows inside, or for a threshold to the positives."""
        values = found.feature.values(classes[answer if self.two_sided else 1])
        box = Between(found.feature, float(np.nanmin(values)), float(np.nanmax(values)), True)
        if self.two_sided:
            return box
        if answer == 1:
            return _sides(box)[found.low is None]
        return Between(found.feature, None, box.low) if found.low is None else found


class ThresholdLearner(_OneCondition):
    """The column, direction and cut with the fewest (or cheapest) training mistakes.

    On clean rows the cut sits at the outermost positive. Otherwise it is the midpoint of its gap,
    to five digits, and whole between whole numbers.
    """

    two_sided = False


class IntervalLearner(_OneCondition):
    """The same for a range that holds either class. On clean rows it is the narrowest that fits."""

    two_sided = True


@dataclass(frozen=True)
class ConjunctionLearner:
    """The conjunction, for either class, with the fewest (or cheapest) training mistakes.

    Parameters
    ----------
    max_terms
        The most conditions. By default 30 if that many can fit every row, and otherwise 4.
    """

    max_terms: int | None = None

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Shorten the narrowest conjunction if it is consistent; else search for a good one."""
        inputs, y, classes = _counted("conjunction", inputs, y)
        spaces, features = [], inputs.encoder.features
        for answer in (1, 0) if y.counts.all() else ():
            box = {one: limit for one in features if (limit := _narrowest(one, classes[answer]))}
            spaces.append(_version_space(box, answer, classes[1 - answer]))
        versions = tuple(filter(None, spaces))
        shortened = (self._shortened(one, inputs.table, y, classes) for one in versions)
        if clean := list(filter(None, shortened)):
            return _fit("conjunction", y, min(clean, key=lambda one: len(one.conditions)), versions)
        questions, found = CandidateConditions.about(inputs, y, rng), []
        most, totals = self.max_terms or NOISY_CONDITIONS, questions.weigh(questions.rows)
        for answer in (1, 0):
            gain, chosen = questions.search(questions.rows, answer, np.subtract, most, _EFFORT)
            found.append((totals[answer] - gain, ConceptRule(questions.worded(chosen), answer)))
        _, best = min(found, key=lambda one: (one[0], len(one[1].conditions)))
        return _fit("conjunction", y, best, ())

    def _shortened(
        self, space: VersionSpace, table: Table, y: Labels, classes: list[Table]
    ) -> ConceptRule | None:
        """The fewest of the narrowest conditions that shut out the other class, if few enough."""
        asked = CandidateConditions(((one, one.holds(table)) for one in space.inside.conditions), y)
        most, others = self.max_terms or CLEAN_CONDITIONS, classes[1 - space.answer]
        loss, chosen = asked.search(asked.rows, space.answer, lambda _, bad: -bad, most, _EFFORT)
        if loss:
            return None
        kept = list(asked.worded(chosen))
        for place, condition in enumerate(kept):
            for side in _sides(condition) if isinstance(condition, Between) else ():
                if not Conjunction((*kept[:place], side, *kept[place + 1 :])).values(others).any():
                    kept[place] = side
        return ConceptRule(tuple(kept), space.answer)


def _counted(learner: str, inputs: Inputs, y: Labels) -> tuple[Inputs, Labels, list[Table]]:
    """The rows that have any weight, and those of each class. One rule answers only two."""
    if len(y.names) != 2:
        raise InputError(
            f"--learner {learner} tells two classes apart, and the target has {len(y.names):,}. "
            "Use --learner rules, or the default."
        )
    if inputs.weights is not None:
        inputs, y = inputs.take(rows := np.flatnonzero(inputs.weights)), y.take(rows)
    return inputs, y, [inputs.table.take(np.flatnonzero(y.codes == code)) for code in (0, 1)]


def _fit(learner: str, y: Labels, rule: ConceptRule, versions: tuple[VersionSpace, ...]) -> Fit:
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


def _narrowest(feature: Feature, table: Table) -> Condition | None:
    """Find the narrowest condition that all these rows meet in a feature, if there is one."""
    blank = np.isnan(values := feature.values(table))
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


def _sides(between: Between) -> tuple[Between, Between]:
    """Part a range into its lower and its upper limit."""
    upper = Between(between.feature, None, between.high, between.includes_high)
    return Between(between.feature, between.low), upper


def _version_space(
    box: dict[Feature, Condition], answer: int, others: Table
) -> VersionSpace | None:
    """Describe the consistent widenings of a class's narrowest ``box``, if there are any.

    No consistent rule covers an input that is at least as far out, on every side, as some row of
    the other class: stretching the box to that input would take in the row.
    """
    missed = {feature: ~condition.holds(others) for feature, condition in box.items()}
    misses = sum(missed.values(), np.zeros(len(others), dtype=int))
    if not len(others) or not np.all(misses):
        return None
    values = {feature: feature.values(others) for feature in box}
    distance = np.zeros(len(others))
    for feature, limit in box.items():
        if isinstance(limit, Between):  # Scaled down, so that the sum cannot overflow.
            nearest = np.clip(values[feature], limit.low, limit.high)
            distance += np.nan_to_num(np.abs(values[feature] / 2**20 - nearest / 2**20))
    waiting = np.lexsort((distance, misses))
    outside: list[Conjunction] = []
    for _ in range(MOST_NEAR_MISSES):
        row, waiting = waiting[0], waiting[1:]
        beyond = [feature for feature in box if missed[feature][row]]
        limits = (_as_far_out(one, box[one], float(values[one][row])) for one in beyond)
        outside.append(Conjunction(tuple(limits)))
        waiting = waiting[outside[-1].values(others.take(waiting)) == 0]
        if not len(waiting):
            break
    return VersionSpace(answer, Conjunction(tuple(box.values())), tuple(outside))


def _as_far_out(feature: Feature, missed: Condition, value: float) -> Condition:
    if np.isnan(value) or isinstance(missed, Blank):
        return Blank(feature, negated=not np.isnan(value))
    if isinstance(feature, Category):
        # A category too rare to be kept has no name to store, so it settles nothing.
        return Among(feature.column, feature.levels[int(value) : int(value) + 1])
    if isinstance(missed, Between) and missed.low is not None and value < missed.low:
        return Between(feature, None, value, includes_high=True)
    return Between(feature, value)
