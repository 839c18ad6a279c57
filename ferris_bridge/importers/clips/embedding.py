"""Puts the clip that lies beside a tracking policy's network inside it.

From then on a policy is two files again, which a bag stores and the shield's digest covers.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ferris_bridge.core import Array, InputError, Robot, rotations, schema
from ferris_bridge.core.policy import Contract, PolicySource
from ferris_bridge.core.policy.contract import ClipFormat, ClipOutputs, Motion
from ferris_bridge.core.policy.motion import torso_orientation
from ferris_bridge.core.policy.network import Network
from ferris_bridge.importers.clips import read_clip
from ferris_bridge.importers.networks.cache import cached

FRAME_INPUT = "ferris_frame"
EMBEDDED = ClipOutputs(
    joint_position="ferris_joint_position",
    joint_velocity="ferris_joint_velocity",
    orientation="ferris_orientation",
    order="wxyz",
)
"""The outputs of a clip that came from a file."""
_PATH = "ferris_position"


def came_from_a_file(outputs: ClipOutputs | None) -> bool:
    return outputs is not None and outputs.orientation == EMBEDDED.orientation


def with_clip_inside(source: PolicySource, robot: Robot) -> PolicySource:
    """If the contract names a clip's file, relative to its own. Otherwise `source` as it is."""
    contract, motion = source.contract, source.contract.motion
    if motion is None:
        return source
    if motion.file is None:
        for key in ClipFormat.model_fields.keys() - {"rate_hz"}:
            if getattr(motion, key) is not None:
                raise InputError(f"motion.{key}: is for a clip's `file`, and there is none")
        return source
    if motion.outputs:
        raise InputError("motion: has both `file` and `outputs`; the clip is in one of the two")
    path = source.origin.parent / Path(motion.file).expanduser()
    clip = read_clip(path, robot, contract.rate_hz, motion, driven=contract.joints)
    parts = clip.joint_position, clip.joint_velocity, clip.base_orientation
    tables = clip_outputs(robot, contract, *parts)
    outputs = EMBEDDED
    if contract.reads("motion_position"):
        if clip.base_position is None:
            raise InputError(f"{path}: does not give the base's position, which the policy reads")
        torso_m = rotations.rotate(clip.base_orientation, np.array(motion.torso_m))
        tables[_PATH] = clip.base_position + torso_m
        outputs = EMBEDDED.model_copy(update={"position": _PATH})
    tables = {name: rows[: motion.frames].astype(np.float32) for name, rows in tables.items()}
    table = np.hstack(list(tables.values()))
    network, index = source.network, motion.frame_input or FRAME_INPUT
    Network(network)  # for its errors
    weights = [file.read_bytes() for file in network.parent.glob("*.data")]
    sources = network.read_bytes(), *weights, table.tobytes(), index.encode()
    whole = cached(network.stem, sources, lambda: _extended(network, tables, index))
    inside = Motion(
        low=motion.low,
        frames=len(table),
        frame_input=index,
        outputs=outputs,
        waist=motion.waist,
        torso_m=motion.torso_m,
        lag_steps=motion.lag_steps,
    )
    contract = contract.model_copy(update={"motion": inside})
    return replace(source, contract=contract, network=whole, notes=(*source.notes, *clip.notes))


def clip_outputs(
    robot: Robot, contract: Contract, position: Array, velocity: Array, base: Array
) -> dict[str, Array]:
    """The tables of `EMBEDDED`, from the joints in the robot's order and the base's orientation."""
    assert contract.motion
    links = contract.motion.waist
    with schema.under("motion", "waist"):
        waist = position[:, robot.indices([link.joint for link in links])]
    own = robot.indices(contract.joints)
    return {
        EMBEDDED.joint_position: position[:, own],
        EMBEDDED.joint_velocity: velocity[:, own],
        EMBEDDED.orientation: torso_orientation(base, waist, np.array([k.axis for k in links])),
    }


def _extended(source: Path, tables: dict[str, Array], index: str) -> bytes:
    import onnx  # slow to import
    from onnx import helper, numpy_helper

    model, real = onnx.load(source), onnx.TensorProto.FLOAT
    graph = model.graph
    if index not in [tensor.name for tensor in graph.input]:
        graph.input.append(helper.make_tensor_value_info(index, real, [1, 1]))
    graph.initializer.append(numpy_helper.from_array(np.array([-1]), "ferris_flat"))
    graph.node.append(
        helper.make_node("Cast", [index], ["ferris_whole"], to=onnx.TensorProto.INT64)
    )
    graph.node.append(helper.make_node("Reshape", ["ferris_whole", "ferris_flat"], ["ferris_rows"]))
    for name, part in tables.items():
        graph.initializer.append(numpy_helper.from_array(part.copy(), f"{name}_table"))
        graph.node.append(helper.make_node("Gather", [f"{name}_table", "ferris_rows"], [name]))
        graph.output.append(helper.make_tensor_value_info(name, real, [1, part.shape[1]]))
    return bytes(model.SerializeToString())
