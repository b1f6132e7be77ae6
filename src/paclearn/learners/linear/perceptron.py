"""The perceptron learning algorithm (PLA), on dense or sparse rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.learners.linear import kernels
from paclearn.learners.linear.lanes import aligned_zeros

Matrix: TypeAlias = Any
"""A C-ordered array or a SciPy matrix of compressed sparse rows, in float32 or float64."""

UNLIMITED = 2**62
DEFAULT_UPDATES = 100_000
_VISITS_AT_ONCE = 2**20  # Python regains control this often, so Ctrl-C works.
_PATH_CELLS = 2**21


class Walk:
    """Weights that start at zero and move on each mistake: the state of PLA and of the pocket.

    A score of zero means class 0, and among many classes a tie goes to the first. A mistake adds
    y·x to the weights; with many classes it adds x to the label's and takes x from the answer's.

    Parameters
    ----------
    X : array or sparse matrix
        The rows, which are not copied.
    codes : array of int
        Each row's class, from 0.
    classes : int
        The number of classes.
    record : bool
        Whether to keep the `log` of updates.

    Attributes
    ----------
    weights : array
        One line for two classes, else one for each; the weight of x0 = 1 comes first. Write
        into it to start elsewhere.
    updates, visits : int
        The mistakes corrected and the rows looked at so far.
    halted : bool
        Whether the last `cycle` ended with a whole round free of mistakes.
    slack : float
        Scores this close count as tied.
    """

    def __init__(self, X: Matrix, codes: Ints, classes: int = 2, *, record: bool = False) -> None:
        self.X = X
        self.codes = np.ascontiguousarray(codes, dtype=np.int32)
        lines, padded = (classes if classes > 2 else 1), X.shape[1] // 8 * 8 + 8
        self._padded = aligned_zeros(lines * padded, first=1).reshape(lines, padded)
        self.weights: Final = self._padded[:, : X.shape[1] + 1]
        self._spare = aligned_zeros(padded)
        self.updates = self.visits = 0
        self.halted = False
        self.slack = 0.0
        self.cells = cells_of(X)
        self._logs = [np.empty((0, 2), np.int32)] if record else None

    def cycle(
        self,
        order: Ints | None = None,
        *,
        max_updates: int = UNLIMITED,
        max_visits: int = UNLIMITED,
    ) -> None:
        """Go round the rows in ``order`` (by default their own) until none is wrong.

        It also stops before `updates` would pass ``max_updates``, or `visits` ``max_visits``.
        """
        order = np.arange(len(self.codes), dtype=np.int32) if order is None else order
        order = order.astype(np.int32, copy=False)
        clean = place = 0
        while clean < len(order) and self.visits < max_visits:
            visits = min(max_visits - self.visits, _VISITS_AT_ONCE)
            log = np.empty((min(max_updates - self.updates, visits), 2), np.int32)
            state = (self._padded, self._spare, self.slack)
            visited, updates, clean, finite = kernels.correct_mistakes(
                *self.cells, self.codes, *state, order, place, clean, visits, log
            )
            if not finite:
                raise InputError(
                    "The rows hold NaN, infinity or numbers so large that a score overflows. "
                    "Fill in the blanks, or rescale the columns."
                )
            place = (place + visited) % len(order)
            self.visits += visited
            self.updates += updates
            if self._logs is not None:
                self._logs.append(log[:updates].copy())
            if visited < visits:
                break
        self.halted = clean >= len(order)

    def shuffled(self, rng: np.random.Generator, *, max_updates: int, max_visits: int) -> None:
        """Like `cycle`, but in a new random order on each pass."""
        rows = len(self.codes)
        order, draws = np.arange(rows, dtype=np.int32), np.empty(rows)
        while not self.halted and self.visits < max_visits:
            kernels.shuffle(order, rng.random(out=draws))
            end = min(self.visits + rows, max_visits)
            self.cycle(order, max_updates=max_updates, max_visits=end)
            if self.visits < end:
                break

    @property
    def default_visits(self) -> int:
        """The rows to visit when no cap is given, since late updates can take a pass each."""
        cells = len(self.weights) * (len(self.cells[0]) // len(self.codes) + 1)
        return max(10**9 // (cells + 16), 100 * len(self.codes))

    @property
    def log(self) -> Ints:
        """For each recorded update, its row and the wrong class that the row was given."""
        if self._logs is None:
            raise ValueError("this walk was made without record=True")
        return np.concatenate(self._logs)

    def path(self, batch: int = 256) -> Iterator[Floats]:
        """Yield the weights after each recorded update, up to ``batch`` of them at a time."""
        weights, log = np.zeros(self.weights.shape), self.log
        batch = max(min(batch, _PATH_CELLS // weights.size), 1)
        for first in range(0, len(log), batch):
            steps = log[first : first + batch]
            path = np.empty((len(steps), *weights.shape))
            kernels.replay(*self.cells, self.codes, weights, steps, path)
            yield path


@dataclass(frozen=True, eq=False)
class Trace:
    """The two quantities of Novikoff's proof, after each update.

    For a separator of margin gamma and rows within radius R, update t leaves an ``alignment`` of
    at least t·gamma and a ``squared_norm`` of at most t·R². The first cannot exceed the root of
    the second, so t is at most (R/gamma)².
    """

    rows: Ints
    alignment: Floats
    squared_norm: Floats


def run_pla(
    X: Matrix,
    codes: Ints,
    classes: int = 2,
    *,
    order: Ints | None = None,
    max_updates: int = DEFAULT_UPDATES,
) -> Walk:
    """Run PLA round the rows, carrying on after each mistake, and record its updates.

    >>> walk = run_pla(np.array([[1.0], [3.0]]), np.array([0, 1]))
    >>> walk.halted, walk.weights.tolist(), walk.log[:, 0].tolist()
    (True, [[-1.0, 1.0]], [1, 0, 0])
    """
    walk = Walk(X, codes, classes, record=True)
    walk.cycle(order, max_updates=max_updates)
    return walk


def trace(walk: Walk, separator: Floats) -> Trace:
    """Measure a recorded walk against weights that make no mistakes, of any length."""
    unit = np.ravel(separator) / np.linalg.norm(separator)
    alignments: list[Floats] = [np.empty(0)]
    norms: list[Floats] = [np.empty(0)]
    for path in walk.path():
        flat = path.reshape(len(path), -1)
        alignments.append(flat @ unit)
        norms.append(np.square(flat).sum(axis=1))
    return Trace(walk.log[:, 0], np.concatenate(alignments), np.concatenate(norms))


def cells_of(X: Matrix) -> tuple[Floats, Ints | None, Ints | None]:
    """Return a matrix in the form that the kernels take."""
    dense = isinstance(X, np.ndarray)
    arrays = [X.reshape(-1)] if dense else [X.data, X.indices, X.indptr]
    views = [np.ascontiguousarray(array).view() for array in arrays]
    for view in views:  # Numba would otherwise compile once more for read-only input.
        view.setflags(write=False)
    return (views[0], None, None) if dense else (views[0], views[1], views[2])


def dense_rows(X: Matrix, rows: Ints) -> Floats:
    """Return some rows as a float64 array."""
    return np.asarray(X[rows] if isinstance(X, np.ndarray) else X[rows].toarray(), np.float64)


def scores_of(X: Matrix, weights: Floats) -> Floats:
    """Return each row's score under each line of weights."""
    scores: Floats = X @ weights[:, 1:].T + weights[:, 0]
    return scores


def answers_of(scores: Floats, slack: float = 0.0) -> Ints:
    """Return the class that each row's scores pick."""
    if scores.shape[1] == 1:
        return (scores[:, 0] > slack).astype(np.intp)
    answers: Ints = (scores + slack >= scores.max(axis=1, keepdims=True)).argmax(axis=1)
    return answers
