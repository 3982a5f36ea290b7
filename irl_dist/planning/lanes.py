"""Eight single-precision numbers as one, for Numba kernels.

Numba leaves a loop over a few columns scalar; `benchmarks.lanes` shows what that costs. Lanes add, subtract, multiply
and divide with each other and with scalars, and LLVM compiles them for any CPU. An array of [rows, columns] is laid
out as [blocks, rows, 8], so that a kernel works through one block while it stays in the cache.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from irl_dist.arrays import Floats

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def in_lanes(columns: Floats) -> Floats:
    """[rows, columns] as [blocks, rows, 8]. The last column is repeated to fill its block."""
    blocks = -(-columns.shape[1] // LANES)
    filled = columns.take(np.arange(blocks * LANES), axis=1, mode="clip")
    return np.array(filled.reshape(len(columns), blocks, LANES).swapaxes(0, 1), np.float32, order="C")


def in_columns(lanes: Floats, columns: int) -> Floats:
    """The reverse of `in_lanes`."""
    return lanes.swapaxes(0, 1).reshape(lanes.shape[1], len(lanes) * LANES)[:, :columns]


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)


@intrinsic
def load(_: Any, array: Any, block: Any, row: Any) -> Any:
    """`array[block, row]`, of an array that `in_lanes` laid out. No bounds are checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return _Lanes()(array, types.intp, types.intp), generate


@intrinsic
def store(_: Any, array: Any, block: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(_as_vector(context, builder, values[3], lanes), _address(context, builder, array, *values[:3]), 1)

    return types.none(array, types.intp, types.intp, lanes), generate


@intrinsic
def each(_: Any, scalar: Any) -> Any:
    """Lanes that all hold this number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], scalar)

    return _Lanes()(scalar), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, block: Any, row: Any) -> Any:
    assert (kind.dtype, kind.ndim, kind.layout) == (types.float32, 3, "C")
    array = context.make_array(kind)(context, builder, array)
    item = builder.add(builder.mul(block, builder.extract_value(array.shape, 1)), row)
    return builder.bitcast(builder.gep(array.data, [builder.mul(item, item.type(LANES))]), _VECTOR.as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _Lanes):
        return value
    first = builder.insert_element(_VECTOR(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _lanewise(build: Callable[..., Any]) -> Any:
    """An intrinsic of two operands, from what it builds once both are lanes."""

    def typed(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return build(builder, *(_as_vector(context, builder, value, kind) for value, kind in pairs))

        return _Lanes()(left, right), generate

    return intrinsic(typed)


def _overload(function: Any, lanewise: Any) -> None:
    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, _Lanes) or isinstance(right, _Lanes):
            return lambda left, right: lanewise(left, right)
        return None

    overload(function, strict=False)(choose)


larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
for _function, _build in [
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
]:
    _overload(_function, _lanewise(_build))
