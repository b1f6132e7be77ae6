"""Passing a task's rows through the guards, as far as the user has not settled the matter."""

from dataclasses import replace
from typing import Any

import numpy as np

from paclearn.arrays import Ints
from paclearn.guards.copies import (
    check_copies,
    check_multiplicities,
    copies_note,
    is_coarse,
    is_compared,
    multiplicities,
    without_copies,
)
from paclearn.guards.drift import check_drift
from paclearn.guards.identifiers import GROUP_OR, check_identifiers
from paclearn.guards.leaks import leak_remarks
from paclearn.guards.overlap import check_overlap
from paclearn.holdout.task import Task
from paclearn.model.sketch import Sketch, content_hashes
from paclearn.options import BatchOptions, Options, SampleOptions, names
from paclearn.tables import Labels, Table


def screened(task: Task[Any], table: Table, request: BatchOptions) -> tuple[Task[Any], Table, Ints]:
    """Return the task with what the guards have to say, the rows to use, and their hashes."""
    columns = _content(task, table)
    task, table, hashes = independent_rows(task, table, request, columns)
    if request.time is None:
        check_drift(task, table, _unsettled(task, table, request), request.seed)
    inputs = [name for name in columns if name in task.columns]
    if task.target is not None and task.checks_leaks and inputs[1:]:
        leaks = leak_remarks(table, inputs, task.target, _classes(task, table))
        task = replace(task, remarks=(*task.remarks, *leaks))
    return task, table, hashes


def screened_test(
    task: Task[Any], training: Table, hashes: Ints, test: Table, request: BatchOptions
) -> tuple[Task[Any], Table]:
    """Check a test file by itself, and against the training rows."""
    columns = _content(task, training)
    shared = tuple(name for name in columns if test.has(name))
    if request.repeats != "genuine":
        compared = shared if request.group is None else ()
        if compared != columns:
            hashes = content_hashes(training, compared, task.unit.column)
        tested = content_hashes(test, compared, task.unit.column)
        check_overlap(test.name, task.unit.noun, hashes, tested, by_chance=bool(compared))
    return independent_rows(task, test, request, shared)[:2]


def sketches(
    task: Task[Any], request: Options, needed: tuple[str, ...], table: Table, hashes: Ints | None
) -> tuple[Sketch, ...]:
    """Sketch the data in the ways that a later file may allow, the most telling first."""
    if not len(table):
        return ()
    columns = _content(task, table)
    fewest = tuple(name for name in columns if name in needed)
    views = [(columns, task.unit.column), (fewest, task.unit.column)]
    if getattr(request, "group", None) is not None:
        views = [((), task.unit.column), (columns, None), (fewest, None)]
    known = {(columns, task.unit.column): hashes}
    return tuple(
        Sketch.of(
            *view, content_hashes(table, *view) if (done := known.get(view)) is None else done
        )
        for view in dict.fromkeys(views)
        if any(view)
    )


def _content(task: Task[Any], table: Table) -> tuple[str, ...]:
    """The columns by which rows are compared."""
    inputs = table.select(task.columns)
    columns = [
        name for name in task.columns if name in task.identifiers or is_compared(inputs, name)
    ]
    return tuple(dict.fromkeys([*columns, *([task.target] if task.target else [])]))


def independent_rows(
    task: Task[Any], table: Table, request: SampleOptions, columns: tuple[str, ...] | None = None
) -> tuple[Task[Any], Table, Ints]:
    """Leave out declared copies, and stop at undeclared ones or at a repeating identifier."""
    columns = _content(task, table) if columns is None else columns
    if request.repeats == "copies":
        kept = without_copies(table, columns, task.unit)
        task, table = replace(task, notes=(*task.notes, copies_note(table, kept))), kept
    hashes = content_hashes(table, columns, task.unit.column)
    if task.unit.column is not None:
        if request.repeats is None:
            check_multiplicities(table.name, multiplicities(hashes))
        return task, table, hashes
    numbered = any(table.has(name) and name not in columns for name in task.columns)
    # Records that differ only in their numbers need not repeat as independent draws do: a file
    # may well have five for each day.
    if request.repeats is None and not (numbered and is_coarse(table, columns, hashes)):
        check_copies(table, columns, hashes, _classes(task, table))
    # A whole record that is drawn again brings its identifier with it.
    records = table
    if request.repeats == "genuine":
        records = table.take(np.sort(np.unique(hashes, return_index=True)[1]))
    check_identifiers(records, _unsettled(task, table, request), GROUP_OR % "--use {name}")
    return task, table, hashes


def _unsettled(task: Task[Any], table: Table, request: SampleOptions) -> tuple[str, ...]:
    """The columns that may show dependence. Ignoring one makes no row independent."""
    settled = (*names(request.use), *task.identifiers, task.target, getattr(request, "time", None))
    return table.without(name for name in settled if name and table.has(name)).names


def _classes(task: Task[Any], table: Table) -> Labels | None:
    if task.name != "classification" or task.target is None:
        return None
    return Labels.of(table, task.target)
