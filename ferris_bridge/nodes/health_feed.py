"""The topics on which the drives and the battery report."""

import math

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import BatteryState

from ferris_bridge.core.health import Health
from ferris_bridge.core.safety import Safety
from ferris_bridge.core.trips import Concern
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.transport import Transport

_BATTERY_FAULTS = {
    getattr(BatteryState, f"POWER_SUPPLY_HEALTH_{name}"): name.lower().replace("_", " ")
    for name in (
        "OVERHEAT",
        "DEAD",
        "OVERVOLTAGE",
        "UNSPEC_FAILURE",
        "COLD",
        "WATCHDOG_TIMER_EXPIRE",
        "SAFETY_TIMER_EXPIRE",
    )
}


class HealthFeed(Health):
    def __init__(self, transport: Transport, safety: Safety) -> None:
        super().__init__(safety)
        self._drives = transport.inbox(topics.DRIVE_STATUS)
        self._battery = transport.inbox(topics.BATTERY)

    def poll(self, now: float) -> list[Concern]:
        """Returns what the new messages raise, even if a later one has taken it back."""
        raised = [self._read(now, s) for message in self._drives.drain() for s in message.status]
        if (state := self._battery.take()) is not None:
            fault = _BATTERY_FAULTS.get(state.power_supply_health)
            raised.append(self.battery(now, state.percentage, state.voltage, fault))
        return [concern for concern in raised if concern]

    def _read(self, now: float, status: DiagnosticStatus) -> Concern | None:
        said = status.message or "no reason given"
        warning = said if status.level == DiagnosticStatus.WARN else None
        fault = None if warning or status.level == DiagnosticStatus.OK else said
        text = next((pair.value for pair in status.values if pair.key == "temperature_c"), "nan")
        try:
            temperature_c = float(text)
        except ValueError:
            temperature_c, warning = math.nan, f"its temperature_c is {text!r:.20}, not a number"
        return self.drive(now, status.name or "a drive", temperature_c, fault, warning)
