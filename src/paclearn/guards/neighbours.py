"""Finding near copies and interpolated rows, from the nearest neighbours of a few rows."""

from math import isqrt, sqrt
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Array, Floats, Ints
from paclearn.guards.cells import Cells
from paclearn.guards.doubts import GENUINE, Doubt
from paclearn.learners.threads import one_blas_thread
from paclearn.wording import percent

_FEWEST_ROWS, _PILOT = 60, 32
_MOST_CELLS, _MOST_COLUMNS, _MOST_DISTANCES = 6_000_000, 40, 2_000_000
_MOST_NEIGHBOURS, _ON_A_LINE = 120, 12
# How many times farther the next neighbour is, at the edge of a cluster and of a tight one.
_GAP, _WIDE_GAP = 1.5, 8.0
_SURPRISE = 5
_INFLATION = 1.65


class _Axis(NamedTuple):
    """A column of numbers, its scale, its least ``step`` on that, and whether gaps could show."""

    values: Floats
    centre: float
    spread: float
    step: float
    fine: bool

    def scaled(self, rows: Ints | slice) -> Floats:
        """Some rows on the common scale, with a blank or a wild value at the centre."""
        with np.errstate(all="ignore"):
            points = (self.values[rows] - self.centre) / self.spread
        points[~(abs(points) < 1e6)] = 0
        return points


def find_made_up_rows(cells: Cells) -> Doubt | None:
    """Look for rows that were made from other rows, by adding noise or by interpolating."""
    n, axes = len(cells), _axes(cells)
    if n < _FEWEST_ROWS or not (fine := sum(one.fine for one in axes)):
        return None
    rng = np.random.default_rng(0)
    probes = rng.permutation(n)[:128] if n < 10_000 else rng.choice(n, 64, replace=False)
    may_line_up = cells.target is not None and len(axes) > 1
    # Clusters that matter are so common that a few probes all but never miss them.
    if not may_line_up and _gaps(_around(axes, probes[:_PILOT])[1], fine, n)[2] < 0.25:
        return None
    nearest, distances, offsets = _around(axes, probes)
    lined = _interpolated(cells, probes, offsets, axes) if may_line_up else None
    return lined or _clustered(cells, probes, nearest, *_gaps(distances, fine, n))


def _axes(cells: Cells) -> list[_Axis]:
    most, axes = min(max(_MOST_CELLS // max(len(cells), 1), 6), _MOST_COLUMNS), list[_Axis]()
    for name in cells.inputs:
        if len(axes) < most and cells.table.kind(name) == "number":
            values = cells.table.loosely(name)
            some = values[:: len(values) // 1000 + 1]
            some = some[abs(some) < 1e150]
            if len(some) and (spread := float(some.std())):
                steps = np.diff(np.sort(some))
                fine = np.count_nonzero(steps) >= min(30, len(some) / 2)
                step = steps[steps > 0].min(initial=spread) / spread
                axes.append(_Axis(values, float(some.mean()), spread, step, bool(fine)))
    return axes


def _around(axes: list[_Axis], probes: Ints) -> tuple[Ints, Floats, Floats]:
    """Each probe's neighbours and their distances, in order; and the offsets of the first few."""
    nearest = _nearest(axes, probes, min(len(axes[0].values) // 4, _MOST_NEIGHBOURS))
    offsets = np.array([one.scaled(nearest) - one.scaled(probes)[:, None] for one in axes])
    distances = np.sqrt(np.einsum("cpk,cpk->pk", offsets, offsets))
    distances[distances == 0] = np.inf  # Exact repeats have a guard of their own, and sort last.
    order = np.argsort(distances)
    closest = np.stack([_picked(one, order[:, :_ON_A_LINE]) for one in offsets], axis=2)
    return _picked(nearest, order), _picked(distances, order), closest


@one_blas_thread()
def _nearest(axes: list[_Axis], probes: Ints, count: int) -> Ints:
    """The rows nearest to each probe, in any order.

    The rows are dealt into hands. The nearest all lie in the ``count`` hands that come closest, so
    only those are searched.
    """
    n = len(axes[0].values)
    size = isqrt(n // count)
    hands = -(-n // size)
    points = np.zeros((len(axes) + 1, size * hands), np.float32)
    for place, axis in enumerate(axes):
        points[place, :n] = axis.scaled(slice(None))
    points[-1] = np.einsum("cn,cn->n", points, points) / 2
    points[-1, n:] = 1e30
    towards = np.column_stack([-points[:-1, probes].T, np.ones(len(probes), np.float32)])
    nearest = []
    for some in np.array_split(towards, min(len(probes) * n // _MOST_DISTANCES + 1, len(probes))):
        far = some @ points  # Half the squared distance, less what is the same for all rows.
        closest = np.argpartition(far.reshape(-1, size, hands).min(axis=1), count - 1)[:, :count]
        rows = np.hstack([closest + hands * turn for turn in range(size)])
        nearest.append(_picked(rows, np.argpartition(_picked(far, rows), count - 1)[:, :count]))
    return np.vstack(nearest)


def _picked(values: Array, places: Ints) -> Array:
    """`np.take_along_axis` within each row, but several times as fast."""
    return np.asarray(values.take(places + values.shape[1] * np.arange(len(values))[:, None]))


def _interpolated(cells: Cells, probes: Ints, ways: Floats, axes: list[_Axis]) -> Doubt | None:
    """Whether, in one class alone, many rows lie on a line with two of their neighbours."""
    products = ways @ ways.transpose(0, 2, 1)
    one = np.einsum("pkk->pk", products)[:, :, None]
    other = one.transpose(0, 2, 1)
    third = one + other - 2 * products
    # The squared sine of the widest angle in the triangle of a row and two of its neighbours.
    longest = np.maximum(np.maximum(one, other), third)
    with np.errstate(all="ignore"):
        bends = (one * other - products**2) * longest / (one * other * third)
    # Chance lines rows up more easily in fewer dimensions, and on the grid of rounded numbers.
    moved = np.count_nonzero(abs(ways) > [4.5 * axis.step for axis in axes], axis=2)
    straight = bends < np.array([-1, -1, 1e-7, 2e-4, 2e-3])[np.minimum(moved, 4), None]
    lined = (straight & (third > 1e-6 * longest)).any(axis=(1, 2))
    probed, target = cells.table.take(probes), str(cells.target)
    classes = probed.cell_codes(target)
    for code in np.unique(classes[lined]):
        own, rest = lined[classes == code], lined[classes != code]
        if own.sum() >= 6 and len(rest) >= 8 and own.mean() > max(0.2, 4 * rest.mean()):
            label = probed.texts(target).filter(classes == code)[0]
            return Doubt(
                f'About {percent(round(own.mean(), 1))} of the rows labelled "{label}" in '
                f"{cells.table.name} lie on a line between others, as after SMOTE. A model looks "
                "too good on rows that were made from those it learns from.",
                f"Give the rows from before oversampling, or add {GENUINE} if all are real.",
            )
    return None


def _gaps(distances: Floats, fine: int, n: int) -> tuple[Ints, Floats, float]:
    """How many others share each probe's cluster, if any; the gap round it; and their commonness.

    The commonness is 1 where clusters are more than real tables have.
    """
    jumps = np.where(np.isinf(distances), 0, distances)[:, 1:] / distances[:, :-1]
    # In d dimensions, chance leaves a jump of g after j neighbours one time in g ** (j * d).
    jumps *= jumps >= np.exp(_SURPRISE / min(fine, 6) / np.arange(1, distances.shape[1]))
    others, gaps = jumps.argmax(axis=1) + 1, jumps.max(axis=1)
    # A few large clusters are what classes look like.
    others *= gaps > np.where(20 * others < n, _GAP, _WIDE_GAP)
    # Real tables have some loose clusters. These must be distinct, or large, or nearly everywhere.
    distinct, large = np.mean((others > 0) & (gaps > 2.5)), np.mean(others > 7)
    return others, gaps, float(max(distinct / 0.33, large / 0.24, np.mean(others > 0) / 0.7))


def _clustered(
    cells: Cells, probes: Ints, nearest: Ints, others: Ints, gaps: Floats, commonness: float
) -> Doubt | None:
    """Whether many rows sit in small, tight clusters that also share their outcome."""
    if commonness < 1:
        return None
    inside, tight = others > 0, np.mean(gaps > _WIDE_GAP) > 0.6
    rows, places = np.unique(np.column_stack([probes, nearest])[inside], return_inverse=True)
    if (outcome := cells.take(rows).outcome) is not None:
        values = outcome[:, places]
        differences = ((values[:, :, 1:] - values[:, :, :1]) ** 2).sum(axis=0)
        beyond = np.arange(nearest.shape[1]) - others[inside, None]
        near = np.mean(differences, axis=1, where=beyond < 0)
        far = np.mean(differences, axis=1, where=(beyond >= 0) & (beyond < 40))
        # What clusters share beyond their surroundings, as a part of all that varies.
        gain = (far - near) / max(2 * outcome.var(axis=1).sum(), 1e-12)
        sure = gain.mean() > max(3 * gain.std() / sqrt(len(gain)), 0.15)
        inflates = sure and 1 + others.mean() * gain.mean() > _INFLATION
        if not inflates and not (tight and near.mean() < far.mean() / 3):
            return None
    elif not tight:
        return None
    return Doubt(
        f"The rows of {cells.table.name} come in tight clusters of about "
        f"{np.median(others[inside]) + 1:,.0f}, like near copies or repeated measurements. A model "
        "looks too good on rows that are nearly those it learns from.",
        "Say which rows belong together with --group (groups, for an estimator), or keep one row "
        f"of each cluster, or add {GENUINE} if each is a separate, independent case.",
    )
