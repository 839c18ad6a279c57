"""The time-out that each stage keeps on the one before it."""

import math
from collections.abc import Callable


class Watchdog:
    """Permits output only while fed. Starving while armed is a fault, which stays until `reset`."""

    def __init__(
        self, source: str, timeout_s: float, on_fault: Callable[[], None] | None = None
    ) -> None:
        self._source, self._timeout_s, self._on_fault = source, timeout_s, on_fault
        self._deadline = -math.inf
        self._armed = False
        self.fault: str | None = None

    def feed(self, now: float) -> None:
        self._armed, self._deadline = True, now + self._timeout_s

    def disarm(self) -> None:
        """The stage before has asked for damping, so its silence would do no harm."""
        self._armed = False

    def trip(self, reason: str) -> None:
        if self.fault is None:
            self.fault = reason
            if self._on_fault:
                self._on_fault()

    def permits(self, now: float) -> bool:
        if self._armed and now > self._deadline:
            self.trip(f"no {self._source} for {self._timeout_s * 1e3:.0f} ms")
        return self._armed and self.fault is None

    def reset(self) -> None:
        self._armed, self.fault = False, None
