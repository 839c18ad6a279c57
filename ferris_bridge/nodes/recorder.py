"""The recorder. It only listens, and stores each message as the bytes that came."""

import time

from rclpy.node import Node

from ferris_bridge.core.errors import InputError
from ferris_bridge.importers import open_policy
from ferris_bridge.logs import place
from ferris_bridge.logs.setup_files import Setup
from ferris_bridge.logs.spool import Spool
from ferris_bridge.logs.writer import BagWriter
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Shell, Status
from ferris_bridge.nodes.taps import Taps

_LAST_WORDS_S = 0.3  # the other nodes report once more as they leave
_NEARLY_FULL = 0.9


class RecorderNode(Shell):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        record = place.choose(self.parameter("record", place.AUTOMATIC), real_hardware=True)
        if record is None:
            raise InputError("parameter record: is off, so there is nothing to do")
        source = open_policy(self.parameter("policy", "") or None, self.robot)
        namespace = node.get_namespace()
        writer = BagWriter(
            place.find_place(record, namespace), Setup(self.robot, source, namespace)
        )
        self._taps = Taps(self.transport, topics.every_topic(), Spool(writer))
        self._sleep = self.transport.waiter()
        self._warning: str | None = None

    def step(self) -> float:
        self._sleep(self._taps.period_s)
        self._taps.drain()
        return time.monotonic()

    def status(self, now: float) -> Status:
        spool, writer = self._taps.spool, self._taps.spool.writer
        lost, warning = spool.lost, None
        writer.counts_transport_losses = self._taps.counts_losses
        if problem := spool.problem:
            warning = f"not recording: {problem}"
        elif not self.transport.private:
            warning = "with rclpy's public executor, most joint states are not recorded"
        elif lost:
            warning = f"the recording lacks {lost} messages"
        elif writer.room.share_used > _NEARLY_FULL:
            warning = f"recordings have nearly reached the limit that {place.LIMIT_VARIABLE} sets"
        if problem and self._warning and self._warning != warning:  # the shell logs only the first
            self.node.get_logger().warning(warning, throttle_duration_sec=10.0)
        self._warning = warning
        return Status(
            message=f"recording to {writer.folder}",
            warning=warning,
            ready=bool(writer.written or problem),
            values={
                "folder": str(writer.folder),
                "messages": writer.written,
                "lost": lost,
                "counts_transport_losses": writer.counts_transport_losses,
            },
        )

    def close(self) -> None:
        until = time.monotonic() + _LAST_WORDS_S
        while self.step() < until:
            pass
        if not self._taps.close():
            self.node.get_logger().warning("the disk is too slow: the recording's end is lost")
