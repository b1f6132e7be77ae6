"""Learning from chosen rows, and certifying on a random audit sample."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.holdout.goals import Finding
from paclearn.holdout.task import Entry, Task
from paclearn.model.hypothesis import Classifier
from paclearn.proof.certificate import claim
from paclearn.proof.evidence import Mistakes, RunningMistakes
from paclearn.tables import Labels, Table, label_key
from paclearn.verbs.label.asking import Answer
from paclearn.verbs.label.learner import Tutor
from paclearn.verbs.label.options import LabelOptions
from paclearn.wording import counted

_MOST_CANDIDATES = 10_000
_RANDOM_START = 10
_PLANNED_SHARE = 0.7


class ActiveLearning:
    """Asks about audit rows and chosen rows in a fixed rhythm, so it can stop at any moment.

    Assumes that the pool's rows are independent draws from one source. The audit rows are set
    aside first, and neither they nor their labels reach a model. The user sees their labels and
    may then stop or go on, so delta is divided among all the models that could be certified: most
    for the exact test at the ``planned`` budget, and the rest among models at fixed numbers of
    chosen rows, each with a bound that holds however many audit rows have been labelled.
    """

    def __init__(
        self, task: Task[Labels], pool: Table, request: LabelOptions, planned: int, seed: int
    ) -> None:
        if len(pool) < 2:
            raise InputError(f"{pool.name} needs a row to learn from, and another to certify on.")
        self.task, self.request, self.planned = task, request, planned
        audit = request.audit or 1 / 3
        order = np.random.default_rng([seed, 4]).permutation(len(pool))
        reserved = min(max(math.floor(audit * len(pool)), 1), len(pool) - 1)
        self.audit_rows, self.candidates = order[:reserved], order[reserved:][:_MOST_CANDIDATES]
        # Merge the two kinds of question by when each falls due.
        chosen_due = (np.arange(len(self.candidates)) + 0.5) / (1 - audit)
        due = np.append(np.arange(1, reserved + 1) / audit, chosen_due)
        self.audited = np.argsort(due, kind="stable") < reserved
        self.rows = np.sort(self.candidates)  # In the file's order, as the encoder expects.
        self.places = np.searchsorted(self.rows, self.candidates)
        encoder = task.encode(pool.take(self.rows).select(task.columns))
        self.pool = encoder.read(pool)
        visible = self.pool.take(self.rows).select(task.columns)
        self.tutor = Tutor(Inputs(visible, encoder), seed, request.max_terms)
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

    def entry(self, answers: Sequence[Answer]) -> Entry:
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
        otherwise = (1 - _PLANNED_SHARE) * 20 / ((stage + 20) * (stage + 21))
        weight = _PLANNED_SHARE if as_planned else otherwise
        share = self.request.share.weighted(weight, "the moment of stopping")
        evidence = (Mistakes if as_planned else RunningMistakes)(mistakes, len(audit))
        quantity = self.task.goal.loss.quantity(self.task.unit.rows)
        made = claim(quantity, evidence, share, self.request.max_error)
        procedure = (
            f"trained on {counted(len(rows), 'chosen row')} and tested on a random "
            f"{len(audit):,}, with the freedom to stop at any moment paid for"
        )
        training, encoder = self.pool.take(self.rows[rows]), self.tutor.pool.encoder
        return Entry(training, encoder, fit, Finding(fit.hypothesis, (made,)), procedure)

    def _parted(self, answers: Sequence[Answer]) -> tuple[list[Answer], list[Answer]]:
        kinds = list(zip(answers, self.audited, strict=False))
        return [one for one, audit in kinds if not audit], [one for one, audit in kinds if audit]

    def _labelled(self, chosen: Sequence[Answer]) -> tuple[Ints, Labels]:
        """The places in the tutor's pool of the rows that were not skipped, and their labels."""
        cells = pl.Series([answer.label for answer in chosen], dtype=pl.String)
        y = Labels.of(Table.from_columns({"label": cells}), "label")
        given = np.flatnonzero(y.codes >= 0)
        return np.searchsorted(self.rows, [answer.row for answer in chosen])[given], y.take(given)

    def _ranking(self, basis: Sequence[Answer]) -> Ints:
        rows, y = self._labelled(basis)
        if len(basis) < _RANDOM_START or len(y.names) < 2:
            return self.candidates
        return self.candidates[np.argsort(self.tutor.doubts(rows, y)[self.places], kind="stable")]


def _stage(count: int, growth: float) -> tuple[int, int]:
    """The place and the size of the last of 1, 2, 3, ..., growing by a factor, within ``count``."""
    stage, size = 0, 1
    while (following := math.ceil(size * growth)) <= count:
        stage, size = stage + 1, following
    return stage, min(size, count)
