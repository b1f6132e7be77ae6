"""Searching for conjunctions, and for ordered lists of them, with the rows packed into bits."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from paclearn.arrays import Array, Bools, Floats
from paclearn.errors import InputError
from paclearn.features.base import Category, Feature
from paclearn.features.encoder import Inputs
from paclearn.model.learner import Fit
from paclearn.points.concept import MOST_RULES, Concept, ConceptRule
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.tables import Labels, Table

Worth: TypeAlias = Callable[[Floats, Floats], Floats]
"""Scores a rule by the rows that it gets right and wrong. It rises with one and falls with the
other."""

SEARCH_ROWS = 32_768
_MOST_CUTS = 2_048  # Over all the features.
_OVERHEAD = 80  # What scoring a candidate costs besides its words, in words.
DEFAULT_RULES = 30
CONDITIONS_PER_RULE = 3
_EFFORT = 150_000
_PATIENCE = 8  # Rules to add without a gain before giving up.
_CAUTIONS = (0.3, 0.06, 0.01, 1e-6)


class CandidateConditions:
    """Conditions, and for each the rows that meet it, as bits. Each class has its own words."""

    def __init__(self, asked: Iterable[tuple[Condition, Bools]], y: Labels) -> None:
        words = y.counts // 64 + 1
        self.starts = words.cumsum() - words
        order = np.argsort(y.codes, kind="stable")
        shifts = 64 * self.starts - (y.counts.cumsum() - y.counts)
        places = np.empty(len(y), dtype=np.intp)
        places[order] = np.arange(len(y)) + shifts[y.codes[order]]

        def packed(holds: Array | bool) -> Array:
            bits = np.zeros(64 * words.sum(), dtype=bool)
            bits[places] = holds
            return np.packbits(bits).view(np.uint64)

        answers = {condition: packed(holds) for condition, holds in asked}
        self.conditions, self.rows = [*answers], packed(True)
        self.masks = np.array([*answers.values()], dtype=np.uint64).reshape(-1, words.sum())
        self.prices = np.array(y.costs or [1.0] * len(y.names))

    @classmethod
    def about(cls, inputs: Inputs, y: Labels, rng: np.random.Generator) -> "CandidateConditions":
        """Ask about every category and blank, and about the cuts at which the class changes."""
        rows, count = np.arange(len(y)), min(len(y), SEARCH_ROWS)
        if inputs.weights is not None:  # A bit has no weight, so a heavy row is repeated.
            ends = inputs.weights.cumsum()
            rows = ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])
        elif count < len(y):
            rows = rng.choice(len(y), count, replace=False)
        table, y, features = inputs.table.take(rows), y.take(rows), inputs.encoder.features
        cuts = min(max(_MOST_CUTS // max(len(features), 1) // (1 + count // 500), 16), 256)
        return cls((one for feature in features for one in _ask(feature, table, y, cuts)), y)

    def weigh(self, rows: Array) -> Floats:
        """Price the rows of each class (last axis) in each set of rows."""
        counts = np.add.reduceat(np.bitwise_count(rows), self.starts, axis=-1, dtype=np.int32)
        return np.asarray(counts * self.prices)

    def meeting(self, chosen: Sequence[int], rows: Array) -> Array:
        """Keep the rows that meet all the chosen conditions."""
        return np.asarray(np.bitwise_and.reduce([rows, *self.masks[list(chosen)]]))

    def search(
        self, rows: Array, answer: int, worth: Worth, most: int, effort: int
    ) -> tuple[float, tuple[int, ...]]:
        """Find the shortest of the worthiest conjunctions of up to ``most`` conditions.

        Branches that could not win even if they shed every wrong row are cut. The search is exact
        while the rest fit in a beam, whose width is set to touch ``effort`` words at each depth.
        """
        width = max(effort // (self.masks.size + _OVERHEAD * (len(self.conditions) + 1)), 2)
        weights, others = self.weigh(rows), 1.0 * (np.arange(len(self.prices)) != answer)
        best = float(worth(weights[answer], weights @ others))
        winner: tuple[int, ...] = ()
        beam = [winner] if len(self.conditions) else []
        while beam:
            parents = rows & np.bitwise_and.reduce(self.masks[np.array(beam, np.intp)], axis=1)
            weights = self.weigh(self.masks & parents[:, None])
            right, wrong = weights[..., answer], weights @ others
            scores = worth(right, wrong)
            parent, last = divmod(int(scores.argmax()), len(self.conditions))
            if scores[parent, last] > best + 1e-9:
                best, winner = float(scores[parent, last]), (*beam[parent], last)
            if len(beam[0]) + 1 == most:
                break
            before = self.weigh(parents[:, None]) @ others
            hopeful = np.flatnonzero((worth(right, 0 * wrong) > best + 1e-9) & (wrong < before))
            promise = np.sqrt(right.flat[hopeful]) - np.sqrt(wrong.flat[hopeful])
            children: dict[tuple[int, ...], None] = {}
            for child in hopeful[np.argsort(-promise, kind="stable")]:
                parent, last = divmod(int(child), len(self.conditions))
                children[tuple(sorted((*beam[parent], last)))] = None
                if len(children) == width:
                    break
            beam = list(children)
        return best, winner

    def worded(self, chosen: Sequence[int]) -> tuple[Condition, ...]:
        """Return the chosen conditions, with those on one feature joined where they can be."""
        joined: list[Condition] = []
        for condition in (self.conditions[index] for index in sorted(chosen)):
            match joined[-1:], condition:
                case [Between() as last], Between() if last.feature == condition.feature:
                    lows = [end for end in (last.low, condition.low) if end is not None]
                    highs = [end for end in (last.high, condition.high) if end is not None]
                    low, high = max(lows, default=None), min(highs, default=None)
                    joined[-1] = Between(last.feature, low, high)
                case [Among(column, before, True)], Among(same, values, True) if same == column:
                    joined[-1] = Among(column, before + values, negated=True)
                case _:
                    joined.append(condition)
        return tuple(joined)


def cut_between(below: float, above: float, digits: int = 1) -> float:
    """Round the midpoint of two values to ``digits`` digits, or more if that strays far from it.

    Between whole numbers, the cut is whole too.

    >>> cut_between(0.121, 0.203), cut_between(0.121, 0.203, 5), cut_between(1, 2)
    (0.16, 0.162, 2.0)
    """
    below, above = float(below), float(above)
    middle, leeway = below / 2 + above / 2, above / 4 - below / 4
    roundings = (float(f"{middle:.{kept}g}") for kept in range(digits, 18))
    cut = next(one for one in roundings if abs(one - middle) <= leeway)
    if below.is_integer() and above.is_integer():
        cut = float(math.ceil(cut))
    return cut if below < cut <= above else above


def _ask(feature: Feature, table: Table, y: Labels, most: int) -> Iterator[tuple[Condition, Bools]]:
    values = feature.values(table)
    known = ~np.isnan(values)
    if not known.all():
        yield from ((Blank(feature), ~known), (Blank(feature, negated=True), known))
    if isinstance(feature, Category):
        for negated in (False, True):
            for code, level in enumerate(feature.levels):
                yield Among(feature.column, (level,), negated), (values == code) != negated
        return
    distinct, places = np.unique(values[known], return_inverse=True)
    codes = y.codes[known]
    some = np.zeros(len(distinct), dtype=codes.dtype)
    some[places] = codes
    mixed = np.bincount(places, codes != some[places], len(distinct)) > 0
    gaps = np.flatnonzero((some[1:] != some[:-1]) | mixed[1:] | mixed[:-1])
    if len(gaps) > most:
        gaps = gaps[np.linspace(0, len(gaps) - 1, most).astype(int)]
    for gap in gaps:
        cut = cut_between(distinct[gap], distinct[gap + 1])
        yield Between(feature, cut), values >= cut
        yield Between(feature, None, cut), values < cut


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
