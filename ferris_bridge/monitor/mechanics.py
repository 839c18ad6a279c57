"""What each step's readings say about loads, losses and motion."""

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.legs import Legs
from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.monitor.readings import Readings

_STILL_BELOW = 0.05
_TURNING_RAD_S = 1.0
_LOWEST_BAND_M = 0.01


class Mechanics:
    """No value depends on more than two steps, so any number of them are worked out at once."""

    def __init__(self, robot: Robot, legs: Legs | None, gains: Gains, period_s: float) -> None:
        self._torque, self._legs = robot.limits.torque, legs
        self._gains, self._period_s = gains, period_s

    def of(self, readings: Readings, last: Readings | None) -> dict[str, Array]:
        """Each value is (robots, steps) or (robots, steps, width). `last` is the step before."""
        shape = readings.walking.shape
        up = -rotations.gravity_direction(readings.orientation)
        reported = np.where(readings.effort.any(-1), 1.0, np.nan)  # some drivers give no effort
        torque, speed = self._over_steps(readings, last or readings[:1])
        power, direction = torque * speed * reported[..., None], np.tanh(speed / _TURNING_RAD_S)
        load, moment, linear, slip = (part.reshape(*shape, -1) for part in self._feet(readings, up))
        return {
            "command": readings.command,
            "moving": 1.0 * (np.linalg.norm(readings.command, axis=-1) >= _STILL_BELOW),
            "twist": np.concatenate([linear[..., :2], readings.angular_velocity[..., 2:]], -1),
            "weight": load[..., 0] * reported,
            "moment": moment,
            "slip": slip,
            "delay": readings.delay_s,
            "drag": (torque * direction).mean(-1) * reported,
            "turning": np.abs(direction).mean(-1),
            "power": np.maximum(power, 0).sum(-1) / (self._legs.weight_n if self._legs else np.nan),
            "effort": ((readings.effort / self._torque) ** 2).mean(-1) * reported,
            "roll": up[..., 1],
            "pitch": -up[..., 0],
            "limited": 1.0 * readings.limited,
        }

    def _over_steps(self, readings: Readings, last: Readings) -> tuple[Array, Array]:
        """Each joint's mean torque and speed since the step before.

        Torque is a sawtooth under PD control, and the delay decides where a sample falls on it. So
        the targets are worked back from the samples, and each is weighted by its time in force.
        """
        kp, kd = self._gains.kp, self._gains.kd
        both = Readings.join([last, readings])
        position, spring = both.position, both.effort + kp * both.position + kd * both.velocity
        old_share = (np.nan_to_num(readings.delay_s) / self._period_s % 1.0)[..., None]
        speed = np.diff(position, axis=1) / self._period_s
        spring = old_share * spring[:, :-1] + (1.0 - old_share) * spring[:, 1:]
        return spring - kp * (position[:, :-1] + position[:, 1:]) / 2 - kd * speed, speed

    def _feet(self, readings: Readings, up: Array) -> tuple[Array, ...]:
        """By the efforts: the share of the weight that the legs bear, and its moment about the
        base along x and y. Then the base's velocity, if the feet that bear it do not slip, and
        how far they disagree on that.
        """
        legs, rows = self._legs, readings.walking.size
        if legs is None:
            return tuple(np.full((rows, width), np.nan) for width in (1, 2, 3, 1))
        position, velocity, effort = (
            values.reshape(rows, -1)
            for values in (readings.position, readings.velocity, readings.effort)
        )
        up, spin = up.reshape(rows, 1, 3), readings.angular_velocity.reshape(rows, 1, 3)
        feet, moves, turns = legs.solve(position)
        stiff = np.nan_to_num(moves.swapaxes(-1, -2) @ moves) + 1e-4 * np.eye(3)
        pull = (moves * effort[:, legs.joints, None]).sum(2)[..., None]
        force = np.linalg.solve(stiff, pull)[..., 0] / -legs.weight_n
        load = (force * up).sum(-1)
        moment = rotations.cross(up, rotations.cross(feet, force))[..., :2].sum(1)

        rates = velocity[:, legs.joints, None]
        contact = rotations.cross(spin + (turns * rates).sum(2), up * legs.foot_radius[:, None])
        planted = contact - (moves * rates).sum(2) - rotations.cross(spin, feet)
        depth = -(feet * up).sum(-1)
        lowest = np.exp((depth - depth.max(-1, keepdims=True)) / _LOWEST_BAND_M)
        trust = (np.maximum(load, 0.0) ** 2 * np.sqrt(lowest) + 1e-4 * lowest)[..., None]
        trust /= trust.sum(1, keepdims=True)
        linear = (trust * planted).sum(1, keepdims=True)
        slip = np.sqrt((trust * (planted - linear)[..., :2] ** 2).sum((1, 2)))
        return load.sum(-1), moment, linear, slip
