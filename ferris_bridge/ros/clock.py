"""A node's time: the machine's own, or a simulator's on `/clock`."""

import time
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from rosgraph_msgs import msg

from ferris_bridge.ros import topics
from ferris_bridge.ros.transport import Inbox, Transport
from ferris_bridge.runtime import wire

CLOCK = topics.Topic("/clock", msg.Clock, topics.RELIABLE)
"""From `sim` in lockstep, or from another simulator: the time for `use_sim_time`."""
Wait = Callable[[float], None]
IDLE_S = 0.1
_OLDEST_S = 0.02
_READINGS = 4096
_SLACK_NS = 1000  # so that rounding does not put a wake-up off to the next tick


class ClockStoppedError(Exception):
    """Simulated time stands still, and `on_idle` has given up waiting for it."""


class Clock:
    """The machine's clocks. `now` is monotonic and for time-outs; stamps are for messages."""

    simulated = False
    now: Callable[[], float] = staticmethod(time.monotonic)
    stamp_ns: Callable[[], int] = staticmethod(time.time_ns)

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.on_idle: Callable[[float], None] = lambda still_s: None
        """Called every `IDLE_S` while simulated time stands still, with how long it has."""
        self.awaited: list[str] = []
        """For whom it does, where this clock can tell."""

    def stamp_s(self) -> float:
        return self.stamp_ns() * 1e-9

    def waiter(self, inboxes: Sequence[Inbox] = ()) -> Wait:
        """As `Transport.waiter`, in this clock's seconds. With inboxes it may return early."""
        return self._transport.waiter(inboxes)

    def stamp_of(self, wall_ns: int) -> int:
        """A time that DDS has noted of the newest message on a topic, as a stamp."""
        return wall_ns

    def arrived_at(self, wall_ns: int, now: float) -> float:
        """The same as a `now`. The bounds keep a step of the wall clock from faking a time-out."""
        return now - min(max((time.time_ns() - wall_ns) * 1e-9, 0.0), _OLDEST_S)

    def time_of(self, wall_ns: int) -> float:
        """Any time of the wall clock as a `now`, keeping their order."""
        return time.monotonic() - (time.time_ns() - wall_ns) * 1e-9

    def close(self) -> None:
        """Nobody is to wait for this node any more."""


class SimulatedClock(Clock):
    """Time that others set. It changes only within a wait, and `now` never goes back."""

    simulated = True

    def __init__(self, transport: Transport) -> None:
        super().__init__(transport)
        for unread in [s for s in transport.node.subscriptions if s.topic_name == CLOCK.name]:
            transport.node.destroy_subscription(unread)  # rclpy's own, which needs an executor
        self._stamp_ns = self._now_ns = 0
        self.now, self.stamp_ns = lambda: self._now_ns * 1e-9, lambda: self._stamp_ns
        self._readings = deque([(time.time_ns(), 0)], maxlen=_READINGS)
        self._moved_at = self._idled_at = time.monotonic()

    def stamp_of(self, wall_ns: int) -> int:
        return self._stamp_ns

    def arrived_at(self, wall_ns: int, now: float) -> float:
        return now

    def time_of(self, wall_ns: int) -> float:
        readings = np.array([*self._readings, (time.time_ns(), self._now_ns + _SLACK_NS)])
        return (
            float(np.interp(wall_ns - readings[0, 0], *(readings - (readings[0, 0], 0)).T)) * 1e-9
        )

    def _set(self, stamp_ns: int) -> None:
        if stamp_ns != self._stamp_ns:
            self._now_ns += max(stamp_ns - self._stamp_ns, 0) if self._stamp_ns else 0
            self._stamp_ns, self._moved_at = stamp_ns, time.monotonic()
            self._readings.append((time.time_ns(), self._now_ns))

    def _deadline_ns(self, seconds: float) -> int:
        return self._now_ns + round(max(seconds, 0.0) * 1e9) - _SLACK_NS

    def _idle(self) -> bool:
        """Calls `on_idle` if that is due, and tells whether it was."""
        now = time.monotonic()
        if due := now - max(self._moved_at, self._idled_at) >= IDLE_S:
            self._idled_at = now
            self.on_idle(now - self._moved_at)
        return due


class TopicClock(SimulatedClock):
    """Follows `/clock`, whose publisher waits for nobody."""

    def __init__(self, transport: Transport) -> None:
        super().__init__(transport)
        self._inbox, self.awaited = transport.inbox(CLOCK, raw=True), [CLOCK.name]

    def waiter(self, inboxes: Sequence[Inbox] = ()) -> Wait:
        block = self._transport.waiter([self._inbox, *inboxes])

        def wait(seconds: float) -> None:
            deadline_ns = self._deadline_ns(seconds)
            while True:
                block(IDLE_S * (seconds > 0))
                if (data := self._inbox.take()) is not None:
                    self._set(wire.stamp_ns(data))
                self._idle()
                if inboxes or self._now_ns >= deadline_ns:
                    return

        return wait
