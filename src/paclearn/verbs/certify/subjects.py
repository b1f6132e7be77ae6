"""What `certify` can be given: how each batch of it is counted, and what is then claimed."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.holdout.rate_cuts import CutForRates
from paclearn.holdout.requirements import BoundAll, Requirement
from paclearn.holdout.sample import LEVELS
from paclearn.model.given import ColumnMean, Gain
from paclearn.model.hypothesis import Classifier, Hypothesis
from paclearn.model.loss import Loss
from paclearn.model.model import Model
from paclearn.model.rates import Cost
from paclearn.options import flag, names
from paclearn.pipeline.requirements import main_requirements, oriented, rate_requirements
from paclearn.proof.certificate import Quantity
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.tables.labels import BLANK, UNKNOWN
from paclearn.verbs.certify.answers import Predictions, Scores
from paclearn.verbs.certify.counting import MOST_SCORES, NEGATIVE, SCORE
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.wording import counted, listed, number, quoted

TRUTH, ANSWER, INCUMBENT, LEVEL, MISSING = "truth", "answer", "incumbent", "level", "missing"

Cells = dict[str, pl.Series]


def kept(name: str) -> str:
    """The name of a counted column in the final table, where it must not clash with a user's."""
    return f"\0{name}"


class Case(NamedTuple):
    """A hypothesis on a table of distinct rows, what to claim of it, and what to tell the user."""

    hypothesis: Hypothesis
    goal: BoundAll
    notes: tuple[str, ...]


class Subject(Protocol):
    """One candidate."""

    @property
    def name(self) -> str:
        """What the user calls it."""

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        """The little that its claims need of each row: text, and numbers."""

    def case(self, table: Table, counts: Ints) -> Case:
        """What to claim, given the distinct rows of those cells under their `kept` names."""


@dataclass(frozen=True)
class Classes:
    """A classifier: a column of predictions or of scores, or else a saved ``model``."""

    request: CertifyOptions
    name: str
    target: str
    model: Model | None = None

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        texts = {TRUTH: table.cells(self.target)}
        if self.request.against is not None:
            texts[INCUMBENT] = table.cells(self.request.against)
        if self.model is not None:
            own = self.model.hypothesis
            assert isinstance(own, Classifier)
            answers = pl.Series(list(map(str, own.classes))).gather(own.decide(table))
            return {**texts, ANSWER: answers}, {}
        if not names(self.request.score):
            return {**texts, ANSWER: table.cells(self.name)}, {}
        positive = 1 if self.request.positive is None else self.request.positive
        negative = Labels.of(table, self.target, (positive,)).codes != 0
        scores = pl.Series(table.numbers(self.name) + 0.0)
        return texts, {SCORE: scores, NEGATIVE: pl.Series(negative)}

    def case(self, table: Table, counts: Ints) -> Case:
        request, target = self.request, self.target
        labels = self._labels(table, counts)
        main, rates = main_requirements(request, target), rate_requirements(request, target, labels)
        if self.model and isinstance(own := self.model.loss, Cost) and request.costs is None:
            assert isinstance(self.model.hypothesis, Classifier)
            costs = own.costs if labels == self.model.hypothesis.classes else own.costs[::-1]
            cost = Requirement(Cost(target, costs), request.max_mean)
            main = (cost, *(main if request.max_error else ()))
        else:
            request.refuse("does not apply to this model's error", "max_mean")
        requirements, losses = self._ordered(main, rates, labels)
        notes = self._notes(table, counts, labels)
        if not names(request.score):
            answers = Predictions(kept(ANSWER), target, labels)
            return Case(answers, BoundAll(requirements, request.by, losses), notes)
        blurred = bool(counts.sum() > MOST_SCORES)
        goal = CutForRates(requirements, request.by, losses, costs=request.costs, blurred=blurred)
        return Case(Scores(kept(SCORE), target, labels), goal, notes)

    def _ordered(
        self,
        main: tuple[Requirement, ...],
        rates: tuple[Requirement, ...],
        labels: tuple[Label, ...],
    ) -> tuple[tuple[Requirement, ...], tuple[Loss[Any], ...]]:
        """The claims that were asked for, the main one first, and those that each group gets."""
        request = self.request
        limited = tuple(one for one in main if one.limit is not None)
        if request.against is not None:
            incumbent = Predictions(kept(INCUMBENT), self.target, labels)
            gain = Gain(main[0].loss, request.against, main[0].loss, incumbent)
            return (Requirement(gain, 0.0), *limited, *(rates if request.limits_a_rate else ())), (
                gain,
            )
        if request.limits_a_rate:
            return (*rates, *(main if request.costs else limited)), (rates[0].loss, rates[1].loss)
        return (*main, *(rates if request.two_class_options else ())), (main[0].loss,)

    def _labels(self, table: Table, counts: Ints) -> tuple[Label, ...]:
        request = self.request
        if self.model is not None:
            assert isinstance(self.model.hypothesis, Classifier)
            found = self.model.hypothesis.classes
            if request.positive is None and "positive" in self.model.provenance.options:
                return found
        else:
            found = Labels.of(table, self.target).names
            if len(found) == 1 and request.two_class_options:
                found += (self._absent_class(table, counts, found[0]),)
        return oriented(request, self.target, Labels(np.zeros(0, dtype=np.int32), found)).names

    def _absent_class(self, table: Table, counts: Ints, present: Label) -> Label:
        """Name the second class, where no row has it."""
        positive = 1 if self.request.positive is None else self.request.positive
        known = self.request.positive is not None or label_key(present) in {"0", "-1"}
        if known and label_key(present) != label_key(positive):
            return positive
        others = (
            _commonest(table, kept(ANSWER), counts, (present,)) if table.has(kept(ANSWER)) else []
        )
        if label_key(present) == "1":
            return -1 if "-1" in map(label_key, others) else 0
        return others[0] if others else f"not {present}"

    def _notes(self, table: Table, counts: Ints, labels: tuple[Label, ...]) -> tuple[str, ...]:
        notes = []
        if table.has(kept(SCORE)) and (blank := counts[np.isnan(table.numbers(kept(SCORE)))].sum()):
            notes.append(f"{quoted(self.name)} is blank in {counted(blank, 'row')}: {_MISTAKES}.")
        columns = {kept(ANSWER): self.name, kept(INCUMBENT): self.request.against}
        for column, name in {**columns, self.target: self.target}.items():
            if not table.has(column):
                continue
            codes = Labels.of(table, column, labels).codes
            if blank := counts[codes == BLANK].sum():
                notes.append(f"{quoted(name)} is blank in {counted(blank, 'row')}: {_MISTAKES}.")
            if unknown := counts[codes == UNKNOWN].sum():
                found = _commonest(table, column, counts, labels)
                hint = " For scores use --score, and for amounts --loss." * (len(found) > 3)
                whose = (
                    "the model's labels" if self.model else f"the labels in {quoted(self.target)}"
                )
                notes.append(
                    f"{quoted(name)} is not one of {whose} in {counted(unknown, 'row')} (such as "
                    f"{listed([quoted(text[:40]) for text in found[:3]], 'or')}): {_MISTAKES}."
                    + hint
                )
        truth = Labels.of(table, self.target, labels)
        if len(present := np.flatnonzero(truth.counts)) == 1 and not self.request.two_class_options:
            notes.append(
                f"Every row is {quoted(labels[present[0]])}, so there is no data on any other "
                "class. Add --positive to bound each class's rate by itself."
            )
        return tuple(notes)


_MISTAKES = "counted as wrong"


def _commonest(table: Table, column: str, counts: Ints, labels: tuple[Label, ...]) -> list[str]:
    """The four commonest values of a column that are not among the labels."""
    strays = Labels.of(table, column, labels).codes == UNKNOWN
    codes, levels = table.spellings(column)
    totals = np.bincount(codes[strays], counts[strays])
    return [levels[code] for code in np.argsort(-totals, kind="stable")[:4] if totals[code]]


@dataclass(frozen=True)
class Means:
    """Any bounded loss: a column of numbers, or that of a saved model."""

    request: CertifyOptions
    name: str
    loss: Loss[Any]
    hypothesis: Hypothesis

    @classmethod
    def of_column(cls, request: CertifyOptions, column: str) -> "Means":
        """The mean of a column."""
        low, high = map(float, request.range or ())
        higher = request.higher_is_better or request.min_mean is not None
        loss = ColumnMean(column, (low, high), "lower" if higher else "upper")
        return cls(request, column, loss, Hypothesis())

    def _requirements(self) -> list[Requirement]:
        request, quantity = self.request, self.loss.quantity("")
        options = ("max_mean", "max_error") if quantity.side == "upper" else ("min_mean",)
        given = [name for name in options if getattr(request, name) is not None]
        others = {"max_mean", "max_error", "min_mean"} - set(given[:1])
        request.refuse(f"does not fit here: {flag(options[0])} sets the limit", *sorted(others))
        limit = getattr(request, given[0]) if given else None
        low, high = quantity.range
        if limit is not None and not low < limit < high:
            raise InputError(f"{flag(given[0])} must lie between {number(low)} and {number(high)}.")
        if request.against is None:
            return [Requirement(self.loss, limit)]
        assert isinstance(self.loss, ColumnMean)
        theirs = replace(self.loss, column=request.against)
        gain = Gain(self.loss, request.against, theirs, self.hypothesis)
        return [Requirement(gain, 0.0), *([] if limit is None else [Requirement(self.loss, limit)])]

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        cells = {}
        for place, requirement in enumerate(self._requirements()):
            quantity = requirement.loss.quantity("")
            best, worst = quantity.best_and_worst
            scaled = (requirement.loss.values(self.hypothesis, table) - best) / (worst - best)
            inside = np.abs(scaled - 0.5) < 0.5 + 1e-9
            if not (valid := inside | (np.isnan(scaled) & (quantity.subset is not None))).all():
                raise InputError(
                    f"{table.name}, {table.place(int(valid.argmin()))}: a blank or impossible "
                    f"value leaves the {quantity.loss} undefined. Correct the row."
                )
            cells[f"{LEVEL}{place}"] = pl.Series(np.ceil(scaled * LEVELS - 1e-6) + 0.0)
        if isinstance(self.loss, ColumnMean):
            cells[MISSING] = pl.Series(np.isnan(table.numbers(self.name)))
        return {}, cells

    def case(self, table: Table, counts: Ints) -> Case:
        requirements = tuple(
            requirement._replace(loss=_Levelled(requirement.loss, kept(f"{LEVEL}{place}")))
            for place, requirement in enumerate(self._requirements())
        )
        notes = []
        if table.has(kept(MISSING)) and (blank := counts[table.numbers(kept(MISSING)) == 1].sum()):
            rows = counted(blank, "row")
            notes.append(f"{quoted(self.name)} is blank in {rows}: counted as the worst value.")
        goal = BoundAll(requirements, self.request.by, (requirements[0].loss,))
        return Case(self.hypothesis, goal, tuple(notes))


@dataclass(frozen=True)
class _Levelled(Loss[Any]):
    """A loss that was worked out batch by batch, and left in a column as one of `LEVELS`."""

    loss: Loss[Any]
    column: str

    @property
    def binary(self) -> bool:
        return self.loss.binary

    @property
    def refutable(self) -> bool:
        return self.loss.refutable

    def quantity(self, rows: str) -> Quantity:
        return self.loss.quantity(rows)

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        best, worst = self.quantity("").best_and_worst
        return best + table.numbers(self.column) / LEVELS * (worst - best)
