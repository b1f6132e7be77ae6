"""The guards for rows that come a batch at a time, or on many machines."""

import math
import operator
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.guards.cells import Cells
from paclearn.guards.copies import CLASS_BITS, find_copies, find_repeats, is_coarse, is_compared
from paclearn.guards.doubts import Findings
from paclearn.guards.evidence import examined
from paclearn.guards.identifiers import foremost
from paclearn.guards.order import find_rise
from paclearn.guards.overlap import Sketched, find_sketched, sketched_rows
from paclearn.model.sketch import Repeats, Sketch, content_hashes, in_sample
from paclearn.tables import Table
from paclearn.tables.hashing import hash_numbers

_MOST_ROWS, _FIRST_ROWS, _LARGE_BATCH = 10_000, 2000, 100_000
_MOST_COLUMNS, _MOST_HASHED, _FEWEST_DISTINCT, _HALVINGS = 60, 24, 24, 3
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
        draws = hash_numbers(np.arange(table.start, table.start + len(table), dtype=float))
        # These rows may still be wanted when the whole source has been seen.
        wanted = draws <= min(2**64 * _MOST_ROWS // (table.start + len(table)), 2**64 - 1)
        wanted[: max(_FIRST_ROWS - table.start, 0)] = True
        rows = np.flatnonzero(wanted)
        kept = _copied(table, rows, (*foremost(table, table.names, _MOST_COLUMNS), target, group))
        numbers = {_PLACE: rows, _DRAW: draws[rows] / 2.0**64}
        frame = pl.DataFrame(kept | numbers | ({_LOSS: losses(rows)} if losses else {}))
        hashes = _comparable_rows(table, target) if copies and group is None else Repeats()
        found = (tuple(map(table.find, filter(table.has, one))) for one in (roles, settled))
        return cls(len(table), frame, hashes, sketched_rows(table, sketches), target, group, *found)

    def __add__(self, later: "Watch") -> "Watch":
        if self.kept is None or later.kept is None:
            return later if self.kept is None else self
        rows, moved = self.rows + later.rows, later.kept.with_columns(pl.col(_PLACE) + self.rows)
        kept = pl.concat([self.kept, moved], how="diagonal_relaxed", rechunk=True)
        if rows > _MOST_ROWS:
            kept = kept.filter((kept[_PLACE] < _FIRST_ROWS) | (kept[_DRAW] < _MOST_ROWS / rows))
        sketched = tuple(map(Sketched.joined, self.sketched, later.sketched))
        hashes = self.hashes.joined(later.hashes)
        return replace(self, rows=rows, kept=kept, hashes=hashes, sketched=sketched)

    def check(self, name: str) -> Findings:
        """Stop if the rows would make a certificate false; else say how it must be qualified."""
        return self.findings(name).settled()

    def findings(self, name: str) -> Findings:
        """Run every guard on the rows of a source with this name."""
        if self.kept is None:
            return Findings()
        columns, target, seen = self.kept.to_dict(), self.target, self.hashes
        places, draws = columns.pop(_PLACE).to_numpy(), columns.pop(_DRAW).to_numpy()
        losses = columns.pop(_LOSS).to_numpy() if _LOSS in columns else None
        table = Table.from_columns(columns, name)
        roles = (*self.roles, target, self.group)
        # Columns with roles count only towards copies, of which there may be no sample.
        wanted = (one for one in table.names if len(seen.sampled) or one not in roles)
        compared = [one for one in wanted if is_compared(table, one)]
        inputs = tuple(one for one in compared if one not in roles)
        kept = Cells(table, inputs, target, self.rows, losses)
        first = kept.take(np.flatnonzero(places < _FIRST_ROWS))
        cells = kept.take(np.flatnonzero(draws < _MOST_ROWS / self.rows))
        if len(seen.sampled) and len(table) == self.rows:
            copies = find_repeats(table, compared, content_hashes(table, compared), target)
        else:
            classes = seen.sampled & CLASS_BITS
            copies = find_copies(cells.table, inputs, target, seen.multiplicities, classes)
        cells = cells.distinct(compared) if copies else cells
        found = examined(cells, inputs, self.group, self.settled, first)
        rise = find_rise(cells.units(self.group), self.settled)
        return Findings.of([copies, find_sketched(name, self.sketched), *found, rise])


def _copied(table: Table, rows: Ints, names: Iterable[str | None]) -> dict[str, pl.Series]:
    """Copy some cells, since reading a view of them would parse its whole columns."""
    some = table if len(rows) == len(table) else table.take(rows)
    return {name: some.at_hand(name) for name in dict.fromkeys(names) if name is not None}


def _comparable_rows(table: Table, target: str | None) -> Repeats:
    """Hash the rows, each under its class, unless they are too much alike for copies to show.

    A row must get the same hash in any batch, since its twin may be in another.
    """
    names, first = table.names[:_MOST_HASHED], table.take(np.arange(min(len(table), _FIRST_ROWS)))
    if len(table) > _LARGE_BATCH:
        spread = np.linspace(0, len(table) - 1, _FIRST_ROWS).astype(int)
        cells = pl.DataFrame(_copied(table, spread, names))
        kinds = cells.n_unique()
        if 4 * kinds < len(cells) and math.prod(one.n_unique() for one in cells) <= 8 * kinds:
            return Repeats()  # Rows keep recurring, in most of the ways that cells combine.
        first = Table.from_columns(_copied(table, np.arange(_FIRST_ROWS), names))
    ways = accumulate((first.at_hand(name).n_unique() for name in names), operator.mul)
    if all(count < _FEWEST_DISTINCT for count in ways):
        return Repeats()
    columns = [name for name in names if is_compared(first, name)]
    opening = content_hashes(first, columns)
    few, numbered = len(set(opening.tolist())) < _FEWEST_DISTINCT, len(columns) < len(names)
    if few or (numbered and is_coarse(first, columns, opening)):
        return Repeats()
    # Twins agree in every column, so one varied column can choose the sample of a large source.
    varied = (one for one in columns if 2 * first.at_hand(one).n_unique() > len(first))
    key, halvings = next(varied, None), 0
    if key is not None and (table.start > 0 or len(table) > _LARGE_BATCH):
        rows = np.flatnonzero(in_sample(table.cell_codes(key), halvings := _HALVINGS))
        table = Table.from_columns(_copied(table, rows, (*columns, target)))
    hashes = content_hashes(table, columns) & ~CLASS_BITS
    for name, bits in ((target, CLASS_BITS), (key, np.uint64(2**_HALVINGS - 1))):
        hashes = hashes if name is None else hashes & ~bits | table.cell_codes(name) & bits
    return Repeats(halvings).adding(hashes)
