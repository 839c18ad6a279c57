"""A driver's word on its drives, its battery and its remote, as the shield reads it."""

import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import BatteryState, Joy

from ferris_bridge.hardware.driver import Driver, DriveStatus
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.transport import Transport

_LINK = "the hardware"
_PERIOD_S = 0.5


class HardwareReports:
    def __init__(self, transport: Transport, driver: Driver) -> None:
        self._driver = driver
        self._publish_drives = transport.publisher(topics.DRIVE_STATUS)
        self._publish_battery = transport.publisher(topics.BATTERY)
        self._publish_joy = transport.publisher(topics.JOY)
        self._hindrance: str | None = None
        self._due, self._turn = 0.0, 0

    def forward_gamepad(self) -> None:
        if gamepad := self._driver.gamepad():
            self._publish_joy(_stamped(Joy(axes=gamepad.axes, buttons=gamepad.buttons)))

    def publish(self, now: float, hindrance: str | None) -> None:
        """A hindrance goes out as a fault, so that the shield refuses `stand` with it."""
        drives = self._driver.drives()
        # A few at a time: building all their messages at once would cost the loop a tick.
        self._turn = (self._turn + 1) % 6
        due = drives[self._turn :: 6] if hindrance == self._hindrance else drives
        if now >= self._due or hindrance != self._hindrance:
            self._due, self._hindrance = now + _PERIOD_S, hindrance
            due = [DriveStatus(_LINK, fault=hindrance), *due]
            self._send_battery()
        if due:
            self._publish_drives(_stamped(DiagnosticArray(status=[_status(d) for d in due])))

    def _send_battery(self) -> None:
        if battery := self._driver.battery():
            state = BatteryState(percentage=battery.charge, voltage=battery.voltage, present=True)
            state.current = state.charge = state.capacity = state.design_capacity = math.nan
            state.temperature = math.nan
            state.power_supply_health = (
                BatteryState.POWER_SUPPLY_HEALTH_UNSPEC_FAILURE
                if battery.alarm
                else BatteryState.POWER_SUPPLY_HEALTH_GOOD
            )
            self._publish_battery(_stamped(state))

    def values(self) -> dict[str, Any]:
        """For the node's own entry on `diagnostics`."""
        drives, battery = self._driver.drives(), self._driver.battery()
        measured = [drive for drive in drives if math.isfinite(drive.temperature_c)]
        return {
            "link_rate_hz": self._driver.rate_hz,
            "temperature_c": {drive.joint: drive.temperature_c for drive in measured},
            "motor_errors": {drive.joint: drive.fault for drive in drives if drive.fault},
            "battery": battery and {"charge": battery.charge, "voltage": round(battery.voltage, 2)},
        }


def _status(drive: DriveStatus) -> DiagnosticStatus:
    level = DiagnosticStatus.WARN if drive.warning else DiagnosticStatus.OK
    return DiagnosticStatus(
        level=DiagnosticStatus.ERROR if drive.fault else level,
        name=drive.joint,
        message=drive.fault or drive.warning or "ok",
        values=[KeyValue(key="temperature_c", value=f"{drive.temperature_c:g}")],
    )


def _stamped(message: Any) -> Any:
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(time.time_ns(), 1_000_000_000)
    return message
