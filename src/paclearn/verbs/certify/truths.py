"""Reading true labels and answers, where a cell might be read in two ways."""

import unicodedata

import numpy as np

from paclearn.arrays import Bools
from paclearn.errors import InputError
from paclearn.pipeline.classes import two_spellings
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.tables.numerals import is_missing
from paclearn.verbs.certify.counting import Tally
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.wording import counted, listed, quoted

TRUTH = "\0truth"


def truths(
    request: CertifyOptions, tally: Tally, target: str, known: tuple[Label, ...] = ()
) -> tuple[tuple[Label, ...], Tally]:
    """Settle the classes of a whole file, or stop; and give the rows that have one.

    The classes of a saved model are ``known``.
    """
    table = tally.held_out
    cells, levels = table.spellings(target)
    labels = Labels.of(table, target)
    named = (*known, request.positive, *(one.name for one in request.demands if not one.of_column))
    classes = {label_key(name) for name in named if name is not None}
    markers = [level for level in levels if is_missing(level) and label_key(level) not in classes]
    doubtful = [name for name in labels.names if name in markers]
    if doubtful and request.na is None:
        rows = tally.counts[cells == levels.index(str(doubtful[0]))].sum()
        raise InputError(
            f'{quoted(target)} is "{doubtful[0]}" in {counted(rows, "row")} of {table.name}, which '
            "may be a missing label or a class. Add --na blank to leave those rows out, or add "
            "--na class."
        )
    labelled = np.array([*(request.na == "class" or one not in markers for one in levels), False])
    written = [level for level, real in zip(levels, labelled, strict=False) if real]
    if not written:
        raise InputError(f'{table.name} has no rows with a value in "{request.target or target}".')
    first: dict[str, str] = {}
    for level in written:
        other = first.setdefault(label_key(level), level)
        forms = {unicodedata.normalize("NFC", one) for one in (level, other)}
        if len(forms) > 1 and request.spellings is None:
            raise two_spellings(target, other, level)
    found = {label_key(name): name for name in labels.names if label_key(name) in first}
    names = (*found.values(), *(level for key, level in first.items() if key not in found))
    sample = tally.take(np.flatnonzero(labelled[cells]))
    return tuple(written) if request.spellings == "distinct" else names, sample


def strays(sample: Tally, column: str, strange: Bools) -> dict[str, int]:
    """The values of a column in some ``strange`` rows, with their rows, the commonest first."""
    codes, levels = sample.held_out.spellings(column)
    strange = strange & (codes >= 0)
    totals = np.bincount(codes[strange], sample.counts[strange]).astype(int)
    return {levels[at]: totals[at] for at in np.argsort(-totals, kind="stable") if totals[at]}


def examples(found: dict[str, int]) -> str:
    """Say how many rows some `strays` fill, and name a few."""
    some = listed([quoted(text[:40]) for text in list(found)[:3]], "or")
    return f"{counted(sum(found.values()), 'row')} (such as {some})"


def check_answered(table: Table, incumbent: str, target: str) -> None:
    """Stop if an incumbent is blank on a row that has a label."""
    blank = table.blanks(incumbent)
    if blank.any() and table.has(target):
        blank = blank & ~table.blanks(target)
    if blank.any():
        raise InputError(
            f"{table.name}, {table.place(int(blank.argmax()))}: {quoted(incumbent)} is blank, "
            "which would count in the challenger's favour. Compare on rows that both answered."
        )


def check_incumbent(sample: Tally, target: str, name: str, found: dict[str, int]) -> None:
    """Stop if an incumbent's answers have `strays`, as they would count as its mistakes.

    Among many rare classes, a few answers may name one that these rows happen to lack. The classes
    seen just once say how many rows that can explain (Good, 1953).
    """
    sizes = np.bincount(sample.held_out.spellings(target)[0], sample.counts)
    if any(map(is_missing, found)) or sum(found.values()) > 2 * np.count_nonzero(sizes == 1):
        raise InputError(
            f"{quoted(name)} is not one of the labels in {examples(found)}, which would count in "
            "the challenger's favour. Give the incumbent's predicted labels, on rows that both "
            "answered. To compare scores, use --score."
        )
