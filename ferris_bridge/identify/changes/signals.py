"""Steps that the readings show directly: of delays, of the drives' gains, of noise and encoders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from ferris_bridge.core import Array, Robot
from ferris_bridge.identify.changes.change import NOISE, Change
from ferris_bridge.identify.drive_law import DRIVE_SIGNALS, fit_drive_law
from ferris_bridge.logs.log import Log
from ferris_bridge.logs.noise import FEWEST_SAMPLES, NOISY, SLOWEST_NOISE_S, measure_noise

GAIN_KEYS = "kp_scale", "kd_scale"
WINDOW_S = 0.5
_STRIDE_S = 0.25
_MOST_WINDOWS = 240
_LAST_WINDOWS = 12  # of a span, which are always looked at, since it may end in a fall
_LEAST_DELAY_MS = 12.0
_LEAST_GAIN_SHARE = 0.4
_USUAL_SHARE = 0.6, 2.0  # a drive's gains seem to wander within these as the gait changes
_LEAST_NOISE_SHARE = 0.6  # of the limit
_TOGETHER_S = 1.5
_SHIELD_LAG_S = 1.0  # within which the shield's own measure follows a change
_JUMP_RAD = 0.08
_JUMP_ROWS = 5


@dataclass(frozen=True)
class Timeline:
    """Measures in short, overlapping windows. Each has a row per window, with NaN for unknown."""

    time: Array
    """The windows' middles."""
    lag_ms: Array
    sensing_ms: Array
    stiffness: Array
    damping: Array
    noise: Array
    """Of the noisiest sensor, as a share of what counts as noisy."""

    def noisy_spans(self) -> list[tuple[float, float]]:
        noisy = median_filter(1 * (self.noise > 1.0), 3) > 0
        edges = np.flatnonzero(np.diff(noisy, prepend=False, append=False)).reshape(-1, 2)
        return [(self.time[a] - WINDOW_S, self.time[b - 1] + WINDOW_S) for a, b in edges.tolist()]


def measure_timeline(log: Log, robot: Robot, spans: Sequence[tuple[float, float]]) -> Timeline:
    """Of a long log, an even choice of windows."""
    each = [np.arange(end, begin + WINDOW_S, -_STRIDE_S)[::-1] for begin, end in spans]
    ends = np.concatenate([[], *each])
    lasts = np.concatenate([[], *(some[-_LAST_WINDOWS:] for some in each[-5:])])
    ends = np.union1d(ends[:: 1 + len(ends) // _MOST_WINDOWS], lasts)
    lag_ms, sensing_ms, noise = np.full((3, len(ends)), np.nan)
    stiffness, damping = np.full((2, len(ends), len(robot.joints)), np.nan)
    for row, end in enumerate(ends.tolist()):
        parts = {
            name: log.signals[name].between(end - WINDOW_S, end)
            for name in NOISY
            if name in log.signals
        }
        shares = (measure_noise(name, part) / NOISY[name] for name, part in parts.items())
        noise[row] = np.fmax.reduce(np.concatenate(list(shares)))
        position = parts["position"]
        if (
            log.missing(*DRIVE_SIGNALS)
            or len(position.time) < FEWEST_SAMPLES
            or not position.period_s()
        ):
            continue
        law = fit_drive_law(log, robot, position)
        lag_ms[row] = 1e3 * law.lag_s
        if position.period_s() < SLOWEST_NOISE_S and not noise[row] > 1.0:
            stiffness[row] = law.stiffness
            damping[row] = law.damping
    if log.reading_age:
        sensing_ms = np.array([1e3 * log.reading_age_s(end - WINDOW_S, end) for end in ends])
    elif "delay" in log.signals:
        sensing_ms = 1e3 * log.signals["delay"].at(ends)[:, 0] - lag_ms
    return Timeline(ends - WINDOW_S / 2, lag_ms, sensing_ms, stiffness, damping, noise)


def find_steps(time: Array, values: Array, least: float, lasting: int) -> list[Change]:
    """Where `lasting` values in a row leave the level so far by `least`. They have no key yet.

    At the very end half as many will do, since the step may have ended the walk.
    """
    time, values = time[np.isfinite(values)], values[np.isfinite(values)]
    firsts = [0]
    for row in range(lasting, len(values) - lasting // 2 + 1):
        away = values[row : row + lasting] - np.median(values[firsts[-1] : row])
        if row - firsts[-1] >= lasting and (away.min() > least or away.max() < -least):
            firsts.append(row)
    levels = [float(np.median(values[a:b])) for a, b in pairwise([*firsts, len(values)]) if b > a]
    return [
        Change("", float(max((time[row - 1] + time[row]) / 2, time[row] - WINDOW_S)), before, after)
        for row, (before, after) in zip(firsts[1:], pairwise(levels), strict=True)
        if abs(after - before) > least
    ]


def timeline_changes(timeline: Timeline, log: Log) -> list[Change]:
    time = timeline.time

    def steps(key: str, values: Array, least: float, lasting: int) -> list[Change]:
        return [replace(step, key=key) for step in find_steps(time, values, least, lasting)]

    lags = steps("action_delay_ms", timeline.lag_ms, _LEAST_DELAY_MS, 3)
    sensing_ms = timeline.sensing_ms.copy()
    settled = np.ones((len(time), 1))
    for lag in lags:  # no one lag fits a window that holds two, and damping makes up for that
        settled[np.abs(time - lag.at_s) < WINDOW_S] = np.nan
        if not log.reading_age:
            sensing_ms[np.abs(time - lag.at_s) < _SHIELD_LAG_S] = np.nan
    changes = lags + steps("sensor_delay_ms", sensing_ms, _LEAST_DELAY_MS, 3)
    changes += steps(NOISE, timeline.noise, _LEAST_NOISE_SHARE, 4)
    for key, shares in zip(GAIN_KEYS, (timeline.stiffness, timeline.damping), strict=True):
        each = [
            replace(step, joints=(joint,))
            for joint, column in zip(log.joints, (settled * shares).T, strict=True)
            for step in steps(key, column, _LEAST_GAIN_SHARE, 5)
            if not _USUAL_SHARE[0] < min(step.before, step.after)
            or max(step.before, step.after) > _USUAL_SHARE[1]
        ]
        changes += _joined(each, log.joints)
    return changes


def _joined(steps: list[Change], joints: Sequence[str]) -> Iterator[Change]:
    """Those of several joints at about one time are one change."""
    steps = sorted(steps, key=lambda step: step.at_s)
    while steps:
        group = [step for step in steps if step.at_s < steps[0].at_s + _TOGETHER_S]
        steps = steps[len(group) :]
        named = {step.joints[0] for step in group}
        before, after = np.mean([(step.before, step.after) for step in group], 0).tolist()
        in_order = tuple(joint for joint in joints if joint in named)
        yield replace(group[0], before=before, after=after, joints=in_order)


def encoder_jumps(log: Log) -> list[Change]:
    """Where one joint's angle leaps by more than its speed accounts for, and stays there."""
    position, velocity = log.need("position"), log.signals.get("velocity")
    if velocity is None or position.period_s() > SLOWEST_NOISE_S:
        return []
    changes = []
    for column, joint in enumerate(log.joints):
        offset = 0.0
        for row in np.flatnonzero(np.abs(np.diff(position.values[:, column])) > _JUMP_RAD)[:100]:
            rows = slice(max(row - _JUMP_ROWS, 0), row + _JUMP_ROWS + 2)
            time = position.time[rows]
            if len(time) < 2 * _JUMP_ROWS + 2 or np.diff(time).max() > 2 * SLOWEST_NOISE_S:
                continue
            travel = np.cumsum(velocity.at(time) * np.diff(time, prepend=time[0])[:, None], 0)
            before, after = np.split(position.values[rows] - travel, 2)
            jump = np.median(after, 0) - np.median(before, 0)
            alone = np.count_nonzero(np.abs(jump) > _JUMP_RAD / 2) == 1
            at_s = float(position.time[row + 1])
            if alone and abs(jump[column]) > _JUMP_RAD and abs(jump[column]) < np.pi:
                size = float(jump[column])
                changes.append(Change("encoder_offset_rad", at_s, offset, offset + size, (joint,)))
                offset += size
    return changes
