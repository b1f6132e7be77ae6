"""Whether some linear rule makes no mistakes, with a proof either way.

Weights w make no mistakes when z·w > 0 for each z = y·(1, x). With many classes there is a z for
each row and each wrong class: (1, x) in the label's line and minus that in the rival's. By Gordan's
theorem, either such a w exists or a positive combination of some z is zero. Floating point searches
for one or the other, and `exact` checks what it finds.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.learners.descent import minimise
from paclearn.learners.linear import exact, kernels
from paclearn.learners.linear.margin_kernels import CONFLICT, SOLVED, TOLERANCE, satisfy
from paclearn.learners.linear.perceptron import UNLIMITED, Matrix, Walk, cells_of, dense_rows
from paclearn.wording import counted

WIDE = 128
"""With more rows and more weights than this, the largest margin costs far more than a plane."""

# With more weights, or more rows in a witness, a proof can take far longer than PLA did.
_EXPLAINED_WEIGHTS, _EXPLAINED_ROWS = 1000, 250


@dataclass(frozen=True, eq=False)
class Plane:
    """Weights of length 1 that are proved to make no mistakes.

    ``margin`` is at most the least z·w, and ``radius`` at least the length of the longest z.
    ``widest`` says that no other weights have a margin larger by one part in a million.
    """

    weights: Floats
    margin: float
    radius: float
    widest: bool

    @property
    def update_bound(self) -> int:
        """The most updates that PLA can make from zero, in any order (Novikoff 1962)."""
        return int((Fraction(self.radius) / Fraction(self.margin)) ** 2)


@dataclass(frozen=True)
class Witness:
    """Rows that are proved to defeat every linear rule.

    ``as_written`` says that the proof reads the numbers as the decimals that they print as.
    """

    rows: tuple[int, ...]
    as_written: bool


def separate(
    X: Matrix,
    codes: Ints,
    classes: int = 2,
    *,
    widest: bool | None = None,
    most_rows: int = UNLIMITED,
) -> Plane | Witness | None:
    """Find a separating plane, or a few rows that no plane splits; ``None`` is "undecided".

    A witness has at most d + 2 rows, or (k - 1)(d + 1) + 1 for k classes. ``widest`` asks for the
    largest margin, or for the first plane found; by default the largest unless the data is `WIDE`.
    It gives up on a witness of more than ``most_rows``, since checking takes their fourth power.

    >>> X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    >>> separate(X, np.array([0, 1, 1, 0])).rows
    (0, 1, 2, 3)
    >>> separate(X, np.array([0, 0, 0, 1])).update_bound
    51
    """
    problem = _Problem(
        X, np.ascontiguousarray(codes, np.int32), classes if classes > 2 else 1, most_rows
    )
    if widest is None:
        widest = min(len(codes), problem.lines * (X.shape[1] + 1)) <= WIDE
    # Whatever overflows fails its proof, and the next attempt rescales it.
    with np.errstate(all="ignore"):
        if not widest and (plane := problem.proven_plane(problem.any_plane(), np.inf)):
            return plane
        # The margin is that of the columns as they are. Where rounding defeats the search, any
        # shift and scale will do: first to suit the table, then the rows that it stuck on.
        found, stuck = _PlaneSearch(problem, np.zeros(X.shape[1]), np.ones(X.shape[1])).run(
            as_given=True
        )
        spaced = np.arange(0, len(codes), len(codes) * (X.shape[1] + 100) // 500_000 + 1)
        for attempt in range(4):
            if found is not None or len(stuck) > most_rows:
                return found
            rows = stuck if attempt and len(stuck) else np.union1d(stuck, spaced)
            found, stuck = _PlaneSearch(problem, *_frame(dense_rows(X, rows))).run()
            if found is None and attempt == 0:
                found = _witness_despite_rounding(problem, np.union1d(stuck, rows))
    return found


def _frame(cells: Floats) -> tuple[Floats, Floats]:
    """A centre and a scale for each column."""
    centre = np.sort(cells, axis=0)[len(cells) // 2]
    spread = np.abs(cells - centre).max(axis=0)
    return centre, np.where(spread > 0, spread, 1.0)


def _witness_despite_rounding(problem: "_Problem", rows: Ints) -> Witness | None:
    """Look again where one column is worked out from others, as centimetres from inches.

    Its rounding errors are a dimension that floating point cannot see, but in which a witness must
    cancel too. So they are magnified into columns of their own.
    """
    cells = dense_rows(problem.X, rows)
    _, scale = _frame(cells)
    if not (cells.size and np.isfinite(scale + 1 / scale).all()):
        return None
    _, sizes, axes = np.linalg.svd((cells - cells[0]) / scale, full_matrices=False)
    if not len(flat := axes[sizes < 1e-7 * sizes[0]]):
        return None
    cells = np.column_stack([cells, exact.residues(cells, (flat / scale).T)])
    widened = replace(problem, X=cells, codes=problem.codes[rows], added=len(flat))
    found, _ = _PlaneSearch(widened, *_frame(cells)).run()
    if not isinstance(found, Witness):
        return None
    return replace(found, rows=tuple(rows[list(found.rows)].tolist()))


def explain_cap(walk: Walk, cap: str, instead: str) -> str:
    """Say whether a walk that has not halted ever would, naming its cap and the alternative."""
    stopped = f"PLA stopped at its cap, after {counted(walk.updates, 'update')}."
    found = None
    if walk.weights.size <= _EXPLAINED_WEIGHTS:
        found = separate(walk.X, walk.codes, len(walk.weights), most_rows=_EXPLAINED_ROWS)
    if isinstance(found, Plane):
        return (
            f"{stopped} The training rows are separable, so it will halt within "
            f"{update_words(found.update_bound)}. Raise {cap}, or else use {instead}."
        )
    if isinstance(found, Witness):
        return (
            f"{stopped} The training rows are not separable: {len(found.rows)} of them already "
            f"defeat every linear rule. More updates would never help; use {instead}."
        )
    return (
        f"{stopped} No quick proof shows whether it would ever halt: `paclearn separable` tries "
        f"harder. Or use {instead}."
    )


def update_words(bound: int) -> str:
    """Write a bound on updates: in full, or if it is huge as the next power of ten."""
    return counted(bound, "update") if bound < 10**15 else f"10^{len(str(bound))} updates"


@dataclass(frozen=True, eq=False)
class _Problem:
    X: Matrix
    codes: Ints
    lines: int
    most_rows: int
    added: int = 0  # The last columns only guide the search; proofs leave them out.

    def vectors(self, cells: Floats, pairs: Ints) -> Floats:
        """The z of each pair of a row, whose cells are given, and a rival class."""
        labels, each = self.codes[pairs[:, 0]], np.arange(len(pairs))
        cells = np.column_stack([np.ones(len(cells)), cells])
        if self.lines == 1:
            cells[labels == 0] *= -1
            return cells
        vectors = np.zeros((len(pairs), self.lines, cells.shape[1]))
        vectors[each, labels], vectors[each, pairs[:, 1]] = cells, -cells
        return vectors.reshape(len(pairs), -1)

    def leads(
        self, weights: Floats, stride: int = 1, descent: Floats | None = None
    ) -> tuple[Floats, Ints]:
        """The leads and the rivals that `kernels.measure_leads` finds."""
        count = len(range(0, len(self.codes), stride))
        found = np.empty(count), np.empty(count, np.int32)
        kernels.measure_leads(*cells_of(self.X), self.codes, weights, stride, *found, descent)
        return found

    def any_plane(self) -> Floats:
        """Descend the squared hinge loss until no row is wrong, or give up."""
        sample = dense_rows(self.X, np.arange(0, len(self.codes), len(self.codes) // 200 + 1))
        centre, variance = sample.mean(axis=0), sample.var(axis=0)
        variance[variance == 0] = 1.0

        def objective(weights: Floats) -> tuple[float, Floats]:
            descent = np.zeros_like(weights)
            gaps = np.maximum(1 - self.leads(weights, 1, descent)[0], 0)
            return (0.0 if gaps.max() < 1 else gaps @ gaps / 2), -descent

        def standardise(gradient: Floats) -> Floats:
            slopes = (gradient[:, 1:] - gradient[:, :1] * centre) / variance
            step: Floats = np.column_stack([gradient[:, 0] - slopes @ centre, slopes])
            return step / len(self.codes)

        start = np.zeros((self.lines, len(centre) + 1))
        return minimise(objective, start, standardise, steps=300, tolerance=1e-3)

    def proven_plane(self, weights: Floats, ceiling: float) -> Plane | None:
        """Check weights; ``ceiling`` is a margin that none can exceed."""
        weights = weights / np.abs(weights).max()
        weights /= np.linalg.norm(weights)
        X, safety = self.X, 1 + (weights.size + 8) * np.finfo(float).eps
        dense = isinstance(X, np.ndarray)
        squares = np.einsum("ij,ij->i", X, X, dtype=float) if dense else X.power(2, float).sum(1)
        radius = float(np.sqrt(min(self.lines, 2) * (1 + squares.max())) * safety)
        margin = exact.proven_lead(X, self.codes, weights, self.leads(weights)[0], radius) / safety
        if not (margin > 0 and radius < np.inf):
            return None
        return Plane(weights, float(margin), radius, bool(margin >= ceiling * (1 - 1e-6)))

    def proven_witness(self, pairs: Ints, shares: Floats) -> Witness | None:
        """Check pairs whose z seem to cancel in these shares, first without the slightest."""
        cells = dense_rows(self.X, pairs[:, 0])
        vectors = self.vectors(cells[:, : cells.shape[1] - self.added], pairs)
        main = np.flatnonzero(shares > 1e-10 * shares.max())
        for chosen in [main] if len(main) == len(pairs) else [main, np.arange(len(pairs))]:
            if len(chosen) > self.most_rows:
                break
            for read in (exact.as_stored, exact.as_written):
                if (used := exact.cancelling(vectors[chosen], read)) is not None:
                    rows = np.unique(pairs[chosen[used], 0])
                    return Witness(tuple(rows.tolist()), read is exact.as_written)
        return None


class _PlaneSearch:
    """The widest plane for a working set of rows, which takes in those that the plane fails."""

    def __init__(self, problem: _Problem, centre: Floats, scale: Floats) -> None:
        self.problem, self.centre, self.scale = problem, centre, scale
        size = problem.lines * (len(centre) + 1)
        rank = min(size, problem.lines * len(problem.codes))
        self.w = np.zeros(size)
        self.basis, self.triangle = np.zeros((rank, size)), np.zeros((rank, rank))
        self.forces = np.zeros(rank + 1)
        self.pairs: Ints = np.empty((0, 2), np.intp)
        self.vectors = np.empty((0, size))

    def run(self, *, as_given: bool = False) -> tuple[Plane | Witness | None, Ints]:
        """Return what was proved, and the rows that the search ended on."""
        rows, outcome = len(self.problem.codes), SOLVED
        fewest, steps_left = 2 * len(self.basis) + 64, 100 * len(self.basis) + 2000
        # Samples of the rows are quick to scan, and leave little to mend in the whole.
        strides = [stride for stride in (4096, 256, 16) if rows // stride >= fewest]
        for stride in [*strides, 1]:
            batch = fewest + min(rows // stride // 32, 2**17 // len(self.w))
            while outcome == SOLVED and len(pairs := self._failing(stride, batch)):
                outcome, steps = self._take_in(pairs, steps_left)
                steps_left -= steps
                if not steps:
                    break
        forces = self.forces[: len(self.pairs)]
        if outcome == CONFLICT:
            shares = forces * np.linalg.norm(self.vectors, axis=1)
            return self.problem.proven_witness(self.pairs, shares), self.pairs[:, 0]
        # No margin exceeds the length of an average of the z.
        ceiling = np.linalg.norm(forces @ self.vectors) / forces.sum() if as_given else np.inf
        return self.problem.proven_plane(self._weights(), float(ceiling)), self.pairs[:, 0]

    def _weights(self) -> Floats:
        lines = self.w.reshape(self.problem.lines, -1)
        slopes = lines[:, 1:] / self.scale
        return np.column_stack([lines[:, 0] - slopes @ self.centre, slopes])

    def _failing(self, stride: int, batch: int) -> Ints:
        """The rows with the least leads and their rivals, or none if every lead is enough."""
        codes = self.problem.codes
        if not self.w.any():
            rows = np.arange(0, len(codes), len(codes) // batch + 1)
            return np.column_stack([rows, codes[rows] == 0])
        leads, rivals = self.problem.leads(self._weights(), stride)
        if not leads.min() < 1 - TOLERANCE:
            return self.pairs[:0]
        # Rows that pass narrowly come too, since the next plane is likely to fail them.
        near = np.argpartition(leads, min(batch, len(leads) - 1))[:batch]
        return np.column_stack([near * stride, rivals[near]])

    def _take_in(self, pairs: Ints, max_steps: int) -> tuple[int, int]:
        keys = np.array([self.problem.lines + 1, 1])
        pairs = pairs[~np.isin(pairs @ keys, self.pairs @ keys, kind="sort")]
        cells = (dense_rows(self.problem.X, pairs[:, 0]) - self.centre) / self.scale
        vectors = np.vstack([self.vectors, self.problem.vectors(cells, pairs)])
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        active = np.arange(len(self.forces))
        state = (self.w, self.basis, self.triangle, self.forces), active, len(self.pairs)
        spare = np.zeros((4, max(vectors.shape)))
        outcome, count, steps = satisfy(vectors, lengths, *state, spare, max_steps)
        self.pairs = np.vstack([self.pairs, pairs])[active[:count]]
        self.vectors = vectors[active[:count]]
        return outcome, steps
