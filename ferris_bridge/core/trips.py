"""What in the sensors' readings makes the shield stop the robot."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.signals import Sensors


class Response(Enum):
    SIT = "sit"
    DAMP = "damp"


@dataclass(frozen=True)
class Trip:
    which: Mask
    response: Response
    reason: Callable[[int], str]
    """Words the reason for one robot; it is called only for those that trip."""


def sensor_trips(
    robot: Robot, sensors: Sensors, joints_age_s: Array, imu_age_s: Array
) -> Iterator[Trip]:
    """Every check, the most basic first, since the first to trip gives the reason."""
    safety, joints = robot.safety, robot.joints

    def stale(topic: str, age_s: Array) -> Trip:
        def reason(i: int) -> str:
            if np.isinf(age_s[i]):
                return f"no {topic} yet"
            return f"no {topic} for {age_s[i] * 1e3:.0f} ms, limit {safety.timeout_s * 1e3:.0f}"

        return Trip(age_s > safety.timeout_s, Response.DAMP, reason)

    yield stale("joint_states", joints_age_s)
    yield stale("imu/data", imu_age_s)

    broken = ~np.isfinite(sensors.position + sensors.velocity)
    yield Trip(
        np.any(broken, axis=-1),
        Response.DAMP,
        lambda i: f"{joints[broken[i].argmax()]} reads a non-finite value",
    )
    imu = np.concatenate([sensors.orientation, sensors.angular_velocity], -1)
    yield Trip(
        ~np.isfinite(imu).all(-1), Response.DAMP, lambda i: "the IMU reads a non-finite value"
    )

    tilt = rotations.tilt(sensors.orientation)
    yield Trip(
        tilt > safety.max_tilt_rad,
        Response.DAMP,
        lambda i: f"tilted by {tilt[i]:.2f} rad, limit {safety.max_tilt_rad:.2f}",
    )

    speed, most = np.abs(sensors.velocity), robot.limits.speed * safety.overspeed_factor

    def overspeed(i: int) -> str:
        joint = (speed[i] / most).argmax()
        return f"{joints[joint]} at {speed[i, joint]:.1f} rad/s, limit {most[joint]:.1f}"

    yield Trip(np.any(speed > most, axis=-1), Response.DAMP, overspeed)
