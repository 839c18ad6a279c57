"""Solves the equations of motion for the unknowns, and says how surely."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.legs import Legs
from ferris_bridge.identify.floating.equations import Equations, Rows
from ferris_bridge.identify.floating.unknowns import Unknowns
from ferris_bridge.sim.model import RobotModel

_CLEAR_SHARE = 0.07  # of the standing height: a foot this far up is in the air
_FREE_SHARE = 0.04  # of the weight: so is one with less load than this
_FREE_ROWS = 5  # and so in its neighbours, since a soft foot leaves the ground gradually
_STEPPING_SHARE = 0.01
_PASSES, _STEPS = 3, 4
_OUTLIER = 2.5  # deviations at which a row counts half
# A gait repeats itself, and so does the error of a model that is not quite right. However long
# the log, each equation therefore counts as no more than this many independent readings.
_MOST_READINGS = 10.0
_ROWS_PER_READING = 4.0


@dataclass(frozen=True)
class Solution:
    values: Array
    covariance: Array
    misfit: Array
    """(stretches,): the logarithm of the equations' error, to compare fits of the same data."""
    stepping: bool
    """Whether feet left the ground. Only a swinging leg tells weak motors from a heavy trunk."""


class _System:
    """The rows in use, flat. Each is divided by the mass or the strength that it is in units of:
    otherwise a robot with no mass and no strength would fit best.
    """

    def __init__(
        self, model: RobotModel, unknowns: Unknowns, rows: Sequence[Rows], free: Sequence[Mask]
    ) -> None:
        trunk, joints = (np.concatenate([getattr(r, n) for r in rows]) for n in ("trunk", "joints"))
        stretch = np.repeat(np.arange(len(rows)), [len(r.trunk) for r in rows])
        row, joint = np.nonzero(np.concatenate(free))
        self.matrix = np.vstack([trunk.reshape(-1, trunk.shape[-1]), joints[row, joint]])
        self.equation = np.concatenate([np.tile(np.arange(6), len(trunk)), 6 + joint])
        self.stretch = np.concatenate([np.repeat(stretch, 6), stretch[row]])
        count = joints.shape[1]
        self._units = np.zeros((6 + count, unknowns.size + 1))
        self._units[:6, unknowns.at["mass"]], self._units[:6, -1] = 1.0 / model.mass, 1.0
        self._units[6:, unknowns.at["motor_strength"]] = np.eye(count)
        self._counts = np.maximum(np.bincount(self.equation, minlength=6 + count), 1)
        weight, length = model.mass * 9.81, model.stand_height
        self._least = 2e-3 * weight * np.repeat([1.0, length, length / 3], [3, 3, count])

    def linearised(self, values: Array) -> tuple[Array, Array]:
        """The errors and their Jacobian."""
        whole = np.append(values, 1.0)
        unit = np.maximum(self._units @ whole, 0.05)[self.equation]
        error = self.matrix @ whole / unit
        slope = self.matrix[:, :-1] - error[:, None] * self._units[self.equation, :-1]
        return error, slope / unit[:, None]

    def weights(self, error: Array) -> Array:
        spread = self.per_equation(np.abs(error)) * np.sqrt(np.pi / 2)
        deviation = np.hypot(spread, self._least)[self.equation]
        share = np.minimum(_MOST_READINGS / self._counts, 1 / _ROWS_PER_READING)[self.equation]
        return share / (deviation**2 + (error / _OUTLIER) ** 2)

    def per_equation(self, values: Array) -> Array:
        return np.bincount(self.equation, values, len(self._counts)) / self._counts


def _in_the_air(model: RobotModel, legs: Legs, rows: Rows, values: Array | None) -> Mask:
    """(rows, joints). By the feet's heights at first, and by their loads once those are known."""
    if values is None:
        aloft = rows.clearance > _CLEAR_SHARE * model.stand_height
    else:
        load = rows.feet @ np.append(values, 1.0)
        aloft = maximum_filter1d(load, _FREE_ROWS, axis=0) < _FREE_SHARE * legs.weight_n
    free = np.ones(rows.joints.shape[:2], bool)
    for leg, chain in enumerate(legs.chains()):
        free[:, chain] &= aloft[:, leg, None]
    return free


def solve(
    model: RobotModel,
    legs: Legs,
    unknowns: Unknowns,
    equations: Sequence[Equations],
    torques: Sequence[Array],
) -> Solution:
    """Gauss-Newton, with weights that follow the errors."""
    values, prior = unknowns.mean.copy(), np.linalg.inv(unknowns.covariance)
    for turn in range(_PASSES):
        rows = [e.rows(torque, values) for e, torque in zip(equations, torques, strict=True)]
        free = [_in_the_air(model, legs, r, values if turn else None) for r in rows]
        system = _System(model, unknowns, rows, free)
        for _ in range(_STEPS):
            error, slope = system.linearised(values)
            weighted = slope * system.weights(error)[:, None]
            covariance = np.linalg.inv(weighted.T @ slope + prior)
            values = values - covariance @ (weighted.T @ error + prior @ (values - unknowns.mean))

    # To that comes the scatter between stretches, which assumes nothing about errors within one.
    error, pulls = system.linearised(values)[0], np.zeros((len(rows), unknowns.size))
    np.add.at(pulls, system.stretch, weighted * error[:, None])
    shifts = (pulls - pulls.mean(0)) @ covariance
    scatter = shifts.T @ shifts * len(rows) / max(len(rows) - 1, 1)
    squares = np.zeros((len(rows), system.equation.max() + 1))
    np.add.at(squares, (system.stretch, system.equation), error**2)
    stepping = bool(np.concatenate(free).mean() > _STEPPING_SHARE)
    return Solution(values, covariance + scatter, np.log(squares[:, :6]).mean(-1), stepping)
