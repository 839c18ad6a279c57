"""The files of a LEAPP bundle, and how its models are wired together."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from ferris_bridge.core import InputError
from ferris_bridge.core.policy.network import MAX_ONNX_BYTES, MAX_TENSOR_VALUES
from ferris_bridge.importers.drafting.export import Export
from ferris_bridge.importers.files.keys import Keys, list_of, names, one_of, text, whole
from ferris_bridge.importers.leapp.graph import Joined, Port, load_models, read_initial_values
from ferris_bridge.importers.networks.cache import cached
from ferris_bridge.importers.networks.conversion import converted

_DTYPES = one_of(
    "float32", "float64", "float16", "int64", "int32", "int16", "int8", "uint8", "bool"
)


def _shape(value: Any) -> list[int]:
    try:
        shape: list[int] = list_of(whole)(json.loads(value) if isinstance(value, str) else value)
    except json.JSONDecodeError:
        raise InputError(f"expected a list, found {value!r:.40}") from None
    if not 0 < np.prod(shape, dtype=float) <= MAX_TENSOR_VALUES:
        raise InputError(f"expected from 1 to {MAX_TENSOR_VALUES} values, found {shape}")
    return shape


class Bundle:
    """Ports go by LEAPP's names for them, MODEL/NAME."""

    def __init__(self, path: Path, file: Keys, export: Export) -> None:
        self._folder, self._export = path.parent, export
        self._models = file.section("models", required=True).sections()
        self._pipeline = pipeline = file.section("pipeline", required=True)
        self._inputs, self._outputs = self._ports("inputs"), self._ports("outputs")
        self._flow, self._feedback = self._links("data_flow"), self._links("feedback_flow")
        self.inputs = self._listed("inputs", self._inputs)
        """Those that the robot must give."""
        self.outputs = self._listed("outputs", self._outputs)
        for name in self._inputs.keys() - {*self.inputs, *self._flow, *self._feedback}:
            raise pipeline.error("inputs", f"nothing feeds {name}")
        self.state: dict[str, str] = {}

    def _ports(self, side: str) -> dict[str, Port]:
        ports = {}
        for model, keys in self._models.items():
            for port in keys.section(side, required=True).sections().values():
                port.get("type", one_of("tensor"))
                ports[f"{model}/{port.need('name', text)}"] = Port(
                    port, port.need("shape", _shape), port.need("dtype", _DTYPES)
                )
        return ports

    def _listed(self, side: str, ports: dict[str, Port]) -> dict[str, Port]:
        listed = self._pipeline.section(side, required=True)
        chosen = [f"{model}/{name}" for model in listed.data for name in listed.need(model, names)]
        for name in set(chosen) - set(ports):
            raise self._pipeline.error(side, f"{name} is the name of none of the models' {side}")
        return {name: ports[name] for name in chosen}

    def _links(self, key: str) -> dict[str, str]:
        """For each input that is fed so, the output that feeds it."""
        flow = self._pipeline.section(key)
        links = {target: source for source in flow.data for target in flow.need(source, names)}
        for target, source in links.items():
            if target not in self._inputs or source not in self._outputs:
                raise flow.error(source, f"no output and input have the name {source}, {target}")
            if self._inputs[target].size != self._outputs[source].size:
                raise flow.error(source, f"its shape is not that of {target}")
            for port in (self._inputs[target], self._outputs[source]):
                port.keys.harmless("kind element_names isaaclab_connection temporal_*")
        return links

    def _file(self, keys: Keys, key: str) -> Path:
        path = self._folder / Path(keys.need(key, text)).name
        if not path.is_file():
            raise keys.error(key, f"{path.name} is not beside this file; copy the whole bundle")
        if path.stat().st_size > MAX_ONNX_BYTES:
            raise keys.error(key, f"larger than the limit of {MAX_ONNX_BYTES >> 20} MiB")
        return path

    def _onnx_file(self, model: str) -> Path:
        given = self._models[model].section("parameters", required=True)
        given.harmless("md5sum opset_version torch_version device")
        if given.get("warp_segments"):
            raise given.error("warp_segments", "Warp kernels need a GPU, and are not run")
        if (backend := given.need("backend", text)) not in ("onnx", "jit", "torch"):
            raise given.error("backend", f"{backend} is not read; export with onnx-dynamo")
        path = self._file(given, "model_path")
        if given.get("sha256sum") not in (None, hashlib.sha256(path.read_bytes()).hexdigest()):
            raise given.error("sha256sum", f"{path.name} has another; copy the whole bundle again")
        if backend == "onnx":
            return path
        self._export.note(f"{path.name} is TorchScript, converted to ONNX and compared with it")
        inputs, outputs = (self._own(model, ports) for ports in (self._inputs, self._outputs))
        signature = {name: [port.shape, port.dtype] for name, port in inputs.items()}
        return converted(path, {"inputs": signature, "outputs": list(outputs)})

    def _tensor(self, output: str) -> str:
        """In TorchScript a model's state has one name going in and out, which ONNX forbids."""
        return f"{output}_out" if output in self._inputs else output

    def _own(self, model: str, ports: dict[str, Port]) -> dict[str, Port]:
        start = f"{model}/"
        if ports is self._outputs:
            ports = {self._tensor(name): port for name, port in ports.items()}
        return {name.removeprefix(start): p for name, p in ports.items() if name.startswith(start)}

    def join(self, inputs: dict[str, str], outputs: dict[str, str]) -> Path:
        """One ONNX file. `inputs` maps ports to names, `outputs` names to ports. Sets `state`."""
        initial = {}
        if "initial_values" in self._pipeline:
            path = self._file(self._pipeline, "initial_values")
            initial = read_initial_values(path, path.read_bytes())
        models = load_models([self._onnx_file(model) for model in self._models])
        joined = Joined()
        for name, model in zip(self._models, models, strict=True):
            self._check_ports(str(name), model.graph)
            for own, port in self._own(name, self._inputs).items():
                key, state = f"{name}/{own}", f"state_{len(joined.state)}_{own}"
                if key in self._flow:
                    joined.connect(self._tensor(self._flow[key]), key)
                elif key in self._feedback:
                    if key in initial and initial[key].size != port.size:
                        raise self._pipeline.error("initial_values", f"{key} has another shape")
                    joined.feed(key, port, state, initial.get(key))
                    joined.state[state] = f"next_{state}"
                    outputs = outputs | {f"next_{state}": self._feedback[key]}
                else:
                    joined.feed(key, port, inputs[key])
            joined.add(str(name), model)
        for name, key in outputs.items():
            joined.expose(self._tensor(key), self._outputs[key].size, name)
        self.state, content = joined.state, joined.model(models)
        return cached("policy", [content], lambda: content)

    def _check_ports(self, model: str, graph: Any) -> None:
        """The YAML is all that says what a tensor means, so it must be this model's."""
        weights = {tensor.name for tensor in graph.initializer}
        for side, ports, tensors in (
            ("inputs", self._inputs, [t for t in graph.input if t.name not in weights]),
            ("outputs", self._outputs, graph.output),
        ):
            own = self._own(model, ports)
            for tensor in tensors:
                if tensor.name not in own:
                    raise self._models[model].error(side, f"none has the name {tensor.name}")
                port, kind = own[tensor.name], tensor.type.tensor_type
                shape = [dim.dim_value for dim in kind.shape.dim]
                if all(shape) and shape and shape != port.shape:
                    raise port.keys.error("shape", f"{port.shape}, but the model has {shape}")
                if (dtype := tensor_dtype_to_np_dtype(kind.elem_type).name) != port.dtype:
                    raise port.keys.error("dtype", f"{port.dtype}, but the model has {dtype}")
