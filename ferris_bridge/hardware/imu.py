"""An IMU that has a ROS driver of its own, turned into the base's axes."""

import math
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from ferris_bridge.core import Array, InputError, Sensors, rotations, schema
from ferris_bridge.hardware.clock import Clock
from ferris_bridge.runtime import wire

if TYPE_CHECKING:
    from ferris_bridge.ros.transport import Transport

EMULATED_TOPIC = "emulator/imu"
TOPIC_NAME = r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$"


class ImuSettings(schema.Section):
    topic: str = Field(pattern=TOPIC_NAME)
    """Any `sensor_msgs/Imu` topic but `imu/data` itself."""
    mounting_rpy_deg: schema.Vector = [0.0, 0.0, 0.0]
    """Of the IMU's axes in the base's, as in a URDF."""


def mounting_matrix(settings: ImuSettings) -> Array:
    """Turns the IMU's ten numbers into the base's. Its transpose does the reverse."""
    roll, pitch, yaw = rotations.from_rotation_vector(
        np.diag(np.radians(settings.mounting_rpy_deg))
    )
    mounting = rotations.multiply(yaw, rotations.multiply(pitch, roll))
    matrix = np.zeros((10, 10))
    matrix[:4, :4] = rotations.multiply(np.eye(4), rotations.inverse(mounting)).T
    matrix[4:7, 4:7] = matrix[7:, 7:] = rotations.rotate(mounting, np.eye(3)).T
    return matrix


def check_foreign(key: str, theirs: str, ours: str) -> None:
    """Takes resolved names."""
    if theirs == ours:
        raise InputError(
            f"hardware.{key}: the hardware node publishes {ours} itself; "
            "remap the robot's topic, or give this graph a namespace"
        )


class ImuInput:
    def __init__(
        self, settings: ImuSettings, transport: "Transport", silence_s: float, clock: Clock
    ) -> None:
        from ferris_bridge.ros import topics

        self._clock = clock
        self._topic, self._silence_s = transport.resolve(settings.topic), silence_s
        check_foreign("imu.topic", self._topic, transport.resolve(topics.IMU.name))
        self._inbox = transport.inbox(topics.IMU._replace(name=self._topic), raw=True)
        self._matrix = mounting_matrix(settings)
        self._heard_at, self._unusable = -math.inf, ""
        self.reading: Array = np.zeros(10)
        self.stamp_ns = 0

    def poll(self, now: float) -> str | None:
        """Updates `reading` in place. Returns any problem."""
        if (data := self._inbox.take()) is not None:
            try:
                self.reading[:] = self._matrix @ wire.read_imu(data)
                self.stamp_ns = wire.stamp_ns(data) or self._clock.time_ns()
                self._heard_at, self._unusable = now, ""
            except wire.WireError as error:
                self._unusable = f"cannot use {self._topic}: {error}"
        if now - self._heard_at > self._silence_s:
            return self._unusable or f"no IMU on {self._topic}; is its driver running?"
        return None


class ImuOutput:
    """An emulator's IMU, mounted as the robot file says."""

    def __init__(self, settings: ImuSettings, transport: "Transport", clock: Clock) -> None:
        from ferris_bridge.ros import topics

        self._clock = clock
        self._publish = transport.raw_publisher(topics.IMU._replace(name=settings.topic))
        self._writer, self._matrix = wire.ImuWriter("imu_sensor"), mounting_matrix(settings).T

    def publish(self, sensors: Sensors) -> None:
        parts = sensors.orientation[0], sensors.angular_velocity[0], sensors.acceleration[0]
        reading = self._matrix @ np.concatenate(parts)
        self._publish(self._writer.write(self._clock.time_ns(), reading))
