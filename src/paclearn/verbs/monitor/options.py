"""The options of `monitor`."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from paclearn.errors import InputError
from paclearn.options import Data, DataOptions, File, LimitOptions, Names, SavedModel


@dataclass(frozen=True)
class MonitorOptions(LimitOptions, DataOptions):
    """What to watch, and where to keep the watch.

    Parameters
    ----------
    target
        The column of true labels. A saved model knows its own.
    model
        A saved model: its columns are watched, and its claims unless you give limits.
    prediction
        A column of any model's predicted labels.
    loss
        A column of numbers within --range, such as grades.
    range
        The lowest and highest values that --loss could take; 0 and 1 by default.
    require
        A limit as certify takes it, such as 'recall(spam)>=0.9'; repeat for more.
    max_mean
        The most that the mean of --loss, or of a saved model's loss, may be.
    min_mean
        The least that the mean of --loss, or a saved model's coverage, may be.
    labels
        Another file, in which the labels come later and in any order.
    on
        The key that names each row, in the data and in --labels.
    sampled
        Say that which rows have a label, and when, has nothing to do with their errors.
    reference
        Rows to compare the columns with, in place of the shares that a model keeps.
    time
        A column of dates or numbers. The rows of one time are judged together, in any order.
    group
        The column that says which rows belong together; by default, the model's.
    use
        A column that is no unit and no date, although it seems so; repeat for more.
    repeats
        Say that equal rows are genuine separate ones, and not copies.
    spellings
        Whether labels such as c and C, or 3.1 and 3.10, are the same or distinct.
    state
        The file that keeps the watch between runs; resumed if it exists.
    """

    target: str | None = None
    _: KW_ONLY
    model: SavedModel = None
    prediction: str | None = None
    loss: str | None = None
    range: tuple[float, float] | None = None
    require: Names = None
    max_mean: float | None = None
    min_mean: float | None = None
    labels: Data | None = None
    on: str | None = None
    sampled: bool = False
    reference: Data | None = None
    time: str | None = None
    group: str | None = None
    use: Names = None
    repeats: Literal["genuine"] | None = None
    spellings: Literal["same", "distinct"] | None = None
    state: File = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(one is not None for one in (self.model, self.prediction, self.loss)) > 1:
            raise InputError("Give just one of --model, --prediction and --loss.")
        if self.prediction is not None and self.target is None:
            raise InputError("Name the column of true labels with --target.")
        if self.labels is not None and self.on is None:
            raise InputError("--labels needs the key that joins them to the rows. Add --on COLUMN.")
