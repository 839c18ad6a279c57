"""What passes between the stages. Joint arrays follow the robot's order."""

from dataclasses import dataclass

from ferris_bridge.core.arrays import Array

SHIELD_PERIOD_S = 0.02
"""The shield steps when the policy's targets arrive, and at least this often."""


@dataclass
class Sensors:
    """All that a robot knows about itself; each array is (robots, width)."""

    position: Array
    velocity: Array
    effort: Array
    orientation: Array
    """The base in the world, w, x, y, z."""
    angular_velocity: Array
    acceleration: Array
    """As an accelerometer reads it: +g on z at rest."""
    linear_velocity: Array | None = None
    """Of the base's origin in its own frame, from a state estimator."""
    second_imu: Array | None = None
    """Its orientation, gyro and accelerometer in one row. NaN while it is silent."""


@dataclass
class JointCommand:
    """A torque together with the sample that it was computed from."""

    torque: Array
    position: Array
    velocity: Array
