"""What a card may look like."""

from collections.abc import Iterable
from dataclasses import dataclass

from paclearn.errors import InputError
from paclearn.features.base import Feature, Number
from paclearn.features.dates import Date, TimeOfDay
from paclearn.features.encoder import Inputs
from paclearn.options import flag

PAGE_LINES = 45
"""The lines of a default card, which leave room on a page for its bands and its certificate."""
BAND_LINES = 8
"""The further lines of a card for an amount, which has no bands."""
MOST_COMBINATIONS = 3


@dataclass(frozen=True)
class Form:
    """The settings of the search for a card.

    Parameters
    ----------
    max_terms
        The most lines that earn points. By default, the card fits a page.
    max_columns
        The most columns that it reads.
    max_conditions
        The most conditions in a line. By default two, in at most three lines, unless rules all
        but settle the classes. With 3, there may be any number of such lines.
    rising, falling
        Columns with which the total never falls, or never rises.
    """

    max_terms: int | None = None
    max_columns: int | None = None
    max_conditions: int | None = None
    rising: tuple[str, ...] = ()
    falling: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("max_terms", "max_columns"):
            if (most := getattr(self, name)) is not None and most < 1:
                raise InputError(f"{flag(name)} must be 1 or more, not {most}.")
        if self.max_conditions not in {None, 1, 2, 3}:
            raise InputError(f"--max-conditions must be 1, 2 or 3, not {self.max_conditions}.")
        for name in self.rising:
            if name in self.falling:
                raise InputError(f'"{name}" is named by --rising and by --falling. Drop one.')

    def direction(self, feature: Feature) -> int:
        """1 if the total must never fall with a feature, -1 if never rise, and else 0."""
        name = feature.columns[0]
        return (name in self.rising) - (name in self.falling)

    def admits(self, features: Iterable[Feature]) -> bool:
        """Whether a card may read all of these."""
        columns = {name for feature in features for name in feature.columns}
        return self.max_columns is None or len(columns) <= self.max_columns

    def features(self, inputs: Inputs, classes: int) -> list[Feature]:
        """The features that keep the order of every rising or falling column."""
        ordered = {*self.rising, *self.falling}
        features = [
            feature
            for feature in inputs.encoder.features
            if ordered.isdisjoint(feature.columns) or _keeps_order(feature)
        ]
        for name in (*self.rising, *self.falling):
            option = "--rising" if name in self.rising else "--falling"
            if classes > 2:
                raise InputError(f"{option} needs two classes or an amount, not {classes} classes.")
            if not any(name in feature.columns for feature in features):
                raise InputError(
                    f'{option} needs a column that is read as numbers or dates, and "{name}" is '
                    "not. Drop it, or give that column's order as numbers."
                )
        return features


def _keeps_order(feature: Feature) -> bool:
    return isinstance(feature, Number | Date) or (
        isinstance(feature, TimeOfDay) and not feature.dated
    )
