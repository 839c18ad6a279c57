"""The local fit: bounded Gauss-Newton steps on all the data, and how sure the result is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import lsq_linear

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.identify.fixed.rollout import Rollout
from ferris_bridge.identify.fixed.unknowns import Unknowns
from ferris_bridge.identify.fixed.windows import LEAD_IN_S, SAMPLE_S, Windows
from ferris_bridge.sim.model import RobotModel

_DIFFERENCE = 0.02
_GAIN = 0.003  # a step that lowers the cost by a smaller share is the last
_LEAST_ERROR_RAD = 1e-4


@dataclass(frozen=True)
class Linearised:
    """Of half the squared error over `variance`, with a row for each window."""

    curvatures: Array
    gradients: Array
    variance: float
    steady_pulls: Array
    """What a constant error in each joint would add to the gradient, were it as large as the
    part of the residuals that lasts through a window: (joints, unknowns)."""


class Polish:
    """Residuals come from the simulator's own time step, and their slopes from a coarse one."""

    def __init__(
        self,
        model: RobotModel,
        unknowns: Unknowns,
        windows: Windows,
        network: Path | None,
        threads: int,
    ) -> None:
        self._unknowns, self._windows = unknowns, windows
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
        return (simulated - self._windows.position)[:, self._scored]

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
        readings = self._coarse.run(self._unknowns.values(points))[:, :, self._scored]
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
