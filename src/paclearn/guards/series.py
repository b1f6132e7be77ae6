"""Noticing that each row follows on from the one before, as a sensor's readings do."""

from math import sqrt
from typing import TypeGuard

import numpy as np

from paclearn.arrays import Floats
from paclearn.guards.cells import Cells, ranks
from paclearn.guards.doubts import GENUINE, Doubt, Scope
from paclearn.wording import quoted

_FEWEST_ROWS = 60
_MOST_COLUMNS = 24
_LAGS = 32
_INFLATION = 2.0


def find_series(cells: Cells) -> Doubt | Scope | None:
    """Look, in rows that are next to each other, for wandering inputs and lasting surprises.

    Sorting independent rows makes neighbours alike too, but hardly more than rows a little further
    apart. In a series, the likeness fades with the distance. With no outcome to confirm that it
    matters, the claim is narrowed.
    """
    n = len(cells)
    if n < _FEWEST_ROWS:
        return None
    lag = min(_LAGS, n // 8)
    names = [name for name in cells.inputs if cells.table.kind(name) == "number"][:_MOST_COLUMNS]
    columns = [one for one in map(cells.numbers, names) if _is_fine(one)]
    # What goes closely with a column that the rows are sorted by moves as smoothly as that does.
    keys = [ranks(one) for one in columns if _is_sorted(one)]
    free = (
        one for one in columns if not any(abs(ranks(one) @ key) > 0.8 * key @ key for key in keys)
    )
    signs = [sign for one in free if (sign := _wanders(one, lag)) is not None]
    # Two smooth columns among many are usually a map's, in a file that goes place by place.
    several = signs.count(2) >= max(3, len(signs) / 4)
    if not several and (sum(signs) < 2 or 2 * np.count_nonzero(signs) < len(signs)):
        return None
    if cells.outcome is None:
        note = "Each row is like the one before, so the claim is not about another stretch of them."
        return Scope("from within this series", note)
    left = cells.surprises(np.arange(n) * 8 // n % 2 == 0)
    losses = (left**2).sum(axis=0, keepdims=True)
    if not (_lasts(left, lag) or _lasts(losses - losses.mean(), lag)):
        return None
    dates = [name for name in cells.table.names if cells.table.kind(name) == "date"][:1]
    how = f"Add --time {quoted(dates[0])}" if dates else "Name a column of times with --time"
    return Doubt(
        f"The rows of {cells.table.name} are a series: each is like the one before, and so are a "
        "model's mistakes. A model looks too good on rows that lie between those it learns from.",
        f"{how} for a backtest, or a column of long stretches with --group, or add {GENUINE} if "
        "these are independent rows that were sorted.",
        ("--time", *dates) if dates else (),
    )


def _is_fine(values: Floats | None) -> TypeGuard[Floats]:
    return values is not None and len(np.unique(values[:: len(values) // 200 + 1])) >= 10


def _is_sorted(values: Floats) -> bool:
    """Whether a column mostly moves one way, though it may start again now and then."""
    ways = np.sign(np.nan_to_num(np.diff(values)))
    return bool(abs(ways.sum()) > 0.4 * np.count_nonzero(ways))


def _wanders(values: Floats, lag: int) -> int | None:
    """How clearly, from 0 to 2, a column moves in small steps; None if it mostly stands still."""
    moves = [np.nan_to_num(values[gap:] - values[:-gap]) for gap in (1, 4, lag)]
    if np.mean(moves[0] == 0) > 0.45:  # As in the rows of one town or batch.
        return None
    step, stride, leap = (abs(one).mean() for one in moves)
    return 2 if step < 0.33 * leap else int(step < 0.5 * leap and step < 0.64 * stride)


def _lasts(features: Floats, lags: int) -> bool:
    """Whether these stay alike from row to row, beyond chance and enough to change a bound."""
    scale = max(float((features**2).sum()), 1e-12)
    alike = [(features[:, lag:] * features[:, :-lag]).sum() / scale for lag in range(1, lags)]
    sure = sum(alike[:4]) / 2 > 3.5 / sqrt(features.shape[1])
    return bool(sure and 1 + 2 * np.cumsum(alike).max() > _INFLATION)
