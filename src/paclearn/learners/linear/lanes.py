"""Vectors of a fixed number of float64 lanes, for use inside kernels.

On rows of a few dozen cells, a loop that the compiler vectorises by itself spends most of its time
starting and finishing. These map to one instruction each, on whatever vectors the processor has,
and they fix the order of summation. Indices count an array's cells in C order, and are not checked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from paclearn.arrays import Floats

_INT, _DOUBLE = ir.IntType(32), ir.DoubleType()


class Lanes(types.Type):  # type: ignore[misc]
    """The Numba type of ``width`` float64 values."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(_DOUBLE, kind.width))


def aligned_zeros(size: int) -> Floats:
    """Return zeros that start a cache line, since a load across two is slower."""
    cells = np.zeros(size + 8)
    skip = -(cells.ctypes.data // 8) % 8
    return cells[skip : skip + size]


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(prefer_literal=True)(typer)
    return compiled


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of the cell that the first two arguments, an array and an index, name."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


def _spread(builder: Any, value: Any, width: int) -> Any:
    empty = ir.VectorType(value.type, width)(ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT, width)(None))


def _first(builder: Any, count: Any, width: int) -> Any:
    """A mask of the first lanes. Where ``count`` is a constant, the compiler drops a full one."""
    places = ir.VectorType(_INT, width)(list(range(width)))
    return builder.icmp_signed("<", places, _spread(builder, builder.trunc(count, _INT), width))


@_instruction
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start loading a cell, which need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.intp), generate


@_instruction
def splat(typing: Any, value: Any, width: Any) -> Any:
    """Put one value in each of a constant number of lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(builder, arguments[0], width.literal_value)

    return Lanes(width.literal_value)(types.float64, width), generate


@_instruction
def load(typing: Any, array: Any, index: Any, count: Any, width: Any) -> Any:
    """Read ``count`` cells of a float array; the other lanes are zero."""
    lanes, bits = width.literal_value, array.dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = ir.VectorType(context.get_value_type(array.dtype), lanes)
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, cells.as_pointer())
        name, mask = f"llvm.masked.load.v{lanes}f{bits}.p0", _first(builder, arguments[2], lanes)
        loaded = _call(builder, name, cells, address, _INT(1), mask, cells(None))
        return builder.fpext(loaded, ir.VectorType(_DOUBLE, lanes))

    return Lanes(lanes)(array, types.intp, types.intp, width), generate


@_instruction
def store(typing: Any, array: Any, index: Any, count: Any, lanes: Any) -> Any:
    """Write the first ``count`` lanes into a float64 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, arguments[3].type.as_pointer())
        name, mask = (
            f"llvm.masked.store.v{lanes.width}f64.p0",
            _first(builder, arguments[2], lanes.width),
        )
        _call(builder, name, ir.VoidType(), arguments[3], address, _INT(1), mask)

    return types.void(array, types.intp, types.intp, lanes), generate


@_instruction
def multiply_add(typing: Any, left: Any, right: Any, onto: Any) -> Any:
    """Return ``left * right + onto``, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{onto.width}f64", arguments[2].type, *arguments)

    return onto(left, right, onto), generate


@_instruction
def choose(typing: Any, left: Any, right: Any, greater: Any, other: Any) -> Any:
    """Return ``greater if left > right else other``, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return left(left, right, greater, other), generate


@_instruction
def total(typing: Any, lanes: Any) -> Any:
    """Add up the lanes, by adding one half to the other until one is left."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, width = arguments[0], lanes.width
        while width := width // 2:
            places = ir.VectorType(_INT, width)
            halves = [places(list(range(first, first + width))) for first in (0, width)]
            vector = builder.fadd(
                *(builder.shuffle_vector(vector, vector, half) for half in halves)
            )
        return builder.extract_element(vector, _INT(0))

    return types.float64(lanes), generate
