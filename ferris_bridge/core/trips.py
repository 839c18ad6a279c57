"""What a trip is, and the ones that a single reading shows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.signals import Sensors

_QUATERNION_TOLERANCE = 0.05
_WILDEST_READING = 1e4  # beyond any gyro in rad/s and any accelerometer in m/s²


class Response(IntEnum):
    """From the mildest to the hardest. `SIT` and beyond latch a fault."""

    WARN = 0
    SLOW = 1
    SIT = 2
    """The policy comes to a halt first."""
    SIT_UNAIDED = 3
    """The policy is at fault, so it loses the legs at once."""
    DAMP = 4
    ESTOP = 5
    """Damps, latches even while passive, and cannot be reset while its cause lasts."""


@dataclass(frozen=True)
class Trip:
    which: Mask
    response: Response
    reason: Callable[[int], str]
    """Words the reason for one robot; it is called only for those that trip."""


@dataclass(frozen=True)
class Concern:
    """A condition of one robot that is known from outside the control loop."""

    response: Response
    reason: str


def joint_trip(
    robot: Robot, which: Mask, response: Response, words: Callable[[int, int], str]
) -> Trip:
    """From a mask of (robots, joints). `words(robot, joint)` follow the joint's name."""

    def reason(i: int) -> str:
        joint = int(which[i].argmax())
        return f"{robot.joints[joint]} {words(i, joint)}"

    return Trip(np.logical_or.reduce(which, -1), response, reason)


def silence(topic: str, age_s: float, limit_s: float) -> str:
    if np.isinf(age_s):
        return f"no {topic} yet"
    return f"no {topic} for {age_s * 1e3:.0f} ms, limit {limit_s * 1e3:.0f}"


class Screen:
    """Tells in a few NumPy calls that no robot has any of `sensor_trips`, as is usual."""

    def __init__(self, robot: Robot) -> None:
        safety, limits = robot.safety, robot.limits
        speed, imu = limits.speed * safety.overspeed_factor, np.full(6, _WILDEST_READING)
        lengths = np.array([1 - _QUATERNION_TOLERANCE, 1 + _QUATERNION_TOLERANCE]) ** 2
        lean = (1.0 - np.cos(min(safety.max_tilt_rad, np.pi))) / 2  # the most of x² + y²
        self._squares = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 1.0], [1.0, 0.0]])
        self._low = np.concatenate(
            [limits.lower - safety.overtravel_rad, -speed, -imu, [lengths[0], -1.0]]
        )
        self._high = np.concatenate(
            [limits.upper + safety.overtravel_rad, speed, imu, [lengths[1], lean]]
        )
        self._timeout_s = safety.timeout_s

    def passes(self, sensors: Sensors, joints_age_s: Array, imu_age_s: Array) -> bool:
        values = np.concatenate(
            [
                sensors.position,
                sensors.velocity,
                sensors.angular_velocity,
                sensors.acceleration,
                np.square(sensors.orientation) @ self._squares,
            ],
            -1,
        )
        fresh = np.maximum(joints_age_s, imu_age_s).max() <= self._timeout_s
        return bool(fresh and ((values > self._low) & (values < self._high)).all())


def sensor_trips(
    robot: Robot, sensors: Sensors, joints_age_s: Array, imu_age_s: Array
) -> Iterator[Trip]:
    """Every check, the most basic first, since the first to trip gives the reason."""
    safety, limits, damp = robot.safety, robot.limits, Response.DAMP
    position, timeout_s = sensors.position, safety.timeout_s
    yield Trip(
        joints_age_s > timeout_s,
        damp,
        lambda i: silence("joint_states", joints_age_s[i], timeout_s),
    )
    yield Trip(imu_age_s > timeout_s, damp, lambda i: silence("imu/data", imu_age_s[i], timeout_s))

    broken = ~np.isfinite(position + sensors.velocity)
    yield joint_trip(robot, broken, damp, lambda i, j: "reads a non-finite value")
    imu = np.concatenate([sensors.orientation, sensors.angular_velocity, sensors.acceleration], -1)
    peak = np.abs(imu).max(-1)
    yield Trip(~np.isfinite(peak), damp, lambda i: "the IMU reads a non-finite value")
    length = np.sqrt(np.square(sensors.orientation).sum(-1))
    yield Trip(
        np.abs(length - 1.0) > _QUATERNION_TOLERANCE,
        damp,
        lambda i: (
            f"the IMU's quaternion has length {length[i]:.3g}, limit 1 ± {_QUATERNION_TOLERANCE}"
        ),
    )
    yield Trip(
        peak > _WILDEST_READING,
        damp,
        lambda i: f"the IMU reads {peak[i]:.3g}, limit {_WILDEST_READING:g}",
    )

    tilt = rotations.tilt(sensors.orientation)
    yield Trip(
        tilt > safety.max_tilt_rad,
        damp,
        lambda i: f"tilted by {tilt[i]:.2f} rad, limit {safety.max_tilt_rad:.2f}",
    )
    speed, most = np.abs(sensors.velocity), limits.speed * safety.overspeed_factor
    yield joint_trip(
        robot, speed > most, damp, lambda i, j: f"at {speed[i, j]:.1f} rad/s, limit {most[j]:.1f}"
    )
    yield joint_trip(
        robot,
        np.maximum(limits.lower - position, position - limits.upper) > safety.overtravel_rad,
        damp,
        lambda i, j: (
            f"reads {position[i, j]:.3g} rad, range {limits.lower[j]:.2f} to {limits.upper[j]:.2f}"
        ),
    )
