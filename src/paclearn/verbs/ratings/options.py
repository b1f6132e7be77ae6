"""The options of `ratings`."""

from dataclasses import dataclass

from paclearn.options import BatchOptions, Count, Data


@dataclass(frozen=True, kw_only=True)
class RatingsOptions(BatchOptions):
    """Which columns to learn from, and how.

    Parameters
    ----------
    user
        The column that says who gave the rating.
    item
        The column that says what was rated.
    target
        The column of ratings.
    titles
        A second table, with each item's identifier and title.
    range
        The lowest and the highest possible rating. Giving it makes the bound a little tighter.
    factors
        The number of factors learned for each user and item.
    epochs
        The number of passes over the ratings.
    """

    user: str | None = None
    item: str | None = None
    target: str | None = None
    titles: Data | None = None
    range: tuple[float, float] | None = None
    factors: Count = 32
    epochs: Count = 20
