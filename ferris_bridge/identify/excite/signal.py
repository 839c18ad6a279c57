"""The excitation, and the policy folder that plays it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.contract import CONTRACT_FILE, NETWORK_FILE, Contract, write_contract
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.files import write_atomically
from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.identify.onnx_graph import onnx_model
from ferris_bridge.sim.model import RobotModel

RATE_HZ = 50.0
MARK = "ferris_excitation"
"""In the network's metadata. Its value is the path of the robot's own policy, if it has one."""
FULL = (1.0, 0.0, 0.0)
"""The velocity command that plays the signal at its full size."""
AMPLITUDES_RAD = {"fixed": 0.25, "floating": 0.12}
TOP_HZ = {"fixed": 8.0, "floating": 3.0}
MARGIN_RAD = 0.1
SPEED_SHARE, TORQUE_SHARE = 0.3, 0.5
_LOWEST_HZ = 0.2
_STEP_SHARE, _STEP_S, _STEP_SIZE = 0.25, 0.5, 0.5
_FADE_S = 0.5
_FOLLOWING = 0.3  # how fast the signal's size follows the command, in each step


@dataclass(frozen=True)
class Excitation:
    base: str
    offsets: Array
    """From the standing pose: (steps, joints). It begins and ends with zeros."""
    gains: Gains

    @property
    def duration_s(self) -> float:
        return len(self.offsets) / RATE_HZ


def design(
    model: RobotModel,
    base: str,
    duration_s: float,
    amplitude_rad: float | None = None,
    top_hz: float | None = None,
) -> Excitation:
    """Steps, then a chirp. A given amplitude that is too large is refused; the default shrinks."""
    robot, limits = model.robot, model.robot.limits
    gains = robot.walk_gains if base == "fixed" else robot.stand_gains
    shape, phase = _hung_shape(robot) if base == "fixed" else _standing_shape(model)
    room = np.minimum(limits.upper - robot.stand_pose, robot.stand_pose - limits.lower) - MARGIN_RAD
    most = np.maximum(np.minimum(room, TORQUE_SHARE * limits.torque / gains.kp), 0.0)
    size = np.abs(shape) * (amplitude_rad or AMPLITUDES_RAD[base])
    if amplitude_rad and (size > most).any():
        allowed = most / np.maximum(np.abs(shape), 1e-9)
        joint = int(allowed.argmin())
        why = (
            f"come within {MARGIN_RAD:g} rad of its stop"
            if room[joint] <= most[joint]
            else f"need over {TORQUE_SHARE:.0%} of its torque"
        )
        raise InputError(
            f"--amplitude: at {amplitude_rad:g} rad {robot.joints[joint]} would {why}; "
            f"give {np.floor(allowed[joint] * 100) / 100:g} at most"
        )
    size = np.minimum(size, most)

    quiet = np.zeros((round((robot.safety.blend_s + 0.2) * RATE_HZ), len(size)))
    beats = np.arange(round(_STEP_SHARE * duration_s * RATE_HZ))[:, None] // (_STEP_S * RATE_HZ)
    steps = _STEP_SIZE * size * np.round(np.sin(beats * np.pi / 2 + phase)) * (beats < beats.max())
    time = np.arange(round(duration_s * RATE_HZ) - len(steps))[:, None] / RATE_HZ
    # Quadratic, so that the slow part, which tells friction from gravity, gets its time.
    hertz = _LOWEST_HZ + ((top_hz or TOP_HZ[base]) - _LOWEST_HZ) * (time / time[-1]) ** 2
    fade = np.minimum(np.minimum(time, time[-1] - time) / _FADE_S, 1.0)
    # On its feet the trunk would resonate, so the size falls sooner.
    speed = SPEED_SHARE * limits.speed if base == "fixed" else size * 2 * np.pi
    reach = np.minimum(size, speed / (2 * np.pi * hertz))
    chirp = fade * reach * np.sin(2 * np.pi * np.cumsum(hertz, 0) / RATE_HZ + phase)
    return Excitation(base, np.concatenate([quiet, steps, chirp]) * np.sign(shape), gains)


def _hung_shape(robot: Robot) -> tuple[Array, Array]:
    """Every joint has a phase of its own, so that their pulls on the rig mostly cancel."""
    count = len(robot.joints)
    return np.ones(count), np.arange(count) * np.pi * (3 - np.sqrt(5))


def _standing_shape(model: RobotModel) -> tuple[Array, Array]:
    """Each leg folds as for lying down, a little ahead of the next: the trunk heaves and rocks."""
    robot, compiled = model.robot, model.model
    fold = robot.rest_pose - robot.stand_pose
    if not fold.any():
        raise InputError(f"{robot.path}: poses: rest equals stand, so it is unknown how legs fold")
    data = model.posed(robot.stand_pose)
    places = data.xanchor[[compiled.joint(name).id for name in robot.joints]]
    return fold / np.abs(fold).max(), 0.6 * np.sign(places[:, 0]) + 0.3 * np.sign(places[:, 1])


def write_policy(folder: Path, robot: Robot, excitation: Excitation) -> None:
    """A network that counts its steps and looks the signal up.

    The forward command scales the signal. So it dies away when the command stops coming, or when
    the shield asks the policy to halt, and it shrinks when the shield slows the robot.
    """
    node = helper.make_node
    nodes = [
        node("Add", ["step", "one"], ["counted"]),
        node("Min", ["counted", "end"], ["next_step"]),
        node("Cast", ["step"], ["row"], to=onnx.TensorProto.INT64),
        node("GatherND", ["signal", "row"], ["offsets"]),
        node("MatMul", ["command", "forward"], ["pull"]),
        node("Mul", ["size", "memory"], ["kept"]),
        node("Add", ["kept", "pull"], ["next_size"]),
        node("Mul", ["offsets", "next_size"], ["actions"]),
    ]
    constants = {
        "one": np.array(1.0),
        "end": np.array(len(excitation.offsets) - 1),
        "signal": excitation.offsets,
        "forward": _FOLLOWING * np.array(FULL)[:, None],
        "memory": np.array(1 - _FOLLOWING),
    }
    outputs = {"actions": len(robot.joints), "next_step": 1, "next_size": 1}
    network = onnx_model(nodes, {"command": 3, "step": 1, "size": 1}, outputs, constants)
    helper.set_model_props(network, {MARK: str(robot.policy_path or "")})
    write_atomically(folder / NETWORK_FILE, network.SerializeToString())
    contract = {
        "robot": robot.name,
        "rate_hz": RATE_HZ,
        "joints": list(robot.joints),
        "default_pose": robot.stand_pose.tolist(),
        "kp": excitation.gains.kp.tolist(),
        "kd": excitation.gains.kd.tolist(),
        "commands": {"vx": [0, 1], "vy": [0, 0], "wz": [0, 0]},
        "inputs": {"command": {"terms": [{"term": "command"}]}},
        "state": {"step": "next_step", "size": "next_size"},
        "action": {"output": "actions", "scale": 1.0},
    }
    write_contract(folder / CONTRACT_FILE, Contract.parse(contract))
