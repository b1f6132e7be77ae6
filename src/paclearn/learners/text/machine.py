"""Fitting one line of weights for each class to fragments and ordinary columns."""

from typing import NamedTuple

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.features.fragments import Matches
from paclearn.learners.text import kernels
from paclearn.tables import Labels

_MOST_PASSES = 40
_TOLERANCE = 0.05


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
    contrasts : array
        For each line, how much commoner each fragment is in its class than in the others.
    """

    def __init__(self, design: Design, y: Labels, rows: Ints) -> None:
        text, lengths, dense = design
        self._matrix = (text.found, text.ends, dense)
        self._rows = rows
        classes = np.arange(len(y.names))[int(len(y.names) == 2) :]
        # Rows are scaled to one length, which leaves the sign of a score as it is. A long text
        # would otherwise count for more than a short one.
        sizes = np.diff(text.ends)
        scales = np.sqrt((sizes[rows].mean() + 5) / (sizes + 5))
        self._signs = np.where(y.codes == classes[:, None], scales, -scales)
        self._duals = np.zeros(self._signs.shape)
        self.weights = np.zeros((len(classes), text.width + dense.shape[1]))

        codes = np.full(len(y), len(y.names))
        codes[rows] = y.codes[rows]
        cells = np.repeat(codes * text.width, sizes) + text.found
        counts = np.bincount(cells, minlength=(len(y.names) + 1) * text.width)
        counts = counts.reshape(len(y.names) + 1, text.width)[:-1]
        inside, outside = counts[classes] + 1.0, counts.sum(axis=0) - counts[classes] + 1.0
        # A fragment may weigh more the more one-sided it is, as naive Bayes measures that.
        odds = inside / inside.sum(axis=1)[:, None] / outside * outside.sum(axis=1)[:, None]
        # Long fragments overlap more of their neighbours, which say much the same.
        spreads = (np.abs(np.log(odds)) + 0.05) / np.minimum(lengths, 4)
        self._spreads = spreads / np.maximum(spreads @ counts.sum(axis=0) / len(rows), 1)[:, None]
        squares = np.square(dense).sum(axis=1)
        self._norms = [(text.totals(line) + squares) * scales**2 for line in self._spreads]
        members = y.take(rows).counts[classes, None]
        self.contrasts = (inside - 1) / (members + 1) - (outside - 1) / (len(rows) - members + 1)
        self._softness = y.weights[rows].mean() / y.weights

    def fit(self, firmness: float, rng: np.random.Generator) -> None:
        """Minimise the squared hinge loss, times ``firmness``, plus the prior's penalty."""
        softness = self._softness / (2 * firmness)
        for line, duals in enumerate(self._duals):
            problem = (*self._matrix, self._spreads[line], self._norms[line], self._signs[line])
            for turn in range(_MOST_PASSES):
                # Rows well beyond the margin seldom come back, so most passes leave them out.
                rows = self._rows[duals[self._rows] > 0] if turn % 3 else self._rows
                order = rng.permutation(rows)
                unsettled = kernels.descend(*problem, softness, order, duals, self.weights[line])
                if turn % 3 == 0 and unsettled <= _TOLERANCE**2 * np.count_nonzero(duals):
                    break

    def leads(self, rows: Ints, codes: Ints) -> Floats:
        """How far the class of each of these rows is ahead of its nearest rival."""
        scores = np.zeros(self._signs.shape)
        for weights, line in zip(self.weights, scores, strict=True):
            kernels.score_rows(*self._matrix, weights, rows, line)
        scores = np.vstack([-scores, scores])[:, rows] if len(scores) == 1 else scores[:, rows]
        own = scores[codes[rows], np.arange(len(rows))]
        scores[codes[rows], np.arange(len(rows))] = -np.inf
        leads: Floats = (own - scores.max(axis=0)) / 2
        return leads
