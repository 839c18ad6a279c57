"""The policy node's decisions: which policy steps, when, and with which command and tuning."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.config.policies import DEFAULT, GET_UP
from ferris_bridge.core.control.modes import DRIVEN_MODES, Mode
from ferris_bridge.core.control.operators import Operators
from ferris_bridge.core.control.selection import Selection
from ferris_bridge.core.control.shield_loop import SensorSample
from ferris_bridge.core.forecast import Forecast, LatestForecast
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.policy.runner import PolicyRunner
from ferris_bridge.core.policy.tuning import AS_TRAINED, scales_refusal
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.shield.readings import PolicyReadings
from ferris_bridge.core.shield.trips import sanitize
from ferris_bridge.core.signals import Sensors


class PolicyStage:
    """Steps one robot's selected policy at the rate of its contract.

    Call `read` and `step` at `due`, and `look_ahead` once its targets are out.
    """

    def __init__(self, robot: Robot, policies: Mapping[str, Policy], now: float) -> None:
        self._robot, self.policies = robot, policies
        self._runners = {name: PolicyRunner(each, robot.safety) for name, each in policies.items()}
        self.name, self._selection = DEFAULT, Selection()
        """`name` is of the policy that took the last step, and `scales` are those that it had."""
        self.scales = AS_TRAINED
        self.operators = Operators(robot.safety, self.policy.contract.commands)
        self.due = now + self.policy.io.period_s
        self.mode, self._speed_scale = Mode.PASSIVE, 1.0
        self.forecasts = LatestForecast()
        self.forecast: Forecast | None = None
        """The one that the last readings were taken with."""
        self._readings = PolicyReadings(robot, 1)
        self._targets = robot.stand_pose[None]
        self.followed: Array = np.zeros(3)
        """The command of the last step."""
        self.steps = self.missed_steps = 0

    @property
    def policy(self) -> Policy:
        return self.policies[self.name]

    def on_mode(self, label: str) -> None:
        self.mode = Mode.from_label(label)

    @property
    def driving_mode(self) -> Mode:
        """A policy that keeps the legs of a halted robot goes on as in `walk`."""
        halted = self._selection.has_legs and self.mode in (Mode.STAND, Mode.SIT)
        return Mode.WALK if halted else self.mode

    def on_speed_scale(self, scale: float) -> None:
        """One that makes no sense stops the robot."""
        self._speed_scale = scale if 0.0 <= scale <= 1.0 else 0.0

    def on_selection(self, selection: Selection) -> None:
        """One that names an unknown policy, or is out of bounds, is not the shield's."""
        refusals = (scales_refusal(self._robot, scales) for scales in selection.scales.values())
        if selection.policy in self.policies and not any(refusals):
            self._selection = selection

    def on_tuning(self, tuning: Array, name: str = DEFAULT) -> bool:
        """Whether it is within the robot file's bounds, and so holds from the next step."""
        allowed = name in self.policies and self.policies[name].io.layout.refusal(tuning) is None
        if allowed:
            self.policies[name].io.tunings = tuning[None]
        return allowed

    def on_channel(self, now: float, policy: str, channel: str, values: ArrayLike) -> None:
        """Raises `InputError` for values that cannot be used."""
        self.policies[policy].io.channels.offer(now, channel, values)

    def command(self, now: float, name: str | None = None) -> Array:
        """Clipped first, or one far beyond the policy's range would not be slowed."""
        io = self.policies[name or self.name].io
        scale = self._speed_scale * (self.mode is self.driving_mode or self._selection.driveable)
        return io.clip_command(self.operators.arbiter.command(now, self._selection.paused)) * scale

    def is_fresh(self, age_s: float) -> bool:
        """Whether readings of this age may be acted on."""
        return age_s <= self._robot.safety.timeout_s + self._robot.safety.ride_through_s

    def read(self, now: float, sample: SensorSample) -> Sensors:
        """The readings to step with, in which any bad one has a stand-in."""
        self.forecast = self.forecasts.at(now)
        ages_s = sample.joints_age_s, sample.imu_age_s
        driven = np.array([self.driving_mode in DRIVEN_MODES])
        return self._readings.update(
            now, sample.sensors, ages_s, self._targets, self.forecast, driven
        )

    def step(self, now: float, sensors: Sensors, age_s: float) -> Array | None:
        """The targets; None if the readings, of which the oldest has `age_s`, are stale."""
        getting_up = self.mode is Mode.GET_UP and GET_UP in self.policies
        name = GET_UP if getting_up else self._selection.policy
        # Late steps are skipped, since a burst of them would run the policy's clock fast.
        period_s = self.policies[name].io.period_s
        missed = max(int((now - self.due) / period_s), 0)
        self.due += (1 + missed) * period_s
        self.missed_steps += missed * bool(self.steps)
        if not self.is_fresh(age_s):
            return None
        if name != self.name:
            self.name = name
            self._runners[name].restart()
            self.operators.set_ranges(self.policy.contract.commands)
        self.steps += 1
        self.scales = self._selection.scales_of(name)
        self.followed = self.command(now)
        targets = self._step(name, now, sensors, self.followed)
        self._targets = sanitize(targets[None])
        return targets

    def look_ahead(self, now: float, sensors: Sensors) -> tuple[str, Array] | None:
        """Keeps the other policies ready. Returns any preview: a name, and its first targets."""
        previewed = None
        for name, policy in self.policies.items():
            if name == self.name:
                continue
            if name == self._selection.preview:
                self._runners[name].restart()
                previewed = name, self._step(name, now, sensors, self.command(now, name))
            elif policy.estimator:
                policy.estimator.update(sensors, self.policy.io.period_s)
        return previewed

    def _step(self, name: str, now: float, sensors: Sensors, command: Array) -> Array:
        io = self.policies[name].io
        io.action_scale = self._selection.scales_of(name).action_scale
        io.channels.expire(now)
        driven = np.array([self.driving_mode in DRIVEN_MODES])
        runner = self._runners[name]
        return runner.step(now, driven, sensors, command[None], forecast=self.forecast)[0]
