"""The guards for rows that certify an existing model, which may come a batch at a time."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Ints
from paclearn.guards.copies import (
    check_classes,
    check_multiplicities,
    is_coarse,
    is_compared,
    multiplicities,
)
from paclearn.guards.identifiers import GROUP_OR, check_repeats, identifier_columns
from paclearn.guards.overlap import check_sketch
from paclearn.model.sketch import Sketch, content_hashes, in_sample
from paclearn.tables import Table

_MOST_HASHES = 100_000
_MOST_COLUMNS = 8
_FIRST_ROWS = 2000
_FEWEST_DISTINCT = 24


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A bounded sample of hashes, chosen by their content, with a tag for each."""

    hashes: Ints
    tags: Ints
    halvings: int
    rows: int
    total: int

    @classmethod
    def of(cls, hashes: Ints, tags: Ints | None = None) -> "Glimpse":
        """Sample one batch."""
        tags = hashes if tags is None else tags
        return cls(hashes, tags, 0, len(hashes), int(hashes.sum()))._thinned()

    def __add__(self, other: "Glimpse") -> "Glimpse":
        hashes, tags = np.append(self.hashes, other.hashes), np.append(self.tags, other.tags)
        halvings = max(self.halvings, other.halvings)
        return Glimpse(
            hashes, tags, halvings, self.rows + other.rows, self.total + other.total
        )._thinned()

    def _thinned(self) -> "Glimpse":
        halvings = max(self.halvings, (self.rows // _MOST_HASHES).bit_length())
        kept = np.flatnonzero(in_sample(self.hashes, halvings))[: 10 * _MOST_HASHES]
        return Glimpse(self.hashes[kept], self.tags[kept], halvings, self.rows, self.total)


@dataclass(frozen=True, eq=False)
class Watch:
    """What the guards keep of some rows: glimpses, by the check and the columns that they serve."""

    glimpses: dict[tuple[str, str], Glimpse]
    sketch: Sketch | None = None

    @classmethod
    def of(
        cls,
        table: Table,
        target: str | None,
        sketches: tuple[Sketch, ...],
        *,
        grouped: bool,
        settled: Collection[str] = (),
    ) -> "Watch":
        """Look at one batch.

        Rows that are ``grouped`` in units may be as alike as they please. The ``settled`` columns
        are meant to repeat.
        """
        glimpses = {}
        sketch = next((one for one in sketches if one.applies_to(table)), None)
        if sketch is not None:
            hashes = content_hashes(table, sketch.columns, sketch.group)
            glimpses["overlap", ""] = Glimpse.of(hashes)
        if grouped or not len(table):
            return cls(glimpses, sketch)
        for name in identifier_columns(table, table.without(filter(table.has, settled)).names):
            filled = np.flatnonzero(~table.blanks(name))
            glimpses["identifier", name] = Glimpse.of(table.cell_codes(name)[filled])
        if (rows := _comparable_rows(table, target)) is not None:
            glimpses["copies", ""] = rows
        return cls(glimpses, sketch)

    def __add__(self, other: "Watch") -> "Watch":
        shared = self.glimpses.keys() & other.glimpses.keys()
        joined = {key: self.glimpses[key] + other.glimpses[key] for key in shared}
        return Watch(self.glimpses | other.glimpses | joined, self.sketch)

    def check(self, name: str) -> None:
        """Stop if the rows overlap the model's own, look copied, or share an identifier."""
        for (check, column), seen in sorted(self.glimpses.items()):
            counts = multiplicities(seen.hashes)
            if check == "copies":
                check_multiplicities(name, counts)
                check_classes(name, seen.hashes, seen.tags, lambda tag: " of one class")
            elif check == "identifier":
                check_repeats(
                    name, column, counts, 2**seen.halvings, GROUP_OR % "--repeats genuine"
                )
            elif self.sketch is not None:
                check_sketch(name, self.sketch, seen.hashes, seen.halvings, seen.rows, seen.total)


def _comparable_rows(table: Table, target: str | None) -> Glimpse | None:
    """Glimpse the rows with their classes, unless they are too much alike for copies to show."""
    first = table.take(np.arange(min(len(table), _FIRST_ROWS)))
    large = table.start > 0 or len(table) > _MOST_HASHES
    # Parsing every column of a large file would be slow.
    considered = table.names[: _MOST_COLUMNS if large else None]
    columns = [name for name in considered if is_compared(first, name)]
    opening = content_hashes(first, columns)
    if len(np.unique(opening)) < _FEWEST_DISTINCT:
        return None
    if len(columns) < len(considered) and is_coarse(first, columns, opening):
        return None
    varied = (one for one in columns if 2 * len(np.unique(first.cell_codes(one))) > len(first))
    if large and (key := next(varied, None)) is not None:
        # Twins agree in every column, so a sample by one column keeps them together.
        table = table.take(np.flatnonzero(table.cell_codes(key) < 2**61))
    classes = table.cell_codes(target) if target else np.zeros(len(table), dtype=np.uint64)
    return Glimpse.of(content_hashes(table, columns), classes)
