"""What a robot's readings tell of its balance, at each frame of a clip.

A network learns to balance sooner from its torso's velocity and its capture point than from the
joints. Near the clip, both are linear in the readings.
"""

from collections.abc import Callable

import numpy as np

from ferris_bridge.core import Array, rotations
from ferris_bridge.tasks.track.frames import Columns, Frames

_NUDGE = 0.01
_RIDGE = 1e-3  # so that what no observation shows counts as on the clip
_AT_ONCE = 256  # frames
# Each makes its figure about 1 for a robot that is nearly falling.
_PER_MPS = 3.0
_PER_HEIGHT = 10.0


def balance_gains(frames: Frames, observe: Callable[[Columns, Array], Array]) -> Array:
    """(frames, figures, observations): from the observations less the clip's to those figures.

    `observe` gives the observations of robots at some columns, with an attitude against the clip's.
    """
    parts = []
    for first in range(0, len(frames.table), _AT_ONCE):
        clip = {name: rows[first : first + _AT_ONCE] for name, rows in frames.columns.items()}
        nudged = _nudged(clip)
        nudged |= frames.features(nudged)
        nudged["own_velocity"] = rotations.unrotate(nudged["orientation"], nudged["base_velocity"])
        shape = -1, len(clip["joints"])
        attitudes = nudged["attitude"].reshape(*shape, 3, 3)
        seen = observe(nudged, (attitudes.swapaxes(-1, -2) @ attitudes[0]).reshape(-1, 3, 3))
        seen = _slopes(seen.reshape(*shape, seen.shape[-1]))
        figures = _figures(nudged, clip, frames.poses.model.stand_height)
        normal = seen @ seen.swapaxes(1, 2) + _RIDGE * np.eye(seen.shape[1])
        parts.append(np.linalg.solve(normal, _slopes(figures)).swapaxes(1, 2) @ seen)
    return np.concatenate(parts, dtype=np.float32)


def _nudged(clip: Columns) -> Columns:
    """The frames as they are, and then again for each way in which a robot can differ."""
    joints = clip["joints"].shape[1]
    ways = 9 + 2 * joints
    nudges = np.repeat(_NUDGE * np.eye(ways + 1, ways, -1), len(clip["joints"]), 0)
    turn, spin, velocity, angles, speeds = np.split(nudges, [3, 6, 9, 9 + joints], 1)
    kept = "position", "orientation", "base_velocity", "gyro", "joints", "joint_speeds"
    rows = {name: np.tile(clip[name], (ways + 1, 1)) for name in (*kept, "last_feedforward")}
    return rows | {
        "orientation": rotations.multiply(
            rows["orientation"], rotations.from_rotation_vector(turn)
        ),
        "gyro": rows["gyro"] + spin,
        "base_velocity": rows["base_velocity"] + velocity,
        "joints": rows["joints"] + angles,
        "joint_speeds": rows["joint_speeds"] + speeds,
    }


def _slopes(values: Array) -> Array:
    """From (1 + nudges, frames, columns) to (frames, nudges, columns)."""
    return np.asarray((values[1:] - values[0]).swapaxes(0, 1) / _NUDGE)


def _figures(nudged: Columns, clip: Columns, height_m: float) -> Array:
    """(1 + nudges, frames, 4): the velocity and the capture point, in the clip's torso's axes."""
    level = _PER_MPS * nudged["velocity"][:, :2], _PER_HEIGHT / height_m * nudged["capture_point"]
    axes = clip["attitude"].reshape(-1, 3, 3)[:, :2, :2]
    figures = np.stack(level, 1).reshape(-1, len(axes), 2, 2) @ axes
    return np.asarray(figures.reshape(-1, len(axes), 4))
