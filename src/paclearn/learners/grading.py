"""Giving a classifier's totals their odds, scale and bands, from the training rows alone."""

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.learners import logistic
from paclearn.learners.logistic import Outcome
from paclearn.model.learner import Fit, Learner
from paclearn.points.concept import Concept
from paclearn.points.points import Points
from paclearn.points.reasons import column_points
from paclearn.points.risk import Risk
from paclearn.points.scoring import Scoring
from paclearn.points.terms import Amount, Sum
from paclearn.tables import Labels, Table

_MOST_ROWS = 50_000
_USUAL_BANDS, _MOST_BANDS = 4, 7
_NEEDED_GAP = (1.5, 3.5)
"""In standard errors, between the halves of a band: up to the usual number of bands, and beyond."""


@dataclass(frozen=True)
class Graded:
    """Another learner, whose points then get a probability and, for two classes, bands.

    ``scale`` is the points, the odds against the positive class, and the points that double them.
    """

    learner: Learner[Labels]
    scale: tuple[float, float, float] | None = None

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Learn, and grade the result unless it is a list of rules."""
        fit = self.learner.fit(inputs, y, rng)
        model = fit.hypothesis
        if self.scale is not None and type(model) is not Points:
            raise InputError(
                f"--scale needs a card of points, and this model is a {model.kind}. "
                "Drop it, or add --learner scorecard."
            )
        if not isinstance(model, Scoring) or isinstance(model, Concept):
            return fit
        if len(y) > _MOST_ROWS:
            rows = rng.choice(len(y), _MOST_ROWS, replace=False)
            inputs, y = inputs.take(rows), y.take(rows)
        table, weights = inputs.table, np.ones(len(y)) if inputs.weights is None else inputs.weights
        model = model.with_card(risk=_odds(model, table, y, weights))
        if len(y.names) > 2:
            return replace(fit, hypothesis=model)
        if self.scale is not None and isinstance(model, Points):
            model = _rescaled(model, table, *self.scale)
        elif isinstance(model, Points) and model.is_card and model.columns:
            model = _from_zero(model)
        return replace(fit, hypothesis=model.with_card(risk=_banded(model, table, y, weights)))


def _odds(model: Scoring, table: Table, y: Labels, weights: Floats) -> Risk:
    """The learner's own odds, or else a fitted slope; then undo the tilt that costs gave them."""
    if (risk := model.card.risk) is None:
        totals = model.scores(table)
        centred = totals if totals.ndim == 2 else np.outer(totals - model.border, [0, 1])
        slope = fitted_slope(centred, y.codes, weights * y.weights)
        risk = Risk(slope, -slope * model.border + 0.0)
    if y.costs is None or y.costs[0] == y.costs[1]:
        return risk
    scores = risk.intercept + risk.slope * model.scores(table)[None]
    outcome = Outcome(1.0 * y.codes[None], weights, "logit")
    tilt = logistic.multiple(np.ones_like(scores), outcome, scores)
    return Risk(risk.slope, round(risk.intercept + tilt, 4))


def fitted_odds(totals: Floats, truth: Ints) -> tuple[float, float]:
    """The slope and intercept of the log-odds, for totals whose cut says nothing of them."""
    middle, spread = float(totals.mean()), float(totals.std()) or 1
    design = np.array([np.ones(len(totals)), (totals - middle) / spread])
    doubt = 1 / (np.bincount(truth)[truth] + 2)
    outcome = Outcome(np.abs(truth - doubt)[None], design[0], "logit")
    slope = _rising(logistic.fit(design, outcome, 1e6)[0][0, 1], spread)
    level = logistic.multiple(design[:1], outcome, slope * (totals - middle)[None])
    return slope, round(level - slope * middle, 4)


def fitted_slope(totals: Floats, codes: Ints, weights: Floats) -> float:
    """The likeliest log-odds for each point, given each row's total for each class and its own."""
    # As Platt did, allow for a mistake in each class, or a perfect fit has no best slope.
    doubt, classes = 1 / (np.bincount(codes)[codes] + 2), totals.shape[1]
    wanted = (1 - doubt) * (codes == np.arange(classes)[:, None]) + doubt / classes
    spread = float(np.ptp(totals, axis=1).mean()) or 1
    term = (totals - totals.mean(axis=1, keepdims=True)).T / spread
    if classes == 2:  # One line is the same problem, in half the time.
        term, wanted = np.diff(term, axis=0), wanted[1:]
    return _rising(logistic.multiple(term, Outcome(wanted, weights, "logit")), spread)


def _rising(log_odds: float, points: float) -> float:
    """A round slope. More points never mean less risk, however these rows fall."""
    return float(f"{min(max(log_odds, 2**-8), 2**8) / points:.4g}")


def _from_zero(card: Points) -> Points:
    """Move a start below zero into the cut, so that a reader only adds up the lines."""
    assert card.risk is not None
    shift = min(card.sums[0].start, 0)
    total = msgspec.structs.replace(card.sums[0], start=card.sums[0].start - shift)
    risk = Risk(card.risk.slope, card.risk.intercept + card.risk.slope * shift)
    return card.with_card(sums=(total,), cut=card.cut - shift, risk=risk)


def _rescaled(card: Points, table: Table, points: float, odds: float, doubling: float) -> Points:
    """Round the points afresh on a lender's scale, which then gives the odds exactly."""
    assert card.risk is not None
    (old,), factor = card.sums, doubling / math.log(2)
    stretch, decimals = factor * card.risk.slope, max(math.ceil(math.log10(10 / factor)), 0)
    risk = Risk(1 / factor, points / factor - math.log(odds), turned=True)
    shift = factor * (card.risk.intercept - risk.intercept)
    # A slope's points count many times over, so small ones keep two digits.
    worths = tuple(
        float(f"{stretch * worth:.2g}")
        if isinstance(term, Amount) and abs(stretch * worth) < 5
        else round(stretch * worth, decimals)
        for term, worth in zip(old.terms, old.points, strict=True)
    )
    lost = stretch * old.totals(table) + shift - Sum(0, old.terms, worths).totals(table)
    start = round(float(lost.mean()), decimals)
    total = msgspec.structs.replace(old, start=start, points=worths)
    cut = round(stretch * card.cut + shift, decimals)
    return card.with_card(sums=(total,), cut=cut, slack=1e-9, risk=risk)


def _banded(model: Scoring, table: Table, y: Labels, weights: Floats) -> Risk:
    """The model's risk, with bands and the points of a typical good row."""
    card, totals = model.card, model.scores(table)
    assert card.risk is not None
    chances = card.risk.probability(totals)
    edges = _edges(model, card.risk.points(totals).round(9), chances)
    banded = model.with_card(risk=msgspec.structs.replace(card.risk, edges=edges))
    return described(banded, table, y, weights)


def described(model: Scoring, table: Table, y: Labels, weights: Floats) -> Risk:
    """The model's risk, with what these rows show of its bands and of a typical good row."""
    card, risk, totals = model.card, model.card.risk, model.scores(table)
    assert risk is not None
    chances = risk.probability(totals)
    sizes = np.bincount(bands := risk.bands(totals), weights, len(risk.names))
    means = np.bincount(bands, weights * chances, len(sizes)) / np.maximum(sizes, 1e-300)
    shares, risks = (tuple(one.round(6).tolist()) for one in (sizes / sizes.sum(), means))
    risk = msgspec.structs.replace(risk, shares=shares, risks=risks)
    # The mean would make a reason of a spotless record, wherever a rare line earns still better.
    good = weights * (y.codes == risk.good) + 1e-12
    earned = column_points(card.sums[0], card.columns, table)
    middles = []
    for own, order in zip(earned, earned.argsort(axis=1), strict=True):
        middles.append(own[order[good[order].cumsum().searchsorted(good.sum() / 2)]])
    typical = zip(card.columns, np.round(middles, 9).tolist(), strict=True)
    return msgspec.structs.replace(risk, typical=tuple(typical))


def _edges(model: Scoring, points: Floats, chances: Floats) -> tuple[float, ...]:
    """Split bands at round points while the halves clearly differ and each has rows to certify."""
    n, order = len(points), np.argsort(points)
    points, running = points[order], np.append(0, np.cumsum(chances[order]))
    least = max(min(0.15 * n, 0.8 * min(running[-1], n - running[-1]), 1000), 25)
    if not (spread := float(points[int(0.99 * n)] - points[int(0.01 * n)]) or np.ptp(points)):
        return ()
    unit = 10.0 ** math.floor(math.log10(spread / 16))
    step = max(
        unit * max(one for one in (1, 2, 5) if 16 * one * unit <= spread * 1.001), model.whole
    )
    rounds = (np.floor(points / step + 1e-9) * step).round(12) + 0.0
    # Where a band starts at the cut, each band has one answer.
    candidates = np.array([model.edge, *map(model.edge_at, np.unique(rounds).tolist())])
    places = np.searchsorted(points, candidates)

    def angles(low: Ints, high: Ints) -> Floats:
        """Mean chances, on the scale where m rows always have a standard error of 1 / sqrt(m)."""
        means = (running[high] - running[low]) / np.maximum(high - low, 1)
        return np.asarray(2 * np.arcsin(np.sqrt(means.clip(0, 1))))

    chosen: list[int] = []
    while len(chosen) + 1 < _MOST_BANDS:
        ends = np.sort([0, *places[chosen], n])
        after = np.searchsorted(ends, places).clip(1)
        low, high = ends[after - 1], ends[after]
        left, right = places - low, high - places
        gaps = np.abs(angles(low, places) - angles(places, high)) * np.sqrt(
            left * right / (high - low)
        )
        extra = len(chosen) + 1 >= _USUAL_BANDS
        gaps[np.minimum(left, right) < (max(least, 600) if extra else least)] = 0
        merits = (gaps >= _NEEDED_GAP[extra]) * gaps
        if least > 0.14 * n:  # Few rows and no rare class: only even bands have narrow ranges.
            merits *= np.minimum(left, right) ** 2.0 * (high - low)
        if not merits.any():
            break
        chosen.append(0 if merits[0] and gaps[0] > gaps.max() / 2 else int(merits.argmax()))
    return tuple(sorted(candidates[chosen].tolist()))
