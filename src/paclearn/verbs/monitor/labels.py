"""Labels that come in another file, in any order."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.tables import Table, read_batches
from paclearn.tables.hashing import hash_texts
from paclearn.verbs.monitor.alarms import KEY, Alarms
from paclearn.verbs.monitor.claims import TRUTH
from paclearn.verbs.monitor.state import Keys

_NAME = "name"


def key_hashes(table: Table, column: str) -> Ints:
    """Hash keys as text, since long numbers lose digits; but 007, 7 and 7.0 are one."""
    texts = table.texts(column)
    for row in texts.is_null().arg_true()[:1]:
        raise InputError(f'{table.name}, {table.place(row)}: "{column}" is blank. Fill it in.')
    return hash_texts(texts.str.replace(r"^0*(\d+)(\.0*)?$", "$1"))


class LateLabels:
    """The file of labels. It holds new ones or all so far, and is read again if it changes."""

    def __init__(self, alarms: Alarms, notes: dict[str, None]) -> None:
        self._alarms, self._notes, self._claims = alarms, notes, alarms.claims
        kind = pl.String if alarms.claims.classifies else pl.Float64
        self._labels = pl.DataFrame(schema={KEY: pl.UInt64, TRUTH: kind, _NAME: pl.String})
        self._keys, self._stamp = Keys(), object()

    def refresh(self) -> None:
        """Hand the rows that were read their new labels."""
        request, state = self._claims.request, self._alarms.state
        source, stamp = request.labels, None
        if isinstance(source, str | os.PathLike) and (path := Path(source).expanduser()).is_file():
            stamp = path.stat().st_mtime_ns, path.stat().st_size
        if source is None or stamp == self._stamp:
            return
        self.record()
        on, frames = str(request.on), []
        for table in read_batches(source, request.encoding, growing=request.state is not None):
            self._notes |= dict.fromkeys(table.notes[:1])
            cells = {KEY: key_hashes(table, on), TRUTH: self._claims.truths(table)}
            frames.append(pl.DataFrame({**cells, _NAME: table.texts(on)}).drop_nulls())
        labels, self._name = pl.concat(frames).sort(KEY), table.name
        keys = Keys(labels[KEY].to_numpy(), _marks(labels[TRUTH]))
        places = state.keys.find(keys.hashes)
        given = np.append(state.keys.values, 0)[places]
        twice = (labels[KEY].diff() == 0).fill_null(False).to_numpy()
        for name in labels[_NAME].filter(twice | ((given != 0) & (given != keys.values)))[:1]:
            raise InputError(
                f'The label of {on} "{name}" is given twice: in {table.name}, and there again or '
                "otherwise in an earlier run. Keep only the first."
            )
        self._labels, self._keys, self._stamp = labels, keys, stamp
        self._alarms.take_labels(labels.filter((places >= 0) & (given == 0)).drop(_NAME))

    def of(self, keys: Ints, own: pl.Series | None) -> pl.Series:
        """The labels of some rows, or else their ``own``, or null."""
        if own is not None and not len(self._labels):
            return own
        found = self._labels[TRUTH].extend_constant(None, 1).gather(self._keys.find(keys))
        return found if own is None else found.fill_null(own)

    def record(self, *, all_known: bool = False) -> None:
        """Note in the state which labels are used. At the end, that must be all of them."""
        known = self._alarms.state.keys
        places, values = known.find(self._keys.hashes), known.values.copy()
        if all_known and len(unknown := self._labels[_NAME].filter(places < 0)):
            raise InputError(
                f'{self._name} has a label for the unknown key "{unknown[0]}", which no row has '
                f"({len(unknown):,} such in all). Correct the key, or give the rows first."
            )
        values[places[places >= 0]] = self._keys.values[places >= 0]
        self._alarms.state.keys = Keys(known.hashes, values)


def _marks(truths: pl.Series) -> Ints:
    return hash_texts(truths.cast(pl.String)).astype(np.uint32) | 1
