"""The terms that an observation can be made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import metadata
from typing import Literal

import numpy as np
from pydantic import Field

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array, norm
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.schema import NonNegative, Number, Positive, Section, Vector
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.views import DepthImage, Encoding, HeightScan, View, Views

ENTRY_POINT_GROUP = "ferris_bridge.terms"
_LEAST_COMMAND = 0.05


@dataclass(frozen=True)
class Reference:
    """What the clip asks for in one step, with a row for each robot."""

    joints: Array
    """Positions and then velocities, in the policy's order."""
    attitude: Array
    """Of the clip's torso in the frame of the robot's, as a matrix."""
    progress: Array
    """From 0 at the first frame towards 1."""
    position: Array | None = None
    """Of the clip's torso in the frame of the robot's, if the contract has the clip's path."""


@dataclass
class TermInputs:
    """What a term may read. Joint arrays are in the policy's order, each (robots, joints)."""

    sensors: Sensors
    position: Array
    velocity: Array
    default_pose: Array
    command: Array
    last_action: Array
    time_s: Array
    """Since the hand-over, (robots, 1); zero at the first step."""
    robot_joints: tuple[str, ...] = ()
    """The order of the joint arrays in `sensors`."""
    channels: Mapping[str, Array] = field(default_factory=dict)
    """The contract's, by name, each (robots, width)."""
    views: Views = field(default_factory=dict)
    reference: Reference | None = None
    """From the clip, if the contract has a `motion`."""
    moving_s: Array | None = None
    """Since the first step after the command was last zero; negative while it is."""


@dataclass(frozen=True)
class TermKind:
    """A function of the inputs and of validated `params`, giving (robots, width)."""

    compute: Callable[..., Array]
    params: type[Section] = Section
    needs_linear_velocity: bool = False
    """Whether it reads `sensors.linear_velocity`, for which the state estimator must run."""
    description: str = ""


class Joints(Section):
    joints: list[str] | None = None
    """Any of the robot's joints, in place of those that the policy drives."""


class JointOffset(Joints):
    default_pose: list[Number] | None = None
    """Of those `joints`."""


class Point(Section):
    at_m: Vector = [0.0, 0.0, 0.0]
    """A point other than the base's origin."""


class Quaternion(Section):
    order: Literal["wxyz", "xyzw"]
    """Of its elements."""


class Constant(Section):
    value: list[Number] = Field(min_length=1)
    """What the term gives."""


class Named(Section):
    name: str
    """The channel's."""
    offset: Number = 0.0
    """Taken off each value."""


class Clock(Section):
    period_s: Positive
    """Of one cycle."""
    start_s: Number = 0.0
    """The time at the first step."""


class GaitClock(Clock):
    zero_below: NonNegative = 0.0
    """The clock reads zeros while the command's norm is under this."""
    offsets: list[Number] = Field(default=[0.0], min_length=1)
    """A share of the period for each wave."""
    cosine_first: bool = False
    """Whether the cosines come before the sines."""
    standing_phase: Number | None = None
    """Every foot's while the command is zero. After that the clock starts anew."""


class LegPhase(Clock):
    offsets: list[Number] = Field(min_length=1)
    """A share of the period for each leg."""
    still_below: NonNegative = 0.0
    """While the command's norm is under this, the term is `still_value`."""
    still_value: Number = 0.0
    """For each leg."""


def _moving(inputs: TermInputs, threshold: float) -> Array:
    return norm(inputs.command)[..., None] >= threshold


def _cycles(inputs: TermInputs, params: GaitClock | LegPhase) -> Array:
    return (inputs.time_s + params.start_s) / params.period_s + params.offsets


def _gait_clock(inputs: TermInputs, params: GaitClock) -> Array:
    cycles, moving_s = _cycles(inputs, params), inputs.moving_s
    if params.standing_phase is not None and moving_s is not None:
        cycles = np.where(
            moving_s < inputs.time_s, moving_s / params.period_s + params.offsets, cycles
        )
        cycles = np.where(moving_s < 0, params.standing_phase, cycles)
    angle = 2 * np.pi * cycles
    waves = [np.sin(angle), np.cos(angle)][:: -1 if params.cosine_first else 1]
    clock = np.concatenate(waves, -1)
    return clock * _moving(inputs, params.zero_below) if params.zero_below else clock


def _leg_phase(inputs: TermInputs, params: LegPhase) -> Array:
    phase = _cycles(inputs, params) % 1.0
    return np.where(_moving(inputs, params.still_below), phase, params.still_value)


def _chosen(inputs: TermInputs, params: Joints, own: Array, every: Array) -> Array:
    if params.joints is None:
        return own
    known = inputs.robot_joints
    for name in params.joints:
        if name not in known:
            raise InputError(f"joints: the robot has no joint {name}; {suggest(name, known)}")
    return every[:, [known.index(name) for name in params.joints]]


def _joint_position(inputs: TermInputs, params: Joints) -> Array:
    return _chosen(inputs, params, inputs.position, inputs.sensors.position)


def _joint_velocity(inputs: TermInputs, params: Joints) -> Array:
    return _chosen(inputs, params, inputs.velocity, inputs.sensors.velocity)


def _joint_offset(inputs: TermInputs, params: JointOffset) -> Array:
    position = _joint_position(inputs, params)
    if params.joints is None and params.default_pose is None:
        return position - inputs.default_pose
    if len(params.default_pose or ()) != position.shape[-1]:
        raise InputError(f"default_pose: expected {position.shape[-1]} values, one per joint")
    return position - np.array(params.default_pose)


def _linear_velocity(inputs: TermInputs, params: Point) -> Array:
    sensors = inputs.sensors
    if sensors.linear_velocity is None:
        raise InputError("linear_velocity needs the state estimator, which `Policy` runs")
    turning = rotations.cross(sensors.angular_velocity, np.array(params.at_m))
    return sensors.linear_velocity + turning


def _orientation(inputs: TermInputs, params: Quaternion) -> Array:
    return inputs.sensors.orientation[:, ["wxyz".index(part) for part in params.order]]


def _topic(inputs: TermInputs, params: Named) -> Array:
    if params.name not in inputs.channels:
        raise InputError(
            f"name: the contract has no channel {params.name!r}; add one, as in "
            f"channels: {{{params.name}: {{default: 0.3, range: [0.2, 0.35]}}}}"
        )
    return inputs.channels[params.name] - params.offset


def _view(inputs: TermInputs, params: View) -> Array:
    return inputs.views[params]


def _reference(inputs: TermInputs) -> Reference:
    if inputs.reference is None:
        raise InputError("this term reads a clip, so the contract needs `motion`")
    return inputs.reference


def _motion_position(inputs: TermInputs, params: Section) -> Array:
    if (position := _reference(inputs).position) is None:
        raise InputError("motion_position needs the clip's path, in `motion.outputs.position`")
    return position


TERMS = {
    "linear_velocity": TermKind(
        _linear_velocity, Point, needs_linear_velocity=True, description="From the state estimator."
    ),
    "angular_velocity": TermKind(lambda x, _: x.sensors.angular_velocity, description="The gyro."),
    "acceleration": TermKind(lambda x, _: x.sensors.acceleration, description="The accelerometer."),
    "gravity": TermKind(
        lambda x, _: rotations.gravity_direction(x.sensors.orientation),
        description="A unit vector, (0, 0, −1) when level.",
    ),
    "orientation": TermKind(_orientation, Quaternion, description="The base's quaternion."),
    "command": TermKind(lambda x, _: x.command, description="vx, vy and wz."),
    "is_commanded": TermKind(
        lambda x, _: 1.0 * _moving(x, _LEAST_COMMAND),
        description="1 while the command's norm is at least 0.05, else 0.",
    ),
    "joint_offset": TermKind(
        _joint_offset, JointOffset, description="The joints' positions minus the default pose."
    ),
    "joint_position": TermKind(_joint_position, Joints, description="In radians."),
    "joint_velocity": TermKind(_joint_velocity, Joints, description="In rad/s."),
    "last_action": TermKind(
        lambda x, _: x.last_action,
        description="The previous output, clipped but not blended or scaled.",
    ),
    "gait_clock": TermKind(
        _gait_clock,
        GaitClock,
        description="Sines, then cosines, of 2π (t / `period_s` + `offsets`).",
    ),
    "leg_phase": TermKind(_leg_phase, LegPhase, description="(t / `period_s` + `offsets`) mod 1."),
    "constant": TermKind(
        lambda x, p: np.tile(p.value, (len(x.command), 1)), Constant, description="Fixed numbers."
    ),
    "topic": TermKind(_topic, Named, description="A channel's values."),
    "motion_joints": TermKind(
        lambda x, _: _reference(x).joints,
        description="The clip's joint positions, then its velocities.",
    ),
    "motion_attitude": TermKind(
        lambda x, _: _reference(x).attitude[..., :2].reshape(-1, 6),
        description="The first two columns of the rotation from the robot's torso to the "
        "clip's, row by row.",
    ),
    "motion_position": TermKind(
        _motion_position,
        needs_linear_velocity=True,
        description="The way from the robot's torso to the clip's, in the robot's torso frame. "
        "It is zero at the hand-over, and then reckoned from the state estimator.",
    ),
    "motion_progress": TermKind(
        lambda x, _: _reference(x).progress, description="From 0 at the clip's first frame to 1."
    ),
    "height_scan": TermKind(
        _view, HeightScan, description="The ground's heights. See docs/sight.md#terms."
    ),
    "depth_image": TermKind(
        _view, DepthImage, description="A depth camera's image. See docs/sight.md#terms."
    ),
    "encoder": TermKind(_view, Encoding, description="A slow image network's output."),
}

_OTHER_VIEWS = "height_scan height_measure heightmap height_map depth image camera lidar"
_UNSENSED = {
    "contact air_time wrench": "contact forces",
    "base_pos root_pos anchor_pos ref_pos base_height foot_height": "its place in the world",
}


def refuse_unsensed(name: str) -> None:
    """Raises if `name`, ours or a trainer's, stands for what the robot cannot tell."""
    if any(word in name.lower() for word in _OTHER_VIEWS.split()):
        raise InputError(
            f"{name} is a view that is not known here; if it is the ground's height or a depth "
            "image, write a contract with the term height_scan or depth_image"
        )
    for words, what in _UNSENSED.items():
        if any(word in name.lower() for word in words.split()):
            raise InputError(
                f"{name} needs {what}, which this robot cannot sense; "
                "train a policy without that term"
            )


def added_terms() -> dict[str, metadata.EntryPoint]:
    """The terms that installed packages offer."""
    return {entry.name: entry for entry in metadata.entry_points(group=ENTRY_POINT_GROUP)}


def find_term(name: str) -> TermKind:
    if name in TERMS:
        return TERMS[name]
    added = added_terms()
    if name not in added:
        refuse_unsensed(name)
        raise InputError(f"no such term {name!r}; {suggest(name, [*TERMS, *added])}")
    try:
        kind = added[name].load()
    except Exception as error:  # the package is the user's, and may raise anything
        raise InputError(f"{name}: cannot load {added[name].value}: {error}") from None
    if not isinstance(kind, TermKind):
        raise InputError(f"{name}: {added[name].value} must be a ferris_bridge.core.terms.TermKind")
    return kind
