"""Growing a teacher: smooth effects first, then the steps and combinations that beat luck."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from paclearn.arrays import Floats
from paclearn.learners import logistic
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
    sharpest_step,
    sign_of,
)
from paclearn.learners.scorecard.teacher import Teacher

FREE_COMBINATIONS = 30
SETTLED = 0.02
"""With less than this share of the deviance left, the labels have no luck to smooth away."""
_FOLDS = 3
_CONTRARY_PRICE = 5.0
_REDRAWS = 20
_ROWS_PER_EXACT_RULE = 50
_LEAST_GAIN = 0.002
"""The share of the deviance that a rule must save, however sure it is."""


def smooth_teacher(columns: Sequence[Variable], outcome: Outcome, rounds: int = 6) -> Teacher:
    """Fit each column's own effect, in as much detail as the rows and the time allow."""
    outcome = replace(
        outcome, y=outcome.y.astype(np.float32), weights=outcome.weights.astype(np.float32)
    )
    # The rows that tell anything: those outside the commonest class, or above 0.
    telling = int(np.count_nonzero(outcome.y))
    if outcome.link == "logit":
        counts = outcome.y.sum(axis=1)
        telling = int(len(outcome.weights) - max(counts.max(), len(outcome.weights) - counts.sum()))
    room = 500 / len(outcome.y) ** 0.3 / (len(columns) + 1)
    teacher = Teacher(columns, outcome, int(min(max(telling ** (1 / 3), 4), 12, max(room - 1, 2))))
    teacher.fit(rounds)
    return teacher


def best_teacher(
    columns: Sequence[Variable], outcome: Outcome, form: Form
) -> tuple[Teacher, float]:
    """The teacher for a card of this form, and its error on new rows."""
    teacher = smooth_teacher(columns, outcome)
    if not form.admits(column.feature for column in columns):
        columns = Survivors(teacher, form, 0, math.inf).columns
        teacher = smooth_teacher(columns, outcome)
    worths = {
        one: logistic.worth(teacher.beta, teacher.inverse, at)
        for one, at in teacher.terms().items()
    }
    columns = sorted(columns, key=lambda one: -worths.get(one, 0))
    questions, before = Atoms.about(columns), teacher.unexplained
    classes = len(outcome.y)
    if form.max_conditions == 3 or (classes > 1 and form.max_conditions is None):
        most = form.max_terms or int(FREE_COMBINATIONS * classes**0.4)
        _grow(teacher, columns, questions, form, 3, most)
    else:
        _grow(teacher, columns, questions, form, form.max_conditions or 2, MOST_COMBINATIONS)
    if outcome.link == "identity" and teacher.unexplained > SETTLED:
        teacher.tame()
        _drop_idle(teacher, questions)
    error = teacher.error()
    if outcome.link != "logit" or classes > 1 or form.rising or form.falling or not columns:
        return teacher, error
    rivals: list[tuple[Teacher, float]] = []
    crowded = teacher.combinations >= MOST_COMBINATIONS and teacher.unexplained < 0.75 * before
    if crowded or teacher.unexplained < (0.7 if teacher.combinations else 0.25):
        rivals += _covers(questions, teacher, form, error)
    if crowded and form.max_conditions is None and not any(one[1] <= error / 4 for one in rivals):
        freer = copy(teacher)
        _grow(freer, columns, questions, form, 3, FREE_COMBINATIONS)
        # Each rule was picked for these rows, and may have mended a mistake by luck.
        if (unseen := freer.error() + len(freer.rules) / len(outcome.weights)) < error / 2:
            rivals.append((freer, unseen))
    return min(rivals, key=lambda rival: rival[1], default=(teacher, error))


def _grow(
    teacher: Teacher,
    columns: list[Variable],
    questions: Atoms,
    form: Form,
    conditions: int,
    most: int,
) -> None:
    """Add rules in rounds. Each round offers some to every class, and takes those that pay."""
    classes = len(teacher.beta)
    for turn in range((8 if classes == 1 else 5) if most > MOST_COMBINATIONS else 3):
        room = most - teacher.combinations
        found: list[tuple[float, Rule]] = []
        needy = np.argsort(-np.abs(teacher.residuals).sum(axis=1), kind="stable")[:26]
        for code in needy:
            sums = teacher.residuals[code], teacher.curvatures[code]
            steps = [
                sharpest_step(one, *sums)
                for one in columns[:10]
                if one.is_ordered and len(one.distinct) > 8 and classes == 1
            ]
            offers = [step for gain, step in steps if gain > 5]
            if room > 0 and conditions > 1:
                offers += questions.proposals(*sums, conditions, additive=True)
            found += _paying(teacher, code, offers, questions, form)
        found.sort(key=lambda one: -one[0])
        rules, quota = [], min(room, max(most // 4, 2))
        for rule in dict.fromkeys(rule for _, rule in found):
            if len(columns_of(rule)) == 1 or (quota := quota - 1) >= 0:
                rules.append(rule)
        if not rules:
            return
        teacher.add(rules)
        teacher.fit(3 if not turn else 2)
        _drop_idle(teacher, questions)


def _paying(
    teacher: Teacher, code: int, offers: list[Rule], questions: Atoms, form: Form
) -> Iterator[tuple[float, Rule]]:
    """The offers that gain more than their price, each allowing for those before it."""
    offers = [rule for rule in offers if sign_of(rule, form) is not None]
    if not offers:
        return
    holds = np.array([rows_of(rule) for rule in offers])
    slopes, fresh = teacher.gains(holds, code)
    signs = np.array([sign_of(rule, form) for rule in offers])
    prices = np.array([questions.price(rule) for rule in offers])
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
        rule = _placed(teacher, code, offers[best], slopes[best] / fresh[best, best])
        if _has_rows(rule, fewest) and rule not in teacher.rules:
            yield float(gains[best]), rule
        pull = fresh[best] / fresh[best, best]
        slopes, fresh = slopes - pull * slopes[best], fresh - np.outer(pull, fresh[best])


def _has_rows(rule: Rule, fewest: int) -> bool:
    """Whether enough rows meet a rule, and enough fail each atom alone, to speak for that atom."""
    near = ((*rule[:at], atom.opposite, *rule[at + 1 :]) for at, atom in enumerate(rule))
    return all(np.count_nonzero(rows_of(one)) >= fewest for one in (rule, *near))


def _placed(teacher: Teacher, code: int, rule: Rule, points: float) -> Rule:
    """Move a new rule's cuts to where they fit best, with the other terms making up for it."""
    holds, curvatures = rows_of(rule), teacher.curvatures[code]
    imitation = teacher.inverse[code] @ (teacher.design @ (holds * curvatures))
    shift = -points * (imitation.astype(np.float32) @ teacher.design)
    residuals = teacher.residuals[code] - curvatures * shift
    return placed(rule, points * (points * curvatures - 2 * residuals), 2.0)


def _drop_idle(teacher: Teacher, questions: Atoms) -> None:
    """Drop the rules that later ones have made idle."""
    while teacher.rules:
        terms = np.arange(len(teacher.kinds))[-len(teacher.rules) :]
        worths = (teacher.beta[:, terms] ** 2 / teacher.inverse[:, terms, terms]).sum(axis=0)
        shares = worths / [questions.price(rule) for rule in teacher.rules]
        if shares.min() > 0.3:
            return
        teacher.drop(terms[[shares.argmin()]])


def _covers(
    questions: Atoms, teacher: Teacher, form: Form, error: float
) -> Iterator[tuple[Teacher, float]]:
    """Teachers of rules alone, where those halve the error, or are few and do no worse."""
    outcome = teacher.given
    weights, n, conditions = outcome.weights, len(outcome.weights), form.max_conditions or 3
    most = min(form.max_terms or FREE_COMBINATIONS, FREE_COMBINATIONS, n // 20 + 1)
    if form.max_conditions == 2:
        most = min(most, MOST_COMBINATIONS)
    for wanted in (outcome.y[0] > 0.5, outcome.y[0] < 0.5):
        rules = cover(questions, wanted, weights, most, conditions, error / 2 * weights.sum())
        short = len(rules) <= MOST_COMBINATIONS and all(len(columns_of(one)) < 3 for one in rules)
        bar = error if short or form.max_conditions == 3 else error / 2
        seen = np.average(any_holds(rules) != wanted, weights=weights)
        if not rules or seen > bar / 2:
            continue
        unseen = 0.0
        # With this many rows for each rule, and few cuts to move, a flawless cover is no luck.
        firm = short or (error > 0 and all(atom.test != "from" for one in rules for atom in one))
        if seen or n < _ROWS_PER_EXACT_RULE * len(rules) or not firm:
            for fold in np.arange(n) % _FOLDS == np.arange(_FOLDS)[:, None]:
                others = cover(questions, wanted, weights * ~fold, most, conditions)
                unseen += np.average((any_holds(others) != wanted) & fold, weights=weights)
        if unseen <= bar + short / n:
            rival = Teacher([], outcome, 0)
            rival.add(rules)
            rival.fit(6)
            yield rival, min(float(unseen), bar) + 1e-9 * len(rules)


class Survivors:
    """What is left once each column and combination is worth its price, and few enough remain.

    The one that is missed least goes first, and ``beta`` makes up for those that have gone.
    """

    def __init__(self, teacher: Teacher, form: Form, price: float, most: float) -> None:
        self.teacher, self.price, self.terms = teacher, price, teacher.terms()
        self.beta, self.inverse = beta, inverse = teacher.beta.copy(), teacher.inverse.copy()
        # A column that pulls against its own rates is hard to defend, so it must be worth more.
        dearer = {
            column: max(_CONTRARY_PRICE - price, 0)
            for column in self.columns
            if len(beta) == 1
            and price
            and np.cov(self.scores(column), teacher.given.y, ddof=0)[0, 1] < 0
        }

        def worth(owner: Variable | Rule) -> float:
            extra = dearer.get(owner, 0) if isinstance(owner, Variable) else 0
            return logistic.worth(beta, inverse, self.terms[owner]) - extra

        worths = {owner: worth(owner) for owner in self.terms}
        while worths:
            weakest = min(worths, key=worths.__getitem__)
            # A worth mostly rises as others go, so only the least needs to be measured again.
            stale, worths[weakest] = worths[weakest], worth(weakest)
            if worths[weakest] > stale + 1e-3:
                continue
            read = [*self.columns, *(atom.column for rule in self.combinations for atom in rule)]
            if stale > price and len(worths) <= most and form.admits(one.feature for one in read):
                break
            logistic.pin(beta, inverse, self.terms.pop(weakest))
            del worths[weakest]

    @property
    def columns(self) -> list[Variable]:
        """The columns that keep an effect of their own."""
        return [owner for owner in self.terms if isinstance(owner, Variable)]

    @property
    def combinations(self) -> list[Rule]:
        """The rules on several columns."""
        return [owner for owner in self.terms if not isinstance(owner, Variable)]

    def scores(self, owner: Variable | Rule) -> Floats:
        """One survivor's part of each class's scores."""
        terms = self.terms[owner]
        return np.asarray(self.beta[:, terms].astype(np.float32) @ self.teacher.design[terms])

    def chosen(self, rng: np.random.Generator) -> tuple[tuple[str, float], ...]:
        """How often each column stays worth its price when the rows are redrawn, to first order."""
        teacher, shares = self.teacher, {}
        flips = rng.integers(2, size=(len(teacher.scores[0]), _REDRAWS), dtype=np.int8) * 2 - 1
        nudges = teacher.design @ (teacher.residuals[0][:, None] * flips)
        betas = self.beta[0][:, None] + self.inverse[0] @ nudges
        for column in self.columns:
            at = self.terms[column]
            worths = (betas[at] * np.linalg.solve(self.inverse[0][np.ix_(at, at)], betas[at])).sum(
                0
            )
            shares[column.feature.columns[0]] = float(np.mean(worths > self.price))
        return tuple(shares.items())
