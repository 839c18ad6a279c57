"""A gait: when each foot swings, and how high."""

from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, Indices, InputError, schema, suggest
from ferris_bridge.diffsim.tracing import Scalar, Tensor
from ferris_bridge.sim.model import RobotModel

# The offsets of the left and the right foot, the front pair first.
_NAMED = {
    "alternate": (0.0, 0.5),
    "hop": (0.0, 0.0),
    "trot": (0.0, 0.5, 0.5, 0.0),
    "pace": (0.0, 0.5, 0.0, 0.5),
    "bound": (0.0, 0.0, 0.5, 0.5),
    "pronk": (0.0, 0.0, 0.0, 0.0),
    "crawl": (0.0, 0.5, 0.25, 0.75),
}
_LONGEST_STRIDE = 2.6  # in standing heights


@dataclass(frozen=True)
class Gait:
    period_s: float
    offsets: Array
    stance_share: float
    swing_height_m: float
    body_height_m: float
    step_above_mps: float | None

    def wave(self, time_s: Scalar) -> Tensor:
        """For each foot, half a sine above zero during its swing, and below during its stance."""
        phase = time_s / self.period_s + self.offsets
        if self.stance_share != 0.5:
            swing_share = 1.0 - self.stance_share
            phase = np.interp(phase % 1.0, [0.0, swing_share, 1.0], [0.0, 0.5, 1.0])
        return np.sin(2 * np.pi * phase)

    def mirror_shift_s(self, opposite: Indices) -> float | None:
        """The time after which each foot does what its `opposite` did; None if there is none."""
        for share in 0.0, 0.5:
            apart = self.offsets[opposite] - self.offsets - share
            if np.allclose(apart, apart.round(), atol=1e-3):
                return share * self.period_s
        return None


def natural_period_s(
    model: RobotModel, top_speed_mps: float, rate_hz: float, slower: float
) -> float:
    """Scales as a pendulum of the leg's length does, unless a stride would then be too long.

    Each half is a whole number of steps.
    """
    pendulum_s = 2.4 * slower * np.sqrt(model.stand_height / 9.81)
    period_s = min(pendulum_s, _LONGEST_STRIDE * model.stand_height / max(top_speed_mps, 1e-3))
    return max(round(period_s * rate_hz / 2), 4) * 2 / rate_hz


def parse_offsets(value: object, model: RobotModel) -> list[float]:
    """In the order of the robot's `feet`, from such a list or a gait's name."""
    feet = model.robot.feet
    wanted = f"a number from 0 to 1 for each of {', '.join(feet)}"
    if isinstance(value, list | tuple) and len(value) == len(feet):
        return [schema.number(offset, 0.0, 1.0) for offset in value]
    known = [name for name, offsets in _NAMED.items() if len(offsets) == len(feet)]
    if not (isinstance(value, str) and known):
        raise InputError(f"expected {wanted}; found {value!r:.60}")
    if value not in known:
        raise InputError(f"no gait {value!r} on {len(feet)} feet; {suggest(value, known)}")
    places = model.sole_middles(model.posed(model.robot.stand_pose))
    behind, right = (places - places.mean(0))[:, :2].T < 0
    return np.take(_NAMED[value], right + 2 * behind * (len(feet) == 4)).tolist()
