"""The PD law and its torque limit."""

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.robot import Gains
from ferris_bridge.core.signals import JointCommand


def pd_torque(
    target: Array, position: Array, velocity: Array, kp: Array, kd: Array, limit: Array
) -> Array:
    """kp (target - position) - kd velocity, within ±limit."""
    torque = target - position
    torque *= kp
    torque -= kd * velocity
    np.minimum(torque, limit, out=torque)
    return np.maximum(torque, -limit, out=torque)


def torque_now(command: JointCommand, gains: Gains, position: Array, velocity: Array) -> Array:
    """What a drive's own loop makes of `command` at another state, without any limit."""
    spring = gains.kp * (command.position - position)
    return command.torque + spring + gains.kd * (command.velocity - velocity)


def limited_again(
    command: JointCommand, gains: Gains, position: Array, velocity: Array, limit: Array
) -> JointCommand:
    """`command`, with its torque changed so that the drive's correction stays within ±limit."""
    total = torque_now(command, gains, position, velocity)
    excess = total - np.maximum(np.minimum(total, limit), -limit)
    return JointCommand(command.torque - excess, command.position, command.velocity)


def delay_margin_s(gains: Gains, inertia: Array) -> Array:
    """The delay at which a PD loop around a free inertia starts to oscillate."""
    kp, kd = gains.kp, gains.kd
    crossover = np.sqrt((kd**2 + np.sqrt(kd**4 + 4 * (inertia * kp) ** 2)) / 2) / inertia
    return np.arctan2(kd * crossover, kp) / crossover
