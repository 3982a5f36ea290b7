"""How the matcher's kernels are compiled, and how they reach memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.extending import intrinsic, register_jitable

from irl_dist import compiling

kernel = compiling.kernel(error_model="numpy")
helper = register_jitable(error_model="numpy", forceinline=True)
at: Any = np.uint64  # an unsigned index spares the test for a negative one
_BYTES = ir.IntType(8).as_pointer()


@helper
def borrowed(array: Any) -> Any:
    """A view that owns nothing, for use within one call of a kernel.

    Numba counts a reference, atomically, whenever it hands an array to a helper, and does not always prune that.
    """
    return carray(_pointer(array.ctypes.data), array.shape, array.dtype)


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    return types.voidptr(address), lambda context, builder, signature, arguments: builder.inttoptr(arguments[0], _BYTES)


@helper
def prefetch(array: Any, index: int) -> None:
    """Start loading an array's item, since the matcher mostly waits for memory. Any index is safe."""
    _prefetch(array.ctypes.data + at(index) * at(array.itemsize))


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [builder.inttoptr(arguments[0], _BYTES), *map(flag, (0, 3, 1))])  # read, keep, data

    return types.void(address), generate
