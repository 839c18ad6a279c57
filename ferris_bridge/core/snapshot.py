"""One step of the shield, as the checks that need a memory see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.pd import pd_torque
from ferris_bridge.core.signals import Sensors

_LARGEST = 1e6


@dataclass(frozen=True)
class Ages:
    """Seconds since each input last arrived, one per robot; infinite if it never has."""

    joints: Array
    imu: Array
    policy: Array


@dataclass(frozen=True)
class Snapshot:
    """Arrays have a row per robot. All but `ages` are finite."""

    elapsed_s: float
    """Since the step before."""
    dt: float
    """The same, but bounded, so that a stall is not taken for evidence."""
    sensors: Sensors
    ages: Ages
    targets: Array
    kp: Array
    kd: Array
    powered: Mask
    walking: Mask
    """The policy has the legs."""
    torque_limit: Array

    @cached_property
    def torque(self) -> Array:
        """What the targets imply; zero while damped."""
        state = self.sensors.position, self.sensors.velocity
        torque = pd_torque(self.targets, *state, self.kp, self.kd, self.torque_limit)
        return torque * self.powered[:, None]


def tame(values: Array) -> Array:
    """A copy with zero for what is absurd or not finite, which would spoil a filter for good."""
    return np.where(np.abs(values) < _LARGEST, values, 0.0)


def tame_sensors(sensors: Sensors) -> Sensors:
    position, velocity, effort = tame(
        np.array([sensors.position, sensors.velocity, sensors.effort])
    )
    imu = tame(
        np.concatenate([sensors.orientation, sensors.angular_velocity, sensors.acceleration], -1)
    )
    return Sensors(position, velocity, effort, imu[:, :4], imu[:, 4:7], imu[:, 7:])
