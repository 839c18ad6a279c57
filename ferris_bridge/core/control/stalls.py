"""Stalls of the computer, which its processes forgive one another."""

import math

from ferris_bridge.core.config.safety import Safety

_STALL_S = 0.04  # longer than any control process sleeps


class StallWatch:
    """Notices that its own process has stood still. Then the others most likely have too.

    A process that ran on forgives nothing, so one that freezes alone is timed out as usual.
    """

    def __init__(self, safety: Safety) -> None:
        self._timeout_s = safety.timeout_s
        self._ride_through_s = safety.ride_through_s
        self._awake_at = math.inf
        self._resumed_at = -math.inf

    def wake(self, now: float) -> float:
        """Call it at least every 30 ms. Returns the time since the last call."""
        gap_s = now - self._awake_at
        self._awake_at = now
        if gap_s > _STALL_S:
            self._resumed_at = now
        return gap_s

    def grace_s(self, now: float) -> float:
        """By how much any deadline may be missed. The others get one time-out to be heard again."""
        return self._ride_through_s if now - self._resumed_at <= self._timeout_s else 0.0
