"""Learning to predict a number, and how far off the prediction tends to be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Floats
from paclearn.features.base import Feature
from paclearn.features.encoder import Inputs
from paclearn.learners.logistic import Outcome
from paclearn.learners.scorecard.card import MOST_ROWS, Card, sampled
from paclearn.learners.scorecard.columns import Variable, screened
from paclearn.learners.scorecard.draft import Rounding
from paclearn.learners.scorecard.form import PAGE_LINES, Form
from paclearn.learners.scorecard.teacher import Teacher
from paclearn.learners.threads import one_blas_thread
from paclearn.model.learner import Fit
from paclearn.points.intervals import Intervals
from paclearn.points.terms import Sum
from paclearn.tables import Table

_TRIAL_ROWS = 1500
_MARGIN_ROWS = 5000
_DOUBT_TERMS = 4
_LEAST_DOUBT = 0.25
"""As a share of the mean miss: a sum can reach zero, and a margin must not."""
_LEAST_GAIN = 0.02
"""The share of the mean width that a longer rule must save."""
_FEW_WHOLE_NUMBERS = 50
_EXACT = 1e-6
_PILE = 0.05
"""With this share of the rows on it, the lowest or highest value is taken for a limit."""


@dataclass(frozen=True, eq=False)
class _Scale:
    """An amount as the search sees it: standardised, or its log, or as a multiple of its mean."""

    outcome: Outcome
    origin: float
    unit: float
    multiplies: bool

    @classmethod
    def of(cls, y: Floats, weights: Floats, way: Literal["sum", "log", "mean"] = "sum") -> "_Scale":
        if way == "mean":
            mean = float(np.average(y / y.max(), weights=weights) * y.max())
            return cls(Outcome(y[None] / mean, weights, "log"), math.log(mean), 1.0, True)
        y = np.log(y) if way == "log" else y
        top = float(np.abs(y).max()) or 1.0
        mean, spread = float((y / top).mean()), float((y / top).std()) or 1.0
        outcome = Outcome((y / top - mean)[None] / spread, weights, "identity")
        return cls(outcome, mean * top, spread * top, way == "log")

    def amounts(self, scores: Floats) -> Floats:
        totals: Floats = self.origin + self.unit * scores[0].astype(np.float64)
        return np.exp(totals.clip(max=700)) if self.multiplies else totals

    def rounded(self, card: Card) -> Sum:
        highest = -2 if self.multiplies else math.floor(math.log10(self.unit)) - 1
        powers = range(highest, highest - (3 if self.multiplies else 5), -1)
        roundings = (Rounding(self.unit, power, self.multiplies) for power in powers)
        return card.sums(roundings, self.origin / self.unit)[0][0]


@dataclass(frozen=True, eq=False)
class _Trial:
    """Rows on which to compare margins, with predictions that have not seen their amounts."""

    table: Table
    y: Floats
    weights: Floats
    centres: Floats
    coverage: float

    def width(self, intervals: Intervals, charge: float = 0.0) -> float:
        """The mean width at the cut that covers enough of these rows, plus a charge for misses."""
        centres = intervals.within_limits(self.centres)
        needed = intervals.distances(self.table, centres, self.y)
        cut = np.quantile(needed, self.coverage, method="inverted_cdf", weights=self.weights)
        lower, upper = replace(intervals, cut=cut).ends(self.table, centres)
        misses = np.abs(self.y - self.y.clip(lower, upper))
        return float(np.average(upper - lower + charge * misses, weights=self.weights))

    def score(self, intervals: Intervals) -> float:
        """A mild Winkler score: width alone would reward giving up on the most doubtful rows."""
        return self.width(intervals, 0.5 / (1 - self.coverage))

    def narrowest(self, plain: Intervals) -> Intervals:
        """The best of the margins that read no column; a later one must clearly beat the rest."""
        best = plain
        for rival in self._margins(plain):
            if self.score(rival) < (1 - _LEAST_GAIN / 2) * self.score(best):
                best = rival
        return best

    def _margins(self, plain: Intervals) -> Iterator[Intervals]:
        centres = plain.within_limits(self.centres)
        if not (miss := float(np.abs(self.y - centres).mean())):
            return
        middle, lowest = float(centres.mean()), min(float(centres.min()), 0.0)
        piled = plain.floor is not None and np.mean(self.y == plain.floor) > _PILE
        plain = replace(plain, least_doubt=_two_digits(_LEAST_DOUBT * miss))
        for from_floor in (False, True)[: 1 + piled]:
            # The share of the mean margin that grows with the prediction.
            for share in (0, 1, 0.5) if np.ptp(centres) else (0,):
                growth = _two_digits(share * miss / (middle - lowest)) if share else 0.0
                doubt = Sum(_two_digits((1 - share) * miss - growth * lowest))
                yield replace(plain, doubt=doubt, growth=growth, from_floor=from_floor)
        if piled:  # The same upper end for every row.
            top = Sum(_two_digits(float(np.quantile(self.y, self.coverage))))
            least = plain.least_doubt / 100
            yield replace(plain, doubt=top, growth=-1.0, least_doubt=least, from_floor=True)


@dataclass(frozen=True, kw_only=True)
class RegressionLearner(Form):
    """Learns a card for the number, and a short one for the size of its misses if that helps.

    ``coverage`` is the share of rows that the intervals are meant to hold. The other settings are
    those of `Form`, and bound the two cards together.
    """

    coverage: float

    @one_blas_thread()
    def fit(self, inputs: Inputs, y: Floats, rng: np.random.Generator) -> Fit:
        """Learn from these rows. The cut is left for held-out rows to set."""
        floor, ceiling = _limits(y)
        limits = Intervals(Sum(0.0), floor=floor, ceiling=ceiling)
        if not (y % 1).any() and 0 < np.ptp(y) <= _FEW_WHOLE_NUMBERS:
            limits = replace(limits, whole=True)
        rows, weights = sampled(inputs, np.ones(len(y)), MOST_ROWS, rng)
        features, table, y = self.features(inputs, 1), inputs.table.take(rows), y[rows]
        scale = _better_scale(features, table, y, weights, limits)
        card = Card.search(features, table, scale.outcome, self)
        plain = replace(limits, centre=scale.rounded(card), multiplies=scale.multiplies)
        some, optimism = np.arange(min(len(y), _MARGIN_ROWS)), card.teacher.optimism
        scores = card.draft.beta @ card.draft.design[:, some]
        scores[:, : optimism.shape[1]] -= optimism
        centres = scale.amounts(scores)
        trial = _Trial(table.take(some), y[some], weights[some], centres, self.coverage)
        best = plain
        if np.abs(trial.y - trial.centres).mean() > _EXACT * np.ptp(y):
            best = self._with_doubts(trial.narrowest(plain), trial, features)
        if not best.from_floor:
            low, high = shortest_range(trial.y, math.ceil(self.coverage * len(trial.y)))
            if high - low < trial.width(best) and high > low:
                digits = 2 - math.floor(math.log10(high - low))
                best = replace(limits, centre=Sum(round(low / 2 + high / 2, digits)))
        needed = best.with_cut(0).cuts_needed(trial.table, trial.y)
        best = replace(best, limits_until=_two_digits(4 * needed.max()) or 1.0)

        def error(scores: Floats) -> float:
            squares = (scale.amounts(scores) - y[: scores.shape[1]]) ** 2
            return math.sqrt(np.average(squares, weights=weights[: len(squares)]))

        return Fit(best, curve=card.curve(error))

    def _with_doubts(self, simple: Intervals, trial: _Trial, features: list[Feature]) -> Intervals:
        """Let columns add to the margin, if that narrows it by more than luck could."""
        room = min((self.max_terms or math.inf) - simple.size, _DOUBT_TERMS)
        centres = simple.within_limits(trial.centres)
        misses = np.abs(trial.y - centres)
        full = self.max_terms is None and len(simple.describe("").splitlines()) > PAGE_LINES + 4
        if room < 1 or full or simple.from_floor or not misses.any():
            return simple
        scale = _Scale.of(misses - simple.growth * centres, trial.weights)
        if self.max_columns is not None:
            features = [one for one in features if set(one.columns) <= set(simple.columns)]
        if not (features := screened(features, trial.table, scale.outcome, 0)):
            return simple
        form = Form(int(room), max_conditions=1)
        doubt = scale.rounded(Card.search(features, trial.table, scale.outcome, form))
        least = _two_digits(_LEAST_DOUBT * misses.mean())
        rival = replace(simple, doubt=doubt, least_doubt=least)
        gain = max(2 * _LEAST_GAIN, 2 / math.sqrt(len(misses)))
        return rival if trial.score(rival) < (1 - gain) * trial.score(simple) else simple


def _better_scale(
    features: list[Feature], table: Table, y: Floats, weights: Floats, limits: Intervals
) -> _Scale:
    """Multiply, if a smooth model of some of the rows then misses by clearly less."""
    adding = _Scale.of(y, weights)
    if y.min() < 0 or not np.ptp(y):
        return adding
    scales, rows = [adding, _Scale.of(y, weights, "mean")], slice(_TRIAL_ROWS)
    scales += [_Scale.of(y, weights, "log")] if y.min() else []
    table, y, weights = table.take(np.arange(len(y))[rows]), y[rows], weights[rows]
    features = screened(features, table, adding.outcome.take(rows), 20)
    columns, losses = [Variable.of(one, table) for one in features], []
    # Where many are 0, predicting 0 misses least, and a sum would have to be cut off there.
    power, bar = (2, 1 + _LEAST_GAIN) if np.mean(y == 0) > _PILE else (1, 1 - _LEAST_GAIN / 2)
    for scale in scales:
        teacher = Teacher(columns, scale.outcome.take(rows)).fit(5)
        centres = limits.within_limits(scale.amounts(teacher.scores - teacher.optimism))
        losses.append(float(np.abs((centres - y) / (y.max() or 1)) ** power @ weights))
    losses[0] *= bar
    return scales[int(np.argmin(losses))]


def shortest_range(values: Floats, held: int) -> tuple[float, float]:
    """The ends of the shortest range that holds so many of the values."""
    ranked = np.sort(values)
    first = int(np.argmin(ranked[held - 1 :] - ranked[: len(ranked) - held + 1]))
    return float(ranked[first]), float(ranked[first + held - 1])


def _limits(y: Floats) -> tuple[float | None, float | None]:
    """What the amount seems unable to pass: a value where rows pile up, or 0, 1 or 100."""
    low, high = float(y.min()), float(y.max())
    piled = [np.count_nonzero(y == end) > max(_PILE * len(y), 9) for end in (low, high)]
    wholes = [whole for whole in (1.0, 100.0) if low >= 0 and 0.95 * whole < high <= whole]
    floor = low if piled[0] else 0.0 if low >= 0 else None
    return floor, high if piled[1] else wholes[0] if wholes else None


def _two_digits(value: float) -> float:
    return float(f"{value:.1e}")
