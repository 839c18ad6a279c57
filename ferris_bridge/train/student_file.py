"""A student and its teacher as policy folders, whichever method has trained them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.policy.contract import CONTRACT_FILE, NETWORK_FILE, write_contract
from ferris_bridge.core.policy.onnx_graph import NodeList, onnx_model
from ferris_bridge.tasks.symmetry import Mirror
from ferris_bridge.tasks.task import VIEW_INPUT, Task

RECENT_FRAMES = 2
"""What the actor sees of the history; the estimator sees all."""
_TRUTH_INPUT = "privileged"


@dataclass(frozen=True)
class Layer:
    weights: Array
    """(outputs, inputs)."""
    bias: Array


def history_mirror(task: Task, frames: int) -> Mirror:
    return Mirror.join([task.mirrors["frame"]] * frames)


def actor_mirror(task: Task) -> Mirror:
    """The actor reads the newest frames, the privileged terms or their estimate, and any view."""
    others = [task.mirrors[group] for group in ("privileged", "view") if group in task.mirrors]
    return Mirror.join([history_mirror(task, RECENT_FRAMES), *others])


def write_student(
    folder: Path, task: Task, actor: list[Layer], estimator: list[Layer] | None
) -> None:
    """Writes the network and the contract. Without an estimator it is the teacher.

    Each network has hard swish between its layers, and is averaged with its mirror image.
    """
    graph = NodeList()
    contract = task.contract
    history = history_mirror(task, task.definition.history)
    privileged = task.mirrors["privileged"]
    inputs = {"obs": len(history.order)}
    outputs = {"actions": len(contract.joints)}
    if estimator:
        told = _add_network(graph, estimator, "obs", history, privileged, "estimate")
        outputs[told] = len(privileged.order)
    else:
        told = _TRUTH_INPUT
        inputs[told] = len(privileged.order)
        contract = contract.model_copy(update={"privileged_input": told, "latent": None})
    recent = RECENT_FRAMES * len(task.mirrors["frame"].order)
    parts = [graph.add("Slice", "obs", [0], [recent], [1]), told]
    if view := task.mirrors.get("view"):
        parts.append(VIEW_INPUT)
        inputs[VIEW_INPUT] = len(view.order)
    seen = graph.add("Concat", *parts, axis=1)
    _add_network(graph, actor, seen, actor_mirror(task), task.mirrors["action"], "actions")
    model = onnx_model(graph.nodes, inputs, outputs, graph.constants, batch="robots")
    write_atomically(folder / NETWORK_FILE, model.SerializeToString())
    write_contract(folder / CONTRACT_FILE, contract)


def _add_network(
    graph: NodeList, layers: list[Layer], x: str, inputs: Mirror, outputs: Mirror, name: str
) -> str:
    """The first layer is stored above its mirror image, and the others take both as rows."""
    first, *others = layers
    both = np.vstack([first.weights, inputs(first.weights)])
    x = graph.add("Gemm", x, both, np.tile(first.bias, 2), transB=1)
    x = graph.add("Reshape", x, [-1, len(first.bias)])
    for layer in others:
        x = graph.add("Gemm", graph.add("HardSwish", x), layer.weights, layer.bias, transB=1)
    unit = np.eye(len(outputs.order))
    x = graph.add("Reshape", x, [-1, 2 * len(unit)])
    return graph.add("MatMul", x, np.vstack([unit, outputs(unit)]) / 2, name=name)
