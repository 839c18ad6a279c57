"""The performance monitor, for a batch of robots."""

from collections import deque
from typing import Any

import numpy as np

from ferris_bridge.core.arrays import Indices, Mask
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy_io import PolicyIO
from ferris_bridge.core.robot import Robot
from ferris_bridge.importers import robot_legs
from ferris_bridge.monitor.baseline import FIGURES, Baseline, Totals
from ferris_bridge.monitor.detector import Detector, Trigger
from ferris_bridge.monitor.gauge import BLOCK_S, Block, Gauge
from ferris_bridge.monitor.readings import Readings, by_operator

NO_FIGURES = dict.fromkeys([*FIGURES, "success_rate", "deviation", "deviations"])
_BACKLOG = 480  # blocks
_MEMORY_S = 4.0
_STRETCH = 40  # blocks; as long as an episode of `ferris eval`
_SLOWED_FOR_S = 3.0  # the shield holds even a moment's slowing for 2 s
_QUIET_S = 8.0


def gauge_for(robot: Robot, source: PolicySource) -> Gauge:
    io = PolicyIO(source.contract, robot)
    return Gauge(robot, robot_legs(robot) if robot.feet else None, io.gains, io.period_s)


class Monitor:
    """Give it every step of the policy, singly or many at once, and it gives the triggers.

    Until it has a baseline it keeps the last two minutes, and judges them when it gets one.
    """

    def __init__(
        self, robot: Robot, source: PolicySource, baseline: Baseline | None = None, count: int = 1
    ) -> None:
        self._gauge, self._count = gauge_for(robot, source), count
        self._detector: Detector | None = None
        self._backlog: deque[tuple[Block, Mask]] = deque(maxlen=_BACKLOG)
        self._totals = Totals(np.zeros((3, 2, count)), 1.0 - BLOCK_S / _MEMORY_S)
        self._retuned, self._walking, self._slow_told = np.zeros((3, count), bool)
        self._blocks, self._stretches, self._failures = np.zeros((3, count), int)
        self._slowed_at, self._triggered_at = np.full(count, np.inf), np.full(count, -np.inf)
        self.baseline: Baseline | None = None
        if baseline:
            self.use(baseline)

    def use(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self._detector = Detector(baseline, self._gauge.signs, self._count)

    def update(self, readings: Readings) -> list[Trigger]:
        for block in self._gauge.update(readings):
            self._totals.add(block)
            self._blocks += block.walking
            self._stretches += self._blocks == _STRETCH
            self._blocks %= _STRETCH
            self._backlog.append((block, self._retuned))
            self._retuned = np.zeros(self._count, bool)
        triggers = []
        while self._detector and self._backlog:
            block, retuned = self._backlog.popleft()
            self._detector.reanchor(retuned)
            triggers += self._detector.update(block)
        for trigger in triggers:
            self._triggered_at[trigger.robot] = trigger.at_s
        return triggers

    def reanchor(self, robots: Mask | Indices | int | slice = slice(None)) -> None:
        """The gait changes on purpose; call it for as long as it does.

        Weight, balance and delay stay watched. The other signs take their next 4 s as the norm.
        """
        self._retuned[robots] = True

    def interrupt(self) -> None:
        """Steps were lost, so the next readings do not follow on from the last."""
        self._gauge.interrupt()

    def slowed(self, now: float, reason: str | None, robot: int = 0) -> list[Trigger]:
        """Call it often, with why the shield slows the walking robot, or None if it does not."""
        if reason is None:
            self._slowed_at[robot], self._slow_told[robot] = np.inf, False
            return []
        began = self._slowed_at[robot] = min(self._slowed_at[robot], now)
        if self._slow_told[robot] or now - began < _SLOWED_FOR_S:
            return []
        self._slow_told[robot] = True
        if now - self._triggered_at[robot] < _QUIET_S:  # the same change, seen twice
            return []
        evidence = f"the shield has slowed the robot for {now - began:.0f} s: {reason}"
        return [Trigger(robot, now, float(began), "safety", evidence)]

    def faulted(self, now: float, reason: str, robot: int = 0) -> list[Trigger]:
        """Call it once for a fault that ends a walk. An operator's stop is no failure."""
        if by_operator(reason):
            return []
        self._stretches[robot] += 1
        self._failures[robot] += 1
        self._blocks[robot] = 0
        return [Trigger(robot, now, now, "safety", f"the shield ended the walk: {reason}")]

    def ask(self, now: float, robot: int = 0) -> Trigger:
        """The operator's trigger."""
        figures = self.figures(robot)
        evidence = "the operator asked"
        if (error := figures["tracking_error"]) is not None:
            evidence += f"; the tracking error is {error:.2f}"
            if self.baseline and (usual := self.baseline.figures.get("tracking_error")):
                evidence += f", against {usual:.2f} over all the baseline's commands"
        return Trigger(robot, now, now, "operator", evidence)

    def figures(self, robot: int = 0) -> dict[str, Any]:
        """Of about the last 4 s of walking, but `success_rate`; None for what is not known."""
        stretches, deviations = int(self._stretches[robot]), {}
        if self._detector and self.baseline:
            named = zip(self._gauge.signs, self._detector.deviation()[robot].tolist(), strict=True)
            deviations = {s.name: round(d, 2) for s, d in named if s.name in self.baseline.signs}
        return {
            **self._totals.figures(slice(robot, robot + 1)),
            "success_rate": 1 - int(self._failures[robot]) / stretches if stretches else None,
            "deviation": max(deviations.values(), default=None),
            "deviations": deviations or None,
        }
