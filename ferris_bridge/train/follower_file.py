"""A policy that follows clips, as a policy folder. What it knows of a frame is in tables."""

from pathlib import Path

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.policy.contract import CONTRACT_FILE, NETWORK_FILE, write_contract
from ferris_bridge.core.policy.onnx_graph import NodeList, onnx_model
from ferris_bridge.importers.clips.embedding import FRAME_INPUT, clip_outputs
from ferris_bridge.tasks.track.task import Track
from ferris_bridge.train.student_file import Layer


def write_follower(
    folder: Path, task: Track, layers: list[Layer], offsets: Array, frames: range | None
) -> None:
    """`layers` read the frames' differences from the clip's, the oldest first, then the figures
    of `Track.balance_gains`, and then the cues. `offsets` are added to each frame's action.

    With `frames` the policy plays only those.
    """
    contract = task.contract if frames is None else task.contract_of(frames)
    assert contract.motion
    frames = frames or range(len(task.frames.table))
    columns = {name: rows[frames] for name, rows in task.frames.columns.items()}
    expected = _expected_inputs(task, columns, contract.motion.frames or 0)
    first, middle, last = layers
    gains = task.balance_gains[frames]
    ends = np.cumsum([expected.shape[1], gains.shape[1]])
    of_frames, of_figures, of_cues = np.split(first.weights, ends, 1)
    history = task.definition.history
    of_frames = np.hstack(np.split(of_frames, history, 1)[::-1])
    biases = columns["cues"] @ of_cues.T - expected @ of_frames.T + first.bias
    read = np.flatnonzero(gains.any((0, 1)))  # of the newest frame, which comes first
    gains = gains[..., read]
    biases -= np.einsum("fij,fj->fi", gains, expected[:, read]) @ of_figures.T

    graph = NodeList()
    rows = graph.rows_at(FRAME_INPUT)
    newest = graph.add("Gather", "obs", read.tolist(), axis=1)
    figures = graph.add("Einsum", graph.add("Gather", gains, rows), newest, equation="rij,rj->ri")
    x = graph.add("Gemm", figures, of_figures, graph.add("Gather", biases, rows), transB=1)
    x = graph.add("Gemm", "obs", of_frames, x, transB=1)
    x = graph.add("Gemm", graph.add("HardSwish", x), middle.weights, middle.bias, transB=1)
    aims = graph.add("Gather", columns["feedforward"] + offsets[frames] + last.bias, rows)
    graph.add("Gemm", graph.add("HardSwish", x), last.weights, aims, transB=1, name="actions")
    outputs = {"actions": len(contract.joints)}
    motion = columns["joints"], columns["joint_speeds"], columns["orientation"]
    for name, table in clip_outputs(task.model.robot, contract, *motion).items():
        outputs[graph.add("Gather", table, rows, name=name)] = table.shape[1]
    inputs = {"obs": expected.shape[1], FRAME_INPUT: 1}
    model = onnx_model(graph.nodes, inputs, outputs, graph.constants, batch="robots")
    write_atomically(folder / NETWORK_FILE, model.SerializeToString())
    write_contract(folder / CONTRACT_FILE, contract)


def _expected_inputs(task: Track, columns: dict[str, Array], length: int) -> Array:
    """Of a robot that is exactly on the clip, the newest frame first. Each clip is so long."""
    steps = np.arange(len(columns["joints"]))
    begun = (steps % length > 0)[:, None]  # the first step has no last action
    inputs = task.on_clip(columns | {"last_feedforward": columns["last_feedforward"] * begun})
    frame = task.io.observations["obs"].frame(inputs)
    ages = range(task.definition.history)
    return np.hstack([frame[steps - np.minimum(age, steps % length)] for age in ages])
