"""Noticing that the rows given to certify a model are rows that it has seen, or could see."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any, NamedTuple

import msgspec
import numpy as np

from paclearn.arrays import Ints
from paclearn.features.roles import is_identifier
from paclearn.guards.cells import BLANK, Cells
from paclearn.guards.copies import multiplicities
from paclearn.guards.doubts import GENUINE, Doubt
from paclearn.guards.identifiers import numbers_people
from paclearn.holdout.task import Task
from paclearn.model.sketch import Repeats, Sketch, content_hashes, has_words, in_sample
from paclearn.options import BatchOptions, names
from paclearn.proof.binomial import binomial_bound
from paclearn.tables import Table
from paclearn.wording import counted, plural, quoted

_FALSE_ALARMS, _SIGMAS, _MOST_PAIRS = 1e-3, 4, 2000


def find_overlap(
    name: str, noun: str, trained: Ints, tested: Ints, by_chance: bool
) -> Doubt | None:
    """Whether more of the tested units are training units than chance explains, if it can."""
    if len(tested) == len(trained) and tested.sum() == trained.sum():
        return _doubt(name, f"holds the very {plural(noun)} that the model learns from")
    (values, counts), (others, _) = (np.unique(x, return_counts=True) for x in (trained, tested))
    shared = len(np.intersect1d(values[counts == 1], others, assume_unique=True))
    pairs = int(np.count_nonzero(counts == 2))
    if shared and (not by_chance or _beyond_chance(shared, len(tested), pairs, len(trained))):
        return _doubt(name, f"shares {counted(shared, noun)} with the training data")
    return None


class Sketched(NamedTuple):
    """Some rows, hashed as a model's sketch was: a sample of the hashes, their number and sum."""

    sketch: Sketch
    hashes: Repeats
    rows: int
    total: int

    def joined(self, other: "Sketched") -> "Sketched":
        """These rows and some more."""
        hashes = self.hashes.joined(other.hashes)
        return Sketched(self.sketch, hashes, self.rows + other.rows, self.total + other.total)


def sketched_rows(table: Table, sketches: Iterable[Sketch]) -> tuple[Sketched, ...]:
    """Hash a table for each of the sketches whose columns it has.

    A strict sketch of text in small letters matches loose hashes too, so those are tried as well.
    """
    usable = [one for one in sketches if all(map(table.has, (*one.columns, *names(one.group))))]
    strict = (one for one in usable[:1] if not one.loose and has_words(table, one.columns))
    found = []
    for one in [*usable, *(msgspec.structs.replace(one, loose=True) for one in strict)]:
        own = content_hashes(table, one.columns, one.group, loose=one.loose)
        found.append(Sketched(one, Repeats(one.halvings).adding(own), len(own), int(own.sum())))
    return tuple(found)


def find_sketched(name: str, seen: Sequence[Sketched]) -> Doubt | None:
    """Whether a file overlaps any of a model's sketches, the fullest of which is first."""
    for place, (sketch, hashes, rows, total) in enumerate(seen):
        if not place and rows == sketch.rows and f"{total % 2**64:x}" == sketch.total:
            return _doubt(name, "holds the very rows that the model was made from")
        distinct = hashes.sampled[in_sample(hashes.sampled, sketch.halvings)]
        hits, strays = sketch.hits(distinct)
        sure = int(hits - strays - 3.5 * sqrt(strays) - 2)
        tested = rows >> max(hashes.halvings - sketch.halvings, 0)
        if sure > 0 and (
            not sketch.columns or _beyond_chance(sure, tested, sketch.pairs, sketch.rows)
        ):
            what = "rows" if sketch.columns else f'values of "{sketch.group}"'
            return _doubt(name, f"shares {what} with the data that the model was made from")
    return None


def _beyond_chance(shared: int, tested: int, pairs: int, trained: int) -> bool:
    """Compare the test rows that match a lone training row with the training rows seen twice.

    A fresh row matches a lone one with probability about 2 * pairs / trained (Good and Turing).
    Both counts are about Poisson, so given their sum, the split between them is binomial.
    """
    return binomial_bound(pairs, pairs + shared, _FALSE_ALARMS) < trained / (trained + 2 * tested)


def _doubt(name: str, overlap: str) -> Doubt:
    return Doubt(
        f"{name} {overlap}, which is more than chance explains. A model looks too good on rows "
        "that it has seen.",
        f"Certify on fresh rows, or add {GENUINE} if these are fresh.",
    )


def find_shared_unit(
    training: Table, test: Table, keys: Iterable[str], columns: tuple[str, ...]
) -> Doubt | None:
    """Whether both files have rows of the same people, though each may have them just once.

    Numbering often starts again in each file. So the rows that share one of the ``keys`` must be
    alike in one of the ``columns``, unless the key's name leaves no doubt.
    """
    for key in keys:
        ours, theirs = training.cell_codes(key), test.cell_codes(key)
        shared, here, there = np.intersect1d(ours, theirs, return_indices=True)
        here, there = (rows[shared != BLANK][:_MOST_PAIRS] for rows in (here, there))
        # Values that are few, and repeat within a file, are categories or have been asked about.
        if len(here) < max(len(test) / 50, 5) or 2 * len(multiplicities(ours)) < len(ours):
            continue
        paired = [Cells(rows, columns, None, 0) for rows in (training.take(here), test.take(there))]
        pairs = ([one.features(name)[0] for one in paired] for name in columns if name != key)
        alike = (a @ b > max(_SIGMAS * np.linalg.norm(a * b), 0.2 * a @ a) for a, b in pairs)
        if numbers_people(key) or any(alike):
            return Doubt(
                f"{test.name} shares values of {quoted(key)} with {training.name}. A model looks "
                "too good on people that it has seen.",
                f"Certify on new ones, or add --use {quoted(key)} if that is just a row number.",
            )
    return None


@dataclass(frozen=True, eq=False)
class Pool:
    """Unlabelled rows, and the rows that may be held out: the labelled ones, or a test file.

    Assumes that the labelled rows are a random sample. Units with no labelled row are then
    independent of the held-out ones, and so are the other rows of units that are trained on.
    """

    unlabelled: Table
    tested: Table
    group: str | None
    time: str | None

    def extended(self, training: Table) -> Table:
        """Return a view of the training rows, followed by the unlabelled rows that are safe."""
        spare, trained = self.unlabelled, replace(self.unlabelled, rows=training.rows)
        assert training.rows is not None
        safe = np.ones(len(spare), dtype=bool)
        if self.group is not None:
            tables = (spare, trained, self.tested)
            units, ours, held = (one.cell_codes(self.group) for one in tables)
            safe = (np.isin(units, ours) | ~np.isin(units, held)) & ~spare.blanks(self.group)
        if self.time is not None:
            safe &= spare.values(self.time) <= trained.values(self.time).max()
        rows = spare.take(np.flatnonzero(safe)).rows
        assert rows is not None
        return replace(training, rows=np.append(training.rows, rows))


def pool_for(task: Task[Any], spare: Table, tested: Table, request: BatchOptions) -> Pool | None:
    """Return the pool, or None if it seems to hold copies of rows that may be held out."""
    if task.unit.column is None and request.repeats != "genuine":
        inputs = spare.select(task.columns)
        shared = filter(tested.has, task.columns)
        columns = [name for name in shared if not is_identifier(inputs, name)]
        hashes, held = content_hashes(spare, columns), content_hashes(tested, columns)
        if request.repeats == "copies":
            spare = spare.take(np.flatnonzero(~np.isin(hashes, held)))
        elif find_overlap(tested.name, task.unit.noun, hashes, held, by_chance=True):
            return None
    return Pool(spare, tested, task.unit.column, request.time)
