"""Solves the equations of motion, and turns the solution into estimates of a world's keys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.stats import norm

from ferris_bridge.core import Array, Legs, Mask
from ferris_bridge.core.world import PARAMETERS
from ferris_bridge.identify.floating.equations import OFFSET, PER_JOINT, Equations, Rows, Unknowns
from ferris_bridge.identify.result import AXES, CONFIDENCE, SLOPE, Estimate, Fit
from ferris_bridge.sim.model import RobotModel

_CLEAR_SHARE = 0.07  # of the standing height: a foot this far up is in the air
_FREE_SHARE = 0.04  # of the weight: so is one with less load than this
_FREE_ROWS = 5  # and so in its neighbours, since a soft foot leaves the ground gradually
_LOADED = 0.15  # of the weight; the force on a lighter foot is too uncertain
_STEPPING_SHARE = 0.01
_PASSES, _STEPS = 3, 4
_OUTLIER = 2.5  # deviations at which a row counts half
# A gait repeats itself, and so does the error of a model that is not quite right. However long
# the log, each equation therefore counts as no more than this many independent readings.
_MOST_READINGS = 10.0
_ROWS_PER_READING = 4.0
_DEVIATIONS = float(norm.ppf((1 + CONFIDENCE) / 2))
_UNTOLD = 0.6  # the share of its doubt that an undetermined parameter keeps
# Most encoders are right, and one that has slipped is far off. So an offset is held near zero
# unless the data call for it by this many deviations, and by this much.
_SLIPPED_DEVIATIONS, _SLIPPED_RAD, _HELD_RAD = 3.0, 0.05, 0.005
_SLOPING_DEG = 1.5  # less may be the IMU's error, or a load that sinks two feet
_CONFOUNDED, _SURE = 0.9, 0.15  # a correlation; and the share of doubt below which it is harmless


@dataclass(frozen=True)
class Solution:
    """The unknowns' least-squares values, with their covariance."""

    values: Array
    covariance: Array
    misfit: Array
    """(stretches,): the logarithm of the equations' error, to compare fits of the same data."""
    slipped: Mask
    """For each joint, whether its encoder's offset was set free."""
    stepping: bool
    """Whether feet left the ground. Only a swinging leg tells weak motors from a heavy trunk."""

    def estimates(self, at: slice) -> list[Estimate]:
        halves = _DEVIATIONS * np.sqrt(np.diag(self.covariance)[at])
        pairs = zip(self.values[at].tolist(), halves.tolist(), strict=True)
        return [Estimate(value, value - half, value + half) for value, half in pairs]


class System:
    """The rows in use, flat. Each is divided by the mass or the strength that it is in units of:
    otherwise a robot with no mass and no strength would fit best.
    """

    def __init__(
        self,
        model: RobotModel,
        unknowns: Unknowns,
        rows: Sequence[Rows],
        free: Sequence[Mask],
        standing: Sequence[Mask],
    ) -> None:
        trunk, joints, ground = (
            np.concatenate([getattr(r, n) for r in rows]) for n in ("trunk", "joints", "ground")
        )
        stretch = np.repeat(np.arange(len(rows)), [len(r.trunk) for r in rows])
        row, joint = np.nonzero(np.concatenate(free))
        count, (one, other) = joints.shape[1], np.triu_indices(ground.shape[1], 1)
        down = np.concatenate(standing)
        when, pair = np.nonzero(down[:, one] & down[:, other])
        level = ground[when, one[pair]] - ground[when, other[pair]]
        self.matrix = np.vstack([trunk.reshape(-1, trunk.shape[-1]), joints[row, joint], level])
        self.equation = np.concatenate([np.arange(6 * len(trunk)) % 6, 6 + joint, 6 + count + pair])
        self.row = np.concatenate([np.repeat(np.arange(len(trunk)), 6), row, when])
        """Counted through all stretches."""
        self.stretch = stretch[self.row]
        self._units = np.zeros((6 + count + len(one), unknowns.size + 1))
        self._units[:6, unknowns.at["mass"]], self._units[:6, -1] = 1.0 / model.mass, 1.0
        self._units[6 : 6 + count, unknowns.at["motor_strength"]] = np.eye(count)
        self._units[6 + count :, -1] = 1.0
        self._row_units = self._units[self.equation]
        self._counts = np.maximum(np.bincount(self.equation, minlength=len(self._units)), 1)
        weight, length = model.mass * 9.81, model.stand_height
        forces = 2e-3 * weight * np.repeat([1.0, length, length / 3], [3, 3, count])
        self._least = np.append(forces, np.full(len(one), 0.01 * length))

    def linearised(self, values: Array) -> tuple[Array, Array]:
        """The errors and their Jacobian. `values` are for all rows, or for each."""
        factors, units = self.matrix[:, :-1], self._row_units
        unit = np.maximum(np.einsum("...i,...i", units[:, :-1], values) + units[:, -1], 0.05)
        error = (np.einsum("...i,...i", factors, values) + self.matrix[:, -1]) / unit
        return error, (factors - error[:, None] * units[:, :-1]) / unit[:, None]

    def deviations(self, error: Array) -> Array:
        """For each row, that of its equation."""
        spread = self.per_equation(np.abs(error)) * np.sqrt(np.pi / 2)
        return np.hypot(spread, self._least)[self.equation]

    def weights(self, error: Array) -> Array:
        deviation = self.deviations(error)
        share = np.minimum(_MOST_READINGS / self._counts, 1 / _ROWS_PER_READING)[self.equation]
        return share / (deviation**2 + (error / _OUTLIER) ** 2)

    def per_equation(self, values: Array) -> Array:
        return np.bincount(self.equation, values, len(self._counts)) / self._counts


def in_the_air(model: RobotModel, legs: Legs, rows: Rows, values: Array | None) -> Mask:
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


def planted(legs: Legs, rows: Rows, values: Array | None) -> Mask:
    """(rows, legs): none until the loads are known."""
    if values is None:
        return np.zeros(rows.clearance.shape, bool)
    load = rows.feet @ np.append(values, 1.0)
    return minimum_filter1d(load, 3, axis=0) > _LOADED * legs.weight_n


def _slipped(unknowns: Unknowns, curvature: Array, pull: Array) -> Mask:
    """Frees the offsets one by one, the most telling first. The arguments hold no prior."""
    offsets = np.arange(unknowns.size)[unknowns.at[OFFSET]]
    slipped = np.zeros(len(offsets), bool)
    while True:
        sizes = np.zeros(len(offsets))
        for joint in np.flatnonzero(~slipped):
            prior = _precision(unknowns, slipped | (offsets == offsets[joint]))
            row = np.linalg.solve(curvature + prior, np.eye(unknowns.size)[offsets[joint]])
            offset = abs(row @ (pull + prior @ unknowns.mean))
            sizes[joint] = (offset > _SLIPPED_RAD) * offset / np.sqrt(row[offsets[joint]])
        if sizes.max() < _SLIPPED_DEVIATIONS:
            return slipped
        slipped[sizes.argmax()] = True


def _precision(unknowns: Unknowns, slipped: Mask) -> Array:
    held = np.arange(unknowns.size)[unknowns.at[OFFSET]][~slipped]
    precision = unknowns.precision.copy()
    precision[held, held] = _HELD_RAD**-2
    return precision


def solve(
    model: RobotModel,
    legs: Legs,
    unknowns: Unknowns,
    equations: Sequence[Equations],
    torques: Sequence[Array],
) -> Solution:
    """Gauss-Newton, with weights that follow the errors."""
    values, slipped = unknowns.mean.copy(), np.zeros(len(model.robot.joints), bool)
    for turn in range(_PASSES):
        rows = [e.rows(torque, values) for e, torque in zip(equations, torques, strict=True)]
        free = [in_the_air(model, legs, r, values if turn else None) for r in rows]
        down = [planted(legs, r, values if turn else None) for r in rows]
        system = System(model, unknowns, rows, free, down)
        for step in range(_STEPS):
            error, slope = system.linearised(values)
            weighted = slope * system.weights(error)[:, None]
            curvature = weighted.T @ slope
            if turn and step == 1:
                slipped = _slipped(unknowns, curvature, curvature @ values - weighted.T @ error)
            prior = _precision(unknowns, slipped)
            covariance = np.linalg.inv(curvature + prior)
            values = values - covariance @ (weighted.T @ error + prior @ (values - unknowns.mean))

    # To that comes the scatter between stretches, which assumes nothing about errors within one.
    error, pulls = system.linearised(values)[0], np.zeros((len(rows), unknowns.size))
    np.add.at(pulls, system.stretch, weighted * error[:, None])
    shifts = (pulls - pulls.mean(0)) @ covariance
    scatter = shifts.T @ shifts * len(rows) / max(len(rows) - 1, 1)
    squares = np.zeros((len(rows), system.equation.max() + 1))
    np.add.at(squares, (system.stretch, system.equation), error**2)
    stepping = bool(np.concatenate(free).mean() > _STEPPING_SHARE)
    misfit = np.log(squares[:, :6]).mean(-1)
    return Solution(values, covariance + scatter, misfit, slipped, stepping)


def add_offsets_and_slope(
    fit: Fit, model: RobotModel, at: dict[str, slice], found: Solution
) -> None:
    """Only what stands out from zero counts as determined."""
    offsets, unseen = found.estimates(at[OFFSET]), Estimate(0.0, -_SLIPPED_RAD, _SLIPPED_RAD)
    for joint, offset, slipped in zip(model.robot.joints, offsets, found.slipped, strict=True):
        fit.parameters[f"{OFFSET}.{joint}"] = offset if slipped else unseen
        fit.undetermined += [f"{OFFSET}.{joint}"] * (not slipped)
    gradient = found.values[at["slope"]]
    sizes = np.linalg.norm(gradient), max(e.high - e.value for e in found.estimates(at["slope"]))
    angle, half = np.degrees(np.arctan(np.array(sizes))).tolist()
    if angle > max(_SLOPING_DEG, 2 * half):
        fit.parameters[SLOPE] = Estimate(angle, angle - half, angle + half)
        fit.uphill_rad = float(np.arctan2(gradient[1], gradient[0]))
    else:
        fit.parameters[SLOPE] = Estimate(0.0, 0.0, angle + half)
        fit.undetermined.append(SLOPE)


@dataclass(frozen=True)
class Posterior:
    """A normal distribution over parameters, by the names of a `Fit`."""

    names: list[str]
    mean: Array
    covariance: Array
    nominal: Array
    prior_deviation: Array

    @staticmethod
    def of(model: RobotModel, unknowns: Unknowns, solution: Solution) -> "Posterior":
        at, joints = unknowns.at, model.robot.joints
        names = ["payload_kg", *(f"com_offset_m.{axis}" for axis in AXES)]
        names += [f"{key}.{joint}" for key in reversed(PER_JOINT) for joint in joints]
        pick = np.vstack(
            [np.eye(unknowns.size)[at[k]] for k in ("mass", "moment", *PER_JOINT[::-1])]
        )
        pick[1:4] /= model.model.body(model.base).mass[0]
        prior = np.sqrt(np.diag(pick @ unknowns.covariance @ pick.T))
        covariance = pick @ solution.covariance @ pick.T
        if not solution.stepping:  # joints that stick hold unknown torques besides
            covariance = covariance + pick @ unknowns.covariance @ pick.T / 2
        return Posterior(names, pick @ solution.values, covariance, pick @ unknowns.mean, prior)

    def without_doubtful_load(self, least_kg: float) -> "Posterior":
        """A payload that does not stand out from none is none, and the rest follows from that."""
        extra, covariance = self.mean[0] - self.nominal[0], self.covariance
        if not 0 < extra < max(_DEVIATIONS * np.sqrt(covariance[0, 0]), least_kg):
            return self
        return replace(self, mean=self.mean - extra * covariance[0] / covariance[0, 0])

    def fit(self) -> Fit:
        fit, deviation = Fit({}), np.sqrt(np.diag(self.covariance))
        for name, mean, spread, nominal, prior in zip(
            self.names, self.mean, deviation, self.nominal, self.prior_deviation, strict=True
        ):
            parameter = PARAMETERS[name.partition(".")[0]]
            value = float(np.clip(mean, parameter.low, parameter.high))
            low, high = (
                float(np.clip(value + side * _DEVIATIONS * spread, parameter.low, parameter.high))
                for side in (-1, 1)
            )
            if spread > _UNTOLD * prior:
                fit.undetermined.append(name)
                value, low, high = float(nominal), min(low, nominal), max(high, nominal)
            fit.parameters[name] = Estimate(value, float(low), float(high))
        keys = np.array([name.partition(".")[0] for name in self.names])
        for pair in combinations(dict.fromkeys(keys.tolist()), 2):
            sums = np.array([keys == key for key in pair], float)
            (first, both), (_, second) = sums @ self.covariance @ sums.T
            unsure = (sums @ deviation > _SURE * sums @ self.prior_deviation).all()
            if unsure and both**2 > _CONFOUNDED**2 * first * second:
                fit.confounded.append(pair)
        return fit


_CEILING, _USUAL = 0.99, 0.9  # quantiles
_PILED_UP, _SLIP_MPS = 1.27, 0.15
_FEWEST_ROWS, _PLANTED_ROWS = 200, 5
_DOUBT = 0.9, 1.45  # as factors; averaging blunts the peaks, and soft feet creep before them


def fit_friction(
    forces: Sequence[Array], velocities: Sequence[Array], weight_n: float, slope: float
) -> tuple[Estimate | None, float]:
    """None if nothing slips clearly; and the least that the friction can be.

    The arrays are (rows, feet, 3). `slope` is the ground's gradient, which takes so much of the
    friction all the time, and so makes the ratios look alike even where nothing slips.
    """
    force, velocity = np.concatenate(forces), np.concatenate(velocities)
    loaded = force[..., 2] > _LOADED * weight_n
    if loaded.sum() < _FEWEST_ROWS:
        return None, 0.0
    ratio = np.linalg.norm(force[loaded][:, :2], axis=-1) / force[loaded][:, 2]
    usual, ceiling = np.quantile(ratio, [_USUAL, _CEILING]).tolist()
    apart = np.linalg.norm(velocity[:, :, None] - velocity[:, None], axis=-1)
    # Each row is an average, which must not reach into a swing.
    down = minimum_filter1d(loaded, _PLANTED_ROWS, axis=0)
    pairs = down[:, :, None] & down[:, None] & ~np.eye(force.shape[1], dtype=bool)
    slip = np.append(apart[pairs], 0.0)
    piled_up = ceiling - slope <= _PILED_UP * (usual - slope)
    if not piled_up or np.quantile(slip, _USUAL) < _SLIP_MPS:
        return None, usual
    return Estimate(ceiling * 1.05, ceiling * _DOUBT[0], ceiling * _DOUBT[1]), usual
