"""Scalar expressions that record themselves, and their derivatives by reverse accumulation.

Code that is run on `Symbol`s, alone or in NumPy arrays of objects, leaves a graph of operations.
Constants are plain floats. Products with 0 and 1 vanish as they are traced, so dense matrix code
leaves only the work that a sparse matrix needs.

NumPy hands its calls on symbols and on `TracedArray`s to the rules in `UFUNCS` and `FUNCTIONS`,
which `traced_numpy` fills in.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

Scalar = Any
"""A `Symbol` or a float."""
Tensor = Any
"""A NumPy array of scalars."""

UFUNCS: dict[str, np.ufunc] = {}
"""By the name of one of NumPy's ufuncs, the ufunc that traces it."""
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}
"""For those of NumPy's other functions whose own code cannot be traced, code that can."""
# NumPy's own loops over objects trace these.
_ARITHMETIC = {"add", "subtract", "multiply", "divide", "negative", "positive", "matmul", "vecdot"}


class NotTraceable(TypeError):
    """Code needs to know a value that exists only when the kernel runs."""


class Graph:
    """Operations in the order of their tracing. Equal ones are recorded once."""

    def __init__(self) -> None:
        self.symbols: list[Symbol] = []
        self._known: dict[tuple[Any, ...], Symbol] = {}

    def record(self, op: str, *args: Any) -> "Symbol":
        key = (op, *args)
        if (symbol := self._known.get(key)) is None:
            kind = Condition if op == "condition" else Symbol
            symbol = self._known[key] = kind(self, op, args, len(self.symbols))
            self.symbols.append(symbol)
        return symbol

    def inputs(self, name: str, size: int) -> Tensor:
        return traced([self.record("input", name, row) for row in range(size)])

    def needed_for(self, results: Iterable[Scalar]) -> list["Symbol"]:
        needed = {result for result in results if isinstance(result, Symbol)}
        for symbol in reversed(self.symbols):
            if symbol in needed:
                needed.update(arg for arg in symbol.args if isinstance(arg, Symbol))
        return [symbol for symbol in self.symbols if symbol in needed]


def traced(values: Any) -> "TracedArray":
    """Symbols and numbers, nested in any way, as an array on which NumPy's functions trace."""
    return np.asarray(values, object).view(TracedArray)


def holds_symbols(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(isinstance(x, Symbol) for x in value.flat)
    if isinstance(value, list | tuple):
        return any(map(holds_symbols, value))
    return isinstance(value, Symbol)


def _plain(value: Any) -> Any:
    """As NumPy's own code takes it, without handing the call back."""
    if isinstance(value, Symbol | TracedArray):
        return np.asarray(value, object)
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value


def _still_traced(result: Any) -> Any:
    if isinstance(result, np.ndarray) and result.dtype == object:
        return result.view(TracedArray) if result.ndim else result[()]
    return type(result)(map(_still_traced, result)) if type(result) in (list, tuple) else result


def _call_ufunc(_: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    name = ufunc.__name__
    inputs = _plain(inputs)
    if name in UFUNCS:
        ufunc = UFUNCS[name]
    elif name not in _ARITHMETIC and not ufunc.types[0].startswith("O"):
        raise NotTraceable(f"np.{name} cannot be traced")
    if name == "add" and method != "__call__":  # a sum counts conditions, where + joins them
        inputs = (np.asarray(number(inputs[0]), object), *inputs[1:])
    options.pop("dtype", None)
    if holds_symbols(options.get("where")):
        raise NotTraceable("`where=` cannot take a traced condition; use np.where")
    if (out := options.pop("out", None)) is None:
        return _still_traced(getattr(ufunc, method)(*inputs, **options))
    if out[0].dtype != object:
        raise NotTraceable("an array of numbers cannot take in traced values; write a = a + b")
    getattr(ufunc, method)(*inputs, out=_plain(out), **options)
    return out[0]


def _call_function(_: Any, function: Any, types: Any, args: Any, options: Any) -> Any:
    if function in FUNCTIONS:
        return _still_traced(FUNCTIONS[function](*args, **options))
    # NumPy's own code for it, whose ufuncs then come back here.
    args = tuple(traced(arg) if isinstance(arg, Symbol) else arg for arg in args)
    own = np.empty(0).__array_function__(function, (np.ndarray,), args, options)
    return _still_traced(own)


def _binary(function: Callable[[Scalar, Scalar], Scalar]) -> Callable[[Any, Any], Any]:
    def method(self: "Symbol", other: Any) -> Any:
        if isinstance(other, Symbol):
            return function(self, other)
        if isinstance(other, np.ndarray):
            return NotImplemented
        if isinstance(other, list | tuple):
            return traced([method(self, each) for each in other])
        return function(self, float(other))

    return method


def _by_numpy(function: Any, reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: function(other, self)
    return lambda self, *args, **options: function(self, *args, **options)


class Symbol:
    """One number for each robot of a batch, known only when the kernel runs."""

    __slots__ = ("args", "graph", "index", "op")

    def __init__(self, graph: Graph, op: str, args: tuple[Any, ...], index: int) -> None:
        self.graph = graph
        self.op = op
        self.args = args
        self.index = index

    __array_ufunc__ = _call_ufunc
    __array_function__ = _call_function
    __hash__ = object.__hash__

    __add__ = __radd__ = _binary(lambda a, b: _add(a, b))
    __mul__ = __rmul__ = _binary(lambda a, b: _multiply(a, b))
    __sub__ = _binary(lambda a, b: _add(a, -b))
    __rsub__ = _binary(lambda a, b: _add(-a, b))
    __truediv__ = _binary(lambda a, b: a * (1.0 / b))
    __rtruediv__ = _binary(lambda a, b: a.graph.record("reciprocal", a) * b)
    __pow__ = _by_numpy(np.power)
    __rpow__ = _by_numpy(np.power, reflected=True)
    __mod__ = _by_numpy(np.remainder)
    __rmod__ = _by_numpy(np.remainder, reflected=True)
    __floordiv__ = _by_numpy(np.floor_divide)
    __rfloordiv__ = _by_numpy(np.floor_divide, reflected=True)
    __abs__ = _by_numpy(np.absolute)
    __eq__ = _by_numpy(np.equal)
    __ne__ = _by_numpy(np.not_equal)
    __lt__ = _by_numpy(np.less)
    __le__ = _by_numpy(np.less_equal)
    __gt__ = _by_numpy(np.greater)
    __ge__ = _by_numpy(np.greater_equal)
    clip = _by_numpy(np.clip)
    sum = _by_numpy(np.sum)
    mean = _by_numpy(np.mean)

    def __neg__(self) -> "Symbol":
        return self.args[0] if self.op == "neg" else self.graph.record("neg", self)

    def __pos__(self) -> "Symbol":
        return self

    def astype(self, dtype: Any) -> Scalar:
        return traced([self]).astype(dtype)[0]

    def __bool__(self) -> bool:
        raise NotTraceable(
            "a traced value cannot decide `if`, `and`, `or`, `max`, `min` or an order; "
            "use np.where, &, |, np.maximum or np.minimum"
        )

    def __float__(self) -> float:
        raise NotTraceable(
            "a traced value cannot become a plain number; "
            "leave out float(), and use NumPy's functions in place of math's"
        )

    def __index__(self) -> int:
        raise NotTraceable("a traced value cannot be an index or a count; use np.where")


class Condition(Symbol):
    """The result of a comparison, 1 or 0. As in NumPy, the sum of two of them is their `or`."""

    __slots__ = ()
    __and__ = __rand__ = _by_numpy(np.logical_and)
    __or__ = __ror__ = _by_numpy(np.logical_or)
    __xor__ = __rxor__ = _by_numpy(np.logical_xor)
    __invert__ = _by_numpy(np.logical_not)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Condition | bool | np.bool_):
            return self | other
        return self.args[0] + other

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Condition | bool | np.bool_):
            return self & other
        return self.args[0] * other

    __radd__ = __add__
    __rmul__ = __mul__


class TracedArray(np.ndarray):
    """An array of symbols and numbers."""

    __array_ufunc__ = _call_ufunc
    __array_function__: Any = _call_function

    def astype(self, dtype: Any, *args: Any, **options: Any) -> Any:
        kind = np.dtype(dtype).kind
        if kind == "b":
            return self != 0.0
        return np.trunc(self) if kind in "iu" else number(self)

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, TracedArray):
            mask = key.reshape(key.shape + (1,) * (self.ndim - key.ndim))
            key = ...
            value = np.where(mask, value, self)
        super().__setitem__(key, value)


def _is(x: Scalar, constant: float) -> bool:
    return not isinstance(x, Symbol) and x == constant


def _unsigned(x: Scalar) -> tuple[Scalar, bool]:
    """Signs are moved outwards, where they cancel or turn a sum into a difference."""
    if isinstance(x, Symbol):
        return (x.args[0], True) if x.op == "neg" else (x, False)
    return abs(x), x < 0


def _ordered(a: Symbol, b: Scalar) -> tuple[Scalar, Scalar]:
    return (b, a) if isinstance(b, Symbol) and b.index < a.index else (a, b)


def _add(a: Symbol, b: Scalar) -> Scalar:
    if _is(b, 0.0):
        return a
    a, minus_a = _unsigned(a)
    b, minus_b = _unsigned(b)
    if minus_a == minus_b:
        total = a.graph.record("add", *_ordered(a, b))
        return -total if minus_a else total
    return 0.0 if a is b else a.graph.record("sub", *((b, a) if minus_a else (a, b)))


def _multiply(a: Symbol, b: Scalar) -> Scalar:
    if _is(b, 0.0):
        return 0.0
    a, minus_a = _unsigned(a)
    b, minus_b = _unsigned(b)
    product = a if _is(b, 1.0) else a.graph.record("mul", *_ordered(a, b))
    return -product if minus_a != minus_b else product


def _elementwise(op: str, on_floats: Callable[..., float], arity: int = 1) -> Any:
    def apply(*args: Scalar) -> Scalar:
        for arg in args:
            if isinstance(arg, Symbol):
                return arg.graph.record(
                    op, *(a if isinstance(a, Symbol) else float(a) for a in args)
                )
        return float(on_floats(*args))

    return np.frompyfunc(apply, arity, 1)


sqrt = _elementwise("sqrt", math.sqrt)
sin = _elementwise("sin", math.sin)
cos = _elementwise("cos", math.cos)
exp = _elementwise("exp", math.exp)
log = _elementwise("log", math.log)
floor = _elementwise("floor", math.floor)
maximum = _elementwise("max", max, 2)
minimum = _elementwise("min", min, 2)
where_positive = _elementwise("select", lambda x, a, b: a if x > 0 else b, 3)
stop_gradient = _elementwise("stop", operator.pos)
number: Any = np.frompyfunc(lambda x: x.args[0] if isinstance(x, Condition) else 1.0 * x, 1, 1)
"""A condition as 1.0 or 0.0; anything else as it is."""


def clip(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return minimum(maximum(x, low), high)


def sigmoid(x: Scalar) -> Scalar:
    return 1.0 / (1.0 + exp(-clip(x, -20.0, 20.0)))


def lookup(table: tuple[float, ...], index: Symbol) -> Symbol:
    """`table[index]`, for an index that is a whole number. One outside gives the nearest end."""
    return index.graph.record("lookup", index, table)


# For each operation, from the adjoint g of its result y and its arguments: their adjoints.
_RULES: dict[str, Callable[..., tuple[Scalar, ...]]] = {
    "add": lambda g, y, a, b: (g, g),
    "sub": lambda g, y, a, b: (g, -g),
    "mul": lambda g, y, a, b: (g * b, g * a),
    "neg": lambda g, y, a: (-g,),
    "reciprocal": lambda g, y, a: (-g * y * y,),
    "sqrt": lambda g, y, a: (0.5 * g / y,),
    "sin": lambda g, y, a: (g * cos(a),),
    "cos": lambda g, y, a: (-g * sin(a),),
    "exp": lambda g, y, a: (g * y,),
    "log": lambda g, y, a: (g / a,),
    "max": lambda g, y, a, b: (where_positive(a - b, g, 0.0), where_positive(a - b, 0.0, g)),
    "min": lambda g, y, a, b: (where_positive(b - a, g, 0.0), where_positive(b - a, 0.0, g)),
    "select": lambda g, y, x, a, b: (0.0, where_positive(x, g, 0.0), where_positive(x, 0.0, g)),
}


def adjoints(
    graph: Graph, results: Sequence[Scalar], seeds: Sequence[Scalar], inputs: Sequence[Symbol]
) -> list[Scalar]:
    """The gradient of the sum of `seeds` times `results`, with respect to `inputs`."""
    forward = graph.needed_for(results)
    varied = set(inputs)
    for symbol in forward:
        if symbol.op in _RULES and not varied.isdisjoint(symbol.args):
            varied.add(symbol)
    found: dict[Symbol, Scalar] = {}

    def accumulate(targets: Iterable[Scalar], shares: Iterable[Scalar]) -> None:
        for target, share in zip(targets, shares, strict=True):
            if target in varied:
                found[target] = found.get(target, 0.0) + share

    accumulate(results, seeds)
    for symbol in reversed(forward):
        if symbol in found and symbol.op != "input":
            accumulate(symbol.args, _RULES[symbol.op](found[symbol], symbol, *symbol.args))
    return [found.get(symbol, 0.0) for symbol in inputs]
