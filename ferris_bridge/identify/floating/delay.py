"""How late the drives obey their targets."""

from collections.abc import Callable, Sequence

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.effect import LONGEST_S
from ferris_bridge.core.robot import Robot
from ferris_bridge.identify.floating.stretches import Stretch
from ferris_bridge.identify.result import Estimate

# A reading shows a torque from the tick before it, and a target waits for the PD controller's tick.
_BUILT_IN_S = 0.0005
_RESOLUTION_MS = 1.0
_MOST_STRETCHES = 12
_CONTRAST = 0.3  # in the logarithm of the error, between the best delay and a typical one


def _least(candidates: Array, misfit: Array) -> float:
    """Of a parabola through the best of evenly spaced candidates and its neighbours."""
    best = int(np.clip(misfit.argmin(), 1, len(misfit) - 2))
    before, at, after = misfit[best - 1 : best + 2]
    bend = before - 2 * at + after
    shift = np.clip((before - after) / (2 * bend), -1, 1) if bend > 0 else misfit.argmin() - best
    return float(candidates[best] + shift * (candidates[1] - candidates[0]))


def search_delay(
    misfit: Callable[[float], Array], steps_s: Sequence[float], doubt_ms: float, contrast: float
) -> Estimate | None:
    """In milliseconds; None if no delay stands out. `misfit` has a value for each stretch."""
    candidates_s = np.arange(0.0, LONGEST_S, steps_s[0])
    misfits = np.array([misfit(delay_s) for delay_s in candidates_s])
    if np.median(misfits.mean(1)) - misfits.mean(1).min() < contrast:
        return None
    for step_s in steps_s[1:]:
        candidates_s = _least(candidates_s, misfits.mean(1)) + step_s * np.arange(-3, 4)
        misfits = np.array([misfit(delay_s) for delay_s in candidates_s])
    value = (_least(candidates_s, misfits.mean(1)) - _BUILT_IN_S) * 1e3
    each = [_least(candidates_s, column) * 1e3 for column in misfits.T]
    half = float(np.hypot(1.8 * np.std(each) / np.sqrt(len(each)), doubt_ms))
    return Estimate(max(value, 0.0), max(value - half, 0.0), max(value, 0.0) + half)


def delay_from_efforts(robot: Robot, stretches: Sequence[Stretch]) -> Estimate | None:
    """The delay at which the PD law explains the reported torques best."""
    some = stretches[:: -(-len(stretches) // _MOST_STRETCHES)]

    def misfit(delay_s: float) -> Array:
        errors = (s.pd_torque(robot, delay_s) - s.sensors.effort for s in some)
        return np.log([error.var(0).mean() + 1e-9 for error in errors])

    doubt_ms = max(_RESOLUTION_MS, some[0].period_s * 500)
    return search_delay(misfit, (0.01, 0.002, 0.0007), doubt_ms, _CONTRAST)


def reported_torque(stretch: Stretch) -> Array:
    """At the times of the readings: each effort is that of the tick before."""
    return stretch.later(stretch.sensors.effort, _BUILT_IN_S)


def implied_torque(robot: Robot, stretch: Stretch, effect_s: float) -> Array:
    """The same by the PD law, which acts on the reading at the start of each tick."""
    return stretch.later(stretch.pd_torque(robot, effect_s - _BUILT_IN_S), -_BUILT_IN_S)


def effect_s(action_delay_ms: float) -> float:
    """From a target's time in a log to the first reading that shows it."""
    return action_delay_ms * 1e-3 + _BUILT_IN_S


def sensor_delay(stretches: Sequence[Stretch], action: Estimate) -> Estimate | None:
    """What the shield's measure of the whole loop leaves, the policy's own time included."""
    totals = [s.log.signals["delay"].at(s.time[-1:]) for s in stretches if "delay" in s.log.signals]
    known = [total for total in np.ravel(totals).tolist() if total > 0]
    if not known:
        return None
    value = (float(np.median(known)) - effect_s(action.value)) * 1e3
    half = action.high - action.value + _RESOLUTION_MS
    return Estimate(max(value, 0.0), max(value - half, 0.0), max(value, 0.0) + half)
