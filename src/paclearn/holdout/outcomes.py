"""Counting how labelled rows fall, for a page's cut-offs, curves and groups."""

import math

import numpy as np
from msgspec.structs import replace

from paclearn.holdout.requirements import groups_in
from paclearn.holdout.weights import weights_of
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.learner import GroupCounts, TestedRows
from paclearn.points.risk import Risk
from paclearn.points.scoring import Scoring
from paclearn.privacy import fewest_rows
from paclearn.tables import Labels, Table

_MOST_ROWS = 100_000
_STEPS = 12
_FEWEST = 10
"""A smaller step says little, and too much about its rows."""


def outcomes_of(
    model: Hypothesis,
    table: Table,
    target: str | None,
    by: str | None = None,
    weight: str | None = None,
) -> TestedRows | None:
    """Count rows in steps of round points, which also part at the cut and between the bands.

    Each row is kept in proportion to its ``weight``, so that counts show the weighted population.
    """
    if not isinstance(model, Scoring) or len(model.classes) != 2 or model.card.risk is None:
        return None
    if weight is not None and table.has(weight):
        weights = weights_of(table, weight)
        kept = np.diff(np.floor(np.cumsum(weights / weights.max()) + 0.5), prepend=0) > 0
        table = table.take(np.flatnonzero(kept))
    table = table.take(np.arange(0, len(table), len(table) // _MOST_ROWS + 1))
    truth = Labels.of(table, str(target), model.classes).codes
    table, truth = table.take(np.flatnonzero(truth >= 0)), truth[truth >= 0]
    if len(set(truth.tolist())) < 2:
        return None
    card, totals = model.card, model.scores(table)
    assert card.risk is not None
    points = np.sort(card.risk.points(totals).round(9))
    step = max(10.0 ** math.floor(math.log10(np.ptp(points) / 15 or 1)), model.whole)
    rounds = (np.quantile(points, np.arange(1, _STEPS) / _STEPS) / step).round() * step
    edges: list[float] = []
    others = map(model.edge_at, rounds.round(12).tolist())
    for place, edge in enumerate([*card.risk.edges, model.edge, *others]):
        sizes = np.diff(np.searchsorted(points, [-np.inf, *sorted([*edges, edge]), np.inf]))
        least = _FEWEST if place <= len(card.risk.edges) else max(_FEWEST, len(points) // 40)
        if len(edges) < 24 and min(sizes[np.searchsorted(sorted(edges), edge) :][:2]) >= least:
            edges.append(edge + 0.0)
    risk: Risk = replace(card.risk, edges=tuple(sorted(edges)))
    steps, decided = risk.bands(totals), card.decisions(totals)
    if model.edge in edges:  # A total just at the cut stays with the rows that it predicts.
        steps = np.where(decided, steps, steps.clip(max=risk.edges[:: risk.sign].index(model.edge)))
    rows = np.bincount(2 * steps + truth, minlength=2 * len(edges) + 2).reshape(-1, 2)
    chances = np.bincount(steps, risk.probability(totals), len(rows)) / rows.sum(axis=1).clip(1)

    groups = []
    if by is not None:
        (codes, levels), wrong = table.categories(by), decided != truth
        for category, size in groups_in(table, by).items():
            if size >= fewest_rows(table.height):
                inside = codes == (-1 if category is None else levels.index(category))
                a, b = (np.bincount(truth[one], minlength=2) for one in (inside, inside & wrong))
                groups.append(GroupCounts(category, tuple(a.tolist()), tuple(b.tolist())))
    counted = tuple((negatives, positives) for negatives, positives in rows.tolist())
    return TestedRows(risk.edges, counted, tuple(chances.round(4).tolist()), by, tuple(groups))
