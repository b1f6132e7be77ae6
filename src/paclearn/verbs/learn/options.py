"""The options of `learn`."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from paclearn.options import BatchOptions, Count, Level, RequirementOptions, Target

LearnerName: TypeAlias = Literal[
    "auto", "scorecard", "linear", "pla", "pocket", "threshold", "interval", "conjunction", "rules"
]


@dataclass(frozen=True)
class LearnOptions(RequirementOptions, BatchOptions):
    """What to learn, and how.

    Parameters
    ----------
    target
        The column to predict; the last one by default. In Python, also an array.
    task
        Whether the target is a class or a number, if the guess is wrong.
    learner
        The kind of model.
    max_terms
        The most lines in the model; 30 by default.
    transform
        Another view of the columns: bits, poly2 or image:HxW.
    all_rows
        Train on every row and certify from the training set; the default under 40 rows.
    order
        The order in which pla and pocket visit the rows.
    max_updates
        When pla and pocket stop.
    coverage
        For a numeric target, the share of new rows inside their interval; 0.9 by default.
    """

    target: Target | None = None
    _: KW_ONLY
    task: Literal["classification", "regression"] | None = None
    learner: LearnerName = "auto"
    max_terms: Count | None = None
    transform: str | None = None
    all_rows: bool | None = None
    order: Literal["file", "random"] | None = None
    max_updates: Count | None = None
    coverage: Level | None = None
