"""Logs cut into pieces that can be simulated side by side."""

from collections.abc import Sequence

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError
from ferris_bridge.identify.tracks import Track
from ferris_bridge.sim.simulator import TIMESTEP_S

SAMPLE_S = 0.005
LONGEST_DELAY_S = 0.2
LEVEL = (0.0, 0.0, -1.0)
LEAD_IN_S = 0.15
"""A window's start is not scored: the state in which it begins is only roughly known."""
_SLOPE_S = 0.01
_WINDOW_S, _SHORTEST_WINDOW_S, _FEWEST_WINDOWS = 2.15, 0.4, 8
_MOST_S = 60.0
_STILL_RAD = 0.005


class Windows:
    """Pieces of tracks, all of one length, on a grid of `SAMPLE_S`."""

    def __init__(self, starts: Sequence[tuple[Track, float]], length_s: float) -> None:
        self.starts, self.length_s = list(starts), length_s
        self.time = np.arange(int(length_s / SAMPLE_S + 1e-6) + 1) * SAMPLE_S
        self.position = np.array([t.measured("position", at + self.time) for t, at in starts])
        """(windows, samples, joints), like the gains."""
        self.kp, self.kd = (
            np.array([t.sent(gain, at + self.time) for t, at in starts]) for gain in ("kp", "kd")
        )
        self.velocity = (
            self.position[:, round(_SLOPE_S / SAMPLE_S)] - self.position[:, 0]
        ) / _SLOPE_S
        downs = {id(track): track.down() for track, _ in starts}
        self._downs = [downs[id(track)] for track, _ in starts]
        self.assumed_down: Array = np.array(LEVEL)
        """Gravity's direction in the base's frame, where a log has no IMU."""
        self._lead_s = LONGEST_DELAY_S + SAMPLE_S
        fine = np.arange(-self._lead_s, length_s + 2 * SAMPLE_S, TIMESTEP_S)
        self._integral = np.array([track.target_integral(at + fine) for track, at in starts])

    def down(self) -> Array:
        return np.array([self.assumed_down if down is None else down for down in self._downs])

    def targets(self, delay_s: Array, timestep: float) -> Array:
        """Means over each step, (steps, candidates, windows, joints), for a delay per joint.

        A step's force acts around its start, so a long step is centred where a short one would be.
        """
        steps, joints = round(self.time[-1] / timestep) + 1, np.arange(delay_s.shape[1])
        edges = np.arange(steps + 1) * timestep - (timestep - TIMESTEP_S) / 2 + self._lead_s
        place = (edges[:, None, None] - delay_s) / TIMESTEP_S
        row = place.astype(int)
        below, above = (self._integral[:, row + more, joints] for more in (0, 1))
        return (
            np.moveaxis(np.diff(below + (place - row) * (above - below), axis=1), 0, 2) / timestep
        )


def fitted_windows(tracks: list[Track]) -> Windows:
    """Short logs get short windows, since the intervals come from how the windows disagree."""
    lengths = np.array([track.length_s for track in tracks])
    length_s = _WINDOW_S
    while length_s / 1.2 > _SHORTEST_WINDOW_S and (
        (lengths // length_s).sum() < _FEWEST_WINDOWS
        or lengths[lengths < length_s].sum() > lengths.sum() / 4
    ):
        length_s /= 1.2
    return moving_windows(tracks, length_s, _MOST_S)


def moving_windows(tracks: list[Track], length_s: float, most_s: float) -> Windows:
    """They overlap by about their lead-in. Those in which nothing moves are left out."""
    length_s = min(length_s, max(track.length_s for track in tracks))
    starts = [
        (track, float(at))
        for track in tracks
        if track.length_s >= length_s
        for at in np.linspace(
            track.begin,
            track.end - length_s,
            max(round(track.length_s / (length_s - LEAD_IN_S)), 1),
        )
    ]
    probe = np.linspace(0.0, length_s, 97)
    moving = [
        (track, at)
        for track, at in starts
        if (
            np.minimum(
                track.measured("position", at + probe).std(0),
                track.sent("target", at + probe).std(0),
            ).max()
            > _STILL_RAD
        )
    ]
    if not moving:
        names = ", ".join(dict.fromkeys(str(track.log.path) for track in tracks))
        raise InputError(
            f"{names}: no joint moves with its target by more than {_STILL_RAD * 1e3:g} mrad, so "
            "there is nothing to fit; `ferris excite` records a motion that tells"
        )
    count = min(len(moving), round(most_s / length_s))
    return Windows([moving[int((i + 0.5) * len(moving) / count)] for i in range(count)], length_s)
