"""Finding near copies and interpolated rows, from the nearest neighbours of a few rows."""

from math import sqrt

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.guards.cells import Cells
from paclearn.guards.doubts import GENUINE, Doubt
from paclearn.wording import percent

_FEWEST_ROWS = 60
_MOST_CELLS, _MOST_COLUMNS = 6_000_000, 40
_MOST_NEIGHBOURS, _ON_A_LINE = 120, 12
# How many times farther the next neighbour is, at the edge of a cluster and of a tight one.
_GAP, _WIDE_GAP = 1.5, 8.0
_SURPRISE = 5
_INFLATION = 1.65


def find_made_up_rows(cells: Cells) -> Doubt | None:
    """Look for rows that were made from other rows, by adding noise or by interpolating."""
    if len(cells) < _FEWEST_ROWS:
        return None
    points, fine = _points(cells)
    if not fine:
        return None
    n = len(cells)
    count = min(n, 128 if n < 10_000 else 64 if n < 300_000 else 36)
    probes = np.random.default_rng(0).choice(n, count, replace=False)
    nearest = _nearest(points, probes, min(n // 4, _MOST_NEIGHBOURS))
    offsets = points[:, nearest] - points[:, probes, None]
    distances = np.sqrt(np.einsum("cpk,cpk->pk", offsets, offsets))
    distances[distances == 0] = np.nan  # Exact repeats have a guard of their own, and sort last.
    order = np.argsort(distances, axis=1)
    nearest, distances = np.take_along_axis(nearest, order, 1), np.sort(distances, axis=1)
    closest = np.take_along_axis(offsets, order[None, :, :_ON_A_LINE], 2)
    return _interpolated(cells, probes, closest) or _clustered(
        cells, probes, nearest, distances, fine
    )


def _points(cells: Cells) -> tuple[Floats, int]:
    """The columns of numbers on one scale, and how many are fine enough for gaps to show."""
    most = min(max(_MOST_CELLS // len(cells), 6), _MOST_COLUMNS)
    columns, fine = [], 0
    for name in cells.inputs:
        if cells.table.kind(name) == "number" and (values := cells.numbers(name)) is not None:
            some = values[:: len(values) // 1000 + 1]
            if len(distinct := np.unique(some := some[~np.isnan(some)])) > 1:
                with np.errstate(all="ignore"):
                    scaled = (values - some.mean()) / some.std()
                columns.append(np.where(abs(scaled) < 1e6, scaled, 0))
                fine += len(distinct) >= min(30, len(some) / 2)
        if len(columns) == most:
            break
    return np.array(columns), fine


def _nearest(points: Floats, probes: Ints, count: int) -> Ints:
    """The rows nearest to each probe, in any order, in time that is linear in the rows."""
    rough = np.vstack([points, np.einsum("cn,cn->n", points, points) / 2], dtype=np.float32)
    step, found = points.shape[1] // 20_000 + 1, []
    for some in np.array_split(probes, min(step, 3)):
        # The squared distance, but for what is the same in each row.
        far = np.column_stack([-rough[:-1, some].T, np.ones(len(some), np.float32)]) @ rough
        if step == 1:
            return np.argpartition(far, count, axis=1)[:, :count]
        for row in far:
            near = np.flatnonzero(row <= np.partition(row[::step], count)[count])
            found.append(near[np.argpartition(row[near], count)[:count]])
    return np.array(found)


def _interpolated(cells: Cells, probes: Ints, offsets: Floats) -> Doubt | None:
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
    # Chance lines rows up more easily in fewer dimensions, and always does in one.
    moved = np.minimum(np.count_nonzero(ways, axis=2), 4)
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
    if inside.mean() < 0.7 and max(distinct, large) < 0.33:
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
