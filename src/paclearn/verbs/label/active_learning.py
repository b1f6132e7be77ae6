"""Learning from chosen rows, and certifying on a random audit sample."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.features.encoder import Encoder, Inputs
from paclearn.holdout.task import Task
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Fit
from paclearn.proof.evidence import Evidence, Mistakes, RunningMistakes
from paclearn.tables import Labels, Table, label_key
from paclearn.verbs.label.asking import Answer
from paclearn.verbs.label.learner import Tutor

_MOST_CANDIDATES = 10_000
_RANDOM_START = 10
_PLANNED_SHARE = 0.7


class Lesson(NamedTuple):
    """A model, the rows it learnt from, the audit's evidence, and the share of delta for it."""

    training: Table
    encoder: Encoder
    fit: Fit
    evidence: Evidence
    share: float


class ActiveLearning:
    """Asks about audit rows and chosen rows in a fixed rhythm, so it can stop at any moment.

    Assumes that the pool's rows are independent draws from one source. The audit rows are set
    aside first, and neither they nor their labels reach a model. The user sees their labels and
    may then stop or go on, so delta is divided among all the models that could be certified: most
    for the exact test at the ``planned`` budget, and the rest among models at fixed numbers of
    chosen rows, each with a bound that holds however many audit rows have been labelled.
    """

    def __init__(
        self,
        task: Task[Labels],
        pool: Table,
        audit: float,
        planned: int,
        seed: int,
        max_terms: int | None,
    ) -> None:
        if len(pool) < 2:
            raise InputError(f"{pool.name} needs a row to learn from, and another to certify on.")
        order = np.random.default_rng([seed, 4]).permutation(len(pool))
        reserved = min(max(math.floor(audit * len(pool)), 1), len(pool) - 1)
        self.audit_rows, self.candidates = order[:reserved], order[reserved:][:_MOST_CANDIDATES]
        self.planned = planned
        # Merge the two kinds of question by when each falls due.
        chosen_due = (np.arange(len(self.candidates)) + 0.5) / (1 - audit)
        due = np.append(np.arange(1, reserved + 1) / audit, chosen_due)
        self.audited = np.argsort(due, kind="stable") < reserved
        # In the file's order, as the encoder expects.
        self.rows = np.sort(self.candidates)
        encoder = task.encode(pool.take(self.rows).select(task.columns))
        self.pool = encoder.read(pool)
        visible = self.pool.take(self.rows).select(task.columns)
        self.tutor = Tutor(Inputs(visible, encoder), seed, max_terms)
        self._ranked: tuple[Sequence[Answer], Ints] = ((), self.candidates)

    def next_row(self, answers: Sequence[Answer]) -> int | None:
        """The next audit row, or the most doubted row that has not been asked about."""
        if len(answers) >= len(self.audited):
            return None
        chosen, audit = self._parted(answers)
        if self.audited[len(answers)]:
            return int(self.audit_rows[len(audit)])
        basis = chosen[: _stage(len(chosen), 1.05)[1]]
        if basis != self._ranked[0]:
            self._ranked = (basis, self._ranking(basis))
        asked = {answer.row for answer in chosen}
        return next(row for row in map(int, self._ranked[1]) if row not in asked)

    def lesson(self, answers: Sequence[Answer]) -> Lesson:
        """Learn the model that these answers allow, and test it on the audit rows."""
        chosen, audit = self._parted(answers)
        as_planned = len(answers) == min(self.planned, len(self.audited))
        stage, used = _stage(len(chosen), 1.2)
        rows, y = self._labelled(chosen if as_planned else chosen[:used])
        if not len(rows) or not audit:
            raise InputError("There are too few labels for a model and its test. Give a few more.")
        fit = self.tutor.fit(rows, y)
        assert isinstance(fit.hypothesis, Classifier)
        decisions = fit.hypothesis.decide(self.pool.take(np.array([one.row for one in audit])))
        mistakes = sum(
            answer.label is None or label_key(answer.label) != label_key(y.names[decision])
            for answer, decision in zip(audit, decisions, strict=True)
        )
        # These shares add up to one, over the planned budget and all the stages.
        share = (
            _PLANNED_SHARE
            if as_planned
            else (1 - _PLANNED_SHARE) * 20 / ((stage + 20) * (stage + 21))
        )
        evidence = (Mistakes if as_planned else RunningMistakes)(mistakes, len(audit))
        return Lesson(
            self.pool.take(self.rows[rows]), self.tutor.pool.encoder, fit, evidence, share
        )

    def _parted(self, answers: Sequence[Answer]) -> tuple[list[Answer], list[Answer]]:
        kinds = list(zip(answers, self.audited, strict=False))
        return [one for one, audit in kinds if not audit], [one for one, audit in kinds if audit]

    def _labelled(self, chosen: Sequence[Answer]) -> tuple[Ints, Labels]:
        """The places in the tutor's pool of the rows that were not skipped, and their labels."""
        given = [answer for answer in chosen if answer.label is not None]
        if not given:
            return np.zeros(0, dtype=int), Labels(np.zeros(0, dtype=np.int32), ())
        labels = Labels.of(Table.from_columns({"label": [one.label for one in given]}), "label")
        return np.searchsorted(self.rows, [answer.row for answer in given]), labels

    def _ranking(self, basis: Sequence[Answer]) -> Ints:
        rows, y = self._labelled(basis)
        if len(basis) < _RANDOM_START or len(y.names) < 2:
            return self.candidates
        doubts = self.tutor.doubts(rows, y)[np.searchsorted(self.rows, self.candidates)]
        return self.candidates[np.argsort(doubts, kind="stable")]


def _stage(count: int, growth: float) -> tuple[int, int]:
    """The place and the size of the last of 1, 2, 3, ..., growing by a factor, within ``count``."""
    stage, size = 0, 1
    while (following := math.ceil(size * growth)) <= count:
        stage, size = stage + 1, following
    return stage, min(size, count)
