"""Which unlabelled rows a learner may see, so that none of them gives a held-out unit away."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paclearn.features.roles import is_identifier
from paclearn.guards.overlap import find_overlap
from paclearn.holdout.task import Task
from paclearn.model.sketch import content_hashes
from paclearn.options import BatchOptions
from paclearn.tables import Table


@dataclass(frozen=True, eq=False)
class Pool:
    """Unlabelled rows, and the rows that may be held out: the labelled ones, or a test file.

    Assumes that the labelled rows are a random sample. Units with no labelled row are then
    independent of the held-out ones, and so are the other rows of units that are trained on.
    """

    unlabelled: Table
    tested: Table
    group: str | None
    time: str | None

    def extended(self, training: Table) -> Table:
        """Return a view of the training rows, followed by the unlabelled rows that are safe."""
        assert training.rows is not None
        spare, whole = self.unlabelled, replace(self.unlabelled, rows=training.rows)
        safe = np.ones(len(spare), dtype=bool)
        if self.group is not None:
            units = spare.cell_codes(self.group)
            safe &= np.isin(units, whole.cell_codes(self.group)) | ~np.isin(
                units, self.tested.cell_codes(self.group)
            )
            safe &= spare.categories(self.group)[0] >= 0
        if self.time is not None:
            safe &= spare.values(self.time) <= whole.values(self.time).max()
        extra = spare.take(np.flatnonzero(safe)).rows
        assert extra is not None
        return replace(training, rows=np.append(training.rows, extra))


def pool_for(
    task: Task[Any], unlabelled: Table, tested: Table, request: BatchOptions
) -> Pool | None:
    """Return the pool, or None if it seems to hold copies of rows that may be held out."""
    inputs = unlabelled.select(task.columns)
    if task.unit.column is None and request.repeats != "genuine":
        columns = [
            one for one in task.columns if tested.has(one) and not is_identifier(inputs, one)
        ]
        spare, held = content_hashes(unlabelled, columns), content_hashes(tested, columns)
        if request.repeats == "copies":
            unlabelled = unlabelled.take(np.flatnonzero(~np.isin(spare, held)))
        elif find_overlap(tested.name, task.unit.noun, spare, held, by_chance=True):
            return None
    return Pool(unlabelled, tested, task.unit.column, request.time)
