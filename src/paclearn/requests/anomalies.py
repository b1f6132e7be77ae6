"""The options of `anomalies`."""

from dataclasses import dataclass

from paclearn.errors import InputError
from paclearn.requests.base import BatchRequest, LabelName, Rate, Target


@dataclass(frozen=True, kw_only=True)
class Anomalies(BatchRequest):
    """Which rows are known to be normal, and how many may be flagged.

    Parameters
    ----------
    max_rate
        The false-alarm rate if normal rows are known, else the share flagged; 0.05 by default.
    normal
        The label of the normal rows: learn from those alone, and certify false alarms.
    target
        The column of labels for --normal; the last one by default. In Python, also an array.
    all_normal
        Declare that every row is normal, and certify false alarms.
    """

    max_rate: Rate | None = None
    normal: LabelName | None = None
    target: Target | None = None
    all_normal: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.all_normal and (self.normal is not None or self.target is not None):
            raise InputError(
                "--all-normal is for rows without labels. Drop it, or the labels' options."
            )
        if self.target is not None and self.normal is None:
            raise InputError("--target needs --normal, the label that the normal rows have.")
