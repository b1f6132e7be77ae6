"""Finding the columns of a task by the names that they usually have."""

import re
from collections.abc import Mapping, Sequence

from paclearn.errors import InputError
from paclearn.options import Data, flag
from paclearn.tables import Table, read
from paclearn.wording import counted, listed, quoted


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
