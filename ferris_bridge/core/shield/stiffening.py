"""A stiffer spring for a soft joint that gives way to its load."""

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.robot import Robot

_YIELDING_RAD_S = 0.5  # towards its target; by this speed a joint has its own stiffness again
# Of the range: the spring gives the motor's whole torque from so far, and is made no stiffer.
# A stiffer one turns a joint back sooner, which then has further to gain speed.
_FULL_TORQUE_SHARE = 0.9


class Stiffening:
    """Gives a joint that is aimed past one stop the torque to stay off the other.

    A soft joint with a narrow range, such as a waist, is aimed far beyond that range to bear a
    load. With its target clipped it would lose torque, and the load would carry it into the
    opposite stop. So the target stays clipped, and the stiffness rises until the torque is the
    policy's. That holds only in the far half of the range, and ends as the joint turns back: the
    added torque brakes the joint and holds it, and does not drive it.
    """

    def __init__(self, robot: Robot, lower: Array, upper: Array) -> None:
        """`lower` and `upper` bound the targets."""
        self._lower = lower
        self._upper = upper
        self._half_range = (upper - lower) / 2
        enough = robot.limits.torque / np.maximum(_FULL_TORQUE_SHARE * (upper - lower), 1e-6)
        self._stiffest = np.minimum(enough, robot.stand_gains.kp)

    def __call__(self, kp: Array, aimed: Array, position: Array, velocity: Array) -> Array:
        """The stiffness for targets that were `aimed` there before they were clipped."""
        clipped = np.minimum(np.maximum(aimed, self._lower), self._upper)
        way = np.sign(aimed - clipped)
        left = way * (clipped - position)
        lost_share = np.abs(aimed - clipped) / np.maximum(left, 1e-6) * (left > self._half_range)
        added = np.minimum(kp * lost_share, np.maximum(self._stiffest - kp, 0.0))
        return np.asarray(kp + added * np.clip(1 - way * velocity / _YIELDING_RAD_S, 0.0, 1.0))
