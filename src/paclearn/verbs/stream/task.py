"""Online learning: predicting each row, then learning from it."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, cast

import polars as pl

from paclearn.errors import InputError
from paclearn.guards.identifiers import identifier_columns
from paclearn.holdout.goals import BoundLoss, Finding
from paclearn.holdout.task import Entry, Task, no_targets
from paclearn.keeping import owning
from paclearn.model.error import Error
from paclearn.model.learner import Fit
from paclearn.model.model import Model
from paclearn.model.result import result_text
from paclearn.model.training import Training
from paclearn.options import flag, names, verb
from paclearn.pipeline.batch import Origin, assemble
from paclearn.pipeline.bookmarks import hashed
from paclearn.pipeline.roles import with_target
from paclearn.proof.certificate import Certificate, issue
from paclearn.tables import Table, read_batches
from paclearn.tables.sources import UNENDED, UNFINISHED, ahead, is_pipe
from paclearn.verbs.stream.columns import MOST_LEVELS, Role, StreamColumn
from paclearn.verbs.stream.counts import StreamCounts
from paclearn.verbs.stream.learner import OnlineLearner
from paclearn.verbs.stream.options import StreamOptions
from paclearn.verbs.stream.printing import printable
from paclearn.verbs.stream.resuming import State
from paclearn.verbs.stream.streaming import Run, StreamStep
from paclearn.wording import counted, listed, percent, quoted

_MOST_COLUMNS = 10_000
_MOST_NOTES = 20
_PROCEDURE = "each labelled row was predicted first, and learnt from afterwards"
_DECLARED: dict[str, Role] = {"ignore": "ignored", "text": "text", "category": "category"}
_UNDERSTOOD = {
    "category": "Read as categories",
    "text": "Read as free text",
    "date": "Left out, as dates",
    "identifier": "Left out, as an identifier (--use keeps one)",
    "unknown": "Blank in every labelled row so far",
}


@dataclass(frozen=True, eq=False, repr=False)
class Streamed:
    """What a stream has come to, over this run and the earlier ones of its state.

    Attributes
    ----------
    rows, labelled, mistakes : int
        The rows predicted, those of them that had a label, and the wrong answers among those.
    new_rows, skipped : int
        The rows that this run predicted, and those that it passed over as read before.
    certificate : Certificate or None
        A bound on the average error of the sequence of models; None before any label.
    predictions : polars.DataFrame or None
        With ``predictions=True``, the kept columns and ``prediction`` for each row of this run.
    """

    rows: int
    labelled: int
    mistakes: int
    new_rows: int
    skipped: int
    classes: dict[str, int]
    certificate: Certificate | None
    notes: tuple[str, ...]
    _final: Callable[[], Model] = field(repr=False)
    predictions: pl.DataFrame | None = None

    @cached_property
    def model(self) -> Model:
        """The final model. Its certificate is the stream's, and does not bound its own error."""
        return self._final()

    def summary(self) -> dict[str, Any]:
        """The result as plain data, as ``--json`` prints it."""
        plain = ("rows", "labelled", "mistakes", "new_rows", "skipped", "classes", "notes")
        certificate = self.certificate and self.certificate.summary()
        return {**{name: getattr(self, name) for name in plain}, "certificate": certificate}

    def __str__(self) -> str:
        heading = f"Predicted {counted(self.rows, 'row')}"
        if self.new_rows < self.rows:
            heading += f", {self.new_rows:,} of them in this run"
        if self.certificate is None:
            return f"{heading}. None had a label, so nothing was learnt."
        commonest = max(self.classes, key=self.classes.__getitem__)
        tally = (
            f"{counted(self.mistakes, 'mistake')} on {counted(self.labelled, 'labelled row')} "
            f"({percent(self.mistakes / self.labelled)}), each predicted before it was learnt."
        )
        error = percent(1 - self.classes[commonest] / self.labelled)
        baseline = f'Always answering "{commonest}" is wrong on {error} of the labelled rows.'
        return result_text(f"{heading}.", tally, self.certificate, baselines=[baseline])

    def __repr__(self) -> str:
        return f"<Streamed: {counted(self.mistakes, 'mistake')} on {self.labelled:,} labelled>"


@verb(StreamOptions)
def stream(request: StreamOptions) -> Streamed:
    """Predict each row, then learn from it, in constant memory.

    Examples
    --------
    >>> import paclearn
    >>> result = paclearn.stream("example:loans", target="repaid")
    >>> result.mistakes / result.labelled < result.certificate.bound < 0.3
    True
    """
    frames: list[pl.DataFrame] = []
    result = streamed(request, frames.append if request.predictions else None, None)
    return replace(result, predictions=pl.concat(frames)) if frames else result


def streamed(
    request: StreamOptions,
    on_predictions: Callable[[pl.DataFrame], object] | None,
    on_report: Callable[[str], object] | None,
) -> Streamed:
    """Run a stream, handing over its predictions and its running reports as they arise."""
    if request.keep and on_predictions is None:
        raise InputError("--keep goes with the predictions. Add --predictions, or drop it.")
    with owning(request.state) as path:
        return _streamed(request, path, on_predictions, on_report)


def _streamed(
    request: StreamOptions,
    path: Path | None,
    on_predictions: Callable[[pl.DataFrame], object] | None,
    on_report: Callable[[str], object] | None,
) -> Streamed:
    early = iter if is_pipe(request.data) else ahead
    growing = path is not None
    batches = early(read_batches(request.data, request.encoding, growing=growing, tells_end=True))
    first = next(batches)
    run, opening_notes = _start(request, path, first)
    notes, rows_before, name = dict.fromkeys(opening_notes), run.tally.rows, first.name

    def deliver(step: StreamStep) -> None:
        if on_predictions is not None:
            on_predictions(_predictions(step, run.learner.classes, names(request.keep)))
        if on_report is not None and step.report_due:
            on_report(_report(run, request))

    batches = _whole_labels(filter(len, chain([first], batches)), run.learner)
    del first
    with run.autosave:
        for batch in early(map(partial(hashed, run.compared), batches)):
            notes |= dict.fromkeys(batch.table.notes[: max(_MOST_NOTES - len(notes), 0)])
            run.feed(batch, request.every, deliver)
        run.finish(UNFINISHED in notes)
    notes.pop(UNENDED, None)
    if not run.tally.rows:
        raise InputError(f"{name} has no rows.")
    return _result(request, run, name, run.tally.rows - rows_before, tuple(notes))


def _whole_labels(batches: Iterator[Table], learner: OnlineLearner) -> Iterator[Table]:
    """Blank a new label that only starts a known one, on a last line that has no line end."""
    known, target, table = set(learner.classes), learner.target, next(batches, None)
    while table is not None:
        # Looking ahead would hold up a pipe's answers, until its end is in sight.
        following = next(batches, None) if UNENDED in table.notes else None
        if table.has(target) and UNENDED in table.notes and following is None:
            labels = table.texts(target)
            known, last = known | set(labels[:-1].drop_nulls().unique()), labels[-1]
            if last and last not in known and any(one.startswith(last) for one in known):
                whole = {table.find(target): labels.clone().scatter(len(table) - 1, None)}
                note = f'The last label, "{last}", seems half written, and was not learnt.'
                table = replace(table.joined(Table.from_columns(whole)), notes=(*table.notes, note))
        elif table.has(target):
            known.update(table.spellings(target)[1])
        yield table
        table = next(batches, None) if following is None else following


def _start(request: StreamOptions, path: Path | None, table: Table) -> tuple[Run, tuple[str, ...]]:
    rereadable = isinstance(request.data, str | os.PathLike) and not is_pipe(request.data)
    if path is not None and path.exists():
        saved = State.load(path)
        learner, tally, bookmarks = (
            OnlineLearner.restore(saved.learner),
            saved.tally,
            saved.bookmarks,
        )
        compared = saved.compared
        _check_resumable(request, learner)
        notes = (*table.notes, f"Resumed from {path.name}, after {counted(tally.rows, 'row')}.")
    else:
        table, target = with_target(table, request.target)
        inputs = sorted(table.without([target]).names, key=str.casefold)
        if len(inputs) > _MOST_COLUMNS:
            raise InputError(f"stream takes up to {_MOST_COLUMNS:,} columns. Keep fewer.")
        counters = [name for name in inputs if name.casefold() in {"index", "idx", "row"}]
        identifiers = {*identifier_columns(table, inputs), *counters} if inputs[1:] else set()
        columns = [
            StreamColumn(name, "identifier" if name in identifiers else "unknown")
            for name in inputs
        ]
        learner, tally, bookmarks = OnlineLearner(target, columns, request.seed), StreamCounts(), []
        notes, compared = table.notes, ()
    _declare(request, learner, table)
    return Run(learner, tally, bookmarks, compared or _compared(learner), rereadable, path), notes


def _compared(learner: OnlineLearner) -> tuple[str, ...]:
    """The columns by which rows are known again. A copy may have been given a new identifier."""
    inputs = [one.name for one in learner.columns if one.role not in {"ignored", "identifier"}]
    return (*inputs, learner.target)


def _check_resumable(request: StreamOptions, learner: OnlineLearner) -> None:
    target = (request.target or learner.target).strip().casefold()
    if target != learner.target.casefold() or request.seed not in {0, learner.seed}:
        raise InputError(
            f'{request.state} was begun with --target "{learner.target}" and --seed '
            f"{learner.seed}. Keep those, or start a new --state."
        )


def _declare(request: StreamOptions, learner: OnlineLearner, table: Table) -> None:
    """Give columns the roles that the user names, from this run on."""
    present = {table.find(one.name): one for one in learner.columns if table.has(one.name)}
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
    used = [
        one.name for one in learner.columns if one.role not in {"ignored", "identifier", "date"}
    ]
    if not used:
        raise InputError(f"{table.name} has no column left to learn from.")
    table.select([*used, *names(request.keep)])


def _predictions(step: StreamStep, classes: list[str], keep: tuple[str, ...]) -> pl.DataFrame:
    columns = {step.rows.find(name): step.rows.cells(name) for name in keep}
    if "prediction" in columns:
        raise InputError('--keep "prediction" clashes with an output column. Rename it.')
    answers = pl.Series([None, *classes], dtype=pl.String).gather(step.answers + 1)
    return pl.DataFrame({**columns, "prediction": answers})


def _report(run: Run, request: StreamOptions) -> str:
    tally = run.tally
    so_far = f"{counted(tally.mistakes, 'mistake')} on {counted(tally.labelled, 'labelled row')}"
    if doubt := tally.doubt(bool(request.repeats)):
        return f"{so_far}; no bound, because {doubt}."
    made, _ = tally.claim(request.share, bool(request.repeats), run.scope)
    return (
        f"{so_far}; the average error of the models so far is at most {made.show(made.bound or 1)}."
    )


def _certificate(request: StreamOptions, run: Run) -> Certificate:
    made, assumptions = run.tally.claim(request.share, bool(request.repeats), run.scope)
    level = request.confidence
    return issue(
        [made], confidence=level, unit="row", procedure=_PROCEDURE, assumptions=assumptions
    )


def _result(
    request: StreamOptions, run: Run, name: str, new: int, notes: tuple[str, ...]
) -> Streamed:
    learner, tally = run.learner, run.tally
    if run.progress.skipped:
        notes += (
            f"Skipped the first {counted(run.progress.skipped, 'row')} of {name}, as read before.",
        )
    for role, words in _UNDERSTOOD.items():
        if columns := [quoted(learner.columns[place].name) for place in learner.having(role)]:
            notes += (f"{words}: {listed(columns)}.",)
    if full := [quoted(one.name) for one in learner.columns if len(one.levels) == MOST_LEVELS]:
        notes += (f"Only the first {MOST_LEVELS} categories earn points in {listed(full)}.",)
    return Streamed(
        rows=tally.rows,
        labelled=tally.labelled,
        mistakes=tally.mistakes,
        new_rows=new,
        skipped=run.progress.skipped,
        classes=dict(zip(learner.classes, tally.by_class, strict=True)),
        certificate=_certificate(request, run) if tally.labelled else None,
        notes=notes,
        _final=partial(_model, request, run, name, notes),
    )


def _model(request: StreamOptions, run: Run, name: str, notes: tuple[str, ...]) -> Model:
    learner, tally = run.learner, run.tally
    if len(learner.classes) < 2:
        raise InputError(
            f"There is no model yet: {quoted(learner.target)} has shown fewer than two classes. "
            "Stream more labelled rows."
        )
    encoder, hypothesis = printable(learner)
    made, (source, *assumptions) = tally.claim(request.share, bool(request.repeats), run.scope)
    used = {"number", "category", "text"}
    task = Task(
        name="classification",
        target=learner.target,
        columns=tuple(column.name for column in learner.columns if column.role in used),
        targets=no_targets,
        learner=cast(Any, learner),  # It has learnt already.
        goal=BoundLoss(Error(learner.target)),
        source=source,
        assumptions=tuple(assumptions),
        remarks=("The model shown is the stream's last, and its own error is not certified.",),
    )
    training, sketch = Training(tally.labelled, updates=learner.updates), tally.sketch(run.compared)
    origin = Origin(name, tally.rows, f"{tally.total:016x}", notes, training, (sketch,))
    finding = Finding(hypothesis, (made,))
    entry = Entry(Table.from_columns({}), encoder, Fit(hypothesis), finding, _PROCEDURE)
    return assemble("stream", task, origin, replace(request, seed=learner.seed), entry)
