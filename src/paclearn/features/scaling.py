"""Rows as points, on axes that are comparable."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.base import Category, Feature
from paclearn.features.dates import Date, Month, TimeOfDay, Weekday
from paclearn.privacy import fewest_rows
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.wording import percent, quoted

MOST_LEVELS = 50
"""Categories with an axis of their own in each column; the others share one."""
_FARTHEST = 1e9
"""No coordinate is larger, so that squares and their sums stay finite."""
_MOST_TRAITS = 5


class Scaling(Stored, frozen=True, tag="scaling"):
    """Puts a row at ``(value - centre) / scale`` on each axis.

    A number has one axis, and a blank is read as its centre. A column of categories has a
    zero-or-one axis for each level, and a last one for any other.
    """

    features: tuple[Feature, ...]
    centres: tuple[float, ...]
    scales: tuple[float, ...]

    def __post_init__(self) -> None:
        if not len(self.centres) == len(self.scales) == sum(map(_width, self.features)):
            raise ValueError("each axis needs its centre and its scale")

    @classmethod
    def fit(
        cls, features: Sequence[Feature], table: Table, *, scaled: bool = True, clip: float = 0.0
    ) -> "Scaling":
        """Centre each axis on its mean in training rows, and divide numbers by their spread.

        The lowest and highest share ``clip`` of a column count as no further out than the rest.
        """
        kept: list[Feature] = []
        centres: list[float] = []
        scales: list[float] = []
        fewest = min(fewest_rows(table.height), len(table)) or 1
        for feature in features:
            timed = isinstance(feature, TimeOfDay) and feature.dated
            if timed or isinstance(feature, Month | Weekday):
                continue  # They go round, so their differences are not distances.
            if isinstance(feature, Category):
                common = _common_levels(feature, table)
                kept.append(common)
                centres += _indicators(common, table).mean(axis=1).tolist()
                scales += [1.0] * _width(common)
            elif len(values := (values := feature.values(table))[np.isfinite(values)]) >= fewest:
                centre, spread = _centre_and_spread(values, clip)
                kept.append(feature)
                centres.append(centre)
                scales.append(spread if scaled else 1.0)
        if not kept:
            raise InputError(
                f"{table.name} has no column of numbers or categories to learn from. Identifiers "
                "(unless named by --use), free text and blank columns do not count."
            )
        return cls(tuple(kept), tuple(centres), tuple(scales))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, each once."""
        return tuple(dict.fromkeys(name for feature in self.features for name in feature.columns))

    def blocks(self) -> Iterator[tuple[Feature, slice]]:
        """Each feature with its axes."""
        ends = pairwise(accumulate(map(_width, self.features), initial=0))
        return zip(self.features, (slice(*pair) for pair in ends), strict=True)

    def points(self, table: Table) -> Floats:
        """Each row (first axis) as a point."""
        axes = np.empty((len(self.centres), len(table)))
        for feature, block in self.blocks():
            category = isinstance(feature, Category)
            axes[block] = _indicators(feature, table) if category else feature.values(table)
        with np.errstate(over="ignore"):
            axes -= np.array(self.centres)[:, None]
            axes /= np.array(self.scales)[:, None]
        axes[np.isnan(axes)] = 0
        return axes.clip(-_FARTHEST, _FARTHEST, out=axes).T

    def restored(self, points: Floats) -> Floats:
        """Points in the columns' own units; a category's axis gives its share."""
        values: Floats = points * np.array(self.scales) + np.array(self.centres)
        return values

    def traits(self, point: Floats, spreads: Floats | None = None) -> list[str]:
        """Describe a centre by the features that set it furthest apart from the overall mean."""
        values, traits = self.restored(point), []
        for feature, block in self.blocks():
            axis = block.start + int(point[block].argmax())
            if isinstance(feature, Category):
                level = [*map(quoted, feature.levels), "another value"][axis - block.start]
                share, overall = (percent(round(x[axis], 3) + 0.0) for x in (values, self.centres))
                words = f"{feature.name} is {level} in {share} (overall {overall})"
            elif spreads is None:
                spread = self.scales[axis]
                mean, overall = (spoken(feature, x[axis], spread) for x in (values, self.centres))
                words = f"{feature.name} averages {mean} (overall {overall})"
            else:
                spread = spreads[axis] * self.scales[axis]
                mean = spoken(feature, values[axis], spread)
                words = f"{feature.name} is {mean} ± {about(spread, spread)}"
                words += " days" * isinstance(feature, Date)
            traits.append((abs(point[axis]), words))
        if len(traits) > _MOST_TRAITS:
            traits.sort(key=lambda trait: -trait[0])
        return [words for _, words in traits[:_MOST_TRAITS]]


def about(value: float, spread: float) -> str:
    """Write a number to the second significant digit of ``spread``.

    >>> about(-118.2437, 0.35), about(41234.0, 9000.0)
    ('-118.24', '41,200')
    """
    places = 1 - int(np.floor(np.log10(spread or 1.0)))
    return f"{round(float(value), places) + 0.0:,.15g}"


def spoken(feature: Feature, value: float, spread: float) -> str:
    """Write an estimate of a feature's value as `about` does, or as a date."""
    if isinstance(feature, Date):
        return feature.range_words(round(value), round(value), includes_high=True)
    return about(value, spread)


def _width(feature: Feature) -> int:
    return len(feature.levels) + 1 if isinstance(feature, Category) else 1


def _indicators(feature: Feature, table: Table) -> Floats:
    codes = np.append(np.arange(_width(feature) - 1), -1)
    return np.asarray(feature.values(table) == codes[:, None], dtype=np.float64)


def _common_levels(feature: Category, table: Table) -> Category:
    codes = feature.values(table)
    seen, counts = np.unique(codes[codes >= 0].astype(int), return_counts=True)
    commonest = np.sort(seen[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
    return Category(feature.column, tuple(feature.levels[code] for code in commonest))


def _centre_and_spread(values: Floats, clip: float) -> tuple[float, float]:
    if values.min() == values.max():
        # Any change in a constant column is a large one.
        return float(values[0]), float(abs(values[0])) / 10 or 0.1
    low = np.quantile(values, clip, method="higher")
    high = np.quantile(values, 1 - clip, method="lower")
    if low < high:
        values = values.clip(low, high)
    largest = np.abs(values).max()  # Dividing by it keeps squares from overflowing.
    return float((values / largest).mean() * largest), float((values / largest).std() * largest)
