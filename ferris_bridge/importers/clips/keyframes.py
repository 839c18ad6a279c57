"""A clip that is written by hand, as a few poses with their times."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from ferris_bridge.core import Array, InputError, Robot, rotations, schema, suggest
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.schema import Number, Section, Vector

FORMAT = 1
_SHORTEST_S = 0.01
_LONGEST_S = 60.0


class Keyframe(Section):
    """What it leaves out stays as in the one before. Before the first the robot stands."""

    after_s: Number = Field(default=0.0, ge=0.0, le=_LONGEST_S)
    """Since the one before. For all but the first it is at least 0.01."""
    pose: str | None = None
    """`stand`, or one of the file's `poses`."""
    joints: Any = None
    """Angles in radians, by regular expression. They change `pose`, or else the keyframe before."""
    base_rad: Vector | None = None
    """The base's roll, pitch and yaw. It is level until this is given, and then stays so whatever
    the `pose`. Keep the soles level with it."""


class KeyframeFile(Section):
    format: int = FORMAT
    """The file's version."""
    poses: dict[str, Any] = {}
    """By name. Each gives the joints that differ from standing."""
    keyframes: list[Keyframe] = Field(min_length=2, max_length=2000)
    """In the order of time."""


def read_keyframes(
    path: Path, robot: Robot, rate_hz: float, most_steps: int
) -> tuple[Array, Array]:
    """The joints' angles and the base's orientation, with a row for each step."""
    from scipy.interpolate import PchipInterpolator  # slow to import

    data = read_yaml(path)
    with schema.in_file(path):
        schema.check_format(data, FORMAT)
        file = KeyframeFile.parse(data)
        rows = _rows(file, robot)
        times_s = np.cumsum([0.0, *(frame.after_s for frame in file.keyframes[1:])])
        if not 2 <= times_s[-1] * rate_hz < most_steps:
            raise InputError(f"keyframes: a clip lasts from 2 to {most_steps} steps")
    steps_s = np.arange(round(times_s[-1] * rate_hz) + 1) / rate_hz
    angles, base_rad = np.split(PchipInterpolator(times_s, rows)(steps_s), [-3], -1)
    roll, pitch, yaw = rotations.from_rotation_vector(base_rad.T[..., None] * np.eye(3)[:, None])
    return angles, rotations.multiply(yaw, rotations.multiply(pitch, roll))


def _angle(value: object) -> float:
    if abs(angle := schema.number(value)) > 2 * np.pi:
        raise InputError(f"{angle:g} looks like degrees; give radians")
    return angle


def _rows(file: KeyframeFile, robot: Robot) -> Array:
    def changed(pose: Array, joints: object) -> Array:
        given = schema.by_name(joints, robot.joints, _angle)
        return np.array([old if new is None else new for old, new in zip(pose, given, strict=True)])

    poses = {"stand": robot.stand_pose}
    for name, joints in file.poses.items():
        with schema.under("poses", name):
            poses[name] = changed(robot.stand_pose, joints)
    pose = robot.stand_pose
    base_rad = [0.0, 0.0, 0.0]
    rows = []
    for index, frame in enumerate(file.keyframes):
        with schema.under("keyframes", index):
            if index and frame.after_s < _SHORTEST_S:
                raise InputError(
                    f"after_s: give the seconds since the keyframe before, {_SHORTEST_S:g} or more"
                )
            if frame.pose is not None:
                if frame.pose not in poses:
                    raise InputError(f"there is no pose {frame.pose}; {suggest(frame.pose, poses)}")
                pose = poses[frame.pose]
            with schema.under("joints"):
                pose = pose if frame.joints is None else changed(pose, frame.joints)
            with schema.under("base_rad"):
                base_rad = frame.base_rad or base_rad
                for angle in base_rad[:2]:  # the yaw may go round several times
                    _angle(angle)
        rows.append([*pose, *base_rad])
    return np.array(rows)
