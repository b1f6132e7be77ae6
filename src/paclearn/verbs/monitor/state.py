"""All that a watch keeps between batches and between runs."""

import io
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace

from paclearn.arrays import Array, Bools, Floats, Ints
from paclearn.model.file import check_seal, read_document, sealed, write_document
from paclearn.pipeline.bookmarks import Bookmark

FORMAT = "paclearn-monitor-state"
VERSION = 1

BLOCK, PERIODS, RECENT = 50, 128, 2**18


class Keys(msgspec.Struct, frozen=True):
    """A set of hashes, sorted, with a number for each."""

    hashes: Ints = msgspec.field(default_factory=lambda: np.empty(0, np.uint64))
    values: Ints = msgspec.field(default_factory=lambda: np.empty(0, np.uint32))

    def find(self, hashes: Ints) -> Ints:
        """The place of each hash, or -1."""
        if not len(self.hashes):
            return np.full(len(hashes), -1)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[places] == hashes, places, -1)

    def adding(self, hashes: Ints) -> tuple["Keys", Bools]:
        """The set with these too, which get 0; and which of them came for the first time."""
        distinct, firsts = np.unique(hashes, return_index=True)
        new, first = self.find(distinct) < 0, np.zeros(len(hashes), bool)
        first[firsts[new]] = True
        places = np.searchsorted(self.hashes, distinct[new])
        grown = np.insert(self.hashes, places, distinct[new]), np.insert(self.values, places, 0)
        return Keys(*grown), first


class MonitorState(msgspec.Struct, forbid_unknown_fields=True):
    """A watch, as far as it has read.

    Attributes
    ----------
    settings, compared
        A digest of what is watched, and the columns by which rows are known again.
    claims, settled, inputs
        The alarms' purses, by reading of the repeats. ``settled`` stops where the ledger starts.
    history, span
        For each period of ``span`` rows: the rows, the total of their times, each claim's total
        loss and count, and the count in each bin of each column.
    time, block, calendar
        The last row's time; the `BLOCK` in which that began; and a column taken for the date.
    ledger
        The records from the first row whose label is awaited, as a Parquet file.
    keys, units, recent
        The hashes of the keys, each with that of its label or 0; of the units; of recent rows.
    """

    settings: str
    compared: tuple[str, ...]
    claims: Floats
    settled: Floats
    inputs: Floats
    history: Floats
    recent: Ints
    ledger: Array = msgspec.field(default_factory=lambda: np.empty(0, np.uint8))
    keys: Keys = msgspec.field(default_factory=Keys)
    units: Keys = msgspec.field(default_factory=Keys)
    bookmarks: list[Bookmark] = []
    rows: int = 0
    awaited: int = 0
    span: int = BLOCK
    time: float = 0.0
    block: int = 0
    calendar: str | None = None
    dated: bool = False
    seal: str = ""

    def advance(self, rows: int) -> None:
        """Count more rows, and join periods in pairs until all fit."""
        self.rows += rows
        while self.rows > self.span * PERIODS:
            joined = self.history[::2] + self.history[1::2]
            self.history, self.span = np.vstack([joined, np.zeros_like(joined)]), 2 * self.span

    def save(self, path: Path, ledger: pl.DataFrame) -> None:
        """Write the state atomically."""
        content = io.BytesIO()
        if len(ledger):
            ledger.write_parquet(content)
        packed = np.frombuffer(content.getvalue(), np.uint8)
        whole = replace(self, ledger=packed, recent=self.recent[self.recent > 0])
        write_document(path, FORMAT, VERSION, sealed(whole))

    @staticmethod
    def load(path: Path) -> tuple["MonitorState", pl.DataFrame]:
        """Read a state and its ledger, refusing one that is damaged or edited."""
        state = read_document(path, FORMAT, VERSION, MonitorState, check_seal)
        recent = np.zeros(RECENT, np.uint64)
        recent[(state.recent >> 4) % RECENT] = state.recent
        changing = ("claims", "settled", "inputs", "history")
        state = replace(
            state, recent=recent, **{one: getattr(state, one).copy() for one in changing}
        )
        packed = state.ledger.tobytes()
        return state, pl.read_parquet(packed) if packed else pl.DataFrame()
