"""The options of `density`."""

from dataclasses import dataclass

from paclearn.requests.base import BatchRequest, Count, Level, Names


@dataclass(frozen=True, kw_only=True)
class Density(BatchRequest):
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
