"""Passing a task's rows through the guards, as far as the user has not settled the matter."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from paclearn.arrays import Ints
from paclearn.features.encoder import check_cells
from paclearn.guards import copies
from paclearn.guards.cells import Cells
from paclearn.guards.doubts import Doubt, Findings, Found, Scope
from paclearn.guards.evidence import examined
from paclearn.guards.identifiers import identifier_columns
from paclearn.guards.labels import leak_remarks
from paclearn.guards.order import find_drift
from paclearn.guards.overlap import find_overlap, find_shared_unit
from paclearn.holdout.task import Task
from paclearn.model.sketch import Sketch, content_hashes, has_words
from paclearn.options import BatchOptions, Options, SampleOptions, names
from paclearn.tables import Table

Columns = tuple[str, ...]


class Screened(NamedTuple):
    """A task with what the guards have to say, the labelled rows to use, and their hashes."""

    task: Task[Any]
    rows: Table
    hashes: Ints


def screened(task: Task[Any], table: Table, labelled: Table, request: SampleOptions) -> Screened:
    """Check a table, of which the ``labelled`` rows are to be used."""
    columns, rows = _content(task, labelled), labelled
    if request.repeats == "copies":
        task, rows = _without_copies(task, labelled, columns)
        columns = _content(task, rows)  # An identifier that was copied too now names each row.
    whole = rows if table is labelled else table
    task, hashes, found = _weighed(task, whole, rows, request, columns)
    inputs = tuple(filter(set(task.columns).__contains__, columns))
    if isinstance(request, BatchOptions) and request.time is None:
        cells = Cells(rows, () if task.identifiers else inputs, task.target, len(rows))
        unsettled = rows.without(_present(rows, *_roles(task, request), *names(request.use)))
        found.append(find_drift(task, cells, unsettled.names, request.seed))
    task = _qualified(task, found)
    if task.target is not None and task.checks_leaks and inputs[1:]:
        check_cells(rows.select(inputs))
        leaks = leak_remarks(rows, inputs, task.target, task.name == "classification")
        task = replace(task, remarks=(*task.remarks, *leaks))
    return Screened(task, rows, hashes)


def screened_test(
    task: Task[Any], training: Table, test: Table, labelled: Table, request: BatchOptions
) -> Screened:
    """Check a test file by itself, and its ``labelled`` rows against the training rows."""
    shared, rows = tuple(filter(test.has, _content(task, training))), labelled
    overlap = None
    if request.repeats != "genuine":
        compared, unit = shared if request.group is None else (), task.unit
        trained = content_hashes(training, compared, unit.column, loose=True)
        tested = content_hashes(rows, compared, unit.column, loose=True)
        overlap = find_overlap(test.name, unit.noun, trained, tested, bool(compared))
    if overlap is None and not task.identifiers:
        accepted = _present(training, *_roles(task, request), *names(request.use), task.unit.column)
        keys = filter(test.has, identifier_columns(training, training.without(accepted).names))
        overlap = find_shared_unit(training, rows, keys, shared)
    if request.repeats == "copies":
        task, rows = _without_copies(task, labelled, shared)
    task, hashes, found = _weighed(task, rows if test is labelled else test, rows, request, shared)
    return Screened(_qualified(task, [overlap, *found]), rows, hashes)


def _without_copies(task: Task[Any], rows: Table, columns: Columns) -> tuple[Task[Any], Table]:
    kept = copies.without_copies(rows, columns, task.unit)
    return replace(task, notes=(*task.notes, copies.copies_note(rows, kept))), kept


def _weighed(
    task: Task[Any], table: Table, rows: Table, request: SampleOptions, columns: Columns
) -> tuple[Task[Any], Ints, list[Found]]:
    """Hash the labelled ``rows``, mark undeclared copies, and weigh the whole ``table``."""
    hashes = content_hashes(rows, columns, task.unit.column)
    copied = request.repeats is None and _find_repeats(task, rows, columns, hashes)
    # Any column without a role may show dependence. Ignoring one makes no row independent.
    suspects = table.without(_present(table, *_roles(task, request))).names
    inputs = tuple(filter(set(suspects).__contains__, columns))
    if task.identifiers:  # Only a further identifier can matter, among such bare rows.
        inputs, suspects = (), tuple(identifier_columns(table, suspects))
    cells = Cells(table, inputs, task.target, len(table))
    if isinstance(answers := getattr(request, "answers", None), str):
        cells = replace(cells, target=table.find(answers)).units()  # They may only stop a run.
    if copied or request.repeats is not None:
        cells = cells.distinct(columns)  # A record that comes again brings its identifier with it.
    stretch = cells if getattr(request, "time", None) is None else None
    settled, genuine = _present(table, *names(request.use)), request.repeats == "genuine"
    found = examined(cells, suspects, task.unit.column, settled, stretch, genuine)
    return replace(task, twins=task.twins or columns) if copied else task, hashes, [copied, *found]


def _find_repeats(task: Task[Any], table: Table, columns: Columns, hashes: Ints) -> Doubt | bool:
    if task.unit.column is not None:
        return copies.look_copied(copies.multiplicities(hashes))
    target = task.target if task.name == "classification" else None
    found = copies.find_repeats(table, columns, hashes, target)
    # Records that differ only in their numbers need not repeat as independent draws do: a file
    # may well have five for each day.
    numbered = any(map(table.has, set(task.columns) - set(columns)))
    return False if found and numbered and copies.is_coarse(table, columns, hashes) else found


def _qualified(task: Task[Any], found: Iterable[Found]) -> Task[Any]:
    """Stop at any doubt, and else narrow the task's claims as far as the guards ask."""
    fresh = [one for one in found if not isinstance(one, Scope) or one.words not in task.unit.scope]
    findings = Findings.of(fresh).settled()
    unit = msgspec.structs.replace(task.unit, scope=task.unit.scope + findings.scope)
    return replace(task, unit=unit, notes=(*task.notes, *findings.notes))


def sketches(
    task: Task[Any], request: Options, needed: Columns, table: Table, hashes: Ints | None
) -> Iterator[Sketch]:
    """Sketch the data in the ways that a later file may allow, the most telling first."""
    columns, group, loose = _content(task, table), task.unit.column, has_words(table, needed)
    fewest = tuple(name for name in columns if name in needed)
    views = [(columns, group), (fewest, group)]
    if getattr(request, "group", None) is not None:
        views = [((), group), (columns, None), (fewest, None)]
    for view in filter(any, dict.fromkeys(views)):
        if hashes is not None and not loose and view == (columns, group):
            yield Sketch.of(*view, hashes)
        elif len(table):
            yield Sketch.of(*view, content_hashes(table, *view, loose=loose), loose)


def _content(task: Task[Any], table: Table) -> Columns:
    """The columns by which rows are compared."""
    inputs, meant = table.select(task.columns), task.identifiers
    columns = [name for name in task.columns if name in meant or copies.is_compared(inputs, name)]
    return tuple(dict.fromkeys([*columns, *names(task.target)]))


def _roles(task: Task[Any], request: SampleOptions) -> tuple[object, ...]:
    given = (getattr(request, role, None) for role in ("time", "answers"))
    return (*task.identifiers, task.target, *given)


def _present(table: Table, *columns: object) -> Columns:
    return tuple(table.find(one) for one in columns if isinstance(one, str) and table.has(one))
