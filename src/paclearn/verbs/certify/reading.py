"""From a file of any size to a tally for each subject."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, pairwise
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
from paclearn.options import Data, names
from paclearn.pipeline.workers import map_batches
from paclearn.stored import digest
from paclearn.tables import Table, read
from paclearn.tables.sources import is_pipe
from paclearn.verbs.certify.counting import COUNT, SLICE, Counts
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import TRUTH, Subject, Tally, kept
from paclearn.verbs.certify.truths import check_answered
from paclearn.wording import quoted

_UNIT = "unit"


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
            counts=tuple(one + other for one, other in zip(self.counts, later.counts, strict=True)),
            totals=self.totals + later.totals,
            notes=tuple(dict.fromkeys((*self.notes, *later.notes))),
            watch=self.watch + later.watch,
        )


@dataclass(frozen=True)
class Reader:
    """Reduces each batch to counts, here or on a worker. The first subject is the main one.

    ``target`` is the name that losses know the truth by, and ``truth`` its name in the file.
    """

    request: CertifyOptions
    subjects: tuple[Subject, ...]
    target: str | None
    truth: str | None
    model: Model | None = None
    averaged: tuple[str, ...] = ()
    watched: bool = True

    def read(self, data: Data) -> Reading:
        """Count all the rows."""
        if self.request.repeats == "copies":
            table = read(data, self.request.encoding)
            compared = [name for name in table.names if is_compared(table, name)]
            unique = without_copies(table, compared, self._unit(table))
            data = replace(unique, notes=(*table.notes, copies_note(table, unique)))
        reading = reduce(Reading.joined, self._counted(data))
        if not reading.rows:
            raise InputError(f"{reading.name} has no rows.")
        found = reading.watch.check(reading.name)
        # Users and items stay those that the model knows; any other scope is found anew.
        own = reading.unit.noun != "row" and reading.unit.column is None
        unit = reading.unit if own else msgspec.structs.replace(reading.unit, scope=found.scope)
        notes = (*reading.notes, *found.notes)
        return reading._replace(unit=unit, notes=notes, copied=found.copied)

    def _counted(self, data: Data) -> Iterator[Reading]:
        """Count each batch on a worker, or else on a thread while the next one is read."""
        encoding, scheduler = self.request.encoding, self.request.scheduler
        if scheduler is not None:
            yield from map_batches(self, data, encoding, scheduler)
            return
        with ThreadPoolExecutor(1) as pool:
            started = map_batches(lambda batch: pool.submit(self, batch), data, encoding, None)
            for earlier, _ in pairwise(chain(started, [None])):
                assert earlier is not None
                yield earlier.result()

    def read_once(self, data: Data, reading: Reading) -> Reading | None:
        """Count each record once, if the rows look copied and the user has not settled it."""
        if not reading.copied or self.request.repeats is not None:
            return None
        reader = replace(self, request=replace(self.request, repeats="copies", scheduler=None))
        with suppress(InputError):
            if not is_pipe(data):
                return replace(reader, watched=False).read(data)._replace(unit=reading.unit)
        raise Findings((COPIED,)).error()

    def __call__(self, batch: Table) -> Reading:
        """Count one batch. Every row that is certified on passes through here."""
        if self.model is not None:
            batch = self.model.encoder.read(batch)
            self.model.check(batch.name, self.model.encoder.doubts(batch)[0])
        table = self._with_target(batch)
        unit = self._unit(table)
        shared = {key: table.cells(name) for key, name in self._shared(unit).items()}
        counts = []
        for subject in self.subjects:
            texts, numbers = subject.cells(table)
            counts.append(Counts.of({**texts, **shared}, numbers))
        columns = map(table.numbers, self.averaged)
        totals = np.array([(np.nansum(one), np.sum(~np.isnan(one))) for one in columns])
        watch = self._watch(batch, table, unit)
        return Reading(batch.name, len(batch), unit, tuple(counts), totals, batch.notes, watch)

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
            if model is not None and model.hypothesis.reads_neighbours:
                return self.subjects[0].losses(table)[rows]
            return self.subjects[0].losses(table.take(rows))

        return Watch.of(
            batch,
            self.truth,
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
    def _roles(self) -> list[str]:
        request = self.request
        options = ("prediction", "score", "loss", "judge", *["against"] * (not request.has("on")))
        given = [name for option in options for name in request.named(option)]
        return [*given, *filter(None, [self.truth])]

    def _with_target(self, table: Table) -> Table:
        """Check the columns' roles, and name the truth."""
        found = [table.find(name) for name in self._roles]
        for name in found:
            if found.count(name) > 1:
                raise InputError(
                    f"{quoted(name)} is named twice. The target, each candidate and the incumbent "
                    "must be different columns."
                )
        if self.target is not None and self.truth is not None:
            truth = table.columns[table.find(self.truth)]
            table = replace(table, columns={**table.columns, self.target: truth})
        if self.request.has("against") and not self.request.has("on"):
            check_answered(table, self.request.against, self.target)
        return table

    def tally(self, reading: Reading, place: int) -> Tally:
        """One subject's rows, under the user's own column names."""
        merged = reading.counts[place].merged()
        frame = merged.frame()
        own = {**self._shared(reading.unit), TRUTH: self.target}
        columns = {own.get(cells.name) or kept(cells.name): cells for cells in frame}
        table, counts = Table.from_columns(columns, reading.name), frame[COUNT].to_numpy()
        # The rows are sorted, so a constant seed would always set the same ranks aside.
        numbers = [cells.to_numpy() for cells in frame if cells.dtype.is_numeric()]
        rng = np.random.default_rng([self.request.seed, int(digest(numbers), 16)])
        sequential = self.request.sequential
        return Tally(table, reading.unit, rng, None, None, counts, sequential, blur=merged.blur)
