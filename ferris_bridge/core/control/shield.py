"""The shield: the only way from a policy to the joints. Output is denied until permitted."""

from dataclasses import dataclass, replace

import numpy as np

from ferris_bridge.core.arrays import Array, Indices, Mask, any_of
from ferris_bridge.core.control.catching import Catcher
from ferris_bridge.core.control.modes import Mode, Phase
from ferris_bridge.core.control.shield_requests import ShieldRequests
from ferris_bridge.core.robot import Gains
from ferris_bridge.core.shield.sensor_watch import limit_trips
from ferris_bridge.core.shield.trips import (
    Alarm,
    InputAges,
    Response,
    Snapshot,
    Trip,
)
from ferris_bridge.core.signals import SHIELD_PERIOD_S, Sensors

_GETTING_UP = Mode.GET_UP.value
_WALK = Mode.WALK.value


@dataclass(frozen=True)
class ShieldOutput:
    """What the PD controller may do; each array has a row per robot."""

    targets: Array
    kp: Array
    kd: Array
    damp: Mask


class Shield(ShieldRequests):
    """Modes, limits and trips for a batch of robots. This class adds the step to its bases."""

    def step(
        self, now: float, sensors: Sensors, policy_targets: Array, ages: InputAges
    ) -> ShieldOutput:
        """`policy_targets` are the newest to have arrived."""
        self.review()
        modes = self.modes
        elapsed_s = now - self._stepped_at
        dt = min(elapsed_s, 2 * SHIELD_PERIOD_S)
        self._stepped_at = now
        self.forecast = self.forecasts.at(now)
        sensors = self._sense(now, elapsed_s, dt, sensors, ages)
        driven = self.policy_runs()
        reach = self._envelopes.reach_rad[self.policy] * modes.uses_policy()[:, None]
        overshoot = self._envelopes.overshoot_rad[self.policy] * driven[:, None]
        of_policy = self._policy.update(policy_targets, ages.policy, dt, driven, reach, overshoot)
        self.fallback.step(dt, driven)
        modes.prolong(self.low & modes.is_halting(), now + self.robot.safety.stop_s)
        for trip in (*self._trips(), *of_policy, *self._catch_trips(dt, sensors, ages)):
            self._respond(trip)
        if self._rolling:
            command = self._command_in_force()
            whose = self._commanded(), modes.is_halting(), self.caught
            for trip in self._rolling.update(dt, sensors.velocity, command, *whose):
                self._respond(trip)
        slowed = (now < self._slow_until) | self.halt.held
        self.speed_scale = np.where(slowed, self.robot.safety.slow_share, 1.0)
        self.speed_scale *= ~self.sensors.ride_through.pausing
        if any_of(self._walk_asked):
            self._hand_over()
        wanted = self._policy.targets
        if self.catcher and any_of(self.caught):
            wanted = self._with_backup(self.catcher, dt, sensors, wanted, reach)

        position = self.robot.limits.controlled(sensors.position, sensors.velocity)
        was_damped = modes.is_damped()
        if any_of((modes.mode == _GETTING_UP) | self.recovery.automatic):
            self._recover(now, dt, sensors)
        if self.lowering.possible:
            self._lower(dt)
        if self.robot.hoist:
            can_balance = self._support.stands & (self._policy.ready | self.caught)
            self._stilling.update(now, modes, position, self._hangs(), can_balance)
        modes.update(now, position, wanted)
        if any_of(self._faulted):
            modes.mode[self._faulted & (modes.mode == Mode.PASSIVE)] = Mode.FAULT
        if self.external:
            self.external.update(now, dt, modes, sensors, self.policy)
        wanted, kp, kd = modes.setpoint.copy().transpose(1, 0, 2)
        if self._brake:
            idle = self._commanded() & ~self._command_in_force().any(-1)
            phases = modes.uses_policy(), idle, modes.is_damped()
            wanted = self._brake.apply(dt, sensors, wanted, *phases)
        if self.external:
            self.external.damp_limp(kp, kd)
        previous = np.where(was_damped[:, None], position, self._targets)
        targets = self._targets = self.projection(
            wanted, previous, Gains(kp, kd), sensors.position, sensors.velocity,
            self.heat.available, self.delay.total_s, reach, overshoot,
            self.fallback.tracks[self.policy, None],
        )  # fmt: skip
        damp = modes.is_damped()
        self._unreviewed = Snapshot(
            elapsed_s,
            dt,
            sensors,
            ages,
            targets,
            kp,
            kd,
            ~damp,
            modes.uses_policy(),
            self.robot.limits,
            np.where(self.low, np.inf, self._envelopes.collapse_share[self.policy]),
            reach,
            self._envelopes.sees[self.policy],
            modes.is_halting(),
            modes.mode == _GETTING_UP,
        )
        return ShieldOutput(targets, kp, kd, damp)

    def review(self) -> None:
        """Runs the checks that take many steps to trip; the next step acts on them.

        `ShieldLoop` calls it once the targets are sent, to keep it out of the delay.
        """
        if (step := self._unreviewed) is None:
            return
        self._unreviewed = None
        now, forecast = self._stepped_at, self.forecast
        self.sensors.review(step)
        blind = self.sensors.blind
        if any_of(blind):  # stand-ins are no evidence
            joints_age_s = np.where(blind, np.inf, step.ages.joints)
            step = replace(step, ages=replace(step.ages, joints=joints_age_s))
        self.delay.follow(forecast)
        trips = [trip for check in self._checks for trip in check.review(step)]
        ground = self._support.ground
        trips += self.halt.update(now, step.dt, self.modes, ground, ~blind, self.command)
        trips.append(self._stilling.warning())
        trips += self.external.trips() if self.external else ()
        self._reviewed = [trip for trip in trips if any_of(trip.which)]
        if self.catcher:
            self.catcher.backup.watch(
                now, step.sensors, step.targets, step.walking, self.caught, forecast
            )

    def _sense(
        self, now: float, elapsed_s: float, dt: float, sensors: Sensors, ages: InputAges
    ) -> Sensors:
        """The readings to act on. What is wrong with them, or in them, goes to `_sensed`."""
        modes = self.modes
        driven = modes.uses_policy()
        getting_up = modes.mode == _GETTING_UP
        sensors = self.sensors.update(
            now, elapsed_s, dt, sensors, ages, self._targets, self.forecast, ~modes.is_damped(),
            self.catcher is None,
        )  # fmt: skip
        self._sensed = [*self.sensors.trips, *self.sight.trips(now, self.policy, driven)]
        envelopes = np.where(getting_up, self.get_up_policy, self.policy * driven)
        clip_tilt_rad = self._envelopes.clip_tilt_rad(self._in_charge(), self.fallback.in_charge_s)
        self.low = clip_tilt_rad > 0
        for number in set(envelopes.tolist()):
            self._sensed += limit_trips(
                self.controllers[number].robot, sensors, envelopes == number, clip_tilt_rad
            )
        return sensors

    def _catch_trips(self, dt: float, sensors: Sensors, ages: InputAges) -> list[Trip]:
        if not self.catcher:
            return []
        self.catcher.habit.unsettle(self.sensors.mended)
        command = self._command_in_force() if self.followed is None else self.followed
        return self.catcher.trips(
            dt, sensors, self.forecast, self.policy, self._policy.targets, ages.policy == 0,
            command, self._catchable(),
        )  # fmt: skip

    def _command_in_force(self) -> Array:
        obeys = (self.modes.mode == _WALK) | self.halt.driveable
        return self.command * (self.speed_scale * obeys)[:, None]

    def _commanded(self) -> Mask:
        """Where a policy has the legs, and is to move only by that command."""
        halting = self.modes.is_halting()
        return halting | (
            self.modes.uses_policy() & (self._envelopes.commanded[self.policy] | self.caught)
        )

    def _in_charge(self) -> Indices:
        """The user's policy that has each robot's legs, and is to keep them; otherwise -1."""
        return np.where(self.policy_runs() & ~self.fallback.abandoned(), self.policy, -1)

    def _lower(self, dt: float) -> None:
        modes = self.modes
        on_a_clip = self.fallback.tracks[self.policy] & ~self.caught
        halting = (modes.mode == Mode.SIT.value) & modes.balances() & ~on_a_clip
        if self.external:
            halting &= ~self.external.are_returning()
        lying = self.lowering.update(dt, halting, self._in_charge(), self.fallback.in_charge_s)
        modes.damp(lying, Mode.PASSIVE)

    def _with_backup(
        self, catcher: Catcher, dt: float, sensors: Sensors, wanted: Array, reach: Array
    ) -> Array:
        """`wanted`, with the backup's targets for the robots that it has caught."""
        share = self.speed_scale * self.halt.driveable
        command = catcher.backup.policy.io.clip_command(self.command) * share[:, None]
        targets, trips = catcher.drive(
            self._stepped_at, dt, sensors, self.forecast, command, self.caught, self.modes, reach
        )
        for trip in trips:
            self._respond(trip)
        return np.where(self.caught[:, None], targets, wanted)

    def _hangs(self) -> Mask:
        """A clip may leave the feet unloaded on purpose."""
        self._support.forget(self.fallback.tracks[self.policy] & ~self.caught)
        return self._support.hangs

    def _recover(self, now: float, dt: float, sensors: Sensors) -> None:
        modes, recovery = self.modes, self.recovery
        trying = modes.mode == Mode.GET_UP
        waiting = trying & modes.is_damped() & (self.policy == self.get_up_policy)
        position = self.robot.limits.controlled(sensors.position, sensors.velocity)
        modes.begin_getting_up(now, waiting, position)
        up, trips = recovery.review(dt, sensors, trying, modes.uses_policy())
        modes.mode[up] = np.where(self._sit_asked[up], Mode.SIT, Mode.STAND)
        for trip in trips:
            self._respond(trip)
        for index in np.flatnonzero(recovery.due(dt, sensors)).tolist():
            self.get_up(index)
            recovery.on_request(index, "get_up")  # one that was refused must not begin later

    def _hand_over(self) -> None:
        ready = (self.modes.phase == Phase.HOLD) | self.modes.balances() | self.halt.held
        for index in np.flatnonzero(self._walk_asked & ready).tolist():
            self._walk_asked[index] = False
            if fault := self._handover_fault(index):
                self.trip(Alarm(Response.SIT, fault), index)
            else:
                self.modes.mode[index] = Mode.WALK
