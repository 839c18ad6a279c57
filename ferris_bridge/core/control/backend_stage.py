"""A backend's decisions: when it obeys a command, and when a driver may pass one on."""

import math
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.control.guard import GuardMonitor
from ferris_bridge.core.control.handshake import StageReport
from ferris_bridge.core.control.watchdog import WatchdogStage
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.pd import SampleCheck, limited_again
from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.core.signals import JointCommand

_ANNOUNCED_S = 0.15  # for the shield to learn that nothing is in the way any more
_SETTLED_S = 1.0  # after so much damping the robot is on the ground


class BackendStage(WatchdogStage):
    """Holds the command in force. It obeys only answers to states that it has just published."""

    def __init__(self, robot: Robot, name: str, report: Callable[[StageReport], None]) -> None:
        super().__init__(robot, name, "joint_commands", report)
        self._command: JointCommand | None = None
        self._command_deadline = math.inf
        self._unanswered: OrderedDict[int, float] = OrderedDict()
        """When each recent state was published, by its stamp, the oldest first."""
        self._ignored_at = -math.inf
        self._answered = 0, -math.inf
        """The stamp of the last state that was answered, and when it was published."""

    def on_state(self, now: float, stamp_ns: int) -> None:
        """A joint state is being published."""
        unanswered = self._unanswered
        unanswered[stamp_ns] = now
        unanswered.move_to_end(stamp_ns)
        while now - next(iter(unanswered.values())) > self._timeout_s:
            unanswered.popitem(last=False)

    def on_command(
        self,
        now: float,
        stamp_ns: int,
        torque: Array | None,
        position: Array | None,
        velocity: Array | None,
    ) -> None:
        """A command with none of the three asks for damping. The arrays may be reused later."""
        deadline = self._answer(now, stamp_ns, torque)
        if deadline is None:
            self._ignored_at = self._foreign_state_at = now
            return
        self.heard_at, self._command = now, None
        if torque is None and position is None and velocity is None:
            return
        if torque is None or position is None or velocity is None:
            self.trip(now, Fault(Code.INCOMPLETE_COMMAND))
        elif not math.isfinite(torque.dot(position) + velocity.dot(velocity)):
            self.trip(now, Fault(Code.MESSAGE_NOT_FINITE, topic=self.source))
        elif self._driving:
            self._command = JointCommand(torque.copy(), position.copy(), velocity.copy())
            self._command_deadline = deadline

    def permits(self, now: float) -> bool:
        permitted = super().permits(now)
        if self._driving and self._is_over(now, self._command_deadline):
            stale = self._ignored_at > now - self._timeout_s / 2
            code = Code.STALE_COMMANDS if stale else Code.TIMED_OUT
            self.trip(now, Fault(code, limit=self._timeout_s, topic=self.source))
        return permitted and now <= self._command_deadline

    def output(self, now: float) -> tuple[JointCommand, Gains] | None:
        """What the drives are to obey. None means damping."""
        if self.permits(now) and self._command and self.gains:
            return self._command, self.gains
        return None

    def _answer(self, now: float, stamp_ns: int, torque: Array | None) -> float | None:
        """Until when a command for this state holds. None unless that was published lately.

        No older state can be answered afterwards. A command without torque can answer the last
        again, while a gap in the states is ridden through.
        """
        published_at = self._unanswered.get(stamp_ns, -math.inf)
        if now - published_at <= self._timeout_s:
            while self._unanswered.popitem(last=False)[0] != stamp_ns:
                pass
            self._answered = stamp_ns, published_at
            return published_at + self._timeout_s
        latest_at = self._answered[1] + self.robot.safety.ride_through_s
        again = torque is None or not torque.any()
        if again and stamp_ns == self._answered[0] and now <= latest_at + self._timeout_s:
            return min(now, latest_at) + self._timeout_s
        return None

    def _set_driving(self, now: float, driving: bool) -> None:
        if driving != self._driving:  # from the permit on, commands must come
            self._command, self._command_deadline = None, now + self._timeout_s
        super()._set_driving(now, driving)


class DriverLink(Protocol):
    """The part of `hardware.driver.Driver` that the stage decides on; that class documents it."""

    joints: Array
    problem: str | None
    estop_pressed: bool
    busy: str | None
    holds_link: bool

    def send(self, command: JointCommand, gains: Gains) -> None: ...

    def damp(self) -> None: ...

    def reset(self) -> None: ...


class DriverStage(BackendStage):
    """Arbitrates between the PD controller's commands, the state of the link, and the guard."""

    def __init__(
        self,
        robot: Robot,
        name: str,
        report: Callable[[StageReport], None],
        driver: DriverLink,
        guard: GuardMonitor,
    ) -> None:
        super().__init__(robot, name, report)
        self._driver, self._guard = driver, guard
        self._samples = SampleCheck(robot)
        self.problem: Fault | None = None
        """Of the link or of the guard."""
        self._was_ready = False
        self._blocked_at, self._driven_at = math.inf, -math.inf

    def link_blocker(self) -> Fault | None:
        """Why the link cannot carry commands now."""
        busy = self._driver.busy or (None if self._guard.ready else "starting the guard")
        return self.problem or (Fault(Code.LINK_NOT_READY, detail=busy) if busy else None)

    def blocker(self, now: float) -> Fault | None:
        fault = self.link_blocker()
        return replace(fault, stage=self._name) if fault else super().blocker(now)

    def drive(self, now: float) -> None:
        """Has the driver send the command in force, or else damping.

        Take `now` after the last wait: during any of them the guard may have stepped in.
        """
        self._check_link(now)
        driver, output = self._driver, self.output(now)
        if blocker := self.link_blocker():
            self._blocked_at, output = now, None
            if self._driving:
                self.trip(now, blocker)
        else:
            self._was_ready, self._blocked_at = True, min(self._blocked_at, now)
        if output:
            self._driven_at = now
            driver.send(self._limited(*output), output[1])
        elif driver.holds_link and not self.waits(now):
            driver.damp()

    def ready(self, now: float) -> bool:
        return now - self._blocked_at > _ANNOUNCED_S

    def robot_is_down(self, now: float) -> bool:
        """Whether the guard may leave with the driver, and need not go on damping."""
        return (self.mode == "passive" and not self._driving) or now - self._driven_at > _SETTLED_S

    def _limited(self, command: JointCommand, gains: Gains) -> JointCommand:
        """At the newest reading, but for a joint that has none which can be true."""
        position, velocity, _ = self._driver.joints
        if np.count_nonzero(good := self._samples.good(position, velocity)) < len(good):
            position = np.where(good, position, command.position)
            velocity = np.where(good, velocity, command.velocity)
        return limited_again(command, gains, position, velocity, self.robot.limits.torque)

    def _check_link(self, now: float) -> None:
        driver, before = self._driver, self.problem
        if stall := self._guard.beat(now, driver.holds_link):
            self.trip(now, stall)
        self.problem = self._guard.problem
        if driver.problem:
            code = Code.REMOTE_ESTOP if driver.estop_pressed else Code.LINK_PROBLEM
            self.problem = Fault(code, detail=driver.problem)
        if self.problem and self.problem != before and driver.holds_link and self._was_ready:
            self.trip(now, self.problem)

    def _reset(self, now: float) -> None:
        super()._reset(now)
        self._driver.reset()
