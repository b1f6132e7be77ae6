"""Certifying the mean of any bounded loss: a column of numbers, or that of a saved model."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.demands import Demand
from paclearn.holdout.requirements import BoundAll, Requirement
from paclearn.holdout.sample import LEVELS
from paclearn.model.given import ColumnMean, ColumnShare, Gain
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.proof.budget import Share
from paclearn.tables import Table
from paclearn.verbs.certify.counting import NEGATIVE, SCORE
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import (
    Ask,
    Cells,
    Found,
    Gauge,
    JudgedGauge,
    LossGauge,
    Tallied,
    Tally,
    kept,
)
from paclearn.wording import counted, quoted

_DOUBT, _JUDGED, _NEAR, _LABELLED = "doubt", "judged", "near", "labelled"


@dataclass(frozen=True)
class Means:
    """A loss, and what is asked of it. Rows with a blank ``target`` are left out."""

    request: CertifyOptions
    loss: Loss[Any]
    demands: tuple[Demand, ...]
    hypothesis: Hypothesis
    target: str | None = None
    judge: str | None = None

    @property
    def column(self) -> ColumnMean | None:
        """The column that it reads, or whose lead it is."""
        own = self.loss.loss if isinstance(self.loss, Gain) else self.loss
        return own if isinstance(own, ColumnMean) else None

    def versus(self, column: str) -> "Means | None":
        if (own := self.column) is None:
            return None
        return replace(self, loss=gain(own, column, column), demands=(), judge=None)

    def _scaled(self, loss: Loss[Any], table: Table) -> Floats:
        """Each row's loss, from 0 at best to 1 at worst, and NaN where it has no label."""
        rows = np.arange(len(table))
        if self.target is not None:
            rows = rows[~table.blanks(self.target)]
        quantity, part = loss.quantity(""), table.take(rows) if len(rows) < len(table) else table
        best, worst = quantity.best_and_worst
        scaled = np.full(len(table), np.nan)
        scaled[rows] = own = (loss.values(self.hypothesis, part) - best) / (worst - best)
        inside = np.abs(own - 0.5) < 0.5 + 1e-9
        if not (valid := inside | (np.isnan(own) & (quantity.subset is not None))).all():
            raise InputError(
                f"{table.name}, {part.place(int(valid.argmin()))}: a blank or impossible "
                f"value leaves the {quantity.loss} undefined. Correct the row."
            )
        return scaled

    def losses(self, table: Table) -> Floats:
        scaled = self._counted(table)
        if self._leaves_out:  # Such as a referred row, which has a label all the same.
            scaled[np.isnan(scaled) & ~table.blanks(str(self.target))] = 0
        return scaled

    @property
    def _leaves_out(self) -> bool:
        return self.target is not None and self.loss.quantity("").subset is not None

    def _counted(self, table: Table) -> Floats:
        scaled = self._scaled(self.loss, table)
        if self.judge is not None and self.column is not None:
            scaled[np.isnan(self.column.filled(table))] = np.nan
        return scaled

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        scaled, own = self._counted(table), self.column
        numbers = {SCORE: _levels(scaled), NEGATIVE: pl.repeat(True, len(table), eager=True)}
        if self._leaves_out:
            numbers[_LABELLED] = _levels(self.losses(table) * 0)
        if own is None:
            return {}, numbers
        if self.judge is not None:
            judge = replace(own, column=self.judge)
            verdicts = np.where(np.isnan(judge.filled(table)), np.nan, self._scaled(judge, table))
            return {}, {**numbers, _JUDGED: _levels(verdicts)}
        numbers[_DOUBT] = _levels(scaled - self._scaled(_lenient(self.loss), table))
        if not isinstance(own, ColumnShare) or own.test[0] not in ("==", "!="):
            return {}, numbers
        near = _near(own.test[1], table.spellings(own.column)[1])
        return {_NEAR: pl.repeat(near, len(table), dtype=pl.String, eager=True)}, numbers

    def assess(self, tally: Tally, share: Share) -> Found:
        table, counts = tally.held_out, tally.counts
        loss = Tallied(self.loss, _reader(SCORE))
        side = max if self.loss.quantity("").side == "lower" else min
        limit = side((one.limit for one in self.demands), default=None)
        gauge: Gauge
        if self.judge is not None:
            gauge = JudgedGauge(loss, _reader(_JUDGED))
            claims, remarks = [gauge.bound(tally, share, limit)], list[str]()
        else:
            gauge = self._gauge(loss, tally.blur)
            goal = BoundAll((Requirement(loss, limit),), self.request.by, (loss,))
            finding = goal.assess(self.hypothesis, tally, share)
            claims, remarks = list(finding.claims), list(finding.remarks)
        asks = [Ask(one, claims[0], tally, gauge) for one in self.demands]
        whole = self.target is None and self.judge is None
        known = _reader(_LABELLED) if self._leaves_out else loss.read
        labelled = counts if whole else counts[~np.isnan(known(table))]
        return Found(claims, asks, int(labelled.sum()), self._notes(tally), remarks)

    def _gauge(self, loss: Tallied, blur: float) -> LossGauge:
        def doubt(table: Table) -> Floats:
            return np.zeros(len(table)) if self.column is None else _reader(_DOUBT)(table)

        def lenient(table: Table) -> Floats:
            return np.maximum(loss.read(table) * (1 - blur) - doubt(table), 0)

        def filled(table: Table) -> Floats:
            return np.where(doubt(table) > 0, np.nan, loss.read(table))

        kind = Tallied(self.loss, lenient), self.hypothesis
        return LossGauge(loss, self.hypothesis, kind, self.column and Tallied(self.loss, filled))

    def _notes(self, tally: Tally) -> list[str]:
        table, own, notes = tally.held_out, self.column, []
        if own is None or self.judge is not None:
            return []
        doubtful = table.numbers(kept(_DOUBT)) > 0
        if own is self.loss and (blank := tally.counts[doubtful].sum()):
            notes.append(
                f"{quoted(own.column)} is blank in {counted(blank, 'row')}: counted as the worst "
                "value for a pass, and the best for a fail. If only a random few rows were graded, "
                "give just those, or name a stand-in for the others with --judge."
            )
        if isinstance(own, ColumnShare) and table.has(kept(_NEAR)):
            sign, value = own.test
            near = table.spellings(kept(_NEAR))[1]
            matching = (sign == "==") == (own.side == "upper")
            if not ((table.numbers(kept(SCORE)) > 0) == matching)[~doubtful].any():
                absent = f'No row has "{value}" in {quoted(own.column)}.'
                if near:
                    raise InputError(f'{absent} Did you mean "{near[0]}"?')
                notes.append(absent)
        return notes


def gain(own: ColumnMean, name: str, column: str) -> Gain:
    """The lead of one column over another, whose blanks count as its best."""
    return Gain(own, name, replace(own, column=column, lenient=True), Hypothesis())


def _lenient(loss: Any) -> Any:
    if isinstance(loss, Gain):
        return replace(loss, loss=_lenient(loss.loss), incumbent_loss=_lenient(loss.incumbent_loss))
    return replace(loss, lenient=not loss.lenient)


def _levels(scaled: Floats) -> pl.Series:
    return pl.Series(np.ceil(scaled * LEVELS - 1e-6) + 0.0)


def _reader(column: str) -> Any:
    return lambda table: np.minimum(table.numbers(kept(column)) / LEVELS, 1)


def _near(value: str, levels: tuple[str, ...]) -> str | None:
    """A value of a column that the one sought may be a slip for. Numbers are never taken so."""
    words = re.split(r"\s+or\s+|\s*[|,]\s*", value.casefold())
    if not any(map(str.isalpha, value)):
        return None
    known = {level.casefold(): level for level in levels[:1000]}
    found = (near for word in words for near in get_close_matches(word, known, 1, 0.85))
    return known.get(next(found, ""))
