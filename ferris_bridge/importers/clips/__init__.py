"""Motion clips. `read_clip` reads one from any of its files, for whoever follows or learns it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np

from ferris_bridge.core import Array, InputError, Robot, rotations, schema
from ferris_bridge.core.config.files import refuse_lfs_pointer
from ferris_bridge.core.policy.contract import ClipFormat
from ferris_bridge.importers.clips.conventions import Interpreter
from ferris_bridge.importers.clips.csv_files import read_csv
from ferris_bridge.importers.clips.keyframes import read_keyframes
from ferris_bridge.importers.clips.npz_files import read_npz
from ferris_bridge.importers.clips.recording import Recording

SUFFIXES = ".csv", ".npz"
_KEYFRAMES = ".yaml", ".yml"
MOST_STEPS = 200_000
_GLITCH_FACTOR = 1.5
"""On a joint's speed limit."""


@dataclass(frozen=True)
class Clip:
    """A motion with a row for each step. Joints are in the robot's order, and angles in radians."""

    rate_hz: float
    joint_position: Array
    joint_velocity: Array
    base_position: Array | None
    base_orientation: Array
    """As w, x, y, z, with no change of sign from one step to the next."""
    joints: tuple[str, ...]
    """Those that the file has. The others are at zero."""
    notes: tuple[str, ...]
    """What the user should know about how it was read."""


def read_clip(
    path: Path | str,
    robot: Robot,
    rate_hz: float,
    stated: ClipFormat | None = None,
    *,
    driven: Sequence[str] | None = None,
    key: str = "motion",
) -> Clip:
    """The clip in a CSV, an NPZ or a file of keyframes, resampled to `rate_hz`.

    `driven` are the joints of a policy that was trained on it, in that policy's order. Messages
    name the keys of `stated` as being under `key`.
    """
    path = Path(path)
    stated = stated or ClipFormat()
    if path.suffix.lower() in _KEYFRAMES:
        return _from_keyframes(path, robot, rate_hz, stated, key)
    recording = _read(path, robot)
    with schema.in_file(path):
        _check_frames(recording)
        reader = Interpreter(recording, robot, stated, key)
        joints, position, velocity = reader.joints(driven)
        base_position, orientation = reader.base(position)
        frame_hz = reader.rate_hz(path.stem)
        frames = _frames_of_steps(len(position), frame_hz, rate_hz, stated, key)
        leaps = _check_leaps(robot, position, frames, frame_hz)
    if velocity is None:
        velocity = np.gradient(position, 1 / frame_hz, axis=0)
    orientation = _at(frames, rotations.without_flips(orientation))
    return Clip(
        rate_hz=rate_hz,
        joint_position=_at(frames, position),
        joint_velocity=_at(frames, velocity),
        base_position=None if base_position is None else _at(frames, base_position),
        base_orientation=rotations.normalized(orientation),
        joints=joints,
        notes=tuple(f"{path.name}: {note}" for note in [*recording.notes, *reader.notes, *leaps]),
    )


def _from_keyframes(path: Path, robot: Robot, rate_hz: float, stated: ClipFormat, key: str) -> Clip:
    position, orientation = read_keyframes(path, robot, rate_hz, MOST_STEPS)
    with schema.in_file(path):
        steps = _frames_of_steps(len(position), rate_hz, rate_hz, stated, key).round().astype(int)
    velocity = np.gradient(position, 1 / rate_hz, axis=0)
    return Clip(
        rate_hz, position[steps], velocity[steps], None, orientation[steps], robot.joints, ()
    )


def _read(path: Path, robot: Robot) -> Recording:
    if not path.is_file():
        raise InputError(f"{path}: no such file, so there is no clip")
    refuse_lfs_pointer(path)
    with schema.in_file(path):
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"is neither {' nor '.join(SUFFIXES)}. A pickle is never loaded, since it can run "
                "code; save the fps, root_pos, root_rot and dof_pos of GMR's with numpy.savez"
            )
        return read_npz(path) if path.suffix.lower() == ".npz" else read_csv(path, robot)


def _check_frames(recording: Recording) -> None:
    if len(recording.position) < 2:
        raise InputError(f"a clip lasts from 2 frames to {MOST_STEPS} steps")
    parts = recording.position, recording.velocity, recording.body_position, recording.quaternions
    for part in (part for part in parts if part is not None):
        for frame in np.flatnonzero(~np.isfinite(part).reshape(len(part), -1).all(-1)):
            raise InputError(f"frame {frame} has a value that is not finite")


def _check_leaps(robot: Robot, position: Array, frames: Array, frame_hz: float) -> list[str]:
    """Among the `frames` that are played: refuses a damaged value, and notes a glitch."""
    first = int(frames[0])
    leaps = np.abs(np.diff(position[first : ceil(frames[-1]) + 1], axis=0))
    for frame, joint in np.argwhere(leaps > np.pi):
        raise InputError(
            f"frame {first + frame + 1}: {robot.joints[joint]} leaps by {leaps[frame, joint]:.4g} "
            "rad. Mend that value, as it may have lost its decimal point or wrapped around"
        )
    for frame, joint in np.argwhere(leaps * frame_hz > _GLITCH_FACTOR * robot.limits.speed):
        return [
            f"frame {first + frame + 1}: {robot.joints[joint]} moves at "
            f"{leaps[frame, joint] * frame_hz:.0f} rad/s, limit {robot.limits.speed[joint]:g}"
        ]
    return []


def _frames_of_steps(
    count: int, frame_hz: float, rate_hz: float, stated: ClipFormat, key: str
) -> Array:
    """For each step, its place among the file's `count` frames."""
    length_s = (count - 1) / frame_hz
    start_s = stated.start_s or 0.0
    end_s = min(stated.end_s or length_s, length_s)
    if start_s >= end_s:
        end = "the clip ends at" if end_s == length_s else f"{key}.end_s is"
        raise InputError(f"{key}.start_s is {start_s:g}, but {end} {end_s:g} s")
    if (last := (end_s - start_s) * rate_hz + 1e-6) >= MOST_STEPS:
        raise InputError(f"a clip lasts from 2 frames to {MOST_STEPS} steps")
    return start_s * frame_hz + np.arange(int(last) + 1) * (frame_hz / rate_hz)


def _at(frames: Array, rows: Array) -> Array:
    return np.stack([np.interp(frames, np.arange(len(rows)), column) for column in rows.T], -1)
