"""Ask the processor for memory before it is needed. A long stream's index outgrows its caches."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from sktdt._interpreter import STAND_INS

# numba's annotations count the typing context as an argument, which callers do not pass.
intrinsic: Any = extending.intrinsic

# A cache line holds this many postings, or entries of a sketch.
ENTRIES_A_LINE = 8


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """In a kernel, start loading `array.flat[index]`. An index out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        position = context.cast(builder, arguments[1], index, types.intp)
        offset = builder.mul(position, view.itemsize)
        address = cgutils.pointer_add(builder, view.data, offset, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        # For reading, into every level of the data cache.
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, index), generate


STAND_INS[prefetch] = lambda array, index: None
