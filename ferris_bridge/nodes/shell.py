"""What every node has: parameters, the mode, diagnostics, and knowing when to leave."""

import json
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import load_robot
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.graph import sit_down_time_s
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.transport import Transport

T = TypeVar("T", str, int, bool)
CHORES_PERIOD_S = 0.05
REPORT_PERIOD_S = 0.5
POWERED_MODES = ("stand", "walk", "sit")


@dataclass
class Status:
    """A node's entry on `diagnostics`."""

    message: str = "ok"
    fault: str | None = None
    warning: str | None = None
    ready: bool = True
    """Whether the node hears all that it needs."""
    values: dict[str, Any] = field(default_factory=dict)
    """Text is published as it is, anything else as JSON."""


class Shell(ABC):
    """The frame of a node. A subclass gives `step`, which must not block for long, and `status`."""

    def __init__(self, node: Node, signals: Signals) -> None:
        self.node, self.signals = node, signals
        self.robot = load_robot(self.parameter("robot", "ferris"))
        self.transport = Transport(node)
        self.realtime = False
        self.mode = ""
        """The shield's mode, or empty until it has been heard."""
        self._modes = self.transport.inbox(topics.MODE)
        self._diagnostics = self.transport.publisher(topics.DIAGNOSTICS)
        self._next_report = 0.0
        self._reported: tuple[object, ...] = ()

    def parameter(self, name: str, default: T) -> T:
        try:
            value: T = self.node.declare_parameter(name, default).value
        except InvalidParameterTypeException:
            raise InputError(f"parameter {name}: expected a value like {default!r}") from None
        return value

    @abstractmethod
    def step(self) -> float:
        """Waits for and does one unit of work. Returns the monotonic time."""

    @abstractmethod
    def status(self, now: float) -> Status:
        """Called every `REPORT_PERIOD_S`, and at once after `report_soon`."""

    def chores(self, now: float) -> None:  # noqa: B027
        """Called every `CHORES_PERIOD_S`."""

    def on_mode(self, before: str) -> None:  # noqa: B027
        """Called for each message on `mode`."""

    def close(self) -> None:  # noqa: B027
        """Called on every way out."""

    def report_soon(self) -> None:
        self._next_report = 0.0

    def follow_mode(self) -> None:
        for message in self._modes.drain():
            before, self.mode = self.mode, message.data
            self.on_mode(before)

    def run(self) -> None:
        step, signals, next_chores = self.step, self.signals, 0.0
        try:
            while not signals.urgent:
                now = step()
                if now >= next_chores:
                    next_chores = now + CHORES_PERIOD_S
                    self.follow_mode()
                    self.chores(now)
                    if now >= self._next_report:
                        self.report(now)
                    if self._may_leave(now):
                        break
        finally:
            self.close()

    def _may_leave(self, now: float) -> bool:
        """After Ctrl-C, once the robot has sat down or had its time to."""
        asked_at = self.signals.asked_at
        if asked_at is None:
            return False
        return self.mode not in POWERED_MODES or now - asked_at > sit_down_time_s(self.robot)

    def report(self, now: float) -> None:
        status = self.status(now)
        status.ready = status.ready and bool(self.mode)
        self._next_report = now + (REPORT_PERIOD_S if status.ready else 2 * CHORES_PERIOD_S)
        if (status.fault, status.warning is None) != self._reported:
            self._reported = status.fault, status.warning is None
            if status.fault:
                self.node.get_logger().error(f"fault: {status.fault}")
            elif status.warning:
                self.node.get_logger().warning(status.warning)
        level = DiagnosticStatus.OK
        if status.fault or status.warning:
            level = DiagnosticStatus.ERROR if status.fault else DiagnosticStatus.WARN
        values = {"ready": status.ready, "realtime": self.realtime, **status.values}
        entry = DiagnosticStatus(
            level=level,
            name=self.node.get_name(),
            hardware_id=self.robot.name,
            message=status.fault or status.warning or status.message,
            values=[
                KeyValue(key=k, value=v if isinstance(v, str) else json.dumps(v))
                for k, v in values.items()
            ],
        )
        message = DiagnosticArray(status=[entry])
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(
            time.time_ns(), 1_000_000_000
        )
        self._diagnostics(message)


class Rate:
    """Counts events, and gives their rate since it was last asked."""

    def __init__(self) -> None:
        self.count = 0
        self._then, self._count_then = time.monotonic(), 0

    def hertz(self, now: float) -> float:
        rate = (self.count - self._count_then) / max(now - self._then, 1e-6)
        self._then, self._count_then = now, self.count
        return round(rate, 1)
