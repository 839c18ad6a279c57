"""What the shield knows of its robots, and how it responds to a trip."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ferris_bridge.core.arrays import Array, Indices, Mask, any_of
from ferris_bridge.core.config.policies import BACKUP, DEFAULT, GET_UP
from ferris_bridge.core.control.brake import Brake
from ferris_bridge.core.control.catching import Catcher
from ferris_bridge.core.control.controllers import Controller, Envelopes, place_of
from ferris_bridge.core.control.external import external_joints, without_external
from ferris_bridge.core.control.fallback import Fallback
from ferris_bridge.core.control.gain_limits import GainLimits
from ferris_bridge.core.control.halting import Halt
from ferris_bridge.core.control.handshake import ROUND_TRIP_TIMEOUTS
from ferris_bridge.core.control.lowering import Lowering
from ferris_bridge.core.control.modes import Mode, ModeMachine, Phase
from ferris_bridge.core.control.recovery import Recovery
from ferris_bridge.core.control.stilling import Stilling
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.forecast import Forecast, LatestForecast
from ferris_bridge.core.legs import Legs
from ferris_bridge.core.linkage import Linkage
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy.contract import Contract
from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.core.shield.checks.delay import DelayCheck
from ferris_bridge.core.shield.checks.following import FollowingCheck
from ferris_bridge.core.shield.checks.heat import HeatCheck
from ferris_bridge.core.shield.checks.lifted import LiftedCheck
from ferris_bridge.core.shield.checks.policy import PolicyCheck
from ferris_bridge.core.shield.checks.rolling import RollingCheck
from ferris_bridge.core.shield.checks.sight import SightCheck
from ferris_bridge.core.shield.checks.support import SupportCheck
from ferris_bridge.core.shield.projection import Projection
from ferris_bridge.core.shield.sensor_watch import SensorWatch
from ferris_bridge.core.shield.trips import (
    Alarm,
    Check,
    Response,
    Snapshot,
    Trip,
)
from ferris_bridge.core.signals import SHIELD_PERIOD_S

_S = TypeVar("_S", bound="ShieldState")
_ESTOP = Fault(Code.ESTOP)
_GET_UP_PHASE = Phase.GET_UP.value
_SLOW_HOLD_S = 2.0  # so that a reading at its threshold does not make the robot surge


class ShieldState:
    """The part of `Shield` that its requests and its step share.

    The default policy is the first of `controllers`. `backup` is the policy that catches a robot.
    With `legs` the shield feels the ground. A policy with external joints needs `linkage`.
    """

    def __init__(
        self,
        robot: Robot,
        controllers: Sequence[Controller],
        count: int = 1,
        backup: PolicySource | None = None,
        legs: Legs | None = None,
        linkage: Callable[[], Linkage] | None = None,
    ) -> None:
        self.robot = robot
        self.controllers = list(controllers)
        default = controllers[0]
        self.policy: Indices = np.zeros(count, int)
        """Whose targets each robot is given, as an index of `controllers`."""
        self.get_up_policy = place_of(GET_UP, controllers)
        self.fallback = Fallback(self.controllers, count)
        rising = controllers[self.get_up_policy : self.get_up_policy + 1]
        self.recovery = Recovery(robot, count, *(each.motion_s for each in rising))
        self.lowering = Lowering(robot, controllers, count)
        self.low: Mask = np.zeros(count, bool)
        """Its clip has taken it where no policy that walks could take over."""
        self.modes = ModeMachine(robot, default.gains, count)
        self.projection = Projection(robot, min(default.period_s, SHIELD_PERIOD_S))
        self.heat = HeatCheck(robot, count)
        shortest_s = min(controller.period_s for controller in self.controllers)
        self.delay = DelayCheck(robot, default.gains, shortest_s, count)
        self.sight = SightCheck(robot.safety, [each.sees for each in self.controllers], count)
        self.faults: list[Fault | None] = [None] * count
        """Each robot's first fault, which stays until `reset`."""
        self.gain_limits = GainLimits()
        """As the driver has told them."""
        self.speed_scale: Array = np.ones(count)
        """What the velocity command is to be multiplied by."""
        self.command: Array = np.zeros((count, 3))
        """The operator's. It counts for a robot that has halted where it cannot sit."""
        self.followed: Array | None = None
        """The command that the policy's newest targets follow, if its node tells it. That node may
        hear a new operator sooner or later than the shield does."""
        stride = self.projection.stride
        self.catcher = Catcher(backup, robot, controllers, stride, count) if backup else None
        self.caught: Mask = np.zeros(count, bool)
        """The backup stands in for the policy, until the fault is cleared."""
        self.catches: Indices = np.zeros(count, int)
        self.forecasts = LatestForecast()
        self.forecast: Forecast | None = None
        """The one that the last step went by."""
        self.sensors = SensorWatch(robot, count)
        self.halt = Halt(robot.safety, count)
        self._support = SupportCheck(robot, legs, count)
        self._stilling = Stilling(count)
        self._brake = Brake(robot, count) if robot.wheels else None
        self._rolling = RollingCheck(legs, count) if legs and legs.rolls else None
        self.external = external_joints(robot, self.controllers, linkage, count)
        of_legs = without_external(robot, self.controllers)
        self._following = FollowingCheck(of_legs, count, legs)
        self._envelopes = Envelopes(robot, self.controllers)
        self._policy = PolicyCheck(robot, stride, count)
        self._checks: list[Check] = [
            self._following,
            LiftedCheck(of_legs, count, legs),
            self._support,
            self.heat,
            self.delay,
        ]
        self._faulted: Mask = np.zeros(count, bool)
        self._walk_asked: Mask = np.zeros(count, bool)
        self._sit_asked: Mask = np.zeros(count, bool)
        self._slow_until = np.full(count, -np.inf)
        self._targets = np.tile(robot.stand_pose, (count, 1))
        self._stepped_at = -np.inf
        self._unreviewed: Snapshot | None = None
        unheard = Fault(Code.NEVER_HEARD, topic="joint_states")
        self._sensed = [Trip(np.ones(count, bool), Response.DAMP, lambda i: unheard)]
        self._reviewed: list[Trip] = []
        self._reported: dict[int, list[Trip]] = {}
        self._follow_policies()

    @classmethod
    def with_policies(
        cls: type[_S],
        robot: Robot,
        contracts: Mapping[str, Contract],
        count: int = 1,
        backup: PolicySource | None = None,
        legs: Legs | None = None,
        linkage: Callable[[], Linkage] | None = None,
    ) -> _S:
        """The default policy comes first."""
        controllers = [Controller.of(name, robot, each) for name, each in contracts.items()]
        return cls(robot, controllers, count, backup, legs, linkage)

    @classmethod
    def with_gains(cls: type[_S], robot: Robot, gains: Gains, count: int = 1) -> _S:
        """For one policy of which nothing else is known."""
        return cls(robot, [Controller(DEFAULT, robot, gains)], count)

    def mode(self, index: int = 0) -> Mode:
        return Mode(self.modes.mode[index])

    def alarm(self, index: int = 0) -> Alarm | None:
        """The gravest of what is wrong now, whether or not it has stopped the robot."""
        trips = [trip for trip in self._trips() if trip.which[index]]
        trip = max(trips, key=lambda trip: trip.response, default=None)
        return Alarm(trip.response, trip.fault(index)) if trip else None

    def in_charge(self, index: int = 0) -> str:
        """A policy's name, or that of one of the shield's own motions."""
        if self.modes.uses_policy()[index]:
            return BACKUP if self.caught[index] else self.controllers[self.policy[index]].name
        if self.modes.is_damped()[index]:
            return "damping"
        return "sit" if self.mode(index) is Mode.SIT else "stand"

    def set_policy_gains(self, gains: Gains, policy: int = 0) -> None:
        """Those of a tuning, for all robots or for each. Every limit holds as before."""
        self.controllers[policy] = replace(self.controllers[policy], gains=gains)
        self._follow_policies()

    def set_tolerated_delay(self, delay_ms: float | None, policy: int = 0) -> None:
        self.controllers[policy] = replace(self.controllers[policy], tolerated_delay_ms=delay_ms)
        self._follow_policies()

    def change_policy(self, now: float, policy: int, which: Mask) -> None:
        """From the next step on, these robots' targets are this policy's. `Switcher` calls it."""
        self._policy.forget(which & self.fallback.abandoned())
        self.fallback.on_change(policy, which)
        self.policy[which] = policy
        self.modes.switch(now, which)
        self.caught = self.caught & ~(which & (policy == self.lowering.policy))
        if self.catcher:
            self.catcher.habit.unsettle(which)
        self._follow_policies()
        # A batch steps whenever any of its policies does.
        period_s = self.delay.period_s = min(self.controllers[i].period_s for i in set(self.policy))
        self.projection.set_period(min(period_s, SHIELD_PERIOD_S))
        self._policy.set_stride(self.projection.stride)

    def _follow_policies(self) -> None:
        rows, shape = (self.policy, np.arange(len(self.policy))), self._targets.shape
        kp, kd = (
            np.array([np.broadcast_to(getattr(c.gains, key), shape) for c in self.controllers])[
                rows
            ]
            for key in ("kp", "kd")
        )
        if self.catcher:
            kp[self.caught] = self.catcher.backup.gains.kp
            kd[self.caught] = self.catcher.backup.gains.kd
        self.modes.set_policy_gains(Gains(kp, kd))
        limits_ms = [(c.tolerated_delay_ms, c.uncompensated_delay_ms) for c in self.controllers]
        self.delay.tolerate(*np.array(limits_ms, float)[self.policy].T)

    def policy_runs(self) -> Mask:
        """Where the user's policy has the legs, whatever the mode."""
        return self.modes.uses_policy() & ~self.caught

    def note(self, fault: Fault, index: int = 0) -> None:
        """A stage has ridden through this. The next step reports and counts it."""
        if self.mode(index) not in (Mode.PASSIVE, Mode.FAULT):
            self.sensors.note(index, fault)

    def gains_fault(self, gains: Gains, whose: str = "") -> Fault | None:
        """Why the driver would stop the robot under these gains."""
        refusal = self.gain_limits.refusal(self.robot.joints, gains)
        return Fault(Code.REPORTED, detail=whose + refusal) if refusal else None

    def estop(self, index: int = 0, fault: Fault = _ESTOP) -> None:
        """Damps at once and latches `fault`, in any mode."""
        self.trip(Alarm(Response.ESTOP, fault), index)

    def trip(self, alarm: Alarm, index: int = 0) -> None:
        """Responds to something that has happened once."""
        self._respond(self._as_trip(alarm, index))

    def report(self, alarms: Iterable[Alarm], index: int = 0) -> None:
        """Conditions that hold, from the next step until the next report."""
        self._reported[index] = [self._as_trip(alarm, index) for alarm in alarms]

    def _catchable(self) -> Mask:
        return self.policy_runs() & (self.modes.phase != _GET_UP_PHASE) & ~self.low

    def _catch(self, catcher: Catcher, which: Mask) -> None:
        self.caught = self.caught | which
        self.catches += which
        catcher.backup.catch()
        self._following.forget(which)
        self._follow_policies()
        self.modes.catch(which)

    def _trips(self) -> list[Trip]:
        reported = (trip for trips in self._reported.values() for trip in trips)
        return [*self._sensed, *self._reviewed, *reported]

    def _as_trip(self, alarm: Alarm, index: int) -> Trip:
        joints = self.external.blames(alarm.fault) if self.external else None
        return Trip(self._only(index), alarm.response, lambda i: alarm.fault, joints)

    def _only(self, index: int) -> Mask:
        return np.arange(len(self.faults)) == index

    def _respond(self, trip: Trip) -> None:
        for each in self.external.soften(trip) if self.external else (trip,):
            self._obey(each)

    def _obey(self, trip: Trip) -> None:
        modes, which, response = self.modes, trip.which, trip.response
        if response is Response.WARN or not any_of(which):
            return
        if response is Response.SLOW:
            self._slow_until[which] = self._stepped_at + _SLOW_HOLD_S
            return
        if response is not Response.ESTOP:
            which = which & (modes.mode != Mode.PASSIVE) & (modes.mode != Mode.FAULT)
        for index in np.flatnonzero(which).tolist():
            fault = trip.fault(index)
            self.faults[index] = self.faults[index] or fault
            self.recovery.on_fault(index, fault, response)
        self._faulted |= which
        self._walk_asked &= ~which
        # No other policy could take these, and no pose would hold them.
        committed = which & (self.low | modes.must_finish_rising())
        self._sit_asked |= committed
        if response > Response.SIT:
            modes.damp(committed, Mode.FAULT)
        which = which & ~modes.must_finish_rising() & ~(committed & modes.is_damped())
        if self.catcher and response in (Response.CATCH, Response.CATCH_OR_DAMP):
            catchable = which & self._catchable()
            modes.mode[which] = Mode.SIT
            if any_of(catchable):
                self._catch(self.catcher, catchable)
            # What a backup has caught is safe from all but that backup's own trips.
            which = which & ~(self.caught if response is Response.CATCH else catchable)
        if response >= Response.CATCH_OR_DAMP:
            modes.damp(which, Mode.FAULT)
            return
        modes.mode[which] = Mode.SIT
        if response > Response.SIT and self.robot.hoist:
            within_s = ROUND_TRIP_TIMEOUTS * self.robot.safety.timeout_s
            balancing = which & modes.balances()
            lost = self.fallback.abandon(balancing & ~self.caught, self.policy, within_s)
            modes.damp(lost | (balancing & self.caught), Mode.FAULT)
        elif response > Response.SIT:
            modes.take_from_policy(self._stepped_at, which)
