"""The `deploy.yaml` of unitree_rl_lab."""

from pathlib import Path
from typing import Any

from ferris_bridge.core import schema
from ferris_bridge.core.contract import Contract
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.network import Network
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.schema import Interval, Number, Positive, Section

_TERMS = {
    "base_ang_vel": "angular_velocity",
    "projected_gravity": "gravity",
    "velocity_commands": "command",
    "keyboard_velocity_commands": "command",
    "joint_pos_rel": "joint_offset",
    "joint_vel_rel": "joint_velocity",
    "last_action": "last_action",
}


class _Term(Section):
    params: dict[str, Any] | None = None
    clip: Interval | None = None
    scale: Any = None
    history_length: int | None = None


class _Action(Section):
    scale: Any
    offset: Any = None
    clip: Any = None
    joint_names: Any = None
    joint_ids: None = None


class _Actions(Section):
    JointPositionAction: _Action


class _Ranges(Section):
    lin_vel_x: Interval
    lin_vel_y: Interval
    ang_vel_z: Interval
    heading: Any = None


class _Velocity(Section):
    ranges: _Ranges


class _Commands(Section):
    base_velocity: _Velocity


class _Deploy(Section):
    joint_ids_map: list[int]
    step_dt: Positive
    stiffness: list[Number]
    damping: list[Number]
    default_joint_pos: list[Number]
    commands: _Commands
    actions: _Actions
    observations: dict[str, _Term]


def recognises(data: dict[str, Any]) -> bool:
    return "joint_ids_map" in data or "step_dt" in data


def read(path: Path, data: dict[str, Any], network_path: Path, robot: Robot) -> PolicySource:
    network = Network(network_path)
    with schema.in_file(path):
        file = _Deploy.parse(data)
        motors = file.joint_ids_map
        if robot.motor_order is None:
            raise InputError(
                f"joint_ids_map: this export numbers the motors of a Unitree robot, and {robot.name} "
                "has no motor_order; use the robot that it was made for, such as --robot go2"
            )
        if sorted(motors) != list(range(len(robot.joints))):
            raise InputError(
                f"joint_ids_map: must number each of the {len(robot.joints)} motors once"
            )
        for key in ("stiffness", "damping"):
            if len(getattr(file, key)) != len(motors):
                raise InputError(f"{key}: expected {len(motors)} values, one per motor")
        terms: list[dict[str, Any]] = []
        for name, term in file.observations.items():
            if name not in _TERMS:
                raise InputError(f"observations.{name}: unknown term; {suggest(name, _TERMS)}")
            scale = 1.0 if term.scale is None else term.scale
            frames = max(term.history_length or 1, 1)
            terms.append(
                {
                    "term": _TERMS[name],
                    "scale": scale,
                    "clip_before_scale": term.clip,
                    "history": frames,
                }
            )
        length = max((term["history"] for term in terms), default=1)
        history = {"length": length, "layout": "by_term", "order": "oldest_first", "fill": "copies"}
        action, ranges = file.actions.JointPositionAction, file.commands.base_velocity.ranges
        contract = {
            "robot": robot.name,
            "rate_hz": 1.0 / file.step_dt,
            "joints": [robot.motor_order[motor] for motor in motors],
            "default_pose": file.default_joint_pos,
            # The gains alone are in the motors' order; all else is in the policy's.
            "kp": [file.stiffness[motor] for motor in motors],
            "kd": [file.damping[motor] for motor in motors],
            "commands": {"vx": ranges.lin_vel_x, "vy": ranges.lin_vel_y, "wz": ranges.ang_vel_z},
            "inputs": {next(iter(network.inputs)): {"terms": terms, "history": history}},
            "action": {
                "output": next(iter(network.outputs)),
                "scale": action.scale,
                "offset": action.offset,
                "target_clip": action.clip,
            },
        }
        return PolicySource(Contract.parse(contract), network_path, path)
