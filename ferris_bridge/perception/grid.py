"""The elevation map as a policy gets it."""

import math
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, Fault, Mask

GRID_TOPIC = "elevation_map/grid"
CELL_M, SIZE_M = 0.04, 3.2


@dataclass(frozen=True)
class HeightGrid:
    """The ground's height in the frame `odom`, indexed [x, y]. Every cell has one."""

    heights: Array
    measured: Mask
    """The others are filled in from these."""
    corner: tuple[float, float]
    """Of the cell [0, 0], at its least x and y."""
    cell_m: float

    def at(self, points: Array) -> Array:
        """Of the cells that hold `points` (..., 2); beyond the map, of the nearest cell."""
        cells = np.nan_to_num((points - self.corner) / self.cell_m)
        inside = np.clip(cells, 0, np.subtract(self.heights.shape, 1)).astype(int)
        return self.heights[inside[..., 0], inside[..., 1]]

    def points(self) -> Array:
        """The measured cells' centres, (cells, 3)."""
        places = (np.argwhere(self.measured) + 0.5) * self.cell_m + self.corner
        return np.column_stack([places, self.heights[self.measured]])


@dataclass(frozen=True)
class MapReport:
    """A map, with how recent it is. Times are stamps."""

    grid: HeightGrid | None
    """None until anything has been measured."""
    cause: Fault
    """Why the camera that lags most has given no newer good frame."""
    seen_s: float = -math.inf
    """When that camera's newest good frame was taken."""
    received_s: float = -math.inf
    """When that frame reached the map."""
    made_s: float = -math.inf
