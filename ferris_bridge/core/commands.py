"""The velocity command in force, among several sources."""

import numpy as np

from ferris_bridge.core.arrays import Array


class CommandArbiter:
    """The first of `sources` that has spoken within the time-out wins; silence means zero."""

    def __init__(self, sources: tuple[str, ...], timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._latest = {source: (-np.inf, np.zeros(3)) for source in sources}

    def offer(self, source: str, now: float, vx: float, vy: float, wz: float) -> None:
        """A command that is not finite counts as a stop."""
        command = np.array([vx, vy, wz], dtype=float)
        self._latest[source] = now, command if np.isfinite(command).all() else np.zeros(3)

    def command(self, now: float) -> Array:
        fresh = (value for at, value in self._latest.values() if now - at <= self._timeout_s)
        return next(fresh, np.zeros(3))

    def newest(self) -> tuple[float, Array]:
        """When any source last spoke, and what it said."""
        return max(self._latest.values(), key=lambda entry: entry[0])
