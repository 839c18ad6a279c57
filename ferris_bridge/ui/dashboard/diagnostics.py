"""What the nodes report on `diagnostics`, as the page shows it."""

from typing import Any

from ferris_bridge.core import Code, Fault
from ferris_bridge.core.policy.tuning import Scales
from ferris_bridge.core.timing.delay import SEGMENTS
from ferris_bridge.sim.attendant import RopeState
from ferris_bridge.ui.dashboard.guide import Situation
from ferris_bridge.ui.dashboard.reports import NodeReport, finite, within
from ferris_bridge.ui.dashboard.time_line import TimeLine

SILENT_S = 2.0
_SIMULATORS = "sim", "emulator"
_FALLS = Code.TILT, Code.COLLAPSED, Code.STILL_TILTED, Code.STILL_DOWN
_OWN_MOTIONS = "damping", "stand", "sit"
_ROPES = {state.value: state for state in RopeState}


class DiagnosticsModel:
    """Every node's newest report, and the time line."""

    def __init__(self) -> None:
        self._reports: dict[str, NodeReport] = {}
        self.time_line = TimeLine()

    def on_report(self, node: str, report: NodeReport) -> None:
        self._reports[node] = report
        self.time_line.on_report(node, report)

    def on_mode(self, mode: str, now: float) -> None:
        self.time_line.modes.append((now, mode))

    def situation(self, now: float) -> Situation:
        """All from one report of the shield, so that the mode and the controller agree."""
        if (shield := self._fresh("shield", now)) is None:
            return Situation()
        fault = Fault.from_json(shield.value("fault"))
        simulator = self._simulator(now)
        return Situation(
            mode=shield.values.get("mode"),
            balances=shield.values.get("controller", "damping") not in _OWN_MOTIONS,
            faulted=fault is not None,
            fell=fault is not None and fault.code in _FALLS,
            needs_reset=shield.value("needs_reset") is True,
            finishing=shield.value("finishing") is True,
            driver_awaits_hoist=self._value("hardware", "awaits_hoist", now) is True,
            simulated=simulator is not None,
            rope=_ROPES.get(simulator.values.get("rope", "")) if simulator else None,
        )

    def summary(self, now: float) -> dict[str, Any]:
        """The time line's times are seconds ago."""
        shield = self._fresh("shield", now)
        simulator = self._simulator(now)
        delays = self._value("delay_monitor", "delay_ms", now)
        scales = self._value("shield", "scales", now)
        modes = self.time_line.modes
        return {
            # The last mode is no news of a shield that has died.
            "mode": modes[-1][1] if shield and modes else None,
            "notices": self._notices(now),
            "policy": shield and shield.values.get("policy"),
            "scales": {key: finite(within(scales, key)) for key in Scales._fields},
            "delay_ms": {
                segment: [finite(within(delays, segment, key), 1) for key in ("p50", "p99")]
                for segment in SEGMENTS
            },
            "effect_estimated": within(delays, "total", "effect") == "estimated",
            "delay_now_ms": finite(self._value("shield", "total_delay_ms", now)),
            "tracking_error": finite(self._value("performance_monitor", "tracking_error", now)),
            "adapter": self._adapter(now),
            "adapter_progress": self._adapter_progress(now),
            "simulated": simulator is not None,
            "world": simulator and simulator.value("world"),
            "modes": [[round(now - at, 1), mode] for at, mode in modes],
            "events": self.time_line.events(now),
        }

    def _simulator(self, now: float) -> NodeReport | None:
        return next(filter(None, (self._fresh(name, now) for name in _SIMULATORS)), None)

    def _adapter(self, now: float) -> list[str] | None:
        """Its state and its words. At work it may not get a core for seconds."""
        if (report := self._reports.get("adapter")) is None:
            return None
        silent_s = now - report.at
        note = f" (last heard {silent_s:.0f} s ago)" * (silent_s > SILENT_S)
        return [report.values.get("state", ""), report.message + note]

    def _adapter_progress(self, now: float) -> list[Any] | None:
        """The share that is done, the seconds left, and what the operator is asked to do."""
        progress = self._value("adapter", "progress", now)
        share, left_s = (finite(within(progress, key)) for key in ("share", "left_s"))
        request = str(within(progress, "request") or "")
        return None if share is None or left_s is None else [share, round(left_s), request]

    def _notices(self, now: float) -> list[list[str]]:
        """The shield's fault comes first, since the later stages' follow from it."""
        notices = [] if "shield" in self._reports else [["warning", "shield", "not heard yet"]]
        for node, report in self._reports.items():
            if now - report.at > SILENT_S and "ready" in report.values:  # so one of our own nodes
                level = "fault" if node == "shield" else "warning"
                notices.append([level, node, f"silent for {now - report.at:.0f} s"])
            elif report.level != "ok" and now - report.at <= SILENT_S:
                notices.append([report.level, node, report.message])
        return sorted(notices, key=lambda notice: (notice[0], notice[1] != "shield"))

    def _fresh(self, node: str, now: float) -> NodeReport | None:
        report = self._reports.get(node)
        return report if report and now - report.at <= SILENT_S else None

    def _value(self, node: str, key: str, now: float) -> Any:
        report = self._fresh(node, now)
        return report.value(key) if report else None
