"""The mistake-driven update, and the scoring of rows, for dense and sparse matrices.

A matrix arrives as ``values, indices, offsets``: the three arrays of compressed sparse rows, or a
dense matrix's flat cells with ``None`` twice. Numba compiles only the branch that applies. Indices
are unsigned so that it need not allow for negative ones, which would stop loops from vectorising.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types, uint64
from numba.extending import intrinsic

from paclearn.arrays import Floats, Ints
from paclearn.compiling import kernel

ONE = np.uint64(1)
_CELLS_AHEAD = 512
F = TypeVar("F", bound=Callable[..., Any])


def _inlined(function: F) -> F:
    """Compile a vectorised step into its callers, without counting references on every row."""
    options = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "_nrt": False}
    return cast(F, njit(forceinline=True, no_cpython_wrapper=True, **options)(function))


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start loading ``array[index]``, which need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        builder.call(prefetch, [address, flag(0), flag(3), flag(1)])

    return types.void(array, index), generate


@_inlined
def _span(offsets: Ints | None, row: int, width: int) -> tuple[int, int]:
    if offsets is None:
        return uint64(row * width), uint64(width)
    return uint64(offsets[row]), uint64(offsets[row + 1] - offsets[row])


@_inlined
def _score(
    values: Floats, indices: Ints | None, start: int, size: int, weights: Floats, line: int
) -> float:
    total = 0.0
    for cell in range(size):
        column = cell if indices is None else uint64(indices[start + cell])
        total += values[start + cell] * weights[line, column + ONE]
    return float(total + weights[line, 0])


@_inlined
def _update(
    values: Floats,
    indices: Ints | None,
    start: int,
    size: int,
    weights: Floats,
    label: int,
    rival: int,
    rate: float,
) -> None:
    """Move the weights towards a row's label, and away from the class that beat it."""
    binary = len(weights) == 1
    for turn in range(1 if binary else 2):
        line = uint64(0 if binary else rival if turn else label)
        step = rate if (label == 1 if binary else turn == 0) else -rate
        weights[line, 0] += step
        for cell in range(size):
            column = cell if indices is None else uint64(indices[start + cell])
            weights[line, column + ONE] += step * values[start + cell]


@kernel
def correct_mistakes(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    codes: Ints,
    weights: Floats,
    slack: float,
    order: Ints,
    place: int,
    clean: int,
    visits: int,
    log: Ints,
) -> tuple[int, int, int, bool]:
    """Go round ``order`` from ``place``, updating the weights on each mistake.

    Each update's row and wrong answer go into ``log``. It stops after ``visits`` rows, at a
    mistake that the log has no room for, or when ``clean``, the run of right answers, is a whole
    round. Returns the rows visited, the updates made, that run, and whether all scores were finite.
    """
    width = weights.shape[1] - 1
    ahead = min(_CELLS_AHEAD * len(codes) // (len(values) + 1) + 2, 24)
    visited = updates = 0
    while visited < visits and clean < len(order):
        if place + ahead < len(order):
            coming = order[uint64(place + ahead)]
            _prefetch(codes, coming)
            start, size = _span(offsets, coming, width)
            for cell in range(0, size + 7, 8):
                _prefetch(values, start + uint64(cell))
        row = order[uint64(place)]
        start, size = _span(offsets, row, width)
        best = _score(values, indices, start, size, weights, 0)
        if not np.isfinite(best):
            return visited, updates, clean, False
        answer = int(len(weights) == 1 and best > slack)
        for line in range(1, len(weights)):
            score = _score(values, indices, start, size, weights, uint64(line))
            if score > best + slack:
                best, answer = score, line
        if answer == codes[uint64(row)]:
            clean += 1
        elif updates == len(log):
            break
        else:
            _update(values, indices, start, size, weights, codes[uint64(row)], answer, 1.0)
            log[updates, 0], log[updates, 1] = row, answer
            updates += 1
            clean = 0
        visited += 1
        place = place + 1 if place + 1 < len(order) else 0
    return visited, updates, clean, True


@kernel
def replay(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    codes: Ints,
    weights: Floats,
    log: Ints,
    path: Floats,
) -> None:
    """Repeat logged updates, copying the weights after each into ``path``."""
    for step in range(len(log)):
        row, rival = log[step, 0], log[step, 1]
        start, size = _span(offsets, row, weights.shape[1] - 1)
        _update(values, indices, start, size, weights, codes[row], rival, 1.0)
        for line in range(weights.shape[0]):
            for column in range(weights.shape[1]):
                path[step, line, column] = weights[line, column]


@kernel
def add_mistakes(
    products: Floats, starts: Floats, codes: Ints, prices: Floats, totals: Floats, hardness: Ints
) -> None:
    """Add the price of each candidate's mistakes to ``totals``, and count them for each row.

    ``products`` is indexed by row, line of weights and candidate; ``starts`` holds the constants.
    """
    rows, lines, candidates = products.shape
    best = np.zeros(candidates)
    answers = np.zeros(candidates, np.int64)
    for row in range(rows):
        label, price, wrong = codes[row], prices[row], 0
        if lines == 1:
            for each in range(candidates):
                missed = (products[row, 0, each] + starts[0, each] > 0) != (label == 1)
                totals[each] += price * missed
                wrong += missed
        else:
            for line in range(lines):
                for each in range(candidates):
                    score = products[row, line, each] + starts[line, each]
                    wins = (line == 0) | (score > best[each])
                    best[each] = score if wins else best[each]
                    answers[each] = line if wins else answers[each]
            for each in range(candidates):
                missed = answers[each] != label
                totals[each] += price * missed
                wrong += missed
        hardness[row] = wrong


@_inlined
def _lead(
    values: Floats, indices: Ints | None, start: int, size: int, weights: Floats, label: int
) -> tuple[float, int]:
    """How far a row's label is ahead of its nearest rival, and that rival."""
    own = _score(values, indices, start, size, weights, uint64(label if len(weights) > 1 else 0))
    if len(weights) == 1:
        return (own if label else -own), 1 - label
    best, rival = -np.inf, 0
    for line in range(len(weights)):
        score = _score(values, indices, start, size, weights, uint64(line))
        if line != label and score > best:
            best, rival = score, line
    return own - best, rival


@_inlined
def _sizes(
    values: Floats, indices: Ints | None, start: int, size: int, largest: Floats
) -> tuple[float, float]:
    """The sum of a score's terms without their signs, and the row's squared length."""
    terms, square = largest[0], 1.0
    for cell in range(size):
        column = cell if indices is None else uint64(indices[start + cell])
        value = np.float64(values[start + cell])
        terms += abs(value) * largest[column + ONE]
        square += value * value
    return terms, square


@kernel
def measure_leads(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    codes: Ints,
    weights: Floats,
    largest: Floats,
    doubt: float,
    stride: int,
    leads: Floats,
    rivals: Ints,
) -> float:
    """Find the lead of every ``stride``-th row; return the greatest squared length, x0 included.

    Each lead is lowered by ``doubt`` times the size of its terms, which ``largest``, the greatest
    absolute weight of each column, bounds.
    """
    width, longest = weights.shape[1] - 1, 1.0
    for place in range(len(leads)):
        row = place * stride
        start, size = _span(offsets, row, width)
        for cell in range(0, size, 8):
            _prefetch(values, start + uint64(8 * stride * width + cell))
        lead, rivals[place] = _lead(values, indices, start, size, weights, codes[row])
        terms, square = _sizes(values, indices, start, size, largest)
        leads[place] = lead - doubt * terms
        longest = max(longest, square)
    return longest


@kernel
def hinge_descent(
    values: Floats,
    indices: Ints | None,
    offsets: Ints | None,
    codes: Ints,
    weights: Floats,
    descent: Floats,
) -> tuple[float, int]:
    """Return half the squared hinge loss and the mistakes; take its gradient from ``descent``."""
    width, loss, mistakes = weights.shape[1] - 1, 0.0, 0
    for row in range(len(codes)):
        start, size = _span(offsets, row, width)
        lead, rival = _lead(values, indices, start, size, weights, codes[row])
        if not lead >= 1:
            loss += (1 - lead) ** 2 / 2
            mistakes += lead <= 0
            _update(values, indices, start, size, descent, codes[row], rival, 1 - lead)
    return loss, mistakes
