"""The ground under each foot, from where the feet stand and how hard they push."""

import numpy as np

from ferris_bridge.core import Array, Legs, Sensors, rotations
from ferris_bridge.core.estimator import FULL_LOAD
from ferris_bridge.core.ground_plane import GroundPlane
from ferris_bridge.core.height_anchor import Footing
from ferris_bridge.forecast.model import Rollout
from ferris_bridge.sim.model import RobotModel

_PLANTED_LOAD = 0.08  # of the robot's weight
_SOFTENING = 0.7  # a foot sinks with this power of its load
_GRAZING_M = 0.005


class Footholds:
    """A plane for each foot of a batch of robots. `depth_m` is how far a standing one's sink."""

    def __init__(self, model: RobotModel, legs: Legs, depth_m: float, count: int) -> None:
        self._legs = legs
        self._depth_m = depth_m
        self._standing_load = min(1.0 / len(legs.feet), FULL_LOAD)
        self._plane = GroundPlane(count)
        self._floor_m = np.full(count, -model.stand_height)
        # A flat foot's balls may differ in size, and so in height.
        stand = model.robot.stand_pose[None]
        self._ball_heights_m = None if legs.soles is None else legs.balls(stand)[..., 2]

    @property
    def gradient(self) -> Array:
        return self._plane.gradient

    def update(
        self, sensors: Sensors, footing: Footing, velocity: Array, rollout: Rollout, dt: float
    ) -> Array:
        """Each plane's height under the base, and against that. `rollout` starts at `sensors`.

        A planted foot is as deep in its plane as its load presses it. Any other has the planted
        ones' plane, unless it is already below that.
        """
        planted = footing.load > _PLANTED_LOAD
        if self._ball_heights_m is None:
            self._plane.update(footing.soles, planted, dt)
        else:  # a sole that bears the robot alone lies flat
            balls = self._legs.balls(sensors.position)
            balls = rotations.rotate(sensors.orientation[:, None, None], balls)
            balls[..., 2] -= self._ball_heights_m
            alone = planted & (planted.sum(-1, keepdims=True) == 1)
            self._plane.update(
                balls.reshape(len(balls), -1, 3), alone.repeat(balls.shape[2], -1), dt
            )
        touching_m = rollout.sole_heights_m(self.gradient)
        pressed_m = touching_m + self._depth_m * (footing.load / self._standing_load) ** _SOFTENING
        weights = footing.load * planted
        mean_m = (pressed_m * weights).sum(-1) / np.maximum(weights.sum(-1), 1e-9)
        rising_mps = velocity[:, 2] - (velocity[:, :2] * self.gradient).sum(-1)
        self._floor_m = np.where(planted.any(-1), mean_m, self._floor_m - dt * rising_mps)
        self._floor_m = np.minimum(self._floor_m, touching_m.max(-1) + self._depth_m)
        in_swing_m = np.minimum(self._floor_m[:, None], touching_m + _GRAZING_M)
        return np.where(planted, pressed_m, in_swing_m)
