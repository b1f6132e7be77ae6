"""The online learner, and its state as plain values."""

from collections.abc import Iterator

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.features.fragments import folded
from paclearn.tables import Table, label_key
from paclearn.tables.labels import BLANK, UNKNOWN
from paclearn.tables.numerals import is_missing, looks_numeric
from paclearn.tables.style import Style
from paclearn.verbs.stream import kernels
from paclearn.verbs.stream.columns import MOST_LEVELS, SLOTS_EACH, StreamColumn
from paclearn.wording import quoted

MOST_CLASSES = 100

_MOST_ROWS = 2**17  # In one piece, since folded text takes four bytes a letter.


class Snapshot(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that an `OnlineLearner` knows. The last three arrays cover only the ``used`` slots."""

    target: str
    seed: int
    columns: list[StreamColumn]
    classes: list[str]
    updates: int
    moments: Floats
    used: Ints
    weights: Floats
    shrinkage: Floats
    ledger: Ints

    def __post_init__(self) -> None:
        lines = (len(self.classes) if len(self.classes) > 2 else 1, len(self.used))
        if not (
            self.weights.shape == self.shrinkage.shape == lines
            and self.moments.shape == (len(self.columns), 5)
            and self.ledger.shape == (np.count_nonzero(self.used < kernels.FRAGMENT_SLOTS), 8)
            and (self.used.dtype.kind == "u" and np.all(self.used < first_slot(len(self.columns))))
            and all(len(column.levels) <= MOST_LEVELS for column in self.columns)
        ):
            raise ValueError("its weights do not fit its columns and classes")

    @classmethod
    def begun(cls, target: str, seed: int, columns: list[StreamColumn]) -> "Snapshot":
        """The state before any row."""
        lines, ledger = np.zeros((1, 0), np.float32), np.zeros((0, 8), np.uint32)
        moments = np.zeros((len(columns), 5))
        return cls(target, seed, columns, [], 0, moments, ledger[:, 0], lines, lines, ledger)


def first_slot(column: int) -> int:
    """Where the slots of a column begin."""
    return kernels.CONSTANT_SLOT + 1 + column * SLOTS_EACH


class OnlineLearner:
    """Weights that predict each row and then learn from it. A row with no label changes nothing.

    ``classes`` has the labels met so far, in order and as first written. Codes are indices into it.
    """

    def __init__(self, saved: Snapshot) -> None:
        self.target, self.columns, self.seed = saved.target, saved.columns, saved.seed
        self.classes, self.updates = saved.classes, saved.updates
        self._known = {one.name: list(one.levels) for one in saved.columns if one.levels}
        self._salts = np.random.SeedSequence(self.seed).generate_state(len(self.columns), np.uint64)
        self.moments, used = saved.moments.copy(), saved.used
        shape = (2, len(saved.weights), first_slot(len(self.columns)))
        self.weights, self.shrinkage = np.zeros(shape, np.float32)
        self.weights[:, used], self.shrinkage[:, used] = saved.weights, saved.shrinkage
        self.ledger = np.zeros((kernels.FRAGMENT_SLOTS, 8), np.uint32)
        self.ledger[used[used < kernels.FRAGMENT_SLOTS]] = saved.ledger

    def snapshot(self) -> Snapshot:
        """The present state, which must be stored before the next row."""
        used = np.flatnonzero(self.shrinkage.any(axis=0) | self.weights.any(axis=0))
        head = self.target, self.seed, self.columns, self.classes, self.updates, self.moments
        lines = self.weights[:, used], self.shrinkage[:, used]
        ledger = self.ledger[used[used < kernels.FRAGMENT_SLOTS]]
        return Snapshot(*head, used.astype(np.uint32), *lines, ledger)

    def styles(self) -> list[Style]:
        """How to read the columns of numbers, and those whose categories an earlier run met."""
        return [
            column.number_style(moments[kernels.COUNT], *moments[-2:])
            if column.role == "number"
            else Style(column.name, "category")
            for column, moments in zip(self.columns, self.moments, strict=True)
            if column.role == "number" or (column.role == "category" and column.name in self._known)
        ]

    def pieces(self, table: Table) -> Iterator[tuple[Table, Ints]]:
        """Cut a table wherever a role changes or a class appears; give each piece and its labels.

        Pass each piece to `run` before asking for the next. A new class has a piece to itself.
        """
        table = table.read_as(self.styles(), self._known)
        while len(table):
            labels = self._labels(table)
            labelled, new = labels != BLANK, np.flatnonzero(labels == UNKNOWN)
            stop = min(max(int(new[0]), 1) if len(new) else len(table), _MOST_ROWS)
            if labels[0] == UNKNOWN and len(self.classes) == MOST_CLASSES:
                raise InputError(
                    f"{table.name}, {table.place(0)}: {quoted(self.target)} has more than "
                    f"{MOST_CLASSES} classes, which is the limit. Name the right one with --target."
                )
            piece = table if stop == len(table) else table.take(np.arange(stop))
            for column, moments in zip(self.columns, self.moments, strict=True):
                while not (fits := column.first_surprise(piece, labelled[: len(piece)])):
                    column.adapt(table.take(np.arange(1)), labelled[0], moments[kernels.COUNT])
                stop = min(stop, fits)
            yield table if stop == len(table) else table.take(np.arange(stop)), labels[:stop]
            table = table.take(np.arange(stop, len(table)))

    def run(self, piece: Table, labels: Ints) -> tuple[Ints, Ints]:
        """Predict, then learn. Returns the answers (-1 before any class) and the labels."""
        if labels[0] != UNKNOWN:
            return self._run(piece, labels), labels
        answers = self._run(piece, np.full_like(labels, BLANK))
        labels = np.full_like(labels, len(self.classes))
        self._add_class(piece.texts(self.target)[0])
        self._run(piece, labels)
        return answers, labels

    def _labels(self, table: Table) -> Ints:
        if not table.has(self.target):
            return np.full(len(table), BLANK, np.int32)
        cells, levels = table.spellings(self.target)
        index = {label_key(name): code for code, name in enumerate(self.classes)}
        # Among numbers a ? or an NA is a blank, and among words it is a label like any other.
        numeric = all(map(looks_numeric, self.classes))
        codes = [
            BLANK if numeric and is_missing(level) else index.get(label_key(level), UNKNOWN)
            for level in levels
        ]
        return np.array([*codes, BLANK], np.int32)[cells]

    def _add_class(self, name: str) -> None:
        self.classes.append(name)
        if len(self.classes) == 3:
            self.weights = np.vstack([0 - self.weights / 2, self.weights / 2])
            self.shrinkage = np.vstack([self.shrinkage, self.shrinkage])
        if len(self.classes) >= 3:
            self.weights = np.pad(self.weights, ((0, 1), (0, 0)))
            self.shrinkage = np.pad(self.shrinkage, ((0, 1), (0, 0)))

    def having(self, role: str) -> list[int]:
        """The places in ``columns`` of those with this role."""
        return [place for place, column in enumerate(self.columns) if column.role == role]

    def _run(self, piece: Table, labels: Ints) -> Ints:
        rows, owners, numeric = len(piece), self.having("text"), self.having("number")
        letters: Ints = np.empty(0, np.uint32)
        offsets = np.empty((0, rows + 1), np.int64)
        if owners:
            letters, ends = folded(pl.concat(piece.texts(self.columns[at].name) for at in owners))
            offsets = np.array([ends[at * rows :][: rows + 1] for at in range(len(owners))])
        texts = letters, offsets, np.array(owners, np.int64), self._salts[owners]

        categorical, numbers = self.having("category"), np.empty((rows, len(numeric)))
        slots = np.empty((rows, len(numeric) + len(categorical)), np.int32)
        for place, at in enumerate(numeric):
            numbers[:, place], slots[:, place] = (
                piece.numbers(self.columns[at].name),
                first_slot(at),
            )
        for place, at in enumerate(categorical, len(numeric)):
            levels = self.columns[at].places(piece, labels >= 0)
            slots[:, place] = np.where(levels < 0, -1, first_slot(at) + 2 + levels)

        longest = min(int(np.diff(offsets).sum(axis=0).max()), kernels.FRAGMENT_SLOTS)
        spare = kernels.room_for(2 * longest + slots.shape[1] + 2, len(owners))
        moments, answers = self.moments[numeric], np.empty(rows, np.int32)
        state = self.weights, self.shrinkage, self.ledger, moments
        self.updates += kernels.predict_then_learn(
            texts, (numbers, slots), labels, len(self.classes), state, spare, answers
        )
        self.moments[numeric] = moments
        return answers
