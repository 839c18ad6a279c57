"""The delay monitor. It only listens."""

from collections.abc import Callable

import numpy as np
from rclpy.node import Node

from ferris_bridge.core.control.modes import POWERED_MODES
from ferris_bridge.core.timing.delay import DelayMeter
from ferris_bridge.ros import topics
from ferris_bridge.ros.cameras import SIGHT_TIMING
from ferris_bridge.ros.node_base import NodeBase, Status
from ferris_bridge.ros.transport import Inbox
from ferris_bridge.runtime.process import Signals

_PERIOD_S = 0.1
_LATEST_S = 2.0**32  # no stamp is beyond this
_CLOCK_STEP_S = 0.005
_MIXED_S = 1.0  # after a step, reports with times from both sides of it come for so long


class DelayMonitorNode(NodeBase):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        inbox = self.transport.inbox
        self._reports: list[tuple[Inbox, Callable[..., None], list[bool]]] = [
            (inbox(topics.POLICY_TIMING), DelayMeter.inferred, [True, False, True, True]),
            (inbox(topics.SHIELD_TIMING), DelayMeter.shielded, [True, True, True, False]),
            (inbox(topics.PD_TIMING), DelayMeter.applied, [True, True]),
            (inbox(topics.STATE_TIMING), DelayMeter.state, [True]),
        ]
        if self.parameter("cameras"):
            self._reports.append((inbox(SIGHT_TIMING), DelayMeter.sighted, [True] * 3))
        self._sleep = self.clock.waiter()
        self._meter = DelayMeter()
        self._epoch_s, self._skip_until = self.clock.stamp_s() - self.clock.now(), 0.0

    def step(self) -> float:
        self._sleep(_PERIOD_S)
        batches = [(inbox.drain(), note, required) for inbox, note, required in self._reports]
        now = self.clock.now()
        before, self._epoch_s = self._epoch_s, self.clock.stamp_s() - now
        if abs(self._epoch_s - before) > _CLOCK_STEP_S:  # the wall clock has been set
            self._skip_until = now + _MIXED_S
            self._meter.interrupt()
        if self.mode in POWERED_MODES and now >= self._skip_until:
            for messages, note, required in batches:
                for message in messages:
                    for row in _rows(message.data, required):
                        note(self._meter, *row)
        return now

    def on_mode(self, before: str) -> None:
        """The figures describe the present walk, or the last."""
        if self.mode == "walk" or (self.mode == "stand" and before not in POWERED_MODES):
            self._meter = DelayMeter()

    def status(self, now: float) -> Status:
        meter = self._meter
        delays = meter.summary_ms()
        total = delays["total"]["p50"]
        message = "nothing measured yet" if total is None else f"median delay {total:.1f} ms"
        if total is not None and not meter.estimated:
            message += " up to the PD controller; from there to the effect it is unestimated"
        offset_ms = round(meter.clock_offset_s * 1e3, 3)
        return Status(message, values={"delay_ms": delays, "policy_clock_offset_ms": offset_ms})


def _rows(values: list[float], required: list[bool]) -> list[list[float]]:
    """Those that have every required column; the others may be NaN."""
    width = len(required)
    table = np.array(values[: len(values) // width * width]).reshape(-1, width)
    table[np.abs(table) > _LATEST_S] = np.nan
    rows: list[list[float]] = table[np.isfinite(table[:, required]).all(-1)].tolist()
    return rows
