"""Finding groups by k-means, and choosing how many."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances, silhouette_score

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.features.base import Category
from paclearn.features.encoder import Inputs
from paclearn.features.scaling import Scaling
from paclearn.features.word_space import WordSpace
from paclearn.model.learner import Fit
from paclearn.privacy import fewest_rows
from paclearn.tables import Table
from paclearn.verbs.regions.groups import Groups
from paclearn.verbs.regions.mixture_learners import MOST_ROWS, left_out, repeatable
from paclearn.wording import counted

MOST_GROUPS = 12
"""The largest k that is tried when none is given."""
_STARTS = 10
_REFITS = 3
_TRIAL_STARTS = 3
_TRIAL_ROWS = 2000
_WEAK_SILHOUETTE = 0.25
_LARGEST_SHARE = 0.95


@dataclass(frozen=True)
class KMeansLearner:
    """Runs scikit-learn's k-means from several starts, on scaled columns or on words.

    Parameters
    ----------
    k
        The number of groups; by default, the one with the best silhouette.
    scale
        Whether numbers are divided by their spread; by default, unless they share a range.
    texts
        The columns whose words to use; by default, free text if half the columns are.
    """

    k: int | None = None
    scale: Literal["spread", "none"] | None = None
    texts: tuple[str, ...] = ()

    def fit(self, inputs: Inputs, y: None, rng: np.random.Generator) -> Fit:
        """Learn from these rows."""
        table = inputs.table.take(rng.permutation(len(inputs))[:MOST_ROWS])
        space, notes = self._space(inputs, table)
        points: Any = space.points(table)
        if isinstance(space, WordSpace):
            # Texts with no known word would gather at the origin; scikit-learn wants int32.
            points = points[np.diff(points.indptr) > 0]
            points.indices, points.indptr = (
                x.astype(np.int32) for x in (points.indices, points.indptr)
            )
        if (self.k or 0) > points.shape[0]:
            raise InputError(
                f"--k {self.k} needs that many training rows, and there are {points.shape[0]:,}. "
                "Lower it, or give more rows."
            )
        fewest = fewest_rows(table.height)
        with repeatable():
            k, choice = (self.k, ()) if self.k else _chosen_k(points[:_TRIAL_ROWS], rng)
            centres, counts = _centres(points, k, fewest, rng)
        order = np.argsort(-counts, kind="stable")
        if len(order) < k:
            size = f" of {fewest} rows or more" * (fewest > 1)
            choice += (f"The rows differ enough for only {counted(len(order), 'group')}{size}.",)
        shares = tuple((counts[order] / counts.sum()).tolist())
        return Fit(Groups(space, centres[order], shares), notes=notes + choice)

    def _space(self, inputs: Inputs, table: Table) -> tuple[Scaling | WordSpace, tuple[str, ...]]:
        encoder = inputs.encoder
        texts = self.texts or (encoder.texts if len(encoder.texts) >= len(encoder.features) else ())
        if texts:
            if self.scale is not None:
                raise InputError(
                    "--scale is for numbers, and these rows are grouped by words. Drop it."
                )
            why = "the groups are by words, unless you --ignore the text"
            return WordSpace.fit(texts, table), left_out(inputs, texts, why)
        shared = self.scale is None and _share_a_range(inputs)
        scaling = Scaling.fit(encoder.features, table, scaled=not shared and self.scale != "none")
        notes = left_out(
            inputs, scaling.columns, "blank, or free text (--text groups by its words)"
        )
        if shared:
            notes += ("The numbers share one range, so they are not scaled; see --scale spread.",)
        return scaling, notes


def _share_a_range(inputs: Inputs) -> bool:
    """Whether, as with pixels or a survey, most columns have the same ends and none goes beyond."""
    numeric = [feature for feature in inputs.encoder.features if not isinstance(feature, Category)]
    if len(numeric) < 2:
        return False
    values = np.array([feature.values(inputs.table) for feature in numeric])
    lows, highs = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    return bool(np.mean((lows == np.fmin.reduce(lows)) & (highs == np.fmax.reduce(highs))) > 0.5)


def _kmeans(points: Any, k: int, starts: int, rng: np.random.Generator) -> Any:
    return KMeans(k, n_init=starts, random_state=rng.integers(2**31)).fit(points)


def _centres(points: Any, k: int, fewest: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Fit, without the odd rows that get a centre to themselves, which would give them away."""
    for _ in range(_REFITS):
        fitted = _kmeans(points, k, _STARTS, rng)
        counts = np.bincount(fitted.labels_, minlength=k)
        usual = counts[fitted.labels_] >= fewest
        if usual.all() or usual.sum() < k * fewest:
            break
        points = points[usual]
    if counts.max() < fewest:
        return _centres(points, max(k // 2, 1), min(fewest, len(usual)), rng)
    return fitted.cluster_centers_[counts >= fewest], counts[counts >= fewest]


def _chosen_k(points: Any, rng: np.random.Generator) -> tuple[int, tuple[str, ...]]:
    distances = pairwise_distances(points)
    merits = {}
    for k in range(2, min(MOST_GROUPS, len(distances) // 2) + 1):
        labels = _kmeans(points, k, _TRIAL_STARTS, rng).labels_
        if len(np.unique(labels)) == k:
            # A few outliers against all the rest have a fine silhouette, and tell nothing.
            divides = np.bincount(labels).max() <= _LARGEST_SHARE * len(labels)
            merits[k] = divides, silhouette_score(distances, labels, metric="precomputed")
    if not merits:
        return 1, ("The training rows are too few or too much alike to part into groups.",)
    k = max(merits, key=merits.__getitem__)
    silhouette = merits[k][1]
    note = f"Of 2 to {max(merits)} groups, {k} had the best silhouette, {silhouette:.2f}"
    if silhouette < _WEAK_SILHOUETTE:
        note += ", which is low: the groups run into each other"
    return k, (f"{note}. --k sets another number.",)
