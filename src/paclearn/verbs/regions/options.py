"""The options of `anomalies`, `clusters` and `density`."""

from dataclasses import dataclass
from typing import Literal

from paclearn.errors import InputError
from paclearn.options import (
    BatchOptions,
    Count,
    FeatureOptions,
    LabelName,
    Level,
    Names,
    Rate,
    Target,
)


@dataclass(frozen=True, kw_only=True)
class AnomaliesOptions(BatchOptions, FeatureOptions):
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


@dataclass(frozen=True, kw_only=True)
class ClustersOptions(BatchOptions, FeatureOptions):
    """How to group the rows.

    Parameters
    ----------
    k
        The number of groups; by default, the best of 2 to 12.
    coverage
        The share of new rows within the stated distance of their centre; 0.9 by default.
    scale
        Whether to divide each number by its spread; by default yes, unless they share one range.
    text
        A column to group by the words of; by default, free text if half the columns are.
    """

    k: Count | None = None
    coverage: Level | None = None
    scale: Literal["spread", "none"] | None = None
    text: Names = None


@dataclass(frozen=True, kw_only=True)
class DensityOptions(BatchOptions, FeatureOptions):
    """Which density to learn, and how much of it the region holds.

    Parameters
    ----------
    column
        A numeric column to include; repeat for more. By default, all of them.
    coverage
        The share of new rows inside the region; 0.95 by default.
    components
        The number of bell curves; by default, as many as predict other rows best.
    """

    column: Names = None
    coverage: Level | None = None
    components: Count | None = None
