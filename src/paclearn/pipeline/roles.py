"""Reading the user's table, and settling which column does what."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from paclearn.errors import InputError
from paclearn.features.codes import check_special
from paclearn.features.encoder import Encoder
from paclearn.options import DataOptions, SampleOptions, Target, names
from paclearn.tables import Table, read
from paclearn.tables.style import Style
from paclearn.wording import counted, quoted


def read_rows(request: DataOptions) -> Table:
    """Read the data, which must have a row."""
    table = read(request.data, request.encoding)
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    declared = map(table.find, names(getattr(request, "category", None)))
    return table.read_as(Style(name, "category") for name in declared)


def with_target(table: Table, target: Target | None) -> tuple[Table, str]:
    """Name the target column: the one given, the last one, or an array added as a column."""
    if isinstance(target, str | int):  # A frame's columns may be named by numbers.
        return table, table.find(str(target))
    if target is None:
        note = f"The target is {quoted(table.names[-1])}, the last column; --target names another."
        return replace(table, notes=(*table.notes, note)), table.names[-1]
    values = read(target)
    if len(values.names) != 1 or len(values) != len(table):
        raise InputError(
            f"The target must be a column name, or one value for each of the {len(table):,} rows. "
            f"It has {counted(len(values), 'row')} and {counted(len(values.names), 'column')}."
        )
    name = getattr(target, "name", None)
    name = name.strip() if isinstance(name, str) and name.strip() else "y"
    if table.has(name) and table.texts(name).equals(values.texts(values.names[0])):
        return table, table.find(name)
    while table.has(name):
        name += "_"
    return table.joined(Table.from_columns({name: values.cells(values.names[0])}, table.name)), name


def input_columns(table: Table, request: SampleOptions, *others: str | None) -> tuple[str, ...]:
    """The columns that a learner may read: all but the ignored ones and those with other roles."""
    declared = (getattr(request, role, None) for role in ("group", "time", "weight"))
    roles = (*names(request.ignore), *declared, *others)
    columns = table.without(name for name in roles if name is not None).names
    if not columns:
        raise InputError(f"{table.name} has no column left to learn from.")
    return columns


def used_columns(table: Table, request: SampleOptions) -> tuple[str, ...]:
    """The columns that ``--use`` keeps from being taken for identifiers."""
    return tuple(map(table.find, names(request.use)))


def encoding_for(table: Table, request: SampleOptions) -> Callable[[Table], Encoder]:
    """How to choose features from training rows, with ``--use`` and ``--special``."""
    special = names(getattr(request, "special", None))
    check_special(table, special)
    return partial(Encoder.fit, use=used_columns(table, request), special=special)
