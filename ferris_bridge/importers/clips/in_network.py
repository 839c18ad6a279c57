"""The clip that an exporter has put inside a network, which looks it up by the frame's index."""

from math import prod

import numpy as np

from ferris_bridge.core import InputError
from ferris_bridge.core.policy.network import Network
from ferris_bridge.importers.clips.recording import Recording

FRAME_INPUT = "time_step"
_MOST_READ = 600


def has_clip(network: Network) -> bool:
    return FRAME_INPUT in network.inputs and {"joint_pos", "joint_vel"} <= set(network.outputs)


def frames_inside(network: Network, output: str) -> int | None:
    """The length of the table that `output` is looked up in, as exporters write it."""
    import onnx  # slow to import

    graph = onnx.load(network.path, load_external_data=False).graph
    makers = {name: node for node in graph.node for name in node.output}
    tables = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            tables[node.output[0]] = node.attribute[0].t
    for _ in range(len(makers)):
        if (node := makers.get(output)) is None or not node.input:
            break
        output = node.input[0]
        if node.op_type.startswith("Gather") and output in tables:
            return int(tables[output].dims[0])
    return None


def opening_of(network: Network, frames: int) -> Recording:
    """The first seconds of a clip that is laid out as BeyondMimic's, of `frames` in all."""
    count = min(frames, _MOST_READ)
    feed = {name: np.zeros((count, prod(s)), np.float32) for name, s in network.inputs.items()}
    feed[FRAME_INPUT][:, 0] = np.arange(count)
    found = {name: rows.astype(float) for name, rows in network.run(feed).items()}
    if "body_quat_w" not in found or found["body_quat_w"].shape[1] % 4:
        raise InputError(f"{network.path.name} gives no quaternions as body_quat_w")
    quaternions = found["body_quat_w"].reshape(count, -1, 4)
    has_places = "body_pos_w" in found and found["body_pos_w"].shape[1] == 3 * quaternions.shape[1]
    return Recording(
        found["joint_pos"],
        quaternions,
        usual_quaternion="wxyz",
        in_motor_order=False,
        velocity=found["joint_vel"],
        body_position=found["body_pos_w"].reshape(count, -1, 3) if has_places else None,
    )
