"""Noticing that the rows given to certify a model are rows that it has seen."""

from collections.abc import Iterable, Sequence
from math import sqrt
from typing import NamedTuple

import msgspec
import numpy as np

from paclearn.arrays import Ints
from paclearn.guards.cells import BLANK, Cells
from paclearn.guards.doubts import GENUINE, Doubt
from paclearn.guards.hashes import MOST_HASHES, Repeats
from paclearn.guards.identifiers import numbers_people
from paclearn.model.sketch import Sketch, has_words, in_sample
from paclearn.proof.binomial import binomial_bound
from paclearn.tables import Table
from paclearn.wording import counted, plural, quoted

_FALSE_ALARMS = 1e-3
_SIGMAS = 4
_MOST_PAIRS = 2000


def find_overlap(
    name: str, noun: str, trained: Ints, tested: Ints, by_chance: bool
) -> Doubt | None:
    """Whether more of the tested units are training units than chance explains, if it can."""
    if len(tested) == len(trained) and tested.sum() == trained.sum():
        return _doubt(name, f"holds the very {plural(noun)} that the model learns from")
    values, counts = np.unique(trained, return_counts=True)
    shared = len(np.intersect1d(values[counts == 1], tested))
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
        hashes = self.hashes.joined(other.hashes, MOST_HASHES)
        return Sketched(self.sketch, hashes, self.rows + other.rows, self.total + other.total)


def sketched_rows(table: Table, sketches: Iterable[Sketch]) -> tuple[Sketched, ...]:
    """Hash a table for each of the sketches whose columns it has.

    A strict sketch of text in small letters matches loose hashes too, so those are tried as well.
    """
    usable = [one for one in sketches if one.applies_to(table)]
    strict = (one for one in usable[:1] if not one.loose and has_words(table, one.columns))
    usable += [msgspec.structs.replace(one, loose=True) for one in strict]
    hashed = ((one, one.hashes_of(table)) for one in usable)
    return tuple(
        Sketched(one, Repeats().adding(own, MOST_HASHES), len(own), int(own.sum()))
        for one, own in hashed
    )


def find_sketched(name: str, seen: Sequence[Sketched]) -> Doubt | None:
    """Whether a file overlaps any of a model's sketches, the fullest of which is first."""
    for place, (sketch, hashes, rows, total) in enumerate(seen):
        if not place and rows == sketch.rows and f"{total % 2**64:x}" == sketch.total:
            return _doubt(name, "holds the very rows that the model was made from")
        distinct = hashes.sampled[in_sample(hashes.sampled, sketch.halvings)]
        hits, stray = sketch.hits(distinct)
        sure = int(hits - stray * len(distinct) - 3.5 * sqrt(stray * len(distinct)) - 2)
        tested = rows >> max(hashes.halvings - sketch.halvings, 0)
        if sure > 0 and (
            not sketch.columns or _beyond_chance(sure, tested, sketch.pairs, sketch.rows)
        ):
            what = "rows" if sketch.columns else f'values of "{sketch.group}"'
            return _doubt(name, f"shares {what} with the data that the model was made from")
    return None


def find_shared_unit(training: Cells, test: Cells, columns: Iterable[str]) -> Doubt | None:
    """Whether both files have rows of the same people, though each may have them just once.

    Numbering often starts again in each file. So the rows that share a value must be alike, unless
    the column's name leaves no doubt.
    """
    for name in columns:
        ours, theirs = (one.table.cell_codes(name) for one in (training, test))
        shared, here, there = np.intersect1d(ours, theirs, return_indices=True)
        here, there = (rows[shared != BLANK][:_MOST_PAIRS] for rows in (here, there))
        # Values that are few, and repeat within a file, are categories or have been asked about.
        if len(here) < max(len(test) / 50, 5) or 2 * len(np.unique(ours)) < len(ours):
            continue
        if numbers_people(name) or _alike(training.take(here), test.take(there), name):
            return Doubt(
                f"{test.table.name} shares values of {quoted(name)} with {training.table.name}. A "
                "model looks too good on people that it has seen.",
                f"Certify on new ones, or add --use {quoted(name)} if that is just a row number.",
            )
    return None


def _alike(ours: Cells, theirs: Cells, without: str) -> bool:
    """Whether rows in the same place are alike in some column."""
    for name in (*ours.inputs, *filter(None, [ours.target])):
        if name != without and theirs.table.has(name):
            one, other = ours.features(name)[0], theirs.features(name)[0]
            if one @ other > max(_SIGMAS * np.linalg.norm(one * other), 0.2 * one @ one):
                return True
    return False


def _beyond_chance(shared: int, tested: int, pairs: int, trained: int) -> bool:
    """Compare the test rows that match a lone training row with the training rows seen twice.

    A fresh row matches a lone one with probability about 2 * pairs / trained (Good and Turing).
    Both counts are about Poisson, so given their sum, the split between them is binomial.
    """
    fair_share = trained / (trained + 2 * tested)
    return binomial_bound(pairs, pairs + shared, _FALSE_ALARMS) < fair_share


def _doubt(name: str, overlap: str) -> Doubt:
    return Doubt(
        f"{name} {overlap}, which is more than chance explains. A model looks too good on rows "
        "that it has seen.",
        f"Certify on fresh rows, or add {GENUINE} if these are fresh.",
    )
