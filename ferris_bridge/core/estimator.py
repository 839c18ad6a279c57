"""The base's velocity and place, from leg kinematics and the IMU."""

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.legs import Legs
from ferris_bridge.core.signals import Sensors

_GRAVITY = np.array([0.0, 0.0, -9.81])
_UP = np.array([0.0, 0.0, 1.0])
# Chosen with bench/estimator.py --tuning.
ACCELERATION_NOISE = 1.5
"""In m/s². Far above the sensor's own: a reading per policy step misses most of an impact."""
FOOT_NOISE_MPS = 0.1
"""Of a foot that bears the robot's whole weight."""
SLIP_MPS = 0.25
"""A foot that disagrees with the prediction by this much counts half."""
LEAST_LOAD = 0.05
"""As a share of the weight; lifting a leg takes about as much."""
_LOWEST_BAND_M = 0.01
_MOST_VARIANCE = 1.0


class StateEstimator:
    """A Kalman filter on the IMU's velocity, for a batch of robots.

    The accelerometer predicts. Each foot that bears load is taken to roll without slipping, and
    corrects. Load comes from the joints' efforts, so no contact sensor is needed.
    """

    def __init__(self, legs: Legs, count: int = 1) -> None:
        self._legs = legs
        self._imu_velocity = np.zeros((count, 3))  # in the world's frame
        self._acceleration = np.zeros((count, 3))
        self.variance: Array = np.full((count, 1), _MOST_VARIANCE)
        """Of each component of the velocity."""
        self.velocity: Array = np.zeros((count, 3))
        """Of the base's origin, in the base's frame."""
        self.position: Array = np.zeros((count, 3))
        """The velocity's integral, in a frame that shares the IMU's heading. It drifts."""

    def update(self, sensors: Sensors, period_s: float) -> Array:
        """Takes readings that are `period_s` newer than the last, and returns `velocity`.

        Readings that are not finite give a velocity that is not, and leave no trace.
        """
        turn, lever = sensors.orientation, self._legs.imu_position
        acceleration = rotations.rotate(turn, sensors.acceleration) + _GRAVITY
        predicted = self._imu_velocity + (acceleration + self._acceleration) * (period_s / 2)
        variance = np.minimum(self.variance + (ACCELERATION_NOISE * period_s) ** 2, _MOST_VARIANCE)

        measured, load = self._from_feet(sensors)
        surprise = rotations.rotate(turn[:, None], measured) - predicted[:, None]
        slip = (surprise**2).sum(-1) / (SLIP_MPS**2 + variance)
        trust = load / (1.0 + slip) / FOOT_NOISE_MPS**2
        variance = 1.0 / (1.0 / variance + trust.sum(-1, keepdims=True))
        velocity = predicted + variance * (trust[..., None] * surprise).sum(1)

        self.velocity = rotations.unrotate(turn, velocity) - rotations.cross(
            sensors.angular_velocity, lever
        )
        good = np.isfinite(self.velocity).all(-1)
        self._imu_velocity[good], self.variance[good] = velocity[good], variance[good]
        self._acceleration[good] = acceleration[good]
        self.position[good] += rotations.rotate(turn, self.velocity)[good] * period_s
        return self.velocity

    def _from_feet(self, sensors: Sensors) -> tuple[Array, Array]:
        """The IMU's velocity if each foot were planted, and each foot's share of the weight."""
        legs, spin = self._legs, sensors.angular_velocity[:, None]
        feet, moves, turns = legs.solve(sensors.position)
        rates = sensors.velocity[:, legs.joints, None]
        up = rotations.unrotate(sensors.orientation, _UP)[:, None]
        rolling = rotations.cross(spin + (turns * rates).sum(2), up * legs.foot_radius[:, None])
        swing = (moves * rates).sum(2) + rotations.cross(spin, feet - legs.imu_position)

        # Least squares for the force that balances the efforts, damped for a straight leg.
        across = moves.swapaxes(-1, -2)
        normal = np.nan_to_num(across @ moves) + 1e-4 * np.eye(3)
        force = np.linalg.solve(normal, across @ sensors.effort[:, legs.joints, None])[..., 0]
        load = np.clip(-(force * up).sum(-1) / legs.weight_n - LEAST_LOAD, 0.0, 0.5)
        # Where no effort is reported, or the robot lies limp, the lowest feet are the planted ones.
        height = (feet * up).sum(-1)
        lowest = np.exp((height.min(-1, keepdims=True) - height) / _LOWEST_BAND_M)
        reported = sensors.effort.any(-1, keepdims=True)
        return rolling - swing, load + lowest * np.where(reported, 0.005, 0.3)
