"""Joins the models of a LEAPP bundle into one ONNX network with float32 inputs."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper, version_converter

from ferris_bridge.core import InputError
from ferris_bridge.core.arrays import Array
from ferris_bridge.importers.files.keys import Keys

STARTED = "started"
"""State that is 0 at the first step and 1 after it; all state starts from zeros here."""
_SAFETENSORS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4"}
_SAFETENSORS |= {"I16": "<i2", "I8": "i1", "U8": "u1", "BOOL": "?"}


@dataclass(frozen=True)
class Port:
    """An input or output of a model, which LEAPP calls MODEL/NAME."""

    keys: Keys
    shape: list[int]
    dtype: str

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))


def read_initial_values(path: Path, content: bytes) -> dict[str, Array]:
    """A safetensors file: the length of a JSON header, the header, and the values."""
    try:
        start = 8 + int.from_bytes(content[:8], "little")
        header, data = json.loads(content[8:start]), content[start:]
        return {
            name: np.frombuffer(data[slice(*at["data_offsets"])], _SAFETENSORS[at["dtype"]])
            for name, at in header.items()
            if name != "__metadata__"
        }
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path}: not a whole safetensors file; copy or export it again") from None


class Joined:
    """Every input and output is a row of floats. Add links in the order in which models run."""

    def __init__(self) -> None:
        self._graph = helper.make_graph([], "leapp", [], [])
        self.state: dict[str, str] = {}

    def _node(self, operator: str, inputs: list[str], output: str, **attributes: int) -> str:
        self._graph.node.append(helper.make_node(operator, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def _constant(self, name: str, value: Array) -> str:
        self._graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def _row(self, name: str, size: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, size])

    def feed(self, port: str, spec: Port, name: str, initial: Array | None = None) -> None:
        """From the network's input `name`; with `initial`, that is added at the first step."""
        self._graph.input.append(self._row(name, spec.size))
        if initial is not None and initial.any():
            value = self._constant(f"{name}/initial", initial.astype(np.float32)[None])
            spent = self._node("Mul", [value, self._start()], f"{name}/spent")
            due = self._node("Sub", [value, spent], f"{name}/due")
            name = self._node("Add", [name, due], f"{name}/value")
        shape = self._constant(f"in/{port}/shape", np.array(spec.shape, np.int64))
        shaped = self._node("Reshape", [name, shape], f"in/{port}/shaped")
        self._node("Cast", [shaped], port, to=helper.np_dtype_to_tensor_dtype(np.dtype(spec.dtype)))

    def _start(self) -> str:
        if STARTED not in self.state:
            self.state[STARTED] = f"next_{STARTED}"
            one = self._constant(f"{STARTED}/one", np.ones((1, 1), np.float32))
            self._graph.input.append(self._row(STARTED, 1))
            self._graph.output.append(
                self._row(self._node("Max", [STARTED, one], f"next_{STARTED}"), 1)
            )
        return STARTED

    def connect(self, source: str, port: str) -> None:
        self._node("Identity", [source], port)

    def expose(self, port: str, size: int, name: str) -> None:
        """As the network's output `name`."""
        shape = self._constant(f"{name}/shape", np.array([1, size], np.int64))
        floats = self._node("Cast", [port], f"{name}/floats", to=TensorProto.FLOAT)
        self._graph.output.append(self._row(self._node("Reshape", [floats, shape], name), size))

    def add(self, name: str, model: onnx.ModelProto) -> None:
        """After its inputs have been fed or connected."""
        graph = compose.add_prefix_graph(model.graph, f"{name}/")
        self._graph.node.extend(graph.node)
        self._graph.initializer.extend(graph.initializer)

    def model(self, models: list[onnx.ModelProto]) -> bytes:
        opsets = {entry.domain: entry for model in models for entry in model.opset_import}
        functions = {(f.domain, f.name): f for model in models for f in model.functions}
        return helper.make_model(
            self._graph,
            opset_imports=list(opsets.values()),
            functions=list(functions.values()),
            ir_version=max(model.ir_version for model in models),
        ).SerializeToString()


def load_models(paths: list[Path]) -> list[onnx.ModelProto]:
    """All with the same operator set."""
    models = []
    for path in paths:
        try:
            models.append(onnx.load(path))
        except Exception as error:  # protobuf's and onnx's errors have no common base
            raise InputError(f"{path}: not a whole ONNX model ({error}); copy it again") from None
    versions = [max((o.version for o in m.opset_import if not o.domain), default=0) for m in models]
    try:
        return [
            model
            if own == max(versions)
            else version_converter.convert_version(model, max(versions))
            for model, own in zip(models, versions, strict=True)
        ]
    except (RuntimeError, version_converter.ConvertError):
        raise InputError(f"models: their opsets, {versions}, differ; export them alike") from None
