"""The recorder. It only listens, and stores each message as the bytes that came."""

import time
from collections import Counter

from rclpy.node import Node
from rclpy.qos import QoSProfile

from ferris_bridge.core.errors import InputError
from ferris_bridge.importers import open_policy
from ferris_bridge.logs import place
from ferris_bridge.logs.mcap_part import Received
from ferris_bridge.logs.sequences import SequenceWatch
from ferris_bridge.logs.setup_files import Setup
from ferris_bridge.logs.spool import Spool
from ferris_bridge.logs.writer import BagWriter
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Shell, Status
from ferris_bridge.nodes.transport import Transport

_DEPTH = 4000  # at 1 kHz, what this loop may stall for without a loss
_PERIOD_S = 0.05
_SETTLE_NS = 4_000_000
_PUBLIC_PERIOD_S = 0.005  # the public executor takes few messages at a time
_LAST_WORDS_S = 0.3  # the other nodes report once more as they leave
_CLOSE_S = 2.0
_NEARLY_FULL = 0.9


class _Tap:
    """A deep subscription. It asks for no more reliability than the graph's own readers do."""

    def __init__(self, node: Node, transport: Transport, topic: topics.Topic) -> None:
        usual = topic.requested
        deep = QoSProfile(depth=_DEPTH, reliability=usual.reliability, durability=usual.durability)
        # The public executor cannot keep up with 1 kHz, and would only fall ever further behind.
        requested = deep if transport.private else usual
        self._inbox = transport.inbox(topic._replace(requested=requested), raw=True)
        self._name = node.resolve_topic_name(topic.name)
        self._type = f"{topic.type.__module__.split('.')[0]}/msg/{topic.type.__name__}"
        self.watch = SequenceWatch(lambda: node.count_publishers(self._name))

    def drain(self, batch: list[Received], missed: Counter[str]) -> None:
        inbox = self._inbox
        for data in iter(inbox.take, None):
            arrival_ns = inbox.arrival_ns()
            departure_ns = inbox.departure_ns() or arrival_ns
            batch.append(Received(arrival_ns, departure_ns, self._name, self._type, data))
            if count := self.watch.missed_before(inbox.info):
                missed[self._name] += count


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
        self._taps = [_Tap(node, self.transport, topic) for topic in topics.every_topic()]
        self._sleep = self.transport.waiter()
        self._period_s = _PERIOD_S if self.transport.private else _PUBLIC_PERIOD_S
        self._spool = Spool(writer)
        self._warning: str | None = None
        self._held: list[Received] = []

    def step(self) -> float:
        self._sleep(self._period_s)
        taken: list[Received] = []
        missed: Counter[str] = Counter()
        # What comes during this round waits for the next, to keep all topics in order.
        settled_ns = time.time_ns() - _SETTLE_NS
        for tap in self._taps:
            tap.drain(taken, missed)
        self._spool.add(self._held + [m for m in taken if m.arrival_ns <= settled_ns], missed)
        self._held = [m for m in taken if m.arrival_ns > settled_ns]
        return time.monotonic()

    def status(self, now: float) -> Status:
        spool, writer = self._spool, self._spool.writer
        lost, warning = spool.lost, None
        writer.counts_transport_losses = not any(tap.watch.blind for tap in self._taps)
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
        self._spool.add(self._held, {})
        if not self._spool.close(_CLOSE_S):
            self.node.get_logger().warning("the disk is too slow: the recording's end is lost")
