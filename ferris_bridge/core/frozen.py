"""Sensors that have gone wrong while their messages keep coming.

A robot at rest may truly repeat a reading, so a repeat counts only with evidence against it.
"""

from collections.abc import Iterator

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.snapshot import Snapshot
from ferris_bridge.core.trips import Response, Trip, joint_trip

_NOISE = 1e-5  # a smaller change may be an exact simulation coming to rest
_NOISY_STEPS = 10
_MOVING_RAD_S = 0.5
_TURNING_RAD_S = 0.1
_UNSEEN_RAD = 0.05
_UNSEEN_TORQUE_SHARE = 0.25
_JUMP_RAD = 0.35


class _Repeat:
    """For how long each group of values, along the last axis, has stayed exactly the same."""

    def __init__(self) -> None:
        self._last: Array = np.array(np.nan)
        self._noisy_steps: Array = np.array(0)
        self.seconds: Array = np.array(0.0)

    def update(self, values: Array, dt: Array) -> Mask:
        """`dt` is zero where no message has come. Returns what is the same as before."""
        change = np.abs(values - self._last)
        same = change.sum(-1) == 0
        self._last, self.seconds = values, (self.seconds + dt) * same
        noisy = (change > _NOISE).sum(-1) * 2 > values.shape[-1]
        self._noisy_steps = np.where(same, self._noisy_steps, (self._noisy_steps + 1) * noisy)
        return same

    def was_noisy(self) -> Mask:
        """Most values changed in every message, up to the moment at which they stopped."""
        return self._noisy_steps >= _NOISY_STEPS


class JointWatch:
    def __init__(self, robot: Robot, count: int) -> None:
        self._robot, self._message = robot, _Repeat()
        shape = count, len(robot.joints)
        self._position, self._velocity = np.full((2, *shape), np.nan)
        self._seconds, self._travel, self._torque, self._pushed_s = np.zeros((4, *shape))

    def review(self, step: Snapshot) -> Iterator[Trip]:
        robot, limit_s = self._robot, self._robot.safety.frozen_s
        position, velocity = step.sensors.position, step.sensors.velocity
        dt = step.dt * (step.ages.joints <= step.dt)
        self._message.update(np.concatenate([position, velocity], -1), dt)
        repeated_s = self._message.seconds
        yield Trip(
            (repeated_s >= limit_s) & self._message.was_noisy(),
            Response.DAMP,
            lambda i: _frozen("joint_states", repeated_s[i], limit_s),
        )

        same, dt = position == self._position, dt[:, None]
        seconds = self._seconds = (self._seconds + dt) * same
        self._travel = (self._travel + velocity * (np.abs(velocity) > _MOVING_RAD_S) * dt) * same
        # Only while walking: standing up loads the legs for a while before they move.
        deaf = same & (velocity == self._velocity) & step.walking[:, None]
        self._torque = np.where(deaf, self._torque, step.torque)
        pushed = np.abs(step.torque - self._torque) > _UNSEEN_TORQUE_SHARE * robot.limits.torque
        self._pushed_s = (self._pushed_s + dt) * pushed  # a joint at rest needs time to answer
        self._position, self._velocity = position, velocity
        yield joint_trip(
            robot,
            (self._pushed_s > limit_s)
            | ((seconds >= limit_s) & (np.abs(self._travel) > _UNSEEN_RAD)),
            Response.DAMP,
            lambda i, j: _frozen(f"at {position[i, j]:.3f} rad", seconds[i, j], limit_s),
        )


class ImuWatch:
    def __init__(self, robot: Robot, count: int) -> None:
        self._limit_s = robot.safety.frozen_s
        self._gyro, self._orientation = _Repeat(), _Repeat()
        self._turn, self._spin, self._stepping_s = np.zeros((3, count))
        self._age_s = np.full(count, np.inf)
        self._down = np.zeros((count, 3))

    def review(self, step: Snapshot) -> Iterator[Trip]:
        sensors, limit_s = step.sensors, self._limit_s
        dt = step.dt * (step.ages.imu <= step.dt)
        same = self._gyro.update(sensors.angular_velocity, dt)
        stepping = step.walking & (np.abs(sensors.velocity).max(-1) > 2 * _MOVING_RAD_S)
        self._stepping_s = (self._stepping_s + dt * stepping) * same
        gyro_s = self._gyro.seconds
        yield Trip(
            (gyro_s >= limit_s) & (self._gyro.was_noisy() | (self._stepping_s >= limit_s)),
            Response.DAMP,
            lambda i: _frozen("the IMU's gyro", gyro_s[i], limit_s),
        )

        spin = np.sqrt(np.square(sensors.angular_velocity).sum(-1))
        same = self._orientation.update(sensors.orientation, dt)
        self._turn = (self._turn + spin * (spin > _TURNING_RAD_S) * dt) * same
        orientation_s = self._orientation.seconds
        yield Trip(
            (orientation_s >= limit_s) & (self._turn > _UNSEEN_RAD),
            Response.DAMP,
            lambda i: _frozen("the IMU's orientation", orientation_s[i], limit_s),
        )

        # Of gravity alone, since a compass may rightly make the heading jump.
        down = rotations.gravity_direction(sensors.orientation)
        jump = np.arccos(np.clip((down * self._down).sum(-1), -1.0, 1.0))
        fastest = 2 * np.maximum(spin, self._spin) + _TURNING_RAD_S
        most = _JUMP_RAD + fastest * (step.elapsed_s + self._age_s)
        self._down, self._spin, self._age_s = down, spin, step.ages.imu
        yield Trip(
            jump > most,
            Response.DAMP,
            lambda i: (
                f"the IMU's quaternion jumped by {jump[i]:.2f} rad, "
                f"limit {most[i]:.2f} at its gyro's rate"
            ),
        )


def _frozen(what: str, seconds: float, limit_s: float) -> str:
    return f"{what} is frozen: unchanged for {seconds * 1e3:.0f} ms, limit {limit_s * 1e3:.0f}"
