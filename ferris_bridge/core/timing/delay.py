"""Where the time goes between a measurement and the effect of the command that answers it."""

import math
import statistics
from collections import deque
from typing import Any

from ferris_bridge.core.timing.statistics import Durations, Gaps

SEGMENTS = ("sensor", "inference", "action", "total")
PARTS = ("sensor_processing", "sensor_transmission", "action_transmission", "effect")
CAMERA_SEGMENTS = ("camera", "camera_processing", "camera_total")
_PATIENCE_S = 2.0  # reports come in batches
_MOST_PENDING = 4000


class DelayMeter:
    """Joins the policy's, the shield's and the PD controller's reports by the state's stamp.

    The policy's times may be on another clock; the total uses none of them.
    """

    def __init__(self) -> None:
        self._spans = {name: Durations() for name in (*SEGMENTS, *PARTS, "stamped")}
        self._camera_spans, self._frames = {name: Durations() for name in CAMERA_SEGMENTS}, Gaps()
        self._pending: dict[float, dict[str, tuple[float, ...]]] = {}
        self._clock = ClockOffset()
        self._states, self._steps = Gaps(), Gaps()
        self._pickups_s: deque[float] = deque(maxlen=51)
        self._effect_s = math.nan
        self._first_stamp, self._lost = math.inf, 0

    def state(self, stamp: float) -> None:
        """A joint state has reached the PD controller."""
        self._states.add(stamp)

    def inferred(self, stamp: float, released: float, taken: float, published: float) -> None:
        """The backend `released` the state (NaN if unknown); the policy answered it."""
        self._steps.add(taken)
        self._note(stamp, "policy", released, taken, published)

    def shielded(self, stamp: float, received: float, sent: float, effect_s: float) -> None:
        """`effect_s` is the shield's estimate of the time from `sent` to the effect, or NaN."""
        self._note(stamp, "shield", received, sent, effect_s)

    def applied(self, stamp: float, at: float) -> None:
        """The first command towards those targets went out `at`."""
        self._note(stamp, "pd", at)

    def sighted(self, taken: float, received: float, used: float) -> None:
        """A camera's frame has reached the graph, and then a step of the policy."""
        self._frames.add(taken)
        spans = received - taken, used - received, used - taken
        for durations, span in zip(self._camera_spans.values(), spans, strict=True):
            durations.add(max(span, 0.0))

    def interrupt(self) -> None:
        """Reports are left out on purpose, so what is missing next is no loss."""
        self._pending, self._first_stamp = {}, math.inf
        self._states.interrupt()
        self._steps.interrupt()
        self._frames.interrupt()

    @property
    def estimated(self) -> bool:
        return self._spans["effect"].count > 0

    @property
    def clock_offset_s(self) -> float:
        """By how much the policy's clock is ahead."""
        return self._clock.seconds

    def summary_ms(self) -> dict[str, dict[str, Any]]:
        """While the effect is unestimated, `action` and `total` end at the PD controller."""
        spans, joined = self._spans, self._spans["stamped"].count
        if not self.estimated:
            spans = spans | {"action": spans["action_transmission"], "total": spans["stamped"]}
        states, steps = self._states.loss(), self._steps.loss()
        targets = self._lost / (self._lost + joined) if joined else None
        losses = {
            "sensor": states,
            "sensor_transmission": states,
            "inference": steps,
            "action": targets,
            "action_transmission": targets,
            "total": None if targets is None else 1 - (1 - targets) * (1 - (steps or 0.0)),
        }
        summary: dict[str, dict[str, Any]] = {}
        for name in (*SEGMENTS, *PARTS):
            loss = losses.get(name)
            summary[name] = spans[name].summary_ms() | {"loss": loss and round(loss, 4)}
        for name in ("action", "total", "effect"):
            summary[name]["effect"] = "estimated" if self.estimated else "unestimated"
        for name, durations in self._camera_spans.items():
            if durations.count:
                loss = self._frames.loss() if name == "camera_total" else None
                summary[name] = durations.summary_ms() | {"loss": loss and round(loss, 4)}
        return summary

    def _note(self, stamp: float, stage: str, *times: float) -> None:
        pending = self._pending
        reports = pending.setdefault(stamp, {})
        reports.setdefault(stage, times)
        if len(reports) == 3:
            self._join(stamp, pending.pop(stamp))
        while pending:
            oldest = next(iter(pending))
            if abs(stamp - oldest) < _PATIENCE_S and len(pending) <= _MOST_PENDING:
                break
            reports = pending.pop(oldest)
            self._lost += "policy" in reports and "pd" not in reports and oldest > self._first_stamp

    def _join(self, stamp: float, reports: dict[str, tuple[float, ...]]) -> None:
        released, taken, published = reports["policy"]
        (received, sent, effect_s), (applied,) = reports["shield"], reports["pd"]
        self._first_stamp = min(self._first_stamp, stamp)
        self._clock.add(taken - (stamp if math.isnan(released) else released), received - published)
        taken, published = taken - self._clock.seconds, published - self._clock.seconds
        self._pickups_s.append(applied - sent)
        if math.isfinite(effect_s):
            self._effect_s = max(effect_s - statistics.median(self._pickups_s), 0.0)
        spans = {
            "sensor_processing": released - stamp,
            "sensor_transmission": taken - released,
            "sensor": taken - stamp,
            "inference": published - taken,
            "action_transmission": applied - published,
            "effect": self._effect_s,
            "action": applied - published + self._effect_s,
            "stamped": applied - stamp,
            "total": applied - stamp + self._effect_s,
        }
        for name, span in spans.items():
            if math.isfinite(span):
                self._spans[name].add(max(span, 0.0))


_WINDOW = 100


class ClockOffset:
    """Estimates by how much another host's clock is ahead.

    No message arrives before it was sent, which bounds the offset from both sides.
    """

    def __init__(self) -> None:
        self._out: deque[float] = deque(maxlen=_WINDOW)
        self._back: deque[float] = deque(maxlen=_WINDOW)
        self.seconds = 0.0
        """Zero while one clock can explain the times; else as if both ways were equally fast."""

    def add(self, out_s: float, back_s: float) -> None:
        """Each way's arrival minus its departure, as the two clocks gave them."""
        if self._out and min(out_s + min(self._back), back_s + min(self._out)) < 0:
            self._out.clear()  # a clock has been set
            self._back.clear()
        self._out.append(out_s)
        self._back.append(back_s)
        low, high = -min(self._back), min(self._out)
        self.seconds = 0.0 if low <= 0.0 <= high else (low + high) / 2
