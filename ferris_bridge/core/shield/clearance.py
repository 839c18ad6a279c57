"""The nearest velocity of the external joints at which no limb runs into another."""

import numpy as np

from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.core.linkage import Linkage, Posed
from ferris_bridge.core.robot import Robot

_SWING_RAD = 0.25  # a leg may swing so far before an arm could give way
_RESTING_SHARE = 0.75  # of a gap in the resting pose, which must be allowed
_STAND_OFF_M = 0.04  # but an arm that rests beside a leg moves away by about this
_APPROACH_S = 0.25  # what is left of a gap may close at the speed that would take this long
_LAST_SHARE = 0.5  # of the margin is to be left where the limbs are really heading
_DODGE_S = 0.1
_RETREAT_MPS = 0.5
_SLACK_MPS = 0.03
_NEAREST = 6
_SWEEPS = 3
_LEAST_LEVER_M = 0.02  # joints with less cannot open a gap, and are not asked to


class Clearance:
    """Keeps the shapes that `joints` move away from all others, by a limit on how fast gaps close.

    An arm thus slides along the body, and gives way to a leg or the other arm. `rests` are poses
    of the whole robot that must be allowed.
    """

    def __init__(self, robot: Robot, linkage: Linkage, joints: Indices, rests: Array) -> None:
        self._linkage = linkage
        self._joints = joints
        self._pairs = linkage.pairs[linkage.sides(linkage.pairs)[:, joints].any(-1)]
        swing_m = _SWING_RAD * linkage.swing_m[self._pairs].sum(-1)
        resting_m = linkage.gaps(linkage.posed(rests), self._pairs)[0].min(0)
        most_m = _RESTING_SHARE * resting_m + _STAND_OFF_M * (swing_m > 0)
        self.margins_m: Array = np.minimum(robot.safety.external_gap_m + swing_m, most_m)
        self._last_m = _LAST_SHARE * np.minimum(self.margins_m, robot.safety.external_gap_m)

    def __call__(
        self, posed: Posed, heading: Array, wanted: Array, low: Array, high: Array
    ) -> Array:
        """The velocity nearest to `wanted`. It stays from `low` to `high`, or nearer to 0.

        `heading` is how far from `posed` each of the robot's joints is about to be, as a leg swings
        or a load does.
        """
        gaps_m, rates = self._linkage.gaps(posed, self._pairs)
        dodging = (self._last_m - gaps_m - _opening(rates, heading)) / _DODGE_S
        least = np.maximum((self.margins_m - gaps_m) / _APPROACH_S, dodging)
        least = np.minimum(least, _RETREAT_MPS)
        rates = rates[..., self._joints]
        velocity = np.clip(wanted, low, high)
        lacking = least - _opening(rates, velocity)
        if not (lacking > 0).any():
            return velocity
        nearest = np.arange(len(wanted))[:, None], np.argsort(-lacking)[:, :_NEAREST]
        velocity = _projected(velocity, rates[nearest], least[nearest], low, high)
        # Those few sweeps may leave a limit unmet, and slowing down meets it.
        allowed = _SLACK_MPS - np.minimum(least, 0.0)
        excess = np.maximum(-_opening(rates, velocity) / allowed, 1.0)
        return np.asarray(velocity / excess.max(-1, keepdims=True))


def _opening(rates: Array, velocity: Array) -> Array:
    return np.asarray((rates @ velocity[..., None])[..., 0])


def _projected(velocity: Array, rates: Array, least: Array, low: Array, high: Array) -> Array:
    """By projections onto each limit in turn."""
    steps = rates / (np.square(rates).sum(-1, keepdims=True) + _LEAST_LEVER_M**2)
    for _ in range(_SWEEPS):
        for pair in range(least.shape[1]):
            lacking = least[:, pair] - (rates[:, pair] * velocity).sum(-1)
            velocity = velocity + steps[:, pair] * np.maximum(lacking, 0.0)[:, None]
        velocity = np.clip(velocity, low, high)
    return velocity
