"""The options of `clusters`."""

from dataclasses import dataclass
from typing import Literal

from paclearn.requests.base import BatchRequest, Count, Level, Names


@dataclass(frozen=True, kw_only=True)
class Clusters(BatchRequest):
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
