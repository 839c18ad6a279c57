"""The parts of a log in which the drives' targets and gains, or else their torques, are known."""

from dataclasses import dataclass, replace

import numpy as np

from ferris_bridge.core import Array, InputError, Mask, rotations
from ferris_bridge.logs.log import Log, Signal

LAW = "target", "kp", "kd"
SHORTEST_S = 0.5
_SLOWEST_PERIOD_S = 0.021
_HELD_BACK = 0.4, 0.6
_SENT = "target", "policy_target", "kp", "kd", "command"


@dataclass(frozen=True)
class Track:
    """A stretch of a log with no gap and no damping."""

    log: Log
    begin: float
    end: float

    @property
    def length_s(self) -> float:
        return self.end - self.begin

    def measured(self, name: str, times: Array) -> Array:
        signal = self.log.need(name)
        near = np.searchsorted(signal.time, [times[0], times[-1]])
        rows = slice(max(near[0] - 1, 0), near[1] + 1)
        return interpolate(Signal(signal.time[rows], signal.values[rows]), times)

    def sent(self, name: str, times: Array) -> Array:
        """The value in force, which outside the track is taken as that at its end."""
        return self.log.need(name).at(np.clip(times, self.begin, self.end))

    def target_integral(self, times: Array) -> Array:
        """From the earliest time on. Its differences are exact means of the held targets."""
        span = times.min(), times.max()
        knots = np.unique([*span, *self.log.need("target").between(*span).time])
        areas = self.sent("target", knots[:-1]) * np.diff(knots)[:, None]
        return interpolate(Signal(knots, np.cumsum([0 * areas[0], *areas], 0)), times)

    def down(self) -> Array | None:
        """Gravity's direction in the base's frame, if the log has an IMU."""
        if (imu := self.log.signals.get("orientation")) is None:
            return None
        quaternions = imu.between(self.begin, self.end).values.astype(float)
        quaternions = quaternions[np.abs(np.linalg.norm(quaternions, axis=-1) - 1) < 0.05]
        if not len(quaternions):
            return None
        down = rotations.gravity_direction(quaternions).mean(0)
        return down / np.linalg.norm(down)


def interpolate(signal: Signal, times: Array) -> Array:
    return np.stack([np.interp(times, signal.time, column) for column in signal.values.T], -1)


def find_tracks(log: Log) -> list[Track]:
    """Where a log has the mode `walk`, only that counts: the rest is standing up and waiting."""
    position = log.need("position")
    if position.period_s() > _SLOWEST_PERIOD_S:
        raise InputError(
            f"{log.path}: has {1 / position.period_s():.3g} joint states a second; a fit needs 50"
        )
    time = position.time
    good: Mask = np.isfinite(position.values.sum(-1))
    by_torques = "target" not in log.signals and "effort" in log.signals
    for name in ["effort"] if by_torques else LAW:
        signal = log.need(name)
        known = np.isfinite(signal.values.sum(-1, keepdims=True))
        if name == "kp":
            known &= (signal.values > 0).any(-1, keepdims=True)
        good &= Signal(signal.time, known).at(time)[:, 0] == 1
        for gap in (
            signal.gaps() if name == "target" and signal.period_s() < _SLOWEST_PERIOD_S else ()
        ):
            good &= (time <= signal.time[gap]) | (time >= signal.time[gap + 1])
    if any(mode == "walk" for _, mode in log.modes):
        good &= log.mode_at(time) == "walk"
    joined = good[:-1] & good[1:]
    joined[position.gaps()] = False
    edges = np.flatnonzero(np.diff(joined, prepend=False, append=False)).reshape(-1, 2)
    tracks = [Track(log, float(time[first]), float(time[last])) for first, last in edges]
    if not (tracks := [track for track in tracks if track.length_s >= SHORTEST_S]):
        raise InputError(
            f"{log.path}: of its {np.ptp(time):.1f} s, no {SHORTEST_S:g} s in a row have joint "
            f"angles and {'torques' if by_torques else 'a kp above zero'} without a gap"
        )
    return tracks


def cut(log: Log, begin: float, end: float) -> Log:
    """Keeps what was measured in a span. What was sent stays whole, as it holds from before."""
    signals = {
        name: signal if name in _SENT else signal.between(begin, end)
        for name, signal in log.signals.items()
    }
    return replace(log, signals={name: s for name, s in signals.items() if len(s.time)}, notes=[])


def hold_back(log: Log) -> tuple[list[Log], Log]:
    """The parts to fit, and the middle fifth. The end would be all of a chirp's fast motion."""
    tracks = find_tracks(log)
    lengths = np.cumsum([0.0, *(track.length_s for track in tracks)])
    times = [at for track in tracks for at in (track.begin, track.end)]
    held = np.array(_HELD_BACK) * lengths[-1]
    # A gap would leave two pieces that may each be too short, so the part moves aside if it can.
    starts = np.clip(held[0], lengths[:-1] + 1e-6, lengths[1:] - np.ptp(held) - 1e-6)
    shifts = (starts - held[0])[np.diff(lengths) > np.ptp(held)]
    held += min(shifts[np.abs(shifts) < np.ptp(held)], key=abs, default=0.0)
    begin, end = np.interp(held, np.repeat(lengths, 2)[1:-1], times)
    parts = [cut(log, -np.inf, begin), cut(log, begin, end), cut(log, end, np.inf)]
    try:
        for part in parts:
            find_tracks(part)
    except InputError:
        raise InputError(
            f"{log.path}: its {lengths[-1]:.1f} s of use are too few to hold a part back; "
            "record for longer, or give --validate"
        ) from None
    return [parts[0], parts[2]], parts[1]
