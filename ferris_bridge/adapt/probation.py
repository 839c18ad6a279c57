"""How well the real robot follows its commands, before a take-over and after it."""

from collections import deque

import numpy as np

from ferris_bridge.adapt.trials import tracking_error
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.legs import Legs
from ferris_bridge.core.signals import Sensors
from ferris_bridge.sim.evaluate import WINDOW_S

PROBATION_S = 10.0
"""Of steady walking."""
_SETTLE_S, _SAME_COMMAND, _MOVING = 1.0, 0.15, 0.1
_KEPT_WINDOWS, _FEWEST_WINDOWS = 60, 4
# The estimate of the velocity has an error of its own, so smaller differences tell nothing.
_WORSE, _MARGIN, _STANDARD_ERRORS = 1.15, 0.02, 2.0
_LEAST_CREDIBLE = 0.03  # an estimated error below this is the estimator's luck


class Scorecard:
    """Tracking errors of half-second windows, by the state estimator, while the command holds."""

    def __init__(self, legs: Legs, period_s: float) -> None:
        self._estimator, self._period_s = StateEstimator(legs), period_s
        self._window: list[Array] = []
        self._held, self._held_s = np.zeros(3), 0.0
        self.errors: deque[float] = deque(maxlen=_KEPT_WINDOWS)
        self.moved_s = 0.0

    def add(self, sensors: Sensors, command: Array, walking: bool) -> None:
        """One step of the policy; `sensors` is a batch of one."""
        linear = self._estimator.update(sensors, self._period_s)[0]
        moving = walking and np.abs(command).max() > _MOVING and bool(self._estimator.valid[0])
        self.moved_s += self._period_s * moving
        self._held_s += self._period_s
        self._held += (command - self._held) * self._period_s / _SETTLE_S  # a stick is never still
        if not moving or np.abs(command - self._held).max() > _SAME_COMMAND:
            self._held, self._held_s, self._window = command.copy(), 0.0, []
        elif self._held_s > _SETTLE_S:
            self._window.append(np.append(linear[:2], sensors.angular_velocity[0, 2]) - command)
            if len(self._window) >= round(WINDOW_S / self._period_s):
                self.errors.append(float(tracking_error(np.mean(self._window, 0)[None])))
                self._window = []

    def restart(self) -> list[float]:
        """Returns the errors so far."""
        errors, self.moved_s = list(self.errors), 0.0
        self.errors.clear()
        return errors


def complaint(before: list[float], after: list[float]) -> str | None:
    """What is wrong with a tuning on probation, as soon as that is clear."""
    if min(len(before), len(after)) < _FEWEST_WINDOWS:
        return None
    old, new = float(np.mean(before)), float(np.mean(after))
    # Windows of one command are alike, so early on only a gross difference counts.
    doubt = _STANDARD_ERRORS * old / np.sqrt(len(after)) * (not is_over(after))
    if new > _WORSE * max(old, _LEAST_CREDIBLE) + _MARGIN + doubt:
        return f"the tracking error rose from {old:.3f} to {new:.3f}"
    return None


def is_over(after: list[float]) -> bool:
    return len(after) * WINDOW_S >= PROBATION_S
