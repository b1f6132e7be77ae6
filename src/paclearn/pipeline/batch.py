"""From one table to a certified model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.features.encoder import Encoder
from paclearn.guards.screening import screened, screened_test, sketches
from paclearn.holdout.backtest import as_backtest, split_by_time
from paclearn.holdout.outcomes import outcomes_of
from paclearn.holdout.sample import Sample
from paclearn.holdout.task import Entry, Task, hold_out
from paclearn.holdout.tournament import Mapper, mixed_seed, tournament
from paclearn.model.error import Error
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Training
from paclearn.model.model import Model, Provenance
from paclearn.model.shares import Shares, shares_of
from paclearn.model.sketch import Sketch
from paclearn.model.unit import RANDOMLY_LABELLED
from paclearn.options import BatchOptions, Options
from paclearn.pipeline.workers import in_turn, workers
from paclearn.points.points import Points
from paclearn.proof.budget import Share
from paclearn.proof.certificate import issue
from paclearn.stored import to_plain
from paclearn.tables import Table, read
from paclearn.version import __version__
from paclearn.wording import counted, plural

Procedure = Callable[[Task[Any], Table, Share, int], Entry]

# On so small a table, threads spend longer waiting for each other than they save.
_SMALL_ROWS, _SMALL_CELLS = 5000, 100_000


def certified_model(
    command: str,
    task: Task[Any],
    table: Table,
    request: BatchOptions,
    procedure: Procedure | None = None,
    mapper: Mapper | None = None,
) -> Model[Any]:
    """Check the rows, split them as the request says, learn, and certify.

    ``procedure`` takes the place of the tournament, and ``mapper`` of its usual workers.
    """
    task, labelled = _labelled(task, table)
    task, rows, hashes = screened(task, table, labelled, request)
    share, seed = request.share, mixed_seed(request.seed, hashes)
    if request.test is not None or request.time is not None:
        task, entry = _on_declared_split(task, rows, seed, request, share)
    elif procedure is not None:
        entry = procedure(task, rows, share, request.seed)
    else:
        small = len(rows) < _SMALL_ROWS and len(rows) * len(task.columns) < _SMALL_CELLS
        mapper = mapper or (in_turn if small and request.scheduler is None else None)
        with workers(request.scheduler) as usual:
            entry = tournament(task, rows, share, seed, mapper or usual)
    if request.tried > 1:
        paid = f"{entry.procedure}; also paid for {request.tried:,} runs tried"
        entry = entry._replace(procedure=paid)
    return assemble(command, task, table, request, entry, (rows, hashes))


def _on_declared_split(
    task: Task[Any], rows: Table, seed: int, request: BatchOptions, share: Share
) -> tuple[Task[Any], Entry]:
    if request.test is None:
        task, rows, test = split_by_time(task, rows, str(request.time))
        procedure = "trained on the earlier rows and tested on the later ones"
    else:
        encoder = task.encode(rows.select(task.columns))
        test = read(request.test, request.encoding)
        if task.name == "regression" and task.target is not None:
            test = test.read_as([rows.style(task.target)])
        task, labelled = _labelled(task, test := encoder.read(test))
        task, test, hashes = screened_test(task, rows, test, labelled, request)
        seed = mixed_seed(request.seed, hashes)
        procedure = f"trained on {rows.name} and tested on {test.name}"
    sample = Sample(test, task.unit, np.random.default_rng(seed), rows)
    if request.time is not None:
        task, sample = as_backtest(task, sample, request.time)
    entry = hold_out(task, sample, share, procedure, request.seed)
    if request.test is not None and task.target is not None:
        entry.encoder.narrowed(entry.finding.hypothesis.columns).check_known(test)
    return task, entry


def labelled_rows(table: Table, target: str) -> tuple[Table, Table]:
    """Part the rows that have a label from those that have none."""
    table.check(target)
    blank = table.blanks(target)
    if blank.all():
        raise InputError(f'{table.name} has no rows with a value in "{target}".')
    labelled = table.take(np.flatnonzero(~blank)) if blank.any() else table
    return labelled, table.take(np.flatnonzero(blank))


def _labelled(task: Task[Any], table: Table) -> tuple[Task[Any], Table]:
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    if task.target is None:
        return task, table
    labelled, unlabelled = labelled_rows(table, task.target)
    if len(unlabelled):
        note = f"No label in {counted(len(unlabelled), 'row')} of {table.name}: not certified on."
        assumptions = tuple(dict.fromkeys((*task.assumptions, RANDOMLY_LABELLED)))
        task = replace(task, notes=(*task.notes, note), assumptions=assumptions)
    return task, labelled


class Origin(NamedTuple):
    """What a model records of its rows, for a command that has not kept them."""

    name: str
    rows: int
    digest: str
    notes: tuple[str, ...]
    training: Training
    sketches: tuple[Sketch, ...]


def assemble(
    command: str,
    task: Task[Any],
    table: Table | Origin,
    request: Options,
    entry: Entry,
    seen: tuple[Table, Ints | None] | None = None,
) -> Model[Any]:
    """Issue the certificate of an entry, and record where it came from.

    ``seen`` gives the rows that shaped the model and their hashes, if not just its training rows.
    """
    (hypothesis, claims, advice), fit, unit = entry.finding, entry.fit, task.unit
    if claims[0].bound is None:
        raise InputError(
            f"None of the held-out {plural(unit.noun)} shows the {claims[0].loss}. Give more rows."
        )
    encoder = entry.encoder.narrowed(hypothesis.columns, task.target)
    if isinstance(table, Origin):
        origin, shares = table, tuple[Shares, ...]()
    else:
        # Unlabelled rows that were used are no longer fresh, whatever labels they get.
        shaping = replace(task, target=None) if fit.used_unlabelled else task
        rows, hashes = (table, None) if fit.used_unlabelled else seen or (entry.training, None)
        sketched = tuple(sketches(shaping, request, hypothesis.columns, rows, hashes))
        training = _training(task, entry, encoder, getattr(request, "by", None))
        origin = Origin(table.name, len(table), table.digest(), table.notes, training, sketched)
        copied = bool(task.twins) or getattr(request, "repeats", None) == "copies"
        shares = shares_of(table, encoder, hypothesis, unit.column, entry.held_out, copied)
    unused = encoder.identifiers + encoder.weights
    return Model(
        task=task.name,
        rows=origin.rows,
        target=task.target,
        columns=tuple(name for name in task.columns if name not in unused),
        unit=unit,
        encoder=encoder,
        hypothesis=hypothesis,
        loss=task.goal.loss,
        certificate=issue(
            claims,
            confidence=request.confidence,
            unit=unit.noun,
            procedure=entry.procedure,
            assumptions=(task.source or unit.assumption, *task.assumptions),
            subject=(encoder, hypothesis, task.goal.loss),
        ),
        training=origin.training,
        remarks=(*task.remarks, *advice),
        notes=(*origin.notes, *task.notes, *fit.notes, *encoder.notes),
        shares=shares,
        provenance=Provenance(
            command=command,
            data=origin.name,
            data_digest=origin.digest,
            seed=int(request.seed),
            options=to_plain(request.changed_options()),
            version=__version__,
            sketches=origin.sketches,
        ),
    )


def _training(task: Task[Any], entry: Entry, encoder: Encoder, by: str | None) -> Training:
    hypothesis, fit, mistakes, tested = entry.finding.hypothesis, entry.fit, None, None
    if isinstance(hypothesis, Points) and entry.held_out is not None:
        tested = outcomes_of(hypothesis, encoder.read(entry.held_out), task.target, by, task.weight)
    if isinstance(hypothesis, Classifier) and task.target is not None:
        mistakes = int(Error(task.target).values(hypothesis, encoder.read(entry.training)).sum())
    return Training(len(entry.training), mistakes, fit.updates, fit.curve, tested, fit.chosen)
