"""The options of `learn`."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from paclearn.errors import InputError
from paclearn.options import (
    BatchOptions,
    Count,
    FeatureOptions,
    Level,
    Names,
    RequirementOptions,
    Target,
)

LearnerName: TypeAlias = Literal[
    "auto", "scorecard", "linear", "pla", "pocket", "threshold", "interval", "conjunction", "rules"
]


@dataclass(frozen=True)
class LearnOptions(RequirementOptions, BatchOptions, FeatureOptions):
    """What to learn, and how.

    Parameters
    ----------
    target
        The column to predict; the last one by default. In Python, also an array.
    task
        Whether the target is a class or a number, if the guess is wrong.
    spellings
        Whether labels such as c and C, or 3.1 and 3.10, are the same or distinct.
    learner
        The kind of model.
    max_terms
        The most lines that earn points; by default, a card fits a page.
    max_columns
        The most columns in a card.
    max_conditions
        The most conditions in a line: 1, 2 or 3. By default, up to three lines have two.
    rising
        A column with which the amount, or the chance of the positive class, never falls.
    falling
        A column with which it never rises.
    transform
        Another view of the columns: bits, poly2 or image:HxW.
    weight
        A column that says how many cases each row stands for, in learning and in the claims.
    all_rows
        Train on every row and certify from the training set; the default under 20 rows.
    order
        The order in which pla and pocket visit the rows.
    max_updates
        When pla and pocket stop.
    coverage
        The share of new rows inside their interval (0.9 by default), or in their set of classes.
    scale
        Points, odds and doubling, as in 600:50:20: 600 points at odds of 50 to 1 against the
        positive class, and 20 more each time that those odds double.
    abstain
        Answer only where the error among the answers is within --max-error; refer the rest.
    """

    target: Target | None = None
    _: KW_ONLY
    task: Literal["classification", "regression"] | None = None
    spellings: Literal["same", "distinct"] | None = None
    learner: LearnerName = "auto"
    max_terms: Count | None = None
    max_columns: Count | None = None
    max_conditions: Count | None = None
    rising: Names = None
    falling: Names = None
    transform: str | None = None
    weight: str | None = None
    all_rows: bool | None = None
    order: Literal["file", "random"] | None = None
    max_updates: Count | None = None
    coverage: Level | None = None
    scale: str | None = None
    abstain: bool = False

    @property
    def points_to_odds(self) -> tuple[float, float, float] | None:
        """The three numbers of ``scale``."""
        if self.scale is None:
            return None
        try:
            points, odds, doubling = map(float, str(self.scale).split(":"))
        except ValueError:
            points = odds = doubling = math.nan
        if not (abs(points) < 1e9 and 0 < odds < 1e9 and 1e-3 <= doubling < 1e9):
            raise InputError(
                "--scale must be points, odds above 0, and the points that double the odds, "
                f"such as 600:50:20, not {self.scale!r}."
            )
        return points, odds, doubling
