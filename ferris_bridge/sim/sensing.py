"""Encoders and the IMU, with their noise and bias."""

import numpy as np

from ferris_bridge.core import Array, Indices, Robot, Values, rotations
from ferris_bridge.core.signals import IMU_WIDTH

# Standard deviations at noise_scale 1; this project's choice for a mid-priced robot.
POSITION_NOISE_RAD = 0.001
VELOCITY_NOISE_RAD_S = 0.1
IMU_NOISE = np.repeat([0.003, 0.02, 0.1], 3)  # orientation rad, gyro rad/s, accelerometer m/s²
IMU_BIAS = np.repeat([0.005, 0.005, 0.03], 3)  # the same, drawn once per episode
_DRAWN_AT_ONCE = 64  # readings; for a few robots the cost is in the calls, not the numbers


class Sensing:
    """Turns the true state of a batch of robots into readings."""

    def __init__(self, robot: Robot, count: int, gravity: Array, rng: np.random.Generator) -> None:
        self._rng, self._gravity = rng, gravity
        self._swing = rotations.cross(np.eye(3), robot.imu_position)
        self._bias = np.zeros((count, 9))
        self._imu_velocity = np.zeros((count, 3))
        self._ahead = max(_DRAWN_AT_ONCE // count, 1)
        self._encoder_errors: list[tuple[Array, Array]] = []
        self._imu_errors: list[tuple[Array, Array]] = []

    def configure(self, values: Values) -> None:
        self._offset, self._scale = values["encoder_offset_rad"], values["noise_scale"]
        # Uniform noise of the same deviation: it is drawn at 1 kHz, and costs a fifth as much.
        spread = np.array([POSITION_NOISE_RAD, VELOCITY_NOISE_RAD_S])[:, None, None] * np.sqrt(12)
        self._spread = (spread * self._scale * np.ones_like(self._offset)).astype(np.float32)
        self._encoder_errors, self._imu_errors = [], []

    def reset(self, ids: Indices, orientation: Array) -> Array:
        """Draws new biases for these robots, and returns what their IMUs read at rest."""
        self._bias[ids] = self._rng.standard_normal((len(ids), 9)) * IMU_BIAS
        self._imu_velocity[ids], self._imu_errors = 0.0, []
        force = rotations.unrotate(orientation, -self._gravity)
        return _reading(orientation, np.zeros_like(force), force, *self._draw_imu(ids, 1)[0])

    def encoders(self, position: Array, velocity: Array) -> tuple[Array, Array]:
        if not self._encoder_errors:
            noise = self._rng.random((self._ahead, *self._spread.shape), np.float32)
            noise -= 0.5
            noise *= self._spread
            of_velocity = noise[:, 1].astype(float)
            self._encoder_errors = list(zip(noise[:, 0] + self._offset, of_velocity, strict=True))
        of_position, of_velocity = self._encoder_errors.pop()
        return position + of_position, velocity + of_velocity

    def imu(self, orientation: Array, twist: Array, period_s: float) -> Array:
        """`twist` is a free joint's; acceleration is the mean since the previous reading."""
        gyro, to_world = twist[:, 3:], rotations.matrix(orientation)
        velocity = twist[:, :3] + (to_world @ (gyro @ self._swing)[..., None])[..., 0]
        change = (velocity - self._imu_velocity) / period_s
        self._imu_velocity = velocity
        force = ((change - self._gravity)[:, None] @ to_world)[:, 0]
        self._imu_errors = self._imu_errors or self._draw_imu(slice(None), self._ahead)
        return _reading(orientation, gyro, force, *self._imu_errors.pop())

    def _draw_imu(self, ids: Indices | slice, readings: int) -> list[tuple[Array, Array]]:
        """For each reading, the orientation's error, and what is added to the whole row."""
        bias = self._bias[ids]
        noise = self._rng.standard_normal((readings, *bias.shape))
        error = (noise * IMU_NOISE + bias) * self._scale[ids]
        added = np.zeros((readings, len(bias), IMU_WIDTH))
        added[..., 4:] = error[..., 3:]
        return list(zip(rotations.from_rotation_vector(error[..., :3]), added, strict=True))


def _reading(orientation: Array, gyro: Array, force: Array, error: Array, added: Array) -> Array:
    return np.concatenate([rotations.multiply(orientation, error), gyro, force], -1) + added
