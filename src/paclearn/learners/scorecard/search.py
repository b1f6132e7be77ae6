"""Growing a teacher: smooth effects first, then the steps and combinations that beat luck."""

import math
from collections.abc import Iterator, Sequence
from copy import copy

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
    sharpest_step,
    sign_of,
)
from paclearn.learners.scorecard.teacher import Survivors, Teacher

FREE_COMBINATIONS = 30
SETTLED = 0.02
"""With less than this share of the deviance left, the labels have no luck to smooth away."""
_ROUNDS = 6
_FOLDS = 3
_ROWS_PER_EXACT_RULE = 50
_LEAST_GAIN = 0.002
"""The share of the deviance that a rule must save, however sure it is."""


def best_teacher(
    columns: Sequence[Variable], outcome: Outcome, form: Form
) -> tuple[Teacher, float]:
    """The teacher for a card of this form, and its error on new rows."""
    teacher = Teacher(columns, outcome).fit(_ROUNDS)
    if not form.admits(column.feature for column in columns):
        columns = Survivors(teacher, form, 0, math.inf).columns
        teacher = Teacher(columns, outcome).fit(_ROUNDS)
    fit = teacher.posterior()
    worths = {owner: fit.worth(terms) for owner, terms in teacher.terms().items()}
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
    fit, prices = teacher.posterior(), [questions.price(rule) for rule in teacher.rules]
    first = len(fit.free) - len(prices)
    while prices and (shares := fit.worths()[first:] / prices).min() <= 0.3:
        fit.pin(first + int(shares.argmin()))
    teacher.keep(fit)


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
            rival = Teacher([], outcome)
            rival.add(rules)
            yield rival.fit(6), min(float(unseen), bar) + 1e-9 * len(rules)
