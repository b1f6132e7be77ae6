"""Learning from the rows that teach most, and certifying on a random audit sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.features.base import Category
from paclearn.features.encoder import Inputs
from paclearn.holdout.goals import Finding
from paclearn.holdout.task import Entry, Task
from paclearn.learners.logistic import Outcome, covariances, solve
from paclearn.learners.scorecard import ScorecardLearner
from paclearn.learners.threads import one_blas_thread
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Fit
from paclearn.proof.certificate import claim
from paclearn.proof.evidence import Mistakes, RunningMistakes
from paclearn.tables import Labels, Table, label_key
from paclearn.verbs.label.asking import Answer
from paclearn.verbs.label.options import LabelOptions
from paclearn.wording import counted

_MOST_CANDIDATES = 10_000
_RANDOM_START = 10
_PLANNED_SHARE = 0.7
_LANDMARKS = 100
_CURVE_SCALE = 3.0
_FIRMNESS = 0.5
_CONSTANT = 5.0  # A large constant column spares its weight most of the penalty.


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


@dataclass(frozen=True, eq=False)
class Tutor:
    """A smooth model of a pool, which picks rows to ask about and then teaches a scorecard.

    Rows picked for their doubt are nearly all close calls, on which a scorecard learns poorly. So
    the scorecard learns from the whole pool, labelled by the smooth model. For free text, the text
    learner does both jobs.
    """

    pool: Inputs
    seed: int
    max_terms: int | None = None

    @one_blas_thread()
    def doubts(self, rows: Ints, y: Labels) -> Floats:
        """Each pool row's distance from a border, given these labels of at least two classes."""
        if self.pool.encoder.texts:
            hypothesis = self._text_fit(rows, y, None).hypothesis
            assert isinstance(hypothesis, Classifier)
            return hypothesis.doubts(self.pool.table)
        scores, axes, design = self._smooth_fit(rows, y)
        top = np.sort(scores, axis=1)
        leads = top[:, -1] - top[:, -2]
        # Divide by each lead's standard error, so that rows unlike any labelled one are doubted.
        weighted, eye = design * (0.5 / np.cosh(leads[rows].clip(0, 50) / 2)), np.eye(len(design))
        known = (1 + 1e-9) * eye - np.linalg.inv(_FIRMNESS * weighted @ weighted.T + eye)
        settled = self._view @ (axes @ np.linalg.cholesky(known)).astype(np.float32)
        return np.asarray(leads / np.sqrt((self._lengths - np.vecdot(settled, settled)).clip(1e-6)))

    @one_blas_thread()
    def fit(self, rows: Ints, y: Labels) -> Fit:
        """Learn the final model from the labels of these rows of the pool."""
        if self.pool.encoder.texts:
            return self._text_fit(rows, y, self.max_terms)
        taught = self._smooth_fit(rows, y)[0].argmax(axis=1).astype(np.int32)
        taught[rows] = y.codes
        rng = np.random.default_rng(self.seed)
        card = ScorecardLearner(self.max_terms).fit(self.pool, Labels(taught, y.names), rng)
        # Its curve and its cross-validation are against the smooth model, not the truth.
        return Fit(card.hypothesis)

    def _text_fit(self, rows: Ints, y: Labels, max_terms: int | None) -> Fit:
        from paclearn.learners.text import TextLearner

        return TextLearner(max_terms).fit(self.pool.take(rows), y, np.random.default_rng(self.seed))

    def _smooth_fit(self, rows: Ints, y: Labels) -> tuple[Floats, Floats, Floats]:
        """Each pool row's score for each class, by ridge logistic regression.

        Also return axes that span the labelled rows, which may be far fewer than the terms, and
        those rows on them.
        """
        axes, design = np.linalg.qr(self._view[rows].T.astype(float))
        wanted = (y.codes == np.arange(len(y.names))[:, None]).astype(float)
        outcome = Outcome(wanted, np.ones(len(rows)), "logit")
        variances, start = np.full(len(design), _FIRMNESS / 2), np.zeros((len(wanted), len(design)))
        first = covariances((design @ design.T / 4)[None], variances)
        beta = solve(design, outcome, variances, start, first, steps=200)
        return self._view @ (axes @ beta.T).astype(np.float32), axes, design

    @cached_property
    def _lengths(self) -> Floats:
        return np.asarray(np.vecdot(self._view, self._view))

    @cached_property
    def _view(self) -> Floats:
        """Each number as it is and by its rank, each category, and bumps for curved borders."""
        terms: list[Array] = []
        for feature in self.pool.encoder.features:
            values = feature.values(self.pool.table)
            if isinstance(feature, Category):
                terms += [values == code for code in range(len(feature.levels))]
            else:
                terms.append(np.nan_to_num(values))
            terms += [blank] if (blank := np.isnan(values)).any() else []
        flags = [term for term in terms if np.isin(term, (0, 1)).all()]
        numbers = [term for term in terms if not np.isin(term, (0, 1)).all()]
        ranks = [0.7 * _standard(pl.Series(one).rank().to_numpy()) for one in numbers]
        plain = np.column_stack([np.full(len(self.pool), _CONSTANT), *ranks, *flags])
        sizes = [0.7 * _standard(one).clip(-6, 6) for one in numbers]
        return np.column_stack([plain, *sizes, _CURVE_SCALE * _bumps(plain)]).astype(np.float32)


def _bumps(points: Floats) -> Floats:
    """Features whose products are near the Gaussian kernel, by Nystroem's method."""
    chosen = np.random.default_rng(0).permutation(len(points))[:_LANDMARKS]
    squares = (points**2).sum(axis=1)
    distances = squares[:, None] + squares[chosen] - 2 * points @ points[chosen].T
    kernel = np.exp(-distances / (points.var(axis=0).sum() or 1.0))
    sizes, axes = np.linalg.eigh(kernel[chosen])
    return np.asarray(kernel @ axes[:, sizes > 1e-8] / np.sqrt(sizes[sizes > 1e-8]))


def _standard(values: Floats) -> Floats:
    values = values / (np.abs(values).max() or 1.0)  # This keeps the squares from overflowing.
    return np.asarray((values - values.mean()) / (values.std() or 1.0))
