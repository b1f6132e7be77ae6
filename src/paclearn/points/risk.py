"""Reading a total as points, a probability and a band of risk."""

from itertools import pairwise
from string import ascii_uppercase

import numpy as np
import scipy

from paclearn.arrays import Floats, Ints
from paclearn.features.base import Feature, just_below
from paclearn.stored import Stored
from paclearn.wording import number

_SLACK = 1e-9
"""Sums that are equal on paper differ in their last bits."""


class Risk(Stored, frozen=True, tag="risk"):
    """What a total means. It is fixed before any held-out row is seen.

    Attributes
    ----------
    slope, intercept : float
        The log-odds of the positive class are ``intercept + slope * total``.
    turned : bool
        Whether people see minus the total, so that more points mean less risk.
    edges : tuple of float
        The points, as people see them and in rising order, at which the next band starts.
    shares, risks : tuple of float
        Each band's share of the training rows and their mean probability, from band A on.
    typical : tuple of (str, float)
        The median of what the training rows of the `good` class earn from each column.
    """

    slope: float
    intercept: float = 0.0
    turned: bool = False
    edges: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()
    risks: tuple[float, ...] = ()
    typical: tuple[tuple[str, float], ...] = ()

    def __post_init__(self) -> None:
        if list(self.edges) != sorted(set(self.edges)) or len(self.edges) >= len(ascii_uppercase):
            raise ValueError("the edges of the bands must rise, and be at most 25")

    @property
    def sign(self) -> int:
        """What a total, a line's points or the cut is multiplied by before people see it."""
        return -1 if self.turned else 1

    @property
    def good(self) -> int:
        """The class that is no cause for concern: the negative one, unless that is the rare one."""
        return int(not self.turned and np.dot(self.shares, self.risks) > 0.6)

    @property
    def fine(self) -> bool:
        """Whether one point moves the odds so little that fractions of it do not matter."""
        return self.slope <= 0.25

    @property
    def names(self) -> tuple[str, ...]:
        """The bands' letters; A has the lowest risk."""
        return tuple(ascii_uppercase[: len(self.edges) + 1])

    @property
    def borders(self) -> tuple[float, ...]:
        """The totals between the bands, rising: a row's band counts those that it exceeds."""
        lowest = (
            edge - _SLACK if (below := just_below(edge)) is None else below + _SLACK
            for edge in self.edges
        )
        return tuple(self.sign * points for points in lowest)[:: self.sign]

    def points(self, totals: Floats) -> Floats:
        """The totals as people see them."""
        return self.sign * totals + 0.0

    def probability(self, totals: Floats) -> Floats:
        """The chance of the positive class; with a total for each class, the chance of each."""
        if totals.ndim == 2:
            return np.asarray(scipy.special.softmax(self.slope * totals, axis=1))
        return np.asarray(scipy.special.expit(self.intercept + self.slope * totals))

    def chances(self, totals: Floats) -> Floats:
        """The chance of each class (second axis) on each row."""
        chances = self.probability(totals.round(9))
        return chances if totals.ndim == 2 else np.column_stack([1 - chances, chances])

    def bands(self, totals: Floats) -> Ints:
        """Each row's index into `names`."""
        bands = np.full(np.shape(totals), len(self.borders))
        for border in self.borders:  # With so few, this is quicker than a search.
            bands -= totals <= border
        return bands

    def ranges(self, *, whole: bool) -> list[str]:
        """Each band's points in words, from band A on; ``whole`` says that totals always are.

        >>> Risk(1.0, edges=(10, 20)).ranges(whole=True)
        ['up to 9', '10 to 19', '20 or more']
        >>> Risk(1.0, edges=(10.000001, 20.000001)).ranges(whole=False)
        ['up to 10', 'more than 10, up to 20', 'more than 20']
        """
        whole = whole and all(edge % 1 == 0 for edge in self.edges)
        pairs = pairwise([None, *self.edges, None])
        return [_range_words(low, high, whole) for low, high in pairs][:: self.sign]


def _range_words(low: float | None, high: float | None, whole: bool) -> str:
    if high is None:
        return "any" if low is None else Feature().range_words(low, None, False)
    last = high - 1 if whole else just_below(high)
    end = f"below {number(high)}" if last is None else f"up to {number(last)}"
    if low is None:
        return end
    if (before := just_below(low)) is not None:
        return f"more than {number(before)}{' but' if last is None else ','} {end}"
    return number(low) if low == last else f"{number(low)} to {end.removeprefix('up to ')}"
