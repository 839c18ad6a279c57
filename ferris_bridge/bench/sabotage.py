"""The closed loop with a broken policy or a broken sensor, with the shield or without."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.shield import Allowed, Shield
from ferris_bridge.core.signals import JointCommand, Sensors
from ferris_bridge.core.snapshot import Ages
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.simulator import Simulator

POLICY_FAULTS = ("nan", "infinite", "huge", "bang_bang", "frozen", "random", "joint_order")
SENSOR_FAULTS = (
    "encoder_nan",
    "encoder_frozen",
    "encoder_jump",
    "joints_frozen",
    "joints_silent",
    "imu_nan",
    "imu_frozen",
    "imu_silent",
    "quaternion_zero",
    "quaternion_order",
)
_FIELDS = "position", "velocity", "effort", "orientation", "angular_velocity", "acceleration"


class NoShield(Shield):
    """A baseline that blends the policy in, as any stack must, and then passes everything on."""

    def step(self, now: float, sensors: Sensors, policy_targets: Array, ages: Ages) -> Allowed:
        self.motion.update(now, sensors.position, policy_targets)
        targets, kp, kd = self.motion.setpoint.transpose(1, 0, 2)
        return Allowed(targets, kp, kd, self.motion.is_damped())

    def walk(self, index: int = 0) -> None:
        self.motion.mode[index] = Mode.WALK

    def estop(self, index: int = 0, reason: str = "") -> None:
        pass


class SabotagedLoop(ClosedLoop):
    """Robot `i` suffers `faults[i]` from `onset_s[i]` on; a name that is not listed does nothing.

    With `stall` = (length, period) in seconds the host stalls, and drives keep its last command.
    """

    def __init__(
        self,
        simulator: Simulator,
        source: PolicySource,
        faults: Sequence[str],
        onset_s: Array,
        seed: int = 0,
        stall: tuple[float, float] = (0.0, 1.0),
        on_command: Callable[[JointCommand, Mask], None] | None = None,
    ) -> None:
        super().__init__(simulator, source)
        self._rng = rng = np.random.default_rng(seed)
        self._onset_s, self._stall, self._on_command = onset_s, stall, on_command
        self._has = {name: np.array(faults) == name for name in (*POLICY_FAULTS, *SENSOR_FAULTS)}
        count, joints = self.wanted.shape
        self._joint = np.arange(joints) == rng.integers(joints, size=(count, 1))
        self._order = rng.permuted(np.tile(np.arange(joints), (count, 1)), axis=1)
        self._signs = rng.choice([-1.0, 1.0], (count, joints))
        self._half_period_s = rng.choice([0.02, 0.04, 0.1, 0.2], (count, 1))
        self._held = {name: getattr(simulator.sensors, name).copy() for name in _FIELDS}

    def tick(self) -> None:
        (length_s, period_s), now = self._stall, self.simulator.time_s
        if now % period_s < period_s - length_s:
            super().tick()
            return
        if now >= self._next_policy:
            self._next_policy += self.policy.io.period_s
        self.simulator.step()

    def _broken(self, *names: str) -> Mask:
        """A column."""
        has = np.logical_or.reduce([self._has[name] for name in names])
        return (has & (self.simulator.time_s >= self._onset_s))[:, None]

    def _sense(self) -> Sensors:
        true, broken = super()._sense(), self._broken
        joints = broken("joints_frozen", "joints_silent") | (broken("encoder_frozen") & self._joint)
        imu = broken("imu_frozen", "imu_silent")
        for name, held in zip(_FIELDS, 3 * [joints] + 3 * [imu], strict=True):
            self._held[name] = np.where(held, self._held[name], getattr(true, name))
        sensors = replace(true, **self._held)
        position = sensors.position + 2 * np.pi * (broken("encoder_jump") & self._joint)
        sensors.position = np.where(broken("encoder_nan") & self._joint, np.nan, position)
        sensors.angular_velocity = np.where(broken("imu_nan"), np.nan, sensors.angular_velocity)
        turn = sensors.orientation * ~broken("quaternion_zero")
        sensors.orientation = np.where(broken("quaternion_order"), turn[:, [3, 0, 1, 2]], turn)
        return sensors

    def _ages(self, now: float) -> Ages:
        ages, silent_s = super()._ages(now), now - self._onset_s
        return Ages(
            np.where(self._broken("joints_silent")[:, 0], silent_s, ages.joints),
            np.where(self._broken("imu_silent")[:, 0], silent_s, ages.imu),
            ages.policy,
        )

    def _step_policy(self, now: float, sensors: Sensors) -> None:
        before, limits = self.wanted, self.simulator.robot.limits
        super()._step_policy(now, sensors)
        good, signs = self.wanted, self._signs
        swing = signs * (-1.0) ** ((now + 1e-6) // self._half_period_s)
        for name, wrong in {
            "nan": np.where(self._joint, np.nan, good),
            "infinite": signs * np.inf,
            "huge": signs * 1e30,
            "bang_bang": np.where(swing > 0, limits.upper, limits.lower),
            "frozen": before,
            "random": self._rng.uniform(limits.lower, limits.upper, good.shape),
            "joint_order": np.take_along_axis(good, self._order, 1),
        }.items():
            self.wanted = np.where(self._broken(name), wrong, self.wanted)

    def _send(self, command: JointCommand, damp: Mask) -> None:
        if self._on_command:
            self._on_command(command, damp)
        # As a backend does, since MuJoCo would otherwise reset the robot.
        super()._send(command, damp | ~np.isfinite(command.torque).all(-1))
