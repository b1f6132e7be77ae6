"""Picking the columns worth a close look, where a table has too many to fit at once."""

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.base import Category, Feature
from paclearn.learners.logistic import Outcome, thinned
from paclearn.tables import Table

MOST_COLUMNS = 80
_MANY_LEVELS = 20
_ROUNDS = 4
_CELLS = 5_000_000


def screened(
    features: list[Feature], table: Table, outcome: Outcome, most: int = MOST_COLUMNS
) -> list[Feature]:
    """The features that say more than the luckiest of so many would, in their first order.

    Among ``most`` or fewer, only columns of many categories are tested. Among more, each round
    tests what the earlier picks leave unexplained, so that like columns do not crowd out others.
    """
    wide = len(features) > most
    tested = [
        feature
        for feature in features
        if wide or (isinstance(feature, Category) and len(feature.levels) > _MANY_LEVELS)
    ]
    if not tested:
        return features
    left = outcome.y - outcome.y.mean(axis=1, keepdims=True)
    rows, counts = thinned(np.abs(left).sum(axis=0) + 1e-9, max(_CELLS // len(tested), 500))
    table = table.take(np.arange(len(table))[rows])
    roots = np.sqrt(outcome.weights[rows] * counts)
    probes = [_probes(feature, table) for feature in tested]
    owners = np.repeat(np.arange(len(tested)), list(map(len, probes)))
    design, left = np.vstack(probes, dtype=np.float32), left[:, rows] * roots
    design -= (design @ roots**2 / (roots @ roots))[:, None]
    design *= roots
    design /= np.linalg.norm(design, axis=1, keepdims=True) + 1e-20
    picked = np.zeros(len(tested), dtype=bool)
    for _ in range(_ROUNDS if wide else 1):
        surprise = np.where(picked, -np.inf, _surprise(design, left, owners, len(tested)))
        best = np.argsort(-surprise, kind="stable")[: max(most // _ROUNDS, 2)]
        luck = np.sqrt(2 * np.log(len(tested) / np.arange(1, len(best) + 1)) + 2) if wide else 1.0
        passed = np.flatnonzero(surprise[best] > luck)
        if not len(passed):
            break
        picked[best[: passed[-1] + 1]] = True
        known = design[picked[owners]]
        left -= (
            np.linalg.solve(known @ known.T + 0.1 * np.eye(len(known)), known @ left.T).T @ known
        )
    dropped = {id(feature) for feature, kept in zip(tested, picked, strict=True) if not kept}
    return [feature for feature in features if id(feature) not in dropped]


def _probes(feature: Feature, table: Table) -> Floats:
    """A number's rank, its distance from the middle and its blanks; or the common categories."""
    values = feature.values(table)
    if isinstance(feature, Category):
        codes, counts = np.unique(np.nan_to_num(values, nan=-1), return_counts=True)
        return np.asarray(values == codes[counts >= 5, None])
    ranked = np.sort(values)
    ranks = (ranked.searchsorted(values) / len(values)).astype(np.float32)
    blank = [np.isnan(values)] if np.isnan(ranked[-1]) else []
    return np.array([ranks, (ranks - 0.5) ** 2, *blank])


def _surprise(design: Floats, left: Floats, owners: Ints, count: int) -> Floats:
    """Each column's chi-square against the residuals, as a normal deviate (Wilson and Hilferty)."""
    squares = (design @ left.T.astype(np.float32)) ** 2 / ((left**2).mean(axis=1) + 1e-30)
    freedom = np.maximum(np.bincount(owners, minlength=count), 1) * len(left)
    spread = 2 / (9 * freedom)
    totals = np.bincount(owners, squares.sum(axis=1), count)
    return np.asarray((np.cbrt(totals / freedom) - 1 + spread) / np.sqrt(spread))
