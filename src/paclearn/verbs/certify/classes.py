"""Certifying a classifier: a column of predictions, a column of scores to cut, or a saved model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.demands import Demand
from paclearn.holdout.metrics import requirement_of
from paclearn.holdout.rate_cuts import CutForRates
from paclearn.holdout.requirements import BoundAll, Requirement
from paclearn.model.error import Error
from paclearn.model.given import Gain
from paclearn.model.hypothesis import Classifier
from paclearn.model.loss import Loss
from paclearn.model.model import Model
from paclearn.model.rates import ClassError, Cost, FalseDiscoveries
from paclearn.options import RequirementOptions
from paclearn.pipeline.requirements import oriented, rate_requirements
from paclearn.proof.budget import Share
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.tables.labels import BLANK
from paclearn.verbs.certify.answers import Predictions, Scores
from paclearn.verbs.certify.counting import MOST_SCORES, NEGATIVE, SCORE
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import (
    TRUTH,
    Ask,
    Cells,
    Found,
    Gauge,
    JudgedGauge,
    LossGauge,
    Tallied,
    Tally,
    kept,
    lead,
    mean_of,
)
from paclearn.verbs.certify.truths import (
    Truths,
    check_incumbent,
    examples,
    positive_of,
    spelled_exactly,
    strays,
    truths,
)
from paclearn.wording import counted, number, percent, quoted

ANSWER, INCUMBENT, JUDGE = "answer", "incumbent", "judge"

_MISTAKES = "counted as wrong"


@dataclass(frozen=True)
class Classes:
    """The answers in the column ``name``, or those of a ``model``, with what is asked of them.

    A ``rival`` is another candidate, whose blanks are its own mistakes, unlike an incumbent's.
    """

    request: CertifyOptions
    name: str
    target: str
    demands: tuple[Demand, ...]
    model: Model | None = None
    rival: str | None = None

    @property
    def _cuts(self) -> bool:
        return self.model is None and not self.request.has("prediction")

    @property
    def _incumbent(self) -> str | None:
        return self.rival or self.request.incumbent(
            self.name if self.model is None else "prediction"
        )

    @property
    def _positive(self) -> Label | None:
        return positive_of(self.request, self.demands) if self._cuts else self.request.positive

    def _answers(self, table: Table) -> pl.Series:
        if self.model is None:
            return table.cells(self.name)
        own = self.model.hypothesis
        assert isinstance(own, Classifier)
        return pl.Series(list(map(str, own.classes))).gather(own.decide(table))

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        columns = {TRUTH: self.target, INCUMBENT: self._incumbent, JUDGE: self.request.judge}
        texts = {key: table.cells(name) for key, name in columns.items() if name is not None}
        if not self._cuts:
            return {**texts, ANSWER: self._answers(table)}, {}
        return texts, score_cells(table, self.target, self._positive, table.numbers(self.name))

    def losses(self, table: Table) -> Floats:
        if self._cuts:
            return score_losses(table, self.target, self._positive, table.numbers(self.name))
        # A view of a few rows would parse the whole of each column.
        own = Table.from_columns({TRUTH: table.cells(self.target), ANSWER: self._answers(table)})
        truth = Labels.of(own, TRUTH)
        wrong = Labels.of(own, ANSWER, truth.names).codes != truth.codes
        return np.where(truth.codes == BLANK, np.nan, wrong)

    def versus(self, column: str) -> "Classes | None":
        return None if self._cuts else replace(self, demands=(), rival=column)

    def read(self, tally: Tally) -> tuple[Truths, Predictions, list[str]]:
        """Settle the labels, and give the answers with the notes on them."""
        own = self.model.hypothesis if self.model is not None else None
        known = own.classes if isinstance(own, Classifier) else ()
        truth = truths(self.request, tally, self.target, known)
        labels = self._labels(truth, known)
        if self.request.spellings == "distinct":
            table = tally.held_out
            for column in filter(table.has, map(kept, (ANSWER, INCUMBENT, JUDGE))):
                table = spelled_exactly(table, column, labels)
            rows = table.take(np.flatnonzero(truth.labelled))
            truth = truth._replace(sample=replace(truth.sample, held_out=rows))
        answers = Predictions(kept(ANSWER), self.target, labels)
        return truth, answers, self._notes(truth.sample, labels)

    def assess(self, tally: Tally, share: Share) -> Found:
        request, target = self.request, self.target
        truth, answers, notes = self.read(tally)
        sample, labels, main = truth.sample, answers.labels, self._main(answers.labels)
        asked = [(one, self._loss_of(one, labels, main)) for one in self.demands]
        remarks = []
        if self._incumbent is not None:
            theirs = Predictions(kept(INCUMBENT), target, labels)
            name = self.rival or request.against
            gain = Gain(main, name, main, theirs)
            asked.insert(0, (lead(request, main.quantity("").loss), gain))
            if self.rival is None:
                check_incumbent(sample, kept(INCUMBENT), name, target, (*labels, *truth.classes))
                remarks.append(self._comparison(sample, main, answers, theirs))
        goal = self._goal(asked, labels, main, bool(sample.counts.sum() > MOST_SCORES))
        finding = goal.assess(
            Scores(kept(SCORE), target, labels) if self._cuts else answers, sample, share
        )
        claims, gauges = list(finding.claims), dict[Loss[Any], Gauge]()
        places = {one.loss: place for place, one in enumerate(goal.requirements)}
        for loss in () if self._cuts else places:
            gauges[loss] = LossGauge(loss, answers, (loss, replace(answers, lenient=True)))
        if request.judge is not None:
            gauges[main], old = self._judged(main, answers, truth), claims[places[main]]
            claims[places[main]] = gauges[main].bound(tally, old.share, old.limit)
        asks = [
            Ask(
                one,
                claims[places[loss]],
                tally if isinstance(gauges.get(loss), JudgedGauge) else sample,
                gauges.get(loss),
            )
            for one, loss in asked
        ]
        found = Found(claims, asks, int(sample.counts.sum()), notes, [*remarks, *finding.remarks])
        if not isinstance(scores := finding.hypothesis, Scores):
            return found
        rule = (
            f"Predict {quoted(target)} = {quoted(labels[1])} when {quoted(self.name)} is more than "
            f"{number(scores.cut)}, else {quoted(labels[0])}"
        )
        only = asked[0][1] if len({loss for _, loss in asked}) == 1 else None
        found = found._replace(cut=scores.cut, rule=rule)
        if not isinstance(only, ClassError):
            return found
        return found._replace(
            strictest=(max, min)[only.code],
            seen=lambda cut: mean_of(sample, only.values(scores.with_cut(cut), sample.held_out)),
        )

    def _main(self, labels: tuple[Label, ...]) -> Loss[Any]:
        """The cost, where mistakes have prices, and else the error."""
        if self.request.costs is not None:
            return Cost(self.target, self.request.costs)
        if self.model is None or not isinstance(own := self.model.loss, Cost):
            return Error(self.target)
        assert isinstance(self.model.hypothesis, Classifier)
        turned = labels != self.model.hypothesis.classes
        return Cost(self.target, (own.costs[1], own.costs[0]) if turned else own.costs)

    def _loss_of(self, demand: Demand, labels: tuple[Label, ...], main: Loss[Any]) -> Loss[Any]:
        if demand.metric not in ("mean", "cost"):
            chosen = self.model is not None and self.model.provenance.names_the_positive
            known = chosen or self._cuts or self.request.two_class_options
            return requirement_of(demand, self.target, labels, labels[-1] if known else None).loss
        if not (isinstance(main, Cost) and demand.at_most):
            raise InputError(
                f'"{demand.text}" does not apply to a classifier\'s error: it is for --loss, for '
                'costs, or for a column that it names, as in "mean(toxic)<=0.01".'
            )
        return main

    def _goal(
        self,
        asked: list[tuple[Demand, Loss[Any]]],
        labels: tuple[Label, ...],
        main: Loss[Any],
        blurred: bool,
    ) -> BoundAll:
        """The claims that were asked for, the main one first, and those that give context."""
        request, target = self.request, self.target
        limits: dict[Loss[Any], float] = {}
        for demand, loss in asked:
            limits[loss] = min(limits.get(loss, np.inf), demand.loss_limit)
        pair = str(labels[0]), str(labels[-1])
        promises = RequirementOptions(
            max_fpr=limits.get(ClassError(target, pair, 0)),
            max_fnr=limits.get(ClassError(target, pair, 1)),
            max_fdr=limits.get(FalseDiscoveries(target, pair)),
        )
        rates = [one.loss for one in rate_requirements(promises, target, labels)]
        if self._incumbent is not None:
            first, grouped = [asked[0][1]], [asked[0][1]]
        elif promises.limits_a_rate:
            needed = isinstance(main, Cost) or request.judge is not None
            first, grouped = [*rates, *[main] * needed], rates[:2]
        else:
            first, grouped = [main, *rates * bool(request.two_class_options)], [main]
        losses = dict.fromkeys([*first, *limits])
        parts = tuple(Requirement(loss, limits.get(loss)) for loss in losses), request.by
        if not self._cuts:
            return BoundAll(*parts, tuple(grouped))
        if not promises.limits_a_rate:
            raise InputError(
                "--score needs a promise to keep, which sets its cut: --max-fpr, --max-fnr, "
                "--max-fdr, or a required recall or precision. Or require only an AUC."
            )
        request.refuse(
            "is for fixed predictions, and --score has yet to be cut", "against", "judge"
        )
        if request.group is not None or promises.max_fdr:
            request.refuse("cannot search for a cut with --group or --max-fdr", "sequential")
        return CutForRates(*parts, tuple(grouped), costs=request.costs, blurred=blurred)

    def _judged(self, main: Loss[Any], answers: Predictions, truth: Truths) -> JudgedGauge:
        """The main loss, with the judge's labels standing in for the truth."""
        worst = main.quantity("").range[1]
        by_judge = replace(answers, target=kept(JUDGE))
        judged = Cost(kept(JUDGE), main.costs) if isinstance(main, Cost) else Error(kept(JUDGE))

        def own(table: Table) -> Floats:
            labelled = truth.labelled if table.rows is None else truth.labelled[table.rows]
            return np.where(labelled, main.values(answers, table) / worst, np.nan)

        return JudgedGauge(Tallied(main, own), lambda table: judged.values(by_judge, table) / worst)

    def _comparison(self, sample: Tally, main: Loss[Any], *both: Predictions) -> str:
        quantity = main.quantity("")
        show = percent if quantity.form == "share" else "{:.3g}".format
        own, theirs = (show(mean_of(sample, main.values(one, sample.held_out))) for one in both)
        return (
            f"The {quantity.loss} seen is {own} for {quoted(self.name)}, and {theirs} for "
            f"{quoted(self.request.against)}."
        )

    def _labels(self, truth: Truths, known: tuple[Label, ...]) -> tuple[Label, ...]:
        request, found = self.request, known or truth.classes
        chosen = self.model is not None and self.model.provenance.names_the_positive
        if chosen and request.positive is None:
            return known
        if self._cuts:
            request = replace(request, positive=self._positive)
        if len(found) == 1 and (request.two_class_options or self._cuts):
            found += (self._absent_class(truth.sample, found[0]),)
        labels = Labels(np.zeros(0, dtype=np.int32), found)
        if self._cuts and not request.two_class_options:
            if set(map(label_key, found)) not in ({"0", "1"}, {"-1", "1"}):
                raise InputError("--score needs two classes. Name the high one with --positive.")
            return labels.with_positive(1).names
        return oriented(request, self.target, labels).names

    def _absent_class(self, sample: Tally, present: Label) -> Label:
        """Name the second class, where no row has it."""
        positive = 1 if self._positive is None else self._positive
        known = self._positive is not None or label_key(present) in {"0", "-1"}
        if known and label_key(present) != label_key(positive):
            return positive
        others = (
            [] if self._cuts else [text for text, _ in strays(sample, kept(ANSWER), (present,))]
        )
        if label_key(present) == "1":
            return -1 if "-1" in map(label_key, others) else 0
        return others[0] if others else f"not {present}"

    def _notes(self, sample: Tally, labels: tuple[Label, ...]) -> list[str]:
        table, counts, notes = sample.held_out, sample.counts, []
        if self._cuts and (blank := counts[np.isnan(table.numbers(kept(SCORE)))].sum()):
            notes.append(f"{quoted(self.name)} is blank in {counted(blank, 'row')}: {_MISTAKES}.")
        whose = (
            "the model's labels"
            if self.model is not None
            else f"the labels in {quoted(self.target)}"
        )
        columns = {kept(ANSWER): self.name, kept(JUDGE): self.request.judge}
        for column, name in {**columns, self.target: self.target}.items():
            if not table.has(column):
                continue
            codes = Labels.of(table, column, labels).codes
            if blank := counts[codes == BLANK].sum():
                notes.append(f"{quoted(name)} is blank in {counted(blank, 'row')}: {_MISTAKES}.")
            if found := strays(sample, column, labels):
                fault = f"{quoted(name)} is not one of {whose} in {examples(found)}"
                hint = " For scores use --score, and for amounts --loss." * (len(found) > 3)
                if len(labels) > 1 and (codes < 0).all():
                    raise InputError(f"{fault}, nor in any other. Spell the labels alike.{hint}")
                notes.append(f"{fault}: {_MISTAKES}.{hint}")
        present = np.flatnonzero(Labels.of(table, self.target, labels).counts)
        if len(present) == 1 and not self.request.two_class_options:
            notes.append(
                f"Every row is {quoted(labels[present[0]])}, so there is no data on any other "
                "class. Add --positive to bound each class's rate by itself."
            )
        return notes


def score_cells(table: Table, target: str, positive: Label | None, scores: Floats) -> Cells:
    """Scores to count, with the way in which each may be rounded."""
    negative = Labels.of(table, target, (1 if positive is None else positive,)).codes != 0
    return {SCORE: pl.Series(scores + 0.0), NEGATIVE: pl.Series(negative)}


def score_losses(table: Table, target: str, positive: Label | None, scores: Floats) -> Floats:
    """The share of the other class's rows that each row is ranked wrongly against."""
    codes = Labels.of(table, target, (1 if positive is None else positive,)).codes
    losses = np.full(len(table), np.nan)
    for own, other, sign in ((codes == 0, codes < BLANK, -1), (codes < BLANK, codes == 0, 1)):
        ranked = np.sort(sign * scores[other])
        losses[own] = np.searchsorted(ranked, sign * scores[own]) / max(len(ranked), 1)
    return losses
