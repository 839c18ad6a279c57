"""Converts TorchScript to ONNX and compares the two. A program, so that no node imports torch."""

import copy
import io
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.importers.networks.conversion import SAVED_STATE

STEPS = 200
TOLERANCE = 1e-4
"""As a share of the largest output, or of 1 if that is less."""
_WIDEST_INPUT = 4096


def _load(path: Path) -> Any:
    return torch.jit.load(str(path), map_location="cpu").eval()


def _input_width(module: Any) -> int:
    """TorchScript does not record it, so the sizes of the weights are tried, then every size."""
    arguments = module.forward.schema.arguments[1:]
    if sum(not argument.has_default_value() for argument in arguments) != 1:
        raise ValueError(f"it takes {', '.join(a.name for a in arguments)}, not one observation")
    likely = sorted({w.shape[-1] for w in module.state_dict().values() if w.ndim} - {1})
    for width in [*likely, *range(2, _WIDEST_INPUT)]:
        try:
            module(torch.zeros(1, width))
        except (RuntimeError, torch.jit.Error):
            continue
        return int(width)
    raise ValueError(f"it takes no input of shape (1, n) for any n under {_WIDEST_INPUT}")


def _attributes(module: Any) -> dict[str, Any]:
    """Buffers and plain attributes alike, by dotted name."""
    found = torch._C._jit_debug_module_iterators(module._c)["named_attributes_r"]  # type: ignore[attr-defined]
    return {name: value for name, value in found if not isinstance(value, torch.ScriptModule)}


def _state_names(module: Any, width: int) -> list[str]:
    """The attributes that a few steps change."""
    before = copy.deepcopy(_attributes(module))
    for _ in range(3):
        module(torch.randn(1, width))
    names = []
    for name, value in _attributes(module).items():
        old = before[name]
        if not isinstance(value, torch.Tensor) or not isinstance(old, torch.Tensor):
            if repr(value) != repr(old):
                raise ValueError(
                    f"it keeps state in the attribute {name}, which is of type "
                    f"{type(old).__name__} and not a tensor"
                )
        elif not torch.equal(value, old):
            if value.shape != old.shape or value.dtype != torch.float32:
                raise ValueError(f"its state {name} is not float32 of a fixed shape")
            names.append(name)
    return names


def _attribute(node: Any) -> str:
    """The dotted name of the attribute that `node` gets or sets."""
    owner = node.inputsAt(0).node()
    return (f"{_attribute(owner)}." if owner.kind() == "prim::GetAttr" else "") + str(
        node.s("name")
    )


def _with_open_state(module: Any, names: list[str]) -> Any:
    """A function of (observation, *state) to (action, *state), in place of attributes."""
    graph = torch.jit.freeze(module, preserved_attrs=names, optimize_numerics=False).graph.copy()
    nodes, newest, spent = list(graph.nodes()), {}, []
    with graph.insert_point_guard(nodes[0]):
        for name in names:  # a copy, since the code may write into it
            given = graph.addInput().setType(torch._C.TensorType.get())
            newest[name] = graph.insert("aten::clone", [given])
    for node in nodes:
        if node.kind() in ("prim::GetAttr", "prim::SetAttr") and _attribute(node) in names:
            if node.kind() == "prim::SetAttr":
                newest[_attribute(node)] = node.inputsAt(1)
            else:
                node.output().replaceAllUsesWith(newest[_attribute(node)])
            spent.append(node)
    for node in spent:
        node.destroy()
    for name in names:
        graph.registerOutput(newest[name])
    graph.makeMultiOutputIntoTuple()
    torch._C._jit_pass_dce(graph)
    if next(graph.inputs()).uses():
        raise ValueError(f"it uses its state ({', '.join(names)}) inside a branch or loop")
    graph.eraseInput(0)
    return torch._C._create_function_from_graph("forward", graph)


def _export(function: Any, example: list[Any], inputs: list[str], outputs: list[str]) -> Any:
    buffer = io.BytesIO()
    torch.onnx.export(
        function,
        tuple(example),
        buffer,  # type: ignore[arg-type]
        input_names=inputs,
        output_names=outputs,
        opset_version=17,
        dynamo=False,
    )
    return onnx.load_from_string(buffer.getvalue())


def _runner(model: Any, outputs: list[str]) -> Any:
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    used = {tensor.name for tensor in session.get_inputs()}
    return lambda feed: session.run(outputs, {name: feed[name] for name in used})


def _compare(ours: Any, theirs: Any, step: int, state: list[str]) -> None:
    theirs = theirs.numpy().astype(float)
    error = np.abs(ours - theirs).max()
    if not error <= TOLERANCE * max(np.abs(theirs).max(), 1.0):
        cause = f", perhaps through its state in {', '.join(state)}" if state else ""
        raise ValueError(f"the ONNX differs from the original by {error:.2g} at step {step}{cause}")


@torch.no_grad()
def convert(path: Path) -> bytes:
    """A module that takes one observation, and may keep state."""
    torch.manual_seed(0)
    width = _input_width(_load(path))
    names, module = _state_names(_load(path), width), _load(path)
    saved = [name for name in names if _attributes(module)[name].any()]
    # A file may be saved in mid-episode, whereas a hand-over starts from zeros.
    state = [_attributes(module)[name].zero_().clone() for name in names]
    inputs, outputs = (
        [f"{name}_{end}".replace(".", "_") for name in names] for end in ("in", "out")
    )
    function = _with_open_state(_load(path), names) if names else module
    model = _export(
        function, [torch.zeros(1, width), *state], ["obs", *inputs], ["actions", *outputs]
    )
    onnx.helper.set_model_props(model, {SAVED_STATE: ", ".join(saved)} if saved else {})
    run, carried = _runner(model, ["actions", *outputs]), [tensor.numpy() for tensor in state]
    for step in range(STEPS):
        observation = torch.randn(1, width)
        ours, *carried = run(
            {"obs": observation.numpy(), **dict(zip(inputs, carried, strict=True))}
        )
        result = module(observation)
        _compare(ours, result[0] if isinstance(result, tuple) else result, step, names)
    return bytes(model.SerializeToString())


@torch.no_grad()
def convert_function(path: Path, inputs: dict[str, Any], outputs: list[str]) -> bytes:
    """A module without state. `inputs` has the shape and dtype of each argument, by name."""
    torch.manual_seed(0)
    module = _load(path)

    def draw() -> list[Any]:
        return [torch.randn(shape).to(getattr(torch, dtype)) for shape, dtype in inputs.values()]

    model = _export(module, draw(), list(inputs), outputs)
    run = _runner(model, outputs)
    for step in range(STEPS):
        given = draw()
        ours = run({name: tensor.numpy() for name, tensor in zip(inputs, given, strict=True)})
        result = module(*given)
        for pair in zip(ours, [result] if len(outputs) == 1 else result, strict=True):
            _compare(pair[0], pair[1], step, [])
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    try:
        source, signature = Path(sys.argv[1]), json.loads(sys.argv[3])
        content = convert_function(source, **signature) if signature else convert(source)
        write_atomically(Path(sys.argv[2]), content)
    except Exception as error:  # the file's own code may raise anything
        sys.exit(" ".join(str(error).split())[:300])
