"""Runs a policy in step with the shield's mode."""

import numpy as np

from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.safety import Safety
from ferris_bridge.core.signals import Sensors


class Pilot:
    """Outside `walk`, every step is the policy's first, so the shield sees what it would do.

    After `walk` the policy goes on with a command of zero while the shield lets it halt.
    """

    def __init__(self, policy: Policy, safety: Safety) -> None:
        self.policy = policy
        self._halt_s = safety.stop_s + safety.blend_s / 2
        self._walked_at = np.full(len(policy.io.steps), -np.inf)
        self._walking = np.zeros(len(policy.io.steps), bool)

    def step(
        self,
        now: float,
        mode: Indices,
        sensors: Sensors,
        command: Array,
        privileged: Array | None = None,
    ) -> Array:
        walking = mode == Mode.WALK
        self._walked_at[walking] = now
        idle = (now - self._walked_at > self._halt_s) | (walking & ~self._walking)
        self._walking = walking
        if idle.any():
            self.policy.reset(idle)
        with np.errstate(invalid="ignore", over="ignore"):  # the shield reports what is not finite
            return self.policy.step(sensors, command * walking[:, None], privileged)
