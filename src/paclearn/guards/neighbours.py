"""Finding near copies and interpolated rows, from the nearest neighbours of a few rows."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.guards.cells import Cells
from paclearn.guards.doubts import GENUINE, Doubt
from paclearn.wording import percent

_FEWEST_ROWS = 60
_MOST_CELLS, _MOST_COLUMNS = 6_000_000, 40
_BLOCK, _SLAB = 8192, 150_000
_MOST_NEIGHBOURS, _ON_A_LINE = 120, 12
# How many times farther the next neighbour is, at the edge of a cluster and of a tight one.
_GAP, _WIDE_GAP = 1.5, 8.0
_SURPRISE = 5
_INFLATION = 1.65


def find_made_up_rows(cells: Cells) -> Doubt | None:
    """Look for rows that were made from other rows, by adding noise or by interpolating."""
    n, columns = len(cells), _columns(cells)
    if n < _FEWEST_ROWS or not (fine := sum(one.fine for one in columns)):
        return None
    rows: Ints = np.arange(n)
    whole = (one.values for one in columns if one.fine and np.isnan(one.values).mean() < 0.5)
    # A slab keeps rows with their neighbours, as a random sample would not.
    if n > 2 * _SLAB and (axis := next(whole, None)) is not None:
        aside = abs(axis - np.nanmedian(axis[:: n // 1000]))
        inner, outer = np.nanquantile(aside[:: n // 10_000], [_SLAB / n / 5, _SLAB / n])
        slab = np.flatnonzero(aside <= outer)
        cells, rows = cells.take(slab), np.flatnonzero(aside[slab] <= inner)
        columns = [one._replace(values=one.values[slab]) for one in columns]
    probes = np.random.default_rng(0).permutation(rows)[: 128 if n < 10_000 else 64]
    nearest = _nearest(columns, probes, min(len(cells) // 4, _MOST_NEIGHBOURS))
    offsets = _points(columns, nearest) - _points(columns, probes[:, None])
    distances = np.sqrt(np.einsum("cpk,cpk->pk", offsets, offsets))
    distances[distances == 0] = np.nan  # Exact repeats have a guard of their own, and sort last.
    order = np.argsort(distances, axis=1)
    nearest, distances = np.take_along_axis(nearest, order, 1), np.sort(distances, axis=1)
    closest = np.take_along_axis(offsets, order[None, :, :_ON_A_LINE], 2)
    lined = _interpolated(cells, probes, closest, np.array([one.step for one in columns]))
    return lined or _clustered(cells, probes, nearest, distances, fine)


class _Axis(NamedTuple):
    """A column of numbers, its scale, its least ``step`` on that, and whether gaps could show."""

    values: Floats
    centre: float
    spread: float
    step: float
    fine: bool


def _columns(cells: Cells) -> list[_Axis]:
    most, columns = min(max(_MOST_CELLS // max(len(cells), 1), 6), _MOST_COLUMNS), list[_Axis]()
    for name in (one for one in cells.inputs if cells.table.kind(one) == "number"):
        if len(columns) < most and (values := cells.numbers(name)) is not None:
            some = values[:: len(values) // 1000 + 1]
            some = some[abs(some) < 1e150]
            if len(some) and (spread := float(some.std())):
                steps = np.diff(np.unique(some))
                fine, step = len(steps) >= min(30, len(some) / 2), steps.min(initial=spread)
                columns.append(_Axis(values, float(some.mean()), spread, step / spread, fine))
    return columns


def _points(columns: list[_Axis], rows: Ints | slice) -> Floats:
    """Some rows on one scale, with a blank or a wild value at the centre."""
    with np.errstate(all="ignore"):
        points = np.array([(one.values[rows] - one.centre) / one.spread for one in columns])
    points[~(abs(points) < 1e6)] = 0
    return points


def _nearest(columns: list[_Axis], probes: Ints, count: int) -> Ints:
    """The rows nearest to each probe, in any order, from one pass over blocks of rows."""
    towards = np.vstack([-_points(columns, probes), np.ones(len(probes))], dtype=np.float32).T
    best = np.full((len(probes), count), np.inf, np.float32)
    nearest = np.zeros(best.shape, np.int64)
    for start in range(0, len(columns[0].values), _BLOCK):
        points = _points(columns, slice(start, start + _BLOCK))
        halves = np.einsum("cn,cn->n", points, points) / 2
        # Half the squared distance, but for what is the same for all of a probe's.
        far = towards @ np.vstack([points, halves], dtype=np.float32)
        rows = np.flatnonzero((far < best.max(axis=1, keepdims=True)).any(axis=0))
        best = np.hstack([best, far.take(rows, axis=1)])
        kept = np.argpartition(best, count - 1, axis=1)[:, :count]
        earlier = np.take_along_axis(nearest, kept.clip(max=count - 1), 1)
        nearest = np.where(
            kept < count, earlier, np.append(np.zeros(count, int), start + rows)[kept]
        )
        best = np.take_along_axis(best, kept, 1)
    return nearest


def _interpolated(cells: Cells, probes: Ints, offsets: Floats, steps: Floats) -> Doubt | None:
    """Whether, in one class alone, many rows lie on a line with two of their neighbours."""
    if cells.target is None or len(offsets) < 2:
        return None
    ways = offsets.transpose(1, 2, 0)
    products = ways @ ways.transpose(0, 2, 1)
    one = np.einsum("pkk->pk", products)[:, :, None]
    other = one.transpose(0, 2, 1)
    third = one + other - 2 * products
    # The squared sine of the widest angle in the triangle of a row and two of its neighbours.
    longest = np.maximum(np.maximum(one, other), third)
    with np.errstate(all="ignore"):
        bends = (one * other - products**2) * longest / (one * other * third)
    # Chance lines rows up more easily in fewer dimensions, and on the grid of rounded numbers.
    moved = np.minimum(np.count_nonzero(abs(ways) > 4.5 * steps, axis=2), 4)
    straight = bends < np.array([-1, -1, 1e-7, 2e-4, 2e-3])[moved, None]
    lined = (straight & (third > 1e-6 * longest)).any(axis=(1, 2))
    classes = cells.table.take(probes).cell_codes(cells.target)
    for code in np.unique(classes[lined]):
        own, rest = lined[classes == code], lined[classes != code]
        if own.sum() >= 6 and len(rest) >= 8 and own.mean() > max(0.2, 4 * rest.mean()):
            label = cells.table.take(probes[classes == code][:1]).texts(cells.target)[0]
            return Doubt(
                f'About {percent(round(own.mean(), 1))} of the rows labelled "{label}" in '
                f"{cells.table.name} lie on a line between others, as after SMOTE. A model looks "
                "too good on rows that were made from those it learns from.",
                f"Give the rows from before oversampling, or add {GENUINE} if all are real.",
            )
    return None


def _clustered(
    cells: Cells, probes: Ints, nearest: Ints, distances: Floats, fine: int
) -> Doubt | None:
    """Whether many rows sit in small, tight clusters that also share their outcome."""
    jumps = np.nan_to_num(distances[:, 1:] / distances[:, :-1])
    # In d dimensions, chance leaves a jump of g after j neighbours one time in g ** (j * d).
    jumps[jumps < np.exp(_SURPRISE / min(fine, 6) / np.arange(1, nearest.shape[1]))] = 0
    others, gaps = jumps.argmax(axis=1) + 1, jumps.max(axis=1)
    # A few large clusters are what classes look like.
    inside = gaps > np.where(20 * others < len(cells), _GAP, _WIDE_GAP)
    # Real tables have some loose clusters. These must be distinct, or large, or nearly everywhere.
    distinct, large = np.mean(inside & (gaps > 2.5)), np.mean(inside & (others > 7))
    if inside.mean() < 0.7 and distinct < 0.33 and large < 0.24:
        return None
    tight = np.mean(gaps > _WIDE_GAP) > 0.6
    rows = np.column_stack([probes, nearest])[inside]
    if (outcome := cells.take(np.unique(rows)).outcome) is not None:
        values = outcome[:, np.unique(rows, return_inverse=True)[1].reshape(rows.shape)]
        differences = ((values[:, :, 1:] - values[:, :, :1]) ** 2).sum(axis=0)
        beyond = np.arange(nearest.shape[1]) - others[inside, None]
        near = np.mean(differences, axis=1, where=beyond < 0)
        far = np.mean(differences, axis=1, where=(beyond >= 0) & (beyond < 40))
        # What clusters share beyond their surroundings, as a part of all that varies.
        gain = (far - near) / max(2 * outcome.var(axis=1).sum(), 1e-12)
        inflation = 1 + np.mean(others[inside]) * inside.mean() * gain.mean()
        sure = gain.mean() > max(3 * gain.std() / sqrt(len(gain)), 0.15)
        if not (sure and inflation > _INFLATION) and not (tight and near.mean() < far.mean() / 3):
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
