"""Fitting one line of weights for each class to fragments and ordinary columns."""

from typing import NamedTuple

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.features.fragments import Matches
from paclearn.learners.text import kernels
from paclearn.tables import Labels

_MOST_ROUNDS, _PASSES = 14, 3


class Design(NamedTuple):
    """Each row's fragments, the letters in each fragment, and a matrix of the other inputs."""

    text: Matches
    lengths: Ints
    dense: Floats

    def restricted(self, kept: Bools) -> "Design":
        """Empty all but some of the fragments and then the columns; their weights stay at zero."""
        found, ends, width = self.text
        stays = kept[found]
        text = Matches(found[stays], np.append(0, np.cumsum(stays))[ends], width)
        return Design(text, self.lengths, self.dense * kept[width:])


class Machine:
    """Support vector machines, one against the rest, on some of the rows.

    Each `fit` starts from the last, so a path of rising ``firmness`` costs little more than one.

    Attributes
    ----------
    weights : array
        One line for two classes, else one for each: the fragments, then the dense columns.
    """

    def __init__(self, design: Design, y: Labels, rows: Ints) -> None:
        (text, lengths, dense), y = design, y.take(rows)
        spans = np.column_stack([text.ends[rows], text.ends[rows + 1]])
        self._design, self._rows, self._matrix = design, rows, (text.found, spans, dense[rows])
        classes = np.arange(len(y.names))[int(len(y.names) == 2) :]
        # Rows are scaled to one length, which leaves the sign of a score as it is. A long text
        # would otherwise count for more than a short one.
        sizes = spans[:, 1] - spans[:, 0]
        scales = np.sqrt((sizes.mean() + 5) / (sizes + 5))
        self._signs = np.where(y.codes == classes[:, None], scales, -scales)
        self._duals = np.zeros(self._signs.shape)
        self._margins = np.zeros(self._signs.shape)
        self._softness = y.weights.mean() / y.weights
        self.weights = np.zeros((len(classes), text.width + dense.shape[1]))

        counts = np.zeros((len(y.names), text.width))
        kernels.tally(text.found, spans, y.codes.astype(np.int64), counts)
        self._tallies = inside, whole, _ = counts[classes], counts.sum(axis=0), y.counts[classes]
        inside, outside = inside + 1, whole + 1 - inside
        # A fragment may weigh more the more one-sided it is, as naive Bayes measures that.
        odds = inside / outside * (outside.sum(axis=1) / inside.sum(axis=1).clip(1))[:, None]
        # Long fragments overlap more of their neighbours, which say much the same.
        spreads = (np.abs(np.log(odds)) + 0.05) / np.minimum(lengths, 4)
        self._spreads = spreads / np.maximum(spreads @ whole / len(rows), 1)[:, None]
        squares = text.totals(self._spreads.T, rows).T + np.square(dense[rows]).sum(axis=1)
        self._norms = np.ascontiguousarray(squares * scales**2)

    def contrasts(self) -> Floats:
        """For each line, how much commoner each fragment is in its class than in the others."""
        inside, whole, members = self._tallies
        others = len(self._rows) - members
        return np.asarray(
            inside / (members[:, None] + 1) - (whole - inside) / (others[:, None] + 1)
        )

    def fit(self, firmness: float, rng: np.random.Generator, tolerance: float = 0.05) -> None:
        """Minimise the squared hinge loss, times ``firmness``, plus the prior's penalty.

        Each round scores all rows for all unsettled lines at once, which is far quicker than a
        pass, and the passes then visit only the rows inside a line's margin.
        """
        softness, lines = self._softness / (2 * firmness), list(range(len(self.weights)))
        for _ in range(_MOST_ROUNDS):
            lines = [line for line in lines if self._improved(line, softness, tolerance, rng)]
            if not lines:
                break
            self._margins[lines] = self._signs[lines] * self._scores(self._rows, lines).T

    def _improved(
        self, line: int, softness: Floats, tolerance: float, rng: np.random.Generator
    ) -> bool:
        duals = self._duals[line]
        gradients = self._margins[line] - 1 + softness * duals
        rows = np.flatnonzero((duals > 0) | (gradients < 0))
        if np.square(gradients[rows]).sum() <= tolerance**2 * len(rows):
            return False
        problem = (*self._matrix, self._spreads[line], self._norms[line], self._signs[line])
        for _ in range(_PASSES):
            kernels.descend(*problem, softness, rng.permutation(rows), duals, self.weights[line])
            rows = rows[duals[rows] > 0]
        return True

    def _scores(self, rows: Ints, lines: list[int] | slice) -> Floats:
        (text, _, dense), weights = self._design, self.weights[lines].T
        others = np.einsum("rc,cl->rl", dense[rows], weights[text.width :])
        return np.asarray(text.totals(weights[: text.width], rows) + others)

    def leads(self, rows: Ints, codes: Ints) -> Floats:
        """How far the class of each of these rows is ahead of its nearest rival."""
        scores, own = self._scores(rows, slice(None)), (np.arange(len(rows)), codes[rows])
        scores = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
        ahead, scores[own] = scores[own], -np.inf
        return np.asarray((ahead - scores.max(axis=1)) / 2)
