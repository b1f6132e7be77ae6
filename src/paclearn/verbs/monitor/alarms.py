"""Feeding rows and labels to the alarms."""

from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from paclearn.arrays import Bools, Floats, Ints
from paclearn.model.shares import Shares
from paclearn.proof.alarm_kernels import PURSE, Raised, bet, raised
from paclearn.verbs.monitor.claims import AWAITED, TRUTH, Claims
from paclearn.verbs.monitor.inputs import ColumnAlarms
from paclearn.verbs.monitor.state import BLOCK, PERIODS, RECENT, MonitorState

ROW, TIME, FRESH, KEY = "row", "time", "fresh", "key"

_MOST_HELD = 1_000_000


class Alarms:
    """The alarms on the claims and on the columns, which share one budget of delta.

    Each runs twice: on all rows, and on those that are `FRESH`. It counts as raised once both runs
    are, so it is valid whether repeats are genuine or copies. Bets follow the order of the rows.
    When labels come, those from the first awaited row on are made again, from the ``ledger``.
    """

    def __init__(self, claims: Claims, shares: tuple[Shares, ...]) -> None:
        count, share = len(claims.watched), claims.request.share
        for_claims = for_columns = share
        if count and shares:
            parts = [("the claims", 0.5), ("the columns", 0.5)]
            for_claims, for_columns = share.split(parts)
        # The first claim is the main one, and gets half.
        weights = [1 + (count - 2) * (not place and count > 2) for place in range(count)]
        parts = [(f"claim {place}", one / sum(weights)) for place, one in enumerate(weights)]
        self.claims, self.shares = claims, for_claims.split(parts)
        parts = [(str(one.column), 1 / len(shares)) for one in shares]
        self.columns = list(map(ColumnAlarms, shares, for_columns.split(parts)))
        self.bins = _slices([len(one.counts) for one in shares])
        self.events = _slices([len(one.events) for one in self.columns])
        self.first_bin = 2 + 2 * count
        bins, events = (some[-1].stop if some else 0 for some in (self.bins, self.events))
        self.ledger = pl.DataFrame()
        self.state = MonitorState(
            "",
            (),
            claims=np.zeros((2, count, *PURSE)),
            settled=np.zeros((2, count, *PURSE)),
            inputs=np.zeros((2, events, *PURSE)),
            history=np.zeros((PERIODS, self.first_bin + bins)),
            unfinished=np.zeros((2, bins)),
            recent=np.zeros(RECENT, np.uint64),
        )

    def take_rows(self, records: pl.DataFrame, hold: bool) -> None:
        """Bet on the next records, and ``hold`` those that a later label may bear on."""
        state = self.state
        self._bet(state.claims, records, records)
        state.awaited += records[TRUTH].null_count() if TRUTH in records else 0
        if hold:
            self._keep(pl.concat([self.ledger, records], how="diagonal_relaxed"))

    def take_labels(self, labels: pl.DataFrame) -> None:
        """Give awaited rows their labels, by `KEY`."""
        state, own = self.state, map(str, range(len(self.shares)))
        if not len(self.ledger) or not len(labels):
            return
        ledger = self.ledger.update(labels, on=KEY)
        come = ledger.filter(self.ledger[TRUTH].is_null() & ledger[TRUTH].is_not_null())
        come = come.drop(own, strict=False)
        state.awaited -= len(come)
        if self.claims.request.sampled:
            self._bet(state.claims, come, come)
        else:
            state.claims = state.settled.copy()
            self._bet(state.claims, ledger, come)
        self._keep(ledger)

    def _keep(self, ledger: pl.DataFrame) -> None:
        state, awaited = self.state, ledger[TRUTH].is_null()
        if self.claims.request.sampled:
            self.ledger = ledger.filter(awaited).tail(_MOST_HELD)
        elif not awaited.any():
            self.ledger, state.settled = pl.DataFrame(), state.claims.copy()
        else:
            first = max(awaited.arg_true()[0], len(ledger) - _MOST_HELD)
            self._bet(state.settled, ledger[:first], ledger[:0])
            self.ledger = ledger[first:]

    def _bet(self, purses: Floats, records: pl.DataFrame, new: pl.DataFrame) -> None:
        """Bet on some records, and add the ``new`` among them to the history."""
        if not len(records):
            return
        rows, times, fresh = (records[name].to_numpy() for name in (ROW, TIME, FRESH))
        is_new = np.isin(rows, new[ROW].to_numpy()) if new is not records else np.True_
        for place, losses in self.claims.losses(records):
            known = np.flatnonzero((losses > AWAITED) & is_new)
            if new is records or str(place) not in records:
                self.tally(2 + 2 * place, rows[known], losses[known])
                self.tally(3 + 2 * place, rows[known])
            used = losses > AWAITED if self.claims.request.sampled else ~np.isnan(losses)
            own, limit = purses[:, place : place + 1], self.claims.watched[place].scaled_limit
            for reading in _readings(own, fresh[used].all()):
                some = np.flatnonzero(used & fresh if reading.start else used)
                steps = rows[some], times[some], np.ones(len(some), np.int64)
                share, totals = self.shares[place], losses[None, some].clip(0, 1)
                bet(purse := own[reading.start].copy(), np.array([limit]), [share], steps, totals)
                own[reading] = purse

    @staticmethod
    def sounded(purses: Floats) -> Raised | None:
        """The later of an alarm's two readings, once both are raised."""
        every, fresh = map(raised, purses)
        return every and fresh and max(every, fresh)

    def tally(self, column: int, rows: Ints, values: Floats | None = None) -> None:
        """Add to one column of the history."""
        self.state.history[:, column] += np.bincount(rows // self.state.span, values, PERIODS)

    def take_bins(self, rows: Ints, fresh: Bools, bins: list[Ints], times: Floats) -> None:
        """Count the bins of some of the last rows, which had these ``times``, and bet by blocks."""
        state, start = self.state, self.state.rows - len(times)
        blocks = np.arange(start // BLOCK, state.rows // BLOCK + 1)
        ends, block = (blocks[:-1] + 1) * BLOCK - 1, rows // BLOCK - blocks[0]
        copies = np.flatnonzero(~fresh)
        for column, codes, own, events in zip(
            self.columns, bins, self.bins, self.events, strict=True
        ):
            size = own.stop - own.start
            cells = block * size + codes
            every, copied = (
                np.bincount(one, None, len(blocks) * size) for one in (cells, cells[copies])
            )
            counts = np.array([every, every - copied], float).reshape(2, -1, size)
            periods = blocks[: -1 if state.rows % BLOCK == 0 else None] * BLOCK // state.span
            np.add.at(
                state.history[:, self.first_bin :][:, own], periods, counts[0, : len(periods)]
            )
            counts[:, 0] += state.unfinished[:, own]
            state.unfinished[:, own], purses = counts[:, -1], state.inputs[:, events]
            for reading in _readings(purses, np.array_equal(*counts)):
                whole, purse = counts[reading.start, :-1], purses[reading.start].copy()
                steps = ends, times[ends - start], whole.sum(axis=1).astype(np.int64)
                shares = [share for _, share in column.budget]
                bet(purse, column.limits, shares, steps, column.members @ whole.T)
                purses[reading] = purse


def _readings(purses: Floats, alike: bool | np.bool_) -> list[slice]:
    """The two readings of the repeats, as one for as long as there has been none."""
    return [slice(0, 2)] if alike and np.array_equal(*purses) else [slice(0, 1), slice(1, 2)]


def _slices(sizes: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
