"""The one set of guards that weigh the rows themselves, for every command."""

from collections.abc import Collection
from dataclasses import replace
from math import sqrt

import numpy as np

from paclearn.arrays import Bools
from paclearn.guards.cells import Cells
from paclearn.guards.doubts import Doubt, Scope
from paclearn.guards.labelling import find_selection
from paclearn.guards.neighbours import find_made_up_rows
from paclearn.guards.series import find_series
from paclearn.guards.units import find_unit

_MOST_COLUMNS = 200
_STRETCH = 4000


def sample_size(rows: int) -> int:
    """How many of so many rows to weigh: enough to hold a hundred pairs, if rows come in pairs."""
    return min(max(4000, int(20 * sqrt(rows))), 40_000)


def examined(
    cells: Cells,
    suspects: Collection[str],
    *,
    group: str | None = None,
    settled: Collection[str] = (),
    stretch: Cells | None = None,
    genuine: bool = False,
) -> list[Doubt | Scope | None]:
    """Look for selective labelling, units among the ``suspects``, made-up rows and a series.

    The user has accepted the ``settled`` columns, and may have said that rows which look alike are
    ``genuine``. The order is judged in a ``stretch`` of adjacent rows, if one is given.
    """
    some = cells.thinned(sample_size(cells.total))
    found = [find_selection(some, _labelled(some), cells.target in settled)]
    rows = labelled_units(cells, group)
    some = some if rows is cells else rows.thinned(sample_size(rows.total))
    columns = [name for name in suspects if name not in (group, cells.target)][:_MOST_COLUMNS]
    unit = find_unit(some, columns, settled)
    if unit is None and cells.losses is not None and cells.target is not None:
        # Sites that differ in their labels would differ in another model's losses, or other rates.
        by_label = find_unit(replace(some, losses=None), columns, settled)
        unit = by_label if isinstance(by_label, Scope) else None
    found.append(unit)
    # A unit explains why its rows are alike, and why they follow on from each other.
    if genuine or isinstance(unit, Doubt) or (unit and set(settled) & set(columns)):
        return found
    series = None
    if stretch is not None and group is None:
        start = replace(stretch, total=len(stretch)).take(np.arange(min(len(stretch), _STRETCH)))
        series = find_series(labelled_units(start, None))
    return [*found, series, None if isinstance(series, Doubt) else find_made_up_rows(rows)]


def labelled_units(cells: Cells, group: str | None) -> Cells:
    """The rows that have a label; of those in one group, only the first."""
    rows = np.flatnonzero(_labelled(cells))
    if group is not None:
        rows = rows[np.sort(np.unique(cells.table.cell_codes(group)[rows], return_index=True)[1])]
    return cells.part(rows)


def _labelled(cells: Cells) -> Bools:
    if cells.losses is not None:
        return ~np.isnan(cells.losses)
    return np.ones(len(cells), bool) if cells.target is None else ~cells.table.blanks(cells.target)
