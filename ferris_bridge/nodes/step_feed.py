"""The policy's steps and what the shield made of them, for a node that reads them in bulk."""

import math

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.robot import Robot
from ferris_bridge.logs import steps
from ferris_bridge.monitor.readings import Readings, was_limited
from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.transport import Transport

# Best effort, so that a reader that is frozen costs the publishers nothing.
_BULK = QoSProfile(depth=256, reliability=ReliabilityPolicy.BEST_EFFORT)
_HEAD = 20  # the bytes before the numbers of a Float64MultiArray that has no layout
_DELAY_KEY, _SLOWED = "total_delay_ms", "slowed: "
_LONGEST_GAP_S = 0.5


class StepFeed:
    def __init__(self, transport: Transport, robot: Robot) -> None:
        listened = topics.POLICY_STEPS, topics.POLICY_TARGETS, topics.JOINT_TARGETS
        self._steps, self._wanted, self._allowed, self._reports = (
            transport.inbox(topic._replace(requested=_BULK), raw=True)
            for topic in (*listened, topics.DIAGNOSTICS)
        )
        self._order = np.arange(len(robot.joints))
        self._reader = wire.JointStateReader(robot.joints)
        self._last_s, self._delay_s = -math.inf, math.nan
        self.slowed: str | None = None
        """Why the shield slows the robot, if it does."""
        self.fault: str | None = None

    def poll(self, wall_s: float) -> tuple[Readings | None, bool]:
        """The new steps, dated by the wall clock, and whether they follow on from the last."""
        self._follow_shield()
        limited, width = self._limited(), steps.step_width(len(self._order))
        rows = [data[_HEAD:] for data in self._steps.drain() if len(data) == _HEAD + 8 * width]
        table = np.frombuffer(b"".join(rows), "<f8").reshape(-1, width)
        table = table[(table[:, 0] == steps.FORMAT) & np.isfinite(table[:, :7]).all(-1)]
        if not len(table):
            return None, True
        new = steps.Steps.unpack(table, self._order)
        before, self._last_s = self._last_s, float(new.now[-1])
        time_s = wall_s + new.now - new.now[-1]  # the policy's clock may be another machine's
        marks = np.array([stamp in limited for stamp in new.stamp_ns.tolist()])
        readings = Readings.of_steps(new, time_s, marks, np.full(len(table), self._delay_s))
        return readings, bool(0 <= new.now[0] - before < _LONGEST_GAP_S)

    def _limited(self) -> set[int]:
        """The stamps of the targets that the shield changed."""
        wanted, allowed = self._targets(self._wanted.drain()), self._targets(self._allowed.drain())
        stamps = list(wanted.keys() & allowed.keys())
        if not stamps:
            return set()
        pairs = (np.array([targets[stamp] for stamp in stamps]) for targets in (wanted, allowed))
        return set(np.array(stamps)[was_limited(*pairs)].tolist())

    def _targets(self, messages: list[bytes]) -> dict[int, Array]:
        found = {}
        for data in messages:
            try:
                self._reader.read(data)
            except wire.WireError:
                continue
            if self._reader.position is not None:
                found[wire.stamp_ns(data)] = self._reader.position.copy()
        return found

    def _follow_shield(self) -> None:
        ours = [data for data in self._reports.drain() if _DELAY_KEY.encode() in data]
        for status in deserialize_message(ours[-1], DiagnosticArray).status if ours else ():
            values = {pair.key: pair.value for pair in status.values}
            if status.name != "shield":
                continue
            try:
                self._delay_s = float(values[_DELAY_KEY]) * 1e-3
                slow = float(values["speed_scale"]) < 1.0
            except (KeyError, ValueError):
                continue
            if not slow:
                self.slowed = None
            elif status.message.startswith(_SLOWED):
                self.slowed = status.message.removeprefix(_SLOWED)
            else:  # it stays slow for a while after its reason has gone
                self.slowed = self.slowed or "a reading was at its limit"
            self.fault = status.message if status.level == DiagnosticStatus.ERROR else None
