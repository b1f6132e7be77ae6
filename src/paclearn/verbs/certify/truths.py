"""Reading true labels and an incumbent's answers, where a cell might be read in two ways."""

import unicodedata
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Bools
from paclearn.errors import InputError
from paclearn.holdout.demands import Demand
from paclearn.pipeline.classes import two_spellings
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.tables.labels import UNKNOWN
from paclearn.tables.numerals import is_missing
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import Tally
from paclearn.wording import counted, listed, quoted


class Truths(NamedTuple):
    """The classes that occur, which of a tally's rows have one, and those rows."""

    classes: tuple[Label, ...]
    labelled: Bools
    sample: Tally


def truths(
    request: CertifyOptions, tally: Tally, target: str, known: tuple[Label, ...] = ()
) -> Truths:
    """Settle the classes of a whole file, or stop. Those of a saved model are ``known``."""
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
    found = {label_key(name): name for name in labels.names}
    names = tuple(found.get(key, level) for key, level in first.items())
    order = {key: place for place, key in enumerate(found)}
    names = tuple(sorted(names, key=lambda name: order.get(label_key(name), len(order))))
    rows = np.flatnonzero(labelled[cells])
    sample = replace(tally, held_out=table.take(rows), tallied=tally.counts[rows])
    distinct = request.spellings == "distinct"
    return Truths(tuple(written) if distinct else names, labelled[cells], sample)


def spelled_exactly(table: Table, column: str, classes: tuple[Label, ...]) -> Table:
    """Put quotes round the answers that are not a class letter for letter, so that none matches."""
    texts = table.texts(column)
    exact = texts.zip_with(texts.is_in(list(map(str, classes))), "'" + texts + "'")
    return table.joined(Table.from_columns({column: pl.Series(exact)}))


def positive_of(request: CertifyOptions, demands: tuple[Demand, ...]) -> Label | None:
    """The class that high scores stand for: ``--positive``, or the only one that is named."""
    named = {one.name for one in demands} - {None}
    if request.positive is not None or len(named) != 1:
        return request.positive
    return None if label_key(name := named.pop()) in {"0", "-1"} else name


def strays(
    sample: Tally, column: str, classes: tuple[Label, ...], *, blanks: bool = False
) -> list[tuple[str, int]]:
    """The values of a column that are no class, with their rows, the commonest first."""
    places = Labels.of(sample.held_out, column, classes).codes
    codes, levels = sample.held_out.spellings(column)
    unknown = (places == UNKNOWN) | (blanks & (places < 0) & (codes >= 0))
    totals = np.bincount(codes[unknown], sample.counts[unknown]).astype(int)
    return [(levels[at], totals[at]) for at in np.argsort(-totals, kind="stable") if totals[at]]


def examples(found: list[tuple[str, int]]) -> str:
    """Say how many rows some `strays` fill, and name a few."""
    some = listed([quoted(text[:40]) for text, _ in found[:3]], "or")
    return f"{counted(sum(rows for _, rows in found), 'row')} (such as {some})"


def check_answered(table: Table, incumbent: str, target: str | None) -> None:
    """Stop if an incumbent is blank on a row that has a label."""
    blank = table.blanks(incumbent)
    if blank.any() and target is not None and table.has(target):
        blank = blank & ~table.blanks(target)
    if blank.any():
        raise InputError(
            f"{table.name}, {table.place(int(blank.argmax()))}: {quoted(incumbent)} is blank, "
            "which would count in the challenger's favour. Compare on rows that both answered."
        )


def check_incumbent(
    sample: Tally, column: str, name: str, target: str, classes: tuple[Label, ...]
) -> None:
    """Stop if an incumbent has answers that are no class, as they would count as its mistakes.

    Among many rare classes, a few answers may name one that these rows happen to lack. The classes
    seen just once say how many rows that can explain (Good, 1953).
    """
    table, found = sample.held_out, strays(sample, column, classes, blanks=True)
    once = np.count_nonzero(np.bincount(table.spellings(target)[0], sample.counts) == 1)
    if any(is_missing(text) for text, _ in found) or sum(rows for _, rows in found) > 2 * once:
        raise InputError(
            f"{quoted(name)} is not one of the labels in {examples(found)}, which would count in "
            "the challenger's favour. Give the incumbent's predicted labels, on rows that both "
            "answered. To compare scores, use --score."
        )
