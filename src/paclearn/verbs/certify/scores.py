"""Certifying what scores can do: rank, say when to abstain, or give sets of classes."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.holdout.abstention import abstention
from paclearn.holdout.auc import auc_claim, auc_gain_claim, observed_auc
from paclearn.holdout.class_sets import class_set_cut
from paclearn.holdout.demands import Demand
from paclearn.holdout.metrics import class_code
from paclearn.holdout.sample import Sample
from paclearn.model.hypothesis import Classifier
from paclearn.model.model import Model
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, Side
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.tables.labels import BLANK
from paclearn.tables.numerals import is_missing
from paclearn.verbs.certify.classes import Classes, score_cells, score_losses
from paclearn.verbs.certify.counting import SCORE
from paclearn.verbs.certify.means import Means
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import TRUTH, Ask, Cells, Found, Tally, kept, lead, mean_of
from paclearn.verbs.certify.truths import truths
from paclearn.wording import counted, listed, number, quoted

_RIVAL, _CONFIDENCE, _CHANCE = "rival", "confidence", "chance"


@dataclass(frozen=True)
class _AucGauge:
    """The AUC of one class against the others, or its lead over the scores of a ``rival``."""

    target: str
    classes: tuple[Label, ...]
    code: int
    blur: float
    rival: str | None = None

    def _truth(self, table: Table) -> Ints:
        return np.where(Labels.of(table, self.target, self.classes).codes == self.code, 1, 0)

    def _claim(self, sample: Sample, share: Share, limit: float | None, side: Side) -> Claim:
        truth, scores = self._truth(sample.held_out), sample.held_out.numbers(kept(SCORE))
        if side == "upper":
            scores = scores + np.abs(scores) * self.blur * (2 * truth - 1)
        if self.rival is None:
            return auc_claim(sample, scores, truth, share, limit, side=side)
        theirs = sample.held_out.numbers(kept(_RIVAL))
        return auc_gain_claim(sample, scores, theirs, truth, self.rival, share, limit, side=side)

    def bound(self, sample: Sample, share: Share, limit: float | None) -> Claim:
        return self._claim(sample, share, limit, "lower")

    def other_side(self, sample: Sample, share: Share, limit: float | None) -> Claim:
        return self._claim(sample, share, limit, "upper")

    def seen(self, sample: Sample, column: str) -> float:
        table = sample.held_out
        return observed_auc(sample, table.numbers(kept(column)), self._truth(table))

    def observed(self, sample: Sample) -> tuple[float, int]:
        theirs = 0 if self.rival is None else self.seen(sample, _RIVAL)
        units = sample.unit_losses(np.zeros(len(sample.held_out)))[1].sum()
        return self.seen(sample, SCORE) - theirs, int(units)


@dataclass(frozen=True)
class Ranks:
    """The AUC of the column ``name``, or of a ``model``, and its lead over an ``incumbent``."""

    request: CertifyOptions
    name: str
    target: str
    demands: tuple[Demand, ...]
    positive: Label | None
    model: Model | None = None
    incumbent: str | None = None

    def _scores(self, table: Table) -> Floats:
        if self.model is None:
            return table.numbers(self.name)
        assert isinstance(self.model.hypothesis, Classifier)
        return self.model.hypothesis.scores(table)

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        numbers = score_cells(table, self.target, self.positive, self._scores(table))
        if self.incumbent is not None:
            numbers[_RIVAL] = pl.Series(table.numbers(self.incumbent) + 0.0)
        return {TRUTH: table.cells(self.target)}, numbers

    def losses(self, table: Table) -> Floats:
        return score_losses(table, self.target, self.positive, self._scores(table))

    def versus(self, column: str) -> "Ranks":
        return replace(self, demands=(), incumbent=column)

    def assess(self, tally: Tally, share: Share) -> Found:
        request = self.request
        known = () if self.positive is None or self.model is None else (self.positive,)
        classes, _, sample = truths(request, tally, self.target, known)
        code = class_code(Demand("auc>=0.8", "auc", False, 0.8), classes, self.positive)
        own = _AucGauge(self.target, classes, code, tally.blur)
        asked, remarks = {own: self.demands}, []
        if self.incumbent is not None:
            leading = replace(own, rival=request.against or self.incumbent)
            asked = {leading: (lead(request, "AUC"),), **(asked if self.demands else {})}
            remarks.append(
                f"The AUC seen is {own.seen(sample, SCORE):.3f} for {quoted(self.name)}, and "
                f"{own.seen(sample, _RIVAL):.3f} for {quoted(leading.rival)}."
            )
        claims, asks = [], list[Ask]()
        parts = share.split([(demands[0].text, 1 / len(asked)) for demands in asked.values()])
        for (gauge, demands), part in zip(asked.items(), parts, strict=True):
            claims.append(gauge.bound(sample, part, max(one.limit for one in demands)))
            asks += [Ask(one, claims[-1], sample, gauge) for one in demands]
        blank = sample.counts[np.isnan(sample.held_out.numbers(kept(SCORE)))].sum()
        notes = [f"{quoted(self.name)} is blank in {counted(blank, 'row')}: counted as wrong."]
        return Found(claims, asks, int(sample.counts.sum()), notes * bool(blank), remarks)


@dataclass(frozen=True)
class Abstaining:
    """The confidence above which the mistakes of some ``answers`` are within their limit."""

    request: CertifyOptions
    answers: Classes | Means

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        texts, numbers = self.answers.cells(table)
        return texts, {**numbers, _CONFIDENCE: pl.Series(table.numbers(self.request.abstain) + 0.0)}

    def losses(self, table: Table) -> Floats:
        return self.answers.losses(table)

    def versus(self, column: str) -> None:
        return None

    def assess(self, tally: Tally, share: Share) -> Found:
        (demand,), table = self.answers.demands, tally.held_out
        if isinstance(self.answers, Classes):
            truth, answers, notes = self.answers.read(tally)
            rows, wrong = truth.sample.held_out, np.full(len(table), np.nan)
            codes = Labels.of(rows, answers.target, answers.labels).codes
            wrong[truth.labelled] = (answers.decide(rows) != codes) | (codes < 0)
        else:
            # Anything short of the best value is a mistake.
            wrong, notes = np.sign(table.numbers(kept(SCORE))), []
            metric = "error" if demand.at_most else "accuracy"
            demand = replace(demand, metric=metric)
        confidences = table.numbers(kept(_CONFIDENCE))
        cut, error, answered = abstention(tally, confidences, wrong, demand.loss_limit, share)
        labelled = int(tally.counts[~np.isnan(wrong)].sum())
        found = Found([error, answered], [Ask(demand, error, tally)], labelled, notes)
        name = quoted(self.request.abstain)
        if cut is None:
            advice = (
                f"No value of {name} was shown to keep the limit. Loosen it, or label more rows."
            )
            # What is observed is then the error of answering every row.
            ask = Ask(demand, error, replace(tally, tallied=tally.counts * ~np.isnan(wrong)))
            ask = ask._replace(observed=mean_of(tally, wrong))
            return found._replace(asks=[ask], remarks=[advice])
        rule = f"Answer when {name} is more than {number(cut)}, and else refer the row"
        return found._replace(cut=cut, rule=rule)


@dataclass(frozen=True, eq=False)
class ClassSets:
    """The cut on the probabilities in ``table``. Each of the ``columns`` is for one class."""

    request: CertifyOptions
    target: str
    table: Table
    columns: dict[str, str]

    @classmethod
    def of(cls, request: CertifyOptions, table: Table, target: str) -> "ClassSets":
        """Find the columns. What a pattern's star stands for is the class, as 3 in ``p3``."""
        columns: dict[str, str] = {}
        for pattern in request.named("probabilities"):
            start, star, end = map(re.escape, pattern.partition("*"))
            form = f"{start}[_ .:]*(.+){end}" if star else f"({re.escape(table.find(pattern))})"
            matches = (re.fullmatch(form, name) for name in table.without([target]).names)
            columns |= {one[0]: one[1] for one in matches if one and table.kind(one[0]) == "number"}
        labels = Labels.of(table, target).names
        keys = set(map(label_key, labels))
        # A column of whole numbers that is no label's, such as "prediction", is something else.
        unused = [name for name, label in columns.items() if label_key(label) not in keys]
        for name in unused:
            if not np.nansum(table.numbers(name) % 1):
                del columns[name]
        covered = set(map(label_key, columns.values()))
        lacking = [
            one for one in labels if label_key(one) not in covered and not is_missing(str(one))
        ]
        # A label without a column beside a column without a label is a sign of other numbering.
        if len(columns) < 2 or (lacking and covered - keys):
            label, found = [*lacking, "cat"][0], listed(list(columns)[:6]) or "none"
            raise InputError(
                f"--probabilities needs a column for each label of {quoted(target)}, named for it, "
                f'such as "p_{label}" with the pattern "p*". It has {found}.'
            )
        return cls(request, target, table, columns)

    def _chances(self, table: Table) -> Floats:
        """The probability that each row gives its true class, or -1 if it gives none."""
        codes = Labels.of(table, self.target, tuple(self.columns.values())).codes
        chances = np.where(codes == BLANK, np.nan, -1.0)
        for code, name in enumerate(self.columns):
            values = table.numbers(name)
            for row in np.flatnonzero((values < 0) | (values > 1 + 1e-6))[:1]:
                raise InputError(
                    f"{table.name}, {table.place(int(row))}: {number(values[row])} in column "
                    f"{quoted(name)} is not a probability. Give numbers from 0 to 1."
                )
            chances[codes == code] = np.nan_to_num(values[codes == code], nan=-1)
        return chances

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        return {TRUTH: table.cells(self.target)}, {_CHANCE: pl.Series(self._chances(table))}

    def losses(self, table: Table) -> Floats:
        return 1 - np.maximum(self._chances(table), 0)

    def versus(self, column: str) -> None:
        return None

    def assess(self, tally: Tally, share: Share) -> Found:
        coverage = self.request.coverage
        assert coverage is not None
        sample = truths(self.request, tally, self.target, tuple(self.columns.values())).sample
        chances = sample.held_out.numbers(kept(_CHANCE))
        cut, covered = class_set_cut(sample, chances, coverage, share)
        size = sum(np.mean(self.table.numbers(name) >= cut) for name in self.columns)
        rule = (
            f"Give every class whose probability is at least {number(cut)}: {size:.3g} of the "
            f"{len(self.columns):,} on average in these rows"
        )
        lacking = sample.counts[chances < 0].sum()
        notes = [f"The true class has no probability in {counted(lacking, 'row')}: never covered."]

        def seen(cut: float) -> float:
            return mean_of(sample, 1.0 * (chances >= cut))

        demand = Demand(f"coverage>={number(coverage)}", "coverage", False, coverage)
        ask = Ask(demand, covered, sample, observed=seen(cut))
        labelled = int(sample.counts.sum())
        return Found([covered], [ask], labelled, notes * bool(lacking), (), cut, rule, min, seen)
