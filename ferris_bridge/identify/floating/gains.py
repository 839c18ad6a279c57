"""The gains that a walking robot's drives really apply, by the torques that they report."""

from collections.abc import Sequence

import numpy as np

from ferris_bridge.core import Gains, Robot
from ferris_bridge.identify.drive_law import DRIVE_SIGNALS, fit_drive_law
from ferris_bridge.identify.floating.stretches import Stretch
from ferris_bridge.identify.result import Estimate
from ferris_bridge.logs.noise import NOISY, measure_noise

_MOST_STRETCHES = 8
_CLEARLY_OFF = 0.3  # healthy drives seem off by up to half of this, as the gait changes
_LEAST_DOUBT = 0.05


def fit_gain_scales(
    robot: Robot, stretches: Sequence[Stretch]
) -> tuple[Gains, dict[str, Estimate]]:
    """Each joint's `kp_scale` and `kd_scale`, and the estimates of those that are not 1."""
    laws = []
    for stretch in stretches[:: 1 + len(stretches) // _MOST_STRETCHES]:
        log, span = stretch.log, (stretch.time[0], stretch.time[-1])
        if log.missing(*DRIVE_SIGNALS):
            continue
        # Noise makes a gain seem lower, and at a low rate it cannot be ruled out.
        noise = measure_noise("velocity", log.need("velocity").between(*span))
        if np.fmax.reduce(noise) < NOISY["velocity"]:
            laws.append(fit_drive_law(log, robot, log.need("position").between(*span)))
    scales = Gains(*np.ones((2, len(robot.joints))))
    estimates = {}
    for key, scale, shares in (
        ("kp_scale", scales.kp, [law.stiffness for law in laws]),
        ("kd_scale", scales.kd, [law.damping for law in laws]),
    ):
        for index, column in enumerate(np.transpose(shares)):
            known = column[np.isfinite(column)]
            if len(known) < 2:
                continue
            value = float(np.median(known))
            half = max(float(np.ptp(known)) / 2, _LEAST_DOUBT)
            if abs(value - 1) > max(_CLEARLY_OFF, 2 * half):
                scale[index] = value
                estimate = Estimate(value, max(value - half, 0.0), value + half)
                estimates[f"{key}.{robot.joints[index]}"] = estimate
    return scales, estimates
