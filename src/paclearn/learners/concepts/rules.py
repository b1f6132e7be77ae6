"""Learning an ordered if/else list."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.learners.concepts.questions import CandidateConditions
from paclearn.model.learner import Fit
from paclearn.points.concept import MOST_RULES, Concept, ConceptRule
from paclearn.tables import Labels

DEFAULT_RULES = 30
CONDITIONS_PER_RULE = 3
_EFFORT = 150_000
_PATIENCE = 8  # Rules to add without a gain before giving up.
_CAUTIONS = (0.3, 0.06, 0.01, 1e-6)


class _Draft(NamedTuple):
    """Each rule's questions, and the best answers to them, with that for other rows last."""

    score: float
    chosen: tuple[tuple[int, ...], ...]
    answers: list[int]


@dataclass(frozen=True)
class RulesLearner:
    """A decision list, built by taking the purest large rule and setting its rows aside.

    Several lists are grown, from a few broad rules to Rivest's pure ones. They are cut short and
    pruned, and the one with the fewest training mistakes is kept, after a charge for its length.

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
        questions = CandidateConditions.about(inputs, y, rng)
        most = self.max_terms or DEFAULT_RULES
        grown = (_grow(questions, caution, most) for caution in _CAUTIONS)
        _, chosen, (*answers, otherwise) = min(_pruned(questions, draft) for draft in grown)
        rules = list(map(ConceptRule, map(questions.worded, chosen), answers))
        return Fit(Concept.of("rules", y.names, rules, otherwise))


def _grow(questions: CandidateConditions, caution: float, most: int) -> _Draft:
    """Return the best beginning of one list. ``caution`` is how strongly it favours broad rules."""
    rows, draft = questions.rows, _judged(questions, ())
    best = draft
    while len(draft.chosen) < min(most, len(best.chosen) + _PATIENCE):
        left, found = questions.weigh(rows), []
        if np.count_nonzero(left) < 2:
            break
        for answer in np.flatnonzero(left).tolist():
            worth = partial(_purity, caution * left.sum(), left[answer] / left.sum())
            value, chosen = questions.search(rows, answer, worth, CONDITIONS_PER_RULE, _EFFORT)
            if chosen:
                found.append((value, -len(chosen), chosen))
        if not found:
            break
        *_, chosen = max(found)
        rows = rows & ~questions.meeting(chosen, rows)
        draft = _judged(questions, (*draft.chosen, chosen))
        best = min(best, draft)
    return best


def _pruned(questions: CandidateConditions, draft: _Draft) -> _Draft:
    """From the last rule to the first, drop each rule or condition that does not pay its way."""
    for place in reversed(range(len(draft.chosen))):
        before, (rule, *after) = draft.chosen[:place], draft.chosen[place:]
        parts = (part for size in range(len(rule)) for part in combinations(rule, size))
        lists = (tuple(filter(None, (*before, part, *after))) for part in parts)
        draft = min(draft, *(_judged(questions, chosen) for chosen in lists))
    return draft


def _judged(questions: CandidateConditions, chosen: tuple[tuple[int, ...], ...]) -> _Draft:
    met = [questions.meeting(rule, questions.rows) for rule in (*chosen, ())]
    weights = np.diff(questions.weigh(np.bitwise_or.accumulate(met)), axis=0, prepend=0)
    n = int(np.bitwise_count(questions.rows).sum())
    mistakes = n * max(1 - weights.max(axis=1).sum() / weights.sum(), 0)
    length = sum(map(len, chosen))
    score = mistakes + math.sqrt(mistakes * length) / 2 + length * math.log2(n) / 6
    return _Draft(score, chosen, weights.argmax(axis=1).tolist())


def _purity(imagined: float, share: float, right: Floats, wrong: Floats) -> Floats:
    """The log-odds that a rule is right, after adding some imagined rows of the usual mix."""
    return np.log((right + imagined * share) / (wrong + imagined * (1 - share)))
