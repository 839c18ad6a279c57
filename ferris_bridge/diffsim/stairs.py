"""The stairs of `sim.blocks`, as traced functions of a point."""

import numpy as np

from ferris_bridge.diffsim.spatial import vector
from ferris_bridge.diffsim.tracing import (
    Scalar,
    Tensor,
    clip,
    floor,
    maximum,
    minimum,
    sqrt,
    stop_gradient,
    where_positive,
)
from ferris_bridge.sim.blocks import FIRST_EDGE_M, RISERS

TREAD = "terrain.tread_m"


class Flight:
    """One robot's stairs. Everything is reckoned from their foot, whichever way they lead."""

    axes = np.eye(3)

    def __init__(self, world: dict[str, Tensor]) -> None:
        height = world["terrain.height_m"][0]
        self.tread = world[TREAD][0]
        self.uphill = where_positive(-height, -1.0, 1.0)
        """Along x."""
        self.rise = height * self.uphill
        self._floor = minimum(RISERS * height, 0.0)
        self._foot = FIRST_EDGE_M + where_positive(-height, (RISERS - 1) * self.tread, 0.0)

    def treads(self, x: Scalar) -> Scalar:
        """How far uphill of the lowest riser."""
        return (x - self._foot) * self.uphill / self.tread

    def riser(self, x: Scalar, ahead_m: Scalar = 0.0) -> tuple[Scalar, Scalar]:
        """Of the one nearest to a point `ahead_m` further uphill: how far x is past it, its top."""
        treads = self.treads(x)
        number = clip(floor(treads + ahead_m / self.tread + 0.5), 0.0, RISERS - 1.0)
        return (treads - number) * self.tread, self._floor + (number + 1.0) * self.rise

    def bevelled(self, x: Scalar, from_m: Scalar, to_m: Scalar) -> Scalar:
        """The height if each riser were a ramp between these distances past it."""
        past, top = self.riser(x, -(from_m + to_m) / 2)
        return top - self.rise * clip((to_m - past) / (to_m - from_m), 0.0, 1.0)

    def ramp(self, x: Scalar) -> Scalar:
        """The height of a slope through the middle of each tread."""
        return self._floor + self.rise * clip(self.treads(x) + 0.5, 0.0, float(RISERS))

    def clearance(self, point: Tensor) -> Scalar:
        past, top = self.riser(point[0])
        return point[2] - top + where_positive(-past, self.rise, 0.0)

    def below(self, point: Tensor) -> tuple[Scalar, Tensor]:
        """The distance to the nearest tread, riser or nose, and its axes with the normal last."""
        past, top = self.riser(point[0])
        above = point[2] - top
        outside = maximum(-past, above)
        before = maximum(-past, 0.0)
        over = maximum(above, 0.0)
        length = sqrt(before**2 + over**2 + 1e-12)
        facing = where_positive(-past - above, 1.0, 0.0)
        step = where_positive(
            outside,
            vector(length, -before / length, over / length),
            vector(outside, -facing, 1 - facing),
        )
        tread = vector(above + self.rise, 0.0, 1.0)
        distance, along, up = where_positive(tread[0] - step[0], step, tread)
        # Around a nose the normal turns within millimetres, which would swamp any gradient.
        x, z = stop_gradient(vector(along * self.uphill, up))
        return distance, np.array([[z, 0.0, -x], [0.0, 1.0, 0.0], [x, 0.0, z]], object)
