"""A numba type of eight floats that live in SIMD registers, and unchecked pointers to load it from.

A model has too few states for numba to vectorise a loop over them. LLVM maps this type to whatever
registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import models, overload, register_model

from .._interpreter import STAND_INS
from .._jit import kernel

# numba's annotations count the typing context as an argument, which callers do not pass.
intrinsic: Callable[..., Any] = extending.intrinsic

# These exist only in compiled code; the names are for the kernels' annotations.
Pointer: TypeAlias = Any
Vector: TypeAlias = Any
# A signature, and the function that writes the code for it.
_Typed: TypeAlias = tuple[Signature, Callable[..., ir.Value]]

# For kernels that only other kernels call.
inlined = kernel(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

LANES = 8
_IR_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_IR_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="sktdt.Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, numba_type: types.Type) -> None:
        super().__init__(manager, numba_type, _IR_VECTOR)


_VECTOR = _VectorType()


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_IR_INDEX, len(lanes))(lanes))


def _repeat(builder: ir.IRBuilder, values: list[ir.Value]) -> ir.Value:
    vector = _IR_VECTOR(ir.Undefined)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, _IR_INDEX(lane))
    return _shuffle(builder, vector, [lane % len(values) for lane in range(LANES)])


def _add(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.fadd(a, b)


def _multiply(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.fmul(a, b)


def _larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _lane_by_lane(emit: Callable[..., ir.Value]) -> Callable[..., Vector]:
    def operation(typing: Context, a: types.Type, b: types.Type) -> _Typed:
        return _VECTOR(_VECTOR, _VECTOR), lambda _, builder, __, args: emit(builder, *args)

    return intrinsic(operation)


def _across_lanes(emit: Callable[..., ir.Value]) -> Callable[..., Vector]:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        vector, lanes = args[0], list(range(LANES))
        while half := len(lanes) // 2:
            low, high = lanes[:half], lanes[half:]
            vector = emit(builder, _shuffle(builder, vector, low), _shuffle(builder, vector, high))
            lanes = low
        return builder.extract_element(vector, _IR_INDEX(0))

    return intrinsic(lambda typing, vector: (types.float64(_VECTOR), generate))


def _define_operator(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    operation = _lane_by_lane(emit)

    @overload(symbol)
    def implement(a, b):  # type: ignore[no-untyped-def]
        return (lambda a, b: operation(a, b)) if a == b == _VECTOR else None


_define_operator(operator.add, _add)
_define_operator(operator.mul, _multiply)
maximum, minimum = _lane_by_lane(_larger), _lane_by_lane(_smaller)
total, least, greatest = _across_lanes(_add), _across_lanes(_smaller), _across_lanes(_larger)


@intrinsic
def last_equal(typing: Context, a: types.Type, b: types.Type) -> _Typed:
    """The highest lane in which two vectors are equal, or -1."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        bits = builder.bitcast(builder.fcmp_ordered("==", *args), ir.IntType(LANES))
        zeros = builder.ctlz(builder.zext(bits, _IR_INDEX), ir.IntType(1)(0))
        return builder.sub(_IR_INDEX(31), zeros)

    return types.int32(_VECTOR, _VECTOR), generate


@intrinsic
def multiply_add(typing: Context, a: types.Type, b: types.Type, c: types.Type) -> _Typed:
    """a * b + c, rounded once if the processor can."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        kind, name = ir.FunctionType(_IR_VECTOR, [_IR_VECTOR] * 3), f"llvm.fmuladd.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR), generate


@intrinsic
def where_greater(
    typing: Context, a: types.Type, b: types.Type, then: types.Type, otherwise: types.Type
) -> _Typed:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR, _VECTOR), generate


@intrinsic
def as_bytes(typing: Context, vector: types.Type) -> _Typed:
    """Whole numbers below 128 as the bytes of one integer, the first lane lowest."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        numbers = builder.fptosi(args[0], ir.VectorType(ir.IntType(8), LANES))
        return builder.bitcast(numbers, ir.IntType(64))

    return types.int64(_VECTOR), generate


@intrinsic
def alternate(typing: Context, vector: types.Type, i: types.Type, j: types.Type) -> _Typed:
    """A vector with lane i's value in the even lanes, and lane j's in the odd ones."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        return _repeat(builder, [builder.extract_element(args[0], lane) for lane in args[1:]])

    return _VECTOR(_VECTOR, types.intp, types.intp), generate


@intrinsic
def spread(typing: Context, value: types.Type) -> _Typed:
    """A vector with `value` in every lane."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        return _repeat(builder, args)

    return _VECTOR(types.float64), generate


@intrinsic
def at(typing: Context, array: types.Array, offset: types.Type) -> _Typed | None:
    """A pointer to element `offset` of a C-contiguous array, which the caller must keep alive."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        return builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])

    if array.layout != "C":
        return None
    return types.CPointer(array.dtype)(array, types.intp), generate


def _address(builder: ir.IRBuilder, pointer: ir.Value, offset: ir.Value) -> ir.Value:
    return builder.bitcast(builder.gep(pointer, [offset]), _IR_VECTOR.as_pointer())


@intrinsic
def load(typing: Context, pointer: types.Type, offset: types.Type) -> _Typed:
    """The vector that starts at `pointer[offset]`."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        return builder.load(_address(builder, *args), align=8)

    return _VECTOR(types.CPointer(types.float64), types.intp), generate


@intrinsic
def store(typing: Context, pointer: types.Type, offset: types.Type, vector: types.Type) -> _Typed:
    """Write `vector` from `pointer[offset]` on."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]
    ) -> ir.Value:
        builder.store(args[2], _address(builder, args[0], args[1]), align=8)
        return context.get_dummy_value()

    return types.none(types.CPointer(types.float64), types.intp, _VECTOR), generate


class _PythonPointer:
    """A pointer for the interpreter, in which a vector is an array."""

    def __init__(self, array: np.ndarray, offset: int) -> None:
        self.cells, self.start = np.asarray(array).ravel(), offset

    def __getitem__(self, offset: int) -> Any:
        return self.cells.item(self.start + offset)

    def __setitem__(self, offset: int, value: float) -> None:
        self.cells[self.start + offset] = value

    def load(self, offset: int) -> np.ndarray:
        return self.cells[self.start + offset : self.start + offset + LANES].copy()

    def store(self, offset: int, vector: np.ndarray) -> None:
        self.cells[self.start + offset : self.start + offset + LANES] = vector


def _python_total(vector: np.ndarray) -> float:
    a, b, c, d, e, f, g, h = vector.tolist()
    return float(((a + e) + (c + g)) + ((b + f) + (d + h)))


STAND_INS.update(
    {
        at: _PythonPointer,
        load: _PythonPointer.load,
        store: _PythonPointer.store,
        spread: lambda value: np.array([value] * LANES, np.float64),
        maximum: lambda a, b: np.where(a > b, a, b),
        minimum: lambda a, b: np.where(a < b, a, b),
        where_greater: lambda a, b, then, otherwise: np.where(a > b, then, otherwise),
        alternate: lambda vector, i, j: vector[[i, j] * (LANES // 2)],
        as_bytes: lambda vector: int.from_bytes(vector.astype(np.int8), "little"),
        total: _python_total,
        least: lambda vector: min(vector.tolist()),
        greatest: lambda vector: max(vector.tolist()),
        last_equal: lambda a, b: max(np.flatnonzero(a == b).tolist(), default=-1),
    }
)
