"""The task `walk` on four feet: a trot that lands softly, spends little and takes shoves."""

from typing import Any

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.tasks.walk import USUAL_SPEED_MPS, Walk

_WEIGHTS = {
    "velocity": 0.0,
    "soft_velocity": 1.0,
    "foot_height": 0.0,
    "soft_foot_height": 25.0,
    "touchdown": 0.45,
    "power": 0.9,
    "sag": 150.0,
}
_TOP_SPEED_MPS = 2.1
_SHOVES_MPS = (1.6, 2.7)
_FULL_SIZE_M = 0.3  # the standing height from which a robot gets those
_SLOWED_SHARE = 0.4  # of the commands beyond the usual speed
_FULL_STICK_SHARE = 0.15  # of the commands


class QuadrupedWalk(Walk):
    fall_cost = 120.0
    swing_height = 0.18

    @classmethod
    def defaults(cls, model: RobotModel | None = None) -> dict[str, Any]:
        walk = super().defaults()
        # The speeds of like gaits grow as the root of the legs' length.
        share = min(model.stand_height / _FULL_SIZE_M, 1.0) ** 0.5 if model else 1.0
        top_speed_mps = max(round(share * _TOP_SPEED_MPS, 1), USUAL_SPEED_MPS)
        # To catch a push while it stands it must step, and so needs a clock that never stops.
        steady_clock = {"steady_clock": {"term": "gait_clock"}}
        return walk | {
            "commands": walk["commands"] | {"vx": [-USUAL_SPEED_MPS, top_speed_mps]},
            "gait": walk["gait"] | {"step_above_mps": 0.25},
            "observations": walk["observations"] | steady_clock,
            "costs": walk["costs"] | _WEIGHTS,
            "shoves": {
                "mps": [round(share * mps, 1) for mps in _SHOVES_MPS],
                "from_any_side": True,
                "at_rest_share": 0.5,
            },
        }

    def draw_commands(self, count: int, rng: np.random.Generator) -> Array:
        """More are of the usual speeds, and more at the ranges' ends, as from a gamepad."""
        rows = super().draw_commands(count, rng)
        velocity = rows[:, :3]
        low = self.commands.low[:3]
        high = self.commands.high[:3]
        slowed = (rng.random(count) < _SLOWED_SHARE) & (velocity[:, 0] > USUAL_SPEED_MPS)
        velocity[slowed, 0] = rng.uniform(low[0], USUAL_SPEED_MPS, slowed.sum())
        full = rng.random(count) < _FULL_STICK_SHARE
        velocity[full] = np.select([velocity[full] > 0, velocity[full] < 0], [high, low])
        return rows
