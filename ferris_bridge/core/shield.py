"""The shield: the only way from a policy to the joints. Output is denied until permitted."""

from dataclasses import dataclass

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.modes import Mode, Motion, Phase
from ferris_bridge.core.projection import project
from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.trips import Response, Trip, sensor_trips

PERIOD_S = 0.02
"""The shield steps when the policy's targets arrive, and at least this often."""


@dataclass(frozen=True)
class Allowed:
    """What the PD controller may do; each array has a row per robot."""

    targets: Array
    kp: Array
    kd: Array
    damp: Mask


@dataclass(frozen=True)
class Ages:
    """Seconds since each input last arrived, one per robot; infinite if it never has."""

    joints: Array
    imu: Array
    policy: Array


class Shield:
    """Modes, limits and time-outs for a batch of robots.

    A request returns None if it is granted, and otherwise the reason why not.
    """

    def __init__(self, robot: Robot, policy_gains: Gains, count: int = 1) -> None:
        self.robot = robot
        self.motion = Motion(robot, policy_gains, count)
        self.faults: list[str | None] = [None] * count
        """Each robot's first fault, which stays until `reset`."""
        self._faulted = np.zeros(count, bool)
        self._walk_asked = np.zeros(count, bool)
        self._policy_ready = np.zeros(count, bool)
        self._policy_targets = np.tile(robot.stand_pose, (count, 1))
        self._trips = [Trip(np.ones(count, bool), Response.DAMP, lambda i: "no joint_states yet")]

    def mode(self, index: int = 0) -> Mode:
        return Mode(self.motion.mode[index])

    def stand(self, index: int = 0) -> str | None:
        if refusal := self._refusal(index):
            return refusal
        self.motion.mode[index], self._walk_asked[index] = Mode.STAND, False
        return None

    def walk(self, index: int = 0) -> str | None:
        """Hands over to the policy, as soon as the robot has finished standing up."""
        if refusal := self._refusal(index):
            return refusal
        if self.mode(index) not in (Mode.STAND, Mode.WALK):
            return f"the mode is {self.mode(index).label}; call stand first"
        if not self._policy_ready[index]:
            return "no finite targets are coming from the policy"
        self._walk_asked[index] = self.mode(index) == Mode.STAND
        return None

    def sit(self, index: int = 0) -> str | None:
        if self.mode(index) == Mode.FAULT:
            return self._refusal(index)
        if self.mode(index) != Mode.PASSIVE:
            self.motion.mode[index], self._walk_asked[index] = Mode.SIT, False
        return None

    def estop(self, index: int = 0, reason: str = "emergency stop") -> None:
        """Damps at once and latches `reason`, in any mode."""
        which = np.arange(len(self.faults)) == index
        self._latch(Trip(which, Response.DAMP, lambda i: reason), which)

    def reset(self, index: int = 0) -> str | None:
        """Clears a fault. The robot stays passive until it is asked to stand."""
        if self.mode(index) == Mode.FAULT:
            self.faults[index], self._faulted[index] = None, False
            self.motion.mode[index] = Mode.PASSIVE
        elif self.faults[index]:
            return f"still sitting down after a fault: {self.faults[index]}"
        return None

    def step(self, now: float, sensors: Sensors, policy_targets: Array, ages: Ages) -> Allowed:
        """`policy_targets` are the newest to have arrived."""
        motion = self.motion
        with np.errstate(invalid="ignore", over="ignore"):
            self._trips = list(sensor_trips(self.robot, sensors, ages.joints, ages.imu))
        powered = (motion.mode != Mode.PASSIVE) & (motion.mode != Mode.FAULT)
        for trip in self._trips:
            self._latch(trip, powered)
        self._watch_policy(now, policy_targets, ages.policy)

        standing = self._walk_asked & (motion.phase == Phase.HOLD)
        motion.mode[standing & self._policy_ready] = Mode.WALK
        self._walk_asked &= ~(standing & self._policy_ready)
        motion.update(now, sensors.position, self._policy_targets)
        motion.mode[self._faulted & (motion.mode == Mode.PASSIVE)] = Mode.FAULT

        wanted, kp, kd = motion.setpoint.transpose(1, 0, 2)
        damp = motion.phase == Phase.DAMP
        live = ~damp[:, None]
        position = np.where(live, sensors.position, self.robot.rest_pose)
        targets = project(
            self.robot, wanted, kp, kd, position, np.where(live, sensors.velocity, 0.0)
        )
        return Allowed(targets, kp, kd, damp)

    def _watch_policy(self, now: float, targets: Array, age_s: Array) -> None:
        robot, limit_s = self.robot, self.robot.safety.timeout_s
        finite, late = np.isfinite(targets), age_s > limit_s
        self._policy_ready = finite.all(-1) & ~late
        usable = np.clip(targets, robot.limits.lower, robot.limits.upper)
        self._policy_targets = np.where(self._policy_ready[:, None], usable, self._policy_targets)

        def reason(i: int) -> str:
            if late[i]:
                return f"no policy/targets for {age_s[i] * 1e3:.0f} ms, limit {limit_s * 1e3:.0f}"
            return f"the policy's target for {robot.joints[finite[i].argmin()]} is not finite"

        self._latch(Trip(~self._policy_ready, Response.SIT, reason), self.motion.mode == Mode.WALK)
        self.motion.take_from_policy(now, ~self._policy_ready)

    def _latch(self, trip: Trip, armed: Mask) -> None:
        which = trip.which & armed
        if not which.any():
            return
        for index in np.flatnonzero(which & ~self._faulted):
            self.faults[index] = trip.reason(int(index))
        self._faulted |= which
        self._walk_asked &= ~which
        if trip.response is Response.DAMP:
            self.motion.damp(which, Mode.FAULT)
        else:
            self.motion.mode[which & (self.motion.mode != Mode.FAULT)] = Mode.SIT

    def _refusal(self, index: int) -> str | None:
        if self.faults[index]:
            return f"fault: {self.faults[index]}; call reset first"
        return next((trip.reason(index) for trip in self._trips if trip.which[index]), None)
