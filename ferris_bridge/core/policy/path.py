"""Where a clip's torso is against the robot's, by dead reckoning."""

from collections.abc import Callable

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array, Indices, norm
from ferris_bridge.core.signals import Sensors

_HEIGHT_MEMORY_S = 1.0  # the ground does not move, so an error in height that lasts is drift
_FARTHEST_M = 0.5  # training ends an episode before a robot is so far behind


class PathError:
    """The clip's way since the hand-over, less the robot's by its estimated velocity.

    The estimate drifts, and the robot's place in the room drifts with it.
    """

    def __init__(
        self, places: Callable[[Indices], Array], torso_m: Array, period_s: float, count: int
    ) -> None:
        """`places` gives the torso's for each frame. `torso_m` is its origin on the base."""
        self._places = places
        self._torso_m = torso_m
        self._period_s = period_s
        self._kept = np.array([1.0, 1.0, np.exp(-period_s / _HEIGHT_MEMORY_S)])
        self._steps = np.zeros(count, int)
        self._error_m = np.zeros((count, 3))
        self._lead_m = np.zeros((count, 3))
        self._velocity = np.zeros((count, 3))

    def update(self, steps: Indices, frames: Indices, turn: Array, sensors: Sensors) -> Array:
        """In the IMU's world, into which `turn` brings the clip's. A step counts only once."""
        estimate = sensors.linear_velocity
        own = np.zeros_like(self._velocity) if estimate is None else estimate
        velocity = np.nan_to_num(rotations.rotate(sensors.orientation, own))
        torso_m = np.nan_to_num(rotations.rotate(sensors.orientation, self._torso_m))
        lead_m = rotations.rotate(turn, self._places(frames)) - torso_m
        moved_m = (velocity + self._velocity) * self._period_s / 2
        error_m = self._kept * self._error_m + lead_m - self._lead_m - moved_m
        error_m *= _FARTHEST_M / np.maximum(norm(error_m), _FARTHEST_M)[:, None]
        error_m[steps == 0] = 0.0
        new = (steps != self._steps) | (steps == 0)
        self._error_m[new] = error_m[new]
        self._lead_m[new] = lead_m[new]
        self._velocity[new] = velocity[new]
        self._steps = steps.copy()
        return self._error_m
