"""The local fit: bounded Gauss-Newton steps on all the data, and how sure the result is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.optimize import lsq_linear

from ferris_bridge.core import Array, Mask
from ferris_bridge.identify.fixed.windows import (
    DELAY,
    LEAD_IN_S,
    SAMPLE_S,
    Rollout,
    Unknowns,
    Windows,
)
from ferris_bridge.identify.result import CONFIDENCE, Estimate, Fit
from ferris_bridge.sim.model import RobotModel

_DIFFERENCE = 0.02
_GAIN = 0.003  # a step that lowers the cost by a smaller share is the last
_LEAST_ERROR_RAD = 1e-4
UNDETERMINED = 0.5
"""Data that do not halve an unknown's deviation do not determine it."""
_CONFOUNDED = 0.9
_TILT_RAD = {True: 0.005, False: 0.02}  # by whether an IMU tells; a tilt looks like an offset
_TIMING_MS = 0.3  # of stamps, and of a delay that the simulator rounds


@dataclass(frozen=True)
class Linearised:
    """The gradient and Gauss-Newton Hessian at one point.

    Of half the squared error over `variance`, with a row for each window.
    """

    curvatures: Array
    gradients: Array
    variance: float
    steady_pulls: Array
    """What a constant error in each joint would add to the gradient, were it as large as the
    part of the residuals that lasts through a window: (joints, unknowns)."""


class GaussNewton:
    """A bounded Gauss-Newton fit.

    Residuals come from the simulator's own time step, and their slopes from a coarse one.
    `compared` may add further rows to the angles (windows, samples, joints), to be matched too.
    """

    def __init__(
        self,
        model: RobotModel,
        unknowns: Unknowns,
        windows: Windows,
        network: Path | None,
        threads: int,
        compared: Callable[[Array], Array] = lambda angles: angles,
    ) -> None:
        self._unknowns, self._compared = unknowns, compared
        self._recorded = compared(windows.position)
        self._scored = slice(round(LEAD_IN_S / SAMPLE_S), None)
        # Limbs do not feel each other, so one rollout varies an unknown of each.
        self._slot = np.full(len(unknowns.names), max(map(len, unknowns.by_limb)))
        self._reach = np.ones((len(unknowns.limb_of_joint), len(unknowns.names)), bool)
        for limb, own in enumerate(unknowns.by_limb):
            self._slot[own] = np.arange(len(own))
            self._reach[:, own] = (unknowns.limb_of_joint == limb)[:, None]
        self._fine = Rollout(model, windows, 1, network=network, threads=threads)
        self._coarse = Rollout(
            model, windows, self._slot[-1] + 2, coarse=True, network=network, threads=threads
        )
        self.local: Linearised
        """Around the point at which `run` ended."""

    def residuals(self, point: Array) -> Array:
        simulated = self._fine.run(self._unknowns.values(point[None]))[0]
        return (self._compared(simulated) - self._recorded)[:, self._scored]

    def run(
        self, point: Array, free: Mask, iterations: int, advance: Callable[[float], None]
    ) -> Array:
        residuals = self.residuals(point)
        for iteration in range(iterations):
            slopes = self._slopes(point)
            self._linearise(slopes, residuals)
            cost, before = self._cost(point, residuals), point
            step = self._step(point, free)
            for share in (1.0, 0.4, 0.1):
                tried = self.residuals(point + share * step)
                if self._cost(point + share * step, tried) < cost:
                    point, residuals = point + share * step, tried
                    break
            advance(1 / iterations)
            if point is before or self._cost(point, residuals) > (1 - _GAIN) * cost:
                advance(1 - (iteration + 1) / iterations)
                break
        self._linearise(slopes, residuals)
        return point

    def _cost(self, point: Array, residuals: Array) -> float:
        return float(np.square(residuals).sum() / self.local.variance + point @ point)

    def _slopes(self, point: Array) -> Array:
        points = np.tile(point, (self._slot[-1] + 2, 1))
        points[self._slot, np.arange(len(point))] += _DIFFERENCE
        angles = self._coarse.run(self._unknowns.values(points))
        readings = np.array([self._compared(each) for each in angles])[:, :, self._scored]
        return (readings[:-1] - readings[-1]) / _DIFFERENCE

    def _linearise(self, slopes: Array, residuals: Array) -> None:
        curvatures, gradients = [], []
        for window, residual in enumerate(residuals):
            jacobian = np.moveaxis(slopes[self._slot, window], 0, -1) * self._reach
            jacobian = jacobian.reshape(residual.size, -1)
            curvatures.append(jacobian.T @ jacobian)
            gradients.append(jacobian.T @ residual.ravel())
        error = max(float(np.square(residuals).mean()), _LEAST_ERROR_RAD**2)
        variance = error * correlated_samples(residuals)
        early, late = (half.mean(1) for half in np.array_split(residuals, 2, axis=1))
        lasting = (early * late).mean()
        pulls = slopes.sum((1, 2))[self._slot].T * self._reach * np.sqrt(abs(lasting)) / variance
        self.local = Linearised(
            np.array(curvatures) / variance, np.array(gradients) / variance, variance, pulls
        )

    def _step(self, point: Array, free: Mask) -> Array:
        curvature = self.local.curvatures.sum(0)[np.ix_(free, free)] + np.eye(free.sum())
        root = np.linalg.cholesky(curvature)
        wanted = -np.linalg.solve(root, (self.local.gradients.sum(0) + point)[free])
        bounds = (self._unknowns.low - point)[free], (self._unknowns.high - point)[free]
        step = np.zeros(len(point))
        step[free] = lsq_linear(root.T, wanted, bounds, method="bvls").x
        return step


def correlated_samples(residuals: Array) -> float:
    """How many successive residuals, of (windows, samples, joints), are worth one."""
    samples = residuals.shape[1]
    power = np.square(np.abs(np.fft.rfft(residuals, 2 * samples, axis=1))).sum((0, 2))
    likeness = np.fft.irfft(power)[:samples]
    # Absolute values, as an error that swings with the motion is no less systematic for that.
    return float(1 + 2 * np.abs(likeness[1:]).sum() / max(likeness[0], 1e-30))


def deviations(local: Linearised) -> Array:
    """In the unknowns' own scale, where 1 is what was known beforehand.

    The larger of two answers counts. One takes correlated residuals for fewer samples; the other
    leaves out each window in turn. Neither sees an error that all windows share, such as a link's
    wrong weight, so the effect of one is added.
    """
    count, size = local.gradients.shape
    total = local.curvatures.sum(0) + np.eye(size)
    covariance = np.linalg.inv(total)
    surplus = (local.gradients - local.gradients.mean(0))[..., None]
    moves = np.linalg.solve(total - local.curvatures, surplus)[..., 0]
    left_out = (count - 1) * moves.var(0) + np.square(covariance).sum(0)
    shared = np.square(local.steady_pulls @ covariance).sum(0)
    return np.sqrt(np.minimum(np.maximum(np.diag(covariance), left_out) + shared, 1.0))


def confounded(unknowns: Unknowns, local: Linearised) -> list[tuple[str, str]]:
    """The keys in which, at some joint, more of one can make up for less of the other."""
    covariance = np.linalg.inv(local.curvatures.sum(0) + np.eye(len(unknowns.names)))
    deviation = np.sqrt(np.diag(covariance))
    close = np.triu(np.abs(covariance / np.outer(deviation, deviation)) > _CONFOUNDED, 1)
    pairs = []
    for one, other in np.array(unknowns.names)[np.argwhere(close)].tolist():
        keys = one.partition(".")[0], other.partition(".")[0]
        pairs.append(keys if keys[0] != keys[1] else (one, other))
    return list(dict.fromkeys(pairs))


def as_fit(
    unknowns: Unknowns, best: Array, chosen: Array, local: Linearised, known: Mask, imu: bool
) -> Fit:
    """`chosen` is what the world gets, with all but the `known` nominal. Intervals cover both."""
    floors = {"encoder_offset_rad": _TILT_RAD[imu], DELAY: _TIMING_MS}
    floor = np.array([floors.get(name.partition(".")[0], 0.0) for name in unknowns.names])
    factor = stats.t.ppf(0.5 + CONFIDENCE / 2, max(len(local.gradients) - 1, 1))
    half = factor * np.hypot(deviations(local), floor / unknowns.spread)
    rows = np.array([chosen, np.minimum(best, chosen) - half, np.maximum(best, chosen) + half])
    rows = unknowns.physical(np.clip(rows, unknowns.low, unknowns.high)).round(9) + 0.0
    return Fit(
        {name: Estimate(*row) for name, row in zip(unknowns.names, rows.T.tolist(), strict=True)},
        [name for name, sure in zip(unknowns.names, known, strict=True) if not sure],
        confounded(unknowns, local),
    )
