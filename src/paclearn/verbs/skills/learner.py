"""Item response models by marginal maximum likelihood (Bock and Aitkin, 1981)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
from scipy.special import expit

from paclearn.arrays import Floats, Ints
from paclearn.features.encoder import Inputs
from paclearn.features.identifiers import numbered
from paclearn.learners.threads import one_blas_thread
from paclearn.model.learner import Fit
from paclearn.tables import Labels, Table
from paclearn.tables.hashing import hash_numbers
from paclearn.verbs.skills.skills import Skills, Traits

SLOPES = (0.1, 4.0)
_LOWEST, _HIGHEST = np.array([SLOPES, (-15.0, 15.0)]).T[:, :, None]
# A prior steadies a question with few answers, and fades away by this many.
_ENOUGH_ANSWERS = 500
_PRIOR_PRECISIONS = np.array([[4.0], [0.25]])
_PRIOR_MEANS = np.array([[1.0], [0.0]])
_TOLERANCE = 1e-5
_MOST_CYCLES = 200
_KINDS_AT_ONCE = 2048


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

    @one_blas_thread()
    def traits(self, table: Table, right: Ints) -> Traits:
        """Fit the questions, then give each student their expected ability."""
        students, who = numbered(table, self.student)
        questions, what = numbered(table, self.question)
        named = [self.topics.get(question, "") for question in questions]
        topics, topic_of = np.unique(named, return_inverse=True)
        shape = len(students) + 1, len(topics) + 1
        persons = who * shape[1] + topic_of[what]
        answers = _Responses(persons, math.prod(shape), 2 * what + right, self.parameters)
        lines = answers.best_lines()
        kinds = answers.kinds.reshape(shape)
        slopes, difficulties = lines[0], -lines[1] / lines[0]
        return Traits(
            questions=questions,
            difficulties=np.append(difficulties, median(difficulties.tolist())),
            slopes=np.append(slopes, median(slopes.tolist())),
            topic_of=np.append(topic_of, 0 if len(topics) == 1 else -1),
            topics=tuple(topics.tolist()),
            students=students,
            abilities=answers.means[kinds],
            doubts=np.sqrt(answers.variances.clip(1e-4))[kinds],
            answers=len(table),
            log_likelihood=answers.log_likelihood,
        )


class _Responses:
    """Each answer's person, and its outcome: twice the question, plus one if right.

    ``lines`` holds the slopes, then the intercepts, of the questions' log-odds against ability.
    Persons of one kind leave the same belief, so their average answers stand for all. In Rasch's
    model they need only the same questions and the same number right.
    """

    def __init__(self, persons: Ints, count: int, outcomes: Ints, parameters: int) -> None:
        self.parameters, width = parameters, (outcomes.max() | 1) + 1
        marks, sums = hash_numbers(np.arange(1.0, width + 1)), np.zeros(count, np.uint64)
        if parameters == 1:
            marks[1::2] = marks[::2] + marks[1]
        np.add.at(sums, persons, marks[outcomes])
        _, self.kinds, self.many = np.unique(sums, return_inverse=True, return_counts=True)
        kinds = self.kinds[persons]
        self.answers = _matrix(outcomes, kinds, (1 / self.many)[kinds], (width, len(self.many)))
        # Abilities lie on a grid, whose steps are about the least doubt that the answers can leave.
        information = self.answers.sum(axis=0).max() * (1 if parameters == 1 else 3) ** 2 / 4
        self.grid = np.linspace(-6, 6, min(int(11 * math.sqrt(2 + information)), 128))
        prior = np.exp(-0.5 * self.grid**2)
        self.powers = prior / prior.sum() * self.grid ** np.arange(3)[:, None]  # They give moments.
        self.wrong, self.right = (self.answers @ self.many).reshape(-1, 2).T
        fading = np.maximum(1 - (self.wrong + self.right) / _ENOUGH_ANSWERS, 0)
        # A question that everyone gets right, or wrong, has no finite best line.
        self.precisions = _PRIOR_PRECISIONS * np.where(self.wrong * self.right, fading, 1)

    def best_lines(self) -> Floats:
        """Iterate, leaping ahead along each two steps (SQUAREM; Varadhan and Roland, 2008)."""
        odds = (self.right + 0.5) / (self.wrong + 0.5)
        lines = np.array([np.ones(len(odds)), 1.2 * np.log(odds)])
        for cycle in range(_MOST_CYCLES + 1):
            _, once = self._improved(lines)
            if np.abs(step := once - lines).max() < _TOLERANCE or cycle == _MOST_CYCLES:
                break
            reached, twice = self._improved(once)
            bend = twice - once - step
            leap = max(float(np.linalg.norm(step) / (np.linalg.norm(bend) + 1e-12)), 1.0)
            far = (lines + 2 * leap * step + leap**2 * bend).clip(_LOWEST, _HIGHEST)
            objective, ahead = self._improved(far)
            lines = ahead if objective >= reached else twice
        return lines

    def _expected(self, chances: Floats) -> Floats:
        """Share the outcomes (second axis) among the abilities.

        Also set the ``log_likelihood``, and the ``means`` and ``variances`` of each kind's ability.
        """
        logs = np.log([1 - chances, chances]).transpose(1, 2, 0).reshape(len(chances), -1)
        counts = np.zeros_like(logs)
        tops, sums = np.empty(len(self.many)), np.empty((3, len(self.many)))
        for first in range(0, len(self.many), _KINDS_AT_ONCE):
            some = slice(first, first + _KINDS_AT_ONCE)
            beliefs = logs @ (answers := self.answers[:, some])
            beliefs -= beliefs.max(axis=0, out=tops[some])
            sums[:, some] = self.powers @ np.exp(beliefs, out=beliefs)
            beliefs *= self.many[some] / sums[0, some]
            counts += beliefs @ answers.T
        self.log_likelihood = float((tops + np.log(sums[0])) @ self.many)
        self.means = sums[1] / sums[0]
        self.variances = sums[2] / sums[0] - self.means**2
        return np.asarray(counts * self.powers[0, :, None])

    def _improved(self, lines: Floats) -> tuple[float, Floats]:
        """The objective at these lines, and the lines after a Newton step on expected counts."""
        chances = expit(self.grid[:, None] * lines[0] + lines[1]).clip(1e-9, 1 - 1e-9)
        counts = self._expected(chances)
        asked, grid = counts[:, ::2] + counts[:, 1::2], self.grid
        surprise, spread = counts[:, 1::2] - asked * chances, asked * chances * (1 - chances)
        pull = self.precisions * (lines - _PRIOR_MEANS)
        by_slope, by_intercept = grid @ surprise - pull[0], surprise.sum(axis=0) - pull[1]
        of_intercept, mixed = spread.sum(axis=0) + self.precisions[1], grid @ spread
        step = np.zeros_like(lines)
        if self.parameters == 2:
            curvature = grid**2 @ spread + self.precisions[0] - mixed**2 / of_intercept
            wanted = (by_slope - mixed * by_intercept / of_intercept) / curvature
            step[0] = np.clip(lines[0] + wanted.clip(-0.5, 0.5), *SLOPES) - lines[0]
        step[1] = ((by_intercept - mixed * step[0]) / of_intercept).clip(-1, 1)
        # That step hardly moves all the questions at once, since the abilities follow them.
        settled = self.many @ (1 - self.variances) + lines[0] ** 2 @ self.precisions[1]
        shift = lines[0] @ by_intercept * (1 / settled - 1 / (lines[0] ** 2 @ of_intercept))
        step[1] += lines[0] * np.clip(shift, -0.5, 0.5)
        objective = self.log_likelihood - 0.5 * float((pull * (lines - _PRIOR_MEANS)).sum())
        return objective, (lines + step).clip(_LOWEST, _HIGHEST)


def _matrix(rows: Ints, columns: Ints, values: Floats, shape: tuple[int, int]) -> Any:
    """Sums of values, in a sparse array only if that repays its import."""
    if (size := math.prod(shape)) <= max(8 * len(values), 100_000):
        return np.bincount(rows + shape[0] * columns, values, size).reshape(shape, order="F")
    from scipy.sparse import csc_array

    return csc_array((values, (rows, columns)), shape)
