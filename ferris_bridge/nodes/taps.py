"""Subscriptions that lose nothing, and feed a bag with each message as the bytes that came."""

import time
from collections import Counter
from collections.abc import Sequence

from rclpy.node import Node
from rclpy.qos import QoSProfile

from ferris_bridge.logs.mcap_part import Received
from ferris_bridge.logs.sequences import SequenceWatch
from ferris_bridge.logs.spool import Spool
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.transport import Transport

_DEPTH = 4000  # at 1 kHz, what the reader may stall for without a loss
_SETTLE_NS = 4_000_000
_PERIOD_S = 0.05
_PUBLIC_PERIOD_S = 0.005  # the public executor takes few messages at a time
_CLOSE_S = 2.0


class _Tap:
    """A deep subscription. It asks for no more reliability than the graph's own readers do."""

    def __init__(self, node: Node, transport: Transport, topic: topics.Topic) -> None:
        usual = topic.requested
        deep = QoSProfile(depth=_DEPTH, reliability=usual.reliability, durability=usual.durability)
        # The public executor cannot keep up with 1 kHz, and would only fall ever further behind.
        requested = deep if transport.private else usual
        self.inbox = transport.inbox(topic._replace(requested=requested), raw=True)
        self._name = node.resolve_topic_name(topic.name)
        self._type = f"{topic.type.__module__.split('.')[0]}/msg/{topic.type.__name__}"
        self.watch = SequenceWatch(lambda: node.count_publishers(self._name))

    def drain(self, batch: list[Received], missed: Counter[str]) -> None:
        inbox = self.inbox
        for data in iter(inbox.take, None):
            arrival_ns = inbox.arrival_ns()
            departure_ns = inbox.departure_ns() or arrival_ns
            batch.append(Received(arrival_ns, departure_ns, self._name, self._type, data))
            if count := self.watch.missed_before(inbox.info):
                missed[self._name] += count


class Taps:
    def __init__(self, transport: Transport, wanted: Sequence[topics.Topic], spool: Spool) -> None:
        self._transport, self.spool = transport, spool
        self._taps = [_Tap(transport.node, transport, topic) for topic in wanted]
        self._held: list[Received] = []
        self.period_s = _PERIOD_S if transport.private else _PUBLIC_PERIOD_S
        """How often to call `drain`."""

    @property
    def counts_losses(self) -> bool:
        return not any(tap.watch.blind for tap in self._taps)

    def drain(self) -> None:
        taken: list[Received] = []
        missed: Counter[str] = Counter()
        # What comes during this round waits for the next, to keep all topics in order.
        settled_ns = time.time_ns() - _SETTLE_NS
        for tap in self._taps:
            tap.drain(taken, missed)
        self.spool.add(self._held + [m for m in taken if m.arrival_ns <= settled_ns], missed)
        self._held = [m for m in taken if m.arrival_ns > settled_ns]

    def close(self) -> bool:
        """Whether all was written in time."""
        self.spool.add(self._held, {})
        for tap in self._taps:
            self._transport.drop(tap.inbox)
        return self.spool.close(_CLOSE_S)
