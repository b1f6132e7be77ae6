"""The one set of guards that weigh the rows themselves, for every command."""

from collections.abc import Collection
from dataclasses import replace
from math import sqrt

import numpy as np

from paclearn.guards.cells import Cells
from paclearn.guards.doubts import Doubt, Found, Scope
from paclearn.guards.identifiers import foremost
from paclearn.guards.labels import find_selection
from paclearn.guards.neighbours import find_made_up_rows
from paclearn.guards.order import find_series
from paclearn.guards.units import find_unit

_MOST_COLUMNS, _STRETCH = 200, 4000


def examined(
    cells: Cells,
    suspects: Collection[str],
    group: str | None,
    settled: Collection[str],
    stretch: Cells | None,
    genuine: bool = False,
) -> list[Found]:
    """Look for selective labelling, units among the ``suspects``, made-up rows and a series.

    The user has accepted the ``settled`` columns, and may have said that rows which look alike are
    ``genuine``. The order is judged in a ``stretch`` of adjacent rows, if one is given.
    """
    selection = find_selection(some := _thinned(cells), cells.target in settled)
    rows = cells.units(group)
    some = some if rows is cells else _thinned(rows)
    columns = [name for name in suspects if name not in (group, cells.target)]
    columns = foremost(cells.table, columns, _MOST_COLUMNS)
    unit = find_unit(some, columns, settled)
    if unit is None and cells.losses is not None and cells.target is not None:
        # Sites that differ in their labels would differ in another model's losses, or other rates.
        by_label = find_unit(replace(some, losses=None), columns, settled)
        unit = by_label if isinstance(by_label, Scope) else None
    # A unit explains why its rows are alike, and why they follow on from each other.
    if genuine or isinstance(unit, Doubt) or (unit and set(settled) & set(columns)):
        return [selection, unit]
    series = None
    if stretch is not None and group is None:
        series = find_series(stretch.take(np.arange(min(len(stretch), _STRETCH))).units())
    return [selection, unit, series, None if isinstance(series, Doubt) else find_made_up_rows(rows)]


def _thinned(cells: Cells) -> Cells:
    """Enough rows to hold a hundred pairs, if rows come in pairs."""
    return cells.thinned(min(max(4000, int(20 * sqrt(cells.total))), 40_000))
