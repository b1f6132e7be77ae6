"""Finding, from the rows themselves, the column that says which of them belong together."""

from collections.abc import Collection, Iterable
from functools import cached_property
from math import sqrt

import numpy as np

from paclearn.arrays import Array, Floats, Ints
from paclearn.features.roles import named_like_postcode
from paclearn.guards.cells import BLANK, Cells
from paclearn.guards.doubts import Doubt, Scope
from paclearn.guards.identifiers import is_coded, is_named
from paclearn.wording import listed, quoted

# Fewer values than this are taken for fixed categories, unless the evidence is overwhelming.
_MANY, _FEWEST = 20, 5
# How many times too much evidence the rows may seem to hold, and by how many standard errors.
_USUAL, _SUSPECT = (1.4, 4.0), (1.15, 2.5)
_SHUFFLES, _FEWEST_EVENTS, _MOST_COMPARED = 300, 12, 30
_WEEKDAY = "(?i)^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?$"


def find_unit(
    cells: Cells, columns: Iterable[str], settled: Collection[str]
) -> Doubt | Scope | None:
    """Look for a column whose rows are so alike that they count for less than their number.

    It stops the run if it behaves as the key of sampled units. If its values may as well be fixed
    categories, which no test can tell, or the user has ``settled`` that they are, the claim is
    narrowed to them.
    """
    found = [one for name in columns if (one := _grouped(cells, name)) and one.matters()]
    units = [one for one in found if one.is_unit()]
    accepted = [one for one in units if one.name in settled]
    if units := [one for one in units if not any(map(one.follows, accepted))]:
        # Measurements that stay the same within a unit repeat with it, and name it less well.
        best = max(units, key=lambda one: (one.named or (one.is_key and one.even), one.size))
        name, size = quoted(best.name), max(best.size, 2)
        return Doubt(
            f"Rows of {cells.table.name} that share a value of {name} are alike, like the "
            f"visits of one patient: each has about {size:,.0f}. They are not independent, "
            "so a certificate would be false for a new value.",
            f"Add --group {name} to certify for a new one, or --use {name} if new rows will "
            "come from these same ones.",
            ("--group", best.name),
        )
    fixed = sorted(filter(_Clusters.is_scope, found), key=lambda one: -one.likeness)
    fixed = accepted or [one for one in fixed[:2] if one is fixed[0] or not one.follows(fixed[0])]
    if not fixed:
        return None
    name = quoted(fixed[0].name)
    note = f"Results differ much by {name}; --group {name} certifies for a new value of it."
    return Scope(f"from {listed([one.words() for one in fixed])}", note)


def _grouped(cells: Cells, name: str) -> "_Clusters | None":
    """Group the rows, with numbers in rising order, unless too few or too many agree."""
    if (kind := cells.table.kind(name)) == "date":
        return None
    keys = cells.table.loosely(name) if kind == "number" else cells.table.cell_codes(name)
    rows = np.flatnonzero(~np.isnan(keys) if kind == "number" else keys != BLANK)
    values, sizes = np.unique(keys[rows], return_counts=True)
    if len(values) < _FEWEST or len(rows) - len(values) < 10 or 2 * sizes.max() > len(cells):
        return None
    return _Clusters(cells, name, rows, keys[rows], values if kind == "number" else None, sizes)


class _Clusters:
    """The ``rows`` that have a value in a column, their ``keys``, and the ``sizes`` of the groups.

    ``size`` is how many rows of the whole file share the value of a typical row. Sizes are ``even``
    if about equal, as those of natural categories seldom are, and ``designed`` if more equal than
    independent draws would leave them.
    """

    def __init__(
        self, cells: Cells, name: str, rows: Ints, keys: Array, numbers: Array | None, sizes: Ints
    ) -> None:
        self.cells, self.name, self.rows = cells, name, rows
        self.keys, self.numbers, self.sizes = keys, numbers, sizes
        pairs, mean = float(sizes @ (sizes - 1)), len(rows) / len(sizes)
        self.size = 1 + pairs * cells.total / len(cells) ** 2
        self.even = pairs / len(rows) <= (1.35 + 1.2 / mean) * (mean - 1)
        self.designed = bool(sizes.var() < 0.2 * (mean - 1))
        self.many, self.named = len(sizes) >= _MANY, is_named(cells.table, name)
        # Fixed places, which rows fall into unevenly as independent draws do.
        self.postcodes = named_like_postcode(name) and not (self.named or self.even)

    def matters(self) -> bool:
        """Whether taking the rows for independent would change the answer. Cheap signs go first."""
        outcome = self.cells.outcome
        if outcome is None or self._blind:
            suspect = self.named or self.designed
            return suspect and self.size > 1.5 and (outcome is not None or self.resemblance > 0.3)
        if not (self.named or self.even):  # Natural categories need a strong effect.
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

    def is_unit(self) -> bool:
        """Whether the values behave as a sample of many more, and not as fixed categories."""
        count, known = len(self.sizes), self.cells.losses is not None
        if (self.many or self.even) and self.likeness > 0.5 and self.resemblance > 0.75:
            return True
        if self.postcodes:
            return False
        if self._blind:
            return self.many and (self.named or count >= self.size)
        if self.named:
            return self.many or self.resemblance > 0.3
        if self.designed and count >= max(self.size / 6, 10 if known else _MANY):
            return True  # Independent draws never come in equal numbers.
        sampled = count >= max(2 * self.size, 30) and self.likeness > (0.08 if self.even else 0.2)
        strong = self.many and (sampled or self.resemblance > 0.3)
        return strong and (self.is_key or (self.even and self.effect > 0.08))

    def is_scope(self) -> bool:
        """Whether there are enough values to be sites, and new rows would seldom bring another."""
        count, closed = len(self.sizes), np.count_nonzero(self.sizes == 1) <= 0.02 * len(self.rows)
        if self.postcodes or not closed or self.named or self.designed:
            return self.postcodes or bool(closed)
        if not (self.even or count <= 100) or 2 * len(self.rows) < len(self.cells):
            return False
        if self.numbers is not None and (outcome := self.cells.outcome) is not None:
            steps = np.diff(self._sums(outcome)[0] / self.sizes)
            graded = abs(steps.sum()) > 0.95 * abs(steps).sum()  # As along a rating.
            if graded or not (self.is_key and self.even):
                return False
        if self.cells.table.take(self.rows[:50]).texts(self.name).str.contains(_WEEKDAY).all():
            return False
        least = (0.05 if self.even and count >= 8 else 0.1) / (1 + (self.cells.losses is not None))
        return self.effect > least and (count >= 8 or self.sizes.std() < 0.25 * self.size)

    def words(self) -> str:
        """Its values, which are counted only if all have been seen."""
        seen = len(self.cells) == self.cells.total or self.sizes.min() > 5
        return f"these {f'{len(self.sizes):,} ' * bool(seen)}values of {quoted(self.name)}"

    def follows(self, other: "_Clusters") -> bool:
        """Whether the other column all but settles this one."""
        return self is other or other._alike(self.cells.features(self.name)) > 0.9

    @cached_property
    def is_key(self) -> bool:
        """Whether the values look handed out: codes, or most of the numbers in a range."""
        if self.numbers is None:
            return is_coded(self.cells.table, self.name)
        whole, spacing = not (self.numbers % 1).any(), 1.5 * self.cells.total / len(self.cells)
        return whole and bool(np.quantile(np.diff(self.numbers), 0.8) <= spacing)

    @cached_property
    def likeness(self) -> float:
        """How alike the rows of one value are in what the other columns do not explain."""
        return 0.0 if self._blind else self._alike(self._surprises)

    @cached_property
    def effect(self) -> float:
        """The share of all variety in the outcome that only this column explains."""
        if (outcome := self.cells.outcome) is None or self._blind:
            return 0.0
        left = self.cells.surprises(np.arange(len(self.cells)) % 2 == 0, self.name)
        return self._alike(left) * min(_variety(left) / _variety(outcome), 1)

    @cached_property
    def resemblance(self) -> float:
        """How alike they are in a typical other column."""
        others = [name for name in self.cells.inputs if name != self.name][:_MOST_COMPARED]
        varied = [one for one in map(self.cells.features, others) if one.any()]
        return sum(map(self._alike_beyond_neighbours, varied)) / max(len(varied), 2)

    @cached_property
    def _blind(self) -> bool:
        """Whether outcomes are unknown, or so nearly all the same that clusters could not show."""
        if (losses := self.cells.losses) is None:
            return self.cells.target is None
        return bool(np.count_nonzero(losses != np.sort(losses)[len(losses) // 2]) < _FEWEST_EVENTS)

    @cached_property
    def _members(self) -> Ints:
        return np.unique(self.keys, return_inverse=True)[1]

    @cached_property
    def _surprises(self) -> Floats:
        first = np.arange(len(self.cells)) % 2 == 0
        turns = np.random.default_rng(0).permutation(len(self.sizes)) % 2 == 0
        first[self.rows] = turns[self._members]
        return self.cells.surprises(first, self.name)

    def _sums(self, features: Floats) -> Floats:
        return np.array([np.bincount(self._members, one[self.rows]) for one in features])

    def _products(self, features: Floats) -> Floats:
        """For each value, the products of its rows in pairs, weighted so as to count each row."""
        squares = self._sums((features**2).sum(axis=0, keepdims=True))[0]
        products = (self._sums(features) ** 2).sum(axis=0) - squares
        return np.asarray(products / self.sizes / _variety(features))

    def _alike(self, features: Floats) -> float:
        """The correlation between two rows that share a value."""
        return float(self._products(features).sum() / (self.sizes - 1).sum())

    def _alike_beyond_neighbours(self, features: Floats) -> float:
        """The same, less the correlation that rows of the next number have too, as with an age."""
        if self.numbers is None:
            return self._alike(features)
        means, weights = self._sums(features) / self.sizes, self.sizes[1:] + self.sizes[:-1] - 1.99
        near = (means[:, 1:] * means[:, :-1]).sum(axis=0) @ weights / weights.sum()
        return self._alike(features) - max(float(near) / _variety(features), 0)

    def _is_smooth(self, features: Floats) -> bool:
        own = 0.5 if self.many else 0.35
        return self._alike_beyond_neighbours(features) < own * self._alike(features)

    def _inflates(self, features: Floats) -> bool:
        """Whether rows are alike in these beyond chance, and enough to change a bound."""
        least, sigmas = _SUSPECT if self.named or self.designed else _USUAL
        products = self._products(features)
        total, alike = products.sum(), products.sum() / (self.sizes - 1).sum()
        if total < sigmas * sqrt(2 * (1 - 1 / self.sizes).sum() / len(features)):
            return False
        if (alike < 0.03 and self.cells.losses is None) or 1 + (self.size - 1) * alike < least:
            return False
        rarity = ((features**2).sum(axis=0) ** 2).mean() / _variety(features) ** 2
        if total > 2 * sqrt(products @ products) or self.sizes.mean() > 4 * rarity:
            return True
        # It rests on a few values, as with rare mistakes, where a normal tail would mislead.
        rng = np.random.default_rng(0)
        shuffled = (rng.permutation(features, axis=1) for _ in range(_SHUFFLES))
        return all(self._products(one).sum() < total for one in shuffled)


def _variety(features: Floats) -> float:
    return max(float((features**2).sum()) / features.shape[1], 1e-12)
