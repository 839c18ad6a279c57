"""The shield: the only way from a policy to the joints. Output is denied until permitted."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.delay_watch import DelayWatch
from ferris_bridge.core.following import FollowingWatch
from ferris_bridge.core.frozen import ImuWatch, JointWatch
from ferris_bridge.core.heat import Heat
from ferris_bridge.core.modes import Mode, Motion, Phase
from ferris_bridge.core.policy_watch import PolicyWatch
from ferris_bridge.core.projection import Projection
from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.snapshot import Ages, Snapshot, tame_sensors
from ferris_bridge.core.trips import Concern, Response, Screen, Trip, sensor_trips

PERIOD_S = 0.02
"""The shield steps when the policy's targets arrive, and at least this often."""
_SLOW_HOLD_S = 2.0  # so that a reading at its threshold does not make the robot surge


@dataclass(frozen=True)
class Allowed:
    """What the PD controller may do; each array has a row per robot."""

    targets: Array
    kp: Array
    kd: Array
    damp: Mask


class Shield:
    """Modes, limits and trips for a batch of robots.

    A request returns None if it is granted, and otherwise the reason why not.
    `period_s` and `tolerated_delay_ms` are the policy's.
    """

    def __init__(
        self,
        robot: Robot,
        policy_gains: Gains,
        count: int = 1,
        period_s: float = PERIOD_S,
        tolerated_delay_ms: float | None = None,
    ) -> None:
        self.robot = robot
        self.motion = Motion(robot, policy_gains, count)
        self.projection = Projection(robot, min(period_s, PERIOD_S))
        self.heat = Heat(robot, count)
        self.delay = DelayWatch(robot, policy_gains, period_s, tolerated_delay_ms, count)
        self.faults: list[str | None] = [None] * count
        """Each robot's first fault, which stays until `reset`."""
        self.speed_scale: Array = np.ones(count)
        """What the velocity command is to be multiplied by."""
        self._screen = Screen(robot)
        self._policy = PolicyWatch(robot, self.projection.stride, count)
        self._watches: list[JointWatch | ImuWatch | FollowingWatch | Heat | DelayWatch] = [
            JointWatch(robot, count),
            ImuWatch(robot, count),
            FollowingWatch(robot, count),
            self.heat,
            self.delay,
        ]
        self._faulted, self._walk_asked = np.zeros((2, count), bool)
        self._slow_until = np.full(count, -np.inf)
        self._targets = np.tile(robot.stand_pose, (count, 1))
        self._stepped_at = -np.inf
        self._unreviewed: Snapshot | None = None
        self._sensed = [Trip(np.ones(count, bool), Response.DAMP, lambda i: "no joint_states yet")]
        self._reviewed: list[Trip] = []
        self._reported: dict[int, list[Trip]] = {}

    def mode(self, index: int = 0) -> Mode:
        return Mode(self.motion.mode[index])

    def warning(self, index: int = 0) -> str | None:
        """The gravest of what is amiss now, whether or not it has stopped the robot."""
        trips = [trip for trip in self._trips() if trip.which[index]]
        if not trips:
            return None
        trip = max(trips, key=lambda trip: trip.response)
        return ("slowed: " if trip.response is Response.SLOW else "") + trip.reason(index)

    def set_policy_gains(self, gains: Gains) -> None:
        """Those of a tuning, for all robots or for each. Every limit holds as before."""
        self.motion.set_policy_gains(gains)
        self.delay.set_gains(gains)

    def veto(self, index: int = 0) -> str | None:
        """Why the robot may not be adapted now: a fault, heat, or trouble with a drive."""
        return self.faults[index] or self._cause(index, Response.SLOW)

    def stand(self, index: int = 0) -> str | None:
        if refusal := self._refusal(index):
            return refusal
        self.motion.mode[index], self._walk_asked[index] = Mode.STAND, False
        return None

    def walk(self, index: int = 0) -> str | None:
        """Hands over to the policy, as soon as the robot has finished standing up.

        If the hand-over can be seen to jump only then, the robot sits down with that fault.
        """
        if refusal := self._refusal(index):
            return refusal
        if self.mode(index) not in (Mode.STAND, Mode.WALK):
            return f"the mode is {self.mode(index).label}; call stand first"
        standing = self.motion.phase[index] == Phase.HOLD
        if refusal := self._policy.handover_refusal(index, standing):
            return refusal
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
        self.trip(Concern(Response.ESTOP, reason), index)

    def trip(self, concern: Concern, index: int = 0) -> None:
        """Responds to something that has happened once."""
        self._respond(self._as_trip(concern, index))

    def report(self, concerns: Iterable[Concern], index: int = 0) -> None:
        """Conditions that hold, from the next step until the next report."""
        self._reported[index] = [self._as_trip(concern, index) for concern in concerns]

    def reset(self, index: int = 0) -> str | None:
        """Clears a fault. The robot stays passive until it is asked to stand."""
        if refusal := self._cause(index, Response.ESTOP):
            return refusal
        if self.mode(index) == Mode.FAULT:
            self.faults[index], self._faulted[index] = None, False
            self.motion.mode[index] = Mode.PASSIVE
        elif self.faults[index]:
            return f"still sitting down after a fault: {self.faults[index]}"
        return None

    def step(self, now: float, sensors: Sensors, policy_targets: Array, ages: Ages) -> Allowed:
        """`policy_targets` are the newest to have arrived."""
        self.review()
        motion, elapsed_s = self.motion, now - self._stepped_at
        self._stepped_at, dt = now, min(elapsed_s, 2 * PERIOD_S)
        with np.errstate(invalid="ignore", over="ignore"):
            self._sensed = []
            if not self._screen.passes(sensors, ages.joints, ages.imu):
                trips = sensor_trips(self.robot, sensors, ages.joints, ages.imu)
                self._sensed = [trip for trip in trips if trip.which.any()]
        of_policy = self._policy.update(policy_targets, ages.policy, dt, motion.uses_policy())
        for trip in (*self._trips(), *of_policy):
            self._respond(trip)
        self.speed_scale = np.where(now < self._slow_until, self.robot.safety.slow_share, 1.0)
        if self._walk_asked.any():
            self._hand_over()

        sensors = tame_sensors(sensors)
        position, velocity, was_damped = sensors.position, sensors.velocity, motion.is_damped()
        motion.update(now, position, self._policy.targets)
        if self._faulted.any():
            motion.mode[self._faulted & (motion.mode == Mode.PASSIVE)] = Mode.FAULT
        wanted, kp, kd = motion.setpoint.copy().transpose(1, 0, 2)
        previous = np.where(was_damped[:, None], position, self._targets)
        targets = self._targets = self.projection(
            wanted, previous, Gains(kp, kd), position, velocity, self.heat.available,
            self.delay.total_s,
        )  # fmt: skip
        damp = motion.is_damped()
        self._unreviewed = Snapshot(
            elapsed_s,
            dt,
            sensors,
            ages,
            targets,
            kp,
            kd,
            ~damp,
            motion.uses_policy(),
            self.robot.limits.torque,
        )
        return Allowed(targets, kp, kd, damp)

    def review(self) -> None:
        """Runs the checks that take many steps to trip; the next step acts on them.

        Call it once the targets are sent, to keep it out of the delay. Otherwise `step` does.
        """
        if (step := self._unreviewed) is not None:
            self._unreviewed = None
            trips = (trip for watch in self._watches for trip in watch.review(step))
            self._reviewed = [trip for trip in trips if trip.which.any()]

    def _hand_over(self) -> None:
        for index in np.flatnonzero(self._walk_asked & (self.motion.phase == Phase.HOLD)).tolist():
            self._walk_asked[index] = False
            if refusal := self._policy.handover_refusal(index):
                self.trip(Concern(Response.SIT, refusal), index)
            else:
                self.motion.mode[index] = Mode.WALK

    def _trips(self) -> list[Trip]:
        reported = (trip for trips in self._reported.values() for trip in trips)
        return [*self._sensed, *self._reviewed, *reported]

    def _as_trip(self, concern: Concern, index: int) -> Trip:
        which = np.arange(len(self.faults)) == index
        return Trip(which, concern.response, lambda i: concern.reason)

    def _respond(self, trip: Trip) -> None:
        motion, which, response = self.motion, trip.which, trip.response
        if response is Response.WARN or not which.any():
            return
        if response is Response.SLOW:
            self._slow_until[which] = self._stepped_at + _SLOW_HOLD_S
            return
        if response is not Response.ESTOP:
            which = which & (motion.mode != Mode.PASSIVE) & (motion.mode != Mode.FAULT)
        for index in np.flatnonzero(which & ~self._faulted).tolist():
            self.faults[index] = trip.reason(index)
        self._faulted |= which
        self._walk_asked &= ~which
        if response >= Response.DAMP:
            motion.damp(which, Mode.FAULT)
        else:
            motion.mode[which] = Mode.SIT
            if response is Response.SIT_UNAIDED:
                motion.take_from_policy(self._stepped_at, which)

    def _cause(self, index: int, mildest: Response) -> str | None:
        trips = (t for t in self._trips() if t.which[index] and t.response >= mildest)
        return next((trip.reason(index) for trip in trips), None)

    def _refusal(self, index: int) -> str | None:
        if self.faults[index]:
            return f"fault: {self.faults[index]}; call reset first"
        return self._cause(index, Response.SIT)
