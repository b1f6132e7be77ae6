"""The perceptron learning algorithm (PLA) and the pocket algorithm, on dense or sparse rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.learners.linear import kernels
from paclearn.learners.linear.kernels import PANEL
from paclearn.learners.linear.lanes import aligned_zeros

Matrix: TypeAlias = Any
"""A C-ordered array or a SciPy matrix of compressed sparse rows, in float32 or float64."""

UNLIMITED = 2**62
DEFAULT_UPDATES, POCKET_UPDATES = 100_000, 2_000
_VISITS_AT_ONCE = 2**20  # Python regains control this often, so Ctrl-C works.
_PATH_CELLS, _ROWS_AT_ONCE = 2**21, 64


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
        self.weights: Final = np.zeros((classes if classes > 2 else 1, X.shape[1] + 1))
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
            state = (self.weights, len(self.weights) > 1 or None, self.slack)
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
    flats = (path.reshape(len(path), -1) for path in walk.path())
    parts = [np.array([flat @ unit, np.square(flat).sum(axis=1)]) for flat in flats]
    return Trace(walk.log[:, 0], *np.hstack([np.empty((2, 0)), *parts]))


@dataclass(frozen=True, eq=False)
class Pocketed:
    """The first of the best weights, the price of their mistakes, and the walk that found them."""

    weights: Floats
    mistakes: float
    walk: Walk


def run_pocket(
    X: Matrix,
    codes: Ints,
    classes: int = 2,
    *,
    max_updates: int,
    rng: np.random.Generator | None = None,
    prices: Floats | None = None,
) -> Pocketed:
    """Make up to ``max_updates`` updates, and return the weights with the fewest mistakes.

    With ``rng`` each update is on a random mistake; without, on the next in the rows' order.
    ``prices`` gives the cost of a mistake on each row, and dear rows are drawn more often.

    The updates do not depend on the pocket. So they are made first, and the weights along the path
    are then judged many at a time, on the hardest rows first, until they fall behind the pocket.
    """
    walk = Walk(X, codes, classes, record=True)
    if rng is None:
        walk.cycle(max_updates=max_updates)
    else:
        chances = prices / prices.sum() if prices is not None and np.ptp(prices) else None
        # The first mistake among independent draws, or in a fresh permutation, is a random one.
        while (before := walk.updates) < max_updates and not walk.halted:
            draws = rng.choice(len(codes), min(8 * (max_updates - before) + 256, 2**16), p=chances)
            walk.cycle(draws, max_updates=max_updates, max_visits=walk.visits + len(draws))
            if walk.updates == before:
                walk.cycle(rng.permutation(len(codes)), max_updates=before + 1)
    if walk.halted:
        return Pocketed(walk.weights, 0.0, walk)
    prices = np.ones(len(codes)) if prices is None else prices
    best, fewest = np.zeros(walk.weights.shape), float(prices[walk.codes != 0].sum())
    rows, hardness = np.arange(len(codes)), np.zeros(len(codes))
    offsets = walk.cells[2]
    room = _ROWS_AT_ONCE * int(X.shape[1] if offsets is None else np.diff(offsets).max()) + 1
    spare = np.empty(room), np.empty(room, int), np.empty(_ROWS_AT_ONCE, int)
    for path in walk.path():
        numbers, seats = np.arange(len(path)), -(-len(path) // PANEL) * PANEL
        panels = aligned_zeros(seats * best.size).reshape(-1, *best.shape, PANEL)
        panels[numbers // PANEL, :, :, numbers % PANEL] = path
        candidates = panels, numbers, (totals := np.zeros(seats))
        labelled = walk.codes, prices, hardness
        left = kernels.judge(*walk.cells, labelled, rows, candidates, fewest, spare)
        if left:
            fewest, first = min(zip(totals[:left].tolist(), numbers.tolist(), strict=False))
            best = path[first].copy()
        if len(hardness):
            rows, hardness = np.argsort(-hardness, kind="stable"), hardness[:0]
    return Pocketed(best, fewest, walk)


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
