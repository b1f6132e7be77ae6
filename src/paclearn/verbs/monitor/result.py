"""What a watch has come to."""

from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from functools import partial
from textwrap import indent
from typing import Any

import numpy as np

from paclearn.arrays import Array, Floats
from paclearn.proof.alarm_kernels import Raised, raised
from paclearn.proof.budget import Share
from paclearn.verbs.monitor.alarms import Alarms, stability_index
from paclearn.wording import counted, number, percent, quoted

_FEWEST_ROWS = 300
_NO_PROOF = "A shift in the inputs proves nothing about the error; only labels can."
_OPEN = (
    "The rows of {} so far would raise an alarm on {}, but more of them may come and make up for "
    "it. They are judged when a later time begins. If their order is real, leave out --time."
)
_PASSED = (
    "From about row {1:,}, some rows were beyond {0}. That passed, and the rows of that {2} "
    "kept the limit as a whole, so it is no alarm. To alarm on such a stretch, add --use {2}."
)
_COPIES = (
    "There would be an alarm on {}, but for rows that may be copies. If equal rows are separate "
    "cases, add --repeats genuine."
)
_ORDERED = "If the rows of one {0} are not in the order in which they came, add --time {0}."
_UNSURE = (
    "The labelled rows are beyond a limit, but the others could make up for them. If the labelled "
    "ones are a random sample, add --sampled."
)


@dataclass(frozen=True, kw_only=True)
class Alert:
    """Whether there is an ``alarm``: at which ``row``, from 0, and ``since`` about which.

    ``time`` and ``since_time`` are those rows' own, and ``cause`` says it all in a sentence.
    """

    alarm: bool = False
    row: int | None = None
    since: int | None = None
    time: str | None = None
    since_time: str | None = None
    cause: str | None = None


@dataclass(frozen=True, kw_only=True)
class WatchedClaim(Alert):
    """A claim and its ``limit``, and what was ``observed`` on its labelled ``units``."""

    requirement: str
    limit: float
    units: int
    observed: float | None
    seen: str


@dataclass(frozen=True, kw_only=True)
class Shift(Alert):
    """A column's population stability index, and its shares of blanks and of unseen values."""

    column: str
    psi: float
    blank: float
    blank_before: float
    unseen: float


@dataclass(frozen=True, kw_only=True, repr=False)
class Monitored(Alert):
    """The first alarm, if any, over this run and the earlier ones of its state.

    Like an exit status of 0, it is true only while there is no alarm.

    Attributes
    ----------
    rows, new_rows, awaited : int
        The rows read, those that this run added, and those whose label has not come.
    checks, shifts, bands
        What became of each claim, of each column, and of the shares of the bands.
    periods, curves
        The middle of each period, as a row or a time; and in each, the rate of each of `watched`.
    """

    rows: int
    new_rows: int
    awaited: int
    confidence: float
    checks: tuple[WatchedClaim, ...]
    shifts: tuple[Shift, ...]
    bands: Shift | None
    notes: tuple[str, ...]
    timed: bool
    periods: Array = field(compare=False)
    curves: tuple[Floats, ...] = field(compare=False)

    def __bool__(self) -> bool:
        return not self.alarm

    @property
    def watched(self) -> list[WatchedClaim | Shift]:
        """The claims, the columns and the bands."""
        return [*self.checks, *self.shifts, *filter(None, [self.bands])]

    @property
    def causes(self) -> list[str]:
        """A sentence on each alarm, the earliest first."""
        rung = sorted((one for one in self.watched if one.alarm), key=lambda one: one.row or 0)
        return [str(one.cause) for one in rung]

    @property
    def origin(self) -> str:
        """One sentence on what was read."""
        new = f", {self.new_rows:,} of them new" * (self.new_rows < self.rows)
        awaited = f"; {self.awaited:,} without a label so far" * (self.awaited > 0)
        return f"Watched {counted(self.rows, 'row')}{new}{awaited}."

    @property
    def promise(self) -> list[str]:
        """What an alarm, or its absence, means."""
        holds = ["the claims hold"] * bool(self.checks)
        holds += ["no column has shifted far"] * (len(self.watched) > len(self.checks))
        chance = percent(1 - self.confidence)
        return [
            f"While {' and '.join(holds)}, the chance of any alarm, ever, is at most {chance}.",
            *[_NO_PROOF] * bool(self.shifts or self.bands),
        ]

    def summary(self) -> dict[str, Any]:
        """The result as plain data, as ``--json`` prints it."""
        return {key: one for key, one in asdict(self).items() if key not in ("periods", "curves")}

    def __str__(self) -> str:
        claims = [f"  - {one.requirement}: {one.seen}" for one in self.checks]
        if claims and not any(one.units for one in self.checks):
            claims = ["  - none so far, for want of labels"]
        shifts = [one for one in self.watched if isinstance(one, Shift)]
        wide = max([6, *(len(one.column) for one in shifts)])
        table = [f"{'Column':<{wide}}    PSI   Blank  before  Unseen"] * bool(shifts) + [
            f"{one.column:<{wide}}{one.psi:7.2f}{one.blank:8.1%}{one.blank_before:8.1%}"
            f"{one.unseen:8.1%}{'  ALARM' * one.alarm}"
            for one in shifts
        ]
        parts = (self.causes or ["No alarm."], claims and ["Claims watched:", *claims], table)
        paragraphs = (indent("\n".join(one), "  ") for one in (*parts, self.promise) if one)
        return "\n\n".join([self.origin, *paragraphs])

    def __repr__(self) -> str:
        return f"<Monitored: {self.cause or 'No alarm.'}>"


def result_of(alarms: Alarms, rows_before: int, notes: tuple[str, ...], ended: bool) -> Monitored:
    """Read the alarms and the history. Unless the rows have ``ended``, the last moment is open."""
    state, request = alarms.state, alarms.claims.request
    # Short periods are joined, since chance alone gives a few rows a high index.
    used, step = max(state.rows // state.span, 1), max(_FEWEST_ROWS // state.span, 2)
    history = np.add.reduceat(state.history, np.arange(0, max(used - step, 0) + 1, step))

    def when(time: float) -> str | None:
        if request.time is None or not state.dated:
            return request.time and number(round(time, 2))
        moment = datetime(1970, 1, 1) + timedelta(minutes=round(time * 1440))
        return f"{moment:%Y-%m-%d %H:%M}"[: 10 if state.time.is_integer() else None]

    def alert(found: Raised, what: str) -> dict[str, Any]:
        time, since = when(found.time), when(found.since_time)
        end, start = (f" ({one})" if one else "" for one in (time, since))
        cause = f"ALARM at row {found.row:,}{end}: {what} since about row {found.since:,}{start}."
        return asdict(
            Alert(alarm=True, row=found.row, since=found.since, time=time, since_time=since)
        ) | {"cause": cause}

    def sounded(what: str, purses: Floats, limit: float, share: Share) -> Raised | None:
        found, column = alarms.sounded(purses, limit, share, ended), quoted(state.calendar or "")
        if found and state.calendar:
            doubts[_ORDERED.format(column)] = None
        elif state.calendar and (gone := alarms.sounded(purses, limit, share, ended, True)):
            doubts[_PASSED.format(what, gone.since, column)] = None
        elif request.time and not (found or ended) and alarms.sounded(purses, limit, share, True):
            doubts[_OPEN.format(when(state.time), what)] = None
        elif not found and raised(purses[0]) and not raised(purses[1]):
            doubts[_COPIES.format(what)] = None
        return found

    checks, shifts, curves, doubts = [], [], [], dict[str, None]()
    for place, claim in enumerate(alarms.claims.watched):
        (totals, counts), words = history[:, 2 + 2 * place : 4 + 2 * place].T, claim.statement
        curves.append(claim.quantity.unscaled(totals / np.where(counts, counts, np.nan)))
        units, fields = int(counts.sum()), {}
        mean = float(claim.quantity.unscaled(totals.sum() / units)) if units else None
        what, share = f'the claim "{words}"', alarms.shares[place]
        if found := sounded(what, state.claims[:, place], claim.scaled_limit, share):
            rate = claim.shown(claim.quantity.unscaled(found.mean))
            fields = alert(found, f"{what} has broken. It has been {rate}")
        elif units >= 100 and totals.sum() / units > claim.scaled_limit and state.awaited:
            doubts |= {} if request.sampled else {_UNSURE: None}
        seen = "no rows yet" if mean is None else f"{claim.shown(mean)} on {units:,}"
        fields |= {"requirement": words, "limit": claim.limit, "observed": mean}
        checks.append(WatchedClaim(**fields, units=units, seen=seen))
    for column, bins, events in zip(alarms.columns, alarms.bins, alarms.events, strict=True):
        counts, before = history[:, alarms.first_bin :][:, bins], np.array(column.shares.counts)
        curves.append(stability_index(before, counts))
        name, total, fields = column.shares.column or "the band", counts.sum(axis=0), {}
        what = quoted(name) if column.shares.column else name
        purses = state.inputs[:, events].swapaxes(0, 1)
        each = map(partial(sounded, what), purses, column.limits, column.alarm_shares)
        if rings := [(found, event) for event, found in enumerate(each) if found]:
            found, event = min(rings, key=lambda one: (one[0].row, one[1]))
            was, words = column.members[event] @ before / before.sum(), list(column.events)[event]
            what += f" has shifted. It was {words}"
            fields = alert(found, f"{what} in {was:.0%} of rows, and is in {found.mean:.0%}")
        blank, unseen = (total[-2:] / max(total.sum(), 1)).tolist()
        fields |= {"column": name, "blank_before": float(before[-2] / before.sum())}
        psi = float(stability_index(before, total)) if total.any() else 0.0
        shifts.append(Shift(**fields, psi=psi, blank=blank, unseen=unseen))
    rung = (one for one in (*checks, *shifts) if one.alarm)
    first = min(rung, key=lambda one: one.row or 0, default=Alert())
    periods = history[:, 1] / history[:, 0].clip(1)
    return Monitored(
        **{name: getattr(first, name) for name in asdict(Alert())},
        rows=state.rows,
        new_rows=state.rows - rows_before,
        awaited=state.awaited,
        confidence=request.confidence,
        checks=tuple(checks),
        bands=shifts.pop() if shifts and alarms.columns[-1].shares.column is None else None,
        shifts=tuple(shifts),
        notes=(*notes, *doubts),
        timed=request.time is not None,
        periods=(periods * 86400).astype("datetime64[s]") if state.dated else periods,
        curves=tuple(curves),
    )
