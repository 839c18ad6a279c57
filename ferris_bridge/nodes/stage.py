"""A stage after the shield: it follows the gains, times out its input and latches its faults."""

import math

import numpy as np
from rclpy.node import Node
from std_msgs.msg import String

from ferris_bridge.core.chain import BEAT_PERIOD_S
from ferris_bridge.core.robot import Gains
from ferris_bridge.core.watchdog import Watchdog
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Shell


class Stage(Shell):
    """The PD controller or a backend. It damps while `gains` is None."""

    def __init__(self, node: Node, signals: Signals, source: topics.Topic) -> None:
        super().__init__(node, signals)
        self.watchdog = Watchdog(source.name, self.robot.safety.timeout_s, self._tell_shield)
        self.gains: Gains | None = None
        self._gains = self.transport.inbox(topics.JOINT_GAINS)
        self._report_fault = self.transport.publisher(topics.STAGE_FAULTS)
        self._known_fault: str | None = None
        self.heard_at = -math.inf
        """When `source` last brought a message. A subclass keeps it."""
        self._beat = String(data=source.name)
        self._publish_beat, self._next_beat = self.transport.publisher(topics.STAGE_BEATS), 0.0

    def follow_gains(self) -> None:
        message = self._gains.take()
        if message is None:
            return
        values = np.array(message.data)
        if (
            len(values) == 2 * len(self.robot.joints)
            and np.isfinite(values).all()
            and values.min() >= 0
        ):
            self.gains = Gains(*values.reshape(2, -1))
        else:
            self.watchdog.trip(
                f"joint_gains must hold {2 * len(self.robot.joints)} finite values, none negative"
            )

    def on_mode(self, before: str) -> None:
        # Only `reset` leads out of fault, or to passive from it; a stalled stage can miss either.
        if self.mode == "passive" or (before == "fault" and self.mode != "fault"):
            self.watchdog.reset()

    def _tell_shield(self) -> None:
        self._report_fault(String(data=f"{self.node.get_name()}: {self.watchdog.fault}"))

    def chores(self, now: float) -> None:
        fault = self.watchdog.fault
        if fault:
            self._tell_shield()
        if fault != self._known_fault:
            self._known_fault = fault
            self.report_soon()
        if now >= self._next_beat and self.gains and now - self.heard_at < BEAT_PERIOD_S:
            self._next_beat = now + BEAT_PERIOD_S
            self._publish_beat(self._beat)
