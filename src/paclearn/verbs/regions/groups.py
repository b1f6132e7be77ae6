"""Putting each row in the group of the nearest centre."""

from typing import Any

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats
from paclearn.features.base import Category
from paclearn.features.scaling import Scaling
from paclearn.features.word_space import WordSpace
from paclearn.model.region import DECIMALS, Region, profile
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.wording import listed, number, percent, quoted

_MOST_REASONS = 3


class Groups(Stored, Region, frozen=True, tag="groups"):
    """Centres in a space, with the share of the training rows that each had, largest first.

    A row is near if it is no further than ``cut`` from its centre.
    """

    space: Scaling | WordSpace
    centres: Floats
    shares: tuple[float, ...]
    cut: float = 0.0

    @property
    def kind(self) -> str:
        return "k-means"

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
        distances: Floats = np.sqrt(np.maximum(squares, 0))
        return distances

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
        points: Any = self.space.points(table)
        nearest = np.argsort(self.distances(table), axis=1, kind="stable")[:, :2].tolist()
        if isinstance(self.space, WordSpace):
            names = [word.strip() for word in self.space.words]
        else:
            names = [feature.name for feature in self.space.features]
            starts = [block.start for _, block in self.space.blocks()]
        reasons = []
        for row, (own, rival) in enumerate(nearest):
            here, there = self.centres[own], self.centres[rival]
            if isinstance(self.space, WordSpace):
                held = slice(*points.indptr[row : row + 2])
                axes = points.indices[held]
                leads = points.data[held] * (here[axes] - there[axes])
            else:
                axes = np.arange(len(names))
                leads = np.add.reduceat(
                    (points[row] - there) ** 2 - (points[row] - here) ** 2, starts
                )
            best = np.argsort(-leads, kind="stable")[:_MOST_REASONS]
            why = ", ".join(names[axes[at]] for at in best if leads[at] > 0)
            reasons.append(f"nearer than group {rival + 1}" + (f" by: {why}" if why else ""))
        return reasons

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
