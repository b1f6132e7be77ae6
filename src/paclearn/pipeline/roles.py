"""Reading the user's table, and settling which column does what, by options or usual names."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from paclearn.errors import InputError
from paclearn.features.codes import check_special
from paclearn.features.encoder import Encoder
from paclearn.options import Data, DataOptions, SampleOptions, Target, flag, names
from paclearn.tables import Table, read
from paclearn.tables.style import Style
from paclearn.wording import counted, listed, quoted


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


def usual_column(table: Table, usual: Sequence[str]) -> str | None:
    """The column with the earliest of the usual names; ``Movie ID`` counts as ``movie``."""
    stems = {
        re.sub(r"(?<=.)(id|no|number|编号)$", "", re.sub(r"[\W_]", "", name.casefold())): name
        for name in reversed(table.names)
    }
    return next((stems[stem] for stem in usual if stem in stems), None)


def role_columns(
    table: Table,
    given: Mapping[str, str | None],
    usual: Mapping[str, Sequence[str]],
    *,
    by_place: bool = False,
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Name a column for each option in ``given``; also return a note on those that were guessed.

    With ``by_place``, a role that no name reveals goes to the first column that is left.
    """
    found = {role: table.find(name) for role, name in given.items() if name is not None}
    if len(set(found.values())) < len(found):
        raise InputError(f"{listed([*map(flag, found)])} must name different columns.")
    guessed = [role for role in given if role not in found]
    for role in guessed:
        if (name := usual_column(table.without(found.values()), usual[role])) is not None:
            found[role] = name
    for role in guessed:
        if role not in found:
            left = table.without(found.values()).names
            if not (by_place and left):
                raise InputError(
                    f"{table.name} has no column with a name like {usual[role][0]}. "
                    f"Name it with {flag(role)}; the columns are {listed(table.names[:12])}."
                )
            found[role] = left[0]
    chosen = " ".join(f'{flag(role)} "{found[role]}"' for role in guessed)
    notes = (f"The columns were chosen as {chosen}.",) if guessed else ()
    return tuple(found[role] for role in given), notes


def refuse_blanks(table: Table, *columns: str) -> None:
    """Stop if a column that says whose row it is has an empty cell."""
    for column in columns:
        if (blank := table.categories(column)[0] < 0).any():
            raise InputError(
                f"{table.name}, {table.place(int(blank.argmax()))}: {quoted(column)} is blank "
                f"({counted(int(blank.sum()), 'such row')} in all). Fill it in, or remove the row."
            )


def look_up(data: Data, key: str, usual: Sequence[str]) -> dict[str, str]:
    """Read a second table that gives a text, such as a title, for each value of ``key``."""
    table = read(data)
    if len(table.names) < 2:
        raise InputError(f"{table.name} needs two columns: {quoted(key)} and its {usual[0]}.")
    key = table.find(key) if table.has(key) else table.names[0]
    others = table.without([key])
    codes, levels = table.categories(key)
    texts = table.texts(usual_column(others, usual) or others.names[0])
    pairs = zip(codes.tolist(), texts, strict=True)
    return {levels[code]: text for code, text in pairs if code >= 0 and text is not None}
