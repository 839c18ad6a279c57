"""Breaks the link to an emulated robot, and sees how soon its drives only damp."""

import signal
import time
from dataclasses import dataclass
from typing import Any

from std_msgs.msg import String

from ferris_bridge.bench.rig import Rig
from ferris_bridge.core.robot import Robot
from ferris_bridge.hardware.emulator import NO_FAULT
from ferris_bridge.nodes.emulator import FAULT

SIGNALS = {"frozen_driver": signal.SIGSTOP, "killed_driver": signal.SIGKILL}


@dataclass(frozen=True)
class Outcome:
    reason: str
    """As the shield gives it."""
    damped_after_s: float | None
    """At the emulated drives. None if they did not damp while the fault lasted."""
    stayed_down: bool
    """Whether the fault stayed latched, and nothing stiffened, once its cause had gone."""


class LinkBreaker:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._publish = rig, rig.observer.transport.publisher(FAULT)

    def _emulator(self, key: str) -> Any:
        return self._rig.observer.value("emulator", key)

    def _inject(self, fault: str) -> None:
        self._publish(String(data=fault))
        self._rig.expect(lambda: self._emulator("fault") == fault.partition(":")[0])

    def _fresh_report(self) -> None:
        now = time.time()
        self._rig.expect(lambda: self._rig.observer.reports["emulator"].stamp_s > now)

    def strike(self, fault: str) -> Outcome:
        """The robot must be powered. Afterwards the cause is gone, unless it was a kill."""
        rig, began = self._rig, time.time()
        if fault in SIGNALS:
            rig.launcher.processes["hardware"].send_signal(SIGNALS[fault])
        else:
            self._inject(fault)
            began = self._emulator("fault_at")
        rig.expect(lambda: rig.observer.mode == "fault" and rig.observer.reports["shield"].fault)
        rig.run(rig.graph.robot.safety.timeout_s / 2)
        self._fresh_report()
        reason, damped_at = rig.observer.reports["shield"].message, self._emulator("damping_since")
        if fault in SIGNALS:
            rig.launcher.processes["hardware"].send_signal(signal.SIGCONT)
        else:
            self._inject(NO_FAULT)
        rig.run(0.3)
        self._fresh_report()
        stayed_down = rig.observer.mode == "fault" and self._emulator("damping_since") is not None
        return Outcome(reason, damped_at and damped_at - began, stayed_down)

    def recover(self) -> None:
        rig, observer = self._rig, self._rig.observer
        if refusal := observer.call("reset", 10.0):
            raise RuntimeError(f"reset was refused: {refusal}")
        now = time.time()
        rig.expect(
            lambda: (
                observer.mode == "passive"
                and observer.reports["hardware"].stamp_s > now + 0.1
                and observer.value("hardware", "ready")
                and not rig.fault
            )
        )


def behind_ros2_control(robot: Robot) -> dict[str, Any]:
    """Keys for a robot file, with damping that a loop on the host can bear."""
    return {
        "gains": {"stand": {"kp": 40, "kd": 1.2}, "damping": 1.2},
        "hardware": {
            "driver": "ros2_control",
            "commands": "/effort_controller/commands",
            "joints": list(reversed(robot.joints)),
            "states": "/joint_state_broadcaster/joint_states",
            "rate_hz": 1000,
            "imu": {"topic": "/imu_sensor_broadcaster/imu", "mounting_rpy_deg": [180, 0, 90]},
            "watchdog_ms": 2000 * robot.safety.timeout_s,
        },
    }
