"""Rows that add up other rows."""

from dataclasses import replace

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.tables.column import Column
from paclearn.tables.habits import Habits
from paclearn.tables.table import Table

_SIGNS = [sign.encode() for sign in ("otal", "OTAL", "umme", "计", "計")]
_LABEL = r"(?i)\b(?:sub-?)?totale?s?\b|summe\b|[小合总總][计計]"


def may_hold_totals(data: bytes) -> bool:
    """A quick look at a block's start and end, where the subtotals of any real sheet show."""
    return any(sign in part for part in (data[: 2**16], data[-(2**16) :]) for sign in _SIGNS)


def without_subtotals(table: Table, habits: Habits) -> Table:
    """Leave out the rows labelled as totals, if most hold the sum of the rows above or below."""
    marked = np.zeros(len(table), dtype=bool)
    numeric = [table.columns[name] for name in table.names[:50] if table.kind(name) == "number"]
    for name in table.names[:20] if numeric else ():
        if table.columns[name].bare is None:
            marked |= table.cells(name).str.contains(_LABEL).fill_null(False).to_numpy()
    rows = np.flatnonzero(marked)
    if not 0 < len(rows) < len(table) / 2:
        return table
    if not any(_add_up(np.nan_to_num(column.numbers.values), rows) for column in numeric):
        return table
    note = f"Skipped a row of subtotals on {table.place(rows[0])} of {table.name}"
    note += f", and {len(rows) - 1:,} more." if len(rows) > 1 else "."
    return replace(
        table,
        columns={name: Column(table.cells(name).filter(~marked), habits) for name in table.names},
        height=len(table) - len(rows),
        lines=(np.concatenate(table.lines)[~marked].tolist(),),
        notes=(*table.notes, note),
    )


def _add_up(values: Floats, rows: Ints) -> bool:
    with np.errstate(all="ignore"):
        edges = np.concatenate([[-1], rows, [len(values)]])
        running = np.append(
            0, np.cumsum(np.where(np.isin(np.arange(len(values)), rows), 0, values))
        )
        sums, long = np.diff(running[np.minimum(edges + 1, len(values))]), np.diff(edges) > 2
        sides = (slice(None, -1), slice(1, None))
        equal = (
            np.isclose(sums[at], values[rows], 1e-3) & long[at] & (sums[at] != 0) for at in sides
        )
        return any(2 * side.sum() >= len(rows) and values[rows][side].max() > 1 for side in equal)
