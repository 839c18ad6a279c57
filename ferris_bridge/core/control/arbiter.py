"""Chooses among the sources of velocity commands."""

import math
from collections.abc import Collection

import numpy as np

from ferris_bridge.core.arrays import Array

SOURCES = "joy", "teleop", "script", "cmd_vel", "camera"
"""From the highest rank to the lowest."""
AUTONOMOUS = SOURCES[2:]
"""Those that go on commanding without a person's hand on a button."""


class CommandArbiter:
    """The highest source that has spoken within the time-out wins; silence means zero.

    An autonomous source that has been overridden is paused until `resume`. Otherwise the robot
    would set off when its operator lets go.
    """

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._latest = {source: (-math.inf, np.zeros(3)) for source in SOURCES}
        self._running = {"camera"}
        """The sources that have spoken since `resume`. A camera policy needs nobody to start it."""
        self.paused: set[str] = set()

    def offer(self, source: str, now: float, vx: float, vy: float, wz: float) -> None:
        """A command that is not finite counts as a stop."""
        command = np.array([vx, vy, wz], dtype=float)
        self._latest[source] = now, command if np.isfinite(command).all() else np.zeros(3)
        self._pause_overridden(now)

    def resume(self, now: float) -> None:
        """Lets the autonomous sources drive again, except those that are still overridden."""
        self._running = {"camera"}
        self.paused = set()
        self._pause_overridden(now)

    def speaking(self, now: float) -> list[str]:
        """The sources that have spoken within the time-out, the highest first."""
        return [source for source, (at, _) in self._latest.items() if now - at <= self._timeout_s]

    def command(self, now: float, paused: Collection[str] = ()) -> Array:
        """`paused` is the shield's word, since only the shield hears an operator resume."""
        heeded = (self._latest[source][1] for source in self.speaking(now) if source not in paused)
        return next(heeded, np.zeros(3))

    def newest(self) -> tuple[float, Array]:
        """When any source last spoke, and what it said."""
        return max(self._latest.values(), key=lambda entry: entry[0])

    def _pause_overridden(self, now: float) -> None:
        if speaking := self.speaking(now):
            self._running.update(speaking)
            lower = SOURCES[SOURCES.index(speaking[0]) + 1 :]
            self.paused |= self._running.intersection(lower, AUTONOMOUS)
