"""What a classifier that adds up points gives for each row, beside its prediction."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from paclearn.arrays import Array, Bools, Floats, Ints
from paclearn.features.base import HAIR, just_below
from paclearn.model.bands import Band
from paclearn.model.error import Error, narrowed
from paclearn.model.hypothesis import Classifier
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Label, Labels, Table
from paclearn.wording import number, quoted

if TYPE_CHECKING:
    from paclearn.points.points import Points

NEVER = 1e18
"""The margin of a model that answers no row."""


class Scoring(Classifier):
    """A classifier whose totals are read by the settings of its `card`."""

    __slots__ = ()

    @property
    def card(self) -> "Points":
        """The points table that holds the settings."""
        raise NotImplementedError

    def with_card(self, **changes: Any) -> Self:
        """The same classifier, with some fields of its `card` changed."""
        raise NotImplementedError

    @property
    def kind(self) -> str:
        return self.card.learner

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.card.labels

    @property
    def border(self) -> float:
        return self.card.cut

    def decide(self, table: Table) -> Ints:
        return self.card.decisions(self.scores(table))

    def with_cut(self, cut: float) -> Self:
        return self.with_card(cut=float(cut))

    @property
    def whole(self) -> bool:
        """Whether every total is a whole number."""
        return False

    def edge_at(self, points: float) -> float:
        """The edge of a band at these points, which parts the rows just as a cut there would.

        A total at the cut has the lower risk, so the next band starts at "more than" it. Whole
        totals, and those that people see turned, have no need of that.
        """
        above = round(points + HAIR, 12)
        needed = self.card.sign > 0 and not self.whole
        return above if needed and just_below(above) is not None else points + 0.0

    @property
    def edge(self) -> float:
        """The edge at which the answer changes, in points as people see them."""
        card = self.card
        if self.whole:
            return card.sign * float(np.floor(card.cut + card.slack)) + (card.sign > 0)
        if card.sign > 0 and (short := just_below(-card.cut)) is not None:
            return 0 - short
        return self.edge_at(card.sign * card.cut)

    @property
    def bands(self) -> list[Band]:
        if (risk := self.card.risk) is None or not risk.shares:
            return []
        return list(map(Band, risk.names, risk.ranges(whole=self.whole), risk.shares, risk.risks))

    def shown_points(self, table: Table) -> Floats:
        totals, risk = self.scores(table), self.card.risk
        return totals if risk is None else risk.points(totals)

    def chances(self, table: Table) -> Floats:
        if (risk := self.card.risk) is None:
            return super().chances(table)
        return risk.chances(self.scores(table))

    def referred(self, totals: Floats) -> Bools:
        """Which rows are too close to call."""
        margin = self.card.margin
        return self.margins(totals).round(9) <= (-1 if margin is None else margin)

    def predict(self, table: Table) -> dict[str, Array]:
        card, totals = self.card, self.scores(table)
        decided = card.decisions(totals)
        outputs: dict[str, Array] = {"prediction": np.array(self.classes)[decided]}
        if (risk := card.risk) is None:
            return outputs
        points, chances = risk.points(totals), risk.probability(totals)
        if totals.ndim == 2:
            points, chances = (one[np.arange(len(table)), decided] for one in (points, chances))
        outputs["points"] = points.astype(np.int64) if self.whole else points.round(10)
        outputs["probability"] = chances
        if risk.shares or risk.edges:
            outputs["band"] = np.array(risk.names)[risk.bands(totals)]
        if card.margin is not None:
            outputs["referred"] = referred = self.referred(totals)
            outputs["prediction"] = np.array([*self.classes, None])[np.where(referred, -1, decided)]
        if card.least_chance is not None:
            outputs["set"] = self._named(self.sets(totals))
        return outputs

    def sets(self, totals: Floats) -> Bools:
        """Whether each row's set holds each class: the predicted one, and all likely enough."""
        card = self.card
        assert card.risk is not None
        assert card.least_chance is not None
        inside = card.risk.chances(totals) >= card.least_chance
        inside[np.arange(len(totals)), card.decisions(totals)] = True
        return inside

    def _named(self, sets: Bools) -> Array:
        names = np.array([quoted(one) if "|" in str(one) else str(one) for one in self.classes])
        packed = np.packbits(sets, axis=1)
        keys = packed.view(f"V{packed.shape[1]}")[:, 0]
        _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
        return np.array(["|".join(names[sets[row]]) for row in firsts], dtype=object)[kinds]

    def rules_beyond(self) -> list[str]:
        """Sentences on the rows that it refers, and on its sets."""
        card, sentences = self.card, []
        if card.least_chance is not None:
            least = number(round(100 * card.least_chance, 12))
            sentences.append(f"A row's set also holds any class with a chance of {least}% or more.")
        if card.margin is None or card.margin < 0:
            return sentences
        if card.margin == NEVER:
            rows = "every row"
        elif len(self.classes) > 2:
            rows = f"the rows where the winner leads by {number(card.margin)} points or fewer"
        else:
            ends = (card.sign * card.cut + way * card.margin for way in (-1, 1))
            rows = "the rows from {} to {} points".format(*(number(round(end, 9)) for end in ends))
        return [*sentences, f"Refer {rows}, and leave the prediction blank."]


class AnsweredError(Stored, Loss[Scoring], frozen=True, tag="answered error"):
    """The error on the rows that are not referred."""

    target: str

    def quantity(self, rows: str) -> Quantity:
        words = ("it is wrong on at most ", f" of {narrowed(rows, 'it answers')}")
        return Quantity(loss="error", words=words, subset="rows where it answers")

    def values(self, hypothesis: Scoring, table: Table) -> Floats:
        wrong = Error(self.target).values(hypothesis, table)
        return np.where(hypothesis.referred(hypothesis.scores(table)), np.nan, wrong)


@dataclass(frozen=True)
class SetCoverage(Loss[Scoring]):
    """One where a saved model's set of classes holds the true one."""

    target: str

    def quantity(self, rows: str) -> Quantity:
        words = ("its set holds the true class on at least ", f" of {rows}")
        return Quantity(loss="coverage", words=words, side="lower")

    def values(self, hypothesis: Scoring, table: Table) -> Floats:
        truth = Labels.of(table, self.target, hypothesis.classes).codes
        sets = hypothesis.sets(hypothesis.scores(table))
        return np.where(truth < 0, 0.0, sets[np.arange(len(table)), truth.clip(0)])
