"""A real robot as the backend, through its driver and under a guard."""

import json
import time

from rclpy.node import Node

from ferris_bridge.core.pd import limited_again
from ferris_bridge.hardware.guard import Guard
from ferris_bridge.hardware.registry import checked_section, driver_class
from ferris_bridge.nodes.backend import Backend
from ferris_bridge.nodes.graph import NODES
from ferris_bridge.nodes.hardware_reports import HardwareReports
from ferris_bridge.nodes.process import Signals, realtime_threads
from ferris_bridge.nodes.shell import Status

_HEARD_S = 0.15  # for the shield to learn that nothing is in the way any more
_PATIENCE_S = 3.0  # before a link that is still coming up is worth a warning
_SETTLED_S = 1.0
_LAST_FRAMES, _LAST_FRAME_S = 5, 0.002


class HardwareNode(Backend):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        given, interface = self.parameter("hardware", ""), self.parameter("interface", "")
        section = json.loads(given) if given else checked_section(self.robot, interface)
        kind = driver_class(section)
        with realtime_threads(NODES["hardware"].priority):
            self._driver = kind(self.robot, section, self.transport)
        self._reports = HardwareReports(self.transport, self._driver)
        self._wait_for_answer = self.transport.waiter([self.commands])
        self._problem: str | None = None
        self._was_ready = False
        self._imu_stamp_ns = 0
        self._started_at = self._hindered_at = time.monotonic()
        self._driven_at = -_SETTLED_S
        self._guard = Guard(self.robot, self._driver.section)

    def step(self) -> float:
        driver, guard = self._driver, self._guard
        new = driver.receive()
        now, joints = time.monotonic(), driver.joints
        if stall := guard.beat(now, driver.holds_link):
            self.watchdog.trip(stall)
        problem = driver.problem or guard.problem
        if problem and problem != self._problem and driver.holds_link and self._was_ready:
            self.watchdog.trip(problem)
        self._problem = problem
        if new and driver.answer_wait_s:
            self._publish()
            self._wait_for_answer(driver.answer_wait_s)

        command, gains = self.command(now), self.gains
        if problem or driver.busy or not guard.ready:
            self._hindered_at = now
            if command:
                self.watchdog.trip(self._hindrance() or "")
                command = None
        else:
            self._was_ready = True
        if command and gains:
            self._driven_at = now
            limit = self.robot.limits.torque
            driver.send(limited_again(command, gains, joints[0], joints[1], limit), gains)
        elif driver.holds_link:
            driver.damp()

        if new and not driver.answer_wait_s:
            self._publish()
        if driver.imu_stamp_ns != self._imu_stamp_ns:
            self._imu_stamp_ns = driver.imu_stamp_ns
            self.publish_imu(driver.imu_stamp_ns, driver.imu)
        self._reports.forward_gamepad()
        return now

    def _publish(self) -> None:
        self.publish_joints(self._driver.stamp_ns, *self._driver.joints)

    def _hindrance(self) -> str | None:
        """Why the robot cannot be driven now."""
        busy = self._driver.busy or (None if self._guard.ready else "starting the guard")
        return self._problem or (busy and f"not ready yet: {busy}")

    def on_mode(self, before: str) -> None:
        super().on_mode(before)
        if before == "fault" and self.mode != "fault":
            self._driver.reset()

    def chores(self, now: float) -> None:
        super().chores(now)
        self._reports.publish(now, self._hindrance())

    def status(self, now: float) -> Status:
        status, hindrance = super().status(now), self._hindrance()
        status.ready = status.ready and now - self._hindered_at > _HEARD_S
        status.message = hindrance or status.message
        if now - self._started_at > _PATIENCE_S:
            status.warning = self._problem
        status.values |= self._reports.values() | {"guard_pid": self._guard.process.pid}
        return status

    def close(self) -> None:
        driver, now = self._driver, time.monotonic()
        try:
            for _ in range(_LAST_FRAMES * driver.holds_link):
                driver.damp()
                time.sleep(_LAST_FRAME_S)
        finally:
            at_rest = self.mode == "passive" or now - self._driven_at > _SETTLED_S
            try:
                driver.close()
            finally:
                self._guard.close(robot_is_down=at_rest)
