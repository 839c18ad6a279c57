"""The closed loop without ROS: the same policy, shield and PD law as the live graph, in a batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ferris_bridge.core import (
    Array,
    Indices,
    InputError,
    JointCommand,
    Mask,
    Sensors,
    suggest,
)
from ferris_bridge.core.arrays import all_of, any_of
from ferris_bridge.core.config.policies import DEFAULT
from ferris_bridge.core.control.modes import DRIVEN_MODES, Mode
from ferris_bridge.core.control.requests import Answer
from ferris_bridge.core.control.shield import Shield, ShieldOutput
from ferris_bridge.core.control.shield_loop import SensorSample, ShieldLoop
from ferris_bridge.core.control.switching import Switcher
from ferris_bridge.core.forecast import Forecaster
from ferris_bridge.core.metrics import was_limited
from ferris_bridge.core.pd import SampleCheck, at_target, pd_torque
from ferris_bridge.core.policy import NO_POLICIES, Policy, PolicySource
from ferris_bridge.core.policy.runner import PolicyRunner
from ferris_bridge.core.shield.readings import PolicyReadings
from ferris_bridge.core.shield.trips import Alarm, Response
from ferris_bridge.sim.episodes import Failure
from ferris_bridge.sim.linkage import read_linkage
from ferris_bridge.sim.model import read_legs
from ferris_bridge.sim.privileged import privileged
from ferris_bridge.sim.simulator import Simulator

_SETTLE_S = 0.2
_MOST_RAD = 2 * np.pi
_DRIVEN = np.isin(list(Mode), DRIVEN_MODES)  # by mode; a look-up is far faster than `np.isin`


@dataclass(frozen=True)
class Safeguards:
    """What keeps a robot on its feet besides the shield. `ferris_bridge.forecast` opens them."""

    backup: PolicySource | None = None
    forecaster: Callable[[int], Forecaster] | None = None
    """Makes one for so many robots."""
    notes: tuple[str, ...] = ()
    """What to tell the user of a robot that has no backup, or no forecast."""


NO_SAFEGUARDS = Safeguards()


class ClosedLoop:
    """Robots that start lying down and passive. Set `command`, ask `shield`, and call `run`.

    `source` is the default policy, and `others` are those to switch to or to get up with.
    Cameras run if a policy sees. Without `cameras` it is shown level ground instead.
    """

    def __init__(
        self,
        simulator: Simulator,
        source: PolicySource,
        tunable: bool = False,
        shield_class: type[Shield] = Shield,
        others: Mapping[str, PolicySource] = NO_POLICIES,
        cameras: bool = True,
        safeguards: Safeguards = NO_SAFEGUARDS,
    ) -> None:
        self.simulator = simulator
        robot, count = simulator.robot, simulator.count
        self.policy = Policy(source, robot, count, tunable=tunable)
        self.policies = {DEFAULT: self.policy}
        self.policies |= {name: Policy(other, robot, count) for name, other in others.items()}
        self._runners = [PolicyRunner(each, robot.safety) for each in self.policies.values()]
        contracts = {name: each.contract for name, each in self.policies.items()}
        legs = read_legs(simulator.model) if robot.feet else None
        self.shield = shield_class.with_policies(
            robot, contracts, count, safeguards.backup, legs, partial(read_linkage, simulator.model)
        )
        self._external: dict[str, Array] = {}
        self.forecaster = safeguards.forecaster(count) if safeguards.forecaster else None
        self._readings = PolicyReadings(robot, count)
        self._samples = SampleCheck(robot)
        self.switcher = Switcher(self.shield)
        self.sight = None
        if any(contract.sees for contract in contracts.values()):
            from ferris_bridge.sim.sight import SimulatedSight  # SciPy is slow to import

            self.sight = SimulatedSight(simulator, self.policies, self.shield.sight, cameras)
        simulator.on_command = self._on_command
        self._shield_loop = ShieldLoop(self.shield, self._send_targets, simulator.timestep / 2)
        self.command: Array = np.zeros((count, 3))
        self.wanted: Array = np.tile(robot.stand_pose, (count, 1))
        """The policy's newest targets."""
        self.allowed: ShieldOutput
        self._next_policy, self._due = 0.0, [0.0] * len(self._runners)
        self._stepping: list[int] = []
        self._limits = robot.limits.tiled(count)
        self._walked: Mask = np.zeros(count, bool)

    def tune(self, tunings: Array) -> None:
        """Puts a row in force for each robot, at once. The loop must be `tunable`."""
        self.policy.io.tunings = tunings
        self.shield.set_policy_gains(self.policy.io.gains_with(tunings))

    def switch(self, name: str, answer: Answer, index: int = 0) -> None:
        """`answer` is called in a later tick, unless the switch is refused at once."""
        self.switcher.request(self.simulator.time_s, name, answer, index)

    def set_channel(self, name: str, values: ArrayLike) -> None:
        """For every policy that has it."""
        channels = [policy.io.channels for policy in self.policies.values()]
        if name not in (known := [key for each in channels for key in each.declared]):
            others = suggest(name, known) if known else "a contract's `channels` declare them"
            raise InputError(f"no policy has a channel {name!r}; {others}")
        for each in channels:
            if name in each.declared:
                each.set(name, values)

    def set_targets(self, targets: Mapping[str, ArrayLike] | None) -> None:
        """Of external joints, as from a source that repeats them. After None it is silent."""
        if not (external := self.shield.external):
            raise InputError("no policy has external joints; a contract's `external_joints` do")
        if targets is None:
            self._external = {}
            return
        if not isinstance(targets, Mapping):
            raise InputError("expected a dict from joints' names to angles, or None")
        known = [self.simulator.robot.joints[joint] for joint in external.joints]
        count = self.simulator.count
        given = {}
        for name, angles in targets.items():
            if name not in known:
                raise InputError(f"{name} is no external joint; {suggest(name, known)}")
            try:
                given[name] = np.broadcast_to(np.array(angles, float), count)
            except (TypeError, ValueError):
                raise InputError(f"{name}: expected an angle, or one for each robot") from None
            if not (np.abs(given[name]) < _MOST_RAD).all():
                raise InputError(f"{name}: expected an angle in radians, found {angles!r}")
        self._external |= given

    def _on_command(self, ids: Indices, commands: Array) -> None:
        self.command = self.command.copy()  # it may be the caller's own array
        self.command[ids] = commands

    def start_walking(self, yaw: Array | None = None) -> None:
        """Puts every robot on its feet in a fresh world, lets it settle, and asks it to walk."""
        simulator = self.simulator
        simulator.reset(np.arange(simulator.count), simulator.robot.stand_pose, yaw)
        self.shield.modes.assume_standing()
        self._next_policy, self._due = simulator.time_s, [simulator.time_s] * len(self._due)
        if self.sight:
            self.sight.restart()
        self.run(_SETTLE_S)
        give_up_s = simulator.time_s + simulator.robot.safety.camera_stop_s
        while self.sight and not self.sight.ready() and simulator.time_s < give_up_s:
            self.run(self.policy.io.period_s)
        for index in range(simulator.count):
            if self.shield.walk(index) and (fault := self.shield.walk_blocker(index)):
                self.shield.trip(Alarm(Response.SIT, fault), index)

    def limited(self) -> Mask:
        """The robots of whose policy the shield has changed a target."""
        changed = was_limited(self.wanted, self.allowed.targets)
        if external := self.shield.external:
            changed[:, external.joints] &= ~external.led
        return np.asarray(changed.any(-1))

    def walking(self) -> Mask:
        return np.asarray(self.shield.modes.mode == Mode.WALK)

    def failure(self, index: int) -> Failure | None:
        if (mode := self.shield.mode(index)) == Mode.WALK:
            return None
        if fault := self.shield.faults[index]:
            return Failure.of(fault)
        return Failure("not_walking", f"the mode is {mode.label}, not walk")

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self.simulator.timestep)):
            self.tick()

    def tick(self) -> None:
        """One step of the simulator, with whatever else is due."""
        simulator = self.simulator
        now, sensors, shield_loop = simulator.time_s, self._sense(), self._shield_loop
        if self.sight:
            self.sight.tick()
        if now + simulator.timestep / 2 >= self._next_policy:
            self._advance_clocks(now)
            in_use = not set(self._stepping).isdisjoint(self.switcher.wanted().tolist())
            self._step_policy(now, sensors)
            self.switcher.update(now)
            if in_use:
                shield_loop.offer(now, self.wanted, self._measured_s())
        if now >= shield_loop.wake_at:
            self.shield.command = self.command
            if self._external and (external := self.shield.external):
                angles = np.stack(list(self._external.values()), -1)
                external.targets.offer(list(self._external), angles)
            sample = SensorSample(sensors, self._measured_s(), *self._ages_s(), now)
            if shield_loop.run(now, sample) and self.forecaster:
                forecast = self.forecaster.update(shield_loop.report(), sensors.second_imu)
                self.shield.forecasts.offer(now, forecast)
        self._send(*self._control(sensors))
        simulator.step()

    def _advance_clocks(self, now: float) -> None:
        """Finds the policies whose step is due."""
        until = now + self.simulator.timestep / 2
        self._stepping = [number for number, due in enumerate(self._due) if due <= until]
        for number in self._stepping:
            self._due[number] += self._runners[number].policy.io.period_s
        self._next_policy = min(self._due)

    def _sense(self) -> Sensors:
        return self.simulator.sensors

    def _measured_s(self) -> Array:
        return self.simulator.joint_link.sent_tick * self.simulator.timestep

    def _control(self, sensors: Sensors) -> tuple[JointCommand, Mask]:
        """The PD controller's command, and the robots that it damps instead."""
        allowed, limits = self.allowed, self._limits
        position, velocity = sensors.position, sensors.velocity
        if not all_of(good := self._samples.good(position, velocity)):
            for index in np.flatnonzero(~good.all(-1)).tolist():
                self.shield.note(self._samples.fault(position[index], velocity[index]), index)
            position, velocity = at_target(allowed.targets, position, velocity, good, limits)
        torque = pd_torque(allowed.targets, position, velocity, allowed.kp, allowed.kd, limits)
        return JointCommand(torque, position, velocity), allowed.damp

    def _send(self, command: JointCommand, damp: Mask) -> None:
        self.simulator.send(command, self.allowed.kp, self.allowed.kd, damp)

    def _step_policy(self, now: float, sensors: Sensors) -> None:
        """Each policy runs on the whole batch. Where it is not wanted, that is a first step."""
        shield, switcher = self.shield, self.switcher
        wanted, driven = switcher.wanted(), _DRIVEN[shield.modes.mode]
        speed_scale = shield.speed_scale * (driven | shield.halt.driveable)
        driven = driven | shield.policy_runs()
        forecast = shield.forecasts.at(now)
        sent = shield.modes.setpoint[:, 0]
        sensors = self._readings.update(now, sensors, self._ages_s(), sent, forecast, driven)
        if self.sight:
            sensors = self.sight.before_policies(sensors, self._measured_s())
        for number in self._stepping:
            runner, own = self._runners[number], wanted == number
            policy, previewed = runner.policy, any_of(switcher.candidate == number)
            runner.restart(~own)
            if not (any_of(own) or previewed):
                if policy.estimator and not self.sight:
                    policy.estimator.update(sensors, policy.io.period_s)
                continue
            truth = privileged(self.simulator) if policy.contract.privileged_input else None
            command = policy.io.clip_command(self.command) * speed_scale[:, None]
            targets = runner.step(now, driven, sensors, command, truth, forecast)
            runner.restart(~own)
            counted = own & switcher.on_targets(now, number)
            self.wanted = np.where(counted[:, None], targets, self.wanted)
            if previewed:
                controlled = self._limits.controlled(sensors.position, sensors.velocity)
                switcher.on_preview(now, number, targets, controlled)

    def _ages_s(self) -> tuple[Array, Array]:
        """Of the joints' readings and of the IMU's."""
        simulator = self.simulator
        joints, imu = (
            (simulator.tick - link.arrival_tick) * simulator.timestep
            for link in (simulator.joint_link, simulator.imu_link)
        )
        return joints, imu

    def _send_targets(self, allowed: ShieldOutput) -> float:
        self.allowed = allowed
        began = (self.shield.modes.mode == Mode.WALK.value) & ~self._walked
        if any_of(began):
            self._walked |= began
            self.simulator.start_events(np.flatnonzero(began))
        return self.simulator.time_s
