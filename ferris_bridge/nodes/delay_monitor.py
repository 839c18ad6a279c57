"""The delay monitor. It only listens."""

import time

import numpy as np
from rclpy.node import Node

from ferris_bridge.core.delay import DelayMeter
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Shell, Status

_PERIOD_S = 0.1


class DelayMonitorNode(Shell):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        self._inferred = self.transport.inbox(topics.POLICY_TIMING)
        self._applied = self.transport.inbox(topics.PD_TIMING)
        self._sleep = self.transport.waiter()
        self._meter = DelayMeter()

    def step(self) -> float:
        self._sleep(_PERIOD_S)
        for message in self._inferred.drain():
            for row in _rows(message.data, 3):
                self._meter.inferred(*row)
        for message in self._applied.drain():
            for row in _rows(message.data, 2):
                self._meter.applied(*row)
        return time.monotonic()

    def status(self, now: float) -> Status:
        delays = {name: segment.summary_ms() for name, segment in self._meter.segments.items()}
        total = delays["total"]["p50"]
        message = "nothing measured yet" if total is None else f"median delay {total:.1f} ms"
        return Status(message, values={"delay_ms": delays})


def _rows(values: list[float], width: int) -> list[list[float]]:
    table = np.array(values[: len(values) // width * width]).reshape(-1, width)
    rows: list[list[float]] = table[np.isfinite(table).all(-1)].tolist()
    return rows
