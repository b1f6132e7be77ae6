"""The search for the best sum of each size: propose terms, add one, refit, drop the weakest.

A term is a row of six integers. A conjunction is up to three pairs (column, bit mask of bins),
with column `UNUSED` in spare pairs. An amount is (column, low bin, `AMOUNT`, high bin, ...).
Sums minimise deviance (logistic or squared) plus ``ridge`` times the squared coefficients.
Row 0 of a design matrix is the constant.
"""

from typing import NamedTuple

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.compiling import vector_kernel

UNUSED = -1
AMOUNT = -2
BLOCK = 1024
"""Rows summed at once in single precision: few enough to stay accurate and in the cache."""


class Grid(NamedTuple):
    """Binned columns. Bin 0 holds blanks, and bin 1 of a category its unlisted values."""

    codes: Ints  # by column, then row
    row_codes: Ints  # by row, then column
    values: Floats  # standardised, with 0 for a blank
    widths: Ints  # the number of bins in each column
    ordered: Bools
    knots: Floats  # each bin's least value, then the column's greatest
    centres: Floats  # each bin's mean value


class Goal(NamedTuple):
    """What to fit. Rows of weight 0 are scored but teach nothing."""

    y: Floats
    weights: Floats
    offsets: Floats
    logistic: bool
    ridge: float


class Path(NamedTuple):
    """The best sum found so far of each size."""

    terms: Ints
    coefficients: Floats
    objectives: Floats
    prices: Floats
    scores: Floats


@vector_kernel
def _dot(left: Floats, right: Floats) -> float:
    total = np.float32(0)
    for row in range(len(left)):
        total += left[row] * right[row]
    return float(total)


@vector_kernel
def refit(design: Floats, beta: Floats, goal: Goal, fit: Floats, inverse: Floats) -> float:
    """Improve ``beta`` by damped Newton steps, and return the objective.

    ``fit`` gets each row's score, residual and curvature; ``inverse`` the inverse Hessian.
    """
    size, n = design.shape
    scores, residuals, curvatures = fit[0], fit[1], fit[2]
    step, slope = np.zeros(size), np.zeros(size)
    weighted = np.empty(BLOCK, np.float32)
    best, promise = np.inf, np.inf
    for attempt in range(40):
        objective = 0.0
        for row in range(n):
            scores[row] = goal.offsets[row]
        for j in range(size):
            objective += (goal.ridge if j else 1e-3) * beta[j] * beta[j]
            coefficient = np.float32(beta[j])
            for row in range(n):
                scores[row] += coefficient * design[j, row]
        for row in range(n):
            score, weight, y = scores[row], goal.weights[row], goal.y[row]
            if goal.logistic and weight > 0:
                odds = np.exp(-min(abs(score), np.float32(30)))
                share = np.float32(1) / (np.float32(1) + odds)
                residuals[row] = weight * (y - (share if score > 0 else odds * share))
                curvatures[row] = weight * odds * share * share
                objective += 2 * weight * (max(score, np.float32(0)) - y * score - np.log(share))
            else:
                residuals[row], curvatures[row] = weight * (y - score), weight
                objective += weight * (y - score) * (y - score)
        if promise < KNOB_CONV * best + 1e-4 < np.inf and objective < best or attempt == 39:
            break
        if objective > best:
            promise /= 2
            for j in range(size):
                step[j] /= 2
                beta[j] -= step[j]
            if promise < 1e-6 * best:
                best = np.inf
            continue
        best = objective
        for j in range(size):
            for k in range(size):
                inverse[j, k] = 0.0
            inverse[j, j] = goal.ridge if j else 1e-3
            slope[j] = _dot(design[j], residuals) - inverse[j, j] * beta[j]
        for first in range(0, n, BLOCK):
            curvature = curvatures[first : first + BLOCK]
            for j in range(size):
                column = design[j, first : first + BLOCK]
                for row in range(len(column)):
                    weighted[row] = column[row] * curvature[row]
                for k in range(j + 1):
                    inverse[j, k] += _dot(design[k, first : first + BLOCK], weighted)
                    inverse[k, j] = inverse[j, k]
        for j in range(size):  # Gauss-Jordan; the ridge keeps the pivots positive.
            pivot = 1 / max(inverse[j, j], 1e-4)
            inverse[j, j] = 1.0
            for k in range(size):
                step[k] = inverse[j, k] * pivot
            for i in range(size):
                factor = inverse[i, j]
                inverse[i, j] = 0.0
                for k in range(size):
                    inverse[i, k] -= factor * step[k]
            for k in range(size):
                inverse[j, k] = step[k]
        promise = 0.0
        for j in range(size):
            step[j] = 0.0
            for k in range(size):
                step[j] += inverse[j, k] * slope[k]
            promise += step[j] * slope[j]
        if promise < 1e-5 * best + 1e-6:
            break
        for j in range(size):
            beta[j] += step[j]
    return objective


KNOB_CONV = 0.01


@vector_kernel
def fill(term: Ints, codes: Ints, values: Floats, knots: Floats, out: Floats, K: Floats) -> None:
    """Write a term's value on each row. An amount is scaled to vary as much as a condition."""
    n = len(out)
    if term[2] != AMOUNT:
        for row in range(n):
            out[row] = 1
        for slot in range(0, 6, 2):
            column, mask = term[slot], term[slot + 1]
            if column != UNUSED:
                for row in range(n):
                    out[row] *= np.float32((mask >> codes[column, row]) & 1)
        return
    column = term[0]
    low, high = knots[column, term[1]], knots[column, term[3]]
    mean, spread, square = np.float32(0), np.float32(1e-20), np.float32(1e-20)
    for row in range(n):
        value = values[column, row]
        value = value if value > low else low
        out[row] = value if value < high else high
        mean += out[row]
    mean /= np.float32(n)
    for row in range(n):
        out[row] -= mean
        spread += abs(out[row])
        square += out[row] * out[row]
    scale = np.float32(K[0] * spread / (2 * square))
    for row in range(n):
        out[row] *= scale


@vector_kernel
def _price(term: Ints, widths: Ints, ordered: Bools, K: Floats) -> float:
    """What a term must gain to make up for the number of rivals it was picked from."""
    if term[2] == AMOUNT:
        return K[1] * ((term[1] > 1) + (term[3] < widths[term[0]]))
    price = 0.0
    for slot in range(0, 6, 2):
        column, mask = term[slot], term[slot + 1]
        if column == UNUSED:
            continue
        if slot:
            price += K[2] + K[3] * np.log(len(widths))
        inside, changes = 0, 0
        for code in range(1, widths[column]):
            inside += (mask >> code) & 1
            changes += code > 1 and (mask >> code) & 1 != (mask >> (code - 1)) & 1
        if ordered[column]:
            price += K[4] * changes * np.log(max(widths[column] - 2, 1))
        else:
            listed = widths[column] - 1 - inside if mask & 2 else inside
            price += K[5] * max(listed, 1) * np.log(max(widths[column] - 3, 1) / max(listed, 1) + 0.5)
    return price


@vector_kernel
def tally(parent: Ints, row_codes: Ints, rows: Ints, sample: Floats, sums: Floats) -> None:
    """Sum residuals and curvatures by column and bin, over the sampled rows that meet a term."""
    flat = sums.reshape(-1)
    for cell in range(len(flat)):
        flat[cell] = 0
    for index in range(len(rows)):
        codes = row_codes[rows[index]]
        inside = 1
        for slot in range(0, 6, 2):
            if parent[slot] != UNUSED:
                inside &= parent[slot + 1] >> codes[parent[slot]]
        if inside:
            residual, curvature = sample[0, index], sample[1, index]
            for column in range(len(codes)):
                sums[column, codes[column], 0] += residual
                sums[column, codes[column], 1] += curvature


@vector_kernel
def _offer(term: Ints, gain: float, pool: Ints, gains: Floats) -> None:
    """Let a term replace the worst of a pool, unless it is there already."""
    worst = 0
    for place in range(len(gains)):
        if abs(gains[place] - gain) <= 1e-5 * abs(gain):
            return
        if gains[place] < gains[worst]:
            worst = place
    if gain > gains[worst]:
        gains[worst] = gain
        for cell in range(6):
            pool[worst, cell] = term[cell]


@vector_kernel
def _offer_conditions(
    parent: Ints, sums: Floats, widths: Ints, ordered: Bools, total: float, ridge: float,
    noise: float, pool: Ints, gains: Floats, K: Floats
) -> None:  # fmt: skip
    """Offer ``parent`` and one more condition: each column's best to add and to take points.

    ``total`` is the curvature of all rows; 0 compares with the parent's own rows instead.
    """
    term, order, keys = np.empty(6, np.int64), np.empty(64, np.int64), np.empty(64)
    mean, whole, all_g = 0.0, 1e-12, 0.0
    for code in range(widths[0]):
        all_g += sums[0, code, 0]
        whole += sums[0, code, 1]
    if total == 0:
        mean, total, all_g = all_g / whole, whole, 0.0
    share = 1 / total
    for column in range(len(widths)):
        width, bins = widths[column], sums[column]
        everything = (1 << width) - 1
        slot = 0
        while slot < 6 and parent[slot] != UNUSED and parent[slot] != column:
            slot += 2
        if slot == 6:
            continue
        blank_g, blank_h = bins[0, 0] - mean * bins[0, 1], bins[0, 1]
        up, down, up_mask, down_mask = 0.0, 0.0, 0, 0
        count = 0
        for code in range(1 if ordered[column] else 2, width):
            if bins[code, 1] > 0:
                place = count
                if not ordered[column]:
                    key = (bins[code, 0] - mean * bins[code, 1]) / (bins[code, 1] + ridge)
                    while place and keys[place - 1] > key:
                        keys[place], order[place] = keys[place - 1], order[place - 1]
                        place -= 1
                    keys[place] = key
                order[place] = code
                count += 1
        # Sweep 0 asks about blanks; 1 takes bins from the low end; 2, for categories, the high.
        for sweep in range(0 if blank_h > 0 else 1, 2 if ordered[column] else 3):
            g, h, mask, rest_g, rest_h, rest, cost = 0.0, 0.0, 0, all_g, whole, everything, 0.0
            if sweep and ordered[column]:
                rest_g, rest_h, rest = all_g - blank_g, whole - blank_h, everything - 1
            for place in range(1 if sweep == 0 else count - 1 + (not ordered[column])):
                code = 0 if sweep == 0 else order[place if sweep == 1 else count - 1 - place]
                g += bins[code, 0] - mean * bins[code, 1]
                h += bins[code, 1]
                if sweep and ordered[column]:
                    mask = (1 << ((code + order[place + 1] + 1) // 2)) - 2
                else:
                    mask |= 1 << code
                    cost = K[6] * noise * place
                for side in range(2):
                    side_g, side_h = (rest_g - g, rest_h - h) if side else (g, h)
                    gain = side_g * side_g / (abs(side_h * (1 - side_h * share)) + ridge) - cost
                    if side_g > 0 and gain > up:
                        up, up_mask = gain, rest & ~mask if side else mask
                    elif side_g < 0 and gain > down:
                        down, down_mask = gain, rest & ~mask if side else mask
        floor = np.inf
        for gain in gains:
            floor = min(floor, gain)
        for side in range(2):
            gain, mask = (down, down_mask) if side else (up, up_mask)
            if mask and gain > floor:
                for cell in range(6):
                    term[cell] = parent[cell]
                term[slot + 1] = mask & parent[slot + 1] if parent[slot] == column else mask
                term[slot] = column
                # The sign keeps a condition apart from its opposite, which gains the same.
                gain = gain * (1 + 1e-4 * side) - noise * _price(term, widths, ordered, K)
                _offer(term, gain, pool, gains)


@vector_kernel
def _offer_amounts(
    sums: Floats, grid: Grid, ridge: float, noise: float, pool: Ints, gains: Floats, K: Floats
) -> None:
    """Offer each numeric column as it is, and between its best pair of caps."""
    term, running = np.full(6, UNUSED), np.zeros((65, 5))
    for column in range(len(grid.widths)):
        width = grid.widths[column]
        if not grid.ordered[column] or width < 4:
            continue
        for code in range(1, width):
            g, h, x = sums[column, code, 0], sums[column, code, 1], grid.centres[column, code]
            running[code + 1, 0] = running[code, 0] + g
            running[code + 1, 1] = running[code, 1] + h
            running[code + 1, 2] = running[code, 2] + g * x
            running[code + 1, 3] = running[code, 3] + h * x
            running[code + 1, 4] = running[code, 4] + h * x * x
        blank_g, blank_h = sums[column, 0, 0], sums[column, 0, 1]
        whole = running[width, 1] + blank_h + 1e-12
        steps = min(width - 1, int(K[7]))
        best, best_low, best_high = -np.inf, 0, 0
        term[0], term[2] = column, AMOUNT
        for first in range(steps):
            a = 1 + first * (width - 1) // steps
            for last in range(steps, first, -1):
                b = 1 + last * (width - 1) // steps
                if b - a < 2 or b == width - 1 and grid.knots[column, b] == grid.knots[column, width]:
                    continue
                low, high = float(grid.knots[column, a]), float(grid.knots[column, b])
                blank = min(max(0.0, low), high)
                under, over = running[a, 1], running[width, 1] - running[b, 1]
                g = running[b, 2] - running[a, 2] + low * running[a, 0] + blank * blank_g
                g += high * (running[width, 0] - running[b, 0])
                x = running[b, 3] - running[a, 3] + low * under + high * over + blank * blank_h
                xx = running[b, 4] - running[a, 4] + low * low * under + high * high * over
                xx += blank * blank * blank_h
                gain = g * g / (abs(xx - x * x / whole) * (1 + 4 * ridge / (whole * K[0] * K[0])) + 1e-12)
                gain -= noise * K[1] * ((a > 1) + (b < width))
                if a == 1 and b == width:
                    term[1], term[3] = a, b
                    _offer(term, gain, pool, gains)
                elif gain > best:
                    best, best_low, best_high = gain, a, b
        if best_low:
            term[1], term[3] = best_low, best_high
            _offer(term, best, pool, gains)


@vector_kernel
def _sample(fit: Floats, column: Floats, beta: float, rows: Ints, sample: Floats, K: Floats) -> int:
    """Pick rows in proportion to how much they matter, as if ``beta * column`` were dropped."""
    mass, whole, mean = 0.0, 1e-12, 0.0
    for row in range(len(column)):
        mass += abs(fit[1, row]) + fit[2, row]
        whole += fit[2, row]
        mean += fit[2, row] * column[row]
    mean /= whole
    bar = mass * max(1 / K[8], K[9] / len(column)) + 1e-30
    count, credit = 0, 0.5
    for row in range(len(column)):
        chance = min((abs(fit[1, row]) + fit[2, row]) / bar, 1.0)
        credit += chance
        if credit >= 1:
            credit -= 1
            rows[count] = row
            sample[0, count] = (fit[1, row] + fit[2, row] * beta * (column[row] - mean)) / chance
            sample[1, count] = fit[2, row] / chance
            count += 1
    return count


@vector_kernel
def _propose(
    grid: Grid, terms: Ints, design: Floats, beta: Floats, fit: Floats, ridge: float,
    noise: float, turn: int, pools: Ints, gains: Floats, K: Floats
) -> None:  # fmt: skip
    """Fill pools with amounts, a beam of one to three conditions, and variants of present terms."""
    n, size = design.shape[1], len(design)
    rows, sample = np.empty(n, np.int64), np.empty((2, n), np.float32)
    sums, parent = np.empty((len(grid.widths), 64, 2), np.float32), np.empty(6, np.int64)
    beam, revisions = int(K[10]), min(int(K[11]), size - 1)
    count, total, bar = 0, 0.0, np.inf
    for job in range(1 + 2 * beam + 4 * revisions):
        revision, slot = divmod(job - 1 - 2 * beam, 4)
        j = 0 if revision < 0 else 1 + (turn * revisions + revision) % (size - 1)
        if job == 0 or (revision >= 0 and slot == 1):
            count = _sample(fit, design[j], beta[j], rows, sample, K)
            total = 1e-12
            for index in range(count):
                total += sample[1, index]
        for cell in range(6):
            parent[cell] = UNUSED
        level = 4 if job else 1
        if job and revision < 0:
            level = 2 + (job - 1) // beam
            bar, pick = np.inf if (job - 1) % beam == 0 else bar, -1
            for place in range(gains.shape[1]):
                gain = gains[level - 1, place]
                if -np.inf < gain < bar and (pick < 0 or gain > gains[level - 1, pick]):
                    pick = place
            if pick < 0:
                continue
            bar = gains[level - 1, pick]
            for cell in range(6):
                parent[cell] = pools[level - 1, pick, cell]
        elif job:  # Slot 0 extends the term; the others replace one of its conditions.
            level = 4 + revision
            if slot != 1 if terms[j, 2] == AMOUNT else slot and terms[j, 2 * slot - 2] == UNUSED:
                continue
            kept = 0
            for cell in range(0 if terms[j, 2] == AMOUNT else 6):
                if cell // 2 != slot - 1:
                    parent[kept] = terms[j, cell]
                    kept += 1
            if slot == 0 and parent[4] != UNUSED:
                continue
            if slot and parent[0] != UNUSED:
                _offer(parent, 1e30 * slot, pools[level], gains[level])
        tally(parent, grid.row_codes, rows[:count], sample, sums)
        if parent[0] == UNUSED:
            level_of_amounts = level if job else 0
            _offer_amounts(sums, grid, ridge, noise, pools[level_of_amounts], gains[level_of_amounts], K)
        within = revision >= 0 and slot == 0
        _offer_conditions(
            parent, sums, grid.widths, grid.ordered, 0.0 if within else total, ridge, noise,
            pools[level], gains[level], K,
        )  # fmt: skip


@vector_kernel
def grow(grid: Grid, goal: Goal, path: Path, start: int, stop: int, floor: int, K: Floats) -> None:
    """Extend a path from ``start`` terms to ``stop``, then prune back to ``floor``.

    Each sum met on the way replaces the path's sum of that size, if it is better.
    """
    n, room = len(goal.y), stop + 2
    terms, beta, prices = np.empty((room, 6), np.int64), np.zeros(room), np.zeros(room)
    design, fit = np.ones((room, n), np.float32), np.empty((3, n), np.float32)
    inverse, overlap, shift = np.empty((room, room)), np.empty(room), np.empty(room)
    weighted = np.empty(n, np.float32)
    pools = np.empty((4 + int(K[11]), int(K[12]), 6), np.int64)
    gains = np.empty((4 + int(K[11]), int(K[12])))
    size = start + 1
    for j in range(size):
        beta[j] = path.coefficients[start, j]
        for cell in range(6):
            terms[j, cell] = path.terms[start, j, cell]
        if j:
            fill(terms[j], grid.codes, grid.values, grid.knots, design[j], K)
            prices[j] = _price(terms[j], grid.widths, grid.ordered, K)
    turn, growing = 0, True
    while True:
        objective = refit(design[:size], beta, goal, fit, inverse)
        noise = _dot(fit[1], fit[1]) / (_dot(fit[2], goal.weights) + 1e-12)
        noise = min(noise, 1.0)
        price = 0.0
        for j in range(size):
            price += prices[j]
        if objective + noise * (price - path.prices[size - 1]) < path.objectives[size - 1]:
            path.objectives[size - 1], path.prices[size - 1] = objective, price
            for j in range(size):
                path.coefficients[size - 1, j] = beta[j]
                for cell in range(6):
                    path.terms[size - 1, j, cell] = terms[j, cell]
            for row in range(n):
                path.scores[size - 1, row] = fit[0, row]
        weakest, loss = 0, np.inf
        for j in range(1, size):
            if beta[j] ** 2 / inverse[j, j] - noise * prices[j] < loss:
                weakest, loss = j, beta[j] ** 2 / inverse[j, j] - noise * prices[j]
        swap = weakest > 0 and turn < K[13] * (stop - start) + 2 and (
            objective + loss + noise * (price - path.prices[size - 2])
            < path.objectives[size - 2] - K[14] * noise - 2e-3 * objective
        ) and (weakest < size - 1)
        growing = growing and (swap or size <= stop)
        if growing and not swap:
            for level in range(len(gains)):
                for place in range(gains.shape[1]):
                    gains[level, place] = -np.inf
            _propose(grid, terms, design[:size], beta, fit, goal.ridge, noise, turn + start, pools, gains, K)
            turn += 1
            best, column = -np.inf, design[size]
            for level in range(len(gains)):
                for place in range(gains.shape[1]):
                    if gains[level, place] == -np.inf:
                        continue
                    term = pools[level, place]
                    fill(term, grid.codes, grid.values, grid.knots, column, K)
                    for row in range(n):
                        weighted[row] = column[row] * fit[2, row]
                    for j in range(size + 1):
                        overlap[j] = _dot(design[j], weighted)
                    fresh, slope, twin = overlap[size] + goal.ridge, _dot(column, fit[1]), False
                    for j in range(size):
                        shift[j] = 0.0
                        for k in range(size):
                            shift[j] += inverse[j, k] * overlap[k]
                        fresh -= shift[j] * overlap[j]
                    # What the present terms can imitate gains only by dodging the ridge.
                    own = fresh - goal.ridge
                    for j in range(1, size):
                        own -= goal.ridge * shift[j] * shift[j]
                        slope -= K[16] * goal.ridge * shift[j] * beta[j]
                    twin = own < 1e-3 * overlap[size]
                    cost = noise * _price(term, grid.widths, grid.ordered, K)
                    gain = slope * slope / max(fresh, goal.ridge)
                    if twin or gain < 1e-4:
                        continue
                    merit = gain - cost
                    for j in range(1, size):
                        left = (beta[j] - shift[j] * slope / fresh) ** 2
                        left /= inverse[j, j] + shift[j] * shift[j] / fresh
                        saving = gain - cost - left + noise * prices[j]
                        if saving > K[14] * noise:
                            merit = max(merit, K[15] * saving)
                    if merit > best:
                        best = merit
                        for cell in range(6):
                            terms[size, cell] = term[cell]
            growing = best > -np.inf
            if growing:
                fill(terms[size], grid.codes, grid.values, grid.knots, column, K)
                beta[size], prices[size] = 0.0, _price(terms[size], grid.widths, grid.ordered, K)
                size += 1
                continue
        if not swap and size - 1 <= floor:
            return
        ratio = beta[weakest] / inverse[weakest, weakest]
        for j in range(size):
            beta[j] -= ratio * inverse[j, weakest]
        size -= 1
        for j in range(weakest, size):
            beta[j], prices[j] = beta[j + 1], prices[j + 1]
            for cell in range(6):
                terms[j, cell] = terms[j + 1, cell]
            for row in range(n):
                design[j, row] = design[j + 1, row]
