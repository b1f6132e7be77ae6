"""From a file of any size to a tally for each candidate."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from paclearn.errors import InputError
from paclearn.guards.copies import copies_note, is_compared, without_copies
from paclearn.guards.fresh import Watch
from paclearn.holdout.sample import Sample
from paclearn.model.sketch import Sketch
from paclearn.model.unit import Unit
from paclearn.options import Data
from paclearn.pipeline.workers import map_batches
from paclearn.tables import Labels, Table, read
from paclearn.tables.labels import BLANK
from paclearn.verbs.certify.counting import COUNT, Counts
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import TRUTH, Classes, Subject, kept
from paclearn.wording import quoted

_BY, _UNIT = "by", "unit"


class Reading(NamedTuple):
    """What is left of some rows: the ``counts`` of each candidate."""

    name: str
    rows: int
    unit: Unit
    counts: tuple[Counts, ...]
    notes: tuple[str, ...]
    watch: Watch

    def joined(self, later: "Reading") -> "Reading":
        """These rows and the next ones."""
        return self._replace(
            rows=self.rows + later.rows,
            counts=tuple(one + other for one, other in zip(self.counts, later.counts, strict=True)),
            notes=tuple(dict.fromkeys((*self.notes, *later.notes))),
            watch=self.watch + later.watch,
        )


@dataclass(frozen=True)
class Reader:
    """Reduces each batch to counts, here or on a worker.

    ``target`` is the name that losses know the truth by, and ``truth`` its name in the file.
    ``unit`` is a saved model's own, and so are any ``assumptions`` (the one on its source first),
    ``sketches`` of its data, and ``inputs``.
    """

    request: CertifyOptions
    subjects: tuple[Subject, ...]
    target: str | None
    truth: str | None
    unit: Unit
    assumptions: tuple[str, ...] = ()
    sketches: tuple[Sketch, ...] = ()
    inputs: tuple[str, ...] = ()

    def read(self, data: Data) -> Reading:
        """Count all the rows."""
        if self.request.repeats == "copies":
            table = read(data, self.request.encoding)
            compared = [name for name in table.names if is_compared(table, name)]
            unique = without_copies(table, compared, self._unit(table))
            data = replace(unique, notes=(*table.notes, copies_note(table, unique)))
        batches = map_batches(self, data, self.request.encoding, self.request.scheduler)
        reading = next(batches)
        for batch in batches:
            reading = reading.joined(batch)
        if not reading.rows:
            raise InputError(f"{reading.name} has no rows.")
        reading.watch.check(reading.name)
        return reading

    def __call__(self, batch: Table) -> Reading:
        """Count one batch. Every row that is certified on passes through here."""
        request, table = self.request, self._with_target(batch)
        unit = self._unit(table)
        shared = {
            key: table.cells(name)
            for key, name in ((_BY, request.by), (_UNIT, unit.column))
            if name is not None
        }
        counts = []
        for subject in self.subjects:
            texts, numbers = subject.cells(table)
            counts.append(Counts.of({**texts, **shared}, numbers))
        watch = Watch({})
        if request.repeats != "genuine":
            roles = (*self.inputs, *request.columns, request.against, request.by, self.truth)
            settled, grouped = tuple(filter(None, roles)), unit.column is not None
            watch = Watch.of(batch, self.truth, self.sketches, grouped=grouped, settled=settled)
        return Reading(batch.name, len(batch), unit, tuple(counts), batch.notes, watch)

    def _unit(self, table: Table) -> Unit:
        return self.unit if self.request.group is None else Unit.of(table, self.request.group)

    def _with_target(self, table: Table) -> Table:
        """Check the columns' roles, name the truth, and leave out the rows that lack it."""
        given = [*self.request.columns, *filter(None, [self.request.against, self.truth])]
        found = [table.find(name) for name in given]
        for name in found:
            if found.count(name) > 1:
                raise InputError(
                    f"{quoted(name)} is named twice. The target, each candidate and the incumbent "
                    "must be different columns."
                )
        if (against := self.request.against) and (blank := table.blanks(against)).any():
            raise InputError(
                f"{table.name}, {table.place(int(blank.argmax()))}: {quoted(against)} is blank, "
                "which would count in the challenger's favour. Compare on rows that both answered."
            )
        if self.target is None or self.truth is None:
            return table
        truth = table.columns[table.find(self.truth)]
        table = replace(table, columns={**table.columns, self.target: truth})
        # Whether ? is a class or a blank can be told only from the whole file's labels.
        if isinstance(self.subjects[0], Classes):
            return table
        blank = table.blanks(self.target)
        return table.take(np.flatnonzero(~blank)) if blank.any() else table

    def sample(self, reading: Reading, place: int) -> Sample:
        """One candidate's labelled rows, under the user's own column names."""
        frame = reading.counts[place].frame()
        own = {_BY: self.request.by, _UNIT: reading.unit.column, TRUTH: self.target}
        columns = {own.get(cells.name) or kept(cells.name): cells for cells in frame}
        table, counts = Table.from_columns(columns, reading.name), frame[COUNT].to_numpy()
        if self.target is not None and TRUTH in frame:
            labelled = np.flatnonzero(Labels.of(table, self.target).codes != BLANK)
            table, counts = table.take(labelled), counts[labelled]
        if not counts.sum():
            raise InputError(f'{reading.name} has no rows with a value in "{self.truth}".')
        rng = np.random.default_rng(self.request.seed)
        return Sample(table, reading.unit, rng, tallied=counts, sequential=self.request.sequential)
