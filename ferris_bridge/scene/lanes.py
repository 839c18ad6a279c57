"""Sixteen float32 side by side, as a type for Numba: arithmetic on it is always SIMD.

LLVM splits such a vector over the registers that the CPU has. Its own vectoriser gives up on loops
as branched as a rasteriser's. Numba's cache watches only a kernel's own file, so after changing
this one or `harmonics.py`, delete this package's `__pycache__`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes = Any
"""For annotations."""
helper: Callable[[Any], Any] = njit(
    error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
"""For what only kernels call."""

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, WIDTH), ir.VectorType(_INT, WIDTH)
_FLAGS = ("contract", "nsz")


class _Cache(FunctionCache):
    """Numba's cache, except that a damaged file counts as a missing one."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            self.flush()
            return None


def kernel(function: Callable[..., Any]) -> Any:
    """For what Python calls. Other threads run meanwhile."""
    compiled = njit(nogil=True, error_model="numpy")(function)
    compiled._cache = _Cache(function)  # as `cache=True` does, which takes no class
    return compiled


class _Vector(types.Type):
    pass


_LANES, _MASK = _Vector("Lanes"), _Vector("LaneMask")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(
            manager, kind, _FLOATS if kind == _LANES else ir.VectorType(ir.IntType(1), WIDTH)
        )


def _widened(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments, with each number repeated in every lane."""
    vectors = []
    for kind, value in zip(signature.args, values, strict=True):
        if not isinstance(kind, _Vector):
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_FLOATS(ir.Undefined), number, _INT(0))
            value = builder.shuffle_vector(first, first, _INTS(None))
        vectors.append(value)
    return vectors


def _operator(symbols: list[Any], result: _Vector, emit: Callable[..., Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        return result if isinstance(a, _Vector) or isinstance(b, _Vector) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_widened(context, builder, signature, values))

    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        for pair in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
            lower_builtin(symbol, *pair)(lower)


_operator([operator.add, operator.iadd], _LANES, lambda b, x, y: b.fadd(x, y, flags=_FLAGS))
_operator([operator.sub, operator.isub], _LANES, lambda b, x, y: b.fsub(x, y, flags=_FLAGS))
_operator([operator.mul, operator.imul], _LANES, lambda b, x, y: b.fmul(x, y, flags=_FLAGS))
_operator([operator.truediv], _LANES, lambda b, x, y: b.fdiv(x, y))
_operator([operator.lt], _MASK, lambda b, x, y: b.fcmp_ordered("<", x, y))
_operator([operator.gt], _MASK, lambda b, x, y: b.fcmp_ordered(">", x, y))
_operator([operator.and_], _MASK, lambda b, x, y: b.and_(x, y))


def _function(result: Any, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    return result(*kinds), lambda *arguments: emit(arguments[1], *_widened(*arguments))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _every(number: float) -> Any:
    return _FLOATS([float(number)] * WIDTH)


def _pick(builder: Any, comparison: str, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, x, y), x, y)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(array.data, _FLOATS.as_pointer()), [row])


def _is_plain(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """Row `row` of a float32 array, taken as rows of 16 whatever its shape. It is not checked."""

    def lower(*arguments: Any) -> Any:
        return arguments[1].load(_address(*arguments), align=4)

    return (_LANES(array, row), lower) if _is_plain(array) else None


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def lower(*arguments: Any) -> None:
        arguments[1].store(arguments[3][2], _address(*arguments), align=4)

    return (types.void(array, row, _LANES), lower) if _is_plain(array) else None


@intrinsic
def full(typing: Any, number: Any) -> Any:
    return _function(_LANES, (number,), lambda builder, x: x)


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    return _function(_LANES, (mask, a, b), lambda builder, *values: builder.select(*values))


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """`b` where either is not a number."""
    return _function(_LANES, (a, b), lambda builder, x, y: _pick(builder, "<", x, y))


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return _function(_LANES, (a, b), lambda builder, x, y: _pick(builder, ">", x, y))


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    name = f"llvm.sqrt.v{WIDTH}f32"
    return _function(_LANES, (a,), lambda builder, x: _call(builder, name, _FLOATS, x))


@intrinsic
def floor(typing: Any, a: Any) -> Any:
    name = f"llvm.floor.v{WIDTH}f32"
    return _function(_LANES, (a,), lambda builder, x: _call(builder, name, _FLOATS, x))


@intrinsic
def exp2(typing: Any, a: Any) -> Any:
    """To within 3e-7 of the value, for exponents from -60 to 60, to which others are clipped."""

    def emit(builder: Any, x: Any) -> Any:
        x = _pick(builder, "<", _pick(builder, ">", x, _every(-60)), _every(60))
        rounder = _every(1.5 * 2**23 + 127)  # the sum's last bits are then the biased exponent
        shifted = builder.fadd(x, rounder)
        rest, series = builder.fsub(x, builder.fsub(shifted, rounder)), None
        for power in range(6, -1, -1):
            term = _every(math.log(2) ** power / math.factorial(power))
            if series is not None:
                term = builder.fadd(builder.fmul(series, rest, flags=_FLAGS), term, flags=_FLAGS)
            series = term
        whole = builder.shl(builder.bitcast(shifted, _INTS), _INTS([23] * WIDTH))
        return builder.fmul(series, builder.bitcast(whole, _FLOATS))

    return _function(_LANES, (a,), emit)


@intrinsic
def log2_bound(typing: Any, a: Any) -> Any:
    """From a number's bits: never below its logarithm, and at most 0.09 above."""

    def emit(builder: Any, x: Any) -> Any:
        pattern = builder.sitofp(builder.bitcast(x, _INTS), _FLOATS)
        return builder.fsub(builder.fmul(pattern, _every(2**-23)), _every(127 - 0.087))

    return _function(_LANES, (a,), emit)


@intrinsic
def total(typing: Any, a: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        while (half := x.type.count // 2) > 0:
            kind = ir.VectorType(_INT, half)
            halves = (builder.shuffle_vector(x, x, kind([*range(i, i + half)])) for i in (0, half))
            x = builder.fadd(*halves)
        return builder.extract_element(x, _INT(0))

    return _function(types.float32, (a,), emit)


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """Bit n is set where lane n is true."""

    def emit(builder: Any, x: Any) -> Any:
        return builder.zext(builder.bitcast(x, ir.IntType(WIDTH)), ir.IntType(64))

    return _function(types.int64, (mask,), emit)


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """Its index, in a whole number that is not zero."""
    return types.int64(types.int64), lambda _, builder, __, x: builder.cttz(x[0], cgutils.true_bit)


@intrinsic
def prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Asks the cache for what `load` would read."""

    def lower(*arguments: Any) -> None:
        address = arguments[1].bitcast(_address(*arguments), cgutils.voidptr_t)
        _call(arguments[1], "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, row), lower
