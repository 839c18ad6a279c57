"""The task `walk`: follow the command in an even, quiet trot."""

from collections.abc import Callable

import numpy as np

from ferris_bridge.core import Array, Indices, Values, rotations
from ferris_bridge.core.metrics import tracking_error
from ferris_bridge.core.policy import PolicyIO
from ferris_bridge.sim.privileged import CONTACT_N
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.train.curriculum import FOLLOWS_WITHIN, Curriculum
from ferris_bridge.train.mirror import Symmetry
from ferris_bridge.train.student_contract import (
    RATE_HZ,
    STILL_BELOW,
    commands_of,
    draw_commands,
    gait_period_s,
    is_biped,
    student_contract,
)
from ferris_bridge.train.task import Outcome, Task

WEIGHTS = {
    "velocity": 1.0,
    "mean_velocity": 1.5,
    "yaw_rate": 0.6,
    "mean_yaw_rate": 0.8,
    "gait": 2.0,
    "posture": 0.4,
    "stillness": 0.5,
    "tilt": -8.0,
    "height": -6.0,
    "bounce": -1.0,
    "wobble": -0.06,
    "joint_limits": -4.0,
    "effort": -0.08,
    "action_change": -0.012,
    "action_jerk": -0.006,
    "touchdown": -0.3,
}
_SMOOTHING = 0.1  # per step: averages over about half a stride
_SWING_HEIGHT, _BIPED_SWING_HEIGHT = 0.24, 0.1  # of the standing height
_COMMAND_STEPS = 200  # mean time between new commands
_PUSH_STEPS = 200  # and between pushes
_FALLEN_HEIGHT = 0.5  # of the standing height
_FALLEN_TILT_RAD = 0.8


def _squared(values: Array) -> Array:
    return np.einsum("ij,ij->i", values, values)


class Rewards:
    """Scores each step of a batch from the simulator's truth."""

    def __init__(self, simulator: Simulator, symmetry: Symmetry) -> None:
        self._simulator, self._trot = simulator, symmetry.trot
        self._swing = _BIPED_SWING_HEIGHT if is_biped(simulator.model) else _SWING_HEIGHT
        self._posture_weights = np.where(symmetry.lateral, 2.0, 0.5)
        self._period_s = gait_period_s(simulator.model)
        self.mean_velocity = np.zeros((simulator.count, 3))
        self._feet = np.zeros((simulator.count, len(self._trot), 3))
        self._falling = np.zeros(self._feet.shape[:2])
        self._contact = np.ones(self._feet.shape[:2], bool)
        self._actions = np.zeros((2, simulator.count, len(simulator.robot.joints)))

    def reset(self, ids: Indices) -> None:
        self.mean_velocity[ids] = self._falling[ids] = self._actions[:, ids] = 0.0
        self._feet[ids] = self._simulator.physics.foot_positions()[ids]

    def terms(self, command: Array, action: Array, time_s: Array) -> dict[str, Array]:
        """The unweighted terms for the step that has just ended. Call it once per step."""
        simulator = self._simulator
        physics, robot, height = simulator.physics, simulator.robot, simulator.model.stand_height
        linear, angular = physics.linear_velocity(), physics.twist[:, 3:]
        velocity = np.concatenate([linear[:, :2], angular[:, 2:]], -1)
        self.mean_velocity += _SMOOTHING * (velocity - self.mean_velocity)
        error, mean_error = velocity - command, self.mean_velocity - command
        moving = np.linalg.norm(command, axis=-1) >= STILL_BELOW

        feet, contact = physics.foot_positions(), physics.foot_forces() > CONTACT_N
        foot_velocity = (feet - self._feet) * RATE_HZ
        wave = np.sin(2 * np.pi * time_s / self._period_s)[:, None] * self._trot
        wave = np.where(moving[:, None], wave, -1.0)
        miss = physics.foot_heights() / height - self._swing * np.maximum(wave, 0.0)
        swing = np.exp(-((np.where(miss > 0, 0.6 * miss, miss) / 0.11) ** 2)) * (
            1.0 - 0.7 * contact
        )
        stance = contact * (0.4 + 0.6 * np.exp(-(foot_velocity[..., :2] ** 2).sum(-1) / 0.1))
        swinging = np.clip(0.25 + 2.0 * wave, 0.0, 1.0)
        landing = self._falling * (contact & ~self._contact)

        angles, limits = physics.joint_positions(), robot.limits
        beyond = np.maximum(np.maximum(limits.lower - angles, angles - limits.upper) + 0.15, 0.0)
        up = rotations.rotate(physics.terrain.orientation, np.array([0.0, 0.0, 1.0]))
        previous, before = self._actions
        terms = {
            "velocity": np.exp(-_squared(error[:, :2]) / 0.25),
            "mean_velocity": np.exp(-np.sqrt(_squared(mean_error[:, :2])) / 0.15),
            "yaw_rate": np.exp(-(error[:, 2] ** 2) / 0.25),
            "mean_yaw_rate": np.exp(-np.abs(mean_error[:, 2]) / 0.15),
            "gait": (swinging * swing + (1.0 - swinging) * stance).mean(-1),
            "posture": np.exp(-(((angles - robot.stand_pose) ** 2) @ self._posture_weights)),
            "stillness": ~moving * np.exp(-_squared(physics.joint_velocities()) / 8.0),
            "tilt": _squared(rotations.unrotate(physics.orientation, up)[:, :2]),
            "height": (physics.base_height() / height - 0.95) ** 2,
            "bounce": linear[:, 2] ** 2,
            "wobble": _squared(angular[:, :2]),
            "joint_limits": beyond.sum(-1),
            "effort": _squared(simulator.drive.effort / limits.torque),
            "action_change": _squared(action - previous),
            "action_jerk": _squared(action - 2 * previous + before),
            "touchdown": _squared(landing),
        }
        self._feet, self._contact = feet, contact
        self._falling = np.minimum(foot_velocity[..., 2], 0.0)
        self._actions = np.stack([action, previous])
        return terms


class Walk(Task):
    episode_steps, discount, feet_only, error_name = 500, 0.98, True, "tracking_error"
    contract = staticmethod(student_contract)

    def __init__(
        self, simulator: Simulator, io: PolicyIO, curriculum: Curriculum, rng: np.random.Generator
    ) -> None:
        super().__init__(simulator, io, curriculum, rng)
        self._rewards = Rewards(simulator, self.symmetry)
        self._error_sum = np.zeros(simulator.count)

    def reset(self, ids: Indices, edit: Callable[[Values], None]) -> None:
        simulator, yaw = self.simulator, self.rng.uniform(-np.pi, np.pi, (len(ids), 1))
        simulator.reset(ids, simulator.robot.stand_pose, yaw, edit)
        simulator.start_events(ids)
        self._rewards.reset(ids)
        self._error_sum[ids] = 0.0
        self.command[ids] = draw_commands(len(ids), self.rng, commands_of(simulator.model))

    def score(self) -> Outcome:
        io, physics, height = self.io, self.simulator.physics, self.simulator.model.stand_height
        terms = self._rewards.terms(self.command, io.last_action, io.steps / RATE_HZ)
        self._error_sum += tracking_error(self._rewards.mean_velocity - self.command)
        upright = rotations.tilt(physics.orientation) < _FALLEN_TILT_RAD
        fell = ~(upright & (physics.base_height() > _FALLEN_HEIGHT * height))
        weighted = np.sum([WEIGHTS[name] * term for name, term in terms.items()], axis=0)
        reward = np.maximum(weighted, 0.0) / RATE_HZ  # so that falling never pays
        error = self._error_sum / io.steps
        succeeded = ~fell & (error < FOLLOWS_WITHIN)
        return Outcome(terms, reward, fell, np.zeros_like(fell), succeeded, error)

    def critic_inputs(self) -> list[Array]:
        physics = self.simulator.physics
        return [
            (self._rewards.mean_velocity - self.command) * 4.0,
            physics.twist[:, 3:] * 0.5,
            rotations.gravity_direction(physics.orientation) * [4.0, 4.0, 1.0],
        ]

    def disturb(self) -> None:
        draws = self.rng.random((2, self.simulator.count))
        commanded = np.flatnonzero(draws[0] < 1 / _COMMAND_STEPS)
        self.command[commanded] = draw_commands(
            len(commanded), self.rng, commands_of(self.simulator.model)
        )
        pushed = np.flatnonzero(draws[1] < (1 + self.curriculum.hardened) / _PUSH_STEPS)
        self.simulator.physics.push(pushed, self.curriculum.draw_pushes(pushed))
