"""The guards for rows that come a batch at a time, or on many machines."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.guards.cells import Cells
from paclearn.guards.copies import find_copies, find_repeats, is_coarse, is_compared, is_explained
from paclearn.guards.doubts import Doubt, Findings, Scope
from paclearn.guards.drift import find_rise
from paclearn.guards.evidence import examined, labelled_units
from paclearn.guards.hashes import MOST_HASHES, Repeats
from paclearn.guards.overlap import Sketched, find_sketched, sketched_rows
from paclearn.model.sketch import Sketch, content_hashes
from paclearn.tables import Table
from paclearn.tables.hashing import hash_numbers

_MOST_ROWS, _FIRST_ROWS = 10_000, 2000
_MOST_COLUMNS, _MOST_HASHED_COLUMNS = 60, 8
_FEWEST_DISTINCT = 24
_CLASS_BITS = np.uint64(0xFFF << 52)
_PLACE, _DRAW, _LOSS = "\0place", "\0draw", "\0loss"


@dataclass(frozen=True, eq=False)
class Watch:
    """What the guards keep of any number of rows, in bounded space. Watches add up, in order.

    ``kept`` holds the first rows and a random sample of all, with their losses. ``hashes`` samples
    the hashes by which copies show, and ``sketched`` those that each of a model's sketches needs.
    """

    rows: int = 0
    kept: pl.DataFrame | None = None
    hashes: Repeats = field(default_factory=Repeats)
    sketched: tuple[Sketched, ...] = ()
    target: str | None = None
    group: str | None = None
    roles: tuple[str, ...] = ()
    settled: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        table: Table,
        target: str | None,
        sketches: tuple[Sketch, ...] = (),
        *,
        group: str | None = None,
        roles: Collection[str] = (),
        settled: Collection[str] = (),
        losses: Callable[[Ints], Floats] | None = None,
        copies: bool = True,
    ) -> "Watch":
        """Look at one batch. ``losses`` gives some rows', higher for worse and NaN if unlabelled.

        Columns with ``roles``, such as predictions, are no inputs. The user has accepted the
        ``settled`` ones. Without ``copies``, the caller looks for exact repeats itself.
        """
        if not len(table):
            return cls()
        target, group = (name and table.find(name) for name in (target, group))
        found = (tuple(map(table.find, filter(table.has, one))) for one in (roles, settled))
        hashes = Repeats()
        if copies and group is None:
            hashes = hashes.adding(_comparable_rows(table, target), MOST_HASHES)
        sketched = sketched_rows(table, sketches)
        kept = _sampled(table, (target, group), losses)
        return cls(len(table), kept, hashes, sketched, target, group, *found)

    def __add__(self, later: "Watch") -> "Watch":
        if self.kept is None or later.kept is None:
            return later if self.kept is None else self
        rows, moved = self.rows + later.rows, later.kept.with_columns(pl.col(_PLACE) + self.rows)
        wanted = (pl.col(_PLACE) < _FIRST_ROWS) | (pl.col(_DRAW) < _MOST_ROWS / rows)
        kept = pl.concat([one.filter(wanted) for one in (self.kept, moved)], how="diagonal_relaxed")
        sketched = tuple(map(Sketched.joined, self.sketched, later.sketched))
        hashes = self.hashes.joined(later.hashes, MOST_HASHES)
        return replace(self, rows=rows, kept=kept.rechunk(), hashes=hashes, sketched=sketched)

    def check(self, name: str) -> Findings:
        """Stop if the rows would make a certificate false; else say how it must be qualified."""
        return self.findings(name).settled()

    def findings(self, name: str) -> Findings:
        """Run every guard on the rows of a source with this name."""
        if self.kept is None:
            return Findings()
        own = (one for one in self.kept if not one.name.startswith("\0"))
        table = Table.from_columns({one.name: one for one in own}, name)
        others = table.without(filter(table.has, (*self.roles, *filter(None, [self.target]))))
        compared = [one for one in table.names if is_compared(table, one)]
        inputs = tuple(one for one in compared if one != self.group and one in others.columns)
        losses = self.kept[_LOSS].to_numpy() if _LOSS in self.kept else None
        cells = Cells(table, inputs, self.target, losses, self.rows)
        first = cells.take(np.flatnonzero(self.kept[_PLACE] < _FIRST_ROWS))
        cells = cells.take(np.flatnonzero(self.kept[_DRAW] < _MOST_ROWS / self.rows))

        seen = self.hashes
        if len(seen.sampled) and len(table) == self.rows:
            copies = find_repeats(table, compared, content_hashes(table, compared), self.target)
        else:
            classes, explained = seen.sampled & _CLASS_BITS, partial(_explained, cells)
            copies = find_copies(name, seen.multiplicities, classes, explained)
        if copies:
            cells = cells.distinct(compared)
        found: list[Doubt | Scope | None] = [
            copies if isinstance(copies, Doubt) else None,
            find_sketched(name, self.sketched),
            *examined(cells, inputs, group=self.group, settled=self.settled, stretch=first),
            find_rise(labelled_units(cells, self.group), self.settled),
        ]
        return Findings.of(found, bool(copies))


def _sampled(
    table: Table, needed: tuple[str | None, ...], losses: Callable[[Ints], Floats] | None
) -> pl.DataFrame:
    """The rows that may still be wanted when the whole source has been seen."""
    places = np.arange(len(table))
    draws = hash_numbers(places + float(table.start)) / 2.0**64
    share = _MOST_ROWS / (table.start + len(table))
    rows = np.flatnonzero((places + table.start < _FIRST_ROWS) | (draws < share))
    some = table if len(rows) == len(table) else table.take(rows)
    names = dict.fromkeys((*table.names[:_MOST_COLUMNS], *needed))
    columns = {name: some.at_hand(name) for name in names if name is not None}
    numbers = {_PLACE: rows, _DRAW: draws[rows]} | ({} if losses is None else {_LOSS: losses(rows)})
    return pl.DataFrame({**columns, **numbers})


def _explained(cells: Cells, code: int) -> tuple[str, bool]:
    table = cells.table
    assert cells.target is not None
    own = table.take(np.flatnonzero(table.cell_codes(cells.target) & _CLASS_BITS == code))
    if not len(own):
        return "", False
    return own.texts(cells.target)[0], is_explained(own, cells.inputs)


def _apart(view: Table, names: tuple[str, ...]) -> Table:
    """Copy a few rows, since reading a view of them would parse its whole columns."""
    return Table.from_columns({name: view.at_hand(name) for name in names})


def _has_few_kinds(table: Table, names: tuple[str, ...]) -> bool:
    """Whether rows from all over a batch keep recurring, in most of the ways that cells combine."""
    spread = table.take(np.linspace(0, len(table) - 1, _FIRST_ROWS).astype(int))
    cells = pl.DataFrame({name: spread.at_hand(name) for name in names})
    kinds = cells.n_unique()
    return 4 * kinds < len(cells) and math.prod(one.n_unique() for one in cells) <= 8 * kinds


def _comparable_rows(table: Table, target: str | None) -> Ints:
    """Hash the rows, each under its class, unless they are too much alike for copies to show."""
    first = table.take(np.arange(min(len(table), _FIRST_ROWS)))
    large = table.start > 0 or len(table) > MOST_HASHES
    # Parsing every column of a large file would be slow.
    considered = table.names[: _MOST_HASHED_COLUMNS if large else None]
    if len(table) > MOST_HASHES:
        if _has_few_kinds(table, considered):
            return np.zeros(0, np.uint64)
        first = _apart(first, considered)
    columns = [name for name in considered if is_compared(first, name)]
    opening = content_hashes(first, columns)
    if len(np.unique(opening)) < _FEWEST_DISTINCT or (
        len(columns) < len(considered) and is_coarse(first, columns, opening)
    ):
        return opening[:0]
    varied = (one for one in columns if 2 * len(np.unique(first.cell_codes(one))) > len(first))
    if large and (key := next(varied, None)) is not None:
        # Twins agree in every column, so a sample by one column keeps them together.
        some = table.take(np.flatnonzero(table.cell_codes(key) < 2**61))
        table = _apart(some, (*columns, *filter(None, [target])))
    hashes = content_hashes(table, columns) & ~_CLASS_BITS
    return hashes | (table.cell_codes(target) & _CLASS_BITS) if target else hashes
