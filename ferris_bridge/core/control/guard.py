"""The decisions of a driver's guard, which sends damping when the driver is killed or frozen."""

import math
from collections.abc import Callable
from enum import Enum, auto

from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.control.stalls import StallWatch
from ferris_bridge.core.faults import Code, Fault

SINK_S = 2.0
"""For a standing robot to sink under damping; a CAN drive's own time-out would then drop it."""
WAKE_S = 0.02
_BEAT_S = 0.01
_SILENT_S = 1.0


class Reply(Enum):
    """What the guard has said since the driver's last heartbeat."""

    NOTHING = auto()
    ALIVE = auto()
    DAMPED = auto()
    """It has stepped in."""
    ENDED = auto()


class GuardMonitor:
    """The driver's end: it sends heartbeats, and notices a guard that is gone or has stepped in.

    `exchange` sends one, saying whether the driver holds the link.
    """

    def __init__(self, timeout_s: float, exchange: Callable[[bool], Reply]) -> None:
        self._timeout_s, self._exchange = timeout_s, exchange
        self._beat_at = self._unanswered_s = 0.0
        self._holding = False
        self.ready = False
        self.problem: Fault | None = None

    def beat(self, now: float, holding: bool) -> Fault | None:
        """Call it on every tick. Tells if the driver was away so long that the guard stepped in."""
        gap_s = now - self._beat_at
        if gap_s < _BEAT_S and holding == self._holding:
            return None
        self._beat_at, self._holding = now, holding
        self._unanswered_s += min(gap_s, 2 * _BEAT_S)
        reply = self._exchange(holding)
        if reply in (Reply.ALIVE, Reply.DAMPED):
            self.ready, self._unanswered_s = True, 0.0
        self.problem = None
        if reply is Reply.ENDED:
            self.problem = Fault(Code.GUARD_ENDED)
        elif self.ready and self._unanswered_s > max(_SILENT_S, self._timeout_s):
            self.problem = Fault(Code.GUARD_SILENT)
        if reply is Reply.DAMPED:
            return Fault(Code.DRIVER_STALLED, value=gap_s, limit=self._timeout_s)
        return None


class GuardStage:
    """The guard's end: when a damping frame is due. `period_s` is the time between two.

    Ask `damping_due` at `damp_at`, and at least every `WAKE_S`.
    """

    def __init__(self, safety: Safety, period_s: float) -> None:
        self._timeout_s, self._period_s = safety.timeout_s, period_s
        self._stalls = StallWatch(safety)
        self.stepped_in = False
        """Since the last heartbeat."""
        self.damp_at = math.inf
        """Infinite while the drives are not the driver's, and so not ours to damp."""
        self._exit_at = math.inf

    def on_heartbeat(self, now: float, holding: bool) -> None:
        self.damp_at = now + self._timeout_s if holding else math.inf
        self.stepped_in = False

    def on_driver_ended(self, now: float) -> None:
        holding = math.isfinite(self.damp_at)
        self.damp_at, self._exit_at = (now, now + SINK_S) if holding else (math.inf, now)

    def damping_due(self, now: float) -> bool:
        """A driver that has stalled together with the guard is given time to resume."""
        self._stalls.wake(now)
        patient = math.isinf(self._exit_at) and not self.stepped_in
        if due := now >= self.damp_at + patient * self._stalls.grace_s(now):
            self.damp_at = now + self._period_s
            self.stepped_in = True
        return due

    def finished(self, now: float) -> bool:
        return now >= self._exit_at
