"""Naming columns that give the target away."""

from collections.abc import Iterable

import numpy as np

from paclearn.arrays import Array
from paclearn.tables import Labels, Table
from paclearn.wording import listed, quoted

_FEWEST_ROWS = 30
_MOST_ROWS = 2000
# How much of the target's variety may remain between neighbours along the column.
_CLASS_REMAINDER = 0.08
_NUMBER_REMAINDER = 0.01


def leak_remarks(
    table: Table, columns: Iterable[str], target: str, labels: Labels | None
) -> tuple[str, ...]:
    """Name the columns along which neighbouring rows nearly always have the same target."""
    rows = np.random.default_rng(0).choice(len(table), min(len(table), _MOST_ROWS), replace=False)
    sample = table.take(rows)
    y: Array = sample.numbers(target) if labels is None else labels.codes[rows]

    def variety(order: Array) -> float:
        steps = y[order[1:]] - y[order[:-1]]
        return float(steps @ steps if labels is None else np.count_nonzero(steps)) / max(
            len(steps), 1
        )

    shuffled = variety(np.arange(len(rows)))
    if len(rows) < _FEWEST_ROWS or (labels is not None and shuffled * len(rows) < 10):
        return ()
    allowed = shuffled * (_NUMBER_REMAINDER if labels is None else _CLASS_REMAINDER)
    leaks = [
        quoted(name)
        for name in sorted(columns)
        if variety(np.argsort(_sort_key(sample, name), kind="stable")) < allowed
    ]
    if not leaks:
        return ()
    gives = "gives" if len(leaks) == 1 else "each give"
    return (
        f"{listed(leaks)} {gives} {quoted(target)} away almost alone. "
        "If that is known only after the outcome, leave it out with --ignore.",
    )


def _sort_key(table: Table, name: str) -> Array:
    if table.kind(name) == "category":
        return table.categories(name)[0]
    return table.loosely(name)
