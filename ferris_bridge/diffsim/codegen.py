"""A traced graph as portable LLVM IR, in which each lane of a vector is one robot.

LLVM's time grows faster than a function's length. So the graph is cut into short functions, which
pass values on through numbered slots of a scratch buffer.
"""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ferris_bridge.diffsim.tracing import Graph, Scalar, Symbol

LANES = 8
"""The robots in the narrowest vector. A batch is a whole number of those."""
_OPERATIONS_PER_FUNCTION = 250
_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul"}
_INTRINSICS = ("sqrt", "floor", "log")


@dataclass(frozen=True)
class Source:
    """Defines `kernel(arrays, offset, stride, scratch)`.

    `arrays` points to the addresses of the constants, the inputs and the outputs. Inputs and
    outputs have a row every `stride` bytes, of which the vector at `offset` is used.
    """

    text: str
    constants: list[float]
    slots: int


class _Writer:
    """The instructions of one function."""

    def __init__(
        self, dtype: np.dtype, constants: list[float], places: dict[object, int], lanes: int
    ) -> None:
        self.lanes = lanes
        self.double = dtype == np.float64
        self.scalar, self.bits = ("double", 64) if self.double else ("float", 32)
        self.vector = f"<{self.lanes} x {self.scalar}>"
        self.whole = f"<{self.lanes} x i{self.bits}>"
        self.suffix = f"v{self.lanes}f{self.bits}"
        self.lines: list[str] = []
        self._constants = constants
        self._places = places

    def emit(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def slot(self, index: int) -> str:
        return self.emit(f"getelementptr {self.vector}, ptr %scratch, i64 {index}")

    def _place(self, key: object, values: Sequence[float]) -> int:
        if key not in self._places:
            self._places[key] = len(self._constants)
            self._constants.extend(values)
        return self._places[key]

    def _load_constant(self, index: int | str) -> str:
        address = self.emit(f"getelementptr {self.scalar}, ptr %constants, i64 {index}")
        return self.emit(f"load {self.scalar}, ptr {address}")

    def constant(self, value: float) -> str:
        if value == 0.0:
            return "zeroinitializer"
        scalar = self._load_constant(self._place(struct.pack("d", value), [value]))
        first = self.emit(f"insertelement {self.vector} poison, {self.scalar} {scalar}, i32 0")
        return self.emit(
            f"shufflevector {self.vector} {first}, {self.vector} poison, "
            f"<{self.lanes} x i32> zeroinitializer"
        )

    def select(self, test: str, a: str, b: str, then: str, otherwise: str) -> str:
        mask = self.emit(f"fcmp {test} {self.vector} {a}, {b}")
        return self.emit(
            f"select <{self.lanes} x i1> {mask}, {self.vector} {then}, {self.vector} {otherwise}"
        )

    def operation(self, op: str, a: str, b: str = "", c: str = "") -> str:
        if op in _ARITHMETIC:
            return self.emit(f"{_ARITHMETIC[op]} contract nsz {self.vector} {a}, {b}")
        if op in _INTRINSICS:
            return self.emit(f"call {self.vector} @llvm.{op}.{self.suffix}({self.vector} {a})")
        match op:
            case "neg":
                return self.emit(f"fneg nsz {self.vector} {a}")
            case "reciprocal":
                return self.emit(f"fdiv {self.vector} {self.constant(1.0)}, {a}")
            case "max" | "min":
                return self.select("ogt" if op == "max" else "olt", a, b, a, b)
            case "select":
                return self.select("ogt", a, "zeroinitializer", b, c)
            case "sin" | "cos":
                return self._wave(a, odd=op == "sin")
            case "exp":
                return self._exp(a)
        assert op in ("stop", "condition")
        return a

    # LLVM would call the C library for these once per lane, so they are Taylor series here.

    def _affine(self, x: str, scale: float, offset: str) -> str:
        return self.operation("add", self.operation("mul", x, self.constant(scale)), offset)

    def _polynomial(self, x: str, coefficients: list[float]) -> str:
        result = self.constant(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            product = self.operation("mul", result, x)
            result = self.operation("add", product, self.constant(coefficient))
        return result

    def _reduce(self, x: str, period: float) -> tuple[str, str]:
        """The nearest whole number of periods, and what is left."""
        count = self.operation("floor", self._affine(x, 1 / period, self.constant(0.5)))
        return count, self._affine(count, -period, x)

    def _wave(self, x: str, odd: bool) -> str:
        turns, rest = self._reduce(x, math.pi)
        terms = [(-1) ** n / math.factorial(2 * n + odd) for n in range(11 if self.double else 7)]
        value = self._polynomial(self.operation("mul", rest, rest), terms)
        value = self.operation("mul", value, rest) if odd else value
        half = self.operation("mul", turns, self.constant(0.5))
        return self.select(
            "ogt", half, self.operation("floor", half), self.operation("neg", value), value
        )

    def _exp(self, x: str) -> str:
        x = self.operation("min", self.operation("max", x, self.constant(-80)), self.constant(80))
        doublings, rest = self._reduce(x, math.log(2))
        terms = [1 / math.factorial(n) for n in range(14 if self.double else 7)]
        bias, mantissa = (1023, 52) if self.double else (127, 23)
        biased = self.operation("add", doublings, self.constant(bias))
        bits = self.operation("mul", biased, self.constant(2.0**mantissa))
        whole = self.emit(f"fptosi {self.vector} {bits} to {self.whole}")
        power = self.emit(f"bitcast {self.whole} {whole} to {self.vector}")
        return self.operation("mul", self._polynomial(rest, terms), power)

    def lookup(self, index: str, table: tuple[float, ...]) -> str:
        # In this order of arguments a NaN becomes 0, so that no state can read outside the table.
        index = self.operation("max", index, "zeroinitializer")
        index = self.operation("min", index, self.constant(len(table) - 1))
        index = self.operation("add", index, self.constant(self._place(table, table)))
        whole = self.emit(f"fptosi {self.vector} {index} to {self.whole}")
        result = "poison"
        for lane in range(self.lanes):
            at = self.emit(f"extractelement {self.whole} {whole}, i32 {lane}")
            value = self._load_constant(at if self.double else self.emit(f"zext i32 {at} to i64"))
            result = self.emit(
                f"insertelement {self.vector} {result}, {self.scalar} {value}, i32 {lane}"
            )
        return result


def generate(
    graph: Graph,
    inputs: Mapping[str, Sequence[Symbol]],
    outputs: Mapping[str, Sequence[Scalar]],
    dtype: np.dtype,
    accumulate: bool,
    lanes: int = LANES,
) -> Source:
    """With `accumulate` the results are added to what the outputs hold."""
    given = [symbol for symbols in inputs.values() for symbol in symbols]
    results = [value for values in outputs.values() for value in values]
    work = [symbol for symbol in graph.needed_for(results) if symbol.op != "input"]
    size = _OPERATIONS_PER_FUNCTION
    parts = [work[start : start + size] for start in range(0, len(work) or 1, size)]
    last_use = {arg: index for index, part in enumerate(parts) for s in part for arg in s.args}
    slot_of = {symbol: slot for slot, symbol in enumerate(given)}
    result_slots: dict[Scalar, list[int]] = {}
    for slot, value in enumerate(results, len(given)):
        result_slots.setdefault(value, []).append(slot)
    slots = len(given) + len(results)
    free: list[int] = []
    constants: list[float] = []
    places: dict[object, int] = {}
    functions = []
    for index, part in enumerate(parts):
        out = _Writer(dtype, constants, places, lanes)
        names: dict[Scalar, str] = {}

        def read(value: Scalar, out: _Writer = out, names: dict[Scalar, str] = names) -> str:
            if value not in names:
                if isinstance(value, Symbol):
                    names[value] = out.emit(f"load {out.vector}, ptr {out.slot(slot_of[value])}")
                else:
                    names[value] = out.constant(value)
            return names[value]

        def store(value: Scalar, targets: list[int], out: _Writer = out) -> None:
            for slot in targets:
                name = read(value)
                address = out.slot(slot)
                out.lines.append(f"store {out.vector} {name}, ptr {address}")

        if index == 0:
            for value, targets in result_slots.items():
                if not isinstance(value, Symbol) or value.op == "input":
                    store(value, targets)
        for symbol in part:
            if symbol.op == "lookup":
                names[symbol] = out.lookup(read(symbol.args[0]), symbol.args[1])
            else:
                names[symbol] = out.operation(symbol.op, *map(read, symbol.args))
            if last_use.get(symbol, 0) > index:
                slot_of[symbol] = free.pop() if free else (slots := slots + 1) - 1
                store(symbol, [slot_of[symbol]])
            store(symbol, result_slots.get(symbol, []))
        free += [slot_of[v] for v in names if v in slot_of and last_use.get(v) == index]
        functions.append(
            f"define internal void @part{index}(ptr noalias %scratch, ptr noalias %constants) "
            "noinline nounwind {\n" + "\n".join(out.lines) + "\nret void\n}"
        )
    sizes = [len(rows) for rows in (*inputs.values(), *outputs.values())]
    entry = _entry(out, sizes, len(inputs), len(parts), accumulate)
    declared = [f"declare {out.vector} @llvm.{n}.{out.suffix}({out.vector})" for n in _INTRINSICS]
    return Source("\n".join([*declared, *functions, entry]), constants, slots)


def _entry(out: _Writer, sizes: list[int], inputs: int, parts: int, accumulate: bool) -> str:
    """Copies the inputs to their slots, runs the parts, and copies the results out."""
    vector = out.vector
    first = 0
    lines = [
        "define void @kernel(ptr %arrays, i64 %offset, i64 %stride, ptr %scratch) nounwind {",
        "%constants = load ptr, ptr %arrays",
    ]
    for n, size in enumerate(sizes):
        if n == inputs:
            lines += [f"call void @part{i}(ptr %scratch, ptr %constants)" for i in range(parts)]
        if not size:
            continue
        held = f"load {vector}, ptr %row{n}, align 4"
        new = f"load {vector}, ptr %slot{n}"
        if n < inputs:
            move = f"%x{n} = {held}\nstore {vector} %x{n}, ptr %slot{n}"
        else:
            added = f"%a{n} = {held}\n%b{n} = {new}\n%x{n} = fadd {vector} %a{n}, %b{n}"
            move = added if accumulate else f"%x{n} = {new}"
            move += f"\nstore {vector} %x{n}, ptr %row{n}, align 4"
        lines.append(f"""br label %before{n}
            before{n}:
            %address{n} = getelementptr ptr, ptr %arrays, i64 {n + 1}
            %array{n} = load ptr, ptr %address{n}
            %start{n} = getelementptr i8, ptr %array{n}, i64 %offset
            br label %copy{n}
            copy{n}:
            %i{n} = phi i64 [{first}, %before{n}], [%next{n}, %copy{n}]
            %row{n} = phi ptr [%start{n}, %before{n}], [%below{n}, %copy{n}]
            %slot{n} = getelementptr {vector}, ptr %scratch, i64 %i{n}
            {move}
            %below{n} = getelementptr i8, ptr %row{n}, i64 %stride
            %next{n} = add i64 %i{n}, 1
            %more{n} = icmp ult i64 %next{n}, {first + size}
            br i1 %more{n}, label %copy{n}, label %after{n}
            after{n}:""")
        first += size
    return "\n".join([*lines, "ret void", "}"])
