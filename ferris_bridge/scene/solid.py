"""What the physics needs of a scan: the height of its ground, and boxes for what stands on it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from ferris_bridge.core import Array


@dataclass(frozen=True)
class Solid:
    """In metres, with z up. It lies on a grid, whose frame is the scene's turned by `yaw`."""

    boxes: Array
    """(boxes, 6): the centre and the half sizes."""
    heights: Array
    """Of the ground, indexed [x, y], at points `cell_m` apart. Empty where it is all level at 0."""
    corner: Array
    """Where `heights[0, 0]` lies."""
    cell_m: float
    yaw: float = 0.0

    @staticmethod
    def empty() -> "Solid":
        return Solid(np.zeros((0, 6)), np.zeros((0, 0)), np.zeros(2), 1.0)

    @property
    def axes(self) -> Array:
        """The grid's, as columns."""
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])

    @property
    def lowest_m(self) -> float:
        return float(self.heights.min(initial=0.0))

    def ground_at(self, points: Array) -> Array:
        """Under the scene's points (…, 3). Beyond `heights` it is at its lowest."""
        if not self.heights.size:
            return np.zeros(points.shape[:-1])
        cells = ((points @ self.axes)[..., :2] - self.corner).reshape(-1, 2).T / self.cell_m
        heights = map_coordinates(self.heights, cells, order=1, cval=self.lowest_m)
        return heights.reshape(points.shape[:-1])

    def distance(self, points: Array) -> Array:
        """To the nearest box; 0 inside one."""
        return np.linalg.norm(np.maximum(self._outside(points), 0), axis=-1).min(-1, initial=np.inf)

    def surface_under(self, points: Array) -> Array:
        """The height of the top of the highest box that begins below a point, or of the ground."""
        middles, halves = self.boxes[:, 2], self.boxes[:, 5]
        over = (self._outside(points)[..., :2] <= 0).all(-1) & (middles - halves <= points[..., 2:])
        highest = np.where(over, middles + halves, -np.inf).max(-1, initial=-np.inf)
        return np.maximum(highest, self.ground_at(points))

    def _outside(self, points: Array) -> Array:
        return np.abs((points @ self.axes)[..., None, :] - self.boxes[:, :3]) - self.boxes[:, 3:]
