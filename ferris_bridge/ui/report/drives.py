"""A second's measures of the drives: their law, their damping ratio and their saturation."""

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.pd import pd_law
from ferris_bridge.identify.drive_law import DRIVE_SIGNALS, at_peak, fit_drive_law
from ferris_bridge.logs.log import Signal
from ferris_bridge.ui.report.recording import ReportInput

COARSE_S = 0.011
_SHORT = 1.2  # the demand exceeds the torque by this factor


def measure_drives(recording: ReportInput, position: Signal) -> dict[str, Array]:
    """`lag`, and for each joint `stiffness` and `damping` as shares of its gains, `saturation`
    as a share of the time, and the `damping_ratio` of its gains. NaN where the log does not tell.
    """
    log, time = recording.log, position.time
    signals = log.signals
    if log.missing("target", "kp", "kd"):
        return {}
    kp, kd, found = signals["kp"].at(time), signals["kd"].at(time), {}
    limits = recording.robot.limits
    if recording.inertia is not None and ((kp > 0) | limits.wheels).all():
        stiffness = np.where(limits.wheels, np.nan, kp)
        found["damping_ratio"] = np.median(kd / (2 * np.sqrt(stiffness * recording.inertia)), 0)
    if log.missing(*DRIVE_SIGNALS):
        return found
    law = fit_drive_law(log, recording.robot, position)
    velocity, effort = signals["velocity"].at(time), signals["effort"].at(time)
    low, high = limits.torque_bounds(velocity)
    then = time - np.nan_to_num(law.lag_s)
    wanted, asked = (
        pd_law(
            signals.get(name, signals["target"]).at(then), position.values, velocity, kp, kd, limits
        )
        for name in ("policy_target", "target")
    )
    wanted = np.where(recording.policy_in_charge(then)[:, None] & ~np.isnan(wanted), wanted, asked)
    asked *= np.fmin(law.stiffness, 1.0)
    held = at_peak(effort) & (asked * np.sign(effort) > _SHORT * np.abs(effort))
    # In a slow log, a ramp of the targets or the gains cannot be told from damping.
    steady = position.period_s() < COARSE_S or recording.policy_in_charge(time).all()
    return found | {
        "lag": np.array([law.lag_s]),
        "stiffness": law.stiffness,
        "damping": np.where(steady, law.damping, np.nan),
        "saturation": (held | (wanted > high) | (wanted < low)).mean(0),
    }
