"""Item response models by marginal maximum likelihood (Bock and Aitkin, 1981)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.encoder import Inputs
from paclearn.features.identifiers import numbered
from paclearn.model.learner import Fit
from paclearn.tables import Labels, Table
from paclearn.tables.hashing import hash_numbers
from paclearn.verbs.skills.kernels import expect
from paclearn.verbs.skills.skills import ABILITIES, Skills, Traits, logistic

SLOPES = (0.1, 4.0)
_INTERCEPTS = (-15.0, 15.0)
# A prior steadies a question with few answers, and fades away by this many.
_ENOUGH_ANSWERS = 500
_PRIOR_PRECISIONS = np.array([[4.0], [0.25]])
_PRIOR_MEANS = np.array([[1.0], [0.0]])
_TOLERANCE = 1e-5
_MOST_CYCLES = 200
_PRIOR = np.exp(-0.5 * ABILITIES**2) / np.exp(-0.5 * ABILITIES**2).sum()


@dataclass(frozen=True)
class ItemResponses:
    """Learns `Skills`. Abilities are standard normal, and independent between topics.

    With one parameter every slope is 1 (the Rasch model). ``topics`` gives each question's.
    """

    student: str
    question: str
    parameters: int
    topics: Mapping[str, str]

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        wrong, right = y.names
        traits = self.traits(inputs.table, y.codes)
        return Fit(Skills(self.student, self.question, (wrong, right), traits))

    def traits(self, table: Table, right: Ints) -> Traits:
        """Fit the questions, then give each student their expected ability."""
        students, who = numbered(table, self.student)
        questions, what = numbered(table, self.question)
        named = [self.topics.get(question, "") for question in questions]
        topics, topic_of = np.unique(named, return_inverse=True)
        persons = who * len(topics) + topic_of[what]
        rows = np.argsort(persons, kind="stable")
        present = np.flatnonzero(sizes := np.bincount(persons))
        answers = _Responses(sizes[present], (2 * what + right)[rows], self.parameters)

        lines = _fixed_point(answers.improved, answers.first_lines())
        log_likelihood, _, moments = answers.expected(lines)
        moments = moments[answers.kinds]
        abilities = np.zeros((len(students) + 1, len(topics) + 1))
        doubts = np.ones_like(abilities)
        cells = np.divmod(present, len(topics))
        abilities[cells] = moments[:, 0]
        doubts[cells] = np.sqrt(np.maximum(moments[:, 1] - moments[:, 0] ** 2, 1e-4))
        slopes, difficulties = lines[0], -lines[1] / lines[0]
        return Traits(
            questions=questions,
            difficulties=np.append(difficulties, np.median(difficulties)),
            slopes=np.append(slopes, np.median(slopes)),
            topic_of=np.append(topic_of, 0 if len(topics) == 1 else -1),
            topics=tuple(topics.tolist()),
            students=students,
            abilities=abilities,
            doubts=doubts,
            answers=len(rows),
            log_likelihood=float(log_likelihood),
        )


class _Responses:
    """Answers by person, as twice the question plus one if right.

    ``lines`` holds the slopes, then the intercepts, of the questions' log-odds against ability.
    Persons of one kind leave the same belief, so the first stands for all. In Rasch's model they
    need only the same questions and the same number right.
    """

    def __init__(self, sizes: Ints, outcomes: Ints, parameters: int) -> None:
        self.outcomes, self.parameters, ends = outcomes, parameters, sizes.cumsum()
        self.tallies = np.bincount(outcomes, minlength=(outcomes.max() | 1) + 1).reshape(-1, 2)
        marks = hash_numbers(np.arange(1.0, self.tallies.size + 1))
        if parameters == 1:
            marks[1::2] = marks[::2] + marks[1]
        sums = np.add.reduceat(marks[outcomes], ends - sizes)
        _, firsts, self.kinds = np.unique(sums, return_index=True, return_inverse=True)
        self.persons = np.column_stack(
            [(ends - sizes)[firsts], ends[firsts], np.bincount(self.kinds)]
        )
        fading = np.maximum(1 - self.tallies.sum(axis=1) / _ENOUGH_ANSWERS, 0)
        # A question that everyone gets right, or wrong, has no finite best line.
        self.precisions = _PRIOR_PRECISIONS * np.where(self.tallies.all(axis=1), fading, 1)

    def first_lines(self) -> Floats:
        odds = (self.tallies[:, 1] + 0.5) / (self.tallies[:, 0] + 0.5)
        return np.array([np.ones(len(odds)), 1.2 * np.log(odds)])

    def expected(self, lines: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood; the wrong and right answers at each ability; each kind's moments."""
        right = _chances(lines)
        chances = np.stack([1 - right, right], axis=1).reshape(-1, len(ABILITIES))
        counts, moments = np.zeros_like(chances), np.empty((len(self.persons), 2))
        total = expect(self.persons, self.outcomes, chances, _PRIOR, ABILITIES, counts, moments)
        # Those who stand for others may have got different questions right.
        return total + lines[1] @ (self.tallies[:, 1] - counts[1::2].sum(axis=1)), counts, moments

    def improved(self, lines: Floats) -> tuple[float, Floats]:
        """The objective at these lines, and the lines after a Newton step on expected counts."""
        log_likelihood, counts, _ = self.expected(lines)
        asked, chances = counts[::2] + counts[1::2], _chances(lines)
        surprise, spread = counts[1::2] - asked * chances, asked * chances * (1 - chances)
        pull = self.precisions * (lines - _PRIOR_MEANS)
        by_slope = surprise @ ABILITIES - pull[0]
        by_intercept = self.tallies[:, 1] - (asked * chances).sum(axis=1) - pull[1]
        of_intercept, mixed = spread.sum(axis=1) + self.precisions[1], spread @ ABILITIES
        slope_step = np.zeros(len(mixed))
        if self.parameters == 2:
            curvature = spread @ ABILITIES**2 + self.precisions[0] - mixed**2 / of_intercept
            slope_step = (by_slope - mixed * by_intercept / of_intercept) / curvature
            slope_step = np.clip(lines[0] + slope_step.clip(-0.5, 0.5), *SLOPES) - lines[0]
        intercept_step = ((by_intercept - mixed * slope_step) / of_intercept).clip(-1, 1)
        objective = log_likelihood - 0.5 * float((pull * (lines - _PRIOR_MEANS)).sum())
        return objective, _bounded(lines + np.array([slope_step, intercept_step]))


def _chances(lines: Floats) -> Floats:
    return logistic(np.outer(lines[0], ABILITIES) + lines[1][:, None]).clip(1e-9, 1 - 1e-9)


def _bounded(lines: Floats) -> Floats:
    return np.array([lines[0].clip(*SLOPES), lines[1].clip(*_INTERCEPTS)])


def _fixed_point(improved: Callable[[Floats], tuple[float, Floats]], lines: Floats) -> Floats:
    """Iterate, leaping ahead along each two steps (SQUAREM; Varadhan and Roland, 2008)."""
    for _ in range(_MOST_CYCLES):
        _, once = improved(lines)
        if np.abs(step := once - lines).max() < _TOLERANCE:
            return once
        reached, twice = improved(once)
        bend = twice - once - step
        leap = max(float(np.linalg.norm(step) / (np.linalg.norm(bend) + 1e-12)), 1.0)
        objective, ahead = improved(_bounded(lines + 2 * leap * step + leap**2 * bend))
        lines = ahead if objective >= reached else twice
    return lines
