"""Some rows as plain numbers, and a very cheap model of them, for the guards to weigh."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.guards.copies import is_coarse, multiplicities
from paclearn.learners.threads import one_blas_thread
from paclearn.model.sketch import content_hashes
from paclearn.tables import Table
from paclearn.tables.hashing import hash_numbers

BLANK = hash_numbers(np.array([np.nan]))[0]
_MOST_LEVELS, _MOST_FEATURES = 10, 120


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows in the file's order, out of ``total``, with their ``inputs``, ``target`` and ``losses``.

    Where losses are known, they are the outcome that must not cluster. Else the target is, as far
    as the inputs do not explain it.
    """

    table: Table
    inputs: tuple[str, ...]
    target: str | None
    total: int
    losses: Floats | None = None
    _features: dict[str, Floats] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Ints) -> "Cells":
        """A sample of the rows, which stands for the same total."""
        losses = None if self.losses is None else self.losses[rows]
        return replace(self, table=self.table.take(rows), losses=losses)

    def part(self, rows: Ints) -> "Cells":
        """The rows of some kind, in order, which stand for their own share of the total."""
        if len(rows) == len(self):
            return self
        return replace(self.take(np.sort(rows)), total=self.total * len(rows) // len(self))

    def thinned(self, most: int) -> "Cells":
        """About so many rows, from all over."""
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), most, replace=False)))

    def distinct(self, columns: Sequence[str]) -> "Cells":
        """One of each set of equal rows, unless the columns are so coarse that cases agree too."""
        if is_coarse(self.table, columns, hashes := content_hashes(self.table, columns)):
            return self
        return self.part(np.unique(hashes, return_index=True)[1])

    @cached_property
    def labelled(self) -> Bools:
        """Which rows have a label."""
        if self.losses is not None:
            return ~np.isnan(self.losses)
        return np.ones(len(self), bool) if self.target is None else ~self.table.blanks(self.target)

    def units(self, group: str | None = None) -> "Cells":
        """The `labelled` rows; of those in one group, only the first."""
        rows = np.flatnonzero(self.labelled)
        if group is not None:
            rows = rows[np.unique(self.table.cell_codes(group)[rows], return_index=True)[1]]
        return self.part(rows)

    def features(self, name: str) -> Floats:
        """A column as rows of features with mean 0: its ranks, or its commonest values."""
        if name not in self._features:
            table, levels = self.table, self.table.kind(name) == "category"
            found = _levels(table.cell_codes(name)) if levels else ranks(table.loosely(name))[None]
            self._features[name] = found
        return self._features[name]

    @cached_property
    def outcome(self) -> Floats | None:
        """The losses as features, or else the target. Few numbers may well be classes."""
        if self.losses is not None:
            return ranks(self.losses)[None]
        if self.target is None:
            return None
        codes = self.table.cell_codes(self.target)
        return _levels(codes) if len(multiplicities(codes)) <= 20 else self.features(self.target)

    @one_blas_thread()
    def fitted(self, labels: Floats, trained: Bools, without: str | None = None) -> Floats:
        """Predict the labels of all rows by ridge regression on some of them."""
        parts: list[Floats] = [np.ones((1, len(self)))]
        for name in self.inputs:
            if name != without and sum(map(len, parts)) < _MOST_FEATURES:
                parts.append(own := self.features(name))
                if len(own) == 1:
                    parts.append(abs(own) - abs(own).mean())
        design = np.vstack(parts)
        seen = design[:, trained]
        gram = seen @ seen.T + np.eye(len(design)) * (0.1 + len(design) / 50)
        return np.asarray(np.linalg.solve(gram, seen @ labels[:, trained].T).T @ design)

    def surprises(self, first: Bools, without: str | None = None) -> Floats:
        """What a model leaves of the outcome, where the ``first`` rows and the rest take turns."""
        assert self.outcome is not None
        if self.losses is not None:
            return self.outcome
        turns = (self.fitted(self.outcome, rows, without) for rows in (~first, first))
        left = self.outcome - np.where(first, *turns)
        return np.asarray(left - left.mean(axis=1, keepdims=True))


def ranks(values: Floats) -> Floats:
    """Mid-ranks from -1 to 1, with 0 for a blank."""
    filled, ranked = ~np.isnan(values), np.zeros(len(values))
    _, places, counts = np.unique(values[filled], return_inverse=True, return_counts=True)
    ranked[filled] = ((2 * np.cumsum(counts) - counts) / max(len(places), 1) - 1)[places]
    return ranked


def _levels(codes: Ints) -> Floats:
    values, counts = np.unique(codes, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: _MOST_LEVELS if len(values) > 2 else 1]
    return np.asarray((codes == values[commonest, None]) - counts[commonest, None] / len(codes))
