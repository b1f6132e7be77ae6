"""Putting each row in the group of the nearest centre, and learning the centres."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.features.base import Category
from paclearn.features.encoder import Inputs
from paclearn.features.scaling import Scaling
from paclearn.features.word_space import WordSpace
from paclearn.learners.threads import one_blas_thread
from paclearn.model.hypothesis import DECIMALS, Region, profile
from paclearn.model.learner import Fit
from paclearn.privacy import fewest_rows
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.verbs.regions.kmeans import dense, kmeans, silhouette
from paclearn.verbs.regions.mixture import MOST_ROWS, left_out
from paclearn.wording import counted, listed, number, percent, quoted

_MOST_REASONS = 3
_STARTS, _REFITS = 10, 3
_TRIAL_GROUPS, _TRIAL_STARTS, _TRIAL_ROWS = 12, 3, 2000
_WEAK_SILHOUETTE = 0.25
_LARGEST_SHARE = 0.95


class Groups(Stored, Region, frozen=True, tag="groups"):
    """Centres in a space, with the share of the training rows that each had, largest first.

    A row is near if it is no further than ``cut`` from its centre.
    """

    space: Scaling | WordSpace
    centres: Floats
    shares: tuple[float, ...]
    cut: float = 0.0

    kind = "k-means"

    @property
    def size(self) -> int:
        return len(self.centres)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.space.columns

    def distances(self, table: Table) -> Floats:
        """The distance from each row (first axis) to each centre."""
        points = self.space.points(table)
        if isinstance(self.space, WordSpace):
            # A text of unknown words has length one too, in a direction that no centre shares.
            squares = 1 - 2 * (points @ self.centres.T) + np.square(self.centres).sum(axis=1)
        else:
            squares = np.array([np.square(points - at).sum(axis=1) for at in self.centres]).T
        return np.asarray(np.sqrt(np.maximum(squares, 0)))

    def scores(self, table: Table) -> Floats:
        return _rounded(self.distances(table).min(axis=1))

    def predict(self, table: Table) -> dict[str, Array]:
        distances = self.distances(table)
        scores = _rounded(distances.min(axis=1))
        groups = distances.argmin(axis=1) + 1
        return {"prediction": groups, "distance": scores, "near": scores <= self.cut}

    def explain(self, table: Table) -> list[str]:
        """The columns or words that most favour each row's group over the next nearest."""
        if self.size == 1:
            return ["there is only one group"] * len(table)
        own, rivals = np.argsort(self.distances(table), axis=1, kind="stable")[:, :2].T
        points: Any = self.space.points(table)
        if isinstance(self.space, WordSpace):
            rows, held = points.tocoo().coords
            leads = points.data * (self.centres[own[rows], held] - self.centres[rivals[rows], held])
            words = np.array([word.strip() for word in self.space.words], dtype=object)[held]
            names, leads = (np.split(one, points.indptr[1:-1]) for one in (words, leads))
        else:
            leads = (points - self.centres[rivals]) ** 2 - (points - self.centres[own]) ** 2
            leads = np.add.reduceat(leads, [block.start for _, block in self.space.blocks()], 1)
            names = [np.array([feature.name for feature in self.space.features])] * len(table)
        return list(map(_reason, rivals, names, leads))

    def describe(self, target: str) -> str:
        lines = [f"Put each row in the group whose centre is nearest, of these {self.size:,}"]
        for group, (centre, share) in enumerate(zip(self.centres, self.shares, strict=True), 1):
            lines += profile(f"Group {group}: {percent(share)} of rows", self.space.traits(centre))
        near = f"A row is near its centre within a distance of {number(self.cut)}."
        return "\n".join([*lines, "", near, self._measure()])

    def _measure(self) -> str:
        if isinstance(self.space, WordSpace):
            names = listed([quoted(name) for name in self.columns])
            return f"Distance is by the words of {names}: 0 if all are shared, 1.41 if none is."
        plain = set(self.space.scales) == {1.0}
        numbers = "the columns' own units" if plain else "standard deviations"
        mixed = any(isinstance(feature, Category) for feature in self.space.features)
        return f"Distance is in {numbers}{'; two categories are 1.41 apart' if mixed else ''}."


def _rounded(distances: Floats) -> Floats:
    """Keep significant digits, since the columns' own units may be of any size."""
    return pl.Series(distances).round_sig_figs(DECIMALS + 1).to_numpy()


def _reason(rival: int, names: Array, leads: Floats) -> str:
    best = np.argsort(-leads, kind="stable")[:_MOST_REASONS]
    why = ", ".join(names[best[leads[best] > 0]])
    return f"nearer than group {rival + 1}" + (f" by: {why}" if why else "")


@dataclass(frozen=True)
class KMeansLearner:
    """Runs k-means on scaled columns or on the words of ``texts``; see `ClustersOptions`."""

    k: int | None
    scale: Literal["spread", "none"] | None
    texts: tuple[str, ...]

    @one_blas_thread()
    def fit(self, inputs: Inputs, y: None, rng: np.random.Generator) -> Fit:
        table = inputs.table.take(rng.permutation(len(inputs))[:MOST_ROWS])
        space, notes = self._space(inputs, table)
        points: Any = space.points(table)
        if isinstance(space, WordSpace):  # Texts with no known word would gather at the origin.
            points = points[np.diff(points.indptr) > 0]
        if (self.k or 0) > points.shape[0]:
            raise InputError(
                f"--k {self.k} needs that many training rows, and there are {points.shape[0]:,}. "
                "Lower it, or give more rows."
            )
        fewest = fewest_rows(table.height)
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
                raise InputError("--scale is for numbers, and these groups are by words. Drop it.")
            why = "the groups are by words, unless you --ignore the text"
            return WordSpace.fit(texts, table), left_out(inputs, texts, why)
        shared = self.scale is None and _share_a_range(inputs)
        scaling = Scaling.fit(encoder.features, table, scaled=not shared and self.scale != "none")
        why = "blank, or free text (--text groups by its words)"
        notes = left_out(inputs, scaling.columns, why)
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


def _centres(points: Any, k: int, fewest: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Fit, without the odd rows that get a centre to themselves, which would give them away."""
    for _ in range(_REFITS):
        centres, groups = kmeans(points, k, _STARTS, rng)
        counts = np.bincount(groups, minlength=k)
        usual = counts[groups] >= fewest
        if usual.all() or usual.sum() < k * fewest:
            break
        points = points[usual]
    if counts.max() < fewest:
        return _centres(points, max(k // 2, 1), min(fewest, len(usual)), rng)
    return centres[counts >= fewest], counts[counts >= fewest]


def _chosen_k(points: Any, rng: np.random.Generator) -> tuple[int, tuple[str, ...]]:
    products, merits = dense(points @ points.T), {}
    distances = np.sqrt((products.diagonal() + products.diagonal()[:, None] - 2 * products).clip(0))
    for k in range(2, min(_TRIAL_GROUPS, len(distances) // 2) + 1):
        members = kmeans(points, k, _TRIAL_STARTS, rng)[1][:, None] == np.arange(k)
        if (shares := members.mean(axis=0)).all():
            # A few outliers against all the rest have a fine silhouette, and tell nothing.
            merits[k] = shares.max() <= _LARGEST_SHARE, silhouette(distances, members)
    if not merits:
        return 1, ("The training rows are too few or too much alike to part into groups.",)
    k = max(merits, key=merits.__getitem__)
    note = f"Of 2 to {max(merits)} groups, {k} had the best silhouette, {merits[k][1]:.2f}"
    if merits[k][1] < _WEAK_SILHOUETTE:
        note += ", which is low: the groups run into each other"
    return k, (f"{note}. --k sets another number.",)
