"""The robot file's `hardware` for CAN actuators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from ferris_bridge.core import Array, Gains, InputError, Robot, schema, suggest
from ferris_bridge.core.control.gain_limits import GainLimits
from ferris_bridge.hardware.can.protocols import PROTOCOLS, Protocol, Scaling
from ferris_bridge.hardware.driver import Section
from ferris_bridge.hardware.imu import ImuSettings

MOST_LOAD = 0.97
EMULATED = "emulated"
"""In place of an interface: SocketCAN's frames, to the UDP port `channel` on loopback."""


class BusSettings(schema.Section):
    interface: str
    """python-can's name for the kind of adapter."""
    channel: str
    """python-can's name for the bus, such as `can0`."""
    bitrate: int = Field(default=1_000_000, gt=0)
    """In bits a second."""
    motors: dict[str, int] = Field(min_length=1)
    """Each joint's CAN id."""
    options: dict[str, Any] = {}
    """Further arguments of `can.Bus`."""


class _Ranges(schema.Section):
    position_rad: Any
    """Per joint."""
    speed_rad_s: Any
    """Per joint."""
    torque_nm: Any
    """Per joint."""
    kp: Any
    """Per joint."""
    kd: Any
    """Per joint."""


class _File(schema.Section):
    driver: str
    """`can`."""
    protocol: str
    """The drives' protocol. See docs/hardware-can.md."""
    rate_hz: schema.Positive = 500.0
    """Commands a second to each drive."""
    buses: list[BusSettings] = Field(min_length=1)
    """One for each adapter."""
    ranges: _Ranges
    """The full-scale value of each field of a frame, at the motor."""
    sign: Any
    """Per joint. A joint's angle is sign × the motor's angle / ratio + offset."""
    ratio: Any
    """Per joint."""
    offset_rad: Any
    """Per joint."""
    temperature_offset_c: schema.Number | None = None
    """Added to what the drives report. Some CubeMars firmware needs −40, so `cubemars` warns until
    this is set. Compare a cold drive with the room."""
    imu: ImuSettings
    """From the IMU's own ROS driver."""


@dataclass(frozen=True)
class CanSettings:
    protocol: Protocol
    rate_hz: float
    buses: list[BusSettings]
    joints_by_motor: list[dict[int, int]]
    """For each bus, from a CAN id to the joint's index."""
    ranges: Array
    """(5, joints), at the motor, in the order of `Scaling`."""
    sign: Array
    ratio: Array
    offset: Array
    scaling: Scaling
    temperature_offset_c: float | None
    """None where the file does not state it."""
    imu: ImuSettings

    def load(self, bus: BusSettings) -> float:
        """The worst share of the bus's time that commands and replies take."""
        return 2 * len(bus.motors) * self.protocol.frame_bits * self.rate_hz / bus.bitrate

    def gain_limits(self) -> GainLimits:
        kp, kd = self.scaling.reach[3:].tolist()
        return GainLimits(kp=kp, kd=kd)


def parse_settings(robot: Robot, section: Section) -> CanSettings:
    file = _File.parse(section)
    if file.protocol not in PROTOCOLS:
        problem = f"no protocol {file.protocol!r}; {suggest(file.protocol, PROTOCOLS)}"
        raise schema.KeyedError(["protocol"], problem)
    protocol = PROTOCOLS[file.protocol]

    def values(key: str, value: object, parse: Callable[[object], float]) -> Array:
        with schema.under(key):
            return schema.per_joint(value, robot.joints, parse)

    keys = "position_rad", "speed_rad_s", "torque_nm", "kp", "kd"
    ranges = np.array(
        [values(f"ranges.{k}", getattr(file.ranges, k), schema.positive) for k in keys]
    )
    sign, ratio = values("sign", file.sign, _sign), values("ratio", file.ratio, schema.positive)
    offset = values("offset_rad", file.offset_rad, schema.number)
    settings = CanSettings(
        protocol,
        file.rate_hz,
        file.buses,
        _motors(robot, file.buses, protocol),
        ranges,
        sign,
        ratio,
        offset,
        Scaling(protocol.command_bits, ranges, sign, ratio, offset),
        file.temperature_offset_c,
        file.imu,
    )
    _check_reach(robot, settings)
    for index, bus in enumerate(file.buses):
        if (load := settings.load(bus)) > MOST_LOAD:
            raise schema.KeyedError(
                ["buses", index],
                f"{len(bus.motors)} motors at {file.rate_hz:g} Hz would load {bus.channel} to "
                f"{load:.0%}, limit {MOST_LOAD:.0%}; lower rate_hz to "
                f"{int(file.rate_hz * MOST_LOAD / load)} or add a bus",
            )
    return settings


def _sign(value: object) -> float:
    if abs(sign := schema.number(value)) != 1:
        raise InputError(f"expected 1 or -1, found {sign:g}")
    return sign


def _motors(robot: Robot, buses: list[BusSettings], protocol: Protocol) -> list[dict[int, int]]:
    found = []
    for index, bus in enumerate(buses):
        with schema.under("buses", index, "motors"):
            joints, motors = robot.indices(list(bus.motors)).tolist(), list(bus.motors.values())
            schema.check_unique([f"the id {motor}" for motor in motors])
            for joint, motor in bus.motors.items():
                with schema.under(joint):
                    schema.number(motor, 1, protocol.highest_motor)
        found.append(dict(zip(motors, joints, strict=True)))
    with schema.under("buses"):
        schema.check_unique([bus.channel for bus in buses])
        schema.check_unique(named := [joint for bus in buses for joint in bus.motors])
        if missing := [joint for joint in robot.joints if joint not in named]:
            raise InputError(f"no motor for {', '.join(missing)}")
    return found


def _check_reach(robot: Robot, settings: CanSettings) -> None:
    """A frame that saturates within the robot's own limits would mislead without a word."""
    limits, reach = robot.limits, settings.scaling.reach
    travel = np.maximum(limits.upper - settings.offset, settings.offset - limits.lower)
    travel[limits.wheels] = 0.0  # its angle wraps, and the driver counts the turns
    for key, needed, most in zip(
        ("position_rad", "speed_rad_s", "torque_nm"),
        (travel, limits.speed, limits.torque),
        reach,
        strict=False,
    ):
        for joint in np.flatnonzero(needed > most):
            raise schema.KeyedError(
                ["ranges", key, robot.joints[joint]],
                f"it reaches {most[joint]:g} at the joint, but the limits need {needed[joint]:g}; "
                "check the range, the ratio and the limit",
            )
    for gains in robot.stand_gains, Gains(0 * robot.damping, robot.damping):
        if problem := settings.gain_limits().refusal(robot.joints, gains):
            raise schema.KeyedError(["ranges"], f"{problem}; lower the robot's gains")
