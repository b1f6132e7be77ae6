"""Certifying a classifier's answers: a column of predictions, or those of a saved model."""

from typing import Any

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.holdout.demands import Demand
from paclearn.holdout.metrics import Recorded, class_loss
from paclearn.holdout.requirements import BoundAll, Requirement
from paclearn.model.error import ClassError, Cost, Error, FalseDiscoveries
from paclearn.model.given import Gain
from paclearn.model.hypothesis import Classifier
from paclearn.model.loss import Loss
from paclearn.options import RequirementOptions
from paclearn.pipeline.classes import oriented, rate_requirements
from paclearn.proof.budget import Share
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.tables.labels import BLANK, UNKNOWN
from paclearn.verbs.certify.counting import Tally
from paclearn.verbs.certify.subjects import RIVAL, Ask, Cells, Found, LossGauge, Subject, mean_of
from paclearn.verbs.certify.truths import TRUTH, check_incumbent, examples, strays, truths
from paclearn.wording import counted, percent, quoted

ANSWER, _JUDGE = "\0answer", "\0judge"
Names = tuple[Label, ...]
Asked = list[tuple[Demand, Loss[Any]]]


class Classes(Subject):
    """Answers that are fixed. One that is blank or is no label counts as a mistake."""

    compares = True

    @property
    def _known(self) -> Names:
        own = self.model.hypothesis if self.model is not None else None
        return own.classes if isinstance(own, Classifier) else ()

    @property
    def _learnt_positive(self) -> bool:
        return self.model is not None and self.model.provenance.names_the_positive

    def _answers(self, table: Table) -> pl.Series:
        if self.model is None:
            return table.cells(self.name)
        assert isinstance(self.model.hypothesis, Classifier)
        return pl.Series(list(map(str, self._known))).gather(self.model.hypothesis.decide(table))

    def cells(self, table: Table) -> Cells:
        columns = {TRUTH: self.target, RIVAL: self.incumbent, _JUDGE: self.request.judge}
        texts = {key: table.cells(name) for key, name in columns.items() if name is not None}
        return {**texts, ANSWER: self._answers(table)}

    def losses(self, table: Table) -> Floats:
        # A view of a few rows would parse the whole of each column.
        own = Table.from_columns({TRUTH: table.cells(self.target), ANSWER: self._answers(table)})
        truth = Labels.of(own, TRUTH)
        wrong = Labels.of(own, ANSWER, truth.names).codes != truth.codes
        return np.where(truth.codes == BLANK, np.nan, wrong)

    def _codes(self, table: Table, column: str, labels: Names) -> Ints:
        """The places of some answers among the labels; letter for letter, if the user said so."""
        codes = Labels.of(table, column, labels).codes
        if self.request.spellings != "distinct":
            return codes
        cells, levels = table.spellings(column)
        exact = np.append(np.isin(levels, list(map(str, labels))), True)
        return np.where(exact[cells], codes, UNKNOWN)

    def settled(self, tally: Tally) -> tuple[Names, Tally, list[str]]:
        """The labels, with any positive one second; the rows that have one; and notes on them."""
        classes, sample = truths(self.request, tally, self.target, self._known)
        labels = self._labels(self._known or classes, sample)
        if self.incumbent not in (None, *self.request.rivals):
            found = strays(sample, RIVAL, self._codes(sample.held_out, RIVAL, labels + classes) < 0)
            check_incumbent(sample, self.target, self.request.against, found)
        return labels, sample, self._notes(sample, labels)

    def _labels(self, classes: Names, sample: Tally) -> Names:
        request = self.request
        if not request.two_class_options or (self._learnt_positive and request.positive is None):
            return classes
        if len(classes) == 1:
            classes += (self._absent_class(sample, classes[0]),)
        return oriented(request, self.target, Labels(np.zeros(0, np.int32), classes)).names

    def _absent_class(self, sample: Tally, present: Label) -> Label:
        """Name the second class, where no row has it."""
        positive, key, table = self.request.positive, label_key(present), sample.held_out
        if positive is None and key in {"0", "-1"}:
            return 1
        if positive is not None and key != label_key(positive):
            return positive
        others: dict[str, int] = {}
        if table.has(ANSWER):
            others = strays(sample, ANSWER, Labels.of(table, ANSWER, (present,)).codes == UNKNOWN)
        if key == "1":
            return -1 if "-1" in map(label_key, others) else 0
        return next(iter(others), f"not {present}")

    def _notes(self, sample: Tally, labels: Names) -> list[str]:
        table, notes = sample.held_out, []
        whose = "the model's labels" if self._known else f"the labels in {quoted(self.target)}"
        columns = {ANSWER: self.name, _JUDGE: self.request.judge, self.target: self.target}
        for column in filter(table.has, columns):
            codes, name = self._codes(table, column, labels), quoted(columns[column])
            notes += blank_note(name, sample.counts[codes == BLANK].sum())
            if found := strays(sample, column, codes == UNKNOWN):
                fault = f"{name} is not one of {whose} in {examples(found)}"
                hint = " For scores use --score, and for amounts --loss." * (len(found) > 3)
                if len(labels) > 1 and (codes < 0).all():
                    raise InputError(f"{fault}, nor in any other. Spell the labels alike.{hint}")
                notes.append(f"{fault}: counted as wrong.{hint}")
        present = np.unique(codes[codes >= 0])
        if len(present) == 1 and not self.request.two_class_options:
            notes.append(
                f"Every row is {quoted(labels[present[0]])}, so there is no data on any other "
                "class. Add --positive to bound each class's rate by itself."
            )
        return notes

    def answers(self, table: Table, labels: Names, column: str = ANSWER) -> Recorded:
        """Those of a whole tally, with -1 for one that is no label."""
        return Recorded(labels, np.maximum(self._codes(table, column, labels), -1))

    def assess(self, tally: Tally, share: Share) -> Found:
        (labels, sample, notes), table = self.settled(tally), tally.held_out
        main, asked = self.asked(labels)
        strict = lenient = self.answers(table, labels)
        if len(labels) == 2:  # No answer is the wrong one, so that it counts against a precision.
            wrong = Labels.of(table, self.target, labels).codes != 1
            strict = Recorded(labels, np.where(lenient.outputs < 0, wrong, lenient.outputs))
        remarks = []
        if self.incumbent is not None:
            theirs, quantity = self.answers(table, labels, RIVAL), main.quantity("")
            gain = Gain(main, self.request.against, main, theirs)
            asked.insert(0, (self.lead(quantity.loss), gain))
            show = percent if quantity.form == "share" else "{:.3g}".format
            seen = [mean_of(sample, main.values(one, sample.held_out)) for one in (strict, theirs)]
            remarks.append(
                f"The {quantity.loss} seen is {show(seen[0])} for {quoted(self.name)}, and "
                f"{show(seen[1])} for {quoted(self.request.against)}."
            )

        def gauge(loss: Loss[Any]) -> LossGauge:
            worst, best = (tally.scaled(loss, one) for one in (strict, lenient))
            if loss != main or self.request.judge is None:
                return LossGauge(sample, loss, worst, best)
            own = sample.among_all(sample.scaled(main, strict))
            by_judge = Cost(_JUDGE, main.costs) if isinstance(main, Cost) else Error(_JUDGE)
            return LossGauge(tally, main, own, own, verdicts=tally.scaled(by_judge, lenient))

        goal = self.goal(labels, main, asked)
        _, made, of_groups = goal.assess(strict, sample, share)
        claims, places = list(made), [one.loss for one in goal.requirements]
        if self.request.judge is not None:
            at = places.index(main)
            claims[at] = gauge(main).bound(made[at].share, made[at].limit)
        asks = [Ask(one, claims[places.index(loss)], gauge(loss)) for one, loss in asked]
        return Found(claims, asks, sample.size, notes, [*remarks, *of_groups])

    def asked(self, labels: Names) -> tuple[Loss[Any], Asked]:
        """The main loss, which is the cost where mistakes have prices, and each requirement's."""
        costs, saved = self.request.costs, self.model.loss if self.model is not None else None
        if costs is None and isinstance(saved, Cost):
            costs = saved.costs if labels == self._known else (saved.costs[1], saved.costs[0])
        main = Error(self.target) if costs is None else Cost(self.target, costs)
        named = self._learnt_positive or self.request.two_class_options
        positive, asked = labels[-1] if named else None, []
        for one in self.demands:
            if one.metric not in ("mean", "cost"):
                asked.append((one, class_loss(one, self.target, labels, positive)))
            elif costs is not None and one.at_most:
                asked.append((one, main))
            else:
                raise InputError(
                    f'"{one.text}" does not apply to a classifier\'s error: it is for --loss, for '
                    'costs, or for a column that it names, as in "mean(toxic)<=0.01".'
                )
        return main, asked

    def goal(self, labels: Names, main: Loss[Any], asked: Asked) -> BoundAll:
        """The claims that were asked for, the main one first, and those that give context."""
        request, target, pair = self.request, self.target, (str(labels[0]), str(labels[-1]))
        limits: dict[Loss[Any], float] = {}
        for demand, loss in asked:
            limits[loss] = min(limits.get(loss, np.inf), demand.loss_limit)
        promises = RequirementOptions(
            max_fpr=limits.get(ClassError(target, pair, 0)),
            max_fnr=limits.get(ClassError(target, pair, 1)),
            max_fdr=limits.get(FalseDiscoveries(target, pair)),
        )
        rates = [one.loss for one in rate_requirements(promises, target, labels)]
        if self.incumbent is not None:
            first = grouped = [asked[0][1]]
        elif promises.limits_a_rate:
            needed = isinstance(main, Cost) or request.judge is not None
            first, grouped = [*rates, *[main] * needed], rates[:2]
        else:
            first, grouped = [main, *rates * bool(request.two_class_options)], [main]
        required = (Requirement(one, limits.get(one)) for one in dict.fromkeys([*first, *limits]))
        return BoundAll(tuple(required), request.by, tuple(grouped))


def blank_note(name: str, rows: int) -> list[str]:
    """A note on a column of answers or scores, if it is blank in any rows."""
    return [f"{name} is blank in {counted(rows, 'row')}: counted as wrong."] if rows else []
