"""Losses that count the rows beyond a calibrated cut."""

import numpy as np

from paclearn.arrays import Bools, Floats
from paclearn.model.hypothesis import Region
from paclearn.model.loss import CutLoss
from paclearn.points.intervals import Intervals
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Label, Labels, Table
from paclearn.wording import quoted


class _Beyond(CutLoss[Region]):
    """One where the hypothesis's own score exceeds its cut."""

    __slots__ = ()

    def scores(self, hypothesis: Region, table: Table) -> Floats:
        return hypothesis.scores(table)

    def values(self, hypothesis: Region, table: Table) -> Floats:
        scores = self.scores(hypothesis, table)
        return np.where(np.isnan(scores), np.nan, scores > hypothesis.cut)


class Flagged(Stored, _Beyond, frozen=True, tag="flagged"):
    """One where a row is flagged, whether or not it is normal."""

    def quantity(self, rows: str) -> Quantity:
        return Quantity(loss="share flagged", words=("it flags at most ", f" of {rows}"))


class FalseAlarm(Stored, _Beyond, frozen=True, tag="false-alarm"):
    """One where a normal row is flagged: one whose ``target`` is ``normal``, or else any row."""

    target: str | None = None
    normal: Label = ""

    def normal_rows(self, table: Table) -> Bools:
        """Whether each row is normal."""
        if self.target is None:
            return np.ones(len(table), dtype=bool)
        return np.asarray(Labels.of(table, self.target, (self.normal,)).codes == 0)

    def scores(self, hypothesis: Region, table: Table) -> Floats:
        return np.where(self.normal_rows(table), hypothesis.scores(table), np.nan)

    def quantity(self, rows: str) -> Quantity:
        subset = "normal rows"
        if self.target is not None:
            subset = f"rows with {quoted(self.target)} = {quoted(self.normal)}"
        words = ("it raises a false alarm on at most ", f" of {rows}, counting only {subset}")
        return Quantity(loss="false-alarm rate", words=words, subset=subset)


class Outside(Stored, _Beyond, frozen=True, tag="outside"):
    """One where a row with no blank is outside a density's region."""

    def quantity(self, rows: str) -> Quantity:
        subset = "rows with no blank"
        words = ("the region leaves out at most ", f" of {rows}, counting only {subset}")
        return Quantity(loss="mass outside the region", words=words, subset=subset)


class Near(Stored, _Beyond, frozen=True, tag="near"):
    """One where a row is within the stated distance of its centre."""

    def quantity(self, rows: str) -> Quantity:
        words = ("that distance takes in at least ", f" of {rows}")
        return Quantity(loss="share near their centre", words=words, side="lower")

    def values(self, hypothesis: Region, table: Table) -> Floats:
        return 1 - super().values(hypothesis, table)


class Coverage(Stored, CutLoss[Intervals], frozen=True, tag="coverage"):
    """One where the number in ``target`` is in its interval, ends included."""

    target: str

    def quantity(self, rows: str) -> Quantity:
        words = ("the interval holds the true value for at least ", f" of {rows}")
        return Quantity(loss="coverage", words=words, side="lower")

    def scores(self, hypothesis: Intervals, table: Table) -> Floats:
        return hypothesis.cuts_needed(table, table.numbers(self.target))

    def values(self, hypothesis: Intervals, table: Table) -> Floats:
        truth, ends = table.numbers(self.target), hypothesis.predict(table)
        inside = (ends["lower"] <= truth) & (truth <= ends["upper"])
        return np.where(np.isnan(truth), np.nan, inside)
