"""What passes between the stages. Joint arrays follow the robot's order."""

from dataclasses import dataclass

import numpy as np

from ferris_bridge.core.arrays import Array

SHIELD_PERIOD_S = 0.02
"""The shield steps when the policy's targets arrive, and at least this often."""
IMU_WIDTH = 10
"""Of an IMU's reading: the orientation w, x, y, z, the gyro, and the accelerometer."""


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

    def as_rows(self) -> Array:
        """The joints' three readings and the IMU's three, in a new row for each robot."""
        joints = self.position, self.velocity, self.effort
        imu = self.orientation, self.angular_velocity, self.acceleration
        return np.concatenate([*joints, *imu], -1)

    @staticmethod
    def from_rows(rows: Array) -> "Sensors":
        """Views of what `as_rows` gives."""
        n = (rows.shape[-1] - IMU_WIDTH) // 3
        joints = rows[:, :n], rows[:, n : 2 * n], rows[:, 2 * n : 3 * n]
        return Sensors(*joints, rows[:, -10:-6], rows[:, -6:-3], rows[:, -3:])

    @staticmethod
    def at_rest(position: Array) -> "Sensors":
        """Of level robots whose joints are at `position`, and bear no load."""
        imu = np.tile([1.0, 0, 0, 0, 0, 0, 0, 0, 0, 9.81], (len(position), 1))
        return Sensors.from_rows(np.concatenate([position, 0 * position, 0 * position, imu], -1))


@dataclass
class JointCommand:
    """A torque together with the sample that it was computed from."""

    torque: Array
    position: Array
    velocity: Array
