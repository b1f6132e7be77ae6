"""The loss that each requirement names."""

from paclearn.errors import InputError, suggestion
from paclearn.holdout.demands import Demand
from paclearn.holdout.requirements import Requirement
from paclearn.model.error import Error
from paclearn.model.given import ColumnMean, ColumnShare
from paclearn.model.rates import Among, ClassError, ClassMistakes, FalseDiscoveries
from paclearn.proof.certificate import Side
from paclearn.tables import Label, label_key
from paclearn.wording import number

_AMONG: dict[str, Among] = {
    "recall": "truth",
    "fnr": "truth",
    "precision": "answer",
    "fdr": "answer",
    "f1": "either",
    "fpr": "others",
}


def requirement_of(
    demand: Demand, target: str, classes: tuple[Label, ...], positive: Label | None = None
) -> Requirement:
    """The loss and limit of a classifier's error, accuracy, recall, precision, F1 or rate.

    `Demand.of_loss` turns a bound on that loss into one on the metric.
    """
    limit = demand.loss_limit
    if demand.metric in ("error", "accuracy"):
        return Requirement(Error(target), limit)
    code, among = class_code(demand, classes, positive), _AMONG[demand.metric]
    if len(classes) == 2:
        labels = str(classes[0]), str(classes[1])
        if among in ("truth", "others"):
            code = code if among == "truth" else 1 - code
            return Requirement(ClassError(target, labels, code), limit)
        if among == "answer" and code == 1:
            return Requirement(FalseDiscoveries(target, labels), limit)
    return Requirement(ClassMistakes(target, str(classes[code]), code, among), limit)


def class_code(demand: Demand, classes: tuple[Label, ...], positive: Label | None) -> int:
    """The place of the class that a requirement names, or else of the positive one."""
    texts, keys = list(map(str, classes)), list(map(label_key, classes))
    name = positive if demand.name is None else demand.name
    if name is None and not (set(keys) <= {"0", "1"} or set(keys) <= {"-1", "1"}):
        named = f"{demand.metric}({texts[-1]}){demand.text[len(demand.metric) :]}"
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
