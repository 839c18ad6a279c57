"""`policy/steps`: all that each step of the policy read, so that it can be run again exactly."""

from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, Indices, Sensors
from ferris_bridge.core.policy import Policy

FORMAT = 1
_HEAD = 7
_WIDTHS = 3, 3, 4, 3, 3  # command, estimated velocity, orientation, gyro, accelerometer
_NO_VELOCITY = np.full((1, 3), np.nan)


def pack_step(
    number: int, stamp_ns: int, now: float, mode: int, command: Array, policy: Policy
) -> Array:
    """Call it after the step. `command` is (1, 3), as the pilot was given it."""
    sensors = policy.sensors
    assert sensors is not None
    velocity = _NO_VELOCITY if sensors.linear_velocity is None else sensors.linear_velocity
    head = FORMAT, number, *divmod(stamp_ns, 1_000_000_000), now, mode, policy.io.steps[0]
    imu = sensors.orientation, sensors.angular_velocity, sensors.acceleration
    joints = sensors.position, sensors.velocity, sensors.effort
    return np.concatenate([[head], command, velocity, *imu, *joints], -1)[0]


def step_width(joints: int) -> int:
    return _HEAD + sum(_WIDTHS) + 3 * joints


@dataclass(frozen=True)
class Steps:
    """The recorded steps of a policy. Each array has a row per step."""

    number: Array
    """Counts up by one, so a gap is a step that was not recorded."""
    stamp_ns: Array
    """Of the joint state, and so of the targets."""
    now: Array
    """The policy's monotonic clock."""
    mode: Array
    age: Array
    """1 for a step that began with the policy's memory cleared, 2 for the next, and so on."""
    command: Array
    sensors: Sensors
    """`linear_velocity` is NaN unless the policy read it."""

    @staticmethod
    def unpack(rows: Array, order: Indices) -> "Steps":
        """`order` picks the joints."""
        head, command, velocity, quaternion, angular_velocity, acceleration, joints = np.split(
            rows, np.cumsum([_HEAD, *_WIDTHS]), axis=1
        )
        number, seconds, nanoseconds, _, mode, age = head[:, 1:].astype(np.int64).T
        pick = slice(None) if np.array_equal(order, range(joints.shape[1] // 3)) else order
        position, speed, effort = (part[:, pick] for part in np.split(joints, 3, axis=1))
        sensors = Sensors(
            position, speed, effort, quaternion, angular_velocity, acceleration, velocity
        )
        stamp_ns = seconds * 1_000_000_000 + nanoseconds
        return Steps(number, stamp_ns, head[:, 4], mode, age, command, sensors)

    def sensors_at(self, row: int) -> Sensors:
        """As a batch of one robot."""
        present = {name: rows for name, rows in vars(self.sensors).items() if rows is not None}
        sensors = Sensors(**{name: rows[row, None] for name, rows in present.items()})
        if sensors.linear_velocity is not None and np.isnan(sensors.linear_velocity).all():
            sensors.linear_velocity = None
        return sensors
