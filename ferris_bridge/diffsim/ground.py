"""The terrain of `sim.terrain`, as a traced function of a point."""

import numpy as np

from ferris_bridge.diffsim.spatial import cross, normalized, vector
from ferris_bridge.diffsim.stairs import Flight
from ferris_bridge.diffsim.tracing import Scalar, Tensor, cos, floor, lookup, sin
from ferris_bridge.sim.terrain import PERIOD_M, Relief, refuse_upright_faces

SHIFT = "terrain.shift_m"
"""Beside the world's parameters: where in the relief's period the origin lies, along x and y."""


def ground_of(kind: str, world: dict[str, Tensor]) -> "Ground | Flight":
    return Flight(world) if kind == "stairs" else Ground(kind, world)


class Ground:
    """One robot's ground. The relief's height and the slope are parameters of the world."""

    def __init__(self, kind: str, world: dict[str, Tensor]) -> None:
        refuse_upright_faces(kind)
        self._relief = Relief.of(kind)
        self._world = world
        angle = 0.0 if kind == "flat" else world["terrain.angle_deg"][0] * (np.pi / 180)
        self.axes = np.array(
            [[cos(angle), 0.0, sin(angle)], [0.0, 1.0, 0.0], [-sin(angle), 0.0, cos(angle)]], object
        )
        """Of the plane that carries the relief, as rows: uphill, left and up."""

    def clearance(self, point: Tensor) -> Scalar:
        """Above the relief, square to the plane."""
        x, y, z = self.axes @ point
        return z - self._sample(x, y)[0]

    def below(self, point: Tensor) -> tuple[Scalar, Tensor]:
        """The distance to the tangent plane below, and that plane's axes with the normal last."""
        x, y, z = self.axes @ point
        height, along, across = self._sample(x, y)
        normal = normalized(vector(-along, -across, 1.0))
        first = normalized(vector(1.0, 0.0, along))
        return (z - height) * normal[2], np.array([first, cross(normal, first), normal]) @ self.axes

    def _sample(self, x: Scalar, y: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        """The height and its slopes along x and y."""
        if self._relief is None:
            return 0.0, 0.0, 0.0
        rows, columns = self._relief.grid.shape
        table = tuple(np.pad(self._relief.grid, (0, 1), mode="wrap").ravel().tolist())
        periods = (vector(x, y) + self._world[SHIFT]) / PERIOD_M
        cells = (periods - floor(periods)) * [columns, rows]
        i, j = floor(cells)
        u, v = cells - floor(cells)
        corner = j * (columns + 1) + i
        a, b, c, d = (lookup(table, corner + step) for step in (0, 1, columns + 1, columns + 2))
        near = a + (b - a) * u
        far = c + (d - c) * u
        along = (b - a) + ((d - c) - (b - a)) * v
        amplitude = self._world["terrain.height_m"][0] * self._relief.rises
        slopes = along * (columns / PERIOD_M), (far - near) * (rows / PERIOD_M)
        return amplitude * (near + (far - near) * v), amplitude * slopes[0], amplitude * slopes[1]
