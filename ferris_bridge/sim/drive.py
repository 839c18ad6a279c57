"""The simulated drives: their own impedance loop, backlash and the torque-speed curve."""

from pathlib import Path

import numpy as np

from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.signals import JointCommand
from ferris_bridge.core.world import Values
from ferris_bridge.sim.actuator_net import ActuatorNet


def pack_frame(command: JointCommand, kp: Array, kd: Array, out: Array) -> None:
    """Writes into `out` (3, robots, joints) what a drive needs: a bias, kp and kd.

    τ + kp (q_sample - q) + kd (q̇_sample - q̇) is then bias - kp q - kd q̇.
    """
    out[0] = command.torque + kp * command.position + kd * command.velocity
    out[1], out[2] = kp, kd


class Drive:
    """All the drives of a batch of robots."""

    def __init__(self, robot: Robot, count: int, timestep: float, network: Path | None) -> None:
        self._limits = robot.limits.tiled(count)
        shape = (count, len(robot.joints))
        self._network = ActuatorNet(network, shape, timestep) if network else None
        self.damping_frame = np.array([0.0, 0.0, 1.0])[:, None, None] * robot.damping
        self.effort: Array = np.zeros(shape)
        """The torque that each drive believes it applies."""
        self.slack: Array = np.zeros(shape)
        """Where the motor is within the backlash, which its encoder adds to the joint's angle."""

    def configure(self, values: Values) -> None:
        self._kp_scale, self._kd_scale = values["kp_scale"], values["kd_scale"]
        self._gear = values["gear_ratio_scale"]
        self._strength = values["motor_strength"] * self._gear
        self._play = values["backlash_rad"] / 2
        self._has_play = bool(self._play.any())
        self._has_scales = bool((np.array([self._kp_scale, self._kd_scale, self._gear]) != 1).any())
        if not self._has_play:
            self.slack[:] = 0.0

    def reset(self, ids: Indices) -> None:
        self.effort[ids] = self.slack[ids] = 0.0
        if self._network:
            self._network.reset(ids)

    def torque(self, frame: Array, position: Array, velocity: Array) -> Array:
        """The torque at the joints, given the encoders' readings without slack."""
        bias, kp, kd = frame[0], frame[1], frame[2]
        spring = bias - kp * position
        if self._has_play:
            # The light motor crosses the gap at once, so backlash is a dead zone in the error.
            error = spring / np.maximum(kp, 1e-9)
            self.slack = np.where(kp > 0, np.clip(error, -self._play, self._play), self.slack)
            spring -= kp * self.slack
        if self._has_scales:
            wanted = self._kp_scale * spring - self._kd_scale * kd * velocity
            motor_velocity = velocity * self._gear
        else:
            wanted, motor_velocity = spring - kd * velocity, velocity
        if self._network:
            learned = self._network.torque(spring / np.maximum(kp, 1e-9), velocity, wanted)
            wanted = np.where(kp > 0, learned, wanted)
        low, high = self._limits.torque_bounds(motor_velocity)
        self.effort = np.minimum(np.maximum(wanted, low), high)
        return self.effort * self._strength
