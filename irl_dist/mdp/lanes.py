"""Eight adjacent columns of an array as one number, for Numba kernels.

Numba leaves a loop over a few columns scalar, which is several times slower. Lanes add, subtract, multiply and
divide with each other and with scalars, in the precision of the wider lanes. LLVM compiles them for any CPU.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + LANES]`, of a C-ordered array of floats. No bounds are checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return _Lanes(array.dtype)(array, types.intp, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        converted = _convert(context, builder, values[3], lanes, _Lanes(array.dtype))
        builder.store(converted, _address(context, builder, signature, values), align=1)

    return types.none(array, types.intp, types.intp, lanes), generate


@intrinsic
def each(_: Any, scalar: Any) -> Any:
    """Lanes that all hold this float."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], scalar, signature.return_type)

    return _Lanes(scalar)(scalar), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, values[1:3])
    return builder.bitcast(pointer, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: _Lanes) -> Any:
    vector = context.get_value_type(wanted)
    if not isinstance(kind, _Lanes):
        first = builder.insert_element(
            vector(None), context.cast(builder, value, kind, wanted.dtype), ir.IntType(32)(0)
        )
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
    if kind == wanted:
        return value
    return (builder.fpext if kind.dtype < wanted.dtype else builder.fptrunc)(value, vector)


def _lanewise(build: Callable[..., Any]) -> Any:
    """An intrinsic of two operands, from what it builds once both are lanes of one type."""

    def typed(_: Any, left: Any, right: Any) -> Any:
        result = _Lanes(max(kind.dtype for kind in (left, right) if isinstance(kind, _Lanes)))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return build(builder, *(_convert(context, builder, value, kind, result) for value, kind in pairs))

        return result(left, right), generate

    return intrinsic(typed)


def _overload(function: Any, lanewise: Any) -> None:
    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, _Lanes) or isinstance(right, _Lanes):
            return lambda left, right: lanewise(left, right)
        return None

    overload(function, strict=False)(choose)


larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
# The first where the second is positive, and elsewhere minus infinity.
where_positive = _lanewise(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, b.type(None)), a, a.type(float("-inf")))
)
for _function, _build in [
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
]:
    _overload(_function, _lanewise(_build))
