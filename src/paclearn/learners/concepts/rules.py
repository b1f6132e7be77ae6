"""Learning an ordered if/else list."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.hypotheses.concept import MOST_RULES, Concept, Rule
from paclearn.learners.base import Fit
from paclearn.learners.concepts.questions import Questions
from paclearn.tables import Labels

DEFAULT_RULES = 30
CONDITIONS_PER_RULE = 3
_EFFORT = 200_000
_CAUTIONS = (0.3, 0.06, 0.01, 1e-6)


class _Draft(NamedTuple):
    score: float
    rules: tuple[Rule, ...]
    otherwise: int


@dataclass(frozen=True)
class RulesLearner:
    """A decision list, built by taking the purest large rule and setting its rows aside.

    Several lists are grown, from a few broad rules to Rivest's pure ones. The beginning of one is
    kept: that with the fewest training mistakes, after a charge for each condition.

    Parameters
    ----------
    max_terms
        The most rules; 30 by default, and at most 50.
    """

    max_terms: int | None = None

    def __post_init__(self) -> None:
        if self.max_terms is not None and self.max_terms > MOST_RULES:
            raise InputError(f"A list holds at most {MOST_RULES} rules. Lower --max-terms.")

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Learn a list for two classes or more."""
        questions = Questions.about(inputs, y, rng)
        most = self.max_terms or DEFAULT_RULES
        drafts = (draft for caution in _CAUTIONS for draft in _grow(questions, caution, most))
        best = min(drafts, key=lambda draft: draft.score)
        return Fit(Concept.of("rules", y.names, best.rules, best.otherwise))


def _grow(questions: Questions, caution: float, most: int) -> Iterator[_Draft]:
    """Yield each beginning of one list. ``caution`` is how strongly it favours broad rules."""
    rows, rules, price = questions.rows, [], 0.0
    n = int(np.bitwise_count(rows).sum())
    row_price = questions.weigh(rows).sum() / n
    while True:
        left = questions.weigh(rows)
        mistakes = (price + left.sum() - left.max()) / row_price
        length = sum(len(conditions) for conditions, _ in rules)
        score = mistakes + math.sqrt(max(mistakes, 0) * length) / 2 + length * math.log2(n) / 6
        yield _Draft(score, tuple(Rule(*rule) for rule in rules), int(left.argmax()))
        if len(rules) == most or np.count_nonzero(left) < 2:
            return
        found = []
        for answer in np.flatnonzero(left).tolist():
            worth = partial(_purity, caution * left.sum(), left[answer] / left.sum())
            value, chosen = questions.search(rows, answer, worth, CONDITIONS_PER_RULE, _EFFORT)
            if chosen:
                found.append((value, -len(chosen), answer, chosen))
        if not found:
            return
        *_, answer, chosen = max(found)
        covered = questions.meeting(chosen, rows)
        weights = questions.weigh(covered)
        rules.append((questions.worded(chosen), int(weights.argmax())))
        rows, price = rows & ~covered, price + weights.sum() - weights.max()


def _purity(imagined: float, share: float, right: Floats, wrong: Floats) -> Floats:
    """The log-odds that a rule is right, after adding some imagined rows of the usual mix."""
    return np.log((right + imagined * share) / (wrong + imagined * (1 - share)))
