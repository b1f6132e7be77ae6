"""From a file of any size to a tally for each subject."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain, islice
from typing import NamedTuple

import msgspec
import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.guards.copies import copies_note, is_compared, without_copies
from paclearn.guards.doubts import COPIED, Findings
from paclearn.guards.watch import Watch
from paclearn.model.model import Model
from paclearn.model.unit import Unit
from paclearn.options import names
from paclearn.pipeline.workers import map_batches
from paclearn.progress import track
from paclearn.stored import digest
from paclearn.tables import Table, read, read_batches
from paclearn.tables.sources import ahead, is_pipe
from paclearn.verbs.certify.counting import COUNT, SLICE, Counts, Tally
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import Subject
from paclearn.verbs.certify.truths import TRUTH, check_answered
from paclearn.wording import quoted

_UNIT = "\0unit"


class Reading(NamedTuple):
    """What is left of some rows: the ``counts`` of each subject.

    ``totals`` has the sum and the number of the values in each column that the reader averages.
    """

    name: str
    rows: int
    unit: Unit
    counts: tuple[Counts, ...]
    totals: Floats
    notes: tuple[str, ...]
    watch: Watch
    copied: bool = False

    def joined(self, later: "Reading") -> "Reading":
        """These rows and the next ones."""
        return self._replace(
            rows=self.rows + later.rows,
            counts=tuple(map(Counts.joined, self.counts, later.counts)),
            totals=self.totals + later.totals,
            notes=tuple(dict.fromkeys((*self.notes, *later.notes))),
            watch=self.watch + later.watch,
        )


@dataclass(frozen=True)
class Reader:
    """Reduces each batch to counts, here or on a worker. The first subject is the main one."""

    request: CertifyOptions
    subjects: tuple[Subject, ...]
    model: Model | None = None
    averaged: tuple[str, ...] = ()
    watched: bool = True

    def read(self) -> Reading:
        """Count all the rows, each batch on a worker, or else while the next one is read."""
        data, encoding, scheduler = self.request.data, self.request.encoding, self.request.scheduler
        if self.request.repeats == "copies":
            table = read(data, encoding)
            compared = [name for name in table.names if is_compared(table, name)]
            unique = without_copies(table, compared, self._unit(table))
            data = replace(unique, notes=(*table.notes, copies_note(table, unique)))
        if scheduler is None:
            batches = read_batches(data, encoding)
            # A thread that waits on a pipe could not be interrupted, and one batch needs none.
            batches = batches if is_pipe(data) else chain(islice(batches, 1), ahead(batches))
            reading = reduce(Reading.joined, map(self, track(batches, "Reading")))
        else:
            reading = reduce(Reading.joined, map_batches(self, data, encoding, scheduler))
        if not reading.rows:
            raise InputError(f"{reading.name} has no rows.")
        found = reading.watch.check(reading.name)
        # Users and items stay those that the model knows; any other scope is found anew.
        own = reading.unit.noun != "row" and reading.unit.column is None
        unit = reading.unit if own else msgspec.structs.replace(reading.unit, scope=found.scope)
        notes = (*reading.notes, *found.notes)
        return reading._replace(unit=unit, notes=notes, copied=found.copied)

    def tallies(self, reading: Reading) -> list[dict[Subject, Tally]]:
        """Each subject's rows; and again with each record once, if the rows may be copies."""
        if not reading.copied or self.request.repeats is not None:
            return [self._tallied(reading)]
        request = replace(self.request, repeats="copies", scheduler=None)
        with suppress(InputError):
            if not is_pipe(request.data):
                once = replace(self, request=request, watched=False).read()
                return [self._tallied(reading), self._tallied(once._replace(unit=reading.unit))]
        raise Findings((COPIED,)).error()

    def __call__(self, batch: Table) -> Reading:
        """Count one batch. Every row that is certified on passes through here."""
        if self.model is not None:
            batch = self.model.encoder.read(batch)
            self.model.check(batch.name, self.model.encoder.doubts(batch)[0])
        table = self._with_target(batch)
        unit = self._unit(table)
        shared = {key: table.cells(name) for key, name in self._shared(unit).items()}
        counts = tuple(Counts.of({**one.cells(table), **shared}) for one in self.subjects)
        columns = map(table.numbers, self.averaged)
        totals = np.array([(np.nansum(one), np.sum(~np.isnan(one))) for one in columns])
        watch = self._watch(batch, table, unit)
        return Reading(batch.name, len(batch), unit, counts, totals, batch.notes, watch)

    def _watch(self, batch: Table, table: Table, unit: Unit) -> Watch:
        """Show the guards a batch, with the losses of the main subject."""
        request, model = self.request, self.model
        if request.repeats == "genuine" or not self.watched:
            return Watch()
        roles, settled = [*self._roles, *self._shared(Unit()).values()], names(request.use)
        if model is not None:
            roles += [*model.loss.repeating, *(model.columns if model.unit.noun != "row" else ())]
            settled += tuple(model.provenance.options.get("use", ()))

        def losses(rows: Ints) -> Floats:
            if len(rows) == len(table) or (model is not None and model.hypothesis.reads_neighbours):
                return self.subjects[0].losses(table)[rows]
            return self.subjects[0].losses(table.take(rows))

        return Watch.of(
            batch,
            self._truth,
            () if model is None else model.provenance.sketches,
            group=unit.column,
            roles=roles,
            settled=settled,
            losses=losses,
        )

    def _shared(self, unit: Unit) -> dict[str, str]:
        """The user's columns that every subject is counted by."""
        slices = dict.fromkeys(filter(None, (self.request.by, *self.request.named("each"))))
        shared = {f"{SLICE}{place}": name for place, name in enumerate(slices)}
        return shared if unit.column is None else {**shared, _UNIT: unit.column}

    def _unit(self, table: Table) -> Unit:
        if self.request.group is not None:
            return Unit.of(table, self.request.group)
        return Unit() if self.model is None else self.model.unit

    @property
    def _truth(self) -> str | None:
        """The file's name for the column that subjects know as their target."""
        return str(self.request.target or self.subjects[0].target) or None

    @cached_property
    def _roles(self) -> list[str]:
        request = self.request
        options = ("prediction", "score", "loss", "judge", *["against"] * (not request.has("on")))
        given = [name for option in options for name in request.named(option)]
        return [*given, *filter(None, [self._truth])]

    def _with_target(self, table: Table) -> Table:
        """Check the columns' roles, and name the truth."""
        found, target = [table.find(name) for name in self._roles], self.subjects[0].target
        for name in found:
            if found.count(name) > 1:
                raise InputError(
                    f"{quoted(name)} is named twice. The target, each candidate and the incumbent "
                    "must be different columns."
                )
        if target:
            table = replace(table, columns={**table.columns, target: table.columns[found[-1]]})
        if self.request.has("against") and not self.request.has("on"):
            check_answered(table, self.request.against, target)
        return table

    def _tallied(self, reading: Reading) -> dict[Subject, Tally]:
        """Finish counting, and go back to the user's own column names."""
        own, tallies = {**self._shared(reading.unit), TRUTH: self.subjects[0].target}, {}
        for subject, counts in zip(self.subjects, reading.counts, strict=True):
            (frame,), bits = counts.merged()
            frame = frame.to_struct().sort().struct.unnest()
            columns = {own.get(cells.name, cells.name): cells for cells in frame}
            # The rows are sorted, so a constant seed would always set the same ranks aside.
            numbers = [cells.to_numpy() for cells in frame if cells.dtype.is_numeric()]
            tallies[subject] = Tally(
                Table.from_columns(columns, reading.name),
                reading.unit,
                np.random.default_rng([self.request.seed, int(digest(numbers), 16)]),
                tallied=frame[COUNT].to_numpy(),
                sequential=self.request.sequential,
                blur=2.0 ** (bits - 51) if bits else 0.0,
            )
        return tallies
