"""Reported torques, beside what the drive was given and what it saw."""

from collections.abc import Sequence

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import Robot
from ferris_bridge.identify.tracks import find_tracks, interpolate
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.simulator import TIMESTEP_S

AGES_S = np.arange(7) * 0.005  # training steps by 5 ms, so finer ones would fall together
LONGEST_DELAY_MS = 100
_MOST_TIMES = 5000
_FEWEST_TIMES = 50


class Samples:
    """Arrays are (times, joints), and a history has `AGES_S` as a third axis.

    With `stale`, a report is of the torque one step before, as the simulator's is.
    """

    def __init__(self, robot: Robot, logs: Sequence[Log], stale: bool) -> None:
        tracks = [track for log in logs for track in find_tracks(log)]
        settled_s = LONGEST_DELAY_MS * 1e-3 + AGES_S[-1]
        reports = [t.log.need("effort").between(t.begin + settled_s, t.end) for t in tracks]
        share = _MOST_TIMES / max(sum(len(report.time) for report in reports), 1)
        rng = np.random.default_rng(0)  # every nth could fall in step with the targets
        self._asked, parts = [], []
        for track, report in zip(tracks, reports, strict=True):
            kept = rng.random(len(report.time)) < share
            times = (report.time[kept, None] - stale * TIMESTEP_S - AGES_S).ravel()
            if len(times):
                self._asked.append((track, times))
                seen = [interpolate(track.log.need(n), times) for n in ("position", "velocity")]
                gains = [track.sent(gain, times) for gain in ("kp", "kd")]
                parts.append([*seen, *gains, np.repeat(report.values[kept], len(AGES_S), 0)])
        fields = np.concatenate(parts, 1) if parts else np.zeros((5, 0, len(robot.joints)))
        fields = self._by_age(fields)
        self._good = np.isfinite(fields).all((0, 2, 3))
        if self._good.sum() < _FEWEST_TIMES:
            raise InputError(f"{logs[0].path}: has too few joint speeds and torques for a network")
        self._position, self._velocity, self._kp, self._kd, torque = fields[:, self._good]
        self.torque = torque[..., 0]
        self._bounds = robot.limits.torque_bounds(self._velocity[..., 0])

    @staticmethod
    def _by_age(values: Array) -> Array:
        shape = *values.shape[:-2], -1, len(AGES_S), values.shape[-1]
        return np.swapaxes(values.reshape(shape), -1, -2)

    def rows(self, delay_ms: float) -> Array:
        """What `ActuatorNet` gives a network when the targets arrive so late."""
        targets = []
        for track, times in self._asked:
            start = times - delay_ms * 1e-3
            first, last = np.split(track.target_integral(np.append(start, start + TIMESTEP_S)), 2)
            targets.append((last - first) / TIMESTEP_S)
        error = self._by_age(np.concatenate(targets))[self._good] - self._position
        ideal = self._kp * error - self._kd * self._velocity
        return np.concatenate([error, self._velocity, ideal], -1)

    def rmse_nm(self, predicted: Array) -> float:
        """The torque-speed curve applies to every model, as it does in the simulator."""
        return float(np.sqrt(np.square(np.clip(predicted, *self._bounds) - self.torque).mean()))

    def delayed_pd(self) -> tuple[float, float]:
        """The error of the PD law at the delay that suits these very samples best, and that."""

        def tried(delay_ms: float) -> tuple[float, float]:
            return self.rmse_nm(self.rows(delay_ms)[..., 2 * len(AGES_S)]), float(delay_ms)

        _, near = min(map(tried, range(0, LONGEST_DELAY_MS, 4)))
        return min(map(tried, np.arange(max(near - 3, 0), near + 3.1, 0.5)))
