"""Encoders and the IMU, with their noise and bias."""

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.world import Values

# Standard deviations at noise_scale 1; this project's choice for a mid-priced robot.
POSITION_NOISE_RAD = 0.001
VELOCITY_NOISE_RAD_S = 0.1
IMU_NOISE = np.repeat([0.003, 0.02, 0.1], 3)  # orientation rad, gyro rad/s, accelerometer m/s²
IMU_BIAS = np.repeat([0.005, 0.005, 0.03], 3)  # the same, drawn once per episode
IMU_WIDTH = 10  # orientation w x y z, gyro, accelerometer


class Sensing:
    """Turns the true state of a batch of robots into readings."""

    def __init__(self, robot: Robot, count: int, gravity: Array, rng: np.random.Generator) -> None:
        self._rng, self._lever, self._gravity = rng, robot.imu_position, gravity
        self._bias = np.zeros((count, 9))
        self._imu_velocity = np.zeros((count, 3))
        self._noise = np.zeros((2, count, len(robot.joints)), np.float32)

    def configure(self, values: Values) -> None:
        self._offset, self._scale = values["encoder_offset_rad"], values["noise_scale"]
        # Uniform noise of the same deviation: it is drawn at 1 kHz, and costs a fifth as much.
        spread = np.array([POSITION_NOISE_RAD, VELOCITY_NOISE_RAD_S])[:, None, None] * np.sqrt(12)
        self._spread = (spread * self._scale * np.ones_like(self._noise)).astype(np.float32)

    def reset(self, ids: Indices) -> None:
        self._bias[ids] = self._rng.standard_normal((len(ids), 9)) * IMU_BIAS
        self._imu_velocity[ids] = 0.0

    def encoders(self, position: Array, velocity: Array) -> tuple[Array, Array]:
        noise = self._rng.random(dtype=np.float32, out=self._noise)
        noise -= 0.5
        noise *= self._spread
        return position + self._offset + noise[0], velocity + noise[1]

    def imu(self, orientation: Array, twist: Array, period_s: float) -> Array:
        """`twist` is a free joint's; acceleration is the mean since the previous reading."""
        spin = twist[:, 3:]
        velocity = twist[:, :3] + rotations.rotate(orientation, rotations.cross(spin, self._lever))
        change = (velocity - self._imu_velocity) / period_s
        self._imu_velocity = velocity
        return self.read(slice(None), orientation, spin, change)

    def read(self, ids: Indices | slice, orientation: Array, spin: Array, change: Array) -> Array:
        bias = self._bias[ids]
        error = (self._rng.standard_normal(bias.shape) * IMU_NOISE + bias) * self._scale[ids]
        measured = rotations.multiply(orientation, rotations.from_rotation_vector(error[:, :3]))
        force = rotations.unrotate(orientation, change - self._gravity)
        return np.concatenate([measured, spin + error[:, 3:6], force + error[:, 6:]], -1)
