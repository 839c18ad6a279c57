"""Whether a robot's two IMUs, and the encoders between them, agree on which way is down."""

from collections import deque

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.legs import Legs

MOST_APART_DEG = 4.0
REMEDY = "look for a slipped encoder between them, or a loose IMU"
_KEPT = 16


def tilt_apart(legs: Legs, position: Array, orientation: Array, second: Array) -> Array:
    """For each row, the difference of the two directions. `second` is a quaternion."""
    turned = legs.second_imu_motion(position, 0 * position)[0]
    expected = rotations.gravity_direction(rotations.multiply(orientation, turned))
    return rotations.gravity_direction(second) - expected


def lasting_deg(apart: Array) -> float:
    """By the median, since readings that are not quite of one time differ while the robot moves."""
    known = apart[np.isfinite(apart).all(-1)]
    chord = np.linalg.norm(np.median(known, 0)) if len(known) else np.nan
    return float(np.degrees(2 * np.arcsin(np.minimum(chord / 2, 1.0))))


def disagreement(apart: Array) -> str | None:
    if not (degrees := lasting_deg(apart)) > MOST_APART_DEG:
        return None
    return f"the two IMUs are {degrees:.0f}° apart on which way is down; {REMEDY}"


class ImuWatch:
    """Of one robot, over its last few looks."""

    def __init__(self, legs: Legs) -> None:
        self._legs, self._apart = legs, deque[Array](maxlen=_KEPT)

    def look(self, position: Array, orientation: Array, second: Array) -> None:
        self._apart.append(tilt_apart(self._legs, position, orientation, second)[0])

    def problem(self) -> str | None:
        return disagreement(np.array(self._apart)) if len(self._apart) == _KEPT else None
