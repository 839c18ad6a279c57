"""What the stages after the shield share: the shield's permit, a time-out, the gains, a latch."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.control.handshake import (
    GAINS_TYPE,
    ROUND_TRIP_TIMEOUTS,
    STAGE_SOURCES,
    Grant,
    Permit,
    StageReport,
    robot_digest,
)
from ferris_bridge.core.control.stalls import StallWatch
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.robot import Gains, Robot

_REPORT_PERIOD_S = 0.04
_FOREIGN_STATES_S = 2.0


class WatchdogStage:
    """Allows output only while the shield keeps permitting it. Its input is the topic `source`.

    A fault stays until a permit shows a reset. `report` tells the shield.
    """

    def __init__(
        self, robot: Robot, name: str, source: str, report: Callable[[StageReport], None]
    ) -> None:
        self.robot, self.source, self._name, self._report = robot, source, name, report
        self._timeout_s, self._digest = robot.safety.timeout_s, robot_digest(robot)
        self.fault: Fault | None = None
        self.gains: Gains | None = None
        """The stage damps until it has some."""
        self.mode = ""
        """As on the topic. Anybody could publish there, so it neither stops nor permits."""
        self.heard_at = -math.inf
        """When `source` last brought a message that was believed."""
        self._permit: Permit | None = None
        self._packed_gains = b""
        self._permit_at = self._reported_at = self._foreign_state_at = -math.inf
        self._driving, self._deadline = False, math.inf
        self._stalls = StallWatch(robot.safety)
        self._rode_through: Fault | None = None

    def permits(self, now: float) -> bool:
        """Call it on every tick, so that the stage knows when it has stalled."""
        self._stalls.wake(now)
        if self._is_over(now, self._deadline):
            self.trip(now, Fault(Code.TIMED_OUT, limit=self._timeout_s, topic="joint_targets"))
        return self._driving and not self.fault and now <= self._deadline

    def waits(self, now: float) -> bool:
        """Whether to send nothing, and leave the drives their last command.

        After a stall its input is out of date, and may hide a stop. It awaits new input briefly.
        """
        return not self.permits(now) and self._driving and not self.fault

    def trip(self, now: float, fault: Fault) -> None:
        if self.fault is None:
            self.fault = fault
            self._send_report(now)

    def blocker(self, now: float) -> Fault | None:
        """Why the stage could not drive the robot now."""
        if self._permit and self._permit.robot_digest != self._digest:
            return Fault(Code.OTHER_ROBOT, detail=self._name)
        if self.gains is None or now - self.heard_at > self._timeout_s:
            return Fault(Code.STAGE_NOT_READY, topic=self.source, detail=self._name)
        return None

    def report(self, now: float) -> None:
        """Call it after each permit, once nothing more urgent is left, and at 20 Hz or more."""
        if self._permit_at > self._reported_at or now - self._reported_at >= _REPORT_PERIOD_S:
            self._send_report(now)

    def on_permit(self, now: float, permit: Permit | None) -> bool:
        """For each message on `joint_targets`. Returns whether that message is to be believed."""
        if permit is None:
            return False
        last, echo = self._permit, permit.echoes[STAGE_SOURCES.index(self.source)]
        expires_at = echo + ROUND_TRIP_TIMEOUTS * self._timeout_s
        if not echo <= now <= expires_at:
            return False
        if last and permit.session == last.session:
            if permit.sent_at <= last.sent_at:
                return False
            if permit.resets != last.resets:
                self._reset(now)
        elif last and last.grant is not Grant.HAND_OVER:
            if now - self._permit_at <= self._timeout_s:
                return False  # from a second shield
            # The shield before may have acknowledged a stop that this one knows nothing of.
            self.fault = self.fault or Fault(Code.SHIELD_RESTARTED)
        self._permit, self._permit_at = permit, now
        same_robot = permit.robot_digest == self._digest
        if same_robot and permit.gains != self._packed_gains:
            self._packed_gains = permit.gains
            self._set_gains(now, np.frombuffer(permit.gains, GAINS_TYPE))
        self._set_driving(now, same_robot and permit.grant is Grant.DRIVE)
        if self._driving:
            self._deadline = min(self._deadline, expires_at)
        return True

    def on_unusable(self, now: float, why: str) -> None:
        """A message on `source` could not be read. While the stage damps, that does no harm."""
        if self.permits(now):
            self.trip(now, Fault(Code.UNUSABLE_MESSAGE, topic=self.source, detail=why))

    def close(self, now: float) -> None:
        """On every way out."""
        if self._driving and self.mode not in ("passive", "fault"):
            self.trip(now, Fault(Code.STAGE_STOPPED))

    def _is_over(self, now: float, deadline: float) -> bool:
        return now > deadline + self._stalls.grace_s(now)

    def _set_gains(self, now: float, values: Array) -> None:
        count = 2 * len(self.robot.joints)
        if len(values) == count and np.isfinite(values).all() and values.min() >= 0:
            self.gains = Gains(*values.reshape(2, -1))
        else:
            self.trip(now, Fault(Code.INVALID_GAINS, limit=count))

    def _set_driving(self, now: float, driving: bool) -> None:
        self._driving, self._deadline = driving, now + self._timeout_s if driving else math.inf

    def _reset(self, now: float) -> None:
        self.fault = None
        self._set_driving(now, False)

    def _send_report(self, now: float) -> None:
        self._reported_at = now
        session, echo, resets = self._permit[:3] if self._permit else (0, 0.0, 0)
        fault = self.fault and replace(self.fault, stage=self._name)
        foreign = now - self._foreign_state_at < _FOREIGN_STATES_S
        faults = fault, self.blocker(now), self._rode_through
        self._rode_through = None
        self._report(StageReport(self.source, now, session, echo, resets, foreign, *faults))
