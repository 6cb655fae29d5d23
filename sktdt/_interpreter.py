"""Runs a kernel's source in Python, with numba's arithmetic, for work too small to compile for.

numba widens what it reads from an array, keeps float32 only between two float32, divides by zero
without an error, and takes logarithms from the C library. NumPy does otherwise, so the kernel
gets stand-ins for its arrays and its globals. Whatever has no stand-in raises an exception, on
which the caller compiles the kernel.
"""

import ast
import inspect
import math
import operator
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from numba.extending import is_jitted

# Python versions of intrinsics, and of kernels that NumPy can run in bulk.
STAND_INS: dict[object, Callable[..., Any]] = {}

_LEAST_SECONDS_A_STEP = 2e-7
_deadline: ContextVar[float] = ContextVar("deadline")


def interpret(kernel: Any, arguments: tuple[Any, ...], seconds: float) -> Any:
    """What the compiled kernel would return. On any exception its arrays are left as they were.

    Raises TimeoutError after about `seconds` of processor time.
    """
    _deadline.set(time.thread_time() + seconds)
    before = [(array, array.copy()) for array in arrays_in(arguments) if array.flags.writeable]
    try:
        with np.errstate(all="ignore"):
            return _unwrap(_translate(kernel)(*_wrap(arguments)))
    except BaseException:
        for array, copy in before:
            array[...] = copy
        raise


def arrays_in(value: object) -> Iterator[np.ndarray]:
    """The arrays in nested tuples."""
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from arrays_in(part)


def globals_of(kernel: Any) -> dict[str, Any]:
    """The names that the kernel takes from its module."""
    function = kernel.py_func
    names = function.__globals__
    return {name: names[name] for name in function.__code__.co_names if name in names}


@cache
def _translate(kernel: Any) -> Callable[..., Any]:
    if kernel in STAND_INS:
        return STAND_INS[kernel]
    if kernel.targetoptions.get("fastmath"):
        return _refuse
    function = kernel.py_func
    tree = _Operators().visit(ast.parse(textwrap.dedent(inspect.getsource(function))))
    ast.increment_lineno(ast.fix_missing_locations(tree), function.__code__.co_firstlineno - 1)
    module = compile(tree, function.__code__.co_filename, "exec")
    (code,) = (constant for constant in module.co_consts if inspect.iscode(constant))
    names = {name: _wrap(value) for name, value in globals_of(kernel).items()}
    return FunctionType(code, _BUILTINS | names, argdefs=function.__defaults__)


def _refuse(*_: object, **__: object) -> Any:
    raise NotImplementedError("Only the compiler knows how this is rounded or ordered.")


class _Operators(ast.NodeTransformer):
    """Turns `a / b` and `a ** b` into calls."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = {ast.Div: "__divide", ast.Pow: "__power"}.get(type(node.op))
        return ast.Call(ast.Name(name, ast.Load()), [node.left, node.right], []) if name else node


def _divide(a: Any, b: Any) -> Any:
    try:
        return a / b
    except ZeroDivisionError:
        return float(np.divide(a, b))


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, int) or exponent < 0:
        return math.pow(base, exponent)
    # numba multiplies, which rounds otherwise than pow does.
    if exponent < 2:
        return base if exponent else base**0
    rest = _power(base * base, exponent // 2)
    return base * rest if exponent % 2 else rest


def _range(*bounds: int, _calls: list[int] = [0]) -> range:  # noqa: B006
    """Every long computation starts loops, so this is where its time is checked."""
    steps = range(*bounds)
    _calls[0] += 1
    is_due = len(steps) > 1000 or not _calls[0] % 256
    if is_due and time.thread_time() + len(steps) * _LEAST_SECONDS_A_STEP > _deadline.get():
        raise TimeoutError
    return steps


def _rounded(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        result = operation(self, other)
        return _Single(np.float32(result)) if type(other) is _Single else result

    return method


class _Single(float):
    """A float32: with another it gives a float32, and with any other number a float64."""

    __slots__ = ()
    __add__, __sub__ = _rounded(float.__add__), _rounded(float.__sub__)
    __mul__, __truediv__ = _rounded(float.__mul__), _rounded(float.__truediv__)

    def __neg__(self) -> "_Single":
        return _Single(-float(self))

    def __abs__(self) -> "_Single":
        return _Single(abs(float(self)))


class _WideningArray(np.ndarray):
    """An array whose elements are read as Python numbers, which do not overflow."""

    def __getitem__(self, index: Any, _get: Any = np.ndarray.__getitem__) -> Any:  # type: ignore[override]
        value = _get(self, index)
        return _READERS[type(value)](value)

    def __setitem__(self, index: Any, value: Any, _set: Any = np.ndarray.__setitem__) -> None:  # type: ignore[override]
        try:
            _set(self, index, value.fields if type(value) is _Record else value)
        except OverflowError:
            _set(self, index, np.uint64(value % 2**64).astype(self.dtype))

    sum = mean = dot = argsort = __matmul__ = _refuse


class _FlatArray(_WideningArray):
    """The commonest kind, which `item` reads twice as fast: one axis, and no float32 or uint64."""

    def __getitem__(self, index: Any, _item: Any = np.ndarray.item) -> Any:  # type: ignore[override]
        return _item(self, index) if type(index) is int else super().__getitem__(index)


def _view(array: np.ndarray) -> np.ndarray:
    is_flat = array.ndim == 1 and _READERS.get(array.dtype.type) in (operator.index, float)
    return array.view(_FlatArray if is_flat else _WideningArray)


class _Record:
    """An element of a structured array. numba reads its fields as attributes too."""

    fields: np.void

    def __init__(self, record: np.void) -> None:
        self.__dict__["fields"] = record

    def __getitem__(self, name: str) -> Any:
        value = self.fields[name]
        return _READERS[type(value)](value)

    def __setitem__(self, name: str, value: Any) -> None:
        self.fields[name] = value

    __getattr__, __setattr__ = __getitem__, __setitem__


def _same(value: object) -> object:
    return value


_READERS: dict[type, Callable[[Any], Any]] = {
    **dict.fromkeys([np.int8, np.int16, np.int32, np.int64, np.longlong], operator.index),
    **dict.fromkeys([np.uint8, np.uint16, np.uint32], operator.index),
    # Hashes are computed in uint64, which wraps around in NumPy too.
    np.uint64: _same,
    np.bool_: bool,
    np.float32: _Single,
    np.float64: float,
    np.void: _Record,
    np.ndarray: _view,
    _FlatArray: _same,
    _WideningArray: _same,
}


def _each(convert: Callable[[Any], Any], values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple.__new__(type(values), map(convert, values))


def _wrap(value: Any) -> Any:
    if isinstance(value, tuple):
        return _each(_wrap, value)
    if isinstance(value, np.ndarray):
        return _view(value)
    if value is np or value is math:
        return _NUMPY if value is np else _MATH
    if is_jitted(value):
        return _translate(value)
    if callable(value) and not isinstance(value, type):
        return STAND_INS.get(value, _refuse)
    return _READERS.get(type(value), _same)(value)


def _unwrap(value: Any) -> Any:
    if isinstance(value, tuple):
        return _each(_unwrap, value)
    if isinstance(value, np.ndarray):
        return value.view(np.ndarray)
    if isinstance(value, np.generic):
        return value.item()
    return float(value) if isinstance(value, float) else value


def _cast(kind: type) -> Any:
    """A NumPy type, both as a dtype and as a conversion that wraps around."""
    read = _READERS[kind]

    def convert(value: Any) -> Any:
        try:
            return read(kind(value))
        except OverflowError:
            return read(np.uint64(value % 2**64).astype(kind))

    # Hashing converts the same few constants and characters over and over.
    cast: Any = lru_cache(4096)(convert) if kind is np.uint64 else convert
    cast.dtype = np.dtype(kind)
    return cast


def _from_c(name: str) -> Callable[[Any], Any]:
    """NumPy's own logarithms and powers may differ from the C library's in the last bit."""
    exact, total = getattr(math, name), getattr(np, name)

    def function(x: Any) -> Any:
        if isinstance(x, np.ndarray) and x.dtype == np.float64:
            return _wrap(np.reshape([function(value) for value in x.ravel().tolist()], x.shape))
        if isinstance(x, np.ndarray | _Single):
            _refuse()
        with suppress(ValueError, OverflowError):
            return exact(x)
        return float(total(x))

    return function


def _widening(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **options: _wrap(function(*arguments, **options))


_CASTS = "bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64"
_EXACT = (
    "abs arange argmax argmin ceil count_nonzero empty empty_like flatnonzero floor full isfinite "
    "isinf isnan maximum minimum ones searchsorted sort zeros zeros_like"
)
_FROM_C = {name: _from_c(name) for name in ("exp", "expm1", "log", "log1p", "log2", "sqrt", "tanh")}
_MATH = SimpleNamespace(**vars(math) | _FROM_C)
_NUMPY = SimpleNamespace(
    **{name: _cast(getattr(np, name)) for name in _CASTS.split()},
    **{name: _widening(getattr(np, name)) for name in _EXACT.split()},
    **_FROM_C,
    inf=math.inf,
    nan=math.nan,
)
_BUILTINS = {"range": _range, "__divide": _divide, "__power": _power}
