"""Fitting one line of weights for each class to fragments and ordinary columns."""

from typing import NamedTuple

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.features.fragments import Matches
from paclearn.learners.text import kernels
from paclearn.tables import Labels

_MOST_ROUNDS, _PASSES = 14, 3


class Design(NamedTuple):
    """Each row's fragments, its other inputs, and its price; see `_spreads` for ``overlaps``."""

    text: Matches
    overlaps: Ints
    dense: Floats
    prices: Floats


class Machine:
    """Support vector machines, one against the rest, on some ``rows``.

    Each line of ``trains`` marks those that one set of machines learns from, so that folds are
    fitted together. Each `fit` starts from the last, so a rising ``firmness`` costs little.

    Attributes
    ----------
    weights : array
        For each set, a line for each class, or one for two: the fragments, then the dense columns.
    scores : array
        What each line gives each of the rows.
    """

    def __init__(self, design: Design, y: Labels, rows: Ints, trains: Bools) -> None:
        (text, overlaps, dense, prices), codes = design, y.codes[rows]
        spans = np.column_stack([text.ends[rows], text.ends[rows + 1]])
        self._text, self._rows, self._matrix = text, rows, (text.found, spans, dense[rows])
        self._softness = 1 / np.maximum(prices[rows], 1e-12)
        classes = np.arange(len(y.names))[int(len(y.names) == 2) :]
        spreads = np.vstack(
            [
                _spreads(text.tallies(rows[own], codes[own], len(y.names)), overlaps, own.sum())
                for own in trains
            ]
        )
        # Rows are scaled to one length, which leaves the sign of a score as it is. A long text
        # would otherwise count for more than a short one.
        sizes = spans[:, 1] - spans[:, 0]
        scales = np.sqrt((sizes.mean() + 5) / (sizes + 5))
        signs = np.where(codes == classes[:, None], scales, -scales)
        signs = np.vstack([signs * own for own in trains])
        squares = text.totals(spreads.T, rows).T + np.square(dense[rows]).sum(axis=1)
        self._terms = spreads, signs, np.ascontiguousarray(squares * scales**2)
        self._duals, self.scores = np.zeros((2, *signs.shape))
        self.weights = np.zeros((len(signs), text.width + dense.shape[1]))

    def fit(self, firmness: float, rng: np.random.Generator, tolerance: float = 0.05) -> None:
        """Minimise the squared hinge loss, times ``firmness``, plus the prior's penalty.

        Each round scores all rows for all unsettled lines at once, which is far quicker than a
        pass, and the passes then visit only the rows inside a line's margin.
        """
        problem = self._matrix, self._terms, self._softness / (2 * firmness), tolerance
        state, width = (self.scores, self._duals, self.weights), self._text.width
        unsettled, inside = np.ones(len(self.weights), bool), np.empty(len(self._rows), bool)
        order = np.concatenate([rng.permutation(len(inside)) for _ in range(_PASSES)])
        for _ in range(_MOST_ROUNDS):
            kernels.descend(*problem, order, state, inside, unsettled)
            if not unsettled.any():
                break
            weights = self.weights[unsettled]
            others = np.einsum("lc,rc->lr", weights[:, width:], self._matrix[2])
            self.scores[unsettled] = self._text.totals(weights[:, :width].T, self._rows).T + others


def _spreads(counts: Floats, overlaps: Ints, rows: int) -> Floats:
    """The prior variance of each line's weights, from the rows of each class with each fragment.

    It is shared among the neighbours that a fragment ``overlaps``, which say much the same.
    """
    whole, inside = counts.sum(axis=0), counts[int(len(counts) == 2) :] + 1
    outside = whole + 2 - inside
    # A fragment may weigh more the more one-sided it is, as naive Bayes measures that.
    odds = inside / outside * (outside.sum(axis=1) / inside.sum(axis=1).clip(1))[:, None]
    spreads = (np.abs(np.log(odds)) + 0.05) / overlaps
    spreads /= np.maximum((spreads * whole).sum(axis=1) / rows, 1)[:, None]
    return np.asarray(spreads)
