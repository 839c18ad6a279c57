"""A robot: its joints by name, limits, poses, gains and safety thresholds."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from ferris_bridge.core import schema
from ferris_bridge.core.arrays import Array, Indices, Mask
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.alterations import Alterations
from ferris_bridge.core.config.cameras import Camera
from ferris_bridge.core.config.policies import (
    NOT_SELECTABLE,
    PoliciesSection,
    PolicyEntry,
    resolve_policies,
)
from ferris_bridge.core.config.robot_files import FORMAT, read_robot_data
from ferris_bridge.core.config.safety import Safety, warn_of_implausible
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.schema import Section, Vector

EXTERNAL_DRIVER = "external"
"""As `hardware.driver`: a node of the user's own offers the backend's topics."""
_WHEEL_LEVER_S = 0.05  # about kd over kp, so that equal angles mean about equal torques


class _LimitsSection(Section):
    position_rad: Any
    """Per joint: `[lowest, highest]`."""
    torque_nm: Any
    """Per joint."""
    speed_rad_s: Any
    """Per joint: the speed at which the driving torque has fallen to zero."""
    full_torque_speed_rad_s: Any = None
    """Per joint: the speed at which the torque starts to fall. By default, half of `speed_rad_s`.
    """


class _PosesSection(Section):
    rest: Any = None
    """Per joint: lying down. It is required without a hoist. A robot with one never takes this
    pose, and legs that have folded most of the way to it count as a collapse."""
    stand: Any
    """Per joint: standing."""


class _PdSection(Section):
    kp: Any
    """Per joint: the stiffness, in N·m/rad."""
    kd: Any
    """Per joint: the damping, in N·m·s/rad."""


class _GainsSection(Section):
    stand: _PdSection
    """For standing up and sitting down."""
    walk: _PdSection | None = None
    """Those that `ferris train` uses. By default, the standing gains."""
    damping: Any
    """Per joint: `kd` in the modes `passive` and `fault`."""


class Hoist(Section):
    """For a robot that only a policy can keep on its feet."""

    body: str | None = None
    """What the simulator's ropes are tied to; the base, unless given."""
    needed: bool = True
    """If not, the robot starts and stops on the floor, by its policies `get_up` and `lie_down`. See
    docs/floor.md."""


class SecondImu(Section):
    """An IMU on another body than the base, with that body's axes."""

    body: str
    """The one that carries it."""
    position_m: Vector = [0.0, 0.0, 0.0]
    """In that body's frame."""


def _hoist_section(value: object) -> object:
    return {} if value is True else None if value is False else value


def _folder_or_false(value: object) -> object:
    if not (isinstance(value, str) or value is False or value is None):
        raise InputError(
            f"expected a policy's folder or false, found {value!r:.40}; "
            "without this key the robot's own policy is the backup"
        )
    return value


class _RobotFile(Alterations):
    format: int = FORMAT
    """The file's version."""
    extends: None = None
    """A shipped robot or a robot file to start from. See docs/robots.md#changing-a-robot."""
    # That is resolved before this is parsed. It is here so that a misspelling is recognised.
    name: str = Field(min_length=1)
    """A policy's contract must name the same robot."""
    model: str
    """An MJCF, URDF or xacro file."""
    urdf: str | None = None
    """For `robot_state_publisher`. By default it is made from the model at launch."""
    policy: str | None = None
    """The one that runs without `--policy`."""
    backup: Annotated[str | Literal[False] | None, BeforeValidator(_folder_or_false)] = None
    """The policy that catches the robot, or `false`. By default, `policy`. See
    docs/catching.md#choosing-one."""
    identified_world: str | None = None
    """A fitted world for the forecast. By default that uses the model as it is."""
    policies: PoliciesSection | None = None
    """More policies by name, such as `get_up`. A path is short for `{path: PATH}`. See
    docs/controllers.md#named-policies."""
    joints: list[str] = Field(min_length=1)
    """The driven joints, in the order of `joint_gains`."""
    motor_order: list[str | None] | None = None
    """The joints in the order of the maker's SDK, for exports and logs without joint names.
    Unitree's drivers check it. `null` stands for a motor number that the robot lacks."""
    wheels: list[str] = []
    """The joints that turn without limit, and whose target is a velocity. See docs/wheels.md."""
    feet: list[str] = []
    """Geoms, or bodies whose last colliding geom is the foot. Training needs them."""
    imu_position_m: Vector = [0.0, 0.0, 0.0]
    """In the base's frame. The IMU's axes must be those of the base."""
    second_imu: SecondImu | None = None
    """It is published on `imu/second`. See docs/bipeds.md#the-second-imu."""
    hoist: Annotated[Hoist | None, BeforeValidator(_hoist_section)] = None
    """A robot with two feet has one, unless this is `false`, as for one that can sit. `true` gives
    any robot a hoist."""
    cameras: dict[str, Camera] | None = None
    """By name. See docs/sight.md#cameras."""
    limits: _LimitsSection
    """Of the joints and their motors."""
    poses: _PosesSection
    """The joints' angles, in radians."""
    gains: _GainsSection
    """Of the PD law. A policy brings its own."""
    safety: Safety = Safety()
    """See docs/safety.md."""
    nominal: dict[str, Any] = {}
    """Keys of a world file, which override the model's own values."""
    hardware: dict[str, Any] | None = None
    """The `driver` and its keys, which real hardware needs. See docs/hardware.md."""


@dataclass(frozen=True)
class Gains:
    kp: Array
    kd: Array


@dataclass(frozen=True)
class Limits:
    """One value per joint, in the robot's order. A wheel's range is infinite."""

    lower: Array
    upper: Array
    torque: Array
    speed: Array
    """Where the motor's driving torque has fallen to zero."""
    full_torque_speed: Array
    """Up to where the motor gives its full torque."""

    def tiled(self, count: int) -> "Limits":
        """With a row per robot: NumPy is several times faster when it need not broadcast."""
        return Limits(*(np.tile(getattr(self, f.name), (count, 1)) for f in fields(self)))

    @cached_property
    def wheels(self) -> Mask:
        """The joints whose target is a velocity, in rad/s. Their kp is zero."""
        return np.isinf(self.upper)

    @cached_property
    def least_torque(self) -> Array:
        return -self.torque

    @cached_property
    def has_wheels(self) -> bool:
        return bool(self.wheels.any())

    @cached_property
    def target_rad(self) -> Array:
        """The angle that a target of one counts as, where limits in radians apply to wheels too."""
        return np.where(self.wheels, _WHEEL_LEVER_S, 1.0)

    @cached_property
    def pose_range(self) -> tuple[Array, Array]:
        """`lower` and `upper`, with the wheels at zero."""
        return np.where(self.wheels, 0.0, self.lower), np.where(self.wheels, 0.0, self.upper)

    def controlled(self, position: Array, velocity: Array) -> Array:
        """What the targets are for: each joint's angle, but a wheel's velocity."""
        return np.where(self.wheels, velocity, position) if self.has_wheels else position

    def target_gain(self, kp: Array, kd: Array) -> Array:
        """The torque for each unit of a target: kp, but a wheel's kd."""
        return self.controlled(kp, kd)

    @cached_property
    def _curve(self) -> tuple[Array, Array, Array]:
        fade = self.torque / (self.speed - self.full_torque_speed)
        return fade, self.speed * fade, np.zeros_like(fade)

    def to_stop(self, position: Array) -> Array:
        """Each joint's distance from its nearer hard stop; negative beyond it."""
        return np.minimum(position - self.lower, self.upper - position)

    def torque_bounds(self, velocity: Array) -> tuple[Array, Array]:
        """The torque-speed curve: driving torque fades with speed, braking torque does not."""
        fade, at_rest, zero = self._curve
        faded = velocity * fade
        high = np.minimum(np.maximum(at_rest - faded, zero), self.torque)
        low = np.minimum(np.maximum(at_rest + faded, zero), self.torque)
        return -low, high


@dataclass(frozen=True, eq=False)
class Robot:
    """A validated robot file. Arrays follow the order of `joints`."""

    name: str
    path: Path
    model_path: Path
    urdf_path: Path | None
    policy_path: Path | None
    joints: tuple[str, ...]
    motor_order: tuple[str, ...] | None
    """The joints as the maker's SDK numbers them, which some exports refer to."""
    feet: tuple[str, ...]
    imu_position: Array
    limits: Limits
    rest_pose: Array
    stand_pose: Array
    stand_gains: Gains
    walk_gains: Gains
    """What `ferris train` trains with; a policy brings its own."""
    damping: Array
    safety: Safety
    nominal: dict[str, Any]
    """World keys that override the model's own values."""
    hardware: dict[str, Any] | None
    policies: dict[str, PolicyEntry] = field(default_factory=dict)
    """Those besides the default one, by name."""
    hoist: Hoist | None = None
    second_imu: SecondImu | None = None
    cameras: dict[str, Camera] = field(default_factory=dict)
    backup: Path | Literal[False] | None = None
    """The policy that catches the robot. None stands for its own, and False for none at all."""
    identified_world: Path | None = None
    """The world file that the forecast runs on."""
    empty_slots: tuple[int, ...] = ()
    """The motor numbers that `motor_order` skips."""
    alterations: Alterations = field(default_factory=Alterations)

    @property
    def wheels(self) -> tuple[str, ...]:
        return tuple(self.joints[i] for i in np.flatnonzero(self.limits.wheels))

    @cached_property
    def target_range(self) -> tuple[Array, Array]:
        """The joints' ranges. A wheel's ends where a free one would soon trip for its speed."""
        limits = self.limits
        fastest = self.safety.speed_share * self.safety.overspeed_factor * limits.speed
        return limits.controlled(limits.lower, -fastest), limits.controlled(limits.upper, fastest)

    @property
    def motor_slots(self) -> tuple[str, ...]:
        """The joint of each motor number, or "" for none. Empty without a `motor_order`."""
        slots = list(self.motor_order or ())
        for slot in self.empty_slots:
            slots.insert(slot, "")
        return tuple(slots)

    def implausible(self) -> list[str]:
        """A sentence for each safety key with which real hardware must not be driven."""
        return self.safety.implausible() + [
            f"policies.{name}.{problem}"
            for name, entry in self.policies.items()
            for problem in Safety(**entry.safety).implausible()
        ]

    @property
    def needs_hoist(self) -> bool:
        return self.hoist is not None and self.hoist.needed

    def indices(self, names: list[str] | tuple[str, ...]) -> Indices:
        for name in names:
            if name not in self.joints:
                raise InputError(f"{self.name} has no joint {name}; {suggest(name, self.joints)}")
        return np.array([self.joints.index(name) for name in names], dtype=int)


def load_robot(name: str | Path) -> Robot:
    """A shipped robot by name, or a user's YAML file."""
    path = shipped.find(name, "robot").absolute()
    return parse_robot(read_robot_data(path), path)


def parse_robot(data: dict[str, Any], path: Path) -> Robot:
    """A robot from what a robot file at `path` holds, or would."""
    with schema.in_file(path):
        robot = _resolve(_RobotFile.parse(data), path)
    for problem in robot.implausible():
        warn_of_implausible(problem, path)
    return robot


def write_robot(robot: Robot, path: Path, comment: str = "", /, **changes: object) -> None:
    """A copy of the robot's file, for any folder, with some top-level keys changed."""
    data = read_robot_data(robot.path)
    files = {"model": robot.model_path, "urdf": robot.urdf_path, "policy": robot.policy_path}
    files |= {"backup": robot.backup or None, "identified_world": robot.identified_world}
    data |= {key: str(file.resolve()) for key, file in files.items() if file and data.get(key)}
    if robot.policies:
        data["policies"] = {name: each.as_data(each.path) for name, each in robot.policies.items()}
    write_yaml(path, data | changes, comment)


def joints_matching(pattern: str, joints: tuple[str, ...]) -> Mask:
    """None for an empty pattern. Any other must match a joint."""
    return np.array(schema.by_name({pattern: True} if pattern else {}, joints, bool), bool)


def _with_wheels(value: object, wheels: list[str], entry: object) -> object:
    """A map of patterns that need not name the wheels."""
    if not isinstance(value, Mapping):
        return value
    return {re.escape(wheel): entry for wheel in wheels} | dict(value)


def _with_biped_defaults(safety: Safety, joints: tuple[str, ...]) -> Safety:
    """A biped's first step is large, and cannot wait: nothing else keeps it up."""
    usual: dict[str, Any] = {"handover_rad": 1.6, "blend_s": 0.1, "switch_s": 0.1}
    if any("ankle" in joint.lower() for joint in joints):
        usual["leaning_joints"] = "(?i).*ankle.*"
    unset = {key: value for key, value in usual.items() if key not in safety.model_fields_set}
    return safety.model_copy(update=unset)


def _resolve(file: _RobotFile, path: Path) -> Robot:
    joints = tuple(file.joints)
    with schema.under("joints"):
        schema.check_unique(joints)
    with schema.under("feet"):
        schema.check_unique(file.feet)
    with schema.under("wheels"):
        schema.check_unique(file.wheels)
        for name in (name for name in file.wheels if name not in joints):
            raise InputError(f"no such joint {name}; {suggest(name, joints)}")
    wheels = np.isin(joints, file.wheels)
    for name in file.cameras or ():
        with schema.under("cameras"):
            schema.check_name(name)
    for name in filter(joints.__contains__, file.gone):
        raise InputError(f"joints: {name} is locked or removed, so take it out of this list")
    slots = file.motor_order or []
    motors = tuple(name for name in slots if name)
    if slots and sorted(motors) != sorted(joints):
        raise InputError(
            "motor_order: must list each name in `joints` once, and null for a motor that it "
            "lacks; to have fewer joints than an inherited robot, give `locked_joints` alone"
        )

    def values(key: str, value: object, parse: Callable[[object], Any]) -> Array:
        with schema.under(key):
            return schema.per_joint(value, joints, parse)

    def gains(key: str, section: _PdSection) -> Gains:
        parse = schema.non_negative if file.wheels else schema.positive
        kp = values(f"gains.{key}.kp", _with_wheels(section.kp, file.wheels, 0), parse)
        kd = values(f"gains.{key}.kd", section.kd, schema.non_negative)
        for i in np.flatnonzero(np.where(wheels, kd, kp) == 0):
            raise InputError(
                f"gains.{key}.{'kd' if wheels[i] else 'kp'}.{joints[i]}: must be above 0"
            )
        return Gains(kp * ~wheels, kd)

    def beside(key: str, name: str) -> Path:
        target = path.parent / Path(name).expanduser()
        if not target.is_file():
            raise InputError(f"{key}: no such file {target}; give it relative to the robot file")
        return target

    ranges = _with_wheels(file.limits.position_rad, file.wheels, [0, 0])
    lower, upper = values("limits.position_rad", ranges, schema.interval).T
    lower[wheels] = -np.inf
    upper[wheels] = np.inf
    speed = values("limits.speed_rad_s", file.limits.speed_rad_s, schema.positive)
    knee = speed / 2
    if file.limits.full_torque_speed_rad_s is not None:
        key = "limits.full_torque_speed_rad_s"
        knee = values(key, file.limits.full_torque_speed_rad_s, schema.non_negative)
        for i in np.flatnonzero(knee >= speed):
            raise InputError(f"{key}.{joints[i]}: must be below speed_rad_s, {speed[i]:g}")
    torque = values("limits.torque_nm", file.limits.torque_nm, schema.positive)

    def pose(key: str, value: object) -> Array:
        angles = values(f"poses.{key}", _with_wheels(value, file.wheels, 0), schema.number)
        angles[wheels] = 0.0
        for i in np.flatnonzero((angles < lower) | (angles > upper)):
            raise InputError(
                f"poses.{key}.{joints[i]}: {angles[i]:g} is outside the joint's range; "
                f"it must be from {lower[i]:g} to {upper[i]:g} rad"
            )
        return angles

    envelopes = {
        f"policies.{name}.safety": each.safety for name, each in (file.policies or {}).items()
    }
    for key, envelope in ({"safety": file.safety.model_dump()} | envelopes).items():
        with schema.under(key, "leaning_joints"):
            joints_matching(str(envelope.get("leaning_joints") or ""), joints)
    hoist = file.hoist
    if "hoist" not in file.model_fields_set and len(file.feet) == 2:
        hoist = Hoist()
    if hoist and not hoist.needed:
        for name in (name for name in NOT_SELECTABLE if name not in (file.policies or {})):
            raise InputError(f"hoist.needed: can be false only if `policies` has one named {name}")
    if file.poses.rest is None and not hoist:
        raise InputError("poses.rest: missing; a robot without a `hoist` lies down in this pose")
    backup: Literal[False] | None = False if "backup" in file.model_fields_set else None
    model = beside("model", file.model)
    urdf = model if model.suffix.lower() in (".urdf", ".xacro") and not file.gone else None
    return Robot(
        name=file.name,
        path=path,
        model_path=model,
        urdf_path=beside("urdf", file.urdf) if file.urdf else urdf,
        policy_path=(path.parent / file.policy).resolve() if file.policy else None,
        joints=joints,
        motor_order=motors or None,
        empty_slots=tuple(slot for slot, name in enumerate(slots) if not name),
        alterations=Alterations.of(dict(file)),
        feet=tuple(file.feet),
        imu_position=np.array(file.imu_position_m),
        limits=Limits(lower.copy(), upper.copy(), torque, speed, knee),
        rest_pose=pose("stand", file.poses.stand)
        if file.poses.rest is None
        else pose("rest", file.poses.rest),
        stand_pose=pose("stand", file.poses.stand),
        stand_gains=gains("stand", file.gains.stand),
        walk_gains=gains("walk", file.gains.walk or file.gains.stand),
        damping=values("gains.damping", file.gains.damping, schema.positive),
        safety=_with_biped_defaults(file.safety, joints) if hoist else file.safety,
        nominal=file.nominal,
        hardware=file.hardware,
        policies=resolve_policies(file.policies or {}, path.parent),
        hoist=hoist,
        second_imu=file.second_imu,
        cameras=file.cameras or {},
        backup=(path.parent / Path(file.backup).expanduser()).resolve() if file.backup else backup,
        identified_world=beside("identified_world", known)
        if (known := file.identified_world)
        else None,
    )
