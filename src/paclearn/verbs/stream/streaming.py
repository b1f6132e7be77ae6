"""One run of a stream: reading, skipping what was learnt before, predicting and learning."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Bools, Ints
from paclearn.errors import InputError
from paclearn.features.roles import named_like_identifier
from paclearn.guards.identifiers import identifier_columns
from paclearn.guards.watch import Watch
from paclearn.keeping import Autosave
from paclearn.model.file import check_seal, read_document, sealed, write_document
from paclearn.options import flag, names
from paclearn.pipeline.bookmarks import OPENING_ROWS, Bookmark, HashedBatch, Progress
from paclearn.pipeline.roles import with_target
from paclearn.proof.certificate import Claim
from paclearn.tables import Table
from paclearn.tables.sources import is_pipe
from paclearn.verbs.stream.columns import Role, StreamColumn
from paclearn.verbs.stream.counts import StreamCounts
from paclearn.verbs.stream.learner import OnlineLearner, Snapshot
from paclearn.verbs.stream.options import StreamOptions
from paclearn.wording import counted

_FORMAT, _VERSION = "paclearn-stream-state", 1
_MOST_COLUMNS, _MOST_NOTES = 10_000, 20
_DECLARED: dict[str, Role] = {"ignore": "ignored", "text": "text", "category": "category"}

OnPredictions = Callable[[pl.DataFrame], object] | None
OnReport = Callable[[str], object] | None


class State(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Everything that a later run needs. ``seal`` shows that the rest is as it was written."""

    learner: Snapshot
    tally: StreamCounts
    bookmarks: list[Bookmark]
    compared: tuple[str, ...]
    seal: str = ""

    @staticmethod
    def load(path: Path) -> "State":
        """Read a state, refusing one that is damaged or edited."""
        return read_document(path, _FORMAT, _VERSION, State, check_seal)


class Run:
    """A learner, its tally and its bookmarks, which move on together or not at all.

    A stored file starts from its top each time, so the rows that an earlier run read are skipped.
    Of any other source, every row is new. Rows are known by their ``compared`` columns.
    """

    def __init__(self, request: StreamOptions, path: Path | None, first: Table) -> None:
        if path is not None and path.exists():
            state = _resumed(request, path)
            notes = (
                *first.notes,
                f"Resumed from {path.name}, after {counted(state.tally.rows, 'row')}.",
            )
        else:
            first, target = with_target(first, request.target)
            learner = Snapshot.begun(target, request.seed, _columns(first.without([target])))
            state, notes = State(learner, StreamCounts(), [], ()), first.notes
        self.request, self._path, self.name = request, path, first.name
        self.learner, self.tally = OnlineLearner(state.learner), state.tally
        self.rows_before, self.notes = state.tally.rows, dict.fromkeys(notes)
        columns = self.learner.columns
        _declare(request, columns, first)
        # A copy may have been given a new identifier.
        inputs = [one.name for one in columns if one.role not in {"ignored", "identifier"}]
        self.compared = state.compared or (*inputs, self.learner.target)
        stored = isinstance(request.data, str | os.PathLike) and not is_pipe(request.data)
        self.progress = Progress(state.bookmarks, lambda _: stored)
        self._watch, self._weighed, self._scope = Watch(), 0, ""
        self.autosave = Autosave(self._save)

    def feed(self, batch: HashedBatch, on_predictions: OnPredictions, on_report: OnReport) -> None:
        """Take the next batch. Its answers are delivered before they can count as done."""
        table, hashes, marks = batch
        self.notes |= dict.fromkeys(table.notes[: max(_MOST_NOTES - len(self.notes), 0)])
        if known := self.progress.skip(table.name, marks):
            table = table.take(np.arange(known, len(table)))
            hashes, marks = hashes[known:], marks[known:]
        watched = [
            column.name
            for column in self.learner.columns
            if column.role == "identifier"
            or (column.role == "ignored" and named_like_identifier(column.name))
        ]
        pieces = self.learner.pieces(table)
        while len(hashes):
            with self.autosave.step():
                piece, labels = next(pieces)
                answers, labels = self.learner.run(piece, labels)
                self._watch += self._glimpse(piece)
                due = self._due(labels)
                for rows in filter(len, np.split(np.arange(len(piece)), np.flatnonzero(due) + 1)):
                    self.tally.add(answers[rows], labels[rows], hashes[rows])
                    self.tally.add_identifiers(piece.take(rows[labels[rows] >= 0]), watched)
                    if due[rows[-1]] and self._watch.rows >= 2 * self._weighed:
                        self._weigh()
                    if on_predictions is not None:
                        on_predictions(self._predictions(piece.take(rows), answers[rows]))
                    if due[rows[-1]] and on_report is not None:
                        on_report(self._report())
                self._advance(marks[: len(piece)])
                hashes, marks = hashes[len(piece) :], marks[len(piece) :]

    def _due(self, labels: Ints) -> Bools:
        """The rows after which to report: by default at 100, 1,000, ... labelled rows."""
        counts, every = self.tally.labelled + np.cumsum(labels >= 0), self.request.every
        due = counts % every == 0 if every else np.isin(counts, 10 ** np.arange(2, 19))
        return np.asarray(due & (labels >= 0))

    def _predictions(self, rows: Table, answers: Ints) -> pl.DataFrame:
        columns = {rows.find(name): rows.cells(name) for name in names(self.request.keep)}
        if "prediction" in columns:
            raise InputError('--keep "prediction" clashes with an output column. Rename it.')
        classes = pl.Series([None, *self.learner.classes], dtype=pl.String)
        return pl.DataFrame({**columns, "prediction": classes.gather(answers + 1)})

    def _report(self) -> str:
        tally = self.tally
        so_far = (
            f"{counted(tally.mistakes, 'mistake')} on {counted(tally.labelled, 'labelled row')}"
        )
        if doubt := tally.doubt(bool(self.request.repeats)):
            return f"{so_far}; no bound, because {doubt}."
        made, _ = self.claim()
        bound = made.show(made.bound or 1)
        return f"{so_far}; the average error of the models so far is at most {bound}."

    def claim(self) -> tuple[Claim, tuple[str, ...]]:
        """Bound the models so far, and say what that assumes."""
        return self.tally.claim(self.request.share, bool(self.request.repeats), self._scope)

    def _glimpse(self, rows: Table) -> Watch:
        """Watch the labels, and not the mistakes, which fall as the learner learns."""
        rows, learner = replace(rows, start=self._watch.rows), self.learner
        if not rows.has(learner.target):
            rows = rows.joined(Table.from_columns({learner.target: [None] * rows.height}))
        declared = [one.name for one in learner.columns if one.declared and one.role != "ignored"]
        return Watch.of(rows, learner.target, settled=declared, copies=False)

    def _weigh(self) -> None:
        found, self._weighed = self._watch.findings("the stream"), self._watch.rows
        self._scope = found.scope
        if found.doubts and self.tally.suspicion is None:
            cause = found.doubts[0].cause.partition(". ")[0]
            self.tally.suspicion = cause[0].lower() + cause[1:]

    def _advance(self, marks: Ints) -> None:
        read = self.progress.read
        opened = read.rows >= OPENING_ROWS
        read.advance(marks)
        if not opened and read.rows >= OPENING_ROWS and self.tally.labelled >= OPENING_ROWS:
            self.tally.replayed |= any(one.opening == read.opening for one in self.progress.others)

    def finish(self, unfinished: bool) -> None:
        """End the source, whose last line may be ``unfinished``."""
        self.progress.finish(unfinished)
        if self._watch.rows > self._weighed:
            with self.autosave.step():
                self._weigh()

    def _save(self) -> None:
        if self._path is not None and self.progress.read.rows:
            state = State(
                self.learner.snapshot(), self.tally, self.progress.bookmarks, self.compared
            )
            write_document(self._path, _FORMAT, _VERSION, sealed(state))


def _resumed(request: StreamOptions, path: Path) -> State:
    learner = (state := State.load(path)).learner
    target = (request.target or learner.target).strip().casefold()
    if target != learner.target.casefold() or request.seed not in {0, learner.seed}:
        raise InputError(
            f'{request.state} was begun with --target "{learner.target}" and --seed '
            f"{learner.seed}. Keep those, or start a new --state."
        )
    return state


def _columns(table: Table) -> list[StreamColumn]:
    inputs = sorted(table.names, key=str.casefold)
    if len(inputs) > _MOST_COLUMNS:
        raise InputError(f"stream takes up to {_MOST_COLUMNS:,} columns. Keep fewer.")
    counters = [name for name in inputs if name.casefold() in {"index", "idx", "row"}]
    identifiers = {*identifier_columns(table, inputs), *counters} if inputs[1:] else set()
    return [
        StreamColumn(name, "identifier" if name in identifiers else "unknown") for name in inputs
    ]


def _declare(request: StreamOptions, columns: list[StreamColumn], table: Table) -> None:
    """Give columns the roles that the user names, from this run on."""
    present = {table.find(one.name): one for one in columns if table.has(one.name)}
    for option in ("use", *_DECLARED):
        for name in names(getattr(request, option)):
            if (column := present.get(table.find(name))) is None:
                raise InputError(
                    f'{flag(option)} "{name}" is not an input of this stream. Drop it.'
                )
            if option != "use":
                column.role, column.declared = _DECLARED[option], True
            elif column.role == "identifier":
                column.role = "unknown"
    used = [one.name for one in columns if one.role not in {"ignored", "identifier", "date"}]
    if not used:
        raise InputError(f"{table.name} has no column left to learn from.")
    table.select([*used, *names(request.keep)])
