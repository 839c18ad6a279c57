"""The person at the hoist of a simulated robot."""

import math
from enum import Enum

import numpy as np

from ferris_bridge.core.control.modes import POWERED_MODES
from ferris_bridge.sim.hoist import Rope
from ferris_bridge.sim.simulator import Simulator

_ROBOT = np.array([0])
_LOWERING_S = 0.6  # so that the feet are down when the pose has been taken


class RopeState(Enum):
    """What an operator would see of the rope."""

    RAISED = "raised"
    LOWERING = "lowering"
    TAUT = "taut"
    """The feet stand, and the rope keeps the robot upright."""
    SLACKENING = "slackening"
    SLACK = "slack"
    TIGHTENING = "tightening"


class Attendant:
    """Lowers the robot as it takes its pose, and otherwise waits for `release` and `hoist`."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._hoist = simulator, simulator.physics.hoist
        self._safety = simulator.robot.safety
        self._mode, self._since_s, self._lower_at_s = "", 0.0, math.inf
        self._hoist_asked = False

    def on_mode(self, mode: str) -> None:
        now, limp = self._simulator.time_s, self._mode not in POWERED_MODES
        if mode == "stand" and limp:
            self._lower_at_s, self._hoist_asked = now + self._safety.stand_s - _LOWERING_S, False
        elif mode not in ("stand", "walk"):
            self._lower_at_s = math.inf
        if mode != self._mode:
            self._mode, self._since_s = mode, now

    def release(self) -> None:
        self._lower_at_s, self._hoist_asked = math.inf, False
        self._move(Rope.SLACK)

    def hoist(self) -> None:
        self._lower_at_s, self._hoist_asked = math.inf, True

    def step(self) -> None:
        now = self._simulator.time_s
        if now >= self._lower_at_s and self.hangs():
            self._lower_at_s = math.inf
            self._move(Rope.LOWERED)
        elif self._hoist_asked and self._mode != "sit":
            self._move(Rope.RAISED)
        elif self._hoist_asked and not self.hangs() and now >= self._since_s + self._safety.stop_s:
            self._move(Rope.LOWERED)  # a policy whose feet have left the ground thrashes

    def hangs(self) -> bool:
        """Whether the robot would stay up if it were damped. A fixed base does."""
        return self._hoist is None or bool(self._hoist.holds()[0])

    def rope(self) -> RopeState:
        if (hoist := self._hoist) is None:
            return RopeState.TAUT
        asked = hoist.asked[0]
        if asked == Rope.RAISED:
            return RopeState.TIGHTENING if hoist.moving else RopeState.RAISED
        if asked == Rope.LOWERED and self.hangs():
            lowering = hoist.moving and not self._hoist_asked
            return RopeState.LOWERING if lowering else RopeState.TAUT
        if asked == Rope.LOWERED or self._hoist_asked:
            return RopeState.TIGHTENING
        return RopeState.SLACKENING if asked == Rope.SLACK else RopeState.SLACK

    def _move(self, rope: Rope) -> None:
        if self._hoist and self._hoist.asked[0] != rope:
            self._simulator.hoist(_ROBOT, rope)
