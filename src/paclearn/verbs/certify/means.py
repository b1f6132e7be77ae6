"""Certifying the mean of any bounded loss: a column of numbers, or that of a saved model."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.goals import Finding
from paclearn.holdout.requirements import BoundAll, Requirement
from paclearn.model.given import ColumnMean, ColumnShare, Gain
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Quantity
from paclearn.tables import Table
from paclearn.verbs.certify.counting import NEGATIVE, SCORE, Tally
from paclearn.verbs.certify.subjects import Ask, Cells, Found, LossGauge, Subject
from paclearn.wording import counted, quoted

_DOUBT, _JUDGED, _NEAR = "\0doubt", "\0judged", "\0near"
_LEVELS = 720_720
"""A loss is rounded up to one of so many steps; any scale of up to 16 fits exactly."""
_OUTSIDE = -1.0
"""Stands for a row that a loss leaves out, such as a referred one. It has a label all the same."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Means(Subject):
    """A loss, which a ``judge`` may stand in for. Rows with a blank target are left out."""

    own: Loss[Any]
    judge: str | None = None
    compares = True

    def _loss(self, *, lenient: bool = False) -> Loss[Any]:
        """Its own or its lead, with blanks counted against it unless ``lenient``."""
        if not isinstance(self.own, ColumnMean):
            return self.own
        own = replace(self.own, lenient=lenient)
        if self.incumbent is None:
            return own
        theirs = replace(own, column=self.incumbent, lenient=not lenient)
        return Gain(own, self.request.against, theirs, Hypothesis())

    def _scaled(self, loss: Loss[Any], table: Table) -> Floats:
        """Each row's loss, from 0 at best to 1 at worst, and NaN where it has no label."""
        rows = np.flatnonzero(~table.blanks(self.target)) if self.target else np.arange(len(table))
        quantity, part = loss.quantity(""), table.take(rows) if len(rows) < len(table) else table
        own = quantity.scaled(loss.values(getattr(self.model, "hypothesis", None), part))
        inside = np.abs(own - 0.5) < 0.5 + 1e-9
        if not (valid := inside | (np.isnan(own) & (quantity.subset is not None))).all():
            raise InputError(
                f"{table.name}, {part.place(int(valid.argmin()))}: a blank or impossible "
                f"value leaves the {quantity.loss} undefined. Correct the row."
            )
        scaled = np.full(len(table), np.nan)
        scaled[rows] = np.where(inside, own, _OUTSIDE)
        if self.judge is not None and isinstance(loss, ColumnMean):
            scaled[np.isnan(loss.filled(table))] = np.nan
        return scaled

    def losses(self, table: Table) -> Floats:
        return np.maximum(self._scaled(self._loss(), table), 0)

    def cells(self, table: Table) -> Cells:
        scaled, own = self._scaled(self._loss(), table), self.own
        cells: Cells = {SCORE: _levels(scaled), NEGATIVE: np.ones(len(table), bool)}
        if isinstance(own, ColumnMean) and self.judge is not None:
            cells[_JUDGED] = _levels(self._scaled(replace(own, column=self.judge), table))
        elif isinstance(own, ColumnMean):
            cells[_DOUBT] = _levels(scaled - self._scaled(self._loss(lenient=True), table))
            if isinstance(own, ColumnShare) and own.test[0] in ("==", "!="):
                near = _near(own.test[1], table.spellings(own.column)[1])
                cells[_NEAR] = pl.repeat(near, len(table), dtype=pl.String, eager=True)
        return cells

    def assess(self, tally: Tally, share: Share) -> Found:
        table, loss = tally.held_out, _Counted(self._loss())
        worst, doubt = _fractions(table, SCORE), _fractions(table, _DOUBT)
        # Counting rounded each loss up, which must not help to refute a limit.
        best = np.maximum(worst * (1 - tally.blur) - doubt - (not loss.binary) / _LEVELS, 0)
        gauge = LossGauge(tally, loss, worst, best)
        limit = min((one.limit for one in self.demands), key=loss.quantity("").scaled, default=None)
        if self.judge is not None:
            gauge = replace(gauge, verdicts=_fractions(table, _JUDGED))
            finding = Finding(Hypothesis(), (gauge.bound(share, limit),))
        else:
            gauge = replace(gauge, seen=np.where(doubt > 0, np.nan, worst))
            goal = BoundAll((Requirement(loss, limit),), self.request.by, (loss,))
            finding = goal.assess(Hypothesis(), tally, share)
        _, claims, remarks = finding
        asks = [Ask(one, claims[0], gauge) for one in self.demands]
        labelled = int(tally.counts @ ~np.isnan(table.numbers(SCORE)))
        return Found(claims, asks, labelled, self._notes(tally, worst, doubt), remarks)

    def _notes(self, tally: Tally, worst: Floats, doubt: Floats) -> list[str]:
        own, notes, rows = self.own, [], tally.counts[doubt > 0].sum()
        if rows and self.incumbent is None:
            notes.append(
                f"{quoted(self.name)} is blank in {counted(rows, 'row')}: counted as the worst "
                "value for a pass, and the best for a fail. If only a random few rows were graded, "
                "give just those, or name a stand-in for the others with --judge."
            )
        if isinstance(own, ColumnShare) and tally.held_out.has(_NEAR):
            matching = (own.test[0] == "==") == (own.side == "upper")
            if not ((worst > 0) == matching)[~(doubt > 0)].any():
                absent = f'No row has "{own.test[1]}" in {quoted(own.column)}.'
                if near := tally.held_out.spellings(_NEAR)[1]:
                    raise InputError(f'{absent} Did you mean "{near[0]}"?')
                notes.append(absent)
        return notes


@dataclass(frozen=True)
class _Counted(Loss[Any]):
    """A loss whose values are read from counted rows."""

    loss: Loss[Any]

    @property
    def binary(self) -> bool:
        return self.loss.binary

    @property
    def refutable(self) -> bool:
        return self.loss.refutable

    def quantity(self, rows: str) -> Quantity:
        return self.loss.quantity(rows)

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        best, worst = self.quantity("").best_and_worst
        return best + _fractions(table, SCORE) * (worst - best)


def _levels(scaled: Floats) -> Floats:
    return np.asarray(np.ceil(scaled * _LEVELS - 1e-6) + 0.0)


def _fractions(table: Table, column: str) -> Floats:
    """Some `_levels`, from 0 to 1 again; 0 if they were not counted, and NaN if `_OUTSIDE`."""
    levels = table.numbers(column) if table.has(column) else np.zeros(len(table))
    return np.where(levels < 0, np.nan, np.minimum(levels / _LEVELS, 1))


def _near(value: str, levels: tuple[str, ...]) -> str | None:
    """A value of a column that the one sought may be a slip for. Numbers are never taken so."""
    words = re.split(r"\s+or\s+|\s*[|,]\s*", value.casefold())
    if not any(map(str.isalpha, value)):
        return None
    known = {level.casefold(): level for level in levels[:1000]}
    found = (near for word in words for near in get_close_matches(word, known, 1, 0.85))
    return known.get(next(found, ""))
