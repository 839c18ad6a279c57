"""Opens a network's latent to adaptation, in memory; its file stays as it is."""

from pathlib import Path
from typing import Any

from ferris_bridge.core.errors import InputError

SHIFT_INPUT = "ferris_latent_shift"


def read_model(path: Path, latent: str | None) -> Any:
    """With `latent`, an output's name, a new input is added to it wherever the network uses it."""
    import onnx  # slow to import, and most live nodes never need it

    model = onnx.load(path)
    if latent is None:
        return model
    graph, shifted = model.graph, f"{latent}_shifted"
    users = [index for index, node in enumerate(graph.node) if latent in node.input]
    if not users:
        raise InputError(f"latent.output: nothing in {path.name} depends on {latent!r}")
    for index in users:
        inputs = graph.node[index].input
        inputs[:] = [shifted if name == latent else name for name in inputs]
    graph.node.insert(users[0], onnx.helper.make_node("Add", [latent, SHIFT_INPUT], [shifted]))
    graph.input.append(next(output for output in graph.output if output.name == latent))
    graph.input[-1].name = SHIFT_INPUT
    return model
