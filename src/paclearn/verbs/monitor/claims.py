"""The claims to watch, and each row's loss on them, whether or not its label has come."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.holdout.demands import Demand, demands_of
from paclearn.holdout.metrics import class_loss, column_loss
from paclearn.holdout.risk import band_losses
from paclearn.model.error import Error
from paclearn.model.given import ColumnMean
from paclearn.model.hypothesis import Classifier
from paclearn.model.loss import Loss
from paclearn.model.model import Model
from paclearn.model.rates import ClassError, FalseDiscoveries, Within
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

    def scaled(self, values: Any) -> Any:
        """Values of the loss, from 0 at best to 1 at worst."""
        best, worst = self.quantity.best_and_worst
        return (values - best) / (worst - best)

    def unscaled(self, mean: Any) -> Any:
        """The quantity, given the mean of `scaled` values."""
        best, worst = self.quantity.best_and_worst
        return (best + mean * (worst - best)) ** (0.5 if self.quantity.form == "root" else 1)

    def shown(self, value: float) -> str:
        """Write an observed value."""
        return percent(value) if self.quantity.form == "share" else f"{value:.3g}"

    @property
    def statement(self) -> str:
        return self.quantity.show(self.limit).join(self.quantity.words)

    @property
    def scaled_limit(self) -> float:
        return float(self.scaled(self.limit ** (2 if self.quantity.form == "root" else 1)))


@dataclass(frozen=True)
class Claims:
    """Turns rows into records, which hold the little that their losses need, and those into losses.

    A row with no label gets `AWAITED` on each claim that it could help, and is outside the others.
    No label could be kinder, so it does not matter which labels come first.
    """

    request: MonitorOptions
    model: Model[Any] | None

    def __post_init__(self) -> None:
        command = None if self.model is None else self.model.provenance.command
        if command in ("tagger", "skills", "bandit"):
            raise InputError(f"A model of {command} answers no row alone. Watch a --loss column.")
        if self.request.labels is not None and not self.take_labels:
            raise InputError("--labels needs a claim on classes, on intervals or on a --loss.")

    @cached_property
    def target(self) -> str | None:
        return self.request.loss or self.request.target or getattr(self.model, "target", None)

    @cached_property
    def _demands(self) -> tuple[Demand, ...]:
        return demands_of(self.request)

    @property
    def _learnt_with(self) -> dict[str, Any]:
        return self.model.provenance.options if self.model is not None else {}

    @cached_property
    def _hypothesis(self) -> Any:
        return None if self.model is None else self.model.hypothesis

    @cached_property
    def classifies(self) -> bool:
        return bool(self.request.prediction) or isinstance(self._hypothesis, Classifier)

    @cached_property
    def _classes(self) -> tuple[Label, ...]:
        """A model's classes; or else those that the limits name, since more may yet turn up."""
        if isinstance(self._hypothesis, Classifier):
            return self._hypothesis.classes
        named = (self.request.positive, *(one.name for one in self._demands if not one.of_column))
        return (*dict.fromkeys(self._key(one) for one in (*named, 0, 1) if one is not None), "")

    @cached_property
    def watched(self) -> list[Watched]:
        """The user's limits, or else the model's claims that are means and could be false."""
        if self._demands or self.model is None:
            rows = self.model.unit.rows if self.model is not None else "new rows"
            required = map(self._required, self._demands)
            return [Watched(loss, loss.quantity(rows), limit) for loss, limit in required]
        if self.model.provenance.command == "stream" or "weight" in self._learnt_with:
            # Those claims are about earlier models, or about rows that count unequally.
            return []
        losses = {_name(loss.quantity("")): loss for loss in self._certified(self.model)}
        found = (
            Watched(losses[_name(claim)], claim, claim.bound)
            for claim in self.model.certificate.all_claims
            if _name(claim) in losses and claim.bound is not None
        )
        return [one for one in found if one.scaled_limit < 1]

    @property
    def unwatched(self) -> list[str]:
        """A note on each of the model's claims that has no alarm."""
        own = () if self._demands or self.model is None else self.model.certificate.all_claims
        left = {one.loss for one in own} - {one.quantity.loss for one in self.watched}
        return [f"The claim on the {loss} is not watched." for loss in sorted(left)]

    def _required(self, demand: Demand) -> tuple[Loss[Any], float]:
        request, model = self.request, self.model
        if request.loss and demand.metric in ("mean", "error") and demand.name is None:
            demand = replace(demand, metric="mean", name=request.loss, range=request.range)
        if demand.of_column:
            return column_loss(demand), demand.limit
        if model is not None and demand.metric in ("mean", "cost"):
            own = Watched(model.loss, model.loss.quantity(""), demand.limit)
            if demand.at_most == (own.quantity.side == "upper") and 0 < own.scaled_limit < 1:
                return own.loss, demand.limit
        elif self.classifies and demand.metric not in ("mean", "cost", "auc"):
            positive = request.positive
            positive = self._learnt_with.get("positive") if positive is None else positive
            loss = class_loss(demand, str(self.target), self._classes, positive)
            if model is not None and isinstance(loss, Error):
                loss = model.loss if model.loss.quantity("").loss == "error" else loss
            return loss, demand.loss_limit
        raise InputError(
            f'"{demand.text}" cannot be watched here. A rate needs --prediction or a classifier as '
            "--model, and a mean needs --loss. AUC is no mean over rows: use certify for it."
        )

    def _certified(self, model: Model[Any]) -> list[Loss[Any]]:
        """Every loss that a model's claims may be about."""
        losses, target, classes = [model.loss], str(model.target), self._classes
        if self.classifies:
            labels = str(classes[0]), str(classes[-1])
            losses += [ClassError(target, labels, 0), ClassError(target, labels, 1)]
            losses += [Error(target), FalseDiscoveries(target, labels)]
        groups = []
        if self._by is not None:
            subsets = " ".join(str(one.subset) for one in model.certificate.claims)
            written = re.findall(
                rf'(?i){re.escape(quoted(self._by))} is ("(?:[^"\\]|\\.)*"|\S+)', subsets
            )
            groups = [
                json.loads(one) if one[0] == '"' else one for one in written if one != "blank"
            ]
        losses += [Within(loss, self._by or "", one) for one in {*groups, None} for loss in losses]
        if isinstance(self._hypothesis, Scoring):
            losses += [*band_losses(self._hypothesis, target), SetCoverage(target)]
        return losses

    @cached_property
    def _by(self) -> str | None:
        return None if self._demands else self._learnt_with.get("by")

    @cached_property
    def take_labels(self) -> bool:
        """Whether any claim `waits`."""
        return any(self.waits(one.loss) for one in self.watched)

    def waits(self, loss: Loss[Any]) -> bool:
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
            if not self.waits(one.loss):
                found[str(place)] = self._at_once(one, table)
        return found

    def _at_once(self, one: Watched, table: Table) -> Floats:
        if isinstance(one.loss, ColumnMean):
            return np.asarray(np.nan_to_num(one.scaled(one.loss.filled(table)), nan=AWAITED))
        values, rows = np.full(len(table), AWAITED), np.arange(len(table))
        if self.target is not None:
            rows = rows[~table.blanks(self.target)] if table.has(self.target) else rows[:0]
        if len(rows):
            values[rows] = one.scaled(one.loss.values(self._hypothesis, table.take(rows)))
        return values

    def losses(self, records: pl.DataFrame) -> Iterator[tuple[int, Floats]]:
        """The place and the scaled losses of each claim that the records speak of."""
        for place in range(len(self.watched)):
            if str(place) in records:
                yield place, records[str(place)].to_numpy()
        if TRUTH not in records or ANSWER not in records:
            return
        awaited, classes = records[TRUTH].is_null().arg_true().to_numpy(), self._classes
        truths = records[TRUTH].fill_null(records[ANSWER])
        columns = {self.target: truths, ANSWER: records[ANSWER]}
        if self.model is not None:
            columns[self.model.target] = truths
        if GROUP in records:
            columns[self._by] = records[GROUP]
        table = Table.from_columns(columns)
        if self.request.prediction:
            given, true = (table.spellings(name)[1] for name in (ANSWER, str(self.target)))
            classes = tuple(dict.fromkeys((*classes, *given, *true)))
        recorded = _Recorded(self._hypothesis, classes, records, table)
        for place, one in enumerate(self.watched):
            if self.waits(one.loss) and (GROUP in records or not isinstance(one.loss, Within)):
                values = one.scaled(one.loss.values(recorded, table))
                values[awaited[~np.isnan(values[awaited])]] = AWAITED
                yield place, values


@dataclass(frozen=True)
class _Recorded:
    """Stands in for a hypothesis, and gives the answers that it gave when the rows came."""

    hypothesis: Any
    classes: tuple[Label, ...]
    records: pl.DataFrame
    table: Table

    def __getattr__(self, name: str) -> Any:
        return getattr(self.hypothesis, name)

    @cached_property
    def _codes(self) -> Ints:
        return Labels.of(self.table, ANSWER, self.classes).codes

    def decide(self, table: Table) -> Ints:
        return self._codes if table.rows is None else self._codes[table.rows]

    def scores(self, table: Table) -> Floats:
        return self.records[SCORE].to_numpy()

    def predict(self, table: Table) -> dict[str, Array]:
        return {"lower": self.records[ANSWER].to_numpy(), "upper": self.scores(table)}


def _name(quantity: Quantity) -> tuple[str | None, ...]:
    return quantity.loss, str(quantity.subset).casefold(), quantity.side
