"""One run of a stream: reading, skipping what was learnt before, predicting and learning."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Bools, Ints
from paclearn.features.roles import named_like_identifier
from paclearn.guards.watch import Watch
from paclearn.keeping import Autosave
from paclearn.pipeline.bookmarks import OPENING_ROWS, Bookmark, HashedBatch, Progress
from paclearn.tables import Table
from paclearn.verbs.stream.counts import StreamCounts
from paclearn.verbs.stream.learner import OnlineLearner
from paclearn.verbs.stream.resuming import State


class StreamStep(NamedTuple):
    """Some rows, their answers as indices into the learner's classes, and whether to report now."""

    rows: Table
    answers: Ints
    report_due: bool


class Run:
    """A learner, its tally and its bookmarks, which move on together or not at all.

    A source that is ``rereadable`` starts from its top each time, so the rows that an earlier run
    read are skipped. Of any other, every row is new. Rows are known by their ``compared`` columns.
    """

    def __init__(
        self,
        learner: OnlineLearner,
        tally: StreamCounts,
        bookmarks: list[Bookmark],
        compared: tuple[str, ...],
        rereadable: bool,
        path: Path | None,
    ) -> None:
        self.learner, self.tally = learner, tally
        self.compared = compared
        self.progress = Progress(bookmarks, lambda _: rereadable)
        self._path = path
        self.scope = ""
        self._watch, self._weighed = Watch(), 0
        self.autosave = Autosave(self._save)

    def feed(
        self, batch: HashedBatch, every: int | None, deliver: Callable[[StreamStep], None]
    ) -> None:
        """Take the next batch. Its answers are delivered before they can count as done."""
        table, hashes, marks = batch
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
                self._watch += self._glimpse(piece, labels >= 0)
                for rows, due in _stretches(labels, self.tally.labelled, every):
                    self.tally.add(answers[rows], labels[rows], hashes[rows])
                    if watched:
                        self.tally.add_identifiers(piece.take(rows[labels[rows] >= 0]), watched)
                    if due and self._watch.rows >= 2 * self._weighed:
                        self._weigh()
                    deliver(StreamStep(piece.take(rows), answers[rows], due))
                self._advance(marks[: len(piece)])
                hashes, marks = hashes[len(piece) :], marks[len(piece) :]

    def _glimpse(self, rows: Table, labelled: Bools) -> Watch:
        """Watch the labels, and not the mistakes, which fall as the learner learns."""
        rows = replace(rows, start=self._watch.rows)
        if not labelled.any():
            blanks = Table.from_columns({self.learner.target: [None] * rows.height})
            rows = rows.joined(blanks)
        declared = [
            one.name for one in self.learner.columns if one.declared and one.role != "ignored"
        ]
        return Watch.of(rows, self.learner.target, settled=declared, copies=False)

    def _weigh(self) -> None:
        found, self._weighed = self._watch.findings("the stream"), self._watch.rows
        self.scope = found.scope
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
            bookmarks = self.progress.bookmarks
            State(self.learner.snapshot(), self.tally, bookmarks, self.compared).save(self._path)


def _stretches(labels: Ints, before: int, every: int | None) -> Iterator[tuple[Ints, bool]]:
    """Cut some rows after each that is due a report: by default 100, 1,000, ... labelled rows."""
    labelled = np.flatnonzero(labels >= 0)
    after = before + len(labelled)
    marks = [10**power for power in range(2, 19) if before < 10**power <= after]
    start = 0
    for mark in (
        marks if every is None else range(before - before % every + every, after + 1, every)
    ):
        stop = int(labelled[mark - before - 1]) + 1
        yield np.arange(start, stop), True
        start = stop
    if start < len(labels):
        yield np.arange(start, len(labels)), False
