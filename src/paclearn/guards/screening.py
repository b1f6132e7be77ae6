"""Passing a task's rows through the guards, as far as the user has not settled the matter."""

from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from paclearn.arrays import Ints
from paclearn.features.encoder import check_cells
from paclearn.guards.cells import Cells
from paclearn.guards.copies import (
    copies_note,
    find_repeats,
    is_coarse,
    is_compared,
    look_copied,
    multiplicities,
    without_copies,
)
from paclearn.guards.doubts import Doubt, Findings, Scope
from paclearn.guards.drift import find_drift
from paclearn.guards.evidence import examined
from paclearn.guards.identifiers import identifier_columns
from paclearn.guards.leaks import leak_remarks
from paclearn.guards.overlap import find_overlap, find_shared_unit
from paclearn.holdout.task import Task
from paclearn.model.sketch import Sketch, content_hashes, has_words
from paclearn.options import BatchOptions, Options, SampleOptions, names
from paclearn.tables import Labels, Table


class Screened(NamedTuple):
    """A task with what the guards have to say, the labelled rows to use, and their hashes."""

    task: Task[Any]
    rows: Table
    hashes: Ints


def screened(task: Task[Any], table: Table, labelled: Table, request: SampleOptions) -> Screened:
    """Check a table, of which the ``labelled`` rows are to be used."""
    columns = _content(task, labelled)
    (task, rows, hashes), found = _weighed(task, table, labelled, request, columns)
    inputs = tuple(filter(set(task.columns).__contains__, columns))
    if isinstance(request, BatchOptions) and request.time is None:
        cells = Cells(rows, () if task.identifiers else inputs, task.target, None, len(rows))
        used = _used(rows, request)
        unsettled = [name for name in _suspects(task, rows, request) if name not in used]
        found.append(find_drift(task, cells, unsettled, request.seed))
    task = _qualified(task, found)
    if task.target is not None and task.checks_leaks and inputs[1:]:
        check_cells(rows.select(inputs))
        classes = Labels.of(rows, task.target) if task.name == "classification" else None
        leaks = leak_remarks(rows, inputs, task.target, classes)
        task = replace(task, remarks=(*task.remarks, *leaks))
    return Screened(task, rows, hashes)


def screened_test(
    task: Task[Any], training: Table, test: Table, labelled: Table, request: BatchOptions
) -> Screened:
    """Check a test file by itself, and its ``labelled`` rows against the training rows."""
    shared = tuple(name for name in _content(task, training) if test.has(name))
    found: list[Doubt | Scope | None] = []
    if request.repeats != "genuine":
        compared = shared if request.group is None else ()
        trained, tested = (
            content_hashes(one, compared, task.unit.column, loose=True)
            for one in (training, labelled)
        )
        found.append(find_overlap(test.name, task.unit.noun, trained, tested, bool(compared)))
    if not any(found) and not task.identifiers:
        inputs = tuple(name for name in shared if name != task.target)
        ours, theirs = (Cells(one, inputs, task.target, None, 0) for one in (training, labelled))
        accepted = (*_used(training, request), task.unit.column)
        suspects = identifier_columns(training, _suspects(task, training, request))
        keys = [name for name in suspects if test.has(name) and name not in accepted]
        found.append(find_shared_unit(ours, theirs, keys))
    (task, rows, hashes), own = _weighed(task, test, labelled, request, shared)
    return Screened(_qualified(task, [*found, *own]), rows, hashes)


def _weighed(
    task: Task[Any], table: Table, rows: Table, request: SampleOptions, columns: tuple[str, ...]
) -> tuple[Screened, list[Doubt | Scope | None]]:
    """Leave out declared copies, mark undeclared ones, and run the guards that weigh evidence."""
    if request.repeats == "copies":
        kept = without_copies(rows, columns, task.unit)
        table = kept if table is rows else table
        task, rows = replace(task, notes=(*task.notes, copies_note(rows, kept))), kept
    hashes = content_hashes(rows, columns, task.unit.column)
    copies = request.repeats is None and _find_repeats(task, rows, columns, hashes)
    if copies:
        task = replace(task, twins=task.twins or columns)

    suspects = _suspects(task, table, request)
    inputs = tuple(filter(set(suspects).__contains__, columns))
    if task.identifiers:  # Only a further identifier can matter, among such bare rows.
        inputs, suspects = (), tuple(identifier_columns(table, suspects))
    cells = Cells(table, inputs, task.target, None, len(table))
    if (answers := _answers(table, request)) is not None:  # They may stop a run, and no more.
        cells = replace(cells, target=answers).part(np.flatnonzero(~table.blanks(answers)))
    # A whole record that comes again brings its identifier with it.
    if copies or request.repeats is not None:
        cells = cells.distinct(columns)
    found = examined(
        cells,
        suspects,
        group=task.unit.column,
        settled=_used(table, request),
        stretch=cells if getattr(request, "time", None) is None else None,
        genuine=request.repeats == "genuine",
    )
    return Screened(task, rows, hashes), [copies if isinstance(copies, Doubt) else None, *found]


def _find_repeats(
    task: Task[Any], table: Table, columns: tuple[str, ...], hashes: Ints
) -> Doubt | bool:
    if task.unit.column is not None:
        return look_copied(multiplicities(hashes))
    # Records that differ only in their numbers need not repeat as independent draws do: a file
    # may well have five for each day.
    numbered = any(map(table.has, set(task.columns) - set(columns)))
    if numbered and is_coarse(table, columns, hashes):
        return False
    target = task.target if task.name == "classification" else None
    return find_repeats(table, columns, hashes, target)


def _qualified(task: Task[Any], found: list[Doubt | Scope | None]) -> Task[Any]:
    """Stop at any doubt, and else narrow the task's claims as far as the guards ask."""
    fresh = [one for one in found if not isinstance(one, Scope) or one.words not in task.unit.scope]
    findings = Findings.of(fresh).settled()
    unit = msgspec.structs.replace(task.unit, scope=task.unit.scope + findings.scope)
    return replace(task, unit=unit, notes=(*task.notes, *findings.notes))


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
    loose = has_words(table, needed)
    known = {(columns, task.unit.column): None if loose else hashes}
    return tuple(
        Sketch.of(
            *view,
            content_hashes(table, *view, loose=loose)
            if (done := known.get(view)) is None
            else done,
            loose,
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


def _suspects(task: Task[Any], table: Table, request: SampleOptions) -> tuple[str, ...]:
    """The columns that may show dependence. Ignoring one makes no row independent."""
    roles = (*task.identifiers, task.target, getattr(request, "time", None))
    return table.without(filter(table.has, filter(None, (*roles, _answers(table, request))))).names


def _answers(table: Table, request: SampleOptions) -> str | None:
    """The column that `label` takes its answers from, if it does."""
    answers = getattr(request, "answers", None)
    return table.find(answers) if isinstance(answers, str) else None


def _used(table: Table, request: SampleOptions) -> tuple[str, ...]:
    return tuple(map(table.find, filter(table.has, names(request.use))))
