"""The shield's side of the handshake with the stages after it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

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
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.robot import EXTERNAL_DRIVER, Robot
from ferris_bridge.core.shield.trips import Alarm, Response


@dataclass
class _Stage:
    name: str
    report: StageReport | None = None
    """The newest that answers a permit of this session."""
    answered_at: float = -math.inf
    echo: float = -math.inf


class Downstream:
    """Writes the shield's permits, and follows what the PD controller and the backend answer."""

    def __init__(self, robot: Robot, session: int) -> None:
        self._session, self._digest = session, robot_digest(robot)
        self._timeout_s = robot.safety.timeout_s
        self._round_trip_s = ROUND_TRIP_TIMEOUTS * self._timeout_s
        self.has_backend = (robot.hardware or {}).get("driver") != EXTERNAL_DRIVER
        """An external one takes no part in the handshake."""
        names = ("pd_controller", "the backend")[: 1 + self.has_backend]
        self._stages = {source: _Stage(n) for source, n in zip(STAGE_SOURCES, names, strict=False)}
        self._last = list(self._stages.values())[-1]
        self._drove_at = -math.inf
        self.resets = 0

    def permit(self, now: float, grant: Grant, gains: Array) -> Permit:
        if grant is Grant.DRIVE:
            self._drove_at = now
        echoes = [self._stages.get(source, self._last).echo for source in STAGE_SOURCES]
        packed = gains.astype(GAINS_TYPE).tobytes()
        return Permit(self._session, now, self.resets, grant, self._digest, tuple(echoes), packed)

    def on_report(self, now: float, report: StageReport) -> Fault | None:
        """The stage's fault, unless it has yet to hear that this was reset."""
        if (stage := self._stages.get(report.source)) is None:
            return None
        if report.session != self._session:
            # A stage that is new to this shield, unless the known one still answers.
            if not self.answers(now, report.source):
                stage.echo = report.sent_at
            return None
        newest = stage.report
        if newest is None or report.echo > newest.echo:
            stage.answered_at = now
        elif (report.echo, report.sent_at) < (newest.echo, newest.sent_at):
            return None
        stage.report, stage.echo = report, report.sent_at
        return report.fault if report.resets == self.resets else None

    def is_newest(self, report: StageReport) -> bool:
        """Whether `on_report` has just believed it."""
        return any(stage.report is report for stage in self._stages.values())

    def answers(self, now: float, source: str) -> bool:
        """Whether that stage answers the permits in time."""
        stage = self._stages[source]
        return (
            stage.report is not None
            and now - stage.answered_at <= self._timeout_s
            and now - stage.report.echo <= self._round_trip_s
        )

    def has_stopped(self, now: float) -> bool:
        """Whether the last stage has confirmed damping, or else its permit has run out."""
        return self._damps(now, self._last)

    def all_have_stopped(self, now: float) -> bool:
        """The same of every stage. Until then one may still follow the targets before the stop."""
        return all(self._damps(now, stage) for stage in self._stages.values())

    def _damps(self, now: float, stage: _Stage) -> bool:
        confirmed = stage.report is not None and stage.report.echo > self._drove_at
        return confirmed or now - self._drove_at > self._round_trip_s

    def meets_foreign_states(self) -> bool:
        return any(stage.report and stage.report.foreign_states for stage in self._stages.values())

    def alarms(self, now: float, powered: bool, grace_s: float) -> Iterator[Alarm]:
        """A rise that began before each stage was ready would reach the joints as one jump.

        Once the robot is powered, the last stage watches the one before it. It may be `grace_s`
        late.
        """
        for source, stage in self._stages.items():
            fault = None
            if not powered:
                fault = Fault(Code.STAGE_NOT_READY, topic=source, detail=stage.name)
                if stage.report and self.answers(now, source):
                    fault = stage.report.blocker
            elif stage is self._last and not self.answers(now - grace_s, source):
                fault = Fault(Code.STAGE_SILENT, limit=self._timeout_s, detail=stage.name)
            if fault:
                yield Alarm(Response.DAMP, fault)
