"""Online learning: predicting each row, then learning from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, cast

import polars as pl

from paclearn.errors import InputError
from paclearn.holdout.goals import BoundLoss, Finding
from paclearn.holdout.task import Entry, Task, no_targets
from paclearn.keeping import owning
from paclearn.model.error import Error
from paclearn.model.learner import Fit, Training
from paclearn.model.model import Model
from paclearn.model.result import result_text
from paclearn.options import verb
from paclearn.pipeline.batch import Origin, assemble
from paclearn.pipeline.bookmarks import hashed
from paclearn.proof.certificate import Certificate, issue
from paclearn.tables import Table, read_batches
from paclearn.tables.sources import UNENDED, UNFINISHED, ahead, is_pipe
from paclearn.verbs.stream.columns import MOST_LEVELS
from paclearn.verbs.stream.learner import OnlineLearner
from paclearn.verbs.stream.options import StreamOptions
from paclearn.verbs.stream.printing import printable
from paclearn.verbs.stream.streaming import OnPredictions, OnReport, Run
from paclearn.wording import counted, listed, percent, quoted

_PROCEDURE = "each labelled row was predicted first, and learnt from afterwards"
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
    request: StreamOptions, on_predictions: OnPredictions, on_report: OnReport
) -> Streamed:
    """Run a stream, handing over its predictions and its running reports as they arise."""
    if request.keep and on_predictions is None:
        raise InputError("--keep goes with the predictions. Add --predictions, or drop it.")
    early = iter if is_pipe(request.data) else ahead
    with owning(request.state) as path:
        batches = early(
            read_batches(request.data, request.encoding, growing=bool(path), tells_end=True)
        )
        run = Run(request, path, first := next(batches))
        batches = _whole_labels(filter(len, chain([first], batches)), run.learner)
        del first
        with run.autosave:
            for batch in early(map(partial(hashed, run.compared), batches)):
                run.feed(batch, on_predictions, on_report)
            run.finish(UNFINISHED in run.notes)
    if not run.tally.rows:
        raise InputError(f"{run.name} has no rows.")
    return _result(run)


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


def _result(run: Run) -> Streamed:
    learner, tally, skipped = run.learner, run.tally, run.progress.skipped
    notes = tuple(note for note in run.notes if note != UNENDED)
    if skipped:
        notes += (f"Skipped the first {counted(skipped, 'row')} of {run.name}, as read before.",)
    for role, words in _UNDERSTOOD.items():
        if columns := [quoted(learner.columns[place].name) for place in learner.having(role)]:
            notes += (f"{words}: {listed(columns)}.",)
    if full := [quoted(one.name) for one in learner.columns if len(one.levels) == MOST_LEVELS]:
        notes += (f"Only the first {MOST_LEVELS} categories earn points in {listed(full)}.",)
    certificate = None
    if tally.labelled:
        (made, assumptions), level = run.claim(), run.request.confidence
        certificate = issue(
            [made], confidence=level, unit="row", procedure=_PROCEDURE, assumptions=assumptions
        )
    return Streamed(
        rows=tally.rows,
        labelled=tally.labelled,
        mistakes=tally.mistakes,
        new_rows=tally.rows - run.rows_before,
        skipped=skipped,
        classes=dict(zip(learner.classes, tally.by_class, strict=True)),
        certificate=certificate,
        notes=notes,
        _final=partial(_model, run, notes),
    )


def _model(run: Run, notes: tuple[str, ...]) -> Model:
    learner, tally = run.learner, run.tally
    if len(learner.classes) < 2:
        raise InputError(
            f"There is no model yet: {quoted(learner.target)} has shown fewer than two classes. "
            "Stream more labelled rows."
        )
    encoder, hypothesis = printable(learner)
    made, (source, *assumptions) = run.claim()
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
    origin = Origin(run.name, tally.rows, f"{tally.total:016x}", notes, training, (sketch,))
    finding = Finding(hypothesis, (made,))
    entry = Entry(Table.from_columns({}), encoder, Fit(hypothesis), finding, _PROCEDURE)
    return assemble("stream", task, origin, replace(run.request, seed=learner.seed), entry)
