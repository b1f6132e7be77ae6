"""Finding, from the rows themselves, the column that says which of them belong together."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.roles import named_like_postcode
from paclearn.guards.cells import BLANK, Cells
from paclearn.guards.doubts import Doubt, Scope
from paclearn.guards.identifiers import is_coded, is_named
from paclearn.wording import listed, quoted

# Fewer values than this are taken for fixed categories, unless the evidence is overwhelming.
_MANY, _FEWEST = 20, 5
# How many times too much evidence the rows may seem to hold; and in a column that is suspect.
_INFLATION, _SUSPECT_INFLATION = 1.4, 1.15
_SIGMAS, _SUSPECT_SIGMAS = 4.0, 2.5
_SHUFFLES = 300
_FEWEST_EVENTS = 12
_MOST_COMPARED = 30
_WEEKDAY = "(?i)^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?$"


def find_unit(
    cells: Cells, columns: Iterable[str], settled: Collection[str]
) -> Doubt | Scope | None:
    """Look for a column whose rows are so alike that they count for less than their number.

    It stops the run if it behaves as the key of sampled units. If its values may as well be fixed
    categories, which no test can tell, or the user has ``settled`` that they are, the claim is
    narrowed to them.
    """
    found = [one for name in columns if (one := _Clusters.of(cells, name)) and one.matters]
    units = [one for one in found if one.is_unit]
    accepted = [one for one in units if one.name in settled]
    if units := [one for one in units if not any(one.follows(other) for other in accepted)]:
        # Measurements that stay the same within a unit repeat with it, and name it less well.
        best = max(units, key=lambda one: (one.named or (one.is_key and one.is_even), one.size))
        name, size = quoted(best.name), max(best.size, 2)
        return Doubt(
            f"Rows of {cells.table.name} that share a value of {name} are alike, like the "
            f"visits of one patient: each has about {size:,.0f}. They are not independent, "
            "so a certificate would be false for a new value.",
            f"Add --group {name} to certify for a new one, or --use {name} if new rows will "
            "come from these same ones.",
            ("--group", best.name),
        )
    fixed = sorted((one for one in found if one.is_scope), key=lambda one: -one.likeness)
    fixed = accepted or [one for one in fixed[:2] if one is fixed[0] or not one.follows(fixed[0])]
    if not fixed:
        return None
    words = listed([one.words for one in fixed])
    name = quoted(fixed[0].name)
    note = f"Results differ much by {name}; --group {name} certifies for a new value of it."
    return Scope(f"from {words}", note)


@dataclass(frozen=True, eq=False)
class _Clusters:
    """The ``rows`` that have a value in a column, which of its values each has, and their sizes."""

    cells: Cells
    name: str
    rows: Ints
    members: Ints
    sizes: Ints
    numbers: Floats | None

    @classmethod
    def of(cls, cells: Cells, name: str) -> "_Clusters | None":
        """Group the rows, with numbers in rising order, unless too few or too many agree."""
        if cells.table.kind(name) == "date":
            return None
        numbers = cells.numbers(name)
        keys = cells.table.cell_codes(name) if numbers is None else numbers
        rows = np.flatnonzero(keys != BLANK if numbers is None else ~np.isnan(numbers))
        values, sizes = np.unique(keys[rows], return_counts=True)
        if len(values) < _FEWEST or len(rows) - len(values) < 10 or 2 * sizes.max() > len(cells):
            return None
        members = np.searchsorted(values, keys[rows])
        return cls(
            cells, name, rows, members, sizes, None if numbers is None else values.astype(float)
        )

    @cached_property
    def named(self) -> bool:
        return is_named(self.cells.table, self.name)

    @cached_property
    def size(self) -> float:
        """How many rows of the whole file share the value of a typical row."""
        pairs = float(self.sizes @ (self.sizes - 1))
        return 1 + pairs * self.cells.total / len(self.cells) ** 2

    @property
    def words(self) -> str:
        """Its values, which are counted only if all have been seen."""
        seen = len(self.cells) == self.cells.total or self.sizes.min() > 5
        return f"these {f'{len(self.sizes):,} ' * bool(seen)}values of {quoted(self.name)}"

    def follows(self, other: "_Clusters") -> bool:
        """Whether the other column all but settles this one."""
        return self is other or other._alike(self.cells.features(self.name)) > 0.9

    @property
    def is_even(self) -> bool:
        """Whether the sizes are about equal. Those of natural categories seldom are."""
        mean = self.sizes.mean()
        crowding = self.sizes @ (self.sizes - 1) / len(self.rows)
        return bool(crowding <= (1.35 + 1.2 / mean) * (mean - 1))

    @property
    def is_designed(self) -> bool:
        """Whether the sizes are more equal than independent draws would leave them."""
        return bool(self.sizes.var() < 0.2 * (self.sizes.mean() - 1))

    @cached_property
    def is_key(self) -> bool:
        """Whether the values look handed out: codes, or most of the numbers in a range."""
        if self.numbers is None:
            return is_coded(self.cells.table, self.name)
        steps = np.diff(self.numbers)
        spacing = 1.5 * self.cells.total / len(self.cells)
        return not (self.numbers % 1).any() and bool(np.quantile(steps, 0.8) <= spacing)

    def _products(self, features: Floats) -> Floats:
        """For each value, the products of its rows in pairs, weighted so as to count each row."""
        own = features[:, self.rows]
        sums = np.array([np.bincount(self.members, one) for one in own])
        squares = np.bincount(self.members, (own**2).sum(axis=0))
        scale = max(float((features**2).sum(axis=0).mean()), 1e-12)
        return np.asarray(((sums**2).sum(axis=0) - squares) / self.sizes / scale)

    def _alike(self, features: Floats) -> float:
        """The correlation between two rows that share a value."""
        return float(self._products(features).sum() / (self.sizes - 1).sum())

    def _alike_beyond_neighbours(self, features: Floats) -> float:
        """The same, less the correlation that rows of the next number have too, as with an age."""
        if self.numbers is None:
            return self._alike(features)
        means = np.array([np.bincount(self.members, one[self.rows]) for one in features])
        means = means / self.sizes
        weights = self.sizes[1:] + self.sizes[:-1] - 1.99
        near = (means[:, 1:] * means[:, :-1]).sum(axis=0) @ weights / weights.sum()
        scale = max(float((features**2).sum(axis=0).mean()), 1e-12)
        return self._alike(features) - max(float(near) / scale, 0)

    def _inflates(self, features: Floats) -> bool:
        """Whether rows are alike in these beyond chance, and enough to change a bound."""
        suspect = self.named or self.is_designed
        least, sigmas = (_SUSPECT_INFLATION, _SUSPECT_SIGMAS) if suspect else (_INFLATION, _SIGMAS)
        products = self._products(features)
        total, alike = products.sum(), products.sum() / (self.sizes - 1).sum()
        if total < sigmas * sqrt(2 * (1 - 1 / self.sizes).sum() / len(features)):
            return False
        if (alike < 0.03 and self.cells.losses is None) or 1 + (self.size - 1) * alike < least:
            return False
        squares = (features**2).sum(axis=0)
        rarity = (squares**2).mean() / squares.mean() ** 2
        if total > 2 * sqrt(products @ products) or self.sizes.mean() > 4 * rarity:
            return True
        # It rests on a few values, as with rare mistakes, where a normal tail would mislead.
        rng = np.random.default_rng(0)
        shuffled = (rng.permutation(features, axis=1) for _ in range(_SHUFFLES))
        return all(self._products(one).sum() < total for one in shuffled)

    @cached_property
    def _surprises(self) -> Floats:
        first = np.arange(len(self.cells)) % 2 == 0
        turns = np.random.default_rng(0).permutation(len(self.sizes)) % 2 == 0
        first[self.rows] = turns[self.members]
        return self.cells.surprises(first, self.name)

    @cached_property
    def likeness(self) -> float:
        """How alike the rows of one value are in what the other columns do not explain."""
        return 0.0 if self._blind else self._alike(self._surprises)

    @cached_property
    def effect(self) -> float:
        """The share of all variety in the outcome that only this column explains."""
        if self._blind or (outcome := self.cells.outcome) is None:
            return 0.0
        left = self.cells.surprises(np.arange(len(self.cells)) % 2 == 0, self.name)
        return self._alike(left) * min(float((left**2).sum() / (outcome**2).sum()), 1)

    @cached_property
    def resemblance(self) -> float:
        """How alike they are in a typical other column."""
        others = [name for name in self.cells.inputs if name != self.name][:_MOST_COMPARED]
        varied = [one for one in map(self.cells.features, others) if one.any()]
        return sum(map(self._alike_beyond_neighbours, varied)) / max(len(varied), 2)

    @property
    def _blind(self) -> bool:
        """Whether outcomes are unknown, or so nearly all the same that clusters could not show."""
        if (losses := self.cells.losses) is None:
            return self.cells.target is None
        return bool(np.count_nonzero(losses != np.median(losses)) < _FEWEST_EVENTS)

    @cached_property
    def matters(self) -> bool:
        """Whether taking the rows for independent would change the answer. Cheap signs go first."""
        outcome = self.cells.outcome
        if self._blind or outcome is None:
            suspect = self.named or self.is_designed
            return suspect and self.size > 1.5 and (outcome is not None or self.resemblance > 0.3)
        if not (self.named or self.is_even):  # Natural categories need a strong effect.
            few, amounts = len(self.sizes) < 8, self.numbers is not None and not self.is_key
            if few or amounts or self._alike(outcome) < 0.1:
                return False
        if self.named and self.size > 1.5 and self.cells.losses is None and self.resemblance > 0.5:
            return self.likeness > 0.01
        if not self._inflates(outcome):
            return False
        if not self.named and (self._is_smooth(outcome) or self._is_smooth(self._surprises)):
            # Units may have been numbered class by class.
            return self._alike(outcome) > 0.5 and self.resemblance > 0.3 and self.likeness > 0.5
        return self._inflates(self._surprises)

    def _is_smooth(self, features: Floats) -> bool:
        own = 0.5 if len(self.sizes) >= _MANY else 0.35
        return self._alike_beyond_neighbours(features) < own * self._alike(features)

    @property
    def _are_postcodes(self) -> bool:
        """Whether these are fixed places, which rows fall into unevenly as independent draws do."""
        return named_like_postcode(self.name) and not (self.named or self.is_even)

    @property
    def _is_graded(self) -> bool:
        """Whether the outcome moves one way along the numbers, as it does along a rating."""
        if (outcome := self.cells.outcome) is None:
            return False
        means = np.bincount(self.members, outcome[0, self.rows]) / self.sizes
        steps = np.diff(means)
        return bool(abs(steps.sum()) > 0.95 * abs(steps).sum())

    @property
    def is_unit(self) -> bool:
        """Whether the values behave as a sample of many more, and not as fixed categories."""
        many, known = len(self.sizes) >= _MANY, self.cells.losses is not None
        if (many or self.is_even) and self.likeness > 0.5 and self.resemblance > 0.75:
            return True
        if self._are_postcodes:
            return False
        if self._blind:
            return many and (self.named or len(self.sizes) >= self.size)
        if self.named:
            return many or self.resemblance > 0.3
        if self.is_designed and len(self.sizes) >= max(self.size / 6, 10 if known else _MANY):
            return True  # Independent draws never come in equal numbers.
        if not many:
            return False
        sampled = len(self.sizes) >= max(2 * self.size, 30)
        strong = self.resemblance > 0.3 or (
            sampled and self.likeness > (0.08 if self.is_even else 0.2)
        )
        keyed = self.is_key or (self.is_even and self.effect > 0.08)
        return strong and keyed

    @property
    def is_scope(self) -> bool:
        """Whether there are enough values to be sites, and new rows would seldom bring another."""
        if self._are_postcodes:
            return True
        closed = np.count_nonzero(self.sizes == 1) <= 0.02 * len(self.rows)
        if not closed or self.named or self.is_designed:
            return bool(closed)
        if not (self.is_even or len(self.sizes) <= 100) or 2 * len(self.rows) < len(self.cells):
            return False
        if self.numbers is not None and (not (self.is_key and self.is_even) or self._is_graded):
            return False
        if self.cells.table.take(self.rows[:50]).texts(self.name).str.contains(_WEEKDAY).all():
            return False
        least = 0.05 if self.is_even and len(self.sizes) >= 8 else 0.1
        least = least if self.cells.losses is None else least / 2
        return self.effect > least and (len(self.sizes) >= 8 or self.sizes.std() < 0.25 * self.size)
