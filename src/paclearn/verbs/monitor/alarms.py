"""The alarms on claims and on the shares of columns, and feeding them rows and labels."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from paclearn.arrays import Array, Bools, Floats, Ints
from paclearn.model.shares import Shares
from paclearn.proof.alarm_kernels import PURSE, Raised, bet, raised, settled
from paclearn.proof.betting import lowest_refuted
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.budget import Share
from paclearn.verbs.monitor.claims import AWAITED, TRUTH, Claims
from paclearn.verbs.monitor.state import BLOCK, PERIODS, RECENT, MonitorState
from paclearn.wording import number, quoted

ROW, TIME, FRESH, KEY = "row", "time", "fresh", "key"

_MOST_HELD, _GROWTH = 1_000_000, 1.25


LARGE = 0.1
"""The population stability index from which a shift is commonly held to matter."""


@dataclass(frozen=True)
class ColumnAlarms:
    """An alarm for each event, such as "above 50", that sounds if its share has risen far.

    The reference is a sample, so each share is first bounded from above. The limit lies beyond that
    by as much as gives the event alone an index of `LARGE`. The whole column's index is no lower,
    so unless that exceeds `LARGE`, any alarm has at most the probability ``share``.
    """

    shares: Shares
    share: Share

    @cached_property
    def events(self) -> dict[str, Floats]:
        """The words of each event, and the bins that it takes in."""
        edges, size = list(map(number, self.shares.edges)), len(self.shares.counts)
        bins, filled = np.eye(size), size - 2
        events = {
            "unlike any in the reference": bins[-1],
            "blank": bins[-2],
            "filled": 1 - bins[-2],
        }
        for place, level in enumerate(map(quoted, self.shares.levels)):
            events |= {level: bins[place], f"not {level}": 1 - bins[place]}
        if self.shares.levels:
            events["a rare category"] = bins[filled - 1]
        for place, edge in enumerate(edges):
            events[f"{edge} or less"] = bins[: place + 1].sum(axis=0)
            events[f"above {edge}"] = bins[place + 1 : filled].sum(axis=0)
            if place:
                events[f"above {edges[place - 1]} and up to {edge}"] = bins[place]
        return events

    @cached_property
    def members(self) -> Floats:
        """Which bins (second axis) each event takes in."""
        return np.array(list(self.events.values()))

    @cached_property
    def budget(self) -> list[list[Share]]:
        """Each event's share for the reference, and for its alarm. Unseen values get a third."""
        first, *others = self.events
        parts = self.share.split([(first, 1 / 3), *((one, 2 / 3 / len(others)) for one in others)])
        return [one.split([("the reference", 0.5), ("the alarm", 0.5)]) for one in parts]

    @property
    def alarm_shares(self) -> list[Share]:
        return [share for _, share in self.budget]

    @cached_property
    def limits(self) -> Floats:
        """The share that each event may reach."""
        counts = self.shares.counts
        pairs = zip(self.members @ counts, self.budget, strict=True)
        highest = (binomial_bound(int(k), sum(counts), own.delta) for k, (own, _) in pairs)
        return np.array([_beyond(share) for share in highest])


def _beyond(low: float) -> float:
    def large(high: float) -> bool:
        return high > low and (high - low) * math.log(high * (1 - low) / low / (1 - high)) >= LARGE

    return lowest_refuted(large)


def stability_index(reference: Ints, counts: Floats) -> Floats:
    """The population stability index of some counts (last axis). Each bin gets half a row more."""
    used = (counts + reference > 0) / 2
    old, new = ((one + used) / (one + used).sum(-1, keepdims=True) for one in (reference, counts))
    return np.asarray(((new - old) * np.log((new + 1e-300) / (old + 1e-300))).sum(-1))


class Alarms:
    """The alarms on the claims and on the columns, which share one budget of delta.

    Each runs twice: on all rows, and on those that are `FRESH`. It counts as raised once both runs
    are, so it is valid whether repeats are genuine or copies. Bets follow the order of the rows,
    or of the moments if there is a time. When labels come, those from the first awaited row on are
    made again, from the ``ledger``.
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
        request, review = self.claims.request, self.state.calendar is not None
        # Arrays that cannot be written to would have the bets compiled a second time.
        columns = [records[name].to_numpy(writable=True) for name in (ROW, TIME, FRESH)]
        columns.append(np.full(len(records), new is records or np.isin(columns[0], new[ROW])))
        # A row outside a claim matters to it only if it is the first or last of its time.
        borders = np.diff(columns[1], prepend=np.nan, append=np.nan) != 0
        borders = (borders[1:] | borders[:-1]) & (review or request.time is not None)
        for place, every in self.claims.losses(records):
            used = every > AWAITED if request.sampled else ~np.isnan(every)
            some = slice(None) if used.all() else np.flatnonzero(used | borders)
            rows, times, fresh, is_new = (one[some] for one in columns)
            used, losses = used[some], every[some]
            totals, known = np.fmax(losses, 0).clip(max=1), (losses > AWAITED) & is_new
            if new is records or str(place) not in records:
                self.tally(2 + 2 * place, rows, totals * known, known)
            own, limit = purses[:, place : place + 1], self.claims.watched[place].scaled_limit
            moments = times if request.time else rows.astype(float)
            for reading in _readings(own, fresh.all()):
                steps = rows, times, moments, (used & fresh if reading.start else used).astype(int)
                purse = own[reading.start].copy()
                bet(purse, np.array([limit]), [self.shares[place]], steps, totals[None], review)
                own[reading] = purse

    def sounded(
        self, purses: Floats, limit: float, share: Share, ended: bool, withdrawn: bool = False
    ) -> Raised | None:
        """The later of an alarm's two readings, once both are raised.

        Unless it has ``ended``, the last moment may yet grow by rows of the kindest sort.
        """
        review = self.state.calendar is not None and share in self.shares
        growth = 0 if ended or self.claims.request.time is None else _GROWTH
        found = (raised(settled(one, limit, share, review, growth), withdrawn) for one in purses)
        return (every := next(found)) and (fresh := next(found)) and max(every, fresh)

    def tally(self, first: int, rows: Ints, *columns: Array) -> None:
        """Add values of some rows, in rising order, to the history from its ``first`` column on."""
        borders = np.searchsorted(rows, np.arange(PERIODS + 1) * self.state.span)
        periods = np.flatnonzero(np.diff(borders))
        for place, values in enumerate(columns, first):
            totals = np.add.reduceat(values, borders[periods], dtype=float)
            self.state.history[periods, place] += totals

    def take_bins(self, rows: Ints, fresh: Bools, bins: list[Ints], times: Floats) -> None:
        """Count the bins of some of the last rows, which had these ``times``, and bet on them.

        A bet takes whole moments, up to the one that completes a `BLOCK` of rows.
        """
        state, start = self.state, self.state.rows - len(times)
        numbers = np.arange(start, state.rows)
        moments = numbers // BLOCK
        if self.claims.request.time:
            opens = np.diff(times, prepend=state.time) != 0
            moments = np.maximum.accumulate(np.where(opens, moments, state.block))
            state.block = int(moments[-1])
        last = np.append((np.diff(moments) != 0) | (numbers[1:] % BLOCK == 0), True)
        ends, step = np.flatnonzero(last), (np.cumsum(last) - last)[rows - start]
        places, copies = (numbers[ends], times[ends], moments[ends] * 1.0), np.flatnonzero(~fresh)
        for column, codes, own, events in zip(
            self.columns, bins, self.bins, self.events, strict=True
        ):
            size, purses = own.stop - own.start, state.inputs[:, events]
            cells = codes * np.int64(len(ends)) + step
            every, copied = (
                np.bincount(one, None, size * len(ends)).reshape(size, -1) * 1.0
                for one in (cells, cells[copies])
            )
            self.tally(self.first_bin + own.start, places[0], *every)
            for reading in _readings(purses, not len(copies)):
                counts, purse = every - copied * reading.start, purses[reading.start].copy()
                # A product by BLAS would set its threads spinning.
                totals = np.einsum("eb,bs->es", column.members, counts)
                steps = *places, counts.sum(axis=0).astype(int)
                bet(purse, column.limits, column.alarm_shares, steps, totals)
                purses[reading] = purse


def _readings(purses: Floats, alike: bool | np.bool_) -> list[slice]:
    """The two readings of the repeats, as one for as long as there has been none."""
    return [slice(0, 2)] if alike and np.array_equal(*purses) else [slice(0, 1), slice(1, 2)]


def _slices(sizes: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
