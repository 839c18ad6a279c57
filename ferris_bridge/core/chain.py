"""Whether the shield's orders get through to the drives."""

import math
from collections.abc import Iterator, Mapping

from ferris_bridge.core.trips import Concern, Response

BEAT_PERIOD_S = 0.2
_MISSED_BEATS = 5


class Chain:
    """The stages after the shield, each of which keeps saying that it hears its input and gains.

    A rise that began before they did would reach the joints midway, as one jump at full gains.
    """

    def __init__(self, stages: Mapping[str, str], timeout_s: float) -> None:
        """`stages` has each one's name, by its input, from the shield on."""
        self._stages, self._limit_s = stages, timeout_s + _MISSED_BEATS * BEAT_PERIOD_S
        self._heard_at = dict.fromkeys(stages, -math.inf)

    def hear(self, now: float, source: str) -> None:
        if source in self._heard_at:
            self._heard_at[source] = now

    def concerns(self, now: float) -> Iterator[Concern]:
        for source, name in self._stages.items():
            if now - self._heard_at[source] > self._limit_s:
                yield Concern(Response.DAMP, f"{name} does not hear {source} and joint_gains yet")
