"""The nearest safe joint targets."""

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.robot import Robot


def project(
    robot: Robot, targets: Array, kp: Array, kd: Array, position: Array, velocity: Array
) -> Array:
    """Keeps each target's implied torque within the limit, and then the target within range."""
    limits, margin = robot.limits, robot.safety.joint_margin_rad
    compliance = 1.0 / np.maximum(kp, 1e-6)
    neutral, reach = position + kd * velocity * compliance, limits.torque * compliance
    targets = np.clip(targets, neutral - reach, neutral + reach)
    return np.clip(targets, limits.lower + margin, limits.upper - margin)
