"""Whether a policy's targets can be used."""

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.trips import Response, Trip, joint_trip, silence

_RUNAWAY_S = 0.06
_THRASH_SHARE = 0.4  # of the rate limit, as the mean of all joints
_THRASH_S = 0.1


class PolicyWatch:
    def __init__(self, robot: Robot, stride: Array, count: int) -> None:
        """`stride` is how far a target may move in one step."""
        self._robot, self._stride = robot, stride
        self._mean_share = 1.0 / (stride * len(stride))
        self.targets: Array = np.tile(robot.stand_pose, (count, 1))
        """The newest usable ones, within the joints' ranges."""
        self.ready: Mask = np.zeros(count, bool)
        self._raw = self.targets.copy()
        self._outside_s, self._thrash = np.zeros_like(self._raw), np.zeros(count)

    def update(self, targets: Array, age_s: Array, dt: float, in_charge: Mask) -> list[Trip]:
        """The trips are only of robots whose policy is `in_charge`."""
        robot, safety, limits = self._robot, self._robot.safety, self._robot.limits
        finite, late = np.isfinite(targets), age_s > safety.timeout_s
        self.ready = finite.all(-1) & ~late
        raw = self._raw = np.where(self.ready[:, None], targets, self._raw)
        usable = np.minimum(np.maximum(raw, limits.lower), limits.upper)

        outside = (np.abs(raw - usable) > safety.runaway_rad) & in_charge[:, None]
        self._outside_s = (self._outside_s + dt) * outside
        usable = np.where(outside, self.targets, usable)
        pace = np.minimum(np.abs(usable - self.targets), self._stride) @ self._mean_share
        thrash = self._thrash = (self._thrash + dt / _THRASH_S * (pace - self._thrash)) * in_charge
        self.targets = usable
        if self.ready.all() and not outside.any() and thrash.max() <= _THRASH_SHARE:
            return []
        sit = Response.SIT_UNAIDED
        return [
            Trip(
                late & in_charge,
                sit,
                lambda i: silence("policy/targets", age_s[i], safety.timeout_s),
            ),
            joint_trip(
                robot,
                ~finite & in_charge[:, None],
                sit,
                lambda i, j: "has a target from the policy that is not finite",
            ),
            joint_trip(
                robot,
                self._outside_s >= _RUNAWAY_S,
                sit,
                lambda i, j: (
                    f"has a runaway target of {raw[i, j]:.3g} rad from the policy, "
                    f"range {limits.lower[j]:.2f} to {limits.upper[j]:.2f}"
                ),
            ),
            Trip(
                thrash > _THRASH_SHARE,
                sit,
                lambda i: (
                    f"the policy thrashes: its targets move at {thrash[i]:.0%} of the rate limit "
                    f"on average, limit {_THRASH_SHARE:.0%}"
                ),
            ),
        ]

    def handover_refusal(self, index: int, standing: bool = True) -> str | None:
        """Outside `walk` the targets are the policy's first; they tell only once it stands."""
        if not self.ready[index]:
            return "no finite targets are coming from the policy"
        robot, limit = self._robot, self._robot.safety.handover_rad
        jump = np.abs(self._raw[index] - robot.stand_pose)
        if standing and jump.max() > limit:
            return (
                f"the hand-over would jump: {robot.joints[jump.argmax()]} by {jump.max():.3g} rad, "
                f"limit {limit:g}; check the policy's joint order and default pose"
            )
        return None
