"""The clips of tracking policies. One that lies beside its network is put inside it.

From then on a policy is two files again, which a bag stores and the shield's digest covers.
"""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import Array, InputError, Robot, schema, suggest
from ferris_bridge.core.config.files import read_text, write_atomically
from ferris_bridge.core.policy import Contract
from ferris_bridge.core.policy.contract import ClipOutputs, Motion
from ferris_bridge.core.policy.motion import torso_orientation
from ferris_bridge.core.policy.network import Network
from ferris_bridge.importers.joints import own_names
from ferris_bridge.importers.networks.conversion import cached

SUFFIXES = ".csv", ".npz"
MAX_CLIP_BYTES = 64 << 20
MOST_FRAMES = 200_000
_ROOT = 7  # a position, and a quaternion
_INPUT = "ferris_frame"
_OUTPUTS = ClipOutputs(
    joint_position="ferris_joint_position",
    joint_velocity="ferris_joint_velocity",
    orientation="ferris_orientation",
    order="wxyz",
)


@dataclass(frozen=True)
class _Recorded:
    """A row for each of the file's frames."""

    joints: list[str]
    position: Array
    velocity: Array | None
    base: Array
    """Its orientation."""
    rate_hz: float | None


def waist_to(robot: Robot, body: str | None) -> list[dict[str, Any]]:
    """A contract's `motion.waist`. For None the torso is the last body that both arms hang from."""
    from ferris_bridge.sim.model import RobotModel, joints_above, read_legs

    robot_model = RobotModel(robot)
    model, data = robot_model.model, robot_model.posed(0 * robot.stand_pose)
    if body is None:
        legs = np.concatenate(read_legs(robot_model).chains())
        upper = [name for index, name in enumerate(robot.joints) if index not in legs]
        chains = [joints_above(robot_model, model.joint(name).bodyid[0]) for name in upper]
        ends = [c for c in chains if not any(len(o) > len(c) and o[: len(c)] == c for o in chains)]
        chain = [joint for joint in (ends or [[]])[0] if all(joint in end for end in ends)]
        body = model.body(model.jnt_bodyid[chain[-1]]).name if chain else robot_model.base
    if body not in robot_model.bodies:
        raise InputError(f"{robot.name} has no body {body}; {suggest(body, robot_model.bodies)}")
    if abs(data.body(body).xquat[0]) < 1.0 - 1e-6:
        raise InputError(f"{body} is turned against the base with every joint at zero")
    return [
        {"joint": model.joint(joint).name, "axis": (data.xaxis[joint].round(6) + 0.0).tolist()}
        for joint in joints_above(robot_model, model.body(body).id)
    ]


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


def with_clip_inside(
    contract: Contract, network: Path, folder: Path, robot: Robot
) -> tuple[Contract, Path]:
    """If the contract names a clip's file, relative to `folder`. Otherwise both as they are."""
    if (motion := contract.motion) is None or motion.file is None:
        return contract, network
    if motion.outputs:
        raise InputError("motion: has both `file` and `outputs`; the clip is in one of the two")
    path = folder / Path(motion.file).expanduser()
    table = _table(_read(path, contract, robot), path, contract, motion)[: motion.frames]
    index = motion.frame_input or _INPUT
    Network(network)  # for its errors
    weights = [file.read_bytes() for file in network.parent.glob("*.data")]
    target = cached(network.stem, network.read_bytes(), *weights, table.tobytes(), index.encode())
    if not target.is_file():
        _write_network(network, table, index, target)
    inside = {"file": None, "rate_hz": None, "frames": len(table)}
    motion = motion.model_copy(update=inside | {"frame_input": index, "outputs": _OUTPUTS})
    return contract.model_copy(update={"motion": motion}), target


def _read(path: Path, contract: Contract, robot: Robot) -> _Recorded:
    if not path.is_file():
        raise InputError(f"motion.file: no such file {path}; put the clip beside the network")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"motion.file: {path.name} is neither {' nor '.join(SUFFIXES)}")
    if path.suffix.lower() == ".csv":
        text = read_text(path, MAX_CLIP_BYTES)
        with schema.in_file(path):
            return _from_csv(text, list(robot.motor_order or robot.joints))
    with schema.in_file(path):
        return _from_npz(path, contract.joints, robot)


def _from_csv(text: str, joints: list[str]) -> _Recorded:
    """Each line has the base's position, its quaternion x, y, z, w, and the motors' angles."""
    lines = [
        (number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(" \t,;")
    ]
    separator = next((mark for mark in ";\t" if lines and mark in lines[-1][1]), ",")
    rows: list[list[float]] = []
    for place, (number, line) in enumerate(lines):
        cells = [cell.strip(' "') for cell in line.strip(f" {separator}").split(separator)]
        if not rows and place < 2 and not any(cell.lstrip("+-.")[:1].isdigit() for cell in cells):
            continue  # a header, or a spreadsheet's sep= line
        with schema.in_file(f"line {number}"):
            if len(cells) != _ROOT + len(joints):
                raise InputError(
                    f"expected {_ROOT + len(joints)} values: the base's position and quaternion, "
                    f"and {len(joints)} joints; found {len(cells)}"
                )
            rows.append([schema.number(cell.replace(",", ".")) for cell in cells])
    table = np.array(rows).reshape(-1, _ROOT + len(joints))
    return _Recorded(joints, table[:, _ROOT:], None, table[:, [6, 3, 4, 5]], None)


def _from_npz(path: Path, joints: list[str], robot: Robot) -> _Recorded:
    """BeyondMimic's. The first body is the base; holosoma puts that before the joints too."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > 4 * MAX_CLIP_BYTES:
                raise InputError(f"larger than the limit of {MAX_CLIP_BYTES >> 18} MiB")
        with np.load(io.BytesIO(path.read_bytes())) as file:
            keys = "joint_pos", "joint_vel", "body_quat_w"
            if lacking := [key for key in keys if key not in file]:
                raise InputError(f"has no {lacking[0]}; a clip needs {', '.join(keys)}")
            position, velocity, bodies = (file[key].astype(float) for key in keys)
            rate_hz = schema.positive(file["fps"].item()) if "fps" in file else None
            if "joint_names" in file:
                joints = own_names(robot, [str(name) for name in file["joint_names"]])
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"not a whole .npz file of numbers ({error}); copy it again") from None
    count, frames = len(joints), position.shape[:1]
    shapes = position.shape, velocity.shape, bodies.shape[::2]
    if shapes not in [
        ((*frames, count + a), (*frames, count + b), (*frames, 4)) for a, b in ((0, 0), (7, 6))
    ]:
        raise InputError(
            f"expected joint_pos and joint_vel of {count} joints, and body_quat_w of (frames, "
            f"bodies, 4); found {position.shape}, {velocity.shape} and {bodies.shape}"
        )
    base = position[:, 3:_ROOT] if position.shape[1] > count else bodies[:, 0]
    return _Recorded(joints, position[:, -count:], velocity[:, -count:], base, rate_hz)


def _table(clip: _Recorded, path: Path, contract: Contract, motion: Motion) -> Array:
    """A row for each step of the policy, as `core.policy.motion.Clip` gives them."""
    if not (rate_hz := motion.rate_hz or clip.rate_hz):
        raise InputError(f"motion.rate_hz: missing; {path.name} does not say its frames a second")
    waist = [link.joint for link in motion.waist]
    with schema.in_file(path):
        if lacking := [name for name in [*contract.joints, *waist] if name not in clip.joints]:
            raise InputError(f"has no joint {lacking[0]}")
        steps = int((len(clip.position) - 1) * contract.rate_hz / rate_hz + 1e-6) + 1
        if len(clip.position) < 2 or steps > MOST_FRAMES:
            raise InputError(f"a clip lasts from 2 frames to {MOST_FRAMES} steps of the policy")
        velocity = clip.velocity
        if velocity is None:
            velocity = np.gradient(clip.position, 1 / rate_hz, axis=0)
        length = np.linalg.norm(clip.base, axis=-1)
        sound = np.isfinite(clip.position + velocity).all(-1) & (np.abs(length - 1.0) < 0.05)
        for frame in np.flatnonzero(~sound):
            raise InputError(f"frame {frame} is not finite, or its quaternion has no length of 1")
    flips = np.where((clip.base[1:] * clip.base[:-1]).sum(-1) < 0, -1.0, 1.0)
    base = clip.base * np.cumprod([1.0, *flips])[:, None]  # so that neighbours can be blended
    at = np.arange(steps) * (rate_hz / contract.rate_hz)
    position, velocity, base = (
        np.stack([np.interp(at, np.arange(len(rows)), column) for column in rows.T], -1)
        for rows in (clip.position, velocity, base)
    )
    base /= np.linalg.norm(base, axis=-1, keepdims=True)
    angles = position[:, [clip.joints.index(name) for name in waist]]
    torso = torso_orientation(base, angles, np.array([link.axis for link in motion.waist]))
    own = [clip.joints.index(name) for name in contract.joints]
    return np.concatenate([position[:, own], velocity[:, own], torso], -1).astype(np.float32)


def _write_network(source: Path, table: Array, index: str, target: Path) -> None:
    import onnx  # slow to import
    from onnx import helper, numpy_helper

    model, real = onnx.load(source), onnx.TensorProto.FLOAT
    graph, joints = model.graph, (table.shape[1] - 4) // 2
    if index not in [tensor.name for tensor in graph.input]:
        graph.input.append(helper.make_tensor_value_info(index, real, [1, 1]))
    graph.initializer.append(numpy_helper.from_array(np.array([-1]), "ferris_flat"))
    graph.node.append(
        helper.make_node("Cast", [index], ["ferris_whole"], to=onnx.TensorProto.INT64)
    )
    graph.node.append(helper.make_node("Reshape", ["ferris_whole", "ferris_flat"], ["ferris_rows"]))
    names = _OUTPUTS.joint_position, _OUTPUTS.joint_velocity, _OUTPUTS.orientation
    for name, part in zip(names, np.split(table, [joints, 2 * joints], 1), strict=True):
        graph.initializer.append(numpy_helper.from_array(part.copy(), f"{name}_table"))
        graph.node.append(helper.make_node("Gather", [f"{name}_table", "ferris_rows"], [name]))
        graph.output.append(helper.make_tensor_value_info(name, real, [1, part.shape[1]]))
    write_atomically(target, model.SerializeToString())
