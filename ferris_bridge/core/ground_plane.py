"""The plane through the places where the feet have lately stood."""

import numpy as np

from ferris_bridge.core.arrays import Array, Mask

_MEMORY_S = 0.5
_LEAST_SPREAD_M = 0.012  # along a direction in which they spread less, the ground counts as level


class GroundPlane:
    """A least-squares fit to the planted feet of a batch of robots."""

    def __init__(self, count: int) -> None:
        self._covariance = np.zeros((count, 3, 3))
        self._seconds = np.zeros((count, 1, 1))
        self.gradient: Array = np.zeros((count, 2))
        """The rise per metre, along the world's x and y."""
        self.unevenness_m: Array = np.zeros(count)
        """The feet's RMS height above and below the plane."""

    @property
    def slope_rad(self) -> Array:
        return np.arctan(np.hypot(*self.gradient.T))

    def forget(self, which: Mask) -> None:
        self._seconds[which] = self._covariance[which] = 0.0

    def update(self, points: Array, weights: Array, period_s: float) -> None:
        """Takes (robots, points, 3) that touch the ground now, along the world's axes.

        Only their differences count, so it does not matter how the base has moved.
        """
        total = weights.sum(-1)[:, None, None]
        shares = weights[..., None] / (total + 1e-9)
        offsets = points - (points * shares).sum(1, keepdims=True)
        counted = np.count_nonzero(weights, -1)[:, None, None] > 1
        self._seconds = np.minimum(self._seconds + period_s * counted, _MEMORY_S)
        share = period_s * counted / np.maximum(self._seconds, period_s)
        self._covariance += share * ((offsets * shares).swapaxes(1, 2) @ offsets - self._covariance)
        covariance = self._covariance
        spread = covariance[:, :2, :2] + _LEAST_SPREAD_M**2 * np.eye(2)
        self.gradient = np.linalg.solve(spread, covariance[:, :2, 2:])[..., 0]
        normal = np.concatenate([-self.gradient, np.ones((len(points), 1))], -1)
        variance = np.einsum("ri,rij,rj->r", normal, covariance, normal)
        self.unevenness_m = np.sqrt(np.maximum(variance, 0.0))
