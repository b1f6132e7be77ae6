"""The loss that each requirement names, and answers on which it can be worked out."""

from dataclasses import dataclass, replace
from typing import Any, Self

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError, suggestion
from paclearn.holdout.demands import Demand
from paclearn.model.error import Among, ClassError, ClassMistakes, Error, FalseDiscoveries
from paclearn.model.given import ColumnMean, ColumnShare
from paclearn.model.hypothesis import Classifier
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Side
from paclearn.tables import Label, Table, label_key
from paclearn.wording import number

_AMONG: dict[str, Among] = {
    "recall": "truth",
    "fnr": "truth",
    "precision": "answer",
    "fdr": "answer",
    "f1": "either",
    "fpr": "others",
}


def of_view(values: Array, table: Table) -> Array:
    """Of one value for each row of a whole table, those that a view of it has."""
    return values if table.rows is None else values[table.rows]


@dataclass(frozen=True, eq=False)
class Recorded(Classifier):
    """Stands in for any classifier, by what it gave on each row of one table.

    ``outputs`` are places among the ``labels``, or else scores to compare with ``cut``.
    """

    labels: tuple[Label, ...]
    outputs: Array
    cut: float | None = None

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.labels

    def scores(self, table: Table) -> Floats:
        return of_view(self.outputs, table)

    def with_cut(self, cut: float) -> Self:
        return replace(self, cut=float(cut))

    def decide(self, table: Table) -> Ints:
        outputs = of_view(self.outputs, table)
        return outputs if self.cut is None else (outputs > self.cut).astype(int)


def class_loss(
    demand: Demand, target: str, classes: tuple[Label, ...], positive: Label | None = None
) -> Loss[Any]:
    """The loss behind a classifier's metric; `Demand.of_loss` turns it into the metric."""
    if demand.metric in ("error", "accuracy"):
        return Error(target)
    code, among = class_code(demand, classes, positive), _AMONG[demand.metric]
    if len(classes) == 2:
        labels = str(classes[0]), str(classes[1])
        if among in ("truth", "others"):
            return ClassError(target, labels, code if among == "truth" else 1 - code)
        if among == "answer" and code == 1:
            return FalseDiscoveries(target, labels)
    return ClassMistakes(target, str(classes[code]), code, among)


def class_code(demand: Demand, classes: tuple[Label, ...], positive: Label | None) -> int:
    """The place of the class that a requirement names, or else of the positive one."""
    texts, keys = list(map(str, classes)), list(map(label_key, classes))
    name = positive if demand.name is None else demand.name
    if name is None and not (set(keys) <= {"0", "1"} or set(keys) <= {"-1", "1"}):
        named = f"{demand.metric}({texts[-1] or 'CLASS'}){demand.text[len(demand.metric) :]}"
        raise InputError(f'"{demand.text}" needs to know the class. Name it, as in "{named}".')
    wanted = "1" if name is None else str(name)
    if label_key(wanted) not in keys:
        hint = suggestion(wanted, texts)
        raise InputError(f'"{demand.text}" is about "{wanted}", which is not a label. {hint}')
    return texts.index(wanted) if wanted in texts else keys.index(label_key(wanted))


def column_loss(demand: Demand) -> ColumnMean:
    """The loss of a requirement that is `Demand.of_column`; its limit is the demand's own."""
    assert demand.name is not None
    side: Side = "upper" if demand.at_most else "lower"
    if demand.test is not None:
        return ColumnShare(demand.name, (0.0, 1.0), side, test=demand.test)
    low, high = demand.range or (0.0, 1.0)
    if not low < demand.limit < high:
        raise InputError(
            f'The limit of "{demand.text}" must lie between {number(low)} and {number(high)}. If '
            f'the values can go beyond those, say how far: "mean({demand.name},LOW,HIGH)".'
        )
    return ColumnMean(demand.name, (low, high), side)
