"""The claims to watch, and each row's loss on them, whether or not its label has come."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.holdout.demands import Demand, demands_of
from paclearn.holdout.metrics import class_loss, column_loss, of_view
from paclearn.holdout.risk import band_losses
from paclearn.model.error import ClassError, Error, FalseDiscoveries, Within
from paclearn.model.given import ColumnMean
from paclearn.model.hypothesis import Classifier
from paclearn.model.loss import Loss
from paclearn.model.model import Model
from paclearn.pipeline.classes import check_spellings
from paclearn.points.intervals import Intervals
from paclearn.points.scoring import Scoring, SetCoverage
from paclearn.proof.certificate import Quantity
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.tables.numerals import is_missing
from paclearn.verbs.monitor.options import MonitorOptions
from paclearn.wording import percent, quoted

TRUTH, ANSWER, SCORE, GROUP = "\1truth", "\1answer", "\1score", "\1group"
AWAITED = -1.0


class Watched(NamedTuple):
    """A loss, how to speak of it, and the limit on its mean."""

    loss: Loss[Any]
    quantity: Quantity
    limit: float

    def shown(self, value: float) -> str:
        """Write an observed value."""
        return percent(value) if self.quantity.form == "share" else f"{value:.3g}"

    @property
    def statement(self) -> str:
        return self.quantity.show(self.limit).join(self.quantity.words)

    @property
    def scaled_limit(self) -> float:
        return float(self.quantity.scaled(self.limit ** (2 if self.quantity.form == "root" else 1)))


class Claims:
    """Turns rows into records, which hold the little that their losses need, and those into losses.

    A row with no label gets `AWAITED` on each claim that it could help, and is outside the others.
    No label could be kinder, so it does not matter which labels come first.
    """

    def __init__(self, request: MonitorOptions, model: Model[Any] | None) -> None:
        self.request, self.model, demands = request, model, demands_of(request)
        self.target = request.loss or request.target or getattr(model, "target", None)
        self._hypothesis: Any = None if model is None else model.hypothesis
        self._learnt_with = {} if model is None else model.provenance.options
        self._by = None if demands else self._learnt_with.get("by")
        self.classifies = bool(request.prediction) or isinstance(self._hypothesis, Classifier)
        if isinstance(self._hypothesis, Classifier):
            self._classes = self._hypothesis.classes
        else:  # These are the classes that the limits name; more may yet turn up.
            named = (request.positive, *(one.name for one in demands if not one.of_column), 0, 1)
            self._classes = (*dict.fromkeys(self._key(one) for one in named if one is not None), "")
        command = None if model is None else model.provenance.command
        if command in ("tagger", "skills", "bandit"):
            raise InputError(f"A model of {command} answers no row alone. Watch a --loss column.")
        self.watched, self.notes = list(map(self._required, demands)), list[str]()
        if model is not None and not demands:
            self._watch_its_claims(model)
        self.take_labels = any(self._waits(one.loss) for one in self.watched)
        if request.labels is not None and not self.take_labels:
            raise InputError("--labels needs a claim on classes, on intervals or on a --loss.")

    def _required(self, demand: Demand) -> Watched:
        request, model = self.request, self.model
        demand = demand.about(request.loss, request.range) if request.loss else demand
        rows = "new rows" if model is None else model.unit.rows
        if demand.of_column:
            return Watched(column := column_loss(demand), column.quantity(rows), demand.limit)
        if model is not None and demand.metric in ("mean", "cost"):
            own = Watched(model.loss, model.loss.quantity(rows), demand.limit)
            if demand.at_most == (own.quantity.side == "upper") and 0 < own.scaled_limit < 1:
                return own
        elif self.classifies and demand.metric not in ("mean", "cost", "auc"):
            positive = request.positive
            positive = self._learnt_with.get("positive") if positive is None else positive
            loss = class_loss(demand, str(self.target), self._classes, positive)
            if model is not None and isinstance(loss, Error):
                loss = model.loss if model.loss.quantity("").loss == "error" else loss
            return Watched(loss, loss.quantity(rows), demand.loss_limit)
        raise InputError(
            f'"{demand.text}" cannot be watched here. A rate needs --prediction or a classifier as '
            "--model, and a mean needs --loss. AUC is no mean over rows: use certify for it."
        )

    def _watch_its_claims(self, model: Model[Any]) -> None:
        """Watch those of a model's claims that are means and could be false, and name the rest."""
        losses, target, claims = [model.loss], str(model.target), model.certificate.all_claims
        if self.classifies:
            labels = str(self._classes[0]), str(self._classes[-1])
            losses += [ClassError(target, labels, 0), ClassError(target, labels, 1)]
            losses += [Error(target), FalseDiscoveries(target, labels)]
        if self._by is not None:
            form = rf'(?i) {re.escape(quoted(self._by))} is ("(?:[^"\\]|\\.)*"|[^"\s]+)$'
            written = {one[1] for claim in claims if (one := re.search(form, claim.subset or ""))}
            groups = {json.loads(one) if one[0] == '"' else one for one in written - {"blank"}}
            losses += [Within(loss, self._by, one) for one in (*groups, None) for loss in losses]
        if isinstance(self._hypothesis, Scoring):
            losses += [*band_losses(self._hypothesis, target), SetCoverage(target)]
        if model.provenance.command == "stream" or "weight" in self._learnt_with:
            losses = []  # Its claims are about earlier models, or about rows that count unequally.
        named = {_name(loss.quantity("")): loss for loss in losses}
        for claim in claims:
            if _name(claim) in named and claim.bound is not None:
                own = Watched(named[_name(claim)], claim, claim.bound)
                self.watched += [own] * (own.scaled_limit < 1)
        partly = {one.quantity.loss for one in self.watched}
        left = {one.loss for one in claims if _name(one) not in named or one.loss not in partly}
        for loss in sorted(left):
            which = " of some rows" * (loss in partly)
            self.notes.append(f"The claim on the {loss}{which} is not watched.")

    def _waits(self, loss: Loss[Any]) -> bool:
        """Whether a loss can be worked out from a record and a label that comes later."""
        if isinstance(loss, ColumnMean):
            return type(loss) is ColumnMean and loss.column == self.request.loss
        return self.classifies or isinstance(self._hypothesis, Intervals)

    def truths(self, table: Table) -> pl.Series:
        """The labels in one spelling, and null where there is none."""
        target, ends = str(self.target), self.request.range or (0.0, 1.0)
        if self.classifies:
            if self.request.prediction and self.request.spellings is None:
                check_spellings(target, table.spellings(target)[1])
            return self._spelled(table, target)
        ends = ends if self.request.loss else (-np.inf, np.inf)
        return pl.Series(ColumnMean(target, ends, "upper").filled(table), nan_to_null=True)

    def _key(self, label: Label) -> str:
        spellings = self.request.spellings or self._learnt_with.get("spellings")
        return str(label) if spellings == "distinct" else label_key(label)

    def _spelled(self, table: Table, column: str) -> pl.Series:
        cells, levels = table.spellings(column)
        keys, known = list(map(self._key, levels)), set(map(self._key, self._classes))
        kept = [None if is_missing(key) and key not in known else key for key in keys]
        return pl.Series([None, *kept], dtype=pl.String).gather(cells + 1)

    def strange(self, truths: pl.Series) -> list[str]:
        """A note on labels that a model cannot give, which may only be spelled another way."""
        if not isinstance(self._hypothesis, Classifier):
            return []
        others = set(truths.unique().drop_nulls()) - set(map(self._key, self._classes))
        words = "is not one of the model's labels, and counts as a mistake."
        return [f"{quoted(one)} {words}" for one in sorted(others)[:1]]

    def records(self, table: Table) -> dict[str, Any]:
        """What is known of each row before its label."""
        hypothesis, found = self._hypothesis, dict[str, Any]()
        if self.request.prediction:
            found[ANSWER] = self._spelled(table, self.request.prediction)
        elif isinstance(hypothesis, Classifier):
            if isinstance(hypothesis, Scoring):
                codes = hypothesis.card.decisions(found.setdefault(SCORE, hypothesis.scores(table)))
            else:
                codes = hypothesis.decide(table)
            found[ANSWER] = pl.Series(list(map(self._key, self._classes))).gather(codes)
        elif isinstance(hypothesis, Intervals):
            ends = hypothesis.predict(table)
            found = {ANSWER: ends["lower"], SCORE: ends["upper"]}
        elif self.request.loss:
            found[ANSWER] = np.full(len(table), (self.request.range or (0.0,))[0], float)
        if self._by is not None and (table.has(self._by) or table.has(str(self.target))):
            found[GROUP] = table.texts(self._by)
        for place, one in enumerate(self.watched):
            if not self._waits(one.loss):
                found[str(place)] = self._at_once(one, table)
        return found

    def _at_once(self, one: Watched, table: Table) -> Floats:
        if isinstance(one.loss, ColumnMean):
            values: Floats = one.quantity.scaled(one.loss.filled(table))
            return np.nan_to_num(values, nan=AWAITED)
        values, rows = np.full(len(table), AWAITED), np.arange(len(table))
        if self.target is not None:
            rows = rows[~table.blanks(self.target)] if table.has(self.target) else rows[:0]
        if len(rows):
            values[rows] = one.quantity.scaled(one.loss.values(self._hypothesis, table.take(rows)))
        return values

    def losses(self, records: pl.DataFrame) -> Iterator[tuple[int, Floats]]:
        """The place and the scaled losses of each claim that the records speak of."""
        for place in range(len(self.watched)):
            if str(place) in records:
                yield place, records[str(place)].to_numpy()
        if TRUTH not in records or ANSWER not in records:
            return
        awaited, classes = records[TRUTH].is_null().to_numpy(), self._classes
        truths, target = records[TRUTH].fill_null(records[ANSWER]), str(self.target)
        columns = dict.fromkeys((target, getattr(self.model, "target", target)), truths)
        if GROUP in records:
            columns[str(self._by)] = records[GROUP]
        table = Table.from_columns({**columns, ANSWER: records[ANSWER]})
        if self.request.prediction:
            given, true = (table.spellings(name)[1] for name in (ANSWER, target))
            classes = tuple(dict.fromkeys((*classes, *given, *true)))
        recorded = _Replayed(self._hypothesis, classes, records, table)
        for place, one in enumerate(self.watched):
            if self._waits(one.loss) and (GROUP in records or not isinstance(one.loss, Within)):
                values = one.quantity.scaled(one.loss.values(recorded, table))
                values[awaited & ~np.isnan(values)] = AWAITED
                yield place, values


@dataclass(frozen=True)
class _Replayed:
    """Stands in for a hypothesis, and gives the answers that it gave when the rows came."""

    hypothesis: Any
    classes: tuple[Label, ...]
    records: pl.DataFrame
    table: Table

    def __getattr__(self, name: str) -> Any:
        return getattr(self.hypothesis, name)

    def decide(self, table: Table) -> Ints:
        return of_view(Labels.of(self.table, ANSWER, self.classes).codes, table)

    def scores(self, table: Table) -> Floats:
        return self.records[SCORE].to_numpy()

    def predict(self, table: Table) -> dict[str, Array]:
        return {"lower": self.records[ANSWER].to_numpy(), "upper": self.scores(table)}


def _name(quantity: Quantity) -> tuple[str | None, ...]:
    return quantity.loss, str(quantity.subset).casefold(), quantity.side
