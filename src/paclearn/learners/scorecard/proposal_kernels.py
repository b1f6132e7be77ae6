"""Proposing terms, from sums of residuals and curvatures by bin.

A term is a row of six integers. A conjunction is up to three pairs (column, bit mask of bins),
with column `UNUSED` in spare pairs. An amount is (column, low bin, `AMOUNT`, high bin, ...).
A term's gain is the fall in deviance that one Newton step promises. Its price is about the gain
that luck gives the best of its rivals, and its merit is gain * gain / (gain + price).
"""

import math
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.compiling import kernel

UNUSED = -1
AMOUNT = -2
AMOUNTS, SINGLES, PAIRS, TRIPLES, VARIANTS = range(5)
"""The pools of proposals; each revised term has its own, from `VARIANTS` on."""
CAP_PRICE = 2.0
CAP_PLACES = 8
MOST_SAMPLED = 20_000


class Bins(NamedTuple):
    """Binned columns. Bin 0 holds blanks, and bin 1 of a category its unlisted values."""

    codes: Ints  # by row, then column
    widths: Ints  # the number of bins in each column
    ordered: Bools
    knots: Floats  # each bin's least value, then the column's greatest
    centres: Floats  # each bin's mean value


class Pools(NamedTuple):
    """Short lists of terms. An empty place has merit 0."""

    terms: Ints
    merits: Floats
    prices: Floats


@kernel
def price_of(term: Ints, widths: Ints, ordered: Bools) -> float:
    """Charge for each cap, further condition, cut and listed category."""
    if term[2] == AMOUNT:
        return CAP_PRICE * float((term[1] > 1) + (term[3] < widths[term[0]]))
    price = 0.0
    for slot in range(0, 6, 2):
        column, mask = term[slot], term[slot + 1]
        if column == UNUSED:
            break
        inside, cuts, choices = 0, 0, widths[column] - 2
        for code in range(2, widths[column]):
            inside += (mask >> code) & 1
            cuts += ((mask >> code) ^ (mask >> (code - 1))) & 1
        price += 2 + math.log(len(widths)) if slot else 0.0
        if ordered[column]:
            price += 1.5 * cuts * math.log(max(choices, 1))
        else:
            listed = max(choices - inside if mask & 2 else inside, 1)
            price += listed * math.log(max(choices - 1, 1) / listed + 1)
            price += 0.2 if mask & 2 else 0.0  # "Is" reads better than "is not".
    return price


@kernel
def sample(fit: Floats, column: Floats, beta: float, rows: Ints, packed: Ints) -> tuple[int, float]:
    """Pick rows in proportion to how much they matter, as if ``beta * column`` were dropped.

    A row's residual and curvature are packed as the halves of one integer, so that one addition
    sums both. Returns the number of rows picked, and the unit of those integers.
    """
    n, mass, whole, mean = len(column), 1e-30, 1e-30, 0.0
    for row in range(n):
        whole += fit[2, row]
        mean += fit[2, row] * column[row]
    mean /= whole
    for row in range(n):
        mass += abs(fit[1, row] + fit[2, row] * beta * (column[row] - mean)) + fit[2, row]
    bar, scale = mass * max(1 / MOST_SAMPLED, 0.15 / n), 2.0**29 / mass
    count, credit = 0, bar / 2
    for row in range(n):
        residual = fit[1, row] + fit[2, row] * beta * (column[row] - mean)
        size = abs(residual) + fit[2, row]
        credit += min(size, bar)
        if credit >= bar:
            credit -= bar
            weight = scale * max(bar / size, 1.0)
            rows[count], packed[count] = (
                row,
                (int(residual * weight) << 32) + int(fit[2, row] * weight),
            )
            count += 1
    return count, 1 / scale


@kernel
def tally(parent: Ints, codes: Ints, rows: Ints, packed: Ints, unit: float, sums: Floats) -> None:
    """Sum residuals and curvatures by column and bin, over the sampled rows that meet a term."""
    totals = np.zeros(64 * len(sums), np.int64)
    for index in range(len(rows)):
        row, inside, both = rows[index], 1, packed[index]
        for slot in range(0, 6, 2):
            if parent[slot] != UNUSED:
                inside &= parent[slot + 1] >> codes[row, parent[slot]]
        if inside:
            line = codes[row]
            for column in range(len(line)):
                totals[np.uint64(64 * column + line[column])] += both
    for column in range(len(sums)):
        for code in range(64):
            both = totals[64 * column + code]
            sums[column, code, 0] = unit * (both >> 32)
            sums[column, code, 1] = unit * (both & 0xFFFFFFFF)


@kernel
def _offer(term: Ints, merit: float, terms: Ints, merits: Floats) -> None:
    """Put a term in its place in a pool, best first. One of equal merit is taken to be the same."""
    place = len(merits)
    while place and merits[place - 1] < merit * (1 - 1e-6):
        place -= 1
    if place == len(merits) or (place and merits[place - 1] < merit * (1 + 1e-6)):
        return
    for at in range(len(merits) - 1, place - 1, -1):
        merits[at] = merits[at - 1] if at > place else merit
        for cell in range(6):
            terms[at, cell] = terms[at - 1, cell] if at > place else term[cell]


@kernel
def _offer_conditions(
    parent: Ints, sums: Floats, widths: Ints, ordered: Bools, total: float, ridge: float,
    noise: float, terms: Ints, merits: Floats,
) -> None:  # fmt: skip
    """Offer ``parent`` with one more condition: each column's best to add and to take points.

    ``total`` is the curvature of all rows; 0 compares with the parent's own rows instead.
    """
    term, order, keys = np.zeros(6, np.int64), np.zeros(64, np.int64), np.zeros(64, np.float64)
    mean, all_g, all_h = 0.0, 0.0, 1e-12
    for code in range(widths[0]):
        all_g += sums[0, code, 0]
        all_h += sums[0, code, 1]
    if total == 0:
        mean, total, all_g = all_g / all_h, all_h, 0.0
    share = 1 / total
    for column in range(len(widths)):
        slot, count, is_number = 0, 0, ordered[column]
        while slot < 6 and parent[slot] != UNUSED and parent[slot] != column:
            slot += 2
        if slot == 6:
            continue
        for code in range(1 if is_number else 2, widths[column]):
            g, h, place = sums[column, code, 0], sums[column, code, 1], count
            if h > 0:
                if not is_number:  # The best set is a run in order of mean residual.
                    key = (g - mean * h) / (h + ridge)
                    while place and keys[place - 1] > key:
                        keys[place], order[place] = keys[place - 1], order[place - 1]
                        place -= 1
                    keys[place] = key
                order[place] = code
                count += 1
        blank_g, blank_h = sums[column, 0, 0] - mean * sums[column, 0, 1], sums[column, 0, 1]
        up, down, up_mask, down_mask = 0.0, 0.0, 0, 0
        # Sweep 0 asks about blanks; 1 takes bins from the low end; 2, for categories, the high.
        for sweep in range(0 if blank_h > 0 else 1, 2 if is_number else 3):
            g, h, mask, is_cut = 0.0, 0.0, 0, is_number and sweep > 0
            rest_g, rest_h, rest = all_g, all_h, (1 << widths[column]) - 1
            if is_cut:
                rest_g, rest_h, rest = rest_g - blank_g, rest_h - blank_h, rest - 1
            for place in range(count - is_cut if sweep else 1):
                code = order[place if sweep == 1 else count - 1 - place] if sweep else 0
                g += sums[column, code, 0] - mean * sums[column, code, 1]
                h += sums[column, code, 1]
                mask = (1 << (code + order[place + 1] + 1) // 2) - 2 if is_cut else mask | 1 << code
                for side in range(2):
                    side_g, side_h = (rest_g - g, rest_h - h) if side else (g, h)
                    gain = side_g * side_g / (abs(side_h * (1 - side_h * share)) + ridge)
                    if not is_cut:
                        gain *= gain / (gain + noise * place)
                    if gain > (up if side_g > 0 else down):
                        if side_g > 0:
                            up, up_mask = gain, rest & ~mask if side else mask
                        else:
                            down, down_mask = gain, rest & ~mask if side else mask
        for side in range(2):
            # The nudge keeps a condition apart from its opposite, which gains the same.
            gain, mask = (down, down_mask) if side else (up * 1.0001, up_mask)
            if gain > merits[-1]:
                for cell in range(6):
                    term[cell] = parent[cell]
                term[slot] = column
                term[slot + 1] = mask & parent[slot + 1] if parent[slot] == column else mask
                price = noise * price_of(term, widths, ordered)
                _offer(term, gain * gain / (gain + price), terms, merits)


@kernel
def _offer_amounts(sums: Floats, bins: Bins, noise: float, terms: Ints, merits: Floats) -> None:
    """Offer each numeric column as it is, and between its best pair of caps."""
    term, running = np.zeros(6, np.int64), np.zeros(5 * 64, np.float64)
    g, h, gx, hx, hxx = running[:64], running[64:], running[128:], running[192:], running[256:]
    for column in range(len(bins.widths)):
        end, knots = bins.widths[column], bins.knots[column]
        if not bins.ordered[column] or end < 4:
            continue
        for code in range(1, end):
            bin_g, bin_h, x = (
                sums[column, code, 0],
                sums[column, code, 1],
                bins.centres[column, code],
            )
            g[code + 1], gx[code + 1] = g[code] + bin_g, gx[code] + bin_g * x
            h[code + 1], hx[code + 1] = h[code] + bin_h, hx[code] + bin_h * x
            hxx[code + 1] = hxx[code] + bin_h * x * x
        blank_g, blank_h = sums[column, 0, 0], sums[column, 0, 1]
        places, best = min(end - 1, CAP_PLACES), 0.0
        term[0], term[2] = column, AMOUNT
        for first in range(places):
            a = 1 + first * (end - 1) // places
            for last in range(places, first, -1):
                b = 1 + last * (end - 1) // places
                if b - a < 2 or (b < end and knots[b] == knots[end]):
                    continue
                low, high, over = knots[a], knots[b], h[end] - h[b]
                blank = min(max(0.0, low), high)
                slope = low * g[a] + gx[b] - gx[a] + high * (g[end] - g[b]) + blank * blank_g
                x = low * h[a] + hx[b] - hx[a] + high * over + blank * blank_h
                xx = (
                    low * low * h[a]
                    + hxx[b]
                    - hxx[a]
                    + high * high * over
                    + blank * blank * blank_h
                )
                gain = slope * slope / (abs(xx - x * x / (h[end] + blank_h)) + 1e-12)
                merit = gain * gain / (gain + noise * CAP_PRICE * ((a > 1) + (b < end)))
                if a == 1 and b == end:
                    term[1], term[3] = a, b
                    _offer(term, merit, terms, merits)
                elif merit > best:
                    best, term[1], term[3] = merit, a, b
        _offer(term, best, terms, merits)


@kernel
def propose(
    bins: Bins, present: Ints, design: Floats, beta: Floats, fit: Floats, ridge: float,
    noise: float, beam: int, turn: int, pools: Pools,
) -> None:  # fmt: skip
    """Fill the pools with amounts, a beam of conjunctions, and variants of some present terms.

    ``fit`` holds each row's score, residual and curvature. Present terms take turns to be revised.
    """
    n, size, merits = design.shape[1], len(design), pools.merits
    rows, packed, parent = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(6, np.int64)
    sums = np.zeros(128 * len(bins.widths), np.float64).reshape(len(bins.widths), 64, 2)
    revisions = min(len(merits) - VARIANTS, size - 1)
    count, unit, total = 0, 0.0, 0.0
    for job in range(1 + 2 * beam + 4 * revisions):
        # A revision is four jobs: extend the term, then replace each of its conditions.
        revision, slot = (job - 1 - 2 * beam) // 4, (job - 1 - 2 * beam) % 4
        j = 0 if revision < 0 else 1 + (turn * revisions + revision) % (size - 1)
        if job == 0 or (j and slot == 1):
            count, unit = sample(fit, design[j], beta[j], rows, packed)
            total = 1e-12
            for index in range(count):
                total += unit * (packed[index] & 0xFFFFFFFF)
        for cell in range(6):
            parent[cell] = UNUSED
        pool = VARIANTS + revision if j else SINGLES + (job + beam - 1) // beam
        if j and present[j, 2] == AMOUNT:
            if slot != 1:
                continue
        elif j:
            if present[j, 2 * slot - 2] == UNUSED if slot else present[j, 4] != UNUSED:
                continue
            for cell in range(4):
                parent[cell] = present[j, cell + 2 if slot and cell >= 2 * slot - 2 else cell]
            if slot and parent[0] != UNUSED:
                _offer(parent, 1e30 * slot, pools.terms[pool], merits[pool])
        elif job:
            if merits[pool - 1, (job - 1) % beam] == 0:
                continue
            for cell in range(6):
                parent[cell] = pools.terms[pool - 1, (job - 1) % beam, cell]
        tally(parent, bins.codes, rows[:count], packed, unit, sums)
        if parent[0] == UNUSED:
            at = pool if j else AMOUNTS
            _offer_amounts(sums, bins, noise, pools.terms[at], merits[at])
        against = 0.0 if j and slot == 0 else total
        _offer_conditions(
            parent, sums, bins.widths, bins.ordered, against, ridge, noise,
            pools.terms[pool], merits[pool],
        )  # fmt: skip
    for pool in range(len(merits)):
        for place in range(merits.shape[1]):
            if merits[pool, place] > 0:
                price = price_of(pools.terms[pool, place], bins.widths, bins.ordered)
                pools.prices[pool, place] = noise * price
