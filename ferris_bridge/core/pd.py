"""The PD law and its torque limit."""

import numpy as np

from ferris_bridge.core.arrays import Array


def pd_torque(
    target: Array, position: Array, velocity: Array, kp: Array, kd: Array, limit: Array
) -> Array:
    """kp (target - position) - kd velocity, within ±limit."""
    torque = target - position
    torque *= kp
    torque -= kd * velocity
    np.minimum(torque, limit, out=torque)
    return np.maximum(torque, -limit, out=torque)
