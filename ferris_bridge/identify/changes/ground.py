"""What acted on a walking robot from outside: pushes, and slippery ground."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ferris_bridge.core import Array, rotations
from ferris_bridge.identify.changes.change import Change
from ferris_bridge.identify.changes.mechanics import Mechanics
from ferris_bridge.logs.incidents import Incident
from ferris_bridge.logs.log import Log

PUSH_S = 0.3
_LEAST_PUSH_MPS = 0.9
_GROUNDED = 0.5  # a trunk that hits the ground gains at least this much upwards for each forwards
_BLOW_S = 0.02
_UPRIGHT_RAD = 0.3
_LOADED = 0.12  # of the weight
_SKID_MPS = 0.06  # by which a loaded foot's velocity changes in two rows
_CEILINGS = np.geomspace(0.03, 0.23, 22)
_BAND = 0.8, 1.2
_ICY = 0.065  # below it, the shears are too small to tell apart, and every skid counts
_RATIO_DOUBT = 0.04
_ENOUGH_SKIDS = (35, 0.15), (12, 0.5)
"""So many rows, if they are this share of all. Feet on firm ground gave shares of up to 0.11."""
_SLIDING = 20, 0.65
"""With so many skids, at this share of all rows, they need not be near the ceiling."""
_CROWDED = 0.4  # of all rows, which must be near the ceiling; a landing foot's shear stands alone
_PILED_UP = 0.6  # of the skids, which must be at the ceiling
_GRIP_ROWS = 4  # so many rows above a ceiling in quick succession disprove it
_GRIP_S = 0.5


@dataclass(frozen=True)
class Push:
    """A change of the trunk's velocity that no foot accounts for."""

    at_s: float
    speed_mps: float

    def as_incident(self) -> Incident:
        text = (
            f"The trunk gained {self.speed_mps:.1f} m/s that its feet did not give it: it was "
            "pushed, or it hit something."
        )
        return Incident(self.at_s, f"A push at {self.at_s:.1f} s", text, kind="push")


def _upright(log: Log, at_s: float) -> bool:
    """A robot that already stumbles hits the ground by itself."""
    return bool(rotations.tilt(log.need("orientation").at(np.array([at_s])))[0] < _UPRIGHT_RAD)


def find_pushes(mechanics: Mechanics) -> list[Push]:
    time, acceleration = mechanics.unexplained_acceleration()
    steps_s = np.minimum(np.diff(time, prepend=time[0]), 2 * np.median(np.diff(time)))
    gained = np.cumsum(acceleration * steps_s[:, None], 0)
    ends = np.searchsorted(time, time + PUSH_S) - 1
    gains = gained[ends] - gained
    speeds = np.linalg.norm(gains[:, :2], axis=1)
    speeds[gains[:, 2] > _GROUNDED * speeds] = 0.0
    pushes = []
    while speeds[first := int(speeds.argmax())] > _LEAST_PUSH_MPS:
        peak = first + np.linalg.norm(acceleration[first : ends[first] + 1], axis=1).argmax()
        if _upright(mechanics.equations[0].stretch.log, float(time[peak]) - _BLOW_S):
            pushes.append(Push(float(time[peak]), float(speeds[first])))
        speeds[np.abs(time - time[first]) < 3 * PUSH_S] = 0.0
    return sorted(pushes, key=lambda push: push.at_s)


def find_blows(log: Log) -> list[Push]:
    """Pushes that the IMU alone shows: more sudden than any foot could give, while upright."""
    if log.missing("acceleration", "orientation"):
        return []
    felt = log.signals["acceleration"]
    period_s = felt.period_s()
    rows = max(round(_BLOW_S / (period_s or 1.0)), 1)
    pushes: list[Push] = []
    for row in np.flatnonzero(
        np.linalg.norm(felt.values[:, :2], axis=1) > _LEAST_PUSH_MPS / _BLOW_S
    ):
        at_s, some = float(felt.time[row]), slice(row, row + rows)
        orientation = log.signals["orientation"].at(felt.time[some])
        gained = rotations.rotate(orientation, felt.values[some]).sum(0) * period_s
        speed = float(np.linalg.norm(gained[:2]))
        walking = log.mode_at(felt.time[some])[0] in ("walk", "")
        new = not pushes or at_s > pushes[-1].at_s + 3 * PUSH_S
        if _upright(log, at_s) and walking and new and speed - abs(gained[2]) > _LEAST_PUSH_MPS:
            pushes.append(Push(at_s, speed))
    return pushes


def _loaded_feet(mechanics: Mechanics) -> tuple[Array, Array, Array]:
    """For each row and foot that bears load: the time, its shear over its load, and its skid."""
    rows = []
    for equations, force in zip(mechanics.equations, mechanics.foot_forces(), strict=True):
        stretch, sensors = equations.stretch, equations.stretch.sensors
        gained = np.cumsum(rotations.rotate(sensors.orientation, sensors.acceleration), 0)
        orientation = stretch.log.need("orientation").at(equations.time)[:, None]
        velocity = rotations.rotate(orientation, equations.sole_velocity)
        velocity += equations.averaged(gained * stretch.period_s)[:, None]
        skid = 2 * np.linalg.norm(np.gradient(velocity[..., :2], axis=0), axis=-1)
        skid = minimum_filter1d(skid, 3, axis=0)  # a landing foot skids too, but only for a moment
        ratio = np.linalg.norm(force[..., :2], axis=-1) / np.maximum(force[..., 2], 1e-9)
        loaded = minimum_filter1d(force[..., 2], 5, axis=0) > _LOADED * mechanics.legs.weight_n
        time = np.broadcast_to(equations.time[:, None], loaded.shape)
        rows.append(np.stack([time, maximum_filter1d(ratio, 3, axis=0), skid], -1)[loaded])
    time, ratio, skid = np.concatenate(rows).T
    return time, ratio, skid


def find_slippery_ground(mechanics: Mechanics) -> list[Change]:
    """The stretch of time that shows it best, if there is one.

    Feet also skid on good ground when the robot stumbles, and roll as they land. The ground is to
    blame only if their shear never passes a low ceiling, and they skid when they reach it.
    """
    time, ratio, skid = _loaded_feet(mechanics)
    most, found = 0, []
    firm = float(mechanics.model.nominal["friction"][0, 0])
    for ceiling in _CEILINGS[firm / 2 > _CEILINGS]:
        above = np.sort(time[ratio > _BAND[1] * ceiling + _RATIO_DOUBT])
        later = above[_GRIP_ROWS - 1 :]
        soon = later - above[: len(later)] < _GRIP_S
        grips = np.union1d(above[: len(later)][soon], later[soon])
        piece = np.searchsorted(grips, time)
        skids = (skid > _SKID_MPS) & ~np.isin(time, grips)
        high = ratio > _BAND[0] * ceiling * (ceiling > _ICY)
        at_ceiling = skids & high & (ratio <= _BAND[1] * ceiling)
        counts, totals, near, sizes = (
            np.bincount(piece, rows, 1) for rows in (at_ceiling, skids, high, None)
        )
        enough = [counts >= np.maximum(least, share * sizes) for least, share in _ENOUGH_SKIDS]
        counts *= np.any(enough, 0) & (counts >= _PILED_UP * totals) & (near >= _CROWDED * sizes)
        sliding = totals >= np.maximum(_SLIDING[0], _SLIDING[1] * sizes)
        counts = np.where(sliding, np.bincount(piece, at_ceiling, 1), counts)
        if counts.max() > most:
            most, best = counts.max(), int(counts.argmax())
            rows = at_ceiling & (piece == best)
            friction = float(np.quantile(ratio[rows], 0.75))
            at_s = float(time[rows].min()) if best else -np.inf
            found = [Change("friction", at_s, firm, friction)]
            if len(grips[best:]) > 10 * _GRIP_ROWS:
                found.append(Change("friction", float(grips[best]), friction, firm))
    return found
