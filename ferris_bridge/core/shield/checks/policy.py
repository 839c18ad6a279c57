"""Checks that a policy's targets are fresh, finite, within reach and not thrashing."""

import numpy as np

from ferris_bridge.core.arrays import Array, Mask, all_of, any_of
from ferris_bridge.core.faults import Code, Fault, silence
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.shield.trips import Response, Trip, joint_trip

_RUNAWAY_S = 0.12  # a policy that stumbles may aim so far out for a few steps
_FAR_RUNAWAY_S = 0.06  # for a target that is twice as far out
_THRASH_SHARE = 0.45  # of the rate limit, as the mean of all joints
_THRASH_S = 0.1


class PolicyCheck:
    """Keeps the policy's newest usable targets, and trips on others."""

    def __init__(
        self, robot: Robot, stride: Array, count: int, response: Response = Response.CATCH
    ) -> None:
        """`stride` is how far a target may move in one step."""
        self._robot = robot
        self._response = response
        self.set_stride(stride)
        self.targets: Array = np.tile(robot.stand_pose, (count, 1))
        """The newest usable ones, within the joints' ranges and reach."""
        self.ready: Mask = np.zeros(count, bool)
        self._raw = self.targets.copy()
        self._outside_s, self._thrash = np.zeros_like(self._raw), np.zeros(count)

    def set_stride(self, stride: Array) -> None:
        self._stride, self._mean_share = stride, 1.0 / (stride * len(stride))

    def forget(self, which: Mask) -> None:
        """Another policy takes over from one that has tripped."""
        self._thrash[which] = self._outside_s[which] = 0.0

    def update(
        self,
        targets: Array,
        age_s: Array,
        dt: float,
        in_charge: Mask,
        reach: Array | float = 0.0,
        overshoot: Array | float = 0.0,
    ) -> list[Trip]:
        """The trips are only of robots whose policy is `in_charge`.

        `reach` and `overshoot` are `Projection`'s. A runaway is measured from the overshoot.
        """
        robot, safety, limits = self._robot, self._robot.safety, self._robot.limits
        finite, late = np.isfinite(targets), age_s > safety.timeout_s
        self.ready = finite.all(-1) & ~late
        raw = self._raw = np.where(self.ready[:, None], targets, self._raw)

        reach = reach + overshoot
        lower, upper = robot.target_range
        beyond = (np.maximum(lower - raw, raw - upper) - reach) * limits.target_rad
        outside = (beyond > safety.runaway_rad) & in_charge[:, None]
        self._outside_s = (self._outside_s + dt) * outside
        usable = np.minimum(np.maximum(raw, lower - reach), upper + reach)
        usable = np.where(outside, self.targets, usable)
        pace = np.minimum(np.abs(usable - self.targets), self._stride) @ self._mean_share
        thrash = self._thrash = (self._thrash + dt / _THRASH_S * (pace - self._thrash)) * in_charge
        self.targets = usable
        if all_of(self.ready) and not any_of(outside) and thrash.max() <= _THRASH_SHARE:
            return []
        response = self._response
        far = beyond > 2 * safety.runaway_rad
        return [
            Trip(
                late & in_charge,
                response,
                lambda i: silence("policy/targets", age_s[i], safety.timeout_s),
            ),
            joint_trip(
                ~finite & in_charge[:, None],
                response,
                lambda i, j: Fault(Code.TARGET_NOT_FINITE, robot.joints[j]),
            ),
            joint_trip(
                self._outside_s >= np.where(far, _FAR_RUNAWAY_S, _RUNAWAY_S),
                response,
                lambda i, j: Fault(
                    Code.WHEEL_RUNAWAY if limits.wheels[j] else Code.TARGET_RUNAWAY,
                    robot.joints[j], raw[i, j], safety.runaway_rad, extra=(lower[j], upper[j]),
                ),
            ),
            Trip(
                thrash > _THRASH_SHARE,
                response,
                lambda i: Fault(Code.THRASHING, value=thrash[i], limit=_THRASH_SHARE),
            ),
        ]  # fmt: skip

    def handover_fault(self, index: int, limit: float = np.inf) -> Fault | None:
        """Why the policy may not take over, if its targets may lie `limit` from standing.

        Outside `walk` its targets are its first action, which means something only once it stands.
        """
        if not self.ready[index]:
            return Fault(Code.NO_TARGETS)
        return jump_fault(self._robot, self._raw[index] - self._robot.stand_pose, limit)


def jump_fault(robot: Robot, change: Array, limit_rad: float) -> Fault | None:
    """For one robot whose targets would change by more than the limit at a hand-over."""
    limits = robot.limits
    jump_rad = np.abs(change) * limits.target_rad
    j = jump_rad.argmax()
    if jump_rad[j] > limit_rad:
        code = Code.WHEEL_JUMP if limits.wheels[j] else Code.HANDOVER_JUMP
        return Fault(code, robot.joints[j], abs(change[j]), limit_rad / limits.target_rad[j])
    return None
