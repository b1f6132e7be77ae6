"""Watching a model in use: reading its rows and their labels, each once."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from itertools import chain
from operator import ne
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.guards.identifiers import identifier_columns
from paclearn.guards.watch import Watch
from paclearn.keeping import Autosave, owning
from paclearn.model.model import Model, load
from paclearn.model.shares import shares_of
from paclearn.options import names, verb
from paclearn.pipeline.bookmarks import Bookmark, Progress, hashed
from paclearn.pipeline.roles import usual_column
from paclearn.stored import digest
from paclearn.tables import Table, read, read_batches
from paclearn.tables.hashing import hash_numbers
from paclearn.tables.sources import UNFINISHED, ahead, is_pipe
from paclearn.verbs.monitor.alarms import FRESH, KEY, ROW, TIME, Alarms
from paclearn.verbs.monitor.claims import SCORE, TRUTH, Claims
from paclearn.verbs.monitor.kernels import mark_fresh
from paclearn.verbs.monitor.labels import LateLabels, key_hashes
from paclearn.verbs.monitor.options import MonitorOptions
from paclearn.verbs.monitor.result import Monitored, result_of
from paclearn.verbs.monitor.state import MonitorState
from paclearn.wording import quoted

_MOST_COMPARED, _MOST_NOTES = 12, 20
_CALENDARS = ("timestamp", "datetime", "date", "day", "week", "month", "quarter", "year")
_NO_SHARES = "The model keeps no shares of its columns. To watch them, add --reference FILE."


@verb(MonitorOptions)
def monitor(request: MonitorOptions) -> Monitored:
    """Watch claims and inputs row by row, and raise an alarm soon after one stops holding.

    Examples
    --------
    >>> import paclearn
    >>> result = paclearn.monitor({"bad": [0] * 900 + [1] * 100}, loss="bad", max_mean=0.05)
    >>> result.alarm, result.since
    (True, 900)
    """
    return monitored(request, lambda result: None)


def monitored(request: MonitorOptions, on_alarm: Callable[[Monitored], object]) -> Monitored:
    """Run a watch. On a pipe, each alarm is handed over as it sounds."""
    with owning(request.state) as path:
        batches = read_batches(request.data, request.encoding, growing=path is not None)
        if not len(first := next(batches)) and path is None:
            raise InputError(f"{first.name} has no rows.")
        run, told = _Monitor(request, path), list[str]()
        autosave = Autosave(run.save)
        # Only the last row shows that a label's key is unknown, and then nothing may be saved.
        whole = request.labels is not None and not run.live
        with autosave, autosave.step() if whole else nullcontext():
            parsed = map(run.parsed, chain([first], batches))
            for table, content in parsed if run.live else ahead(parsed):
                with autosave.step():
                    run.feed(table, content)
                if run.live and (result := run.result()).causes != told:
                    told = result.causes
                    on_alarm(result)
            run.progress.finish(UNFINISHED in run.notes)
            run.labels.record(all_known=True)
        return run.result(ended=path is None)


class _Monitor:
    """One run, on one source."""

    def __init__(self, request: MonitorOptions, path: Path | None) -> None:
        self.request, self.path, self.live = request, path, is_pipe(request.data)
        given = request.model
        self.model = model = given if given is None or isinstance(given, Model) else load(given)
        self.group = request.group or (model.unit.column if model is not None else None)
        shares = () if model is None else model.shares
        self.claims = claims = Claims(request, model)
        self.notes = dict.fromkeys(claims.notes)
        if model is not None and request.reference is not None:
            rows = model.read(read(request.reference, request.encoding))
            shares = shares_of(rows, model.encoder, model.hypothesis, self.group, rows)
        if model is None and (request.reference is not None or not claims.watched):
            raise InputError(
                "Give --model, or else a limit such as --max-error 0.05 and no --reference."
            )
        if model is not None and not shares:
            self.notes[_NO_SHARES] = None
        self.alarms = alarms = Alarms(claims, shares)
        chosen = (request.confidence, request.on, request.time, request.sampled, request.repeats)
        watched = [(one.statement, one.limit) for one in claims.watched]
        subject = request.prediction if model is None else model.certificate.digest
        settings = digest((subject, watched, shares, self.group, chosen, request.spellings))
        if path is not None and path.is_file():
            alarms.state, alarms.ledger = MonitorState.load(path)
            if alarms.state.settings != settings:
                raise InputError(
                    f"{request.state} was begun with another model, other limits or other options. "
                    "Keep those, or start a new --state."
                )
        alarms.state.settings, self.before = settings, alarms.state.rows
        self._begun = self.before > 0
        self.progress = Progress(alarms.state.bookmarks, self._is_same)
        self.labels = LateLabels(alarms, self.notes)

    def _is_same(self, earlier: Bookmark) -> bool:
        """Whether an equal opening shows the same source. Columns of 0 and 1 often start alike."""
        opening, data = earlier.opening, self.request.data
        if self.live or not isinstance(data, str | os.PathLike):
            return len(set(opening)) >= 24
        return earlier.name == Path(data).name or sum(map(ne, opening, opening[1:])) >= 8

    def parsed(self, table: Table) -> tuple[Table, Ints]:
        """Read a batch and hash its rows, which may be done while the one before it is fed."""
        request, state = self.request, self.alarms.state
        if not len(table):
            return table, np.zeros(0, np.uint64)
        table = table if self.model is None else self.model.read(table)
        if not self._begun:  # The first rows settle these for good.
            self._begun, state.calendar = True, None if request.time else self._calendar(table)
            others = table.without(filter(table.has, (*self._roles, *names(request.on))))
            state.compared = others.names[:_MOST_COMPARED]
        for name in filter(table.has, filter(None, (self.claims.target, request.prediction))):
            table.spellings(name)  # The table remembers them.
        return table, hashed((*state.compared, request.prediction or ""), table).marks

    @property
    def _roles(self) -> list[str]:
        request, time = self.request, self.request.time or self.alarms.state.calendar
        return list(filter(None, (request.prediction, time, self.claims.target)))

    def feed(self, table: Table, content: Ints) -> None:
        """Take a `parsed` batch. Every `InputError` comes before any row changes the state."""
        request, state, marks = self.request, self.alarms.state, content
        self.notes |= dict.fromkeys(table.notes[: max(_MOST_NOTES - len(self.notes), 0)])
        self.labels.refresh()
        if not len(table):
            return
        keys = state.keys
        if request.on is not None:
            keys, new = keys.adding(marks := key_hashes(table, request.on))
        elif self.path is not None:
            marks = content + hashed(self._roles, table).marks
            new = np.arange(len(table)) >= self.progress.skip(table.name, marks)
        else:
            new = np.ones(len(table), bool)
        if not new.all():
            self.notes["Passed over the rows that were read before."] = None
            table, content, marks = table.take(np.flatnonzero(new)), content[new], marks[new]
        if not len(table):
            return
        times = self._times(table)
        units, rows = state.units, np.arange(len(table))
        if self.group:
            if request.time:  # Within a moment, which of a unit's rows comes first is drawn.
                moments = np.cumsum(np.diff(times, prepend=0) != 0)
                rows = np.lexsort((hash_numbers(rows + float(state.rows)), moments))
            units, first = units.adding(key_hashes(table, self.group)[rows])
            rows = np.sort(rows[first])
        counted_rows = table if len(rows) == len(table) else table.take(rows)
        bins, kept, records = self._read(counted_rows, marks[rows])
        if not state.rows and not self.group:
            self._check_units(table)

        fresh = np.ones(len(rows), bool)
        if state.compared and not request.repeats and not self.group:
            mark_fresh(state.recent, content, fresh)
        state.keys, state.units = keys, units
        state.dated = request.time is not None and table.kind(request.time) == "date"
        numbers = state.rows + np.arange(len(table))
        state.advance(len(table))
        self.alarms.tally(0, numbers, np.ones(len(table)), times if request.time else numbers)
        self.alarms.take_bins(numbers[rows], fresh, bins, times)
        state.time = float(times[-1])
        known = {ROW: numbers[rows], TIME: times[rows], FRESH: fresh, KEY: marks[rows]}
        frame = pl.DataFrame({**{name: one[kept] for name, one in known.items()}, **records})
        hold = request.on is not None and (self.live or self.path is not None)
        self.alarms.take_rows(frame, hold and TRUTH in frame)
        if request.on is None:
            self.progress.read.advance(marks)

    def _read(self, table: Table, keys: Ints) -> tuple[list[Ints], Ints, dict[str, Any]]:
        """Each column's bins; the rows that the model can read; and the records of those."""
        model, claims = self.model, self.claims
        readable = np.ones(len(table), bool)
        for name in model.hypothesis.columns if model is not None else ():
            if table.kind(name) != "category":
                readable &= ~np.isnan(table.loosely(name)) | table.blanks(name)
        kept = np.flatnonzero(readable)
        rows = table if len(kept) == len(table) else table.take(kept)
        if len(rows) < len(table):
            self.notes["Rows with a cell that the model cannot read get no answer."] = None
        records, target = claims.records(rows), claims.target
        labelled = target is None or table.has(target) or self.request.on is not None
        if claims.take_labels and (labelled or model is None):
            own = table.has(str(target)) or self.request.on is None
            records[TRUTH] = self.labels.of(keys[kept], claims.truths(rows) if own else None)
            if len(self.notes) < _MOST_NOTES:
                self.notes |= dict.fromkeys(claims.strange(records[TRUTH]))
        if not self.alarms.columns and not (claims.watched and labelled):
            raise InputError(f"There is nothing to watch without labels and claims. {_NO_SHARES}")
        bins = []
        for shares in (one.shares for one in self.alarms.columns):
            assert model is not None
            if shares.column is not None:
                bins.append(shares.bins(table, model.encoder))
            else:
                bins.append(np.full(len(table), len(shares.counts) - 2))
                bins[-1][kept] = model.hypothesis.card.risk.bands(records[SCORE])
        return bins, kept, records

    def _calendar(self, table: Table) -> str | None:
        """A column that is plainly the date, never falls, and is shared by some rows."""
        dates = (name for name in table.names[:_MOST_COMPARED] if table.kind(name) == "date")
        named = (usual_column(table, (stem,)) for stem in _CALENDARS)
        for name in filter(None, chain(dates, named)):
            if name not in names(self.request.use) and table.kind(name) != "category":
                steps = np.diff(table.loosely(name))
                if steps.min(initial=0) == 0:
                    return None if len(steps) > 20 and steps.all() else name
        return None

    def _times(self, table: Table) -> Floats:
        state, name, calendar = self.alarms.state, self.request.time, self.alarms.state.calendar
        if name is None:
            own = -1.0 - state.rows - np.arange(len(table))
            dates = table.loosely(calendar) if calendar and table.has(calendar) else own
            return np.where(np.isnan(dates), own, dates)
        times = pl.Series(table.values(name), nan_to_null=True)
        if times.diff().sign().sum() < 0:
            raise InputError(
                f"{table.name} runs backwards in {quoted(name)}. Put the oldest first."
            )
        return times.forward_fill().backward_fill().fill_null(state.time).to_numpy()

    def _check_units(self, table: Table) -> None:
        """Stop if the first rows come in groups, which would pass for more evidence than they are.

        Only identifiers are suspects: a real change also makes the rows of one day alike.
        """
        target, request = self.claims.target, self.request
        some = table.take(np.arange(min(len(table), 20_000)))
        if keys := set(identifier_columns(some, some.names)) - {request.on, request.time, target}:
            target = target if target and table.has(target) else None
            watch = Watch.of(some, target, settled=names(request.use))
            for cause, mend, arguments in watch.findings(table.name).doubts:
                if arguments[:1] == ("--group",) and arguments[1] in keys:
                    raise InputError(
                        f"{cause.partition('. ')[0]}, so alarms would be false. {mend}"
                    )

    def save(self) -> None:
        if self.path is not None:
            self.labels.record()
            self.alarms.state.bookmarks = self.progress.bookmarks
            self.alarms.state.save(self.path, self.alarms.ledger)

    def result(self, ended: bool = False) -> Monitored:
        return result_of(self.alarms, self.before, tuple(self.notes), ended)
