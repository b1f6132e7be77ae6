"""Spreading a few labels over a graph that joins each row to its nearest neighbours."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.features.scaling import Scaling
from paclearn.features.word_space import WordSpace

NEIGHBOURS = 10
_CARRY = 0.9  # The share of a label that each step passes on.
_STEPS = 30
_FARTHEST = 3.0  # In standard deviations, so that one wild column does not decide who is near.


@dataclass(frozen=True, eq=False)
class Graph:
    """Each row's links, scaled as in label spreading (Zhou and others, 2003)."""

    links: Any

    @classmethod
    def of(cls, inputs: Inputs) -> "Graph":
        """Link rows that are near in their scaled columns, and in their words."""
        n = len(inputs)
        distances = _squared_distances(inputs)
        np.fill_diagonal(distances, np.inf)
        count = min(NEIGHBOURS, n - 1)
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        # Rows that share nothing are all equally far, and none of them is a neighbour.
        farthest = np.where(np.isinf(distances), 0, distances).max(axis=1, keepdims=True)
        near = np.take_along_axis(distances, nearest, axis=1) < farthest
        links = csr_array((1.0 * near.ravel(), nearest.ravel(), count * np.arange(n + 1)), (n, n))
        links = links + links.T
        scale = diags_array(np.maximum(links.sum(axis=1), 1) ** -0.5)
        return cls(scale @ links @ scale)

    def spread(self, rows: Ints, codes: Ints, classes: int) -> Floats:
        """Return each class's share of what reaches each row from the labelled ``rows``."""
        seeds = np.zeros((self.links.shape[0], classes))
        seeds[rows, codes] = 1
        reached = seeds
        for _ in range(_STEPS):
            reached = _CARRY * (self.links @ reached) + seeds
        reached = reached + 1e-30 * seeds.sum(axis=0)  # A row out of reach gets the usual mix.
        shares: Floats = reached / reached.sum(axis=1, keepdims=True)
        return shares


def likeliest(shares: Floats, codes: Ints) -> Ints:
    """Give each row the class with its largest share."""
    guesses: Ints = shares.argmax(axis=1)
    return guesses


def proportioned(shares: Floats, codes: Ints) -> Ints:
    """The same, with each class's shares shifted until it is as common as among ``codes``."""
    classes = shares.shape[1]
    wanted = np.bincount(codes, minlength=classes) / len(codes)
    shifts, step = np.zeros(classes), 1.5 * float(shares.std())
    for _ in range(60):
        given = np.bincount(likeliest(shares + shifts, codes), minlength=classes) / len(shares)
        shifts, step = shifts + step * (wanted - given), 0.95 * step
    return likeliest(shares + shifts, codes)


def _squared_distances(inputs: Inputs) -> Floats:
    """Columns and text each put two typical rows at a squared distance of about two."""
    table, encoder = inputs.table, inputs.encoder
    distances = np.zeros((len(table), len(table)), dtype=np.float32)
    if filled := [one for one in encoder.features if not np.isnan(one.values(table)).all()]:
        points = Scaling.fit(filled, table).points(table).clip(-_FARTHEST, _FARTHEST)
        # On a grid of 1/64 the products are exact, whatever order the threads add them in.
        points = np.round(64 * points)
        lengths = np.square(points).sum(axis=1)
        distances += (lengths[:, None] + lengths - 2 * (points @ points.T)) / max(lengths.mean(), 1)
    if encoder.texts:
        with suppress(InputError):  # Texts with no word in common say nothing about nearness.
            words = WordSpace.fit(encoder.texts, table).points(table)
            distances += 2 - 2 * (words @ words.T).toarray()
    return distances
