"""What the drives and the battery say about themselves."""

import math
from collections.abc import Iterator

from ferris_bridge.core.safety import Safety
from ferris_bridge.core.trips import Concern, Response

_SILENT_S = 3.0
_MOST_PARTS = 256


class Health:
    """A part's last report holds until its next. NaN means that a value is not measured."""

    def __init__(self, safety: Safety) -> None:
        self._safety = safety
        self._parts: dict[str, tuple[float, Concern | None]] = {}

    def drive(
        self,
        now: float,
        name: str,
        temperature_c: float = math.nan,
        fault: str | None = None,
        warning: str | None = None,
    ) -> Concern | None:
        safety, concern = self._safety, None
        reading = f"{name} is at {temperature_c:.0f} °C, limit"
        if fault is not None:
            verb = "is" if fault.startswith("not ready") else "reports a fault:"
            concern = Concern(Response.DAMP, f"{name} {verb} {fault}")
        elif temperature_c >= safety.drive_hot_c:
            concern = Concern(Response.SIT, f"{reading} {safety.drive_hot_c:g}")
        elif temperature_c >= safety.drive_warm_c:
            concern = Concern(Response.SLOW, f"{reading} {safety.drive_warm_c:g}")
        elif warning is not None:
            concern = Concern(Response.WARN, f"{name} warns: {warning}")
        return self._keep(now, name, concern)

    def battery(
        self, now: float, charge: float, voltage: float = math.nan, fault: str | None = None
    ) -> Concern | None:
        """`charge` is from 0 to 1."""
        safety, concern = self._safety, None
        reading = f"the battery is at {charge:.0%}, limit"
        if fault is not None:
            concern = Concern(Response.SIT, f"the battery reports a fault: {fault}")
        elif charge <= safety.battery_empty_share:
            concern = Concern(Response.SIT, f"{reading} {safety.battery_empty_share:.0%}")
        elif voltage < safety.battery_empty_v:
            reason = f"the battery is at {voltage:.1f} V, limit {safety.battery_empty_v:g}"
            concern = Concern(Response.SIT, reason)
        elif charge <= safety.battery_low_share:
            concern = Concern(Response.SLOW, f"{reading} {safety.battery_low_share:.0%}")
        return self._keep(now, "the battery", concern)

    def concerns(self, now: float) -> Iterator[Concern]:
        for name, (heard_at, concern) in self._parts.items():
            if concern:
                yield concern
            elif now - heard_at > _SILENT_S:
                yield Concern(Response.WARN, f"{name} has not reported for {now - heard_at:.0f} s")

    def _keep(self, now: float, name: str, concern: Concern | None) -> Concern | None:
        if name in self._parts or len(self._parts) < _MOST_PARTS:
            self._parts[name] = now, concern
        return concern
