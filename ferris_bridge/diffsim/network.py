"""An ONNX network in NumPy, for a batch of robots, with the gradient back to its inputs.

An export mostly has its batch fixed at one. So each tensor is held as a flat row for each robot,
whatever its shape, and ONNX's reference evaluator works out once what depends on shapes alone.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from scipy.special import erf

from ferris_bridge.core import Array, Indices


class NotDifferentiable(Exception):
    """Says which part of a policy has no gradient here."""


@dataclass(frozen=True)
class _Tensor:
    """One that depends on the network's inputs. Constants are plain arrays."""

    slot: int
    shape: tuple[int, ...]


Backward = Callable[[Array], Sequence[Array]]
"""From the gradient of an operation's result to those of its arguments."""
Tape = list[Backward]


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def _elu(x: Array, alpha: float = 1.0, gamma: float = 1.0) -> tuple[Array, Array]:
    below = np.exp(np.minimum(x, 0.0))
    if alpha == gamma == 1.0:
        return np.maximum(x, below - 1.0), below
    value = np.maximum(x, 0.0) + alpha * (below - 1.0)
    return gamma * value, gamma * np.where(x > 0, below, alpha * below)


def _leaky_relu(x: Array, alpha: float = 0.01) -> tuple[Array, Array]:
    slope = (x > 0) * np.float32(1 - alpha) + alpha
    return x * slope, slope


def _hard_swish(x: Array) -> tuple[Array, Array]:
    gate = np.clip(x / 6 + 0.5, 0.0, 1.0)
    return x * gate, gate + (np.abs(x) < 3) * x / 6


def _gelu(x: Array, approximate: bytes = b"none") -> tuple[Array, Array]:
    share = 0.5 + 0.5 * erf(x * 0.5**0.5)
    return x * share, share + x * np.exp(-0.5 * x * x) * (2 * np.pi) ** -0.5


# Each gives its value and its slope.
_UNARY: dict[str, Callable[..., tuple[Array, Any]]] = {
    "Abs": lambda x: (np.abs(x), np.sign(x)),
    "Elu": _elu,
    "Erf": lambda x: (erf(x), np.exp(-x * x) * (2 * np.pi**-0.5)),
    "Exp": lambda x: (y := np.exp(x), y),
    "Gelu": _gelu,
    "HardSwish": _hard_swish,
    "LeakyRelu": _leaky_relu,
    "Neg": lambda x: (-x, -1.0),
    "Reciprocal": lambda x: (y := 1 / x, -y * y),
    "Relu": lambda x: (np.maximum(x, 0.0), x > 0),
    "Selu": partial(_elu, alpha=1.6732632, gamma=1.050701),
    "Sigmoid": lambda x: (y := _sigmoid(x), y * (1 - y)),
    "Softplus": lambda x: (np.logaddexp(x, 0.0), _sigmoid(x)),
    "Softsign": lambda x: (x * (s := 1 / (1 + np.abs(x))), s * s),
    "Sqrt": lambda x: (y := np.sqrt(x), 0.5 / np.maximum(y, 1e-12)),
    "Tanh": lambda x: (y := np.tanh(x), 1 - y * y),
}
# Each gives its value and its slopes along both arguments.
_BINARY: dict[str, Callable[[Array, Array], tuple[Array, Any, Any]]] = {
    "Add": lambda a, b: (a + b, None, None),
    "Sub": lambda a, b: (a - b, None, -1.0),
    "Mul": lambda a, b: (a * b, b, a),
    "Div": lambda a, b: (y := a / b, 1 / b, -y / b),
    "Max": lambda a, b: (np.maximum(a, b), a >= b, a < b),
    "Min": lambda a, b: (np.minimum(a, b), a <= b, a > b),
    "Pow": lambda a, b: (a**b, b * a ** (b - 1), 0.0),
}
_REARRANGING = (
    *("Concat", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split"),
    *("Squeeze", "Tile", "Transpose", "Unsqueeze", "ScatterND", "Where"),
)


class DifferentiableNetwork:
    """`shapes` are the inputs' for one robot. Raises `NotDifferentiable`."""

    def __init__(self, model: onnx.ModelProto, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self._opsets = {entry.domain: entry.version for entry in model.opset_import}
        self.shapes = shapes
        self._inputs = list(shapes)
        self._steps: list[tuple[Callable[..., tuple[Array, Backward]], list[int]]] = []
        known: dict[str, Any] = {i.name: numpy_helper.to_array(i) for i in model.graph.initializer}
        known |= {name: _Tensor(slot, shapes[name]) for slot, name in enumerate(shapes)}
        known[""] = None
        for node in model.graph.node:
            results = self._convert(node, [known[name] for name in node.input])
            known |= {name: each for name, each in zip(node.output, results, strict=False) if name}
        self._outputs = {
            each.name: known[each.name].slot
            for each in model.graph.output
            if isinstance(known[each.name], _Tensor)
        }

    def forward(self, inputs: Mapping[str, Array]) -> tuple[dict[str, Array], Tape]:
        """Inputs and outputs are (robots, size)."""
        values = [np.asarray(inputs[name], np.float32) for name in self._inputs]
        tape = []
        for function, slots in self._steps:
            value, backward = function(*(values[slot] for slot in slots))
            values.append(value)
            tape.append(backward)
        return {name: values[slot] for name, slot in self._outputs.items()}, tape

    def backward(self, tape: Tape, gradients: Mapping[str, Array]) -> dict[str, Array]:
        """From the gradients of some outputs to those of the inputs that they depend on."""
        found: dict[int, Array] = {}

        def add(slot: int, gradient: Array) -> None:
            found[slot] = found[slot] + gradient if slot in found else gradient

        for name, gradient in gradients.items():
            add(self._outputs[name], np.asarray(gradient, np.float32))
        for index in reversed(range(len(tape))):
            if (slot := len(self._inputs) + index) in found:
                for pair in zip(self._steps[index][1], tape[index](found.pop(slot)), strict=False):
                    add(*pair)
        return {self._inputs[slot]: gradient for slot, gradient in found.items()}

    def _convert(self, node: onnx.NodeProto, given: list[Any]) -> Sequence[Any]:
        op = node.op_type
        options = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        varied = [isinstance(each, _Tensor) for each in given]
        if op == "Shape" or not any(varied):
            zeros = (np.zeros(g.shape) if v else g for g, v in zip(given, varied, strict=True))
            return self._evaluate(node, list(zeros))
        x = given[0]
        moving = {"Concat": range(len(given)), "ScatterND": (0, 2), "Where": (1, 2)}.get(op, (0,))
        fixed = not any(each for place, each in enumerate(varied) if place not in moving)
        if op in _REARRANGING and fixed and options.get("reduction", b"none") == b"none":
            return self._rearrange(node, given, moving)
        if op in _UNARY:
            return [self._unary(op, x, **options)]
        if op in _BINARY and len(given) == 2 and not (op == "Pow" and varied[1]):
            return [self._binary(op, *given)]
        if op == "Dropout" or (op == "Cast" and options["to"] == onnx.TensorProto.FLOAT):
            return [x]
        if op == "Clip":
            ends = [*given[1:], None, None] if given[1:] else map(options.get, ("min", "max"))
            for side, end in zip(("Max", "Min"), ends, strict=False):
                x = x if end is None else self._binary(side, x, np.asarray(end))
            return [x]
        if op in ("LSTM", "GRU"):
            return self._recurrent(op, *given, **options)
        if any(varied[1:]) or options.get("transA"):
            raise NotDifferentiable(f"its network uses {op} in a way that has no gradient here")
        if op in ("Gemm", "MatMul") and given[1].ndim == 2:
            weights = (given[1].T if options.get("transB") else given[1]) * options.get("alpha", 1)
            bias = given[2] * options.get("beta", 1) if given[2:] and given[2] is not None else 0.0
            return [self._dense(node, x, weights, bias)]
        if op in ("ReduceMean", "ReduceSum", "ReduceL2"):
            axes = options.get("axes", given[1] if given[1:] else None)
            return [self._reduce(op, x, axes, bool(options.get("keepdims", 1)))]
        if op == "LayerNormalization":
            axes = range(options.get("axis", -1) % len(x.shape), len(x.shape))
            return [self._normalise(x, axes, options.get("epsilon", 1e-5), *given[1:])]
        raise NotDifferentiable(f"its network uses {op}, which has no gradient here")

    def _evaluate(self, node: onnx.NodeProto, given: list[Any]) -> list[Array]:
        # One tensor may be several of the inputs, and each may stand for something else here.
        names = [name and f"input_{place}" for place, name in enumerate(node.input)]
        node = copy(node)
        feeds = dict(zip(names, given, strict=True))
        node.input[:] = names
        results: Any = ReferenceEvaluator(node, opsets=self._opsets).run(None, feeds)
        return list(results)

    def _add(self, function: Callable[..., Any], shape: Sequence[int], *given: _Tensor) -> _Tensor:
        self._steps.append((function, [tensor.slot for tensor in given]))
        return _Tensor(len(self._inputs) + len(self._steps) - 1, tuple(shape))

    def _rearrange(
        self, node: onnx.NodeProto, given: list[Any], moving: Sequence[int]
    ) -> list[_Tensor]:
        """Runs the node on the numbers of the `moving` inputs' elements, to see where each goes."""
        moved = [given[place] for place in moving]
        numbered = list(given)
        ends = np.cumsum([0, *(prod(each.shape) for each in moved)])
        for place, each, start in zip(moving, moved, ends, strict=False):
            numbered[place] = start + np.arange(prod(each.shape)).reshape(each.shape)
        results = self._evaluate(node, numbered)
        whole = moved[0]
        if len(moved) > 1:
            own = [i for i, each in enumerate(moved) if isinstance(each, _Tensor)]
            spans = [slice(ends[i], ends[i + 1]) for i in own]
            fixed = [np.zeros(m.shape) if i in own else m for i, m in enumerate(moved)]
            row = np.concatenate([each.ravel() for each in fixed]).astype(np.float32)

            def join(*parts: Array) -> tuple[Array, Backward]:
                joined = np.tile(row, (len(parts[0]), 1))
                for span, part in zip(spans, parts, strict=True):
                    joined[:, span] = part
                return joined, lambda g: [g[:, span] for span in spans]

            whole = self._add(join, row.shape, *(moved[i] for i in own))
        return [self._take(whole, np.asarray(places)) for places in results]

    def _take(self, x: _Tensor, places: Indices) -> _Tensor:
        size = prod(x.shape)
        flat = places.ravel()
        if np.array_equal(flat, np.arange(size)):
            return _Tensor(x.slot, places.shape)
        once = len(set(flat.tolist())) == len(flat)

        def backward(g: Array) -> list[Array]:
            whole = np.zeros((len(g), size), np.float32)
            if once:
                whole[:, flat] = g
            else:
                np.add.at(whole.T, flat, g.T)
            return [whole]

        return self._add(lambda rows: (rows.take(flat, 1), backward), places.shape, x)

    def _unary(self, op: str, x: _Tensor, **options: Any) -> _Tensor:
        def function(rows: Array) -> tuple[Array, Backward]:
            value, slope = _UNARY[op](rows, **options)
            return value, lambda g: [g * slope]

        return self._add(function, x.shape, x)

    def _binary(self, op: str, *pair: Any) -> _Tensor:
        shape = np.broadcast_shapes(*(each.shape for each in pair))
        sides = [side for side in (0, 1) if isinstance(pair[side], _Tensor)]
        ready: list[Any] = [
            self._take(e, np.broadcast_to(np.arange(prod(e.shape)).reshape(e.shape), shape))
            if side in sides
            else np.broadcast_to(e, shape).ravel().astype(np.float32)
            for side, e in enumerate(pair)
        ]

        def function(*rows: Array) -> tuple[Array, Backward]:
            arguments = (rows[sides.index(s)] if s in sides else ready[s] for s in (0, 1))
            value, *slopes = _BINARY[op](*arguments)
            return value, lambda g: [g if slopes[s] is None else g * slopes[s] for s in sides]

        return self._add(function, shape, *(ready[side] for side in sides))

    def _dense(self, node: onnx.NodeProto, x: _Tensor, weights: Array, bias: Any) -> _Tensor:
        """A Gemm or a MatMul of the model's own."""
        return self._linear(x, weights, bias)

    def _linear(self, x: _Tensor, weights: Array, bias: Array | float = 0.0) -> _Tensor:
        """Along the last axis."""
        there, back = (np.ascontiguousarray(each, np.float32) for each in (weights, weights.T))
        shape = *x.shape[:-1], len(back)
        added = np.broadcast_to(bias, shape).ravel().astype(np.float32)

        def through(rows: Array, matrix: Array) -> Array:
            return (rows.reshape(-1, len(matrix)) @ matrix).reshape(len(rows), -1)

        def function(rows: Array) -> tuple[Array, Backward]:
            value = through(rows, there)
            value += added
            return value, lambda g: [through(g, back)]

        return self._add(function, shape, x)

    def _reduce(self, op: str, x: _Tensor, axes: Any, keep: bool = True) -> _Tensor:
        axes = tuple(range(len(x.shape)) if axes is None else map(int, axes))
        numbers = np.arange(prod(x.shape)).reshape(x.shape)
        groups = np.moveaxis(numbers, axes, range(-len(axes), 0))
        groups = groups.reshape(-1, width := prod(x.shape[axis] for axis in axes))
        x = self._binary("Mul", x, x) if op == "ReduceL2" else x
        weights = np.full((width, 1), 1 / width if op == "ReduceMean" else 1.0)
        total = self._linear(self._take(x, groups), weights)
        total = _Tensor(total.slot, numbers.sum(axes, keepdims=keep).shape)
        return self._unary("Sqrt", total) if op == "ReduceL2" else total

    def _normalise(
        self, x: _Tensor, axes: range, epsilon: float, scale: Array, bias: Array | None = None
    ) -> _Tensor:
        x = self._binary("Sub", x, self._reduce("ReduceMean", x, axes))
        variance = self._reduce("ReduceMean", self._binary("Mul", x, x), axes)
        deviation = self._unary("Sqrt", self._binary("Add", variance, np.array(epsilon)))
        x = self._binary("Mul", self._binary("Div", x, deviation), scale)
        return x if bias is None else self._binary("Add", x, bias)

    def _recurrent(
        self, op: str, x: Any, own: Array, fed: Array, *rest: Any, **options: Any
    ) -> list[_Tensor]:
        """One step of an LSTM or a GRU as PyTorch exports them."""
        optional: list[Any] = [*rest, *[None] * 5]
        bias, lengths, hidden, cell, peepholes = optional[:5]
        size = options.pop("hidden_size")
        as_torch = {"linear_before_reset": 1} if op == "GRU" else {}
        usual = {k: v for k, v in options.items() if v not in (0, b"forward")} == as_torch
        carried = [x, hidden] if op == "GRU" else [x, hidden, cell]
        if not (usual and lengths is peepholes is None and x.shape[:2] == (1, 1)) or not all(
            isinstance(each, _Tensor) for each in carried
        ):
            raise NotDifferentiable(f"its network's {op} is not a plain single step")
        biases = np.zeros(2) if bias is None else bias.reshape(2, -1)
        new = self._linear(x, own[0].T, biases[0])
        old = self._linear(hidden, fed[0].T, biases[1])
        both = self._binary("Add", new, old)

        def part(of: _Tensor, index: int) -> _Tensor:
            return self._take(of, index * size + np.arange(size).reshape(1, 1, size))

        def gated(index: int, value: _Tensor) -> _Tensor:
            return self._binary("Mul", self._unary("Sigmoid", part(both, index)), value)

        if op == "GRU":
            fresh = self._unary("Tanh", self._binary("Add", part(new, 2), gated(1, part(old, 2))))
            hidden = self._binary("Add", fresh, gated(0, self._binary("Sub", hidden, fresh)))
        else:
            cell = self._binary("Add", gated(2, cell), gated(0, self._unary("Tanh", part(both, 3))))
            hidden = gated(1, self._unary("Tanh", cell))
        return [_Tensor(hidden.slot, (1, 1, 1, size)), hidden, cell]


@dataclass
class _Dense:
    """A layer that learns. Its weights are (inputs, outputs), with any bias as a last row."""

    node: onnx.NodeProto
    values: Array
    gradient: Array


class TrainableNetwork(DifferentiableNetwork):
    """`backward` also adds to `gradient`, which is that of the dense layers' `parameters`.

    Normalisation and recurrent cells stay as they are.
    """

    def __init__(self, model: onnx.ModelProto, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self._model = copy(model)
        self._layers: list[_Dense] = []
        super().__init__(self._model, shapes)
        if not self._layers:
            raise NotDifferentiable("its network has no dense layer")
        self.parameters = np.concatenate([layer.values.ravel() for layer in self._layers])
        self.gradient = np.zeros_like(self.parameters)
        start = 0
        for layer in self._layers:
            span = slice(start, start := start + layer.values.size)
            layer.values = self.parameters[span].reshape(layer.values.shape)
            layer.gradient = self.gradient[span].reshape(layer.values.shape)
        self.weights = [layer.values for layer in self._layers]
        self.gradients = [layer.gradient for layer in self._layers]

    def _dense(self, node: onnx.NodeProto, x: _Tensor, weights: Array, bias: Any) -> _Tensor:
        inputs, outputs = weights.shape
        if np.size(bias) not in (1, outputs):
            return self._linear(x, weights, bias)
        biased = node.op_type == "Gemm"
        rows = [weights, np.broadcast_to(np.ravel(bias), outputs)] if biased else [weights]
        values = np.vstack(rows).astype(np.float32)
        self._layers.append(layer := _Dense(node, values, values))

        def function(given: Array) -> tuple[Array, Backward]:
            flat = given.reshape(-1, inputs)
            value = flat @ layer.values[:inputs]
            if biased:
                value += layer.values[inputs]

            def backward(g: Array) -> list[Array]:
                g = g.reshape(-1, outputs)
                layer.gradient[:inputs] += flat.T @ g
                layer.gradient[inputs:] += g.sum(0)
                return [(g @ layer.values[:inputs].T).reshape(given.shape)]

            return value.reshape(len(given), -1), backward

        return self._add(function, (*x.shape[:-1], outputs), x)

    def trained_model(self) -> onnx.ModelProto:
        """The same graph with today's parameters."""
        graph = self._model.graph
        stored = {tensor.name: tensor for tensor in graph.initializer}
        for layer in self._layers:
            node = layer.node
            biased = node.op_type == "Gemm"
            parts = [layer.values[:-1], layer.values[-1]] if biased else [layer.values]
            names = [f"{node.output[0]}/trained_{index}" for index in range(len(parts))]
            stored |= {n: numpy_helper.from_array(p, n) for n, p in zip(names, parts, strict=True)}
            node.input[1:] = names
            node.ClearField("attribute")
        model = copy(self._model)
        used = {name for node in graph.node for name in node.input}
        used |= {value.name for value in (*graph.input, *graph.output)}
        model.graph.ClearField("initializer")
        model.graph.initializer.extend(tensor for name, tensor in stored.items() if name in used)
        return model
