"""Growing a teacher: smooth effects first, then the steps and combinations that beat luck."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial

import numpy as np

from paclearn.learners.logistic import Outcome
from paclearn.learners.scorecard.columns import Variable, fewest_rows
from paclearn.learners.scorecard.form import MOST_COMBINATIONS, Form
from paclearn.learners.scorecard.rules import (
    Atoms,
    Rule,
    any_holds,
    columns_of,
    cover,
    placed,
    rows_of,
    sharp_steps,
    sign_of,
)
from paclearn.learners.scorecard.teacher import Survivors, Teacher

FREE_COMBINATIONS = 30
SETTLED = 0.02
"""With less than this share of the deviance left, the labels have no luck to smooth away."""
_FOLDS = 3
_FEW_MISTAKES = 50
_TELLING = 4.0
"""What a column's smooth effect must be worth for it to be searched for a step."""
_ROWS_PER_EXACT_RULE = 50
_LEAST_GAIN = 0.002
"""The share of the deviance that a rule must save, however sure it is."""


def best_teacher(
    columns: Sequence[Variable], outcome: Outcome, form: Form
) -> tuple[Teacher, float]:
    """The teacher for a card of this form, and its error on new rows."""
    teacher, classes = Teacher(columns, outcome).fit(), len(outcome.y)
    if not form.admits(column.feature for column in columns):
        columns = Survivors(teacher, form, 0, math.inf).columns
        teacher = Teacher(columns, outcome).fit()
    search, before = _Search(teacher, columns, form), teacher.unexplained
    if form.max_conditions == 3 or (classes > 1 and form.max_conditions is None):
        full = search.grow(teacher, 3, form.max_terms or int(FREE_COMBINATIONS * classes**0.4))
    else:
        full = search.grow(teacher, form.max_conditions or 2, MOST_COMBINATIONS)
    if outcome.link == "identity" and teacher.unexplained > SETTLED:
        teacher.tame()
        search.drop_idle(teacher)
    error, left = teacher.error(), teacher.unexplained
    if not outcome.is_binary or form.rising or form.falling or not columns:
        return teacher, error
    rivals: list[tuple[Teacher, float]] = []
    crowded = teacher.combinations >= MOST_COMBINATIONS and left < 0.75 * before
    # Rules that would mend many mistakes show as more combinations than there was room for.
    hinted = teacher.combinations and (full or error * len(outcome.weights) < _FEW_MISTAKES)
    if crowded or left < (0.7 if hinted else 0.25):
        rivals += search.covers(teacher.given, error)
    if crowded and form.max_conditions is None and not any(one[1] <= error / 4 for one in rivals):
        search.grow(freer := copy(teacher), 3, FREE_COMBINATIONS)
        # Each rule was picked for these rows, and may have mended a mistake by luck.
        if (unseen := freer.error() + len(freer.rules) / len(outcome.weights)) < error / 2:
            rivals.append((freer, unseen))
    return min(rivals, key=lambda rival: rival[1], default=(teacher, error))


class _Search:
    """Looks for rules on some columns, most closely on those that a smooth teacher needs most."""

    def __init__(self, smooth: Teacher, columns: Sequence[Variable], form: Form) -> None:
        fit = smooth.posterior()
        worths = {owner: fit.worth(terms) for owner, terms in smooth.terms().items()}
        columns = sorted(columns, key=lambda one: -worths.get(one, 0))
        self.questions, self.form = Atoms(columns), form
        fine = (one for one in columns[:10] if one.is_ordered and len(one.distinct) > 8)
        self.stepped = [one for one in fine if worths.get(one, 0) > _TELLING and len(fit.beta) == 1]

    def grow(self, teacher: Teacher, conditions: int, most: int) -> bool:
        """Add the rules that pay, in rounds; say whether any was left out for lack of room."""
        full = False
        for turn in range((8 if len(teacher.beta) == 1 else 5) if most > MOST_COMBINATIONS else 3):
            room = most - teacher.combinations
            found: list[tuple[float, Rule]] = []
            for code in np.argsort(-np.abs(teacher.residuals).sum(axis=1), kind="stable")[:26]:
                sums = teacher.residuals[code], teacher.curvatures[code]
                offers = [step for column in self.stepped for step in sharp_steps(column, *sums)]
                if room > 0 and conditions > 1:
                    offers += self.questions.proposals(*sums, conditions, additive=True)
                found += self._paying(teacher, code, offers)
            rules = list(dict.fromkeys(rule for _, rule in sorted(found, key=lambda one: -one[0])))
            combinations = [rule for rule in rules if len(columns_of(rule)) > 1]
            waiting = combinations[min(room, max(most // 4, 2)) :]
            full |= len(combinations) > room
            if not (rules := [rule for rule in rules if rule not in waiting]):
                break
            teacher.add(rules).fit(2 if turn else 3)
            self.drop_idle(teacher)
            if turn and teacher.combinations >= most:
                break
        return full

    def _paying(
        self, teacher: Teacher, code: int, offers: list[Rule]
    ) -> Iterator[tuple[float, Rule]]:
        """The offers that gain more than their price, each allowing for those before it."""
        signed = {rule: sign for rule in offers if (sign := sign_of(rule, self.form)) is not None}
        if not signed:
            return
        offers, signs = list(signed), np.array(list(signed.values()))
        holds = np.array([rows_of(rule) for rule in offers], dtype=np.float32)
        slopes, fresh = teacher.gains(holds, code)
        prices = np.array([self.questions.price(rule) for rule in offers])
        prices = np.maximum(prices, _LEAST_GAIN * teacher.deviance / len(teacher.beta) ** 2)
        sizes, fewest = holds.sum(axis=1), fewest_rows(holds.shape[1])
        prices[sizes < fewest] = np.inf
        # A few rows with large residuals gain much by luck.
        own = holds @ np.array([teacher.residuals[code] ** 2, teacher.curvatures[code]]).T + 1
        prices *= (own[:, 0] / own[:, 1]).clip(1)
        first = 0.0
        while True:
            gains = slopes**2 / fresh.diagonal().clip(1e-9) * (slopes * signs >= 0)
            # Of corners that gain alike, the smallest is the exception that a reader expects.
            best = int((gains * (1 - 0.1 * sizes / holds.shape[1]) - prices).argmax())
            if gains[best] <= max(prices[best], first / 4):
                return
            first, prices[best] = first or gains[best], np.inf
            costs = teacher.costs(holds[best], code, slopes[best] / fresh[best, best])
            rule = placed(offers[best], costs, 2.0)
            if rule not in teacher.rules and _has_rows(rule, fewest):
                yield float(gains[best]), rule
            pull = fresh[best] / fresh[best, best]
            slopes, fresh = slopes - pull * slopes[best], fresh - np.outer(pull, fresh[best])

    def drop_idle(self, teacher: Teacher) -> None:
        """Drop the rules that later ones have made idle."""
        fit, prices = teacher.posterior(), [self.questions.price(rule) for rule in teacher.rules]
        first = len(fit.free) - len(prices)
        while prices and (shares := fit.worths()[first:] / prices).min() <= 0.3:
            fit.pin(first + int(shares.argmin()))
        teacher.keep(fit)

    def covers(self, outcome: Outcome, error: float) -> Iterator[tuple[Teacher, float]]:
        """Teachers of rules alone, where those halve the error, or are few and do no worse."""
        weights, n, conditions = outcome.weights, len(outcome.weights), self.form.max_conditions
        most = MOST_COMBINATIONS if conditions == 2 else FREE_COMBINATIONS
        most = min(most, self.form.max_terms or most, n // 20 + 1)
        found = partial(cover, self.questions, most, conditions or 3)
        for wanted in (outcome.y[0] > 0.5, outcome.y[0] < 0.5):
            rules = found(wanted, weights, error / 2 * weights.sum())
            longest = max((len(columns_of(rule)) for rule in rules), default=0)
            short = len(rules) <= MOST_COMBINATIONS and longest < 3
            bar = error if short or conditions == 3 else error / 2
            seen, unseen = np.average(any_holds(rules) != wanted, weights=weights), 0.0
            if not rules or seen > bar / 2:
                continue
            # With this many rows for each rule, and few cuts to move, a flawless cover is no luck.
            uncut = error > 0 and all(atom.test != "from" for rule in rules for atom in rule)
            if seen or n < _ROWS_PER_EXACT_RULE * len(rules) or not (short or uncut):
                for fold in np.arange(n) % _FOLDS == np.arange(_FOLDS)[:, None]:
                    wrong = any_holds(found(wanted, weights * ~fold, math.inf)) != wanted
                    unseen += np.average(wrong & fold, weights=weights)
            if unseen <= bar + short / n:
                rival = Teacher([], outcome).add(rules).fit()
                yield rival, min(float(unseen), bar) + 1e-9 * len(rules)


def _has_rows(rule: Rule, fewest: int) -> bool:
    """Whether enough rows meet a rule, and enough fail each atom alone, to speak for that atom."""
    near = ((*rule[:at], atom.opposite, *rule[at + 1 :]) for at, atom in enumerate(rule))
    return all(np.count_nonzero(rows_of(one)) >= fewest for one in (rule, *near))
