"""Learning one conjunction of conditions."""

from dataclasses import dataclass

import numpy as np

from paclearn.features.encoder import Inputs
from paclearn.learners.concepts.questions import CandidateConditions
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
from paclearn.points.conditions import Between
from paclearn.points.terms import Conjunction
from paclearn.tables import Labels

CLEAN_CONDITIONS = 30
NOISY_CONDITIONS = 4
_EFFORT = 10_000_000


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
        require_two_classes("conjunction", y)
        spaces = [_space(inputs, y, answer) for answer in (1, 0) if y.counts.all()]
        versions = tuple(space for space in spaces if space is not None)
        most = self.max_terms or CLEAN_CONDITIONS
        if clean := [rule for space in versions if (rule := _shortened(space, inputs, y, most))]:
            shortest = min(clean, key=lambda rule: len(rule.conditions))
            return one_rule_fit("conjunction", y, shortest, versions)
        questions, most = (
            CandidateConditions.about(inputs, y, rng),
            self.max_terms or NOISY_CONDITIONS,
        )
        totals = questions.weigh(questions.rows)
        found = []
        for answer in (1, 0):
            gain, chosen = questions.search(questions.rows, answer, np.subtract, most, _EFFORT)
            found.append((totals[answer] - gain, ConceptRule(questions.worded(chosen), answer)))
        _, best = min(found, key=lambda one: (one[0], len(one[1].conditions)))
        return one_rule_fit("conjunction", y, best)


def _space(inputs: Inputs, y: Labels, answer: int) -> VersionSpace | None:
    inside = rows_of(inputs.table, y.codes == answer)
    box = {
        feature: condition
        for feature in inputs.encoder.features
        if (condition := narrowest(feature, feature.values(inside))) is not None
    }
    return version_space(box, answer, rows_of(inputs.table, y.codes != answer))


def _shortened(space: VersionSpace, inputs: Inputs, y: Labels, most: int) -> ConceptRule | None:
    """Keep the fewest of the narrowest conditions that shut out the other class, if few enough."""
    questions = CandidateConditions.of(
        ((one, one.holds(inputs.table)) for one in space.inside.conditions), y
    )
    loss, chosen = questions.search(
        questions.rows, space.answer, lambda _, wrong: -wrong, most, _EFFORT
    )
    if loss:
        return None
    kept = list(questions.worded(chosen))
    others = rows_of(inputs.table, y.codes != space.answer)
    for place, condition in enumerate(kept):
        for side in sides(condition) if isinstance(condition, Between) else ():
            if not Conjunction((*kept[:place], side, *kept[place + 1 :])).values(others).any():
                kept[place] = side
    return ConceptRule(tuple(kept), space.answer)
