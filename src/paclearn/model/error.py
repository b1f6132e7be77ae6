"""The losses of a classifier: its plain error, its rates and costs, and those within a group."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import msgspec
import numpy as np

from paclearn.arrays import Floats
from paclearn.model.hypothesis import Classifier, Hypothesis
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Labels, Table
from paclearn.wording import quoted

Among: TypeAlias = Literal["truth", "answer", "either", "others"]
_AVERAGED = ", on average"


class Error(Stored, Loss[Classifier], frozen=True, tag="error"):
    """One where the prediction is not the label in ``target``."""

    target: str

    def quantity(self, rows: str) -> Quantity:
        return Quantity(loss="error", words=("it is wrong on at most ", f" of {rows}"))

    def values(self, hypothesis: Classifier, table: Table) -> Floats:
        truth = Labels.of(table, self.target, hypothesis.classes).codes
        wrong = (hypothesis.decide(table) != truth) | (truth < 0)
        return np.asarray(wrong, dtype=np.float64)


def narrowed(rows: str, condition: str) -> str:
    """Add a condition to the words for some rows.

    >>> narrowed(narrowed("new rows", "region is north"), "label is ham")
    'new rows where region is north and label is ham'
    """
    head = rows.removesuffix(_AVERAGED)
    return f"{head} {'and' if ' where ' in head else 'where'} {condition}{rows[len(head) :]}"


def _rate(loss: str, deed: str, rows: str, subset: str) -> Quantity:
    words = (f"it {deed} on at most ", f" of {narrowed(rows, subset)}")
    return Quantity(loss=loss, words=words, subset=f"rows where {subset}")


@dataclass(frozen=True)
class ClassMistakes(Loss[Classifier]):
    """The mistakes about one of any number of classes, ``among`` some rows.

    Those are the rows where it is the truth, or the answer, or either, or is not the truth.
    """

    target: str
    label: str
    code: int
    among: Among

    def quantity(self, rows: str) -> Quantity:
        column, label = quoted(self.target), quoted(self.label)
        loss, subset = {
            "truth": ("miss rate", f"{column} is {label}"),
            "answer": ("false-discovery rate", f"it answers {label}"),
            "either": ("error", f"{column} or its answer is {label}"),
            "others": ("false-positive rate", f"{column} is not {label}"),
        }[self.among]
        deed = f"answers {label}" if self.among == "others" else "is wrong"
        return _rate(loss, deed, rows, subset)

    def values(self, hypothesis: Classifier, table: Table) -> Floats:
        truth = Labels.of(table, self.target, hypothesis.classes).codes == self.code
        answer = hypothesis.decide(table) == self.code
        inside = {"truth": truth, "answer": answer, "either": truth | answer, "others": ~truth}
        return np.where(inside[self.among], truth != answer, np.nan)


class ClassError(Stored, Loss[Classifier], frozen=True, tag="class error"):
    """The error on one of two classes: false positives on class 0, false negatives on class 1."""

    target: str
    labels: tuple[str, str]
    code: int

    def quantity(self, rows: str) -> Quantity:
        subset = f"{quoted(self.target)} is {quoted(self.labels[self.code])}"
        loss = ("false-positive rate", "false-negative rate")[self.code]
        return _rate(loss, f"answers {quoted(self.labels[1 - self.code])}", rows, subset)

    def values(self, hypothesis: Classifier, table: Table) -> Floats:
        own = ClassMistakes(self.target, self.labels[self.code], self.code, "truth")
        return own.values(hypothesis, table)


class FalseDiscoveries(Stored, Loss[Classifier], frozen=True, tag="false discoveries"):
    """The error on the rows that are called positive."""

    target: str
    labels: tuple[str, str]

    def quantity(self, rows: str) -> Quantity:
        return ClassMistakes(self.target, self.labels[1], 1, "answer").quantity(rows)

    def values(self, hypothesis: Classifier, table: Table) -> Floats:
        return ClassMistakes(self.target, self.labels[1], 1, "answer").values(hypothesis, table)


class Cost(Stored, Loss[Classifier], frozen=True, tag="cost"):
    """The price of a mistake on a row of each of two classes; the higher one on any other label."""

    target: str
    costs: tuple[float, float]

    @property
    def binary(self) -> bool:
        return self.costs[0] == self.costs[1]

    def quantity(self, rows: str) -> Quantity:
        words = ("its mean cost is at most ", f" over {rows}")
        return Quantity(loss="cost", words=words, range=(0.0, max(self.costs)), form="number")

    def values(self, hypothesis: Classifier, table: Table) -> Floats:
        truth = Labels.of(table, self.target, hypothesis.classes).codes
        prices = np.where(truth == 0, *self.costs)
        return np.where(truth < 0, max(self.costs), prices * (hypothesis.decide(table) != truth))


class Within(Stored, Loss[Any], frozen=True, tag="within"):
    """Another loss, on the rows that have one category in a column; None stands for a blank."""

    loss: Loss[Any]
    column: str
    category: str | None

    @property
    def binary(self) -> bool:
        return self.loss.binary

    def quantity(self, rows: str) -> Quantity:
        category = "blank" if self.category is None else quoted(self.category)
        condition = f"{quoted(self.column)} is {category}"
        whole = self.loss.quantity(narrowed(rows, condition))
        return msgspec.structs.replace(whole, subset=narrowed(whole.subset or "rows", condition))

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        codes, levels = table.categories(self.column)
        inside = np.array([level == self.category for level in (*levels, None)])[codes]
        values = np.full(len(table), np.nan)
        if inside.any():
            values[inside] = self.loss.values(hypothesis, table.take(np.flatnonzero(inside)))
        return values
