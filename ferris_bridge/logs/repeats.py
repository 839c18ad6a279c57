"""Takes out the rows that a logger repeated, because it polled faster than the robot reports."""

from dataclasses import replace

import numpy as np

from ferris_bridge.core import Array, Mask
from ferris_bridge.logs.log import Log, Signal

_SENSORS = {
    "joint states": ("position", "velocity", "effort"),
    "IMU's readings": ("orientation", "angular_velocity", "acceleration"),
}
_LONGEST_HOLD_S = 0.12  # a reading that stays for longer is frozen, or the robot is still
_LEAST_SHARE = 0.05  # of the rows
_FEWEST_READINGS = 20


def without_repeats(log: Log) -> Log:
    """Each reading once, at the time of its first row, and a note with the true rate."""
    signals = dict(log.signals)
    notes = list(log.notes)
    for sensor, names in _SENSORS.items():
        if not (present := [name for name in names if name in signals]):
            continue
        time = signals[present[0]].time
        together = [name for name in present if np.array_equal(signals[name].time, time)]
        kept = _first_rows(time, [signals[name].values for name in together])
        if kept.all():
            continue
        for name in together:
            signals[name] = Signal(time[kept], signals[name].values[kept])
        notes.append(
            f"rows repeat: the {sensor} were logged at {_rate_hz(time):.0f} Hz, but their true "
            f"rate is {_rate_hz(time[kept]):.0f} Hz, so each is used once"
        )
    return replace(log, signals=signals, notes=notes)


def _first_rows(time: Array, signals: list[Array]) -> Mask:
    """All rows, unless readings are held as a rule."""
    signals = [np.nan_to_num(values) for values in signals]  # a missing value repeats too
    moved = sum(np.count_nonzero(values[1:] != values[:-1], axis=1) for values in signals)
    new = np.append(True, np.asarray(moved) > 0)
    firsts = np.flatnonzero(new)
    if len(firsts) < _FEWEST_READINGS:
        return np.ones(len(time), bool)
    held = np.diff(time[firsts], append=time[-1]) < _LONGEST_HOLD_S
    brief = held[np.cumsum(new) - 1]
    # A new reading differs in most columns. A still robot's encoders tick one at a time.
    varying = sum(np.count_nonzero((values != values[0]).any(0)) for values in signals)
    renewed = np.median(np.asarray(moved)[new[1:]]) > varying / 2
    if not renewed or (brief & ~new).sum() < _LEAST_SHARE * brief.sum():
        return np.ones(len(time), bool)
    return new | ~brief


def _rate_hz(time: Array) -> float:
    """By the mean of the usual steps, since a hold need not be a whole number of rows."""
    steps = np.diff(time)
    return 1 / max(float(steps[steps <= 3 * np.quantile(steps, 0.9)].mean()), 1e-6)
