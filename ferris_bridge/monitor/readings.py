"""What the monitor is given."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, Mask
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.logs.payloads.steps import Steps


@dataclass(frozen=True)
class Readings:
    """Consecutive steps of the policy. Each array is (robots, steps) or (robots, steps, width)."""

    time_s: Array
    """On any clock; triggers are dated by it."""
    walking: Mask
    command: Array
    position: Array
    velocity: Array
    effort: Array
    orientation: Array
    angular_velocity: Array
    acceleration: Array
    limited: Mask
    """Whether the shield changed the policy's targets."""
    delay_s: Array
    """The shield's measure; NaN where it is unknown."""

    def __len__(self) -> int:
        return int(self.time_s.shape[1])

    def __getitem__(self, steps: slice) -> "Readings":
        return Readings(*(values[:, steps] for values in vars(self).values()))

    @staticmethod
    def join(parts: Sequence["Readings"]) -> "Readings":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Readings(*(np.concatenate(column, 1) for column in columns))

    @staticmethod
    def of_steps(steps: Steps, time_s: Array, limited: Mask, delay_s: Array) -> "Readings":
        """One robot's, from `policy/steps`."""
        seen = steps.sensors
        imu = seen.orientation, seen.angular_velocity, seen.acceleration
        motion = seen.position, seen.velocity, seen.effort, *imu
        columns = time_s, steps.mode == Mode.WALK, steps.command, *motion, limited, delay_s
        return Readings(*(values[None] for values in columns))
